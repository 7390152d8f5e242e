use std::time::{Duration, Instant};

use redis::RedisResult;

use super::Node;

/// The server's clock, which may differ from ours, read against ours.
pub struct ServerClock {
    read_at: Instant,
    /// Since the epoch. By `read_at` the server's clock showed at least this.
    reading: Duration,
}

impl ServerClock {
    /// The closest of a few readings: a slow reply only makes the server's clock seem behind.
    pub async fn read(node: &mut Node) -> RedisResult<Self> {
        let mut best = Self::read_once(node).await?;
        for _ in 0..4 {
            let clock = Self::read_once(node).await?;
            if clock.reading > best.reading + (clock.read_at - best.read_at) {
                best = clock;
            }
        }
        Ok(best)
    }

    async fn read_once(node: &mut Node) -> RedisResult<Self> {
        let (secs, micros) = node.ask(&redis::cmd("TIME")).await?;
        Ok(Self { read_at: Instant::now(), reading: Duration::from_secs(secs) + Duration::from_micros(micros) })
    }

    /// The first of the server's milliseconds that begins at least `lead` from now: its number, and
    /// the instant by which it has begun. A key given `PEXPIREAT` one less is gone by then.
    pub fn millisecond_after(&self, lead: Duration) -> (u64, Instant) {
        let millisecond = (self.reading + self.read_at.elapsed() + lead).as_millis() as u64 + 1;
        (millisecond, self.read_at + (Duration::from_millis(millisecond) - self.reading))
    }
}
