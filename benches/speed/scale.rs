//! What a load costs in time and memory as it grows, on both engines.

use crate::hits::ALL_HITS;
use crate::measure::{Cost, Target, cost, median_of, report};
use crate::support::stampede;

/// A burst of any size is held whole, for a second, and then answered in one round.
const HELD: &str = "--set db.connections=1 --set load.timeout=1m --set reruns=0 --set strategy.mutex.retry=2s";

pub fn run() {
    for engine in ["sim", "redis"] {
        waiting(engine);
        growth(engine);
    }
    let valid =
        (0..10).filter(|_| stampede("run --engine redis --requests 50000 --set reruns=0").run().code == Some(0));
    report("redis: runs of 10 with every trial valid, burst of 50,000", valid.count() as f64, "", Target::AtLeast(9.0));
}

fn typical(line: &str) -> Cost {
    let costs = [(); 3].map(|()| cost(stampede(line)));
    let median = |part: fn(Cost) -> f64| {
        let mut parts = costs.into_iter().map(part);
        median_of(costs.len(), || parts.next().unwrap())
    };
    Cost { secs: median(|cost| cost.secs), peak_bytes: median(|cost| cost.peak_bytes) }
}

/// The whole process's peak, with nothing taken off.
fn waiting(engine: &str) {
    for kind in ["none", "mutex", "singleflight", "lease"] {
        let held = if kind == "none" { HELD.replace("connections=1 ", "connections=20000 ") } else { HELD.to_owned() };
        let burst = cost(stampede(&format!("run --engine {engine} --strategy {kind} --requests 1000000 {held}")));
        report(
            &format!("{engine}: memory a request, {kind}, burst of 1,000,000"),
            burst.peak_bytes / 1e6,
            "B",
            Target::AtMost(500.0),
        );
    }
}

fn growth(engine: &str) {
    let bursts = [1000, 10_000, 100_000, 1_000_000].map(|requests| {
        let burst = typical(&format!("run --engine {engine} --strategy logical-expiry --requests {requests} --set reruns=0 --set cache.first_expiry=10ms --db-latency 1ms"));
        report(&format!("{engine}: logical-expiry, burst of {requests}"), burst.secs * 1e3, "ms", Target::None);
        burst
    });
    let worst =
        |part: fn(&Cost) -> f64| bursts.windows(2).map(|pair| part(&pair[1]) / part(&pair[0])).fold(0.0, f64::max);
    report("  time for ten times the burst, at worst", worst(|cost| cost.secs), "x", Target::AtMost(12.0));
    report("  memory for ten times the burst, at worst", worst(|cost| cost.peak_bytes), "x", Target::AtMost(12.0));

    let steady = |secs| {
        cost(stampede(&format!("run --engine {engine} --strategy mutex --rate 100000 --duration {secs}s {ALL_HITS}")))
    };
    report(
        "  memory for a steady load ten times as long",
        steady(20).peak_bytes / steady(2).peak_bytes,
        "x",
        Target::AtMost(1.2),
    );
}
