//! One attempt at a request: runs the strategy, gives it the world, and classifies its answer.
//!
//! A million of these may be waiting at once, so whatever only a few of them do is boxed. The largest
//! strategy's future sets the size of all; `scripts/bench scale` shows when it grows.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::select;
use rand::RngExt;

use super::database::Query;
use super::trace::LaneId;
use super::{Attempt, World};
use crate::result::{Action, MarkKind, Outcome};
use crate::scenario::{Contender, OnCacheError, Row};
use crate::strategy::{self, Answer, App, Clock, Database, Failure, Tasks, Value};
use crate::task::Signal;
use crate::time::Time;

/// A load that the requests of one instance share.
pub(super) struct Flight {
    answer: Rc<Signal<Answer>>,
    last_deadline: Time,
}

/// What has happened to a request so far.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    UnderWay,
    /// Its first command has been answered.
    Heard,
    Missed,
    /// It has had to wait for a lock, a shared load or the database.
    Held,
    Queried,
    LeadsFlight,
    Crashed,
    Background,
}

pub(super) struct Request {
    pub world: Rc<World>,
    pub attempt: Attempt,
    /// When its first command should leave: its due time, plus the delays that the scenario asks for.
    pub send_due: Cell<Time>,
    pub unlocks_heard: Cell<u32>,
    lane: Cell<Option<LaneId>>,
    flags: Cell<u8>,
}

pub(super) fn start(world: &Rc<World>, attempt: Attempt) {
    let lane = world.trace.borrow_mut().sample(attempt.number, attempt.deadline - world.plan.scenario.load.timeout);
    let request = Request::new(world, attempt, lane);
    world.executor.spawn(async move {
        let worker = request.world.workers.get(usize::from(request.attempt.instance)).map(|workers| workers.join());
        if let Some(worker) = worker.as_ref().filter(|worker| !worker.is_granted()) {
            request.get_under_way();
            request.trace_wait(Action::WorkerQueue);
            worker.await;
            request.send_due.set(request.now());
            request.trace(Action::WorkerQueue, "");
        }
        let answer = if request.now() < request.attempt.deadline {
            strategy::serve(&request).await
        } else {
            Err(Failure::GaveUp)
        };
        request.conclude(answer);
    });
}

impl Request {
    fn new(world: &Rc<World>, attempt: Attempt, lane: Option<LaneId>) -> Self {
        world.change_busy(1);
        Self {
            world: world.clone(),
            attempt,
            send_due: Cell::new(attempt.due),
            unlocks_heard: Cell::new(0),
            lane: Cell::new(lane),
            flags: Cell::new(0),
        }
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.flags.get() & (1 << flag as u8) != 0
    }

    /// Returns whether the flag is new.
    pub fn raise(&self, flag: Flag) -> bool {
        let is_new = !self.has(flag);
        self.flags.set(self.flags.get() | (1 << flag as u8));
        is_new
    }

    pub fn get_under_way(&self) {
        if self.raise(Flag::UnderWay) {
            self.world.callers.under_way();
        }
    }

    pub fn trace(&self, action: Action, result: &str) {
        if let Some(lane) = self.lane.get() {
            self.world.trace.borrow_mut().step(lane, action, result, self.now());
        }
    }

    fn trace_wait(&self, action: Action) {
        if let Some(lane) = self.lane.get() {
            self.world.trace.borrow_mut().begin(lane, action);
        }
    }

    /// Starts following a request that has turned out to be a rebuilder.
    pub fn follow(&self) {
        if self.lane.get().is_none() && !self.has(Flag::Background) {
            let start = self.attempt.deadline - self.world.plan.scenario.load.timeout;
            self.lane.set(self.world.trace.borrow_mut().adopt(self.attempt.number, start));
            self.trace(if self.has(Flag::Held) { Action::Poll } else { Action::Read }, "");
        }
    }

    fn hold(&self) {
        if self.raise(Flag::Held) && !self.has(Flag::Background) {
            self.world.callers.recorder().change_waiting(self.now(), 1);
        }
    }

    fn flight_key(&self) -> (u32, u16) {
        (self.attempt.key, self.attempt.instance)
    }

    /// When nobody is left to want the answer. A shared load outlives its first caller, unless
    /// giving up cancels it.
    fn give_up_at(&self) -> Time {
        if self.has(Flag::LeadsFlight) && !self.world.plan.scenario.load.cancel {
            let flights = self.world.flights.borrow();
            return flights.get(&self.flight_key()).map_or(self.attempt.deadline, |flight| flight.last_deadline);
        }
        self.attempt.deadline
    }

    fn cancel_at(&self) -> Time {
        if self.world.plan.scenario.load.cancel { self.attempt.deadline } else { Time::NEVER }
    }

    fn still_wanted(&self) -> Result<(), Failure> {
        if self.now() < self.give_up_at() { Ok(()) } else { Err(Failure::GaveUp) }
    }

    /// When a sleep of `span` ends. A leader sleeps it out, as others may yet join its load.
    fn begin_sleep(&self, span: Time) -> Time {
        self.hold();
        (self.now() + span).min(if self.has(Flag::LeadsFlight) { self.cancel_at() } else { self.attempt.deadline })
    }

    async fn run_query(&self, query: &Query<'_>, submitted: Time) -> Answer {
        if self.now() > submitted {
            self.trace(Action::DbQueue, "");
        }
        self.trace_wait(Action::Query);
        let version = self.world.writes.borrow().version(self.attempt.key);
        let row = query.run(self.cancel_at(), self.world.crash_is_due.take()).await;
        self.trace(
            Action::Query,
            match row {
                Ok(Row::Present) => "row",
                Ok(Row::Missing) => "no row",
                Err(Failure::Crashed) => "crashed",
                Err(Failure::GaveUp) => "cancelled",
                Err(_) => "failed",
            },
        );
        if row == Err(Failure::Crashed) {
            self.raise(Flag::Crashed);
            self.world.mark(MarkKind::HolderCrash);
        }
        let version = (row? == Row::Present).then_some(version);
        Ok(Value { version, expires_at: Time::NEVER, rebuild_micros: (self.now() - submitted).as_micros() })
    }

    /// Under a real TTL the server is the judge: what it served had not expired.
    pub fn is_stale(&self, value: &Value) -> bool {
        self.now() >= value.expires_at && strategy::grace(self.settings()) > Time::ZERO
    }

    fn outcome(&self, answer: &Answer) -> Outcome {
        match answer {
            Err(Failure::NotCached) => Outcome::Empty,
            Err(_) => Outcome::Errors,
            Ok(value) if self.is_stale(value) => Outcome::Stale,
            Ok(_) if self.has(Flag::Queried) => Outcome::Loaded,
            Ok(_) if self.has(Flag::Missed) || self.has(Flag::Held) || self.attempt.is_retry => Outcome::Waited,
            Ok(_) => Outcome::Fresh,
        }
    }

    fn conclude(&self, answer: Answer) {
        let World { callers, trace, .. } = &*self.world;
        let outcome = self.outcome(&answer);
        let in_time = callers.finish(&self.attempt, outcome);
        let mut is_outdated = false;
        match answer {
            Ok(value) if in_time => is_outdated = self.judge_age(value, outcome),
            Err(failure) if in_time && outcome == Outcome::Errors => callers.recorder().name_error(failure.into()),
            _ => {}
        }
        if let Some(lane) = self.lane.get() {
            trace.borrow_mut().close(lane, if in_time { outcome } else { Outcome::Timeouts }, is_outdated);
        }
        if self.has(Flag::Held) {
            callers.recorder().change_waiting(self.now(), -1);
        }
        self.get_under_way();
        self.world.change_busy(-1);
    }

    /// Returns whether a write had replaced the value.
    fn judge_age(&self, value: Value, outcome: Outcome) -> bool {
        let mut tally = self.world.tally.borrow_mut();
        if outcome == Outcome::Stale {
            tally.max_stale = tally.max_stale.max(self.now() - value.expires_at);
        }
        let replaced_at =
            value.version.and_then(|version| self.world.writes.borrow().replaced_at(self.attempt.key, version));
        let Some(replaced_at) = replaced_at.filter(|&at| at < self.attempt.due) else { return false };
        tally.outdated += 1;
        tally.max_outdated = tally.max_outdated.max(self.now() - replaced_at);
        true
    }
}

impl Database for Request {
    #[expect(clippy::manual_async_fn, reason = "an async fn would keep `self` twice in every waiting request")]
    fn query(&self) -> impl Future<Output = Answer> {
        async move {
            self.still_wanted()?;
            if self.world.database.load(self.attempt.key) == 0 {
                self.follow();
            }
            self.raise(Flag::Queried);
            let query =
                self.world.database.submit(self.attempt.key).inspect_err(|_| self.trace(Action::Query, "rejected"))?;
            self.hold();
            self.trace_wait(Action::DbQueue);
            let submitted = self.now();
            self.world.executor.before(self.cancel_at(), &query.connection).await;
            if self.now() >= self.cancel_at() {
                self.trace(Action::DbQueue, "cancelled");
                return Err(Failure::GaveUp);
            }
            Box::pin(self.run_query(&query, submitted)).await
        }
    }
}

impl Clock for Request {
    fn now(&self) -> Time {
        self.world.executor.now()
    }

    fn sleep(&self, span: Time) -> impl Future<Output = Result<(), Failure>> {
        self.world.executor.sleep_until(self.begin_sleep(span)).map(|()| {
            self.trace(Action::Sleep, "");
            self.still_wanted()
        })
    }

    async fn sleep_until_announced(&self, at_most: Time) -> Result<(), Failure> {
        let until = self.begin_sleep(at_most);
        if self.world.wire.unlocks_heard(self.attempt.key) == self.unlocks_heard.get() {
            self.world.executor.before(until, self.world.wire.next_unlock(self.attempt.key)).await;
        }
        self.trace(Action::Sleep, "");
        self.still_wanted()
    }
}

impl Tasks for Request {
    fn spawn(&self, work: impl AsyncFnOnce(&Self) -> Answer + 'static) {
        let world = &self.world;
        let lane = self.lane.get().and_then(|_| world.trace.borrow_mut().open(self.attempt.number, self.now(), true));
        let background = Self::new(world, Attempt { deadline: Time::NEVER, ..self.attempt }, lane);
        for flag in [Flag::Background, Flag::UnderWay, Flag::Heard] {
            background.raise(flag);
        }
        world.callers.recorder().saw_rebuild(self.now());
        world.executor.spawn(async move {
            work(&background).await.ok();
            background.world.change_busy(-1);
        });
    }

    fn with_chore(
        &self,
        period: Time,
        chore: impl AsyncFn(),
        work: impl AsyncFnOnce() -> Answer,
    ) -> impl Future<Output = Answer> {
        Box::pin(async move {
            let chores = async {
                loop {
                    self.world.executor.sleep_until(self.now() + period).await;
                    chore().await;
                }
            };
            select(pin!(work()), pin!(chores)).await.factor_first().0
        })
    }

    async fn join_load(&self) -> Option<Answer> {
        let landing = {
            let mut flights = self.world.flights.borrow_mut();
            let Some(flight) = flights.get_mut(&self.flight_key()) else {
                flights
                    .insert(self.flight_key(), Flight { answer: Rc::default(), last_deadline: self.attempt.deadline });
                self.raise(Flag::LeadsFlight);
                return None;
            };
            flight.last_deadline = flight.last_deadline.max(self.attempt.deadline);
            flight.answer.clone().wait(&self.world.executor)
        };
        self.hold();
        self.trace_wait(Action::Share);
        let answer = landing.await;
        self.trace(Action::Share, "");
        Some(answer)
    }

    fn finish_load(&self, answer: Answer) {
        self.flags.set(self.flags.get() & !(1 << Flag::LeadsFlight as u8));
        if let Some(flight) = self.world.flights.borrow_mut().remove(&self.flight_key()) {
            flight.answer.send(&self.world.executor, answer);
        }
    }
}

impl App for Request {
    fn settings(&self) -> &Contender {
        &self.world.plan.contender
    }

    fn ttl_for(&self, value: &Value) -> Option<Time> {
        let cache = &self.world.plan.cache;
        let ttl = if value.version.is_some() { cache.ttl } else { cache.null_ttl };
        (ttl > Time::ZERO).then(|| ttl + cache.ttl_jitter * self.random())
    }

    fn queries_when_cache_fails(&self) -> bool {
        self.world.plan.cache.on_error == OnCacheError::Query
    }

    fn random(&self) -> f64 {
        1.0 - self.world.random.borrow_mut().random::<f64>()
    }
}
