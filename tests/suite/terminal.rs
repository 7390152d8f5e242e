//! What a terminal gets, and a pipe does not.

use crate::support::stampede;

const ESCAPE: char = '\x1b';

#[test]
fn colour_and_the_progress_bar_are_for_terminals() {
    let line = "run --engine redis --strategy none --requests 600 --db-latency 300ms";
    let piped = stampede(line).run().exits(0);
    assert!(!piped.stdout.contains(ESCAPE) && !piped.stderr.contains("DB hits"));

    let shown = stampede(line).env("NO_COLOR", "").on_a_terminal().run().exits(0).stdout;
    assert!(shown.contains("\x1b[1mDB hits") && shown.contains("600 DB hits"), "{shown:?}");

    let plain = stampede(line).env("NO_COLOR", "1").on_a_terminal().run().exits(0).stdout;
    assert!(!plain.split_once("A burst of").unwrap().1.contains(ESCAPE), "{plain:?}");
}

#[test]
fn the_report_fits_80_columns_whatever_it_holds() {
    let contenders: String =
        (0..12).map(|index| format!("[strategy.'{}{index}']\nkind = 'mutex'\n", "互斥锁x".repeat(index))).collect();
    let ran =
        stampede("run s.toml --engine sim --requests 50 --check '*.db_hits <= 1'").file("s.toml", contenders).run();
    assert!(ran.stdout.lines().all(|line| console::measure_text_width(line) <= 80), "{}", ran.stdout);
    ran.exits(0);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        stampede(&format!("completions {shell}")).run().exits(0).prints("db-latency");
    }
}
