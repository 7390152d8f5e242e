//! Stale-while-revalidate: logical expiry for a grace period, after which the key is really gone
//! and the mutex takes over. So a cold key is loaded, and no value is served stale for ever.

use super::logical_expiry::serve_and_refresh;
use super::singleflight::shared;
use super::{Answer, App, mutex};

pub async fn serve(app: &impl App) -> Answer {
    match app.get().await? {
        None => shared(app, || mutex::on_miss(app)).await,
        Some(value) if app.now() < value.expires_at => Ok(value),
        Some(old) => shared(app, move || serve_and_refresh(app, old)).await,
    }
}
