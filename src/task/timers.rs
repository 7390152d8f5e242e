use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::TaskId;
use crate::time::Time;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timer {
    time: Time,
    /// Timers for one instant fire in the order they were set. Wrapping can only swap such a tie.
    order: u32,
    task: TaskId,
}

/// Timers in order of time. Nearly all are set in that order already, by thousands of requests
/// that sleep equally long, so those queue in a line and only the rest pay for a heap.
#[derive(Default)]
pub struct Timers {
    set_so_far: u32,
    line: VecDeque<Timer>,
    others: BinaryHeap<Reverse<Timer>>,
}

impl Timers {
    pub fn add(&mut self, time: Time, task: TaskId) {
        self.set_so_far = self.set_so_far.wrapping_add(1);
        while let Some(later) = self.line.pop_back_if(|last| last.time > time) {
            self.others.push(Reverse(later));
        }
        self.line.push_back(Timer { time, order: self.set_so_far, task });
    }

    pub fn next(&self) -> Time {
        self.first().map_or(Time::NEVER, |timer| timer.time)
    }

    pub fn take_due(&mut self, now: Time) -> Option<TaskId> {
        let first = *self.first().filter(|timer| timer.time <= now)?;
        if self.line.pop_front_if(|timer| *timer == first).is_none() {
            self.others.pop();
        }
        Some(first.task)
    }

    fn first(&self) -> Option<&Timer> {
        match (self.line.front(), self.others.peek()) {
            (Some(in_line), Some(Reverse(other))) => Some(in_line.min(other)),
            (in_line, other) => in_line.or(other.map(|other| &other.0)),
        }
    }
}
