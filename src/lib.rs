//! cube hosts Claude Code sessions in panes and gates their tool calls. `docs/architecture.md` is the map.

pub mod audit;
pub mod away;
pub mod claude;
pub mod cli;
pub mod config;
#[cfg(any(test, fuzzing))]
mod fuzz;
pub mod gate;
pub mod http;
pub mod judge;
pub mod model;
pub mod mux;
pub mod platform;
pub mod project;
pub mod protocol;
pub mod rulebook;
pub mod server;
pub mod shell;
pub mod telegram;
pub mod terminal;
pub mod text;
pub mod ui;
