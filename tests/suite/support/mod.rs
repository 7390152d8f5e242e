//! Runs the binary and starts real servers, for the tests and the benchmark.

#![allow(dead_code, unused_imports, reason = "the tests and the benchmark each use a part")]

mod binary;
mod redis;
mod server;

pub use binary::{Ran, Running, Stampede, stampede};
pub use server::{Server, free_port, wait_until};

pub use self::redis::Redis;
