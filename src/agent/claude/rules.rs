//! Tells the gate about Claude Code, and finds the entries of its `permissions` that count for a session.
//!
//! A project's settings lie within its agent's reach, as through `git stash pop`. So an entry there counts only if
//! it was there before the session's first call, or if the user has since trusted the file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::Value;

use crate::text::path::ExactPath;

use super::permissions::{Entry, PROJECT_SETTINGS, Permissions, managed_files};
use super::tools;
use crate::call::{AgentFiles, AgentKind, Call, Caller, SessionId, StartedWith};
use crate::config::Paths;
use crate::config::watch::Watch;
use crate::gate::{
    AgentRules, AgentSession, MatchContext, OwnPermissions, ProjectSettings, Stance, ToolEffect, Trust, content_hash,
};
use crate::shell::Part;

const MAX_SESSIONS: usize = 10_000;

struct SettingsFile {
    permissions: Permissions,
    hash: String,
}

/// Each file of a project's settings, as it was at a session's first call.
type Pinned = Vec<(PathBuf, Arc<SettingsFile>)>;
/// The same for each session, with only the hash of each file.
type HandedPins = Vec<(SessionId, Vec<(ExactPath, String)>)>;

#[derive(Default)]
pub struct ClaudeRules {
    files: Arc<Watch<SettingsFile>>,
    pinned: Mutex<HashMap<SessionId, Arc<Pinned>>>,
}

/// Claude Code reports its own broken files; here one only means more questions.
fn load(files: &Watch<SettingsFile>, file: &Path, user_folder: Option<&Path>) -> Arc<SettingsFile> {
    let loaded = files.file(file, |text| {
        let permissions = Permissions::parse(text, user_folder).unwrap_or_default();
        Ok(SettingsFile { permissions, hash: content_hash(text) })
    });
    match loaded.value {
        Some(settings) if loaded.fault.is_none() => settings,
        // Claude Code may be able to read what cube cannot, as with a file past cube's limit of size.
        _ => Arc::new(SettingsFile { permissions: Permissions::unknown(), hash: String::new() }),
    }
}

fn user_folder<'a>(paths: &'a Paths, caller: &'a Caller) -> &'a Path {
    match &caller.started_with.settings_folder {
        Some(folder) if caller.agent == AgentKind::Claude => &folder.0,
        _ => &paths.claude,
    }
}

impl ClaudeRules {
    fn pinned_for(&self, session: &AgentSession) -> Arc<Pinned> {
        let caller = session.caller;
        if caller.mode.is_none() {
            return Arc::default();
        }
        if caller.session_id.is_none() {
            return self.pin(session);
        }
        let mut sessions = self.pinned.lock();
        if sessions.len() > MAX_SESSIONS {
            sessions.clear();
        }
        sessions.entry(caller.session_id.clone()).or_insert_with(|| self.pin(session)).clone()
    }

    fn pin(&self, session: &AgentSession) -> Arc<Pinned> {
        let user_folder = user_folder(session.paths, session.caller);
        let folders = session.project.checkouts().map(PathBuf::as_path).chain([session.cwd]);
        let files = folders.flat_map(|folder| PROJECT_SETTINGS.map(|name| folder.join(name)));
        let mut pinned = Pinned::new();
        for file in files {
            // For a session in the home folder, these paths lead to the user's own settings.
            let is_users_own = file.parent() == Some(user_folder);
            if !is_users_own {
                let settings = load(&self.files, &file, None);
                pinned.push((file, settings));
            }
        }
        Arc::new(pinned)
    }
}

impl AgentRules for ClaudeRules {
    fn kind(&self) -> AgentKind {
        AgentKind::Claude
    }

    fn files(&self, paths: &Paths, caller: &Caller) -> AgentFiles {
        tools::files(user_folder(paths, caller).to_owned())
    }

    fn describe_tool(&self, call: &Call) -> Option<ToolEffect> {
        tools::describe(call)
    }

    fn own_permissions(&self, session: AgentSession) -> Arc<dyn OwnPermissions> {
        Arc::new(SessionPermissions {
            files: self.files.clone(),
            user_folder: user_folder(session.paths, session.caller).to_owned(),
            started_with: session.caller.started_with.clone(),
            pinned: self.pinned_for(&session),
            trust: session.trust,
            counted: OnceLock::new(),
        })
    }

    fn project_settings(&self, checkout: &Path) -> Vec<ProjectSettings> {
        let describe = |name: &&str| {
            let file = checkout.join(name);
            let settings = load(&self.files, &file, None);
            let allowed = settings.permissions.allow.iter();
            let loosenings = allowed.map(|entry| format!("leaves {} to Claude Code", entry.text)).collect();
            ProjectSettings { file, hash: settings.hash.clone(), loosenings }
        };
        PROJECT_SETTINGS.iter().map(describe).collect()
    }

    fn hand_over(&self) -> Value {
        let hashes = |pinned: &Pinned| {
            pinned.iter().map(|(file, settings)| (ExactPath(file.clone()), settings.hash.clone())).collect()
        };
        let handed: HandedPins = self.pinned.lock().iter().map(|(id, pinned)| (id.clone(), hashes(pinned))).collect();
        serde_json::to_value(handed).unwrap_or_default()
    }

    /// A file that has changed since its session began allows nothing, as it may be the agent that changed it.
    fn take_over(&self, handed: &Value) {
        let pin = |(ExactPath(file), hash): (ExactPath, String)| {
            let now = load(&self.files, &file, None);
            let as_then = if now.hash == hash {
                now
            } else {
                Arc::new(SettingsFile { permissions: Permissions::default(), hash })
            };
            (file, as_then)
        };
        let handed: HandedPins = serde_json::from_value(handed.clone()).unwrap_or_default();
        *self.pinned.lock() =
            handed.into_iter().map(|(id, files)| (id, Arc::new(files.into_iter().map(pin).collect()))).collect();
    }
}

/// Reads the files only if a call gets as far as needing them.
struct SessionPermissions {
    files: Arc<Watch<SettingsFile>>,
    user_folder: PathBuf,
    started_with: Arc<StartedWith>,
    pinned: Arc<Pinned>,
    trust: Arc<dyn Trust>,
    counted: OnceLock<Permissions>,
}

impl SessionPermissions {
    fn counted(&self) -> &Permissions {
        self.counted.get_or_init(|| self.gather())
    }

    fn gather(&self) -> Permissions {
        let mut all = Permissions::default();
        for file in managed_files().into_iter().chain([self.user_folder.join("settings.json")]) {
            let own = load(&self.files, &file, file.parent());
            add_entries(&mut all, &own.permissions, &own.permissions);
        }
        for (file, pinned) in self.pinned.iter() {
            let current = load(&self.files, file, None);
            let vouched_for = if self.trust.trusts(file, &current.hash) { &current } else { pinned };
            add_entries(&mut all, &current.permissions, &vouched_for.permissions);
        }
        let in_flags = self.started_with.restrictions.iter();
        all.restrictions.extend(in_flags.filter_map(|text| Entry::parse(text, None, Stance::Tighten)));
        all
    }
}

fn add_entries(all: &mut Permissions, current: &Permissions, vouched_for: &Permissions) {
    all.allow.extend(in_both(&current.allow, &vouched_for.allow));
    all.deny.extend(in_both(&current.deny, &vouched_for.deny));
    // These only ever keep cube from approving, so a new one counts at once.
    all.restrictions.extend(current.restrictions.iter().cloned());
    all.has_sandbox |= current.has_sandbox;
}

fn in_both(current: &[Entry], vouched_for: &[Entry]) -> Vec<Entry> {
    let texts: HashSet<_> = vouched_for.iter().map(|entry| &entry.text).collect();
    current.iter().filter(|entry| texts.contains(&entry.text)).cloned().collect()
}

impl OwnPermissions for SessionPermissions {
    fn allows(&self, part: &Part, context: &MatchContext) -> bool {
        self.counted().allow.iter().any(|entry| entry.covers(part, context))
    }

    fn denies(&self, part: &Part, context: &MatchContext) -> bool {
        self.counted().deny.iter().any(|entry| entry.covers(part, context))
    }

    fn restriction_on(&self, part: &Part, context: &MatchContext) -> Option<String> {
        let entry = self.counted().restrictions.iter().find(|entry| entry.may_cover(part, context))?;
        Some(entry.text.clone())
    }

    fn has_sandbox(&self) -> bool {
        self.counted().has_sandbox || self.started_with.has_sandbox
    }

    fn reason_to_defer(&self, context: &MatchContext) -> Option<&'static str> {
        tools::reason_to_defer(context, &self.user_folder)
    }
}
