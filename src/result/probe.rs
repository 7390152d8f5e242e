//! What a probe fired at and how, and what its numbers show.

use serde::{Deserialize, Serialize};

use super::StrategyResult;
use crate::metric::Metric::*;
use crate::scenario::{Load, Shape};
use crate::time::Time;
use crate::words::counted;

/// It holds no header, body, query string or command: any of them may be a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeInfo {
    pub method: String,
    /// One for each instance of the service.
    pub urls: Vec<String>,
    pub expiry: ExpiredBy,
    pub counter: CountedBy,
    /// Whether a relay delayed the backend's replies by `db.latency`.
    pub slow_proxy: bool,
}

/// How the cached entry came to be expired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum ExpiredBy {
    Key { key: String },
    Waiting { ttl: Time },
    Command,
    Cold,
}

/// Where `db_hits` came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum CountedBy {
    Origin,
    Metric { selector: String },
    Command,
}

impl ProbeInfo {
    /// A probe sees a service from outside, so this says what the count fits, not what the code does.
    pub(super) fn finding(&self, load: &Load, service: &StrategyResult) -> Option<String> {
        let hits = service.summary(DbHits)?.max;
        let requests = counted(service.median(Requests)?, "request", "requests");
        let reached = format!("{requests} reached the backend {}", counted(hits, "time", "times"));
        let worst = if service.valid_trials().count() > 1 { " in the worst trial" } else { "" };
        // A load that lasts may see many expiries, each with a rebuild of its own.
        let is_one_instant = load.shape == Shape::Burst && load.spread == Time::ZERO;
        let at_once = if is_one_instant { Some(hits) } else { service.summary(DbPeak).map(|peak| peak.max) };
        let meaning = if hits == 1.0 {
            let all_answered = service.values(Answered) == service.values(Requests);
            all_answered.then_some("One rebuild served everyone.")?
        } else if at_once? <= 1.0 {
            "No two rebuilds overlapped."
        } else if at_once? <= self.urls.len() as f64 {
            "That fits a lock inside each process, whose load grows with every instance; a shared lock makes one."
        } else {
            "Unless one rebuild makes that many queries, misses do not wait for each other: a lock that all \
             instances share, or serving the stale value during one rebuild, stops that."
        };
        Some(format!("{reached}{worst}. {meaning}"))
    }
}
