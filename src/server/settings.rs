//! Loads the settings, and loads them again when a file is saved. A broken file leaves the last good ones.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::Server;
use super::chores::Chore;
use super::listener::listen;
use super::shared::Shared;
use crate::config::{Config, Paths, create_private_folder};
use crate::model::Model;
use crate::protocol::ServerEvent;
use crate::ui::keys::Keymap;
use crate::ui::theme::Theme;

/// An editor's save is several events.
const SETTLE: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Appearance {
    pub theme: Theme,
    pub keymap: Keymap,
    watcher: Option<RecommendedWatcher>,
    /// With their inodes and births, as a folder that is made again needs a new watch.
    watched: BTreeSet<(PathBuf, u64, Option<SystemTime>)>,
}

/// What holds while `config.toml` has never been readable: its owner may have wanted every call asked about.
pub fn cautious() -> Config {
    let mut config = Config::default();
    config.permissions.auto_approve_read = false;
    config.model.enabled = false;
    config
}

pub fn model(shared: &Arc<Shared>, config: &Config) -> Model {
    let for_changes = shared.clone();
    Model::new(&shared.paths, &config.model, Box::new(move || for_changes.post(|server| server.changed = true)))
}

/// Returns once the loop has the new settings.
pub fn reload(shared: &Arc<Shared>) -> Result<()> {
    let loaded = Config::load(&shared.paths);
    shared.rulebook.reload();
    shared.ask(|server| {
        server.apply(loaded);
        server.announce(ServerEvent::Reconfigured);
    })
}

impl Server {
    pub(super) fn apply(&mut self, loaded: Result<Config>) {
        let problem = |error: anyhow::Error| format!("{error:#}");
        let broken = loaded.map(|config| self.shared.set_config(config)).err();
        self.set_trouble("config", broken.map(problem));
        let (old, shared) = (std::mem::replace(&mut self.config, self.shared.config()), self.shared.clone());
        if old.model != self.config.model {
            self.model = model(&shared, &self.config);
        }
        let theme =
            Theme::load(&self.config.ui.theme, &shared.paths.themes()).map(|theme| self.appearance.theme = theme);
        self.set_trouble("theme", theme.err().map(problem));
        let keymap = Keymap::new(&self.config.keys).map(|keymap| self.appearance.keymap = keymap);
        self.set_trouble("keys", keymap.context("config.toml, under [keys]").err().map(problem));
        let moved = self.config.database(&shared.paths) != shared.audit.path();
        self.set_trouble(
            "database",
            moved.then(|| "audit.database_path holds from the next start: `cube kill-server --keep-layout`".into()),
        );
        if old.audit != self.config.audit || self.chores.due(Chore::PruneHistory).is_none() {
            self.chores.schedule(Chore::PruneHistory, Duration::ZERO);
        }
        self.chores.schedule(Chore::RefreshHistory, Duration::ZERO);
        let watching = self.watch().context("saved files are not noticed until the next start");
        self.set_trouble("watch", watching.err().map(problem));
        self.changed = true;
    }

    /// Watches folders rather than files, as editors save by renaming.
    fn watch(&mut self) -> Result<()> {
        let paths = &self.shared.paths;
        create_private_folder(&paths.config)?;
        let linked =
            [paths.config_file(), paths.rules_file(), paths.policies_file()].map(|file| file.canonicalize().ok());
        let linked = linked.iter().flatten().filter_map(|file| file.parent());
        let own = [paths.config.clone(), paths.themes(), paths.config.join("programs"), paths.tokens()];
        let folders = linked.chain(paths.socket.parent()).map(Path::to_owned).chain(own);
        let identify = |folder: PathBuf| {
            let found = folder.metadata().ok()?;
            Some((folder.canonicalize().ok()?, found.ino(), found.created().ok()))
        };
        let folders: BTreeSet<_> = folders.filter_map(identify).collect();
        let watcher = match &mut self.appearance.watcher {
            Some(watcher) => watcher,
            none => none.insert(watcher(&self.shared)?),
        };
        for (folder, ..) in folders.difference(&self.appearance.watched) {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        self.appearance.watched = folders;
        Ok(())
    }

    /// Listens again if the socket, or the whole state folder, was deleted.
    fn reclaim_socket(&mut self) {
        if self.ending || self.shared.home.owns_socket() {
            return;
        }
        let claimed = self.shared.home.claim().and_then(|listener| {
            listen(&self.shared, listener.context("another server has taken it")?);
            self.shared.home.furnish()
        });
        self.set_trouble("socket", claimed.err().map(|error| format!("the socket was deleted: {error:#}")));
        if !self.shared.home.owns_socket() {
            return;
        }
        self.chores.schedule(Chore::Reload, SETTLE);
        self.layouts.forget_what_was_written();
        self.layout_changed();
    }
}

fn is_setting(paths: &Paths, file: &Path) -> bool {
    let has_ending = file.extension().is_some_and(|ending| ending == "toml" || ending == "yaml");
    has_ending || file.starts_with(&paths.config) || file.starts_with(paths.tokens())
}

fn watcher(shared: &Arc<Shared>) -> Result<RecommendedWatcher> {
    let shared = shared.clone();
    Ok(notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let Some(event) = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_))) else { return };
        if event.paths.iter().any(|file| is_setting(&shared.paths, file)) {
            shared.post(|server| server.chores.postpone(Chore::Reload, SETTLE));
        } else if !shared.home.owns_socket() {
            // Whatever is deleting the folder must finish first.
            std::thread::sleep(SETTLE);
            shared.post(Server::reclaim_socket);
        }
    })?)
}
