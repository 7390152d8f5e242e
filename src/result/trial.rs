//! What one trial measured.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::Latencies;
use crate::metric::{Metric, Metrics};
use crate::scenario::EventKind;
use crate::time::Time;
use crate::words::millis;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub valid: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invalid: Option<Invalid>,
    /// How many invalid tries were thrown away before this one.
    pub reruns: u32,
    pub metrics: Metrics,
    /// The percentiles that are mostly send lag: the truth is lower.
    pub upper_bounds: Vec<Metric>,
    /// The median time of a query, once it had its connection; of a probe, the rebuild time that it saw.
    pub query_ms: Option<f64>,
    /// The `errors` metric, by kind.
    pub errors: BTreeMap<String, u64>,
    /// The first thing that went wrong with a real Redis, in its own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_error: Option<String>,
    /// The same for a real database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub db_error: Option<String>,
    pub histogram: Latencies,
    pub timeline: Timeline,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replay: Vec<Lane>,
}

/// Why a trial's numbers cannot be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Invalid {
    LateLoad { lag_ms: f64, query_ms: f64 },
    SlowLoad { asked_ms: f64, took_ms: f64 },
    LateProbe { lag_ms: f64, rebuild_ms: f64 },
    SlowProbe { asked_ms: f64, took_ms: f64 },
    NoBackendHit { clue: Option<String> },
    CountFell,
    CountUnsettled,
}

/// The cause, then the cure.
impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LateLoad { lag_ms, query_ms } => write!(
                f,
                "requests left up to {} late during a rebuild, over half of the {} query, so db_hits may be too low. \
                 Lower the load, raise db.latency, or use --engine sim",
                millis(lag_ms),
                millis(query_ms)
            ),
            Self::SlowLoad { asked_ms, took_ms } => write!(
                f,
                "{} of load took {} to send: this machine or the server could not keep up. \
                 Lower load.rate, or use --engine sim",
                millis(asked_ms),
                millis(took_ms)
            ),
            Self::LateProbe { lag_ms, rebuild_ms } => write!(
                f,
                "requests left up to {} late, over half of the {} that a rebuild was seen to take, so db_hits may \
                 be too low. Lower the load, or slow the backend with --slow-proxy and --db-latency; if no answer \
                 waits for the rebuild, state its time with --rebuild-time",
                millis(lag_ms),
                millis(rebuild_ms)
            ),
            Self::SlowProbe { asked_ms, took_ms } => write!(
                f,
                "{} of load took {} to send: this machine or the service could not keep up. \
                 Lower --rate, or raise --connections",
                millis(asked_ms),
                millis(took_ms)
            ),
            Self::NoBackendHit { clue: Some(ref clue) } => write!(f, "nothing reached the backend: {clue}"),
            Self::NoBackendHit { clue: None } => f.write_str(
                "nothing reached the backend, so no rebuild was tested. Check that the counter counts this URL's \
                 queries, that the right entry expired, and that no other cache layer answers first",
            ),
            Self::CountFell => f.write_str(
                "the count fell during the trial. Count a total that only rises, and check that nothing restarted",
            ),
            Self::CountUnsettled => f.write_str(
                "the count was still rising when load.timeout had passed after the last answer. \
                 Count only this URL's queries, or raise load.timeout",
            ),
        }
    }
}

/// How a request ended: the first of these that fits. Each is named after its metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Timeouts,
    Errors,
    Empty,
    Stale,
    Loaded,
    Fresh,
    Waited,
    /// A probe's answers, which look alike from outside.
    Answered,
}

impl Outcome {
    pub fn metric(self) -> Metric {
        match self {
            Self::Timeouts => Metric::Timeouts,
            Self::Errors => Metric::Errors,
            Self::Empty => Metric::Empty,
            Self::Stale => Metric::Stale,
            Self::Loaded => Metric::Loaded,
            Self::Fresh => Metric::Fresh,
            Self::Waited => Metric::Waited,
            Self::Answered => Metric::Answered,
        }
    }

    pub fn is_answer(self) -> bool {
        !matches!(self, Self::Timeouts | Self::Errors | Self::Empty)
    }
}

/// The trial in at most 200 equal slices. A request counts in the slice in which it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timeline {
    pub slice_ms: f64,
    /// Only the outcomes that occurred.
    pub outcomes: BTreeMap<Outcome, Vec<u64>>,
    /// This and the two peaks are empty where a probe could not see them.
    pub db_hits: Vec<u64>,
    pub db_peak: Vec<u32>,
    pub waiting_peak: Vec<u32>,
    pub mean_ms: Vec<Option<f64>>,
    pub max_ms: Vec<Option<f64>>,
    /// In order of time: the first 20 of each kind. Expiries and fills are the hottest key's.
    pub marks: Vec<Mark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub kind: MarkKind,
    pub at_ms: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum MarkKind {
    Expiry,
    Fill,
    Renewal,
    LostLock,
    ForeignUnlock,
    Evict,
    Write,
    HolderCrash,
    DbErrors,
    DbSlow,
    CacheDown,
}

impl From<EventKind> for MarkKind {
    fn from(kind: EventKind) -> Self {
        match kind {
            EventKind::Evict => Self::Evict,
            EventKind::Write => Self::Write,
            EventKind::HolderCrash => Self::HolderCrash,
            EventKind::DbErrors => Self::DbErrors,
            EventKind::DbSlow => Self::DbSlow,
            EventKind::CacheDown => Self::CacheDown,
        }
    }
}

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
