//! The user's service between trials: waiting for it, and warming it.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::expectation::Expectation;
use super::http::{Client, Connection, Fault, Target};
use crate::engine::EngineError;
use crate::time::Time;

const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(100);

pub struct Service {
    /// One for each instance.
    pub targets: Vec<Target>,
    pub expectation: Expectation,
    pub client: Client,
}

/// How long to wait for a service that may still be starting.
#[derive(Clone, Copy)]
pub struct Patience {
    pub in_all: Time,
    pub each_try: Time,
}

#[derive(Default)]
pub struct WarmUp {
    pub slowest: Duration,
    /// A wrong answer, which may explain what goes wrong later.
    pub fault: Option<Fault>,
}

impl Service {
    /// Sends each instance this many requests, one at a time.
    pub async fn warm(&self, requests: u32, patience: Patience) -> Result<WarmUp, EngineError> {
        let mut warm_up = WarmUp::default();
        for target in (0..requests).flat_map(|_| &self.targets) {
            let (took, verdict) = keep_trying(target, patience, async || {
                let (sent, mut inspection) = (Instant::now(), self.expectation.inspect());
                let status = self.client.fetch(target, |piece| inspection.see(piece)).await?;
                match inspection.verdict(status) {
                    // What a gateway says while the service behind it starts.
                    Err(starting @ Fault::Status(502..=504)) => Err(starting),
                    verdict => Ok((sent.elapsed(), verdict)),
                }
            })
            .await?;
            warm_up.slowest = warm_up.slowest.max(took);
            warm_up.fault = verdict.err().or(warm_up.fault);
        }
        Ok(warm_up)
    }

    /// Until a health check answers with a 2xx status.
    pub async fn wait_for_health(&self, check: &Target, patience: Patience) -> Result<(), EngineError> {
        let any_success = Expectation::default();
        keep_trying(check, patience, async || any_success.inspect().verdict(self.client.fetch(check, |_| {}).await?))
            .await
    }
}

/// Until it takes a connection. It is sent no request, which would warm its cache.
pub async fn wait_for_port(target: &Target, patience: Patience) -> Result<(), EngineError> {
    keep_trying(target, patience, async || Connection::open(target).await.map(drop)).await
}

async fn keep_trying<T>(
    target: &Target,
    patience: Patience,
    attempt: impl AsyncFn() -> Result<T, Fault>,
) -> Result<T, EngineError> {
    let (started, label) = (Instant::now(), &target.label);
    loop {
        let cause = match timeout(patience.each_try.into(), attempt()).await {
            Ok(Ok(success)) => return Ok(success),
            Ok(Err(fault @ Fault::Tls(_))) => {
                return Err(EngineError(format!(
                    "cannot use {label}: {fault}. Check the host name and that this port speaks HTTPS; \
                     --ca FILE trusts a private CA"
                )));
            }
            Ok(Err(fault)) => fault.to_string(),
            Err(_) => format!("no full answer came within {} (load.timeout)", patience.each_try),
        };
        if started.elapsed() >= patience.in_all.into() {
            return Err(EngineError(format!(
                "{label} was not ready after {}: {cause}. Check the URL and the service, or raise --ready-timeout",
                patience.in_all
            )));
        }
        sleep(PAUSE_BETWEEN_TRIES).await;
    }
}
