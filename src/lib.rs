//! cube hosts coding agents in panes and gates their tool calls. `docs/architecture.md` is the map.

pub mod agent;
pub mod audit;
pub mod broker;
pub mod call;
pub mod cli;
pub mod config;
pub mod confine;
#[cfg(any(test, fuzzing))]
mod fuzz;
pub mod gate;
pub mod model;
pub mod mux;
pub mod platform;
pub mod project;
pub mod protocol;
pub mod release;
pub mod remote;
pub mod rulebook;
pub mod server;
pub mod services;
pub mod shell;
pub mod terminal;
pub mod text;
pub mod ui;
pub mod undo;
pub mod workspace;
