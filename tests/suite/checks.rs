//! Checks, and the exit codes that follow from them.

use crate::support::{Ran, stampede};

fn run(flags: &str) -> Ran {
    stampede(&format!("run --engine sim {flags}")).run()
}

#[test]
fn a_failed_check_exits_1_and_the_result_is_kept() {
    run("--check 'mutex.db_hits <= 1' --check 'logical-expiry.p99_ms < 0.1 * none.p99_ms'").exits(0);
    let ran = run("--check 'none.db_hits <= 1'").exits(1).says("none.db_hits <= 1 (5,000)");
    assert_eq!(ran.result()["checks"][0]["status"], "failed");
}

#[test]
fn a_star_gives_each_contender_a_row() {
    let ran = run("--check '*.db_hits <= 1'").exits(1);
    ran.prints("FAIL none.db_hits <= 1 (5,000) pass mutex.db_hits <= 1 (1) pass logical-expiry.db_hits <= 1 (1)");
}

#[test]
fn a_check_on_a_null_fails() {
    run("--set cache.start=cold --check 'logical-expiry.recovery_ms < 1000'").exits(1).prints("not measured");
}

#[test]
fn a_scenarios_check_on_a_contender_left_out_is_skipped() {
    run("slow-rebuild --strategy renew").exits(0).prints("skip lease.waited == 0").prints("pass renew.db_hits == 1");
}

#[test]
fn a_count_must_hold_in_every_trial_and_a_time_in_the_median() {
    let noisy = "--strategy none --rate 500 --duration 1s --trials 5 --set db.latency_p99=500ms";
    let result = run(noisy).result();
    let median = |metric: &str| {
        let trials = result["strategies"][0]["trials"].as_array().unwrap().iter();
        stampede::result::median(&trials.map(|trial| trial["metrics"][metric].as_f64().unwrap()).collect::<Vec<_>>())
            .unwrap()
    };
    run(&format!("{noisy} --check 'none.db_hits <= {}'", median("db_hits"))).exits(1);
    run(&format!("{noisy} --check 'none.max_ms <= {}'", median("max_ms"))).exits(0);
}

#[test]
fn no_valid_trial_wins_over_a_failed_check() {
    let late = "--strategy none --requests 200000 --db-latency 200us --set reruns=0";
    stampede(&format!("run --engine redis {late} --check 'none.db_hits <= 1'")).run().exits(3);
}
