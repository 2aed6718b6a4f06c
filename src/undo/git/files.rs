//! Tells apart the files inside a `.git` folder.

use std::path::Path;

use super::Repository;

/// What says that a merge, a rebase or their like is under way. Each worktree has its own.
const WORK_IN_PROGRESS: [&str; 22] = [
    "MERGE_AUTOSTASH",
    "MERGE_RR",
    "BISECT_START",
    "BISECT_LOG",
    "BISECT_NAMES",
    "BISECT_TERMS",
    "BISECT_EXPECTED_REV",
    "BISECT_ANCESTORS_OK",
    "BISECT_FIRST_PARENT",
    "refs/bisect",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "SQUASH_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "config.worktree",
    "info/sparse-checkout",
];
/// What all worktrees share. `modules` holds the repositories of submodules.
const SHARED: [&str; 5] = ["config", "hooks", "info/exclude", "info/attributes", "modules"];

pub fn is_git_folder(path: &Path) -> bool {
    path.ends_with(".git")
}

/// The rest of a path that leads into a `.git` folder.
fn inside_git(path: &Path) -> Option<&Path> {
    let git = path.ancestors().skip(1).find(|above| is_git_folder(above))?;
    path.strip_prefix(git).ok()
}

/// Whether it is one of git's own files, which no person wrote and none wants to see listed.
pub fn is_bookkeeping(path: &Path) -> bool {
    let Some(inside) = inside_git(path) else { return false };
    let is_hook = inside.parent() == Some(Path::new("hooks")) && inside.extension().is_none();
    !is_hook && inside != Path::new("config")
}

/// Whether it is a loose object, a pack, or a folder of them. Git never changes such a file once it is written.
pub fn is_object(path: &Path) -> bool {
    let Some(inside) = inside_git(path) else { return false };
    if inside.starts_with("refs") || inside.starts_with("logs") {
        return false;
    }
    let names: Vec<_> = inside.iter().map(|name| name.to_str().unwrap_or_default()).collect();
    match names[..] {
        [.., "objects", "pack", file] => file.starts_with("pack-"),
        [.., "objects", folder, file] if folder.len() == 2 => !file.starts_with("tmp"),
        [.., "objects", folder] => folder.len() == 2 || folder == "pack",
        _ => false,
    }
}

pub fn is_pack(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("objects/pack")) && is_object(path)
}

/// Whether it lies in what a repository knew of a worktree that is no longer registered.
pub fn is_of_a_missing_worktree(path: &Path, repository: &Repository) -> bool {
    let worktrees = repository.common_folder.join("worktrees");
    let Ok(inside) = path.strip_prefix(&worktrees) else { return false };
    !worktrees.join(inside.iter().next().unwrap_or_default()).exists()
}

/// Of a repository whose state git can tell, only these files are put back as files.
pub fn is_restored_as_a_file(path: &Path, repository: &Repository) -> bool {
    let is_among = |names: &[&str], folder: &Path| names.iter().any(|name| path.starts_with(folder.join(name)));
    is_among(&WORK_IN_PROGRESS, &repository.own_folder) || is_among(&SHARED, &repository.common_folder)
}
