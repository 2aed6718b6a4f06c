//! Works out which commands shell text runs, and what effects they have.
//!
//! `syntax` parses. `walk` follows the tree with what is known of the folder and the variables. `commands` applies the
//! descriptions in `programs` to each command, and asks `world` about the paths that it names.

mod analysis;
mod budget;
mod commands;
mod disk;
mod file_tools;
mod files;
mod hazards;
mod names;
mod programs;
pub mod redact;
mod scripts;
pub mod sensitive;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod walk;
mod wildcard;
mod world;

use std::path::Path;

pub use analysis::{Analysis, Finding, Guard, Needs, Part, PartKind, Searched, Word};
pub use commands::MAIN_BRANCHES;
pub use disk::Disk;
pub use file_tools::{FileAccess, analyse_file, secret_file};
pub use files::{Entry, Files, NoFiles};
pub use programs::Programs;
pub use programs::examples::ExampleMachine;
pub use syntax::strip_comments;
pub use walk::analyse;

use crate::call::AgentFiles;
use crate::config::Paths;

/// The stack that a thread needs to analyse any input.
pub const STACK_BYTES: usize = 64 << 20;

/// Where a call is made.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cwd: &'a Path,
    /// The checkout that the session works in. Its files are ordinary even if it lies under a hidden folder.
    pub project: &'a Path,
    pub paths: &'a Paths,
    /// The audit database, which the settings can move.
    pub database: Option<&'a Path>,
    /// The places that each agent declares as its own.
    pub agents: &'a [AgentFiles],
    pub programs: &'a Programs,
    pub files: &'a dyn Files,
}
