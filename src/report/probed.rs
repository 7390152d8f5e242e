//! What every report of a probe says in place of the modelled load, database and engine.

use crate::result::{CountedBy, ExpiredBy, ProbeInfo};
use crate::scenario::{Scenario, Shape};
use crate::words::{count, counted};

/// What the load was aimed at, and when.
pub fn aim(probe: &ProbeInfo, scenario: &Scenario) -> String {
    let target = match &probe.urls[..] {
        [first, others @ ..] if others.len() > 2 => format!("{first} and {} more URLs", count(others.len() as f64)),
        urls => urls.join(" and "),
    };
    let expiry = match (&probe.expiry, scenario.load.shape) {
        (ExpiredBy::Key { key }, Shape::Burst) => format!("just as the Redis key `{key}` expires"),
        (ExpiredBy::Key { key }, _) => format!("with the Redis key `{key}` expiring at {}", scenario.first_expiry()),
        (ExpiredBy::Waiting { ttl }, Shape::Burst) => format!("once the cached copy's {ttl} have run out"),
        (ExpiredBy::Waiting { ttl }, _) => {
            format!("with the cached copy's {ttl} running out by {}", scenario.first_expiry())
        }
        (ExpiredBy::Command, _) => "after the --before command".to_owned(),
        (ExpiredBy::Cold, _) => "with no warm-up".to_owned(),
    };
    format!("to {} {target}, {expiry}", probe.method)
}

/// `model` describes the scenario's database, which only the built-in origin follows.
pub fn backend(probe: &ProbeInfo, scenario: &Scenario, model: &str) -> String {
    let counter = match &probe.counter {
        CountedBy::Origin => format!("DB hits are requests to the built-in origin, which {model}"),
        CountedBy::Metric { selector } => format!("DB hits are the rise of the Prometheus counter {selector}."),
        CountedBy::Command => "DB hits are the rise of the total that --count-command prints.".to_owned(),
    };
    let delay = probe.slow_proxy.then(|| format!(" A proxy delays the backend's replies by {}.", scenario.db.latency));
    counter + &delay.unwrap_or_default()
}

pub fn engine(probe: &ProbeInfo) -> String {
    format!("a real service, at {}", counted(probe.urls.len() as f64, "URL", "URLs"))
}

pub fn note(probe: &ProbeInfo) -> Option<String> {
    let note = "With one URL, a lock inside the process would pass too. Give the URL of each of two or more \
                instances to prove that they share their protection.";
    (probe.urls.len() == 1).then(|| note.to_owned())
}
