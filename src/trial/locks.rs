//! Works out from the cache's replies, which come in the server's order, who held each lock or
//! lease and how they came to lose it.

use std::collections::BTreeMap;

use crate::time::Time;

#[derive(Clone, Copy)]
struct Holder {
    token: u32,
    until: Time,
}

/// A lock or lease that its holder did not give back.
#[derive(Clone, Copy)]
pub enum Loss {
    RanOut(Time),
    RemovedByAnother,
}

#[derive(Default)]
pub struct Locks {
    holders: BTreeMap<u32, Holder>,
}

impl Locks {
    pub fn taken(&mut self, key: u32, token: u32, until: Time) -> Option<Loss> {
        self.holders.insert(key, Holder { token, until }).map(|last| Loss::RanOut(last.until))
    }

    /// `until` is `None` if the renewal was refused.
    pub fn renewed(&mut self, key: u32, token: u32, until: Option<Time>) -> Option<Loss> {
        let Some(until) = until else { return self.released(key, token, false) };
        self.holders.get_mut(&key)?.until = until;
        None
    }

    /// After a command that acts only if `token` still holds the lock.
    pub fn released(&mut self, key: u32, token: u32, still_held: bool) -> Option<Loss> {
        self.holders.get(&key).filter(|holder| holder.token == token)?;
        self.deleted(key, token, still_held)
    }

    /// After a plain DEL by `token`.
    pub fn deleted(&mut self, key: u32, token: u32, was_there: bool) -> Option<Loss> {
        let holder = self.holders.remove(&key)?;
        if was_there {
            (holder.token != token).then_some(Loss::RemovedByAnother)
        } else {
            Some(Loss::RanOut(holder.until))
        }
    }

    /// After a write, which voids a lease by design.
    pub fn voided(&mut self, key: u32, now: Time) -> Option<Loss> {
        self.holders.remove(&key).filter(|holder| holder.until < now).map(|holder| Loss::RanOut(holder.until))
    }

    /// Those that have run out by the end of the trial with nobody noticing.
    pub fn unnoticed(&self, end: Time) -> Vec<Loss> {
        self.holders.values().filter(|holder| holder.until < end).map(|holder| Loss::RanOut(holder.until)).collect()
    }
}
