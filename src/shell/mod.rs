//! Shell text to commands to effects.
//!
//! `syntax` parses. `walk` follows the tree with what is known of the folder and the variables. `judge` applies the
//! descriptions in `programs` to each command, and asks `world` about the paths that it names.

mod analysis;
mod budget;
mod class;
mod disk;
mod file_tools;
mod files;
mod judge;
mod names;
mod programs;
mod scripts;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod walk;
mod wildcard;
mod world;

use std::path::Path;

pub use analysis::{Analysis, Finding, Guard, Part, PartKind, Searched, Word};
pub use class::Class;
pub use disk::Disk;
pub use file_tools::{FileAccess, analyse_file, secret_file};
pub use files::{Entry, Files, NoFiles};
pub use judge::MAIN_BRANCHES;
pub use programs::Programs;
pub use syntax::strip_comments;
pub use walk::analyse;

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
    pub programs: &'a Programs,
    pub files: &'a dyn Files,
}
