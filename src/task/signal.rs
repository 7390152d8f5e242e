use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use super::{Executor, TaskId};

/// A value that is sent once, to any number of waiting tasks.
pub struct Signal<T> {
    value: Cell<Option<T>>,
    waiters: RefCell<Vec<TaskId>>,
}

impl<T> Default for Signal<T> {
    fn default() -> Self {
        Self { value: Cell::new(None), waiters: RefCell::default() }
    }
}

impl<T: Copy> Signal<T> {
    pub fn send(&self, executor: &Executor, value: T) {
        self.value.set(Some(value));
        self.waiters.take().into_iter().for_each(|task| executor.wake(task));
    }

    pub fn wait(self: Rc<Self>, executor: &Executor) -> impl Future<Output = T> + Unpin + use<T> {
        self.waiters.borrow_mut().push(executor.current());
        poll_fn(move |_| self.value.get().map_or(Poll::Pending, Poll::Ready))
    }
}
