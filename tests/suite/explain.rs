//! `stampede explain`.

use stampede::scenario::{Kind, shipped};
use strum::VariantNames;

use crate::support::stampede;

#[test]
fn a_short_lock_runs_out_and_a_second_query_starts() {
    let story = stampede("explain mutex --set strategy.mutex.lock_ttl=30ms").run().exits(0).stdout;
    let steps = ["A starts a query", "The lock runs out", "B starts a query", "A fills the cache", "2 DB hits"];
    assert!(steps.map(|step| story.find(step).expect(step)).is_sorted(), "{story}");
    assert!(!stampede("explain mutex").run().prints("1 DB hit ").stdout.contains("runs out"));
}

#[test]
fn the_steps_follow_the_settings() {
    stampede("explain none --requests 2 --set db.latency=777ms").run().prints("777.1 ms ● ● A and B get the row");
}

#[test]
fn every_kind_in_every_scenario_is_told_within_80_columns() {
    for (kind, scenario) in Kind::VARIANTS.iter().flat_map(|kind| shipped::ALL.iter().map(move |it| (kind, it.name))) {
        let ran = stampede(&format!("explain {kind} {scenario} --requests 8")).run().exits(0).prints("for 8 requests");
        assert!(ran.stdout.lines().all(|line| line.chars().count() <= 80), "{}", ran.stdout);
        assert!(ran.saved().is_empty());
    }
}

#[test]
fn mermaid_has_an_arrow_for_each_query() {
    let diagram = stampede("explain none --requests 3 --format mermaid").run().exits(0).stdout;
    assert!(diagram.starts_with("sequenceDiagram\n"));
    assert_eq!(diagram.matches("->>Database").count(), 3);
}

#[test]
fn stepping_takes_a_key_a_step_and_needs_a_terminal() {
    stampede("explain mutex --step").run().exits(2).says("needs a terminal");
    // Keys that come before the terminal is raw would be lost, so they keep coming.
    let keys = r#"while printf "$KEY"; do sleep 0.02; done | script -qec "$1 explain mutex --step" /dev/null"#;
    let told = |key| stampede("").env("KEY", key).under(keys).run().exits(0).stdout;
    assert!(told(" ").contains("1 DB hit"));
    assert!(!told("q").contains("reads the cache"));
}
