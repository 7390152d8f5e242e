//! The two engines give the same numbers.

use stampede::metric::Metric::{self, *};
use stampede::result::RunResult;

use crate::support::stampede;

/// A busy machine only ever adds time, so real Redis gets a few tries to show its undisturbed self.
const TRIES: usize = 5;
/// Even so it may add this much. `scripts/bench agreement` measures the gap on an idle one.
const BUSY_MS: f64 = 150.0;

fn run(engine: &str, flags: &str) -> RunResult {
    let ran = stampede(&format!("run --engine {engine} --db-latency 120ms {flags}")).run();
    serde_json::from_value(ran.result()).unwrap()
}

fn disagreement(sim: &RunResult, redis: &RunResult, hits_race: bool) -> Option<String> {
    let differs = |metric: Metric, share: f64, floor: f64, slack: f64| {
        let [sim, redis] = [sim, redis].map(|result| result.strategies[0].median(metric));
        let agree = sim.zip(redis).is_some_and(|(sim, redis)| {
            let allowed = (sim * share).max(floor);
            (sim - allowed..=sim + allowed + slack).contains(&redis)
        });
        (!agree).then(|| format!("{metric}: {sim:?} on sim, {redis:?} on Redis"))
    };
    differs(Requests, 0.0, 0.0, 0.0).or(differs(DbHits, if hits_race { 0.05 } else { 0.0 }, 0.0, 0.0)).or([
        P50Ms, P90Ms, P99Ms,
    ]
    .into_iter()
    .find_map(|metric| differs(metric, 0.1, 15.0, BUSY_MS)))
}

fn assert_agreement(load: &str, racing: &str) {
    for strategy in ["none", "mutex", "logical-expiry"] {
        let flags = format!("--strategy {strategy} {load}");
        let sim = run("sim", &flags);
        let tries = (0..TRIES).map_while(|_| disagreement(&sim, &run("redis", &flags), strategy == racing));
        let disagreements: Vec<String> = tries.collect();
        assert!(disagreements.len() < TRIES, "{strategy}: {disagreements:#?}");
    }
}

#[test]
fn on_the_default_burst() {
    assert_agreement("", "");
}

#[test]
fn on_a_steady_load() {
    assert_agreement("--rate 1500 --duration 900ms", "none");
}
