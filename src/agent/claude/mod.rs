//! All that is particular to Claude Code.

pub mod arguments;
pub mod hook;
pub mod install;
pub mod json;
pub mod launch;
pub mod permissions;
pub mod prompt;
pub mod rules;
mod settings;
pub mod status_line;
mod tools;
pub mod transcript;
