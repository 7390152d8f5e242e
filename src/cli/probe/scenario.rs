//! The scenario of a probe: `run`'s keys, less those that describe what is here the user's own.

use super::backend::BackendFlags;
use crate::cli::Failure;
use crate::metric::{Check, Metric};
use crate::probe::Expiry;
use crate::scenario::{Overrides, Scenario, Setting, Shape, Source, Start};
use crate::time::Time;
use crate::words;

pub const CONTENDER: &str = "service";

/// A burst needs a connection a request, and `run`'s 5,000 are more than most servers take as shipped.
const DEFAULTS: &str = "load.requests = 200\nstrategy.service.kind = \"none\"";

const KEYS: [&str; 12] = [
    "seed",
    "trials",
    "reruns",
    "checks",
    "load.shape",
    "load.requests",
    "load.spread",
    "load.rate",
    "load.duration",
    "load.timeout",
    "load.retries",
    "cache.first_expiry",
];

pub struct Circumstances<'a> {
    pub instances: usize,
    pub is_warmed: bool,
    pub expiry: &'a Expiry,
    pub backend: &'a BackendFlags,
}

impl Circumstances<'_> {
    pub fn scenario(&self, overrides: &Overrides) -> Result<Scenario, Failure> {
        if let Some(cause) = overrides.settings.iter().find_map(|setting| self.objection(&setting.key)) {
            return Err(Failure::Input(cause));
        }
        let mut overrides = overrides.clone();
        let source = Source::new("probe", DEFAULTS);
        if let Some(time) = self.backend.rebuild_time {
            overrides.settings.push(Setting::new("db.latency", &time.to_string(), format!("--rebuild-time {time}")));
        }
        // The entry is gone before the trial starts, so that is when a steady load first misses.
        if self.is_gone_at_the_start() && source.resolve(&overrides)?.load.shape != Shape::Burst {
            overrides.settings.push(Setting::new("cache.first_expiry", &Time::ZERO.to_string(), String::new()));
        }
        let mut scenario = source.resolve(&overrides)?;
        scenario.strategy.clear();
        scenario.load.instances = self.instances as u16;
        scenario.cache.start = if self.is_warmed { Start::Warm } else { Start::Cold };
        if scenario.load.shape != Shape::Burst && scenario.duration() <= scenario.first_expiry() {
            let cause =
                format!("the load would end before the expiry at {}: raise --duration", scenario.first_expiry());
            return Err(Failure::Input(cause));
        }
        if matches!(self.expiry, Expiry::Cold) {
            if scenario.trials > 1 {
                let cause = "a cache is cold only once: for several trials, add --before COMMAND to empty it";
                return Err(Failure::Input(cause.to_owned()));
            }
            scenario.reruns = 0;
        }
        for metric in [Metric::Errors, Metric::Timeouts] {
            if !scenario.checks.iter().any(|check| check.left.metric == metric) {
                scenario.checks.push(none_of(metric));
            }
        }
        Ok(scenario)
    }

    fn is_gone_at_the_start(&self) -> bool {
        matches!(self.expiry, Expiry::Command(_) | Expiry::Cold)
    }

    /// Why this key would have no effect.
    fn objection(&self, key: &str) -> Option<String> {
        let BackendFlags { origin, slow_proxy, .. } = self.backend;
        let cause = match key {
            "load.instances" => "give one URL for each instance".to_owned(),
            "cache.first_expiry" if self.is_gone_at_the_start() => {
                "the entry is gone before the load starts".to_owned()
            }
            "db.latency" if origin.is_none() && slow_proxy.is_empty() => {
                "only --origin and --slow-proxy follow it. To state how long your own backend takes, use --rebuild-time"
                    .to_owned()
            }
            "db.latency" => return None,
            _ if key.starts_with("db.") => origin.is_none().then(|| "only --origin follows it".to_owned())?,
            _ if KEYS.contains(&key) => return None,
            _ => format!("it is not a key of a probe. {}", words::suggest(key, KEYS.iter().chain(&["db.*"]))),
        };
        Some(format!("`{}` would be ignored: {cause}", words::printable(key)))
    }
}

/// A broken service must not pass, so these hold unless the user has a check of their own.
fn none_of(metric: Metric) -> Check {
    format!("{CONTENDER}.{metric} <= 0").parse().expect("this is a check")
}
