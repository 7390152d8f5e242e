//! Follows a bounded sample of requests step by step, for the replay and for `explain`.

use super::Plan;
use crate::result::{Action, Lane, Outcome, Step};
use crate::scenario::Shape;
use crate::time::Time;
use crate::words::counted;

#[derive(Clone, Copy, Debug)]
pub struct Tracing {
    /// How many requests to follow, spread over the time around the first rebuild.
    pub requests: u8,
    /// How many more to pick up when they turn out to rebuild.
    pub rebuilders: u8,
    /// Past this many steps, a lane's polls are merged into one.
    pub steps: usize,
}

impl Tracing {
    pub const OFF: Self = Self { requests: 0, rebuilders: 0, steps: 0 };
    pub const REPLAY: Self = Self { requests: 20, rebuilders: 6, steps: 24 };
}

#[derive(Clone, Copy)]
pub struct LaneId(u8);

struct Followed {
    lane: Lane,
    /// The long wait that it is in, which the end of the trial may cut short.
    waiting: Option<Action>,
    merged_sleeps: u32,
}

pub struct Trace {
    left: Tracing,
    /// The number of the next attempt to follow, and how far apart they are.
    next: f64,
    stride: f64,
    sample_end: Time,
    /// Requests that arrive after this belong to a later rebuild than the one on show.
    story_end: Time,
    steps_taken: u32,
    followed: Vec<Followed>,
}

impl Trace {
    pub fn new(tracing: Tracing, plan: &Plan) -> Self {
        let load = &plan.scenario.load;
        let (first, count, sample_end) = match load.shape {
            Shape::Burst => (0.0, load.requests as f64, plan.burst_at + load.spread),
            Shape::Constant | Shape::Poisson => {
                let (from, span) = plan.around_first_rebuild();
                (load.rate * from.as_secs(), load.rate * span.as_secs(), from + span)
            }
        };
        Self {
            left: tracing,
            next: first.floor(),
            stride: count / f64::from(tracing.requests),
            sample_end,
            story_end: Time::NEVER,
            steps_taken: 0,
            followed: Vec::new(),
        }
    }

    /// A lane for this attempt, if it is in the sample.
    pub fn sample(&mut self, number: u32, due: Time) -> Option<LaneId> {
        if self.left.requests == 0 || f64::from(number) < self.next {
            return None;
        }
        self.left.requests -= 1;
        self.next += self.stride;
        self.open(number, due, false)
    }

    /// A lane for a rebuilder that the sample missed, while there are some left.
    pub fn adopt(&mut self, number: u32, start: Time) -> Option<LaneId> {
        self.left.rebuilders = self.left.rebuilders.checked_sub(1).filter(|_| start <= self.story_end)?;
        self.open(number, start, false)
    }

    pub fn open(&mut self, number: u32, start: Time, background: bool) -> Option<LaneId> {
        let id = LaneId(self.followed.len().try_into().ok()?);
        let (request, start_ms) = (number.saturating_add(1), start.as_ms());
        let lane = Lane { request, background, start_ms, steps: Vec::new(), outcome: None, outdated: false };
        self.followed.push(Followed { lane, waiting: None, merged_sleeps: 0 });
        Some(id)
    }

    /// The lane begins a wait that may outlast the trial.
    pub fn begin(&mut self, LaneId(id): LaneId, action: Action) {
        self.followed[usize::from(id)].waiting = Some(action);
    }

    /// The lane has been doing this since its last step.
    pub fn step(&mut self, LaneId(id): LaneId, action: Action, result: &str, now: Time) {
        if (action, result) == (Action::Fill, "stored") {
            self.story_end = self.story_end.min(now.max(self.sample_end));
        }
        self.steps_taken = self.steps_taken.saturating_add(1);
        let Followed { lane: Lane { steps, .. }, waiting, merged_sleeps } = &mut self.followed[usize::from(id)];
        *waiting = None;
        let step =
            |action, result: &str| Step { action, result: result.into(), end_ms: now.as_ms(), order: self.steps_taken };
        let is_polling = steps.last().is_some_and(|last| last.action == Action::Poll);
        let is_merged = match (action, result) {
            (Action::Sleep, _) => is_polling || steps.len() >= self.left.steps,
            (Action::Read, "miss") | (Action::Lock | Action::Lease, "held") => is_polling,
            _ => false,
        };
        if is_merged {
            *merged_sleeps = merged_sleeps.saturating_add((action == Action::Sleep).into());
            steps.pop_if(|_| is_polling);
            steps.push(step(Action::Poll, ""));
        } else {
            steps.push(step(action, result));
        }
    }

    pub fn close(&mut self, LaneId(id): LaneId, outcome: Outcome, outdated: bool) {
        let lane = &mut self.followed[usize::from(id)].lane;
        (lane.outcome, lane.outdated) = (Some(outcome), outdated);
    }

    /// As they stand at the `end` of the trial.
    pub fn lanes(&self, end: Time) -> Vec<Lane> {
        let mut lanes: Vec<Lane> = self.followed.iter().map(|followed| followed.finished(end)).collect();
        lanes.sort_by_key(|lane| (lane.request, lane.background));
        lanes
    }
}

impl Followed {
    fn finished(&self, end: Time) -> Lane {
        let mut lane = self.lane.clone();
        if let Some(poll) = lane.steps.iter_mut().find(|step| step.action == Action::Poll && self.merged_sleeps > 0) {
            poll.result = counted(self.merged_sleeps.into(), "round", "rounds");
        }
        let unfinished =
            |action| Step { action, result: Step::UNFINISHED.into(), end_ms: end.as_ms(), order: u32::MAX };
        lane.steps.extend(self.waiting.map(unfinished));
        // A trial goes on until every caller has an outcome, so the caller of one still running has given up.
        lane.outcome = lane.outcome.or((!lane.background).then_some(Outcome::Timeouts));
        lane
    }
}
