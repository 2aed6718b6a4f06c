//! Loads the settings, and loads them again when a file is saved. A broken file leaves the last good ones.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::Server;
use super::hosts::HostSettings;
use super::problems::{Report, report};
use super::shared::Shared;
use super::timers::Timer;
use crate::broker::Limits;
use crate::config::{Config, Paths, create_private_folder};
use crate::protocol::{Component, ServerEvent};
use crate::ui::keys::Keymap;
use crate::ui::theme::Theme;

/// An editor's save is several events.
pub const SAVE_SETTLES: Duration = Duration::from_millis(30);
const DATABASE_MOVED: &str = "audit.database_path holds from the next start: `cube kill-server --keep-layout`";

/// A folder that is made again needs a new watch, though its path is the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WatchedFolder {
    path: PathBuf,
    inode: u64,
    created: Option<SystemTime>,
}

impl WatchedFolder {
    fn at(folder: &Path) -> Option<Self> {
        let found = folder.metadata().ok()?;
        Some(Self { path: folder.canonicalize().ok()?, inode: found.ino(), created: found.created().ok() })
    }
}

pub struct Settings {
    shared: Arc<Shared>,
    config: Arc<Config>,
    theme: Theme,
    keymap: Keymap,
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<WatchedFolder>,
}

impl Settings {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            config: shared.config(),
            theme: Theme::default(),
            keymap: Keymap::default(),
            watcher: None,
            watched: BTreeSet::new(),
            shared,
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    pub fn theme(&self) -> &Theme {
        &self.theme
    }

    pub fn keymap(&self) -> &Keymap {
        &self.keymap
    }

    /// Puts in force whatever of the settings is sound, and reports on each part.
    pub fn apply(&mut self, loaded: Result<Config>) -> [Report; 5] {
        let config = loaded.map(|config| self.shared.set_config(config));
        self.config = self.shared.config();
        self.shared.update_broker(|broker, now| broker.set_limits(Limits::from(&*self.config), now));

        let paths = &self.shared.paths;
        let theme = Theme::load(&self.config.ui.theme, &paths.themes()).map(|theme| self.theme = theme);
        let keys = Keymap::new(&self.config.keys).map(|keymap| self.keymap = keymap);
        let has_moved_database = self.config.database(paths) != self.shared.audit.path();
        [
            report(Component::Config, config),
            report(Component::Theme, theme),
            report(Component::Keys, keys.context("config.toml, under [keys]")),
            (Component::Database, has_moved_database.then(|| DATABASE_MOVED.into())),
            report(Component::Watcher, self.watch().context("saved files are not noticed until the next start")),
        ]
    }

    /// Watches folders rather than files, as editors save by renaming.
    fn watch(&mut self) -> Result<()> {
        let paths = &self.shared.paths;
        create_private_folder(&paths.config)?;
        let mut folders = vec![paths.config.clone(), paths.themes(), paths.config.join("programs"), paths.tokens()];
        folders.extend(paths.socket.parent().map(Path::to_owned));
        // Any of these may be a link into a folder of dotfiles.
        for file in [paths.config_file(), paths.rules_file(), paths.policies_file(), paths.hosts_file()] {
            if let Ok(target) = file.canonicalize() {
                folders.extend(target.parent().map(Path::to_owned));
            }
        }
        let folders: BTreeSet<_> = folders.iter().filter_map(|folder| WatchedFolder::at(folder)).collect();

        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            none => none.insert(start_watcher(self.shared.clone())?),
        };
        for folder in folders.difference(&self.watched) {
            watcher.watch(&folder.path, RecursiveMode::NonRecursive)?;
        }
        self.watched = folders;
        Ok(())
    }
}

/// What holds while `config.toml` has never been readable: its owner may have wanted every call asked about.
pub fn cautious() -> Config {
    let mut config = Config::default();
    config.permissions.auto_approve_read = false;
    config.model.enabled = false;
    config
}

/// Returns once the loop has the new settings.
pub fn reload(shared: &Shared) -> Result<()> {
    let loaded = Config::load(&shared.paths);
    shared.rulebook.reload();
    let hosts = HostSettings::load(shared);
    shared.ask(|server| {
        server.apply_settings(loaded);
        server.apply_hosts(hosts);
        server.subscribers.announce(&ServerEvent::Reconfigured);
    })
}

fn is_setting(paths: &Paths, file: &Path) -> bool {
    let has_ending = file.extension().is_some_and(|ending| ending == "toml" || ending == "yaml");
    has_ending || file.starts_with(&paths.config) || file.starts_with(paths.tokens())
}

fn start_watcher(shared: Arc<Shared>) -> notify::Result<RecommendedWatcher> {
    notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let Ok(event) = event else { return };
        if matches!(event.kind, EventKind::Access(_)) {
            return;
        }
        if event.paths.iter().any(|file| is_setting(&shared.paths, file)) {
            shared.post(|server| server.timers.postpone(Timer::Reload, SAVE_SETTLES));
        } else if !shared.home.owns_socket() {
            // Whatever is deleting the folder must finish first.
            std::thread::sleep(SAVE_SETTLES);
            shared.post(Server::reclaim_socket);
        }
    })
}
