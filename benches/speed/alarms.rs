//! How often `compare` is wrong on a real server. `docs/compare.md` gives the figures.

use crate::measure::{Target, report};
use crate::support::stampede;

const COMPARISONS: usize = 20;
/// The default scenario, cut down so that a run takes 4 s and not 17.
const RUN: &str = "run --engine redis --trials 5 --requests 1000 --set cache.first_expiry=20ms";

pub fn run() {
    let folder = stampede(&format!("{RUN} --out same0.json")).run().exits(0);
    for round in 0..COMPARISONS {
        folder.then(&format!("{RUN} --db-latency 130ms --out slow{round}.json")).run().exits(0);
        folder.then(&format!("{RUN} --out same{}.json", round + 1)).run().exits(0);
    }
    let alarms = |new: &dyn Fn(usize) -> String, flags: &str| {
        let code = |round| folder.then(&format!("compare same{round}.json {}.json {flags}", new(round))).run().code;
        let codes: Vec<_> = (0..COMPARISONS).map(code).collect();
        assert!(codes.iter().all(|code| matches!(code, Some(0 | 1))), "{codes:?}");
        codes.iter().filter(|&&code| code == Some(1)).count() as f64
    };
    let (next, slow) = (|round| format!("same{}", round + 1), |round| format!("slow{round}"));
    report("false alarms, of 20", alarms(&next, ""), "", Target::AtMost(1.0));
    report("a 30% slower query caught, of 20", alarms(&slow, ""), "", Target::AtLeast(19.0));
    for round in 0..COMPARISONS {
        let compared = folder.then(&format!("compare same{round}.json {}.json", next(round))).run();
        print!("{}", compared.stdout.split_once("Verdict").filter(|_| compared.code == Some(1)).unwrap_or_default().1);
    }
    for name in ["none", "mutex", "logical-expiry"] {
        report(&format!("  by {name} alone"), alarms(&slow, &format!("--strategy {name}")), "", Target::None);
    }
}
