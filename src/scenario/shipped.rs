//! The scenarios that are compiled into the binary.

use super::Source;
use crate::words;

pub struct Shipped {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! shipped {
    ($($name:literal),* $(,)?) => {
        &[$(Shipped { name: $name, text: include_str!(concat!("../../scenarios/", $name, ".toml")) }),*]
    };
}

pub const DEFAULT: &str = "hot-key";

pub const ALL: &[Shipped] = shipped![
    "hot-key",
    "steady-traffic",
    "tutorial",
    "consistency",
    "thread-exhaustion",
    "slow-rebuild",
    "holder-crash",
    "cold-start",
    "missing-row",
    "db-outage",
    "impatient-waiters",
    "cancelled-leader",
    "stale-write",
    "polling-storm",
    "avalanche",
    "collapse",
];

pub fn find(name: &str) -> Option<&'static Shipped> {
    ALL.iter().find(|shipped| shipped.name == words::kebab(name))
}

impl Shipped {
    /// The first line of its opening comment.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    pub fn source(&self) -> Source {
        Source::new(self.name, self.text)
    }
}
