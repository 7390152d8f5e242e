//! Cache commands on their way from tasks to an engine, and replies on their way back.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use slab::Slab;

use crate::strategy::Value;
use crate::task::{Executor, Signal, TaskId};
use crate::time::Time;

/// The two things that a request can hold beside a value. Each has a Redis key of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Lock,
    Lease,
}

/// One Redis command each. [`crate::strategy::Cache`] says what most of them mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Get {
        key: u32,
    },
    Set {
        key: u32,
        value: Value,
        ttl_ms: u32,
    },
    Delete {
        key: u32,
    },
    /// Deletes the value and any lease.
    Invalidate {
        key: u32,
    },
    Lock {
        key: u32,
        token: u32,
        ttl_ms: u32,
    },
    RenewLock {
        key: u32,
        token: u32,
        ttl_ms: u32,
    },
    Release {
        key: u32,
        guard: Guard,
        token: u32,
    },
    DeleteLock {
        key: u32,
    },
    AnnounceUnlock {
        key: u32,
    },
    GetOrLease {
        key: u32,
        token: u32,
        ttl_ms: u32,
    },
    SetIfLeased {
        key: u32,
        token: u32,
        value: Value,
        ttl_ms: u32,
    },
}

impl Command {
    pub fn key(&self) -> u32 {
        match *self {
            Self::Get { key }
            | Self::Set { key, .. }
            | Self::Delete { key }
            | Self::Invalidate { key }
            | Self::Lock { key, .. }
            | Self::RenewLock { key, .. }
            | Self::Release { key, .. }
            | Self::DeleteLock { key }
            | Self::AnnounceUnlock { key }
            | Self::GetOrLease { key, .. }
            | Self::SetIfLeased { key, .. } => key,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Found(Value),
    /// The command took effect.
    Yes,
    /// A miss, or the command's condition did not hold.
    No,
    Failed,
}

impl From<bool> for Reply {
    fn from(took_effect: bool) -> Self {
        if took_effect { Self::Yes } else { Self::No }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ticket(u32);

enum Slot {
    /// Nobody waits for an abandoned command, but it is sent all the same.
    Asked {
        command: Command,
        task: TaskId,
        abandoned: bool,
    },
    Answered {
        reply: Reply,
        sent_at: Time,
    },
}

/// The unlocks of one key that subscribers have heard of.
#[derive(Default)]
struct Announcements {
    heard: u32,
    next: Rc<Signal<()>>,
}

pub struct Wire {
    executor: Rc<Executor>,
    slots: RefCell<Slab<Slot>>,
    outbox: RefCell<VecDeque<Ticket>>,
    announcements: RefCell<HashMap<u32, Announcements>>,
    first_error: RefCell<Option<String>>,
}

/// The tasks' end.
impl Wire {
    pub(super) fn new(executor: Rc<Executor>) -> Self {
        Self {
            executor,
            slots: RefCell::default(),
            outbox: RefCell::default(),
            announcements: RefCell::default(),
            first_error: RefCell::default(),
        }
    }

    /// Sends a command, and waits for its reply.
    pub async fn call(&self, command: Command) -> Reply {
        let ticket = self.prepare(command);
        self.post(ticket);
        poll_fn(|_| self.collect(ticket).map(|(reply, _)| reply)).await
    }

    /// The current task will be woken by the reply.
    pub(super) fn prepare(&self, command: Command) -> Ticket {
        let slot = Slot::Asked { command, task: self.executor.current(), abandoned: false };
        Ticket(self.slots.borrow_mut().insert(slot) as u32)
    }

    pub(super) fn post(&self, ticket: Ticket) {
        self.outbox.borrow_mut().push_back(ticket);
    }

    /// The reply, and when its command was handed to the connection. That uses up the ticket.
    pub(super) fn collect(&self, Ticket(index): Ticket) -> Poll<(Reply, Time)> {
        let mut slots = self.slots.borrow_mut();
        let Slot::Answered { reply, sent_at } = slots[index as usize] else { return Poll::Pending };
        slots.remove(index as usize);
        Poll::Ready((reply, sent_at))
    }

    pub(super) fn abandon(&self, Ticket(index): Ticket) {
        let mut slots = self.slots.borrow_mut();
        match &mut slots[index as usize] {
            Slot::Asked { abandoned, .. } => *abandoned = true,
            Slot::Answered { .. } => drop(slots.remove(index as usize)),
        }
    }

    pub fn unlocks_heard(&self, key: u32) -> u32 {
        self.announcements.borrow().get(&key).map_or(0, |announcements| announcements.heard)
    }

    pub fn next_unlock(&self, key: u32) -> impl Future<Output = ()> + Unpin + use<> {
        self.announcements.borrow_mut().entry(key).or_default().next.clone().wait(&self.executor)
    }

    pub(super) fn first_error(&self) -> Option<String> {
        self.first_error.borrow().clone()
    }
}

/// The engine's end. It must serve commands, and answer them, in the order it takes them.
impl Wire {
    pub fn take(&self) -> Option<Ticket> {
        self.outbox.borrow_mut().pop_front()
    }

    pub fn take_up_to(&self, most: usize) -> Vec<Ticket> {
        let mut outbox = self.outbox.borrow_mut();
        let count = outbox.len().min(most);
        outbox.drain(..count).collect()
    }

    pub fn command(&self, Ticket(index): Ticket) -> Command {
        match self.slots.borrow()[index as usize] {
            Slot::Asked { command, .. } => command,
            Slot::Answered { .. } => unreachable!("a command is answered only once"),
        }
    }

    pub fn answer(&self, Ticket(index): Ticket, reply: Reply, sent_at: Time) {
        let mut slots = self.slots.borrow_mut();
        match std::mem::replace(&mut slots[index as usize], Slot::Answered { reply, sent_at }) {
            Slot::Asked { task, abandoned: false, .. } => self.executor.wake(task),
            _ => drop(slots.remove(index as usize)),
        }
    }

    /// The subscription has heard that this key was unlocked.
    pub fn hear_unlock(&self, key: u32) {
        let mut announcements = self.announcements.borrow_mut();
        let announcements = announcements.entry(key).or_default();
        announcements.heard = announcements.heard.wrapping_add(1);
        std::mem::take(&mut announcements.next).send(&self.executor, ());
    }

    /// Keeps the first reason why a command failed, for the report.
    pub fn note_error(&self, describe: impl FnOnce() -> String) {
        self.first_error.borrow_mut().get_or_insert_with(describe);
    }
}
