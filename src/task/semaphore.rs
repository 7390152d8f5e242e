use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::{Executor, TaskId};

/// A fixed number of places, given out first come, first served.
pub struct Semaphore {
    executor: Rc<Executor>,
    line: RefCell<Line>,
}

#[derive(Default)]
struct Line {
    free: usize,
    /// Every ticket below this number has had its turn.
    called: u64,
    /// From ticket `called` on; `None` has left the line.
    tickets: VecDeque<Option<TaskId>>,
    waiting: usize,
}

impl Semaphore {
    pub fn new(executor: Rc<Executor>, places: usize) -> Self {
        Self { executor, line: RefCell::new(Line { free: places, ..Line::default() }) }
    }

    /// How many would be waiting if one more came now.
    pub fn line_with_one_more(&self) -> usize {
        let line = self.line.borrow();
        if line.free > 0 { 0 } else { line.waiting + 1 }
    }

    /// Joins the line. Await the permit, by reference, for its turn.
    pub fn join(&self) -> Permit<'_> {
        let mut line = self.line.borrow_mut();
        let ticket = line.called + line.tickets.len() as u64;
        if line.free > 0 {
            line.free -= 1;
            line.called += 1;
        } else {
            line.tickets.push_back(Some(self.executor.current()));
            line.waiting += 1;
        }
        Permit { semaphore: self, ticket }
    }
}

/// A place in the line, and then the place itself. Dropping it gives up either.
pub struct Permit<'a> {
    semaphore: &'a Semaphore,
    ticket: u64,
}

impl Permit<'_> {
    pub fn is_granted(&self) -> bool {
        self.ticket < self.semaphore.line.borrow().called
    }
}

impl Future for &Permit<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if self.is_granted() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut line = self.semaphore.line.borrow_mut();
        if let Some(place) = self.ticket.checked_sub(line.called) {
            line.tickets[place as usize] = None;
            line.waiting -= 1;
            return;
        }
        while let Some(next) = line.tickets.pop_front() {
            line.called += 1;
            if let Some(task) = next {
                line.waiting -= 1;
                return self.semaphore.executor.wake(task);
            }
        }
        line.free += 1;
    }
}
