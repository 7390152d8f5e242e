//! The steps of the few requests that a trial follows.

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::time::Time;

/// One request, or the background rebuild that it started, step by step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lane {
    /// Counts from 1, in order of sending.
    pub request: u32,
    pub background: bool,
    pub start_ms: f64,
    /// Each begins where the one before it ends.
    pub steps: Vec<Step>,
    /// `None` for a background rebuild.
    pub outcome: Option<Outcome>,
    /// Whether its answer counts as `outdated`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

impl Lane {
    /// Each step, with the time at which it began.
    pub fn spans(&self) -> impl Iterator<Item = (f64, &Step)> {
        [self.start_ms].into_iter().chain(self.steps.iter().map(|step| step.end_ms)).zip(&self.steps)
    }

    pub fn end_ms(&self) -> f64 {
        self.steps.last().map_or(self.start_ms, |step| step.end_ms)
    }

    /// When the request got its outcome. Its query may run on after its caller has given up.
    pub fn outcome_ms(&self, timeout: Time) -> f64 {
        if self.outcome == Some(Outcome::Timeouts) { self.start_ms + timeout.as_ms() } else { self.end_ms() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    /// How it went, in a word or two: "miss", "won", "no row". May be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub result: String,
    pub end_ms: f64,
    /// Its place among the steps of all lanes, many of which end in the same microsecond. Not stored.
    #[serde(skip)]
    pub order: u32,
}

impl Step {
    /// The result of a step that was still going on when the trial ended.
    pub const UNFINISHED: &str = "unfinished";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    WorkerQueue,
    Read,
    Lock,
    Lease,
    Sleep,
    /// Many rounds of sleeping, reading and trying the lock.
    Poll,
    /// Waiting for another request's load.
    Share,
    DbQueue,
    Query,
    Fill,
    Delete,
    Unlock,
    Announce,
    /// Any cache command that failed.
    CacheFailure,
}
