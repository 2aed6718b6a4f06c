//! Puts in a private home what a call needs there: settings, downloads, links and the places for mounts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Layout;
use crate::config::create_private_folder;
use crate::confine::environment::Variables;
use crate::confine::lists::{LISTS, in_home};
use crate::confine::places::real;
use crate::confine::policy::{Exposure, Policy};
use crate::confine::private::Private;
use crate::confine::{downloads, tokens};

/// An earlier call can make any of its writes fail, and harms only the project's own later calls.
pub struct Furnisher<'a> {
    pub layout: &'a Layout<'a>,
    pub home: &'a Private,
    pub policy: &'a Policy,
    pub variables_inside: &'a Variables,
}

impl Furnisher<'_> {
    /// Where the user has a file that usually lies at this path, and where the call will look for it.
    fn places_of(&self, usual: &Path) -> (PathBuf, PathBuf) {
        let home = &self.home.real;
        (self.layout.variables.place_of(usual, home), self.variables_inside.place_of(usual, home))
    }

    pub fn copy_settings(&self) {
        let listed = LISTS.settings.paths(&self.home.real).map(|usual| self.places_of(&usual));
        let of_git = self.layout.files_of_git_settings().map(|file| (file.clone(), file));
        for (source, copy) in listed.chain(of_git) {
            let (top, _) = self.policy.governing(&copy);
            if top == self.home.real
                && let Some(text) = tokens::read_small(&source)
            {
                _ = self.home.write(&copy, &tokens::without_tokens(&source, &text));
            }
        }
    }

    pub fn copy_downloads(&self) {
        for (lock, usual_cache, list) in downloads::KINDS {
            let lock = self.layout.checkout().join(lock);
            if !self.layout.nearby.has_lock_changed(&lock, &self.home.store) {
                continue;
            }
            let (users_cache, private_cache) = self.places_of(&in_home(usual_cache, &self.home.real));
            for file in downloads::needed(&lock, &users_cache, list) {
                let copy = private_cache.join(&file);
                if !self.home.is_file(&copy) {
                    _ = self.home.copy_in(&users_cache.join(&file), &copy);
                }
            }
        }
    }

    /// The user may know the project by way of a link in their home.
    pub fn copy_links_to_checkout(&self) {
        let entries = fs::read_dir(&self.home.real).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let link = entry.path();
            let target = real(&link);
            let holds_a_mount = self.policy.exposures.keys().any(|path| path.starts_with(&link));
            if self.layout.checkout().starts_with(&target) && !holds_a_mount {
                _ = self.home.link(&link, &target);
            }
        }
    }
}

/// For the caches that lie inside a toolchain, which is read-only.
pub fn make_caches_private(policy: &mut Policy, home: &Private) -> Result<()> {
    for cache in LISTS.private_inside.paths(&home.real) {
        if policy.is_private(&cache) {
            continue;
        }
        // It is kept beside the private home, as a link inside that could lead the mount anywhere.
        let store = home.store.with_file_name(format!("cache-{}", cache.file_name().unwrap_or_default().display()));
        create_private_folder(&store)?;
        fs::create_dir_all(&cache)?;
        policy.set(&cache, Exposure::Private(store));
    }
    Ok(())
}

pub fn make_mount_points(policy: &Policy, private: &Private) -> Result<()> {
    for path in policy.exposures.keys() {
        let lies_in_it = path.parent().is_some_and(|above| policy.governing(above).0 == private.real);
        if lies_in_it {
            private.make_mount_point(path).with_context(|| format!("cannot make a place for {}", path.display()))?;
        }
    }
    Ok(())
}
