//! Finds the entries of Claude Code's `permissions` that count for a session.
//!
//! A project's settings lie within its agent's reach, as through `git stash pop`. So an entry there counts only if
//! it was there before the session's first call, or if the user has since trusted the file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::in_force::checkouts;
use super::watch::Watch;
use super::{Stored, hash, lock};
use crate::claude::permissions::{Entry, PROJECT_SETTINGS, Permissions, managed_files};
use crate::gate::{Caller, OwnPermissions, Scene, Stance, StartedWith};
use crate::project::Project;
use crate::shell::Part;

const MAX_SESSIONS: usize = 10_000;

#[derive(Default)]
pub struct SettingsFile {
    pub permissions: Permissions,
    pub hash: String,
}

/// Each file of a project's settings, as it was at a session's first call.
type Pinned = Vec<(PathBuf, Arc<SettingsFile>)>;

#[derive(Default)]
pub struct ClaudeSettings {
    files: Watch<SettingsFile>,
    pinned: Mutex<HashMap<String, Arc<Pinned>>>,
}

impl ClaudeSettings {
    /// Claude Code reports its own broken files; here one only means more questions.
    pub fn file(&self, file: &Path, user_folder: Option<&Path>) -> Arc<SettingsFile> {
        let parse = |text: &str| {
            Ok(SettingsFile {
                permissions: Permissions::parse(text, user_folder).unwrap_or_default(),
                hash: hash(text),
            })
        };
        let loaded = self.files.file(file, parse);
        // Claude Code may be able to read what cube cannot, as with a file past cube's limit of size.
        let unknown = || Arc::new(SettingsFile { permissions: Permissions::unknown(), hash: String::new() });
        loaded.value.filter(|_| loaded.fault.is_none()).unwrap_or_else(unknown)
    }

    pub fn of_session<'a>(
        &'a self,
        caller: &Caller,
        cwd: &Path,
        project: &Project,
        user_folder: &Path,
        stored: Arc<Stored>,
    ) -> SessionPermissions<'a> {
        let pin = || {
            let folders = checkouts(project).map(PathBuf::as_path).chain([cwd]);
            let files = folders.flat_map(|folder| PROJECT_SETTINGS.map(|name| folder.join(name)));
            let files = files.filter(|file| file.parent() != Some(user_folder));
            Arc::new(files.map(|file| (file.clone(), self.file(&file, None))).collect())
        };
        let pinned = match caller.mode {
            None => Arc::default(),
            Some(_) if caller.session_key.is_empty() => pin(),
            Some(_) => {
                let mut sessions = lock(&self.pinned);
                if sessions.len() > MAX_SESSIONS {
                    sessions.clear();
                }
                sessions.entry(caller.session_key.clone()).or_insert_with(pin).clone()
            }
        };
        SessionPermissions {
            settings: self,
            user_folder: user_folder.to_owned(),
            started_with: caller.started_with.clone(),
            pinned,
            stored,
            counted: OnceLock::new(),
        }
    }
}

/// Reads the files only if a call gets as far as needing them.
#[derive(Clone)]
pub struct SessionPermissions<'a> {
    settings: &'a ClaudeSettings,
    user_folder: PathBuf,
    started_with: Arc<StartedWith>,
    pinned: Arc<Pinned>,
    stored: Arc<Stored>,
    counted: OnceLock<Permissions>,
}

impl SessionPermissions<'_> {
    fn counted(&self) -> &Permissions {
        self.counted.get_or_init(|| {
            let mut all = Permissions::default();
            let mut add = |now: &Permissions, then: &Permissions| {
                let kept = |now: &[Entry], then: &[Entry]| -> Vec<Entry> {
                    let then: std::collections::HashSet<_> = then.iter().map(|entry| &entry.text).collect();
                    now.iter().filter(|entry| then.contains(&entry.text)).cloned().collect()
                };
                all.allow.extend(kept(&now.allow, &then.allow));
                all.deny.extend(kept(&now.deny, &then.deny));
                // These only ever keep cube from approving, so a new one counts at once.
                all.restrictions.extend(now.restrictions.iter().cloned());
            };
            for file in managed_files().into_iter().chain([self.user_folder.join("settings.json")]) {
                let own = self.settings.file(&file, file.parent());
                add(&own.permissions, &own.permissions);
            }
            for (file, pinned) in self.pinned.iter() {
                let now = self.settings.file(file, None);
                let vouched_for = if self.stored.trusts(file, &now.hash) { &now } else { pinned };
                add(&now.permissions, &vouched_for.permissions);
            }
            let in_flags = self.started_with.restrictions.iter();
            all.restrictions.extend(in_flags.filter_map(|text| Entry::parse(text, None, Stance::Tighten)));
            all
        })
    }
}

impl OwnPermissions for SessionPermissions<'_> {
    fn allows(&self, part: &Part, scene: &Scene) -> bool {
        self.counted().allow.iter().any(|entry| entry.covers(part, scene))
    }

    fn denies(&self, part: &Part, scene: &Scene) -> bool {
        self.counted().deny.iter().any(|entry| entry.covers(part, scene))
    }

    fn restriction_on(&self, part: &Part, scene: &Scene) -> Option<String> {
        let entry = self.counted().restrictions.iter().find(|entry| entry.may_cover(part, scene))?;
        Some(entry.text.clone())
    }
}
