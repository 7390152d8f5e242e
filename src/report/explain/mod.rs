//! A trial of a few requests, told step by step: as lanes in a terminal, or as a Mermaid diagram.

mod lanes;
mod mermaid;
mod sentences;
mod story;

pub use lanes::{Lanes, lanes};
pub use mermaid::mermaid;
