//! Works out one call's policy and variables, from its walls and from what is on the disk.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::aftermath::guarded_in;
use super::environment::Variables;
use super::lists::{LISTS, in_home};
use super::neighbours::Neighbours;
use super::places::{Places, real};
use super::policy::{Exposure, Policy};
use super::private::Private;
use super::shown::Shown;
use super::site::Inventory;
use super::stamp::Stamp;
use super::tokens::{self, TokenFiles};
use super::{Job, downloads, git};
use crate::call::Access;
use crate::config::create_private_folder;
use crate::project::git_folders;
use crate::shell::sensitive;

/// Each is a mount, and bubblewrap slows with their number.
const MOST_EXPOSURES: usize = 1000;
const MOST_STAND_INS: usize = 32;
const MOST_PADDING_BYTES: u64 = 1 << 20;
const MOST_FOLDERS_LOOKED_THROUGH: usize = 8;

pub struct Layout<'a> {
    pub job: &'a Job<'a>,
    pub places: &'a Places,
    pub inventory: &'a Inventory,
    pub git_settings: &'a git::Settings,
    pub neighbours: &'a Neighbours,
    pub token_files: &'a TokenFiles,
    /// Where the files are made that take the place of others.
    pub stand_ins: &'a Path,
    pub policy: Policy,
    pub variables: Variables,
}

impl<'a> Layout<'a> {
    fn checkout(&self) -> &'a Path {
        &self.job.walls.project.worktree
    }

    /// The real files, all read-only, with secrets closed.
    pub fn for_read(&mut self) -> Result<()> {
        let home = &self.places.home;
        let entries = fs::read_dir(home).into_iter().flatten().flatten();
        let hidden: Vec<_> = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".")).collect();
        self.policy.closed.extend(hidden.iter().map(fs::DirEntry::path));
        self.policy.closed.extend(sensitive::private_folders(home));
        self.policy.closed.extend(self.places.private_outside_home());

        let mut secrets = self.places.secrets();
        let linked_secrets = hidden.iter().filter(|entry| sensitive::is_secret_file(entry.file_name().as_ref()));
        secrets.extend(linked_secrets.map(|entry| real(&entry.path())));
        let shown = Shown { job: self.job, places: self.places, variables: &self.variables, secrets: &secrets };
        let named = shown.named();
        let mut settings = shown.settings_of_readers();
        settings.extend(self.git_settings.sources.iter().chain(&self.git_settings.named).cloned());
        settings.extend(self.variables.path("GIT_CONFIG_GLOBAL"));
        let of_project: Vec<_> =
            self.job.walls.project.checkouts().chain(&self.inventory.git_folders).cloned().collect();
        let tools = shown.tools();
        for path in tools.iter().chain(&settings).chain(&named).chain(&of_project).chain(&self.opened()) {
            self.policy.show(path);
        }

        for file in settings.iter().filter(|file| file.is_file()) {
            self.blank_if_it_holds_tokens(&real(file))?;
        }
        self.close_secrets(&secrets, &named, Some(home))
    }

    /// A private home and temporary folder, with the checkout and the user's toolchains in their places.
    pub fn for_work(&mut self, home: &Private, temporary: &Private) -> Result<()> {
        let walls = self.job.walls;
        for private in [home, temporary] {
            self.policy.set(&private.real, Exposure::Private(private.store.clone()));
            self.policy.sockets.insert(private.real.clone());
        }
        let can_write = walls.access >= Access::Work;
        self.policy.set(&walls.project.worktree, if can_write { Exposure::Writable } else { Exposure::ReadOnly });
        self.place_git_folders();
        self.protect_settings();

        let secrets = self.places.secrets();
        let shown = Shown { job: self.job, places: self.places, variables: &self.variables, secrets: &secrets };
        let tools = shown.tools();
        let is_temporary_file = |path: &PathBuf| path.parent() == Some(&temporary.real) && !path.is_dir();
        let (temporary_files, named): (Vec<_>, Vec<_>) = shown.named().into_iter().partition(is_temporary_file);
        let named: Vec<_> = named.into_iter().filter(|path| *path != temporary.real).collect();
        for folder in self.places.private_outside_home().iter().chain(&self.variables.path("XDG_RUNTIME_DIR")) {
            if !self.policy.is_private(folder) && !walls.project.worktree.starts_with(folder) {
                self.policy.closed.insert(folder.clone());
            }
        }
        for path in tools.iter().chain(&named).chain(&self.git_settings.hooks).chain(&self.opened()) {
            self.policy.show(path);
        }
        for path in walls
            .openings
            .writes
            .iter()
            .filter(|path| can_write && !path.starts_with(&walls.project.worktree) && path.exists())
        {
            self.policy.set(path, Exposure::Writable);
        }
        for file in temporary_files.iter().filter(|file| !temporary.is_newer(file)) {
            // A file that cannot be copied is simply not there, which the call will report.
            _ = temporary.copy_in(file, file);
        }
        self.make_caches_private(home)?;
        let unlisted_tools = tools.iter().filter(|tool| tool.starts_with(&home.real) && !self.places.is_private(tool));
        let looked_through: Vec<_> = named.iter().chain(unlisted_tools).cloned().collect();
        self.close_secrets(&secrets, &looked_through, None)?;

        let usual_places = self.variables.clone();
        self.variables.fit_private_walls(&self.policy, &|name| walls.openings.env.iter().any(|kept| kept == name));
        self.copy_settings(home, &usual_places);
        self.copy_downloads(home, &usual_places);
        self.make_mount_points([home, temporary])
    }

    /// What the user's rules open outside the checkout. Inside it, an opening only lifts a protection.
    fn opened(&self) -> Vec<PathBuf> {
        let walls = self.job.walls;
        let openings = &walls.openings;
        let all = openings.reads.iter().chain(&openings.writes).chain(&openings.sockets);
        all.filter(|path| !path.starts_with(&walls.project.worktree)).cloned().collect()
    }

    // Git, and other settings.

    /// The checkout's own git folder and the shared one, if this call may write them.
    pub fn writable_git_folders(&self) -> Vec<PathBuf> {
        let project = &self.job.walls.project;
        let Ok((own, common)) = git_folders(&project.worktree) else { return Vec::new() };
        // Any folder can point at a repository. A submodule's lies in that of a checkout above it.
        let is_submodules = project.worktree.ancestors().any(|above| common.starts_with(above.join(".git/modules")));
        let is_the_projects = common.starts_with(&project.root) || is_submodules;
        let may_write = self.job.walls.access == Access::WorkWithGit && is_the_projects && common.is_dir();
        if may_write { vec![common, own] } else { Vec::new() }
    }

    fn place_git_folders(&mut self) {
        let checkout = &self.job.walls.project.worktree;
        let own_folders = git_folders(checkout).map(|(own, common)| vec![common, own]).unwrap_or_default();
        let mut writable = self.writable_git_folders();
        for folder in &own_folders {
            self.policy.show(folder);
        }
        for folder in &self.inventory.git_folders {
            let is_nested_checkouts =
                folder.ends_with(".git") && folder.starts_with(checkout) && !own_folders.contains(folder);
            let is_among_settings = self.inventory.settings.iter().any(|setting| folder.starts_with(setting));
            if is_nested_checkouts && !is_among_settings && self.job.walls.access == Access::WorkWithGit {
                writable.push(folder.clone());
            } else {
                self.policy.protect(folder);
            }
        }
        for folder in &writable {
            // Otherwise a call could make one with hooks in it, and the next commit outside would run them at once.
            if own_folders.first() == Some(folder) {
                _ = fs::create_dir(folder.join("hooks"));
            }
            self.policy.set(folder, Exposure::Writable);
            for entry in guarded_in(folder) {
                self.policy.protect(&entry);
            }
        }
        // Git LFS stores a copy of each large file that it merely compares.
        let large_files = own_folders.first().map(|common| common.join("lfs"));
        if let Some(folder) = large_files
            .filter(|folder| folder.is_dir() && real(folder) == *folder && self.job.walls.access == Access::Work)
        {
            self.policy.set(&folder, Exposure::Writable);
        }
    }

    fn protect_settings(&mut self) {
        let walls = self.job.walls;
        // The user's own settings may be links into a checkout of their dotfiles.
        let of_user: Vec<_> =
            sensitive::settings_places(&self.places.home).iter().map(|setting| real(setting)).collect();
        let is_in_git_folder =
            |path: &&PathBuf| self.inventory.git_folders.iter().any(|folder| path.starts_with(folder));
        let unkept = walls.unkept.iter().filter(|path| !is_in_git_folder(path));
        let protected: BTreeSet<_> = self
            .inventory
            .settings
            .iter()
            .chain(self.inventory.git_pointers.keys())
            .chain(&of_user)
            .chain(unkept)
            .collect();
        for path in protected {
            if !walls.openings.writes.iter().any(|opening| path.starts_with(opening)) {
                self.policy.protect(path);
            }
        }
    }

    // Secrets.

    fn is_open(&self, secret: &Path) -> bool {
        let openings = &self.job.walls.openings;
        // An opening of a folder is for the folder's files, and not for the secrets that happen to lie among them.
        let is_opened = |opening: &PathBuf| {
            secret == opening || (secret.starts_with(opening) && sensitive::is_secret_file(opening))
        };
        openings.reads.iter().chain(&openings.writes).any(is_opened)
            || (self.job.is_excepted)(&secret.to_string_lossy())
    }

    /// `shown` are the paths outside the checkout that the call can read. `home` is given if all of that is in sight.
    fn close_secrets(&mut self, secrets: &[PathBuf], shown: &[PathBuf], home: Option<&Path>) -> Result<()> {
        let checkout = self.checkout();
        let holds_wanted = |folder: &Path| {
            self.places.home.starts_with(folder)
                || checkout.starts_with(folder)
                || shown.iter().any(|path| path.starts_with(folder))
        };
        for secret in self.neighbours.secrets_around(checkout, home, self.places) {
            let is_seen_to = secret.starts_with(checkout) || self.is_open(&secret) || self.policy.is_private(&secret);
            if !is_seen_to {
                // One rule for the folder is much cheaper than one for each of its other entries.
                let folder = secret.parent().filter(|folder| !holds_wanted(folder));
                self.policy.closed.insert(folder.unwrap_or(&secret).to_owned());
            }
        }

        self.hide(self.inventory)?;
        let folders = shown.iter().filter(|path| path.is_dir() && !self.places.is_private(path));
        for folder in folders.take(MOST_FOLDERS_LOOKED_THROUGH) {
            self.hide(&self.neighbours.inventory(folder, self.token_files, self.places))?;
        }
        for secret in
            secrets.iter().filter(|secret| !self.is_open(secret) && !checkout.starts_with(secret)).collect::<Vec<_>>()
        {
            self.policy.close(secret);
            // A rule may open one file among secrets.
            self.policy.reopened.retain(|path| {
                !path.starts_with(secret)
                    || self.job.walls.named.contains(path)
                    || self.job.walls.openings.reads.contains(path)
            });
        }
        let count = self.policy.exposures.len();
        ensure!(
            count <= MOST_EXPOSURES,
            "the project has {count} files to hide or protect, and the limit is {MOST_EXPOSURES}"
        );
        Ok(())
    }

    fn hide(&mut self, inventory: &Inventory) -> Result<()> {
        let secrets: Vec<_> = inventory.secrets.iter().filter(|secret| !self.is_open(secret)).collect();
        for (index, secret) in secrets.into_iter().enumerate() {
            if self.job.walls.access == Access::Read
                && index < MOST_STAND_INS
                && secret.is_file()
                && !self.places.is_private(secret)
            {
                // To `ls`, `test` and `grep -r`, this is the same file with nothing of interest in it.
                self.stand_in(secret, &[])?;
            } else if !self.checkout().starts_with(secret) {
                self.policy.close(secret);
            }
        }
        for file in &inventory.token_files {
            self.blank_if_it_holds_tokens(file)?;
        }
        for folder in inventory
            .unlisted_folders
            .iter()
            .filter(|folder| self.policy.exposure(folder) == Exposure::Writable)
            .collect::<Vec<_>>()
        {
            self.policy.set(folder, Exposure::Hidden);
        }
        Ok(())
    }

    fn blank_if_it_holds_tokens(&mut self, file: &Path) -> Result<()> {
        if self.policy.is_private(file) || !self.token_files.holds_token(file) || self.is_open(file) {
            return Ok(());
        }
        // Git would commit a blanked copy. It refuses a file that is hidden.
        let could_be_committed = self.job.walls.access == Access::WorkWithGit
            && !self.inventory.git_folders.iter().any(|folder| file.starts_with(folder));
        if could_be_committed {
            self.policy.close(file);
            return Ok(());
        }
        self.stand_in(file, &tokens::blanked(file, &tokens::read_small(file).unwrap_or_default()))
    }

    /// Puts a file of the same size, mode and time in the real one's place. Zeros follow `contents`.
    fn stand_in(&mut self, file: &Path, contents: &[u8]) -> Result<()> {
        let Ok(metadata) = fs::metadata(file) else { return Ok(()) };
        let mut hasher = DefaultHasher::new();
        (file, Stamp::of(&metadata), contents).hash(&mut hasher);
        let stand_in = self.stand_ins.join(format!("{:016x}", hasher.finish()));
        if !stand_in.exists() {
            create_private_folder(self.stand_ins)?;
            let mut draft = tempfile::NamedTempFile::new_in(self.stand_ins)?;
            draft.write_all(contents)?;
            // Zeros that are really written take up the blocks that `ls -l` and `du` report.
            let padding = metadata.len().min(MOST_PADDING_BYTES).saturating_sub(contents.len() as u64);
            io::copy(&mut io::repeat(0).take(padding), &mut draft)?;
            let handle: &File = draft.as_file();
            handle.set_len(metadata.len())?;
            handle.set_permissions(metadata.permissions())?;
            handle.set_modified(metadata.modified()?)?;
            draft.persist(&stand_in)?;
        }
        self.policy.set(file, Exposure::StandIn(stand_in));
        Ok(())
    }

    // The private home.

    fn make_caches_private(&mut self, home: &Private) -> Result<()> {
        for cache in LISTS.private_inside.paths(&home.real) {
            if self.policy.is_private(&cache) {
                continue;
            }
            // It is kept beside the private home, as a link inside that could lead the mount anywhere.
            let store = home.store.with_file_name(format!("cache-{}", cache.file_name().unwrap_or_default().display()));
            create_private_folder(&store)?;
            fs::create_dir_all(&cache)?;
            self.policy.set(&cache, Exposure::Private(store));
        }
        Ok(())
    }

    /// `usual_places` has the agent's own variables, which say where the user's files are.
    fn copy_settings(&self, home: &Private, usual_places: &Variables) {
        let listed = LISTS.settings.paths(&home.real);
        let listed = listed
            .map(|usual| (usual_places.place_of(&usual, &home.real), self.variables.place_of(&usual, &home.real)));
        let of_git = self.git_settings.sources.iter().chain(&self.git_settings.named).cloned();
        let of_git = of_git.chain(self.variables.path("GIT_CONFIG_GLOBAL")).map(|file| (file.clone(), file));
        for (source, copy) in listed.chain(of_git) {
            let is_in_private_home = self.policy.governing(&copy).0 == home.real;
            if let Some(text) = tokens::read_small(&source).filter(|_| is_in_private_home) {
                // A call can make this fail, and only harms itself.
                _ = home.write(&copy, &tokens::without_tokens(&source, &text));
            }
        }
    }

    fn copy_downloads(&self, home: &Private, usual_places: &Variables) {
        for (lock, usual_cache, list) in downloads::KINDS {
            let lock = self.checkout().join(lock);
            if !self.neighbours.is_news(&lock, &home.store) {
                continue;
            }
            let usual_cache = in_home(usual_cache, &home.real);
            let users_cache = usual_places.place_of(&usual_cache, &home.real);
            let private_cache = self.variables.place_of(&usual_cache, &home.real);
            for file in downloads::needed(&lock, &users_cache, list) {
                let copy = private_cache.join(&file);
                if !home.is_file(&copy) {
                    // What is not there is downloaded.
                    _ = home.copy_in(&users_cache.join(&file), &copy);
                }
            }
        }
    }

    fn make_mount_points(&self, privates: [&Private; 2]) -> Result<()> {
        for path in self.policy.exposures.keys() {
            let Some(above) = path.parent() else { continue };
            let (top, _) = self.policy.governing(above);
            if let Some(private) = privates.iter().find(|private| private.real == top) {
                private
                    .make_mount_point(path)
                    .with_context(|| format!("cannot make a place for {}", path.display()))?;
            }
        }
        // The user may know the project by way of a link in their home.
        let home = privates[0];
        let entries = fs::read_dir(&home.real).into_iter().flatten().flatten();
        for link in
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path())
        {
            let target = real(&link);
            if self.checkout().starts_with(&target) && !self.policy.exposures.keys().any(|path| path.starts_with(&link))
            {
                _ = home.link(&link, &target);
            }
        }
        Ok(())
    }
}
