//! Results with the figures that a test wants, which no real run would give on demand.

use serde_json::{Value, json};

use super::stampede;

/// The result of a small run on `sim`.
pub fn simulated(flags: &str) -> Value {
    stampede(&format!("run --engine sim --requests 20 {flags}")).run().result()
}

/// A result from Redis of `mutex` alone, with a trial for each of these values of a metric. NaN is null.
pub fn measured(metric: &str, values: &[f64]) -> Value {
    let mut result = simulated(&format!("--strategy mutex --trials {}", values.len()));
    result["engine"] = json!({ "kind": "redis" });
    for (trial, value) in values.iter().enumerate() {
        result["strategies"][0]["trials"][trial]["metrics"][metric] = json!(value);
    }
    result
}

pub fn invalidate(result: &mut Value, contender: usize, trial: usize) {
    let trial = &mut result["strategies"][contender]["trials"][trial];
    trial["valid"] = json!(false);
    trial["invalid"] = json!({ "reason": "late-load", "lag_ms": 80.0, "query_ms": 100.0 });
}

pub fn cut_short(result: &mut Value) {
    result["complete"] = json!(false);
    result["stopped"] = json!("interrupted");
}
