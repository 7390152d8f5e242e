//! How far real Redis is from `sim`, on an idle machine.

use crate::measure::{Target, median, report};
use crate::support::stampede;

pub fn run() {
    for (what, load) in [("the default burst", ""), ("2,000 a second", "--rate 2000")] {
        let run = |engine| stampede(&format!("run --engine {engine} --db-latency 120ms {load}")).run().exits(0);
        let (sim, real) = (run("sim"), [(); 5].map(|()| run("redis")));
        let widest = |metrics: &[&str], gap: fn(f64, f64) -> f64| {
            let names =
                ["none", "mutex", "logical-expiry"].map(|kind| metrics.iter().map(move |it| format!("{kind}.{it}")));
            let typical_gap = |name: String| gap(sim.metric(&name), median(real.iter().map(|run| run.metric(&name))));
            names.into_iter().flatten().map(typical_gap).fold(0.0, f64::max)
        };
        let hits = widest(&["db_hits"], |sim, real| (real / sim - 1.0).abs() * 100.0);
        report(&format!("{what}: widest gap in db_hits"), hits, "%", Target::AtMost(5.0));
        let times = widest(&["p50_ms", "p90_ms", "p99_ms"], |sim, real| (real - sim).abs() / (sim * 0.1).max(15.0));
        report("  in p50, p90 and p99, as a share of 10% or 15 ms", times, "x", Target::AtMost(1.0));
    }
}
