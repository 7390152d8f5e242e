//! Everything that the requests of one trial share, and the trial's course from start to end.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use rand::rngs::Xoshiro256PlusPlus;

use super::events::{self, HOT_KEY, Writes, ongoing};
use super::locks::{Locks, Loss};
use super::request::{self, Flight};
use super::trace::Trace;
use super::{Arrivals, Callers, Counts, Database, Plan, RealDatabase, Recorder, Stage, Stream, Tracing, Wire};
use crate::metric::Metric;
use crate::result::{MarkKind, Trial};
use crate::scenario::{EventKind, Shape};
use crate::task::{Executor, Semaphore, TaskId};
use crate::time::Time;

/// The metrics that only a trial's own instrumentation can see.
#[derive(Default)]
pub(super) struct Tally {
    pub cache_commands: u64,
    pub max_stale: Time,
    pub outdated: u64,
    pub max_outdated: Time,
    lost_locks: u64,
    foreign_unlocks: u64,
    first_fill: Option<Time>,
    /// When the hot key's present value expires.
    hot_expiry: Time,
}

pub struct World {
    pub plan: Plan,
    pub(super) executor: Rc<Executor>,
    pub(super) wire: Rc<Wire>,
    pub(super) callers: Rc<Callers>,
    pub(super) database: Database,
    /// By instance; empty when there is no limit.
    pub(super) workers: Vec<Semaphore>,
    /// By key and instance.
    pub(super) flights: RefCell<HashMap<(u32, u16), Flight>>,
    pub(super) writes: RefCell<Writes>,
    pub(super) crash_is_due: Cell<bool>,
    pub(super) random: RefCell<Xoshiro256PlusPlus>,
    pub(super) rebuild_jitter: RefCell<Xoshiro256PlusPlus>,
    pub(super) trace: RefCell<Trace>,
    pub(super) tally: RefCell<Tally>,
    locks: RefCell<Locks>,
    /// Attempts and background rebuilds that are still running.
    busy: Cell<usize>,
    waiting_for_idle: Cell<Option<TaskId>>,
    ended: Cell<bool>,
}

impl World {
    /// Puts a trial on the stage. It begins when an engine plays it, and stops the executor when it
    /// is over. `window` is what [`Callers::new`] takes; a burst, all due at once, ignores it.
    pub fn stage(
        stage: &Stage,
        plan: Plan,
        window: usize,
        tracing: Tracing,
        real: Option<Rc<dyn RealDatabase>>,
    ) -> Rc<Self> {
        let Stage { executor, wire } = stage.clone();
        let load = &plan.scenario.load;
        let window = if load.shape == Shape::Burst { usize::MAX } else { window };
        let recorder = Recorder::new(&plan.scenario, plan.first_expiry);
        let callers = Rc::new(Callers::new(executor.clone(), load, recorder, window));
        let workers = |_| Some(Semaphore::new(executor.clone(), load.workers? as usize));
        let hot_expiry = plan.warm.first().map_or(Time::NEVER, |hot| hot.value.expires_at);
        let world = Rc::new(Self {
            database: Database::new(executor.clone(), callers.clone(), &plan.scenario, plan.trial, real),
            workers: (0..load.instances).map_while(workers).collect(),
            flights: RefCell::default(),
            writes: RefCell::default(),
            crash_is_due: Cell::new(false),
            random: RefCell::new(plan.random(Stream::Application)),
            rebuild_jitter: RefCell::new(plan.random(Stream::Rebuilds)),
            trace: RefCell::new(Trace::new(tracing, &plan)),
            tally: RefCell::new(Tally { hot_expiry, ..Tally::default() }),
            locks: RefCell::default(),
            busy: Cell::new(0),
            waiting_for_idle: Cell::new(None),
            ended: Cell::new(false),
            plan,
            executor,
            wire,
            callers,
        });
        for &event in &world.plan.scenario.event {
            world.executor.spawn(events::play(world.clone(), event));
        }
        world.executor.spawn(world.clone().run());
        world
    }

    async fn run(self: Rc<Self>) {
        let scenario = &self.plan.scenario;
        let arrivals = Arrivals::new(scenario, self.plan.trial, self.plan.burst_at);
        self.callers.drive(arrivals, |attempt| request::start(&self, attempt)).await;

        self.waiting_for_idle.set(Some(self.executor.current()));
        let idle = poll_fn(|_| if self.busy.get() == 0 { Poll::Ready(()) } else { Poll::Pending });
        self.executor.before(self.executor.now() + scenario.load.timeout, idle).await;
        self.ended.set(true);
        self.executor.stop();
    }

    pub fn counts(&self) -> Counts {
        self.callers.recorder().counts()
    }

    /// What was measured; `None` if the trial was cut short.
    pub fn result(&self) -> Option<Trial> {
        if !self.ended.get() {
            return None;
        }
        let end = self.executor.now();
        let unnoticed = self.locks.borrow().unnoticed(end);
        unnoticed.into_iter().for_each(|loss| self.count_loss(loss));
        self.mark_hot_expiry();

        let mut trial = self.callers.recorder().finish(end);
        let tally = self.tally.borrow();
        let metrics = &mut trial.metrics;
        metrics.set(Metric::RebuildPeak, f64::from(self.database.rebuild_peak()));
        metrics.set(Metric::CacheCommands, tally.cache_commands as f64);
        metrics.set(Metric::RecoveryMs, tally.first_fill.map(|fill| (fill - self.plan.first_expiry).as_ms()));
        metrics.set(Metric::MaxStaleMs, tally.max_stale.as_ms());
        metrics.set(Metric::Outdated, tally.outdated as f64);
        metrics.set(Metric::MaxOutdatedMs, tally.max_outdated.as_ms());
        metrics.set(Metric::LostLocks, tally.lost_locks as f64);
        metrics.set(Metric::ForeignUnlocks, tally.foreign_unlocks as f64);
        trial.cache_error = self.wire.first_error();
        trial.replay = self.trace.borrow().lanes(end);
        Some(trial)
    }

    pub(super) fn change_busy(&self, by: isize) {
        self.busy.set(self.busy.get().saturating_add_signed(by));
        if let (0, Some(task)) = (self.busy.get(), self.waiting_for_idle.get()) {
            self.executor.wake(task);
        }
    }

    pub(super) fn cache_is_down(&self) -> bool {
        ongoing(&self.plan.scenario.event, EventKind::CacheDown, self.executor.now()).is_some()
    }

    pub(super) fn mark(&self, kind: MarkKind) {
        self.callers.recorder().mark(kind, self.executor.now(), None);
    }

    pub(super) fn filled(&self, key: u32, expires_at: Time) {
        self.tally.borrow_mut().first_fill.get_or_insert(self.executor.now());
        if key == HOT_KEY {
            // Of thousands of fills in a stampede, the one that ends the miss is worth a mark.
            let last_expiry = self.tally.borrow().hot_expiry;
            if self.mark_hot_expiry() || last_expiry == Time::NEVER || self.database.load(key) == 0 {
                self.mark(MarkKind::Fill);
            }
            self.tally.borrow_mut().hot_expiry = expires_at;
        }
    }

    /// Marks the hot key's expiry if it has passed, and returns whether it has.
    fn mark_hot_expiry(&self) -> bool {
        let expiry = self.tally.borrow().hot_expiry;
        let has_passed = expiry <= self.executor.now();
        if has_passed {
            self.callers.recorder().mark(MarkKind::Expiry, expiry, None);
        }
        has_passed
    }

    pub(super) fn track_lock(&self, change: impl FnOnce(&mut Locks) -> Option<Loss>) {
        let loss = change(&mut self.locks.borrow_mut());
        if let Some(loss) = loss {
            self.count_loss(loss);
        }
    }

    fn count_loss(&self, loss: Loss) {
        match loss {
            Loss::RanOut(at) => {
                self.tally.borrow_mut().lost_locks += 1;
                self.callers.recorder().mark(MarkKind::LostLock, at.min(self.executor.now()), None);
            }
            Loss::RemovedByAnother => {
                self.tally.borrow_mut().foreign_unlocks += 1;
                self.mark(MarkKind::ForeignUnlock);
            }
        }
    }
}
