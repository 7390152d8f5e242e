use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::{Cache, OnCacheError};
use crate::time::Time;
use crate::words;

/// One strategy with its settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contender {
    /// Unset: the table's name.
    pub kind: Kind,
    /// Whether all who miss a key on one instance share one load.
    pub coalesce: bool,
    /// How long a lock or a lease lasts.
    pub lock_ttl: Time,
    /// How long a request that lost the lock sleeps.
    pub retry: Time,
    /// Whether the lock's winner reads the cache again before it queries.
    pub double_check: bool,
    pub release: Release,
    /// Whether the holder extends its lock, every third of `lock_ttl`.
    pub renew: bool,
    pub wake: Wake,
    /// How long a request waits for the lock. Unset: until its timeout.
    pub max_wait: Option<Time>,
    pub after_max_wait: AfterMaxWait,
    /// How long past its expiry a value may still be served.
    pub grace: Time,
    /// How early XFetch rebuilds: more is earlier.
    pub beta: f64,
    /// Keys of `[cache]` that differ for this contender.
    #[serde(skip_serializing_if = "CacheOverrides::is_empty")]
    pub cache: CacheOverrides,
}

impl Default for Contender {
    fn default() -> Self {
        Self {
            kind: Kind::None,
            coalesce: false,
            lock_ttl: Time::secs(10),
            retry: Time::millis(50),
            double_check: true,
            release: Release::Token,
            renew: false,
            wake: Wake::Poll,
            max_wait: None,
            after_max_wait: AfterMaxWait::Error,
            grace: Time::secs(60),
            beta: 1.0,
            cache: CacheOverrides::default(),
        }
    }
}

impl Contender {
    pub fn coalesces(&self) -> bool {
        self.coalesce || self.kind == Kind::Singleflight
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    None,
    Mutex,
    LogicalExpiry,
    StaleWhileRevalidate,
    Singleflight,
    Xfetch,
    Lease,
}

impl Kind {
    /// The kind that a name stands for, however it is spelt.
    pub fn named(name: &str) -> Option<Self> {
        words::kebab(name).parse().ok()
    }

    /// The keys that a table of this kind takes.
    pub fn keys(self) -> Vec<&'static str> {
        const MUTEX: &[&str] =
            &["lock_ttl", "retry", "double_check", "release", "renew", "wake", "max_wait", "after_max_wait"];
        let own: &[&[&str]] = match self {
            Self::Singleflight => return vec!["kind", "cache"],
            Self::None => &[],
            Self::Mutex => &[MUTEX],
            Self::LogicalExpiry => &[&["lock_ttl", "double_check"]],
            Self::StaleWhileRevalidate => &[MUTEX, &["grace"]],
            Self::Xfetch => &[&["beta"]],
            Self::Lease => &[&["lock_ttl", "retry"]],
        };
        [&["kind", "coalesce", "cache"], own.concat().as_slice()].concat()
    }

    pub fn takes_locks(self) -> bool {
        self.keys().contains(&"lock_ttl")
    }
}

/// How a lock is given back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Release {
    /// The holder deletes it only if it is still its own.
    Token,
    /// The holder sends a plain DEL.
    Delete,
    /// Losers too send a plain DEL, as they return.
    Always,
}

/// How a request that lost the lock learns that it is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Wake {
    /// It looks again after `retry`.
    Poll,
    /// The holder publishes a message.
    Pubsub,
}

/// What a request does once `max_wait` has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AfterMaxWait {
    /// It fails.
    Error,
    /// It queries without the lock.
    Query,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CacheOverrides {
    pub ttl: Option<Time>,
    pub ttl_jitter: Option<Time>,
    pub null_ttl: Option<Time>,
    pub jitter: Option<Time>,
    pub on_error: Option<OnCacheError>,
}

impl CacheOverrides {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn over(&self, shared: &Cache) -> Cache {
        Cache {
            ttl: self.ttl.unwrap_or(shared.ttl),
            ttl_jitter: self.ttl_jitter.unwrap_or(shared.ttl_jitter),
            null_ttl: self.null_ttl.unwrap_or(shared.null_ttl),
            jitter: self.jitter.unwrap_or(shared.jitter),
            on_error: self.on_error.unwrap_or(shared.on_error),
            ..shared.clone()
        }
    }
}
