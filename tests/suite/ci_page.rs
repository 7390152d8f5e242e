//! The script on the CI page, run as its jobs run it.

use crate::support::{Ran, blocks, stampede};

const PAGE: &str = include_str!("../../docs/ci.md");
const SCENARIO: &str = "\
checks = ['mutex.errors <= 0']
load.requests = 20
cache.first_expiry = '20ms'
db.latency = '225ms'
[strategy.mutex]
";

/// In a repository whose one commit holds the `tracked` files, and whose scenario has since gained these lines.
fn job(tracked: &str, change: &str) -> Ran {
    let steps = format!(
        "git init -q && git add {tracked} && git -c user.name=ci -c user.email=ci@localhost commit -qm base && \
         cat change >> stampede.toml && bash stampede-ci.sh HEAD"
    );
    stampede("")
        .file("stampede-ci.sh", blocks(PAGE, "bash")[0])
        .file("stampede.toml", SCENARIO)
        .file("change", change)
        .with_programs_on_path()
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .under(&steps)
        .run()
}

#[test]
fn a_harmless_change_passes_and_leaves_the_files_that_the_jobs_name() {
    let ran = job(".", "# a comment").exits(0);
    assert!(ran.read("stampede-out/summary.md").contains("No regression"));
    assert!(ran.read("stampede-out/checks.xml").contains("<testcase"));
    let jobs = blocks(PAGE, "yaml");
    assert_eq!(jobs.len(), 2);
    for job in jobs {
        assert!(job.contains("bash stampede-ci.sh"));
        for file in job.split_whitespace().filter(|word| word.starts_with("stampede-out/")) {
            assert!(ran.path(file).exists(), "{file}");
        }
    }
}

#[test]
fn a_change_that_lets_queries_through_fails() {
    let ran = job(".", "lock_ttl = '20ms'").exits(1).says("mutex regressed");
    assert!(ran.read("stampede-out/summary.md").contains("strategy.mutex.lock_ttl: 10s → 20ms"));
}

#[test]
fn the_change_that_adds_the_scenario_is_held_to_its_checks() {
    job("stampede-ci.sh", "max_wait = '1ms'").exits(1).says("1 check failed");
}
