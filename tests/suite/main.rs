//! Every test that drives the binary or a real server, in one program so that it links once.

mod support;

mod databases;
mod deployments;
mod main_job;
mod signals;
mod user_server;
