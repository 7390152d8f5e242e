//! The input of github-action-benchmark's `customSmallerIsBetter` tool.

use serde::Serialize;

use crate::metric::Metric::{self, *};
use crate::metric::Unit;
use crate::result::{Change, RunResult, StrategyResult};

#[derive(Serialize)]
pub struct Entry {
    name: String,
    unit: &'static str,
    value: f64,
    extra: String,
}

/// What `compare` gates on. A metric that was not measured has no entry: a 0 would chart as a record.
pub fn entries(result: &RunResult) -> Vec<Entry> {
    let of = |strategy| Change::GATES.into_iter().filter_map(move |metric| entry(result, strategy, metric));
    result.strategies.iter().flat_map(of).collect()
}

fn entry(result: &RunResult, strategy: &StrategyResult, metric: Metric) -> Option<Entry> {
    let summary = strategy.summary(metric)?;
    let unit = match metric {
        DbHits => "queries",
        _ if metric.unit() == Unit::Millis => "ms",
        _ => "requests",
    };
    let extra = format!(
        "{} engine; median of {} of {} trials, from {} to {}{}{}",
        result.engine.kind,
        strategy.values(metric).len(),
        strategy.trials.len(),
        summary.min,
        summary.max,
        if strategy.is_upper_bound(metric) { "; an upper bound" } else { "" },
        if result.complete { "" } else { "; the run is incomplete" },
    );
    Some(Entry { name: format!("{} / {} / {metric}", result.name, strategy.name), unit, value: summary.median, extra })
}
