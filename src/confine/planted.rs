//! Sets aside what confined calls have planted for git or an agent to run later, outside the walls.
//!
//! A mount can protect only a name that exists. So the settings and repositories that appear are found afterwards.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use super::git::{self, GUARDED_IN_GIT};
use super::inventory::Inventory;
use super::stamp::identity;
use super::tokens::read_small;
use crate::config::Paths;
use crate::shell::sensitive;

const ENDING: &str = ".set-aside";
/// The settings with one of these in their names do nothing until a tool has installed them in git.
const HOOK_MANAGERS: [&str; 4] = ["githooks", "husky", "lefthook", "pre-commit"];

/// An entry, by what a confined call cannot change while the entry is protected. An editor may replace the file itself.
#[derive(Debug, PartialEq, Eq, Hash, Clone, Serialize, Deserialize)]
struct Entry {
    folder: Option<(u64, u64)>,
    name: OsString,
    link_target: Option<PathBuf>,
}

impl Entry {
    fn at(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_owned();
        Self { folder: path.parent().and_then(identity), name, link_target: fs::read_link(path).ok() }
    }
}

/// What a checkout held when nothing in it was suspect.
#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    entries: HashSet<Entry>,
    git_folders: HashSet<(u64, u64)>,
    /// No confined call can have written below these.
    protected: Vec<PathBuf>,
}

impl Baseline {
    pub fn of(inventory: &Inventory) -> Self {
        let in_git: Vec<_> = inventory.git_folders.iter().flat_map(|folder| guarded_in(folder)).collect();
        let protected: Vec<_> = inventory.settings.iter().chain(&in_git).cloned().collect();
        Self {
            entries: protected.iter().chain(inventory.git_pointers.keys()).map(|path| Entry::at(path)).collect(),
            git_folders: inventory.git_folders.iter().filter_map(|folder| identity(folder)).collect(),
            protected,
        }
    }

    fn is_new(&self, path: &Path) -> bool {
        !self.is_below_protected(path) && !self.entries.contains(&Entry::at(path))
    }

    /// A worktree's own git folder lies in a protected one, and yet is writable.
    fn is_below_protected(&self, path: &Path) -> bool {
        let is_in_git_folder =
            path.parent().and_then(identity).is_some_and(|folder| self.git_folders.contains(&folder));
        !is_in_git_folder && self.protected.iter().any(|folder| path.starts_with(folder) && path != folder)
    }

    /// Whether no confined call can have made this git folder.
    fn vouches_for(&self, folder: &Path) -> bool {
        let is_known = |folder: &Path| identity(folder).is_some_and(|folder| self.git_folders.contains(&folder));
        // These two are protected if they exist, and are set aside if a call makes them.
        let is_guarded_part = |above: &Path| {
            (above.ends_with("worktrees") || above.ends_with("modules")) && above.parent().is_some_and(is_known)
        };
        is_known(folder) || self.is_below_protected(folder) || folder.ancestors().any(is_guarded_part)
    }

    /// Takes in what a git folder holds now, which no confined call has been able to write.
    pub fn add_git_folder(&mut self, folder: &Path) {
        self.entries.extend(guarded_in(folder).map(|entry| Entry::at(&entry)));
    }
}

/// One look at a checkout in which confined calls run, or have run.
pub struct Inspection<'a> {
    pub checkout: &'a Path,
    /// The folders in which agents were started. Settings count there and in the folders above.
    pub start_folders: &'a HashSet<PathBuf>,
    pub agent_folders: &'a [&'static str],
    /// The git folders that one of the calls can write.
    pub written_git_folders: &'a HashMap<PathBuf, usize>,
    /// Where git looks for hooks, if its settings say.
    pub hooks_folder: Option<&'a Path>,
    pub baseline: &'a Baseline,
    pub paths: &'a Paths,
}

impl Inspection<'_> {
    pub fn planted(&self, now: &Inventory) -> Vec<PathBuf> {
        let is_planted = |setting: &&PathBuf| {
            self.baseline.is_new(setting) && self.takes_effect(setting) && !self.came_through_git(setting, now)
        };
        let mut planted: Vec<_> = now.settings.iter().filter(is_planted).cloned().collect();
        for (pointer, folders) in &now.git_pointers {
            let leads_somewhere_known =
                !folders.is_empty() && folders.iter().all(|folder| self.is_accounted_for(folder));
            if self.baseline.is_new(pointer) && !leads_somewhere_known {
                planted.push(pointer.clone());
            }
        }
        for folder in &now.git_folders {
            if self.written_git_folders.contains_key(folder) {
                planted.extend(guarded_in(folder).filter(|entry| self.baseline.is_new(entry)));
            } else if folder.starts_with(self.checkout) && !self.baseline.vouches_for(folder) {
                planted.extend(guarded_in(folder).filter(|entry| self.can_run_something(entry)));
            }
        }
        planted
    }

    /// Whether a git folder is the user's, or is among those that are inspected.
    fn is_accounted_for(&self, git_folder: &Path) -> bool {
        git_folder.starts_with(self.checkout) || self.baseline.vouches_for(git_folder)
    }

    fn takes_effect(&self, setting: &Path) -> bool {
        let folder = setting.parent().unwrap_or(setting);
        let is_where_work_starts =
            folder == self.checkout || self.start_folders.iter().any(|start| start.starts_with(folder));
        self.is_agents(setting) || self.is_link_target(setting) || is_where_work_starts
    }

    fn is_agents(&self, setting: &Path) -> bool {
        setting.iter().any(|name| self.agent_folders.iter().any(|known| name == *known))
    }

    /// Such a path is a setting only because another leads to it.
    fn is_link_target(&self, setting: &Path) -> bool {
        !sensitive::is_setting(setting.strip_prefix(self.checkout).unwrap_or(setting))
    }

    /// Whether it is in a worktree that the user has added, or is a committed file of hooks that git does not use yet.
    fn came_through_git(&self, setting: &Path, now: &Inventory) -> bool {
        let mut worktrees =
            now.git_pointers.iter().filter(|(pointer, folders)| self.is_users_worktree(pointer, folders));
        if worktrees.any(|(pointer, _)| pointer.parent().is_some_and(|top| setting.starts_with(top))) {
            return true;
        }
        let is_in_use = self.hooks_folder.is_some_and(|hooks| hooks.starts_with(setting));
        let is_of_hooks =
            HOOK_MANAGERS.iter().any(|name| setting.file_name().unwrap_or_default().to_string_lossy().contains(name));
        is_of_hooks && !is_in_use && !self.is_agents(setting) && git::is_committed(self.checkout, setting, self.paths)
    }

    /// Git's own record of a worktree names its `.git`, and no confined call can write that record.
    fn is_users_worktree(&self, pointer: &Path, folders: &[PathBuf]) -> bool {
        let Some(own) = folders.first().filter(|own| self.baseline.vouches_for(own)) else { return false };
        let is_named_back = read_small(&own.join("gitdir")).is_some_and(|named| Path::new(named.trim()) == pointer);
        is_named_back && pointer.parent() != Some(self.checkout)
    }

    /// For an entry of a new repository. What `git init` writes is left alone.
    fn can_run_something(&self, entry: &Path) -> bool {
        if entry.is_symlink() {
            return true;
        }
        match entry.file_name().and_then(|name| name.to_str()) {
            Some("config") => {
                let keys = read_small(entry).and_then(|_| git::keys_in(entry, self.paths));
                keys.is_none_or(|keys| !keys.iter().all(|key| sensitive::is_inert_git_setting(key)))
            }
            Some("hooks") => {
                let is_sample = |hook: fs::DirEntry| hook.path().extension().is_some_and(|ending| ending == "sample");
                !fs::read_dir(entry).is_ok_and(|hooks| hooks.flatten().all(is_sample))
            }
            _ => true,
        }
    }
}

pub fn guarded_in(git_folder: &Path) -> impl Iterator<Item = PathBuf> {
    GUARDED_IN_GIT.into_iter().map(|name| git_folder.join(name)).filter(|entry| entry.symlink_metadata().is_ok())
}

/// Renames it where it is, so that nothing is lost if it was the user's after all. Returns its new path.
pub fn set_aside(path: &Path) -> std::io::Result<PathBuf> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(std::io::ErrorKind::InvalidInput.into());
    };
    // A call that still runs could swap a folder on the way for a link, and so have the user's own file renamed.
    let handle = Dir::open_ambient_dir(folder, ambient_authority())?;
    let opened = cap_std::fs::MetadataExt::ino(&handle.dir_metadata()?);
    if folder.canonicalize()? != folder || identity(folder).is_none_or(|(_, inode)| inode != opened) {
        return Err(std::io::Error::other("its folder is being moved"));
    }
    // The call may have taken the folder's write permission away.
    let mut permissions = handle.dir_metadata()?.permissions();
    let mode = cap_std::fs::PermissionsExt::mode(&permissions);
    cap_std::fs::PermissionsExt::set_mode(&mut permissions, mode | 0o700);
    handle.set_permissions(".", permissions)?;

    let mut new_name = name.to_owned();
    new_name.push(ENDING);
    if handle.symlink_metadata(&new_name).is_ok() {
        new_name.push(format!("-{}", crate::platform::random_key()));
    }
    handle.rename(name, &handle, &new_name)?;
    Ok(folder.join(new_name))
}
