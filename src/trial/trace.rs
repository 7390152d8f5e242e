//! Follows a bounded sample of requests step by step, for the replay and for `explain`.

use super::Plan;
use crate::result::{Action, Lane, Outcome, Step};
use crate::scenario::Shape;
use crate::time::Time;

#[derive(Clone, Copy, Debug)]
pub struct Tracing {
    /// How many requests to follow, spread over the time around the first expiry.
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

pub struct Trace {
    left: Tracing,
    /// The number of the next attempt to follow, and how far apart they are.
    next: f64,
    stride: f64,
    lanes: Vec<Lane>,
}

impl Trace {
    pub fn new(tracing: Tracing, plan: &Plan) -> Self {
        let (load, query) = (&plan.scenario.load, plan.scenario.db.latency);
        let (first, count) = match load.shape {
            Shape::Burst => (0.0, load.requests as f64),
            Shape::Constant | Shape::Poisson => {
                let (end, span) = (plan.scenario.duration(), query * 2.0);
                let from = (plan.first_expiry - query * 0.25).min(end - span);
                (load.rate * from.as_secs(), load.rate * span.min(end).as_secs())
            }
        };
        Self { left: tracing, next: first.floor(), stride: count / f64::from(tracing.requests), lanes: Vec::new() }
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
    pub fn adopt(&mut self, number: u32, start: Time, background: bool) -> Option<LaneId> {
        self.left.rebuilders = self.left.rebuilders.checked_sub(1)?;
        self.open(number, start, background)
    }

    pub fn open(&mut self, number: u32, start: Time, background: bool) -> Option<LaneId> {
        let id = LaneId(self.lanes.len().try_into().ok()?);
        let request = number.saturating_add(1);
        self.lanes.push(Lane { request, background, start_ms: start.as_ms(), steps: Vec::new(), outcome: None });
        Some(id)
    }

    /// The lane has been doing this since its last step.
    pub fn step(&mut self, LaneId(id): LaneId, action: Action, result: &str, now: Time) {
        let steps = &mut self.lanes[usize::from(id)].steps;
        let is_poll = matches!(
            (action, result),
            (Action::Sleep, _) | (Action::Read, "miss") | (Action::Lock | Action::Lease, "held")
        );
        let (action, result) = if is_poll && steps.len() >= self.left.steps {
            steps.pop_if(|last| last.action == Action::Poll);
            (Action::Poll, "")
        } else {
            (action, result)
        };
        steps.push(Step { action, result: result.to_owned(), end_ms: now.as_ms() });
    }

    pub fn close(&mut self, LaneId(id): LaneId, outcome: Outcome) {
        self.lanes[usize::from(id)].outcome = Some(outcome);
    }

    pub fn lanes(&self) -> Vec<Lane> {
        let mut lanes = self.lanes.clone();
        lanes.sort_by_key(|lane| (lane.request, lane.background));
        lanes
    }
}
