//! The ways to have the service's cached entry expire.

use std::time::{Duration, Instant};

use redis::RedisError;

use super::shell;
use crate::engine::EngineError;
use crate::engine::redis::{Deployment, ServerClock};
use crate::result::ExpiredBy;
use crate::time::Time;
use crate::words::printable;

/// What `PTTL` answers.
const NO_KEY: i64 = -2;
const NO_TTL: i64 = -1;
/// For the command that sets the TTL to reach the server.
const LEAD: Duration = Duration::from_millis(5);
/// Servers close connections that stay idle, so they are opened no earlier than this.
const CONNECT_AHEAD: Duration = Duration::from_millis(500);

pub enum Expiry {
    Key(Box<RedisKey>),
    After(Time),
    Command(String),
    /// Nothing is cached to begin with.
    Cold,
}

impl Expiry {
    pub fn describe(&self) -> ExpiredBy {
        match self {
            Self::Key(key) => ExpiredBy::Key { key: printable(&key.name) },
            &Self::After(ttl) => ExpiredBy::Waiting { ttl },
            Self::Command(_) => ExpiredBy::Command,
            Self::Cold => ExpiredBy::Cold,
        }
    }

    pub fn key(&self) -> Option<&RedisKey> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }

    /// What comes before the connections are opened. The entry was stored by `filled`, and the
    /// trial is to start `lead_in` before it expires.
    pub async fn prepare(&self, filled: Instant, lead_in: Duration) -> Result<(), EngineError> {
        match self {
            &Self::After(ttl) => {
                let wait = Duration::from(ttl).saturating_sub(lead_in + CONNECT_AHEAD);
                tokio::time::sleep_until((filled + wait).into()).await;
            }
            Self::Command(line) => {
                shell::run(line).await.map_err(|cause| EngineError(format!("the --before command {cause}")))?;
            }
            Self::Key(_) | Self::Cold => {}
        }
        Ok(())
    }

    /// The instant at which the trial is to start, so that the entry is gone `lead_in` later.
    pub async fn schedule(&self, filled: Instant, lead_in: Duration) -> Result<Instant, EngineError> {
        match self {
            Self::Key(key) => Ok(key.expire_in(lead_in + LEAD).await.map_err(|error| key.explain(&error))? - lead_in),
            &Self::After(ttl) => Ok(Instant::now().max(filled + Duration::from(ttl).saturating_sub(lead_in))),
            Self::Command(_) | Self::Cold => Ok(Instant::now()),
        }
    }
}

pub struct RedisKey {
    pub deployment: Deployment,
    pub name: String,
}

impl RedisKey {
    /// Whether it is there. One that would never expire is an error, and is left as it is.
    pub async fn exists(&self) -> Result<bool, EngineError> {
        let ask = async { self.deployment.connect(&self.name).await?.ask(redis::cmd("PTTL").arg(&self.name)).await };
        match ask.await.map_err(|error| self.explain(&error))? {
            NO_TTL => Err(EngineError(format!(
                "the key `{}` has no TTL, so the service may never refill it, as with logical expiry. It was left \
                 alone: make its value stale with --before COMMAND instead",
                printable(&self.name)
            ))),
            ttl => Ok(ttl != NO_KEY),
        }
    }

    pub fn missing(&self, clue: Option<String>) -> EngineError {
        let cure = "check its name, any prefix that the service adds, and the database number in the --redis URL";
        let name = printable(&self.name);
        EngineError(format!("the key `{name}` is not in Redis after the warm-up: {}", clue.as_deref().unwrap_or(cure)))
    }

    /// Returns the instant by which it is gone. If it has run out by itself meanwhile, so much the better.
    async fn expire_in(&self, lead: Duration) -> redis::RedisResult<Instant> {
        let mut node = self.deployment.connect(&self.name).await?;
        let (millisecond, gone) = ServerClock::read(&mut node).await?.millisecond_after(lead);
        node.ask::<()>(redis::cmd("PEXPIREAT").arg(&self.name).arg(millisecond - 1)).await?;
        Ok(gone)
    }

    fn explain(&self, error: &RedisError) -> EngineError {
        match error.code() {
            Some("NOPERM") => EngineError(format!(
                "Redis refused this user: allow it TIME, and GET, PTTL and PEXPIREAT on `{}`",
                printable(&self.name)
            )),
            _ => self.deployment.explain(error),
        }
    }
}
