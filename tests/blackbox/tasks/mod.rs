//! A task's way from a new worktree to a merged branch, by key and by script, and a restart in the middle of it.

mod claude;
mod restart;
mod review;
mod scripting;
mod worktrees;

use crate::support::process::Finished;
use crate::support::*;

/// A repository with one commit on `main`.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.shell("seq 20 > a.txt; printf '.env\n/build\n' > .gitignore; git config maintenance.auto false");
    sandbox.shell("git add -A; git commit -qm Start");
    sandbox
}

/// Opens `cat` in a worktree of this name.
fn new_worktree(sandbox: &Sandbox, name: &str, flags: &[&str]) -> Finished {
    sandbox.cube(&[&["new", "--detach", "--worktree", name], flags, &["--", "cat"]].concat())
}

/// Something that is done in a worktree.
#[track_caller]
fn work_in(sandbox: &Sandbox, name: &str, script: &str) -> String {
    sandbox.shell(&format!("cd ../project.worktrees/{name}; {script}"))
}

fn worktree(sandbox: &Sandbox, arguments: &[&str]) -> Finished {
    sandbox.cube(&[&["worktree"], arguments].concat())
}
