//! Finds what a call must still be able to read: toolchains, the agent's own files, and what the call names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Job;
use super::environment::Variables;
use super::lists::LISTS;
use super::places::{Places, real};
use crate::call::Access;
use crate::project::{git_folders, is_checkout};
use crate::shell::sensitive;

/// A folder with one of these beside its `bin` holds the rest of a toolchain.
const BESIDE_PROGRAMS: [&str; 3] = ["lib", "libexec", "package.json"];
/// A program anywhere in this folder may load any other package in it.
const NODE_PACKAGES: &str = "node_modules";

pub struct Shown<'a> {
    pub job: &'a Job<'a>,
    pub places: &'a Places,
    pub variables: &'a Variables,
    pub secrets: &'a [PathBuf],
}

impl Shown<'_> {
    /// The toolchains, and whatever else the user's set-up leads to.
    pub fn tools(&self) -> BTreeSet<PathBuf> {
        let home = &self.places.home;
        let mut shown: BTreeSet<_> = LISTS.toolchains.paths(home).collect();
        shown.extend(self.job.shell.files.iter().cloned());
        let mut candidates: Vec<_> =
            LISTS.shown_variables.iter().filter_map(|name| self.variables.path(name)).collect();
        candidates.retain(|path| self.is_beyond_reach(path));

        let mut folders = [self.variables.search_path(), self.job.shell.search_path.clone()].concat();
        folders.retain(|folder| self.is_beyond_reach(folder));
        for program in self.job.walls.programs.iter().filter(|program| !program.contains('/')) {
            let found = folders.iter().map(|folder| folder.join(program)).find(|file| file.is_file());
            candidates.extend(found.and_then(|link| real(&link).parent().map(Path::to_owned)));
        }
        candidates.extend(folders);
        for folder in candidates.into_iter().filter(|folder| folder.exists()) {
            let mut choices = toolchain_around(&folder).into_iter().chain([folder.as_path()]);
            if let Some(chosen) = choices.find(|choice| self.holds_nothing_private(choice)) {
                shown.extend([chosen.to_owned(), real(chosen)]);
            }
        }
        shown
    }

    /// A path that a confined call can change must not choose what the next one is shown.
    fn is_beyond_reach(&self, path: &Path) -> bool {
        let checkout = &self.job.walls.project.worktree;
        path.is_absolute() && !path.ancestors().any(|above| above == checkout || real(above) == *checkout)
    }

    fn holds_nothing_private(&self, folder: &Path) -> bool {
        let folder = real(folder);
        let home = &self.places.home;
        let crowded = [".local", ".local/share", ".config", ".cache"].map(|name| home.join(name));
        let mut private =
            crowded.iter().chain(self.secrets).chain([&self.job.walls.project.worktree, &self.places.temporary]);
        !private.any(|place| place.starts_with(&folder))
    }

    /// What the call names outside the checkout, and could have printed unasked anyway.
    pub fn named(&self) -> Vec<PathBuf> {
        let walls = self.job.walls;
        let is_read = walls.access == Access::Read;
        // With the real home in sight, a listing needs nothing opened.
        let wanted = if is_read { &walls.read } else { &walls.named };
        let mut harmless = None;
        let mut shown = Vec::new();
        for path in wanted.iter().filter(|path| path.exists() && real(path) == **path) {
            let name = path.file_name().map(Path::new).unwrap_or(path);
            let is_secret = (path.is_file() && sensitive::is_secret_file(name))
                || self.secrets.iter().any(|secret| path.starts_with(secret));
            if (self.job.is_excepted)(&path.to_string_lossy()) && !walls.project.worktree.starts_with(path) {
                shown.push(path.clone());
            } else if is_secret || walls.project.worktree.starts_with(path) || self.places.home.starts_with(path) {
                continue;
            } else if let Some(entry) = self.places.readable_of_agent(path) {
                shown.push(entry);
            } else if is_read || !self.places.is_private(path) {
                shown.push(path.clone());
            } else {
                let harmless = harmless.get_or_insert_with(|| sensitive::harmless_places(&self.places.home));
                shown.extend(harmless.iter().any(|place| path.starts_with(place)).then(|| path.clone()));
            }
        }
        shown
    }

    /// The same for a read. In a hidden folder, git must still find the repository around what the call names.
    pub fn named_with_their_repositories(&self) -> Vec<PathBuf> {
        let mut shown = self.named();
        let checkouts = shown.iter().filter_map(|path| path.ancestors().find(|above| is_checkout(above)));
        let mut of_repositories = Vec::new();
        for checkout in checkouts.filter(|checkout| !self.places.home.starts_with(checkout)) {
            let common = git_folders(checkout).map(|(_, common)| common);
            of_repositories.push(checkout.to_owned());
            of_repositories.extend(common.ok().filter(|common| common.ends_with(".git")));
        }
        of_repositories.retain(|path| self.places.is_private(path) && self.holds_nothing_private(path));
        shown.extend(of_repositories);
        shown
    }

    /// The settings that the programs of a harmless read may look at.
    pub fn settings_of_readers(&self) -> Vec<PathBuf> {
        let home = &self.places.home;
        let mut settings = sensitive::harmless_places(home);
        settings.extend(LISTS.settings_of_readers.paths(home));
        for program in self.job.walls.programs.iter().filter(|program| !program.contains(['/', '.'])) {
            settings.extend([home.join(format!(".{program}rc")), home.join(".config").join(program)]);
        }
        settings.retain(|path| !sensitive::is_secret_file(path.strip_prefix(home).unwrap_or(path)));
        settings
    }
}

/// The whole of the toolchain that a folder of programs belongs to.
fn toolchain_around(programs: &Path) -> Option<&Path> {
    let packages = programs.ancestors().filter(|above| above.ends_with(NODE_PACKAGES)).last();
    let has_the_rest = |above: &&Path| BESIDE_PROGRAMS.iter().any(|name| above.join(name).exists());
    packages.or_else(|| programs.parent().filter(has_the_rest))
}
