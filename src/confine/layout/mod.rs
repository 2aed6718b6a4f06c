//! Works out one call's policy and variables, from its walls and from what is on the disk.

mod git_folders;
mod private_home;
mod secrets;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::git_folders::writable_git_folders;
use self::private_home::Furnisher;
use self::secrets::Hider;
use super::environment::Variables;
use super::inventory::Inventory;
use super::nearby::NearbyFolders;
use super::places::{Places, real};
use super::policy::{Exposure, Policy};
use super::private::Private;
use super::shown::Shown;
use super::tokens::TokenFiles;
use super::{Job, git};
use crate::call::Access;
use crate::shell::sensitive;

/// Each is a mount, and bubblewrap slows with their number.
const MOST_EXPOSURES: usize = 1000;
/// Each is looked through for secrets.
const MOST_NAMED_FOLDERS: usize = 64;

/// All that is known when a call's walls are laid out.
pub struct Layout<'a> {
    pub job: &'a Job<'a>,
    pub places: &'a Places,
    pub inventory: &'a Inventory,
    pub git_settings: &'a git::Settings,
    pub nearby: &'a NearbyFolders,
    pub token_files: &'a TokenFiles,
    /// Where the files are made that take the place of others.
    pub stand_ins: &'a Path,
    /// The agent's own.
    pub variables: &'a Variables,
}

impl Layout<'_> {
    fn checkout(&self) -> &Path {
        &self.job.walls.project.worktree
    }

    /// The real files, all read-only. Home's hidden entries are closed, and then what a read needs is opened again.
    pub fn for_read(&self) -> Result<Policy> {
        let home = &self.places.home;
        let hidden = hidden_entries(home);
        let mut policy = Policy::default();
        policy.closed.extend(hidden.iter().cloned());
        policy.closed.extend(sensitive::private_folders(home));
        policy.closed.extend(self.places.private_outside_home());

        let mut secret_places = self.places.secrets();
        let has_secret_name = |entry: &&PathBuf| entry.strip_prefix(home).is_ok_and(sensitive::is_secret_file);
        secret_places.extend(hidden.iter().filter(has_secret_name).map(|entry| real(entry)));
        let shown = self.shown(&secret_places);
        let named = shown.named_with_their_repositories();
        let mut settings = shown.settings_of_readers();
        settings.extend(self.files_of_git_settings());
        policy.show_all(&shown.tools());
        policy.show_all(&settings);
        policy.show_all(&named);
        policy.show_all(self.job.walls.project.checkouts());
        policy.show_all(&self.inventory.git_folders);
        policy.show_all(self.openings_outside_checkout());

        let mut hider = Hider { layout: self, policy: &mut policy };
        hider.hide_tokens_in(&settings)?;
        hider.hide_secrets_in_checkout()?;
        // The gate has looked at what a read names, so the folders past the limit need no second look.
        hider.hide_secrets_in(folders_among(&named).take(MOST_NAMED_FOLDERS))?;
        hider.close_files(self.nearby.secrets_beside(self.checkout(), self.places));
        hider.close_files(self.nearby.secrets_in_home(self.places));
        hider.close_places(&secret_places);
        within_limit(policy)
    }

    /// A private home and temporary folder, with the checkout and the user's toolchains in their places.
    ///
    /// Each step goes by what the earlier ones have made writable or visible, so secrets are hidden last.
    pub fn for_work(&self, home: &Private, temporary: &Private) -> Result<(Policy, Variables)> {
        let mut policy = Policy::default();
        self.make_writable(&mut policy, [home, temporary]);
        git_folders::place(&mut policy, self.job.walls, self.inventory);
        self.protect_settings(&mut policy);

        let secret_places = self.places.secrets();
        let shown = self.shown(&secret_places);
        let tools = shown.tools();
        let named = copy_in_temporary_files(shown.named(), temporary);
        policy.show_all(&tools);
        policy.show_all(&named);
        policy.show_all(&self.git_settings.hooks);
        policy.show_all(self.openings_outside_checkout());
        self.open_for_writing(&mut policy);
        private_home::make_caches_private(&mut policy, home)?;
        self.close_runtime_folders(&mut policy);

        let named_folders = folders_among(&named).count();
        ensure!(named_folders <= MOST_NAMED_FOLDERS, "it names over {MOST_NAMED_FOLDERS} folders outside the project");
        let is_among_users_files = |tool: &&PathBuf| tool.starts_with(&home.real) && !self.places.is_private(tool);
        let mut hider = Hider { layout: self, policy: &mut policy };
        hider.hide_tokens_in(&named)?;
        hider.hide_secrets_in_checkout()?;
        hider.hide_secrets_in(folders_among(&named))?;
        hider.hide_secrets_in(folders_among(&tools).filter(is_among_users_files))?;
        hider.close_files(self.nearby.secrets_beside(self.checkout(), self.places));
        hider.close_places(&secret_places);
        let policy = within_limit(policy)?;

        let mut variables = self.variables.clone();
        variables.fit_private_walls(&policy, &self.job.walls.openings.env);
        let furnisher = Furnisher { layout: self, home, policy: &policy, variables_inside: &variables };
        furnisher.copy_settings();
        furnisher.copy_downloads();
        furnisher.copy_links_to_checkout();
        private_home::make_mount_points(&policy, home)?;
        private_home::make_mount_points(&policy, temporary)?;
        Ok((policy, variables))
    }

    fn shown<'s>(&'s self, secrets: &'s [PathBuf]) -> Shown<'s> {
        Shown { job: self.job, places: self.places, variables: self.variables, secrets }
    }

    fn files_of_git_settings(&self) -> impl Iterator<Item = PathBuf> {
        let known = self.git_settings.sources.iter().chain(&self.git_settings.named);
        known.cloned().chain(self.variables.path("GIT_CONFIG_GLOBAL"))
    }

    /// Inside the checkout, an opening only lifts a protection.
    fn openings_outside_checkout(&self) -> impl Iterator<Item = &PathBuf> {
        let openings = &self.job.walls.openings;
        let all = openings.reads.iter().chain(&openings.writes).chain(&openings.sockets);
        all.filter(|path| !path.starts_with(self.checkout()))
    }

    fn make_writable(&self, policy: &mut Policy, privates: [&Private; 2]) {
        for private in privates {
            policy.set(&private.real, Exposure::Private(private.store.clone()));
            policy.sockets.insert(private.real.clone());
        }
        let can_write = self.job.walls.access >= Access::Work;
        policy.set(self.checkout(), if can_write { Exposure::Writable } else { Exposure::ReadOnly });
    }

    fn open_for_writing(&self, policy: &mut Policy) {
        if self.job.walls.access < Access::Work {
            return;
        }
        for path in &self.job.walls.openings.writes {
            if !path.starts_with(self.checkout()) && path.exists() {
                policy.set(path, Exposure::Writable);
            }
        }
    }

    fn protect_settings(&self, policy: &mut Policy) {
        let Inventory { settings, git_pointers, git_folders, .. } = self.inventory;
        let mut protected = settings.clone();
        protected.extend(git_pointers.keys().cloned());
        // The user's own settings may be links into a checkout of their dotfiles.
        protected.extend(sensitive::settings_places(&self.places.home).iter().map(|setting| real(setting)));
        let is_in_git_folder = |path: &&PathBuf| git_folders.iter().any(|folder| path.starts_with(folder));
        protected.extend(self.job.walls.unkept.iter().filter(|path| !is_in_git_folder(path)).cloned());

        let is_opened = |path: &Path| self.job.walls.openings.writes.iter().any(|opening| path.starts_with(opening));
        for path in protected.iter().filter(|path| !is_opened(path)) {
            policy.protect(path);
        }
    }

    fn close_runtime_folders(&self, policy: &mut Policy) {
        let mut folders = self.places.private_outside_home();
        folders.extend(self.variables.path("XDG_RUNTIME_DIR"));
        for folder in folders.iter().filter(|folder| !self.checkout().starts_with(folder)) {
            policy.close(folder);
        }
    }
}

fn hidden_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let hidden = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
    hidden.map(|entry| entry.path()).collect()
}

fn folders_among<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> impl Iterator<Item = &'p PathBuf> {
    paths.into_iter().filter(|path| path.is_dir())
}

/// Gives the call its own copy of each file that it names at the top of the real `/tmp`. Returns the other paths.
fn copy_in_temporary_files(named: Vec<PathBuf>, temporary: &Private) -> Vec<PathBuf> {
    let mut others = Vec::new();
    for path in named.into_iter().filter(|path| *path != temporary.real) {
        if path.parent() != Some(&temporary.real) || path.is_dir() {
            others.push(path);
        } else if !temporary.is_newer(&path) {
            // A file that cannot be copied is simply not there, which the call will report.
            _ = temporary.copy_in(&path, &path);
        }
    }
    others
}

fn within_limit(policy: Policy) -> Result<Policy> {
    let count = policy.exposures.len();
    ensure!(count <= MOST_EXPOSURES, "it has {count} files to hide or protect, and the limit is {MOST_EXPOSURES}");
    Ok(policy)
}
