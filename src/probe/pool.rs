//! The connections of a trial: how many it needs, and those that are idle.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::http::{Connection, Fault, Target};
use crate::engine::EngineError;
use crate::scenario::{Scenario, Shape};
use crate::words::count;

const OPENED_AT_ONCE: usize = 8;
const SHORTEST_TRY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
pub struct Connections {
    /// How many requests may be under way at once.
    pub most: usize,
    /// How many are opened before the trial.
    beforehand: usize,
    /// Whether every request has one of its own.
    pub are_single_use: bool,
}

impl Connections {
    pub const LIMIT: u32 = 60_000;

    /// A steady load gets what it needs to ride out a rebuild with room to spare.
    pub fn plan(scenario: &Scenario, asked: Option<u32>) -> Self {
        let (load, asked) = (&scenario.load, asked.map(|asked| asked as usize));
        if load.shape == Shape::Burst {
            let requests = load.requests as usize;
            let most = requests.min(asked.unwrap_or(requests));
            return Self { most, beforehand: most, are_single_use: most == requests };
        }
        let in_a_rebuild = (load.rate * scenario.db.latency.as_secs()).ceil() as usize;
        let most = asked.unwrap_or((4 * in_a_rebuild).max(load.rate as usize).clamp(100, 10_000));
        Self { most, beforehand: most.min(2 * in_a_rebuild), are_single_use: false }
    }
}

/// By instance. Connections take turns, so that none stays idle for long.
pub struct Pool(RefCell<Vec<VecDeque<Connection>>>);

impl Pool {
    pub async fn open(targets: &[Target], connections: Connections, patience: Duration) -> Result<Self, EngineError> {
        let mut idle: Vec<_> = targets.iter().map(|_| VecDeque::new()).collect();
        for (instance, target) in targets.iter().enumerate() {
            let share = (instance..connections.beforehand).step_by(targets.len()).len();
            open_many(target, share, patience, &mut idle[instance]).await.map_err(|cause| {
                let [opened, share] = [idle[instance].len(), share].map(|number| count(number as f64));
                EngineError(format!(
                    "{} took only {opened} of {share} connections: {cause}. Raise its limit, or lower --requests \
                     or --connections",
                    target.label
                ))
            })?;
        }
        Ok(Self(RefCell::new(idle)))
    }

    pub fn take(&self, instance: usize) -> Option<Connection> {
        let idle = &mut self.0.borrow_mut()[instance];
        std::iter::from_fn(|| idle.pop_front()).find_map(|mut connection| connection.is_usable().then_some(connection))
    }

    pub fn put_back(&self, instance: usize, connection: Connection) {
        self.0.borrow_mut()[instance].push_back(connection);
    }

    pub fn close(&self) {
        self.0.borrow_mut().iter_mut().for_each(VecDeque::clear);
    }
}

async fn open_many(
    target: &Target,
    wanted: usize,
    patience: Duration,
    idle: &mut VecDeque<Connection>,
) -> Result<(), Fault> {
    if wanted == 0 {
        return Ok(());
    }
    let started = Instant::now();
    idle.push_back(open_one(target, patience, patience).await?);
    let first_try = SHORTEST_TRY.max(started.elapsed() * 2 * OPENED_AT_ONCE as u32);
    let mut others =
        stream::iter(1..wanted).map(|_| open_one(target, first_try, patience)).buffer_unordered(OPENED_AT_ONCE);
    while let Some(connection) = others.next().await {
        idle.push_back(connection?);
    }
    Ok(())
}

/// A server with a short backlog drops what does not fit, and the system would take a second to try again.
async fn open_one(target: &Target, first_try: Duration, patience: Duration) -> Result<Connection, Fault> {
    let tries = async {
        let mut this_try = first_try;
        loop {
            match timeout(this_try, Connection::open(target)).await {
                Ok(opened) => return opened,
                Err(_) => this_try *= 2,
            }
        }
    };
    timeout(patience, tries).await.map_err(std::io::Error::from)?
}
