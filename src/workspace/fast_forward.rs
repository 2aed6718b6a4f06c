//! Moves a checkout and its branch on to a later commit, or leaves both as they were.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::{Git, succeeded};

/// Tells whether git has replaced a file: its inode, and when that last changed. `None` if there is no such file.
type Stamp = Option<(u64, i64, i64)>;

pub fn run(git: &Git, branch: &str, commit: &str) -> Result<()> {
    let changed = git.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", "HEAD", commit])?;
    let before: Vec<_> = changed.into_iter().map(|path| (stamp(git, &path), path)).collect();

    // The user's own options for merges into this branch, such as `--squash`, are not for this step.
    let no_options = format!("branch.{branch}.mergeOptions=");
    // A hook could be a script that the agent has just changed.
    let mut merge = vec!["-c", &no_options, "-c", "core.hooksPath=/dev/null"];
    merge.extend(["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit]);
    let Err(error) = git.run(&merge) else { return Ok(()) };

    // Git writes nothing while any change of the user's is in its way. So what it has touched was as in HEAD.
    let touched: Vec<_> = before.into_iter().filter(|(was, path)| *was != stamp(git, path)).collect();
    if !touched.is_empty() && put_back(git, &touched).is_err() {
        return Err(error).context("git stopped midway and left files changed, which `git status` lists");
    }
    Err(error)
}

fn stamp(git: &Git, path: &Path) -> Stamp {
    let file = git.folder().join(path).symlink_metadata().ok().filter(|file| !file.is_dir())?;
    Some((file.ino(), file.ctime(), file.ctime_nsec()))
}

fn put_back(git: &Git, touched: &[(Stamp, PathBuf)]) -> Result<()> {
    let (mut all, mut replaced) = (Vec::new(), Vec::new());
    for (was, path) in touched {
        let entry = [path.as_os_str().as_bytes(), b"\0"].concat();
        all.extend(&entry);
        match was {
            Some(_) => replaced.extend(&entry),
            None => fs::remove_file(git.folder().join(path))?,
        }
    }
    let reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"];
    succeeded("git", git.attempt_with_input(&reset, &all)?)?;
    succeeded("git", git.attempt_with_input(&["checkout-index", "--force", "-u", "-z", "--stdin"], &replaced)?)?;
    Ok(())
}
