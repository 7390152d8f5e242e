//! One strategy under one load: arrivals, the database model, events and recording.
//!
//! All of it is written once. An engine turns the [`Stage`]'s executor and answers the commands
//! that appear on its [`Wire`].

mod arrivals;
mod callers;
mod database;
mod events;
mod exchange;
mod locks;
mod plan;
mod recorder;
mod request;
mod timeline;
mod trace;
mod windows;
mod wire;
mod world;

use std::rc::Rc;

pub use arrivals::Arrivals;
pub use callers::{Attempt, Callers};
pub use database::{Database, RealDatabase};
pub use plan::{Plan, Stream, WarmKey};
pub use recorder::{Counts, Recorder};
pub use trace::Tracing;
pub use wire::{Command, Guard, Reply, Ticket, Wire};
pub use world::World;

use crate::task::Executor;

/// Where a trial and an engine meet.
#[derive(Clone)]
pub struct Stage {
    pub executor: Rc<Executor>,
    pub wire: Rc<Wire>,
}

impl Default for Stage {
    fn default() -> Self {
        let executor = Rc::<Executor>::default();
        Self { wire: Rc::new(Wire::new(executor.clone())), executor }
    }
}
