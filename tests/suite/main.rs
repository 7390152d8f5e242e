//! Every test that drives the binary or a real server, in one program so that it links once.

mod support;

mod agreement;
mod checks;
mod conformance;
mod databases;
mod deployments;
mod input;
mod main_job;
mod properties;
mod scenarios;
mod signals;
mod terminal;
mod theory;
mod user_server;
mod world;
