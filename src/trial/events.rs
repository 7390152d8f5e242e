//! Makes a scenario's events happen, and keeps the history of writes that answers are judged by.

use std::num::NonZeroU32;
use std::rc::Rc;

use super::{Command, Reply, World};
use crate::result::MarkKind;
use crate::scenario::{Event, EventKind, Kind};
use crate::time::Time;

/// Events act on the hottest key.
pub const HOT_KEY: u32 = 0;

/// The lasting event of this kind that covers `now`.
pub fn ongoing(events: &[Event], kind: EventKind, now: Time) -> Option<&Event> {
    events.iter().rfind(|event| event.kind == kind && (event.at..event.end()).contains(&now))
}

/// The hot key's row. It starts at version 1.
#[derive(Default)]
pub struct Writes {
    made: u32,
    /// When the write that replaced version `index + 1` finished.
    finished: Vec<Time>,
}

impl Writes {
    pub fn version(&self, key: u32) -> NonZeroU32 {
        NonZeroU32::MIN.saturating_add(if key == HOT_KEY { self.made } else { 0 })
    }

    /// Since when this version of the row has been out of date.
    pub fn replaced_at(&self, key: u32, version: NonZeroU32) -> Option<Time> {
        self.finished.get(version.get() as usize - 1).copied().filter(|_| key == HOT_KEY)
    }

    fn begin(&mut self) -> usize {
        self.made += 1;
        self.made as usize
    }

    /// A finished write stands for all earlier ones too.
    fn finish(&mut self, write: usize, now: Time) {
        self.finished.resize(self.finished.len().max(write), now);
    }
}

pub async fn play(world: Rc<World>, event: Event) {
    if event.kind.lasts() {
        return world.callers.recorder().mark(event.kind.into(), event.at, Some(event.end()));
    }
    let mut at = event.at;
    loop {
        world.executor.sleep_until(at).await;
        world.executor.spawn(happen(world.clone(), event));
        at = at + event.every.unwrap_or(Time::NEVER);
    }
}

async fn happen(world: Rc<World>, event: Event) {
    if event.kind == EventKind::HolderCrash {
        // Marked when it strikes.
        return world.crash_is_due.set(true);
    }
    world.mark(MarkKind::from(event.kind));
    if event.kind == EventKind::Evict {
        send(&world, Command::Delete { key: HOT_KEY }).await;
        return;
    }
    let write = world.writes.borrow_mut().begin();
    if event.invalidate
        && send(&world, Command::Invalidate { key: HOT_KEY }).await != Reply::Failed
        && world.plan.contender.kind == Kind::Lease
    {
        world.track_lock(|locks| locks.voided(HOT_KEY, world.executor.now()));
    }
    world.writes.borrow_mut().finish(write, world.executor.now());
}

async fn send(world: &World, command: Command) -> Reply {
    if world.cache_is_down() { Reply::Failed } else { world.wire.call(command).await }
}
