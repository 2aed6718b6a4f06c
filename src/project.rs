//! Finds the project of a folder: a git repository with all its worktrees, or else the folder itself.

use std::fs;
use std::path::{Path, PathBuf};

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
        Self { root: main_checkout(&worktree).unwrap_or_else(|| worktree.clone()), worktree }
    }

    /// The main checkout, and the worktree if that is another.
    pub fn checkouts(&self) -> impl Iterator<Item = &PathBuf> {
        let other = Some(&self.worktree).filter(|worktree| **worktree != self.root);
        [&self.root].into_iter().chain(other)
    }

    /// The branch checked out, or the start of the commit's id.
    pub fn branch(&self) -> Option<String> {
        let git = linked_git_folder(&self.worktree).unwrap_or_else(|| self.worktree.join(".git"));
        let head = first_line(&git.join("HEAD"))?;
        Some(head.strip_prefix("ref: refs/heads/").map_or_else(|| head.chars().take(7).collect(), str::to_owned))
    }
}

/// As for git, a `.git` that is empty or leads nowhere does not count.
pub fn is_checkout(folder: &Path) -> bool {
    let git = linked_git_folder(folder).unwrap_or_else(|| folder.join(".git"));
    let common = first_line(&git.join("commondir")).map_or_else(|| git.clone(), |common| git.join(common));
    git.join("HEAD").symlink_metadata().is_ok() && common.join("objects").is_dir() && common.join("refs").is_dir()
}

fn first_line(file: &Path) -> Option<String> {
    // A pipe or a device in its place must not stall the caller.
    fs::metadata(file).ok().filter(|found| found.is_file() && found.len() < 8192)?;
    Some(fs::read_to_string(file).ok()?.lines().next()?.to_owned())
}

fn linked_git_folder(worktree: &Path) -> Option<PathBuf> {
    Some(worktree.join(first_line(&worktree.join(".git"))?.strip_prefix("gitdir: ")?))
}

fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let git = linked_git_folder(worktree)?;
    // Any folder can point at a repository. It shares that project's grants only if the repository points back.
    let registered = git.join(first_line(&git.join("gitdir"))?).canonicalize().ok()?;
    let common = git.join(first_line(&git.join("commondir"))?).canonicalize().ok()?;
    let genuine =
        registered == worktree.join(".git").canonicalize().ok()? && git.canonicalize().ok()?.starts_with(&common);
    genuine.then(|| if common.ends_with(".git") { common.parent().map(Path::to_owned) } else { Some(common) })?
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
