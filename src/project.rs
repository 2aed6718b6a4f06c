//! Finds the project of a folder: a git repository with all its worktrees, or else the folder itself.

use std::fs;
use std::path::{Path, PathBuf};

const SHORT_COMMIT_ID_LENGTH: usize = 7;
/// The files in which git names a branch or a folder are smaller than this.
const POINTER_FILE_LIMIT_BYTES: u64 = 8192;

#[derive(Debug, Clone, PartialEq, Eq, Default, serde::Serialize, serde::Deserialize)]
pub struct Project {
    /// The main checkout, which names the project.
    #[serde(with = "crate::text::path")]
    pub root: PathBuf,
    /// The checkout that holds the folder: `root`, or one of its worktrees.
    #[serde(with = "crate::text::path")]
    pub worktree: PathBuf,
}

impl Project {
    pub fn of(folder: &Path) -> Self {
        let worktree = folder.ancestors().find(|above| is_checkout(above)).unwrap_or(folder).to_owned();
        let root = main_checkout(&worktree).unwrap_or_else(|| worktree.clone());
        Self { root, worktree }
    }

    /// The main checkout, and the worktree if that is another.
    pub fn checkouts(&self) -> impl Iterator<Item = &PathBuf> {
        let other = (self.worktree != self.root).then_some(&self.worktree);
        [&self.root].into_iter().chain(other)
    }

    /// The branch checked out, or the start of the commit's id.
    pub fn branch(&self) -> Option<String> {
        let head = first_line(&git_folder(&self.worktree).join("HEAD"))?;
        match head.strip_prefix("ref: refs/heads/") {
            Some(branch) => Some(branch.to_owned()),
            None => Some(head.chars().take(SHORT_COMMIT_ID_LENGTH).collect()),
        }
    }
}

/// As for git, a `.git` that is empty or leads nowhere does not count.
pub fn is_checkout(folder: &Path) -> bool {
    let git = git_folder(folder);
    let common = path_named_in(&git, "commondir").unwrap_or_else(|| git.clone());
    let has_head = git.join("HEAD").symlink_metadata().is_ok();
    has_head && common.join("objects").is_dir() && common.join("refs").is_dir()
}

/// The folder with a checkout's HEAD and index, and the one with its objects and branches. Links are followed.
pub fn git_folders(checkout: &Path) -> std::io::Result<(PathBuf, PathBuf)> {
    let own = git_folder(checkout).canonicalize()?;
    let common = path_named_in(&own, "commondir").unwrap_or_else(|| own.clone()).canonicalize()?;
    Ok((own, common))
}

fn first_line(file: &Path) -> Option<String> {
    // A pipe or a device in its place must not stall the caller.
    let metadata = fs::metadata(file).ok()?;
    if !metadata.is_file() || metadata.len() >= POINTER_FILE_LIMIT_BYTES {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    text.lines().next().map(str::to_owned)
}

/// The path that a file of a git folder holds, which may be relative to that folder.
fn path_named_in(git: &Path, file_name: &str) -> Option<PathBuf> {
    let path = first_line(&git.join(file_name))?;
    Some(git.join(path))
}

fn git_folder(checkout: &Path) -> PathBuf {
    linked_git_folder(checkout).unwrap_or_else(|| checkout.join(".git"))
}

/// Where `.git` leads, if it is a file, as it is in a worktree.
fn linked_git_folder(worktree: &Path) -> Option<PathBuf> {
    let line = first_line(&worktree.join(".git"))?;
    let path = line.strip_prefix("gitdir: ")?;
    Some(worktree.join(path))
}

/// The main checkout of a linked worktree, or the repository itself if that is bare.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let git = linked_git_folder(worktree)?;
    let registered = path_named_in(&git, "gitdir")?.canonicalize().ok()?;
    let common = path_named_in(&git, "commondir")?.canonicalize().ok()?;

    // Any folder can point at a repository. It shares that project's grants only if the repository points back.
    let points_back = registered == worktree.join(".git").canonicalize().ok()?;
    if !points_back {
        return None;
    }
    let is_inside_repository = git.canonicalize().ok()?.starts_with(&common);
    if !is_inside_repository {
        return None;
    }

    if common.ends_with(".git") { common.parent().map(Path::to_owned) } else { Some(common) }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn worktrees_belong_to_their_repository_and_impostors_do_not() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let script = "git init -q -b trunk app && cd app && mkdir src \
            && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start \
            && git worktree add -q ../side -b feature && mkdir ../impostor && cp ../side/.git ../impostor/";
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&top).env_clear().env("HOME", &top).env("PATH", env!("PATH"));
        assert!(shell.status().unwrap().success());

        assert_eq!(Project::of(&top.join("app/src")).root, top.join("app"));
        assert_eq!(Project::of(&top.join("app")).branch().unwrap(), "trunk");
        let side = Project::of(&top.join("side"));
        assert_eq!((side.branch().unwrap().as_str(), side.root), ("feature", top.join("app")));
        assert_eq!(Project::of(&top.join("impostor")).root, top.join("impostor"));
    }

    #[test]
    fn a_git_folder_that_git_would_not_accept_makes_no_project() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        for folder in ["empty/.git", "empty/app", "dangling/app"] {
            fs::create_dir_all(top.join(folder)).unwrap();
        }
        fs::write(top.join("dangling/.git"), "gitdir: gone\n").unwrap();
        for app in ["empty/app", "dangling/app"] {
            assert_eq!(Project::of(&top.join(app)).root, top.join(app));
        }
    }
}
