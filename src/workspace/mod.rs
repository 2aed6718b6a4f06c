//! A task's way from a new worktree to a merged branch. Everything here blocks on git.
//!
//! Git itself is the only store: its list of worktrees, and a few keys in its settings that say where each began.

mod changes;
mod create;
mod fast_forward;
mod git;
mod merge;
mod record;
mod remove;
mod repository;
mod unsaved;

pub use self::changes::{Changes, may_have_pull_request, pull_request};
pub use self::create::Wish;
pub use self::git::Environment;
pub use self::merge::{Merged, Obstacle, Style};
pub use self::repository::{Repository, Worktree};
