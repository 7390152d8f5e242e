//! Times whole processes, and prints figures beside their targets.

use std::process::Stdio;
use std::time::Instant;

use wait4::Wait4;

use crate::support::Stampede;

#[derive(Clone, Copy)]
pub struct Cost {
    pub secs: f64,
    pub peak_bytes: f64,
}

/// Of a whole process, from its start to its end. An invalid trial (exit 3) still has its cost.
pub fn cost(mut stampede: Stampede) -> Cost {
    let started = Instant::now();
    let used = stampede.command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert!(matches!(used.status.code(), Some(0 | 1 | 3)), "{:?} ended with {}", stampede.command, used.status);
    Cost { secs: started.elapsed().as_secs_f64(), peak_bytes: used.rusage.maxrss as f64 }
}

pub fn median_of(runs: usize, measure: impl FnMut() -> f64) -> f64 {
    median(std::iter::repeat_with(measure).take(runs))
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    stampede::result::median(&Vec::from_iter(figures)).unwrap()
}

pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

pub fn report(what: &str, value: f64, unit: &str, target: Target) {
    let verdict = |met: bool| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::None => String::new(),
        Target::AtLeast(least) => format!("at least {least}: {}", verdict(value >= least)),
        Target::AtMost(most) => format!("at most {most}: {}", verdict(value <= most)),
    };
    println!("{}", format!("{what:64} {:>10} {unit:5} {target}", stampede::words::count(value)).trim_end());
}
