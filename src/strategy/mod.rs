//! The protections, one to a file, written as an application would write them.
//!
//! They know the world only through the traits in [`app`], so each runs unchanged on every engine.

mod app;
mod lease;
mod logical_expiry;
mod mutex;
mod none;
mod singleflight;
mod stale_while_revalidate;
mod xfetch;

pub use app::{Answer, App, Cache, Clock, Database, Failure, Lease, Tasks, Value};

use crate::scenario::{Contender, Kind};
use crate::time::Time;

/// Answers one request.
pub async fn serve(app: &impl App) -> Answer {
    let answer = match app.settings().kind {
        Kind::None | Kind::Singleflight => none::serve(app).await,
        Kind::Mutex => mutex::serve(app).await,
        Kind::LogicalExpiry => logical_expiry::serve(app).await,
        Kind::StaleWhileRevalidate => stale_while_revalidate::serve(app).await,
        Kind::Xfetch => xfetch::serve(app).await,
        Kind::Lease => lease::serve(app).await,
    };
    if !matches!(answer, Err(Failure::CacheDown)) || !app.queries_when_cache_fails() {
        return answer;
    }
    singleflight::shared(app, || app.query()).await
}

/// How long the cache keeps a value past its expiry.
pub fn grace(contender: &Contender) -> Time {
    match contender.kind {
        Kind::LogicalExpiry => Time::NEVER,
        Kind::StaleWhileRevalidate => contender.grace,
        _ => Time::ZERO,
    }
}
