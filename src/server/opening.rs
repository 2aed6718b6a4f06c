//! Opens panes: Claude Code with cube's hooks, a shell, or any command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ratatui::layout::Rect;

use super::directory::{Identity, folder_name};
use super::environment::find_program;
use super::pane::Pane;
use super::sessions::{Launch, Session};
use super::shared::Shared;
use super::{Environment, Server, variable};
use crate::agent::claude::launch::{self, Hooks, INSTALL_HINT, Prepared};
use crate::mux::{Axis, Node, PaneId, TabId};
use crate::platform::git;
use crate::platform::pty::Pty;
use crate::protocol::NewPane;
use crate::terminal::Terminal;

pub const DEFAULT_SIZE: (u16, u16) = (120, 40);
pub const LARGEST_SIZE: (u16, u16) = (1000, 500);
const MOST_RECENT_FOLDERS: usize = 20;

#[derive(Clone, Copy)]
pub enum Placement {
    /// In a tab of its own, about to be shown in this area, if any.
    Tab(Option<Rect>),
    Split(TabId, Axis, Rect),
}

/// The command that runs Claude Code; with a session's key, it has cube's hooks.
pub fn claude_command(shared: &Shared, launch: &Launch, search_path: &str, key: Option<&str>) -> Result<Prepared> {
    let program = find_program(&launch.program, search_path, &launch.cwd);
    let program = program.with_context(|| format!("Claude Code is not installed; get it with `{INSTALL_HINT}`"))?;
    let mut command = match key {
        None => Prepared { words: launch.words.clone(), hooks: Hooks::On },
        Some(key) => launch::Launch {
            settings_folder: &launch.settings_folder,
            settings: &shared.config().claude,
            paths: &shared.paths,
            cwd: &launch.cwd,
            shim: &shared.home.shim()?,
            shim_arguments: ["--socket", &shared.paths.socket.to_string_lossy(), "--pane", key]
                .map(String::from)
                .into(),
            file: &shared.home.launch_settings(key),
        }
        .prepare(&launch.words)?,
    };
    if let Some(session) = shared.directory.find(|known| Some(known.key.as_str()) == key) {
        let started_with = launch::started_with(&launch.words, &launch.cwd, Some(launch.settings_folder.clone()));
        shared.directory.update(session.id, |known| known.started_with = started_with.into());
    }
    command.words.insert(0, program.to_string_lossy().into_owned());
    Ok(command)
}

pub fn shell(environment: &Environment) -> Vec<String> {
    vec![variable(environment, "SHELL").unwrap_or("/bin/sh").to_owned()]
}

pub fn fit((columns, rows): (u16, u16)) -> (u16, u16) {
    (columns.clamp(1, LARGEST_SIZE.0), rows.clamp(1, LARGEST_SIZE.1))
}

impl Server {
    pub(super) fn check_name(&self, name: &str) -> Result<()> {
        ensure!((1..=40).contains(&name.chars().count()), "a name has 1 to 40 characters");
        ensure!(crate::text::visible(name) == name, "a name cannot hold control or invisible characters");
        ensure!(
            self.shared.directory.find(|other| other.name == name).is_none(),
            "there is already a session named `{name}`"
        );
        Ok(())
    }

    pub(super) fn open_pane(&mut self, mut request: NewPane, placement: Placement) -> Result<PaneId> {
        ensure!(!self.ending, "the server is ending");
        request.name.as_deref().map(|name| self.check_name(name)).transpose()?;
        let cwd = request.cwd.canonicalize().ok().filter(|cwd| cwd.is_dir());
        request.cwd = cwd.with_context(|| format!("there is no folder {}", request.cwd.display()))?;
        if request.environment.is_empty() {
            request.environment = self.environment.clone();
        }
        let program = request.command.first().map(|program| folder_name(Path::new(program)));
        let name = request
            .name
            .clone()
            .or(request.worktree.clone())
            .or(program.filter(|program| program != "claude"))
            .unwrap_or_else(|| folder_name(&request.cwd));
        let identity = self.shared.directory.add(&name, &request.cwd);
        let room = self.place(identity.id, placement);
        let started =
            room.and_then(|room| self.start(&identity, &request, room.or(request.size).unwrap_or(DEFAULT_SIZE)));
        if let Err(error) = started {
            self.remove_pane(identity.id);
            return Err(error);
        }
        self.recent_folders.retain(|folder| *folder != request.cwd);
        self.recent_folders.insert(0, request.cwd);
        self.recent_folders.truncate(MOST_RECENT_FOLDERS);
        self.layout_changed();
        Ok(identity.id)
    }

    /// Puts a pane in the layout, and returns the size that it has there.
    pub(super) fn place(&mut self, id: PaneId, placement: Placement) -> Result<Option<(u16, u16)>> {
        let body = match placement {
            Placement::Tab(area) => {
                self.tabs.open(Node::Pane(id), 0);
                area
            }
            Placement::Split(tab, axis, area) => {
                let tab = self.tabs.get_mut(tab).context("the tab has gone")?;
                tab.split(axis, id);
                let body = tab
                    .geometry(area)
                    .slot(id)
                    .map(|slot| slot.body)
                    .filter(|body| body.width >= 4 && body.height >= 2);
                Some(body.context("there is no room for another split")?)
            }
        };
        Ok(body.map(|body| (body.width, body.height)))
    }

    /// Starts the program of a pane that has its identity and its place.
    pub(super) fn start(&mut self, identity: &Identity, request: &NewPane, size: (u16, u16)) -> Result<()> {
        let (home, cwd, size) = (&self.shared.home, &request.cwd, fit(size));
        let search_path = variable(&request.environment, "PATH").unwrap_or("/usr/bin:/bin");
        let mut environment = home.pane_environment(&request.environment, &identity.key, cwd);
        let launch = self.claude_launch(request)?;
        let prepare = |launch| claude_command(&self.shared, launch, search_path, Some(&identity.key));
        let prepared = launch.as_ref().map(prepare).transpose()?;
        let command = match &prepared {
            Some(prepared) => prepared.words.clone(),
            None => {
                let mut command = request.command.clone();
                find_program(&command[0], search_path, cwd)?;
                home.gate_typed_claude(&mut command, &mut environment)?;
                command
            }
        };
        let pty =
            Pty::spawn(&command, cwd, &environment, size).with_context(|| format!("cannot start {}", command[0]))?;
        let identity = self.shared.directory.update(identity.id, |identity| {
            identity.pane_process = Some(pty.pid);
            (identity.agent, identity.launched) = (launch.is_some().then_some(pty.pid), launch.is_some());
        });
        let identity = identity.context("the pane was closed")?;
        let mut terminal = Terminal::new(size.0, size.1, self.config.ui.history_lines);
        terminal.set_colours(self.colours);
        self.panes.insert(identity.id, Pane::new(pty, terminal));
        self.sessions.insert(identity.id, Session::new(&identity, cwd));
        if let Some((launch, prepared)) = launch.zip(prepared) {
            self.launched(&identity, launch, &prepared);
            self.in_background(|shared| shared.rulebook.warm_up(), |_, ()| {});
        }
        self.changed = true;
        Ok(())
    }

    /// `None` if the pane is for another program.
    fn claude_launch(&self, request: &NewPane) -> Result<Option<Launch>> {
        let configured = &self.config.claude.program(&self.shared.paths);
        let (program, mut words) = match request.command.split_first() {
            None => (configured, Vec::new()),
            Some((program, words)) if program == "claude" => (configured, words.to_vec()),
            Some((program, words)) if program == configured || Path::new(program).ends_with("claude") => {
                (program, words.to_vec())
            }
            Some(_) if request.prompt.is_some() => {
                bail!("a first prompt is for Claude Code; use `cube send` for another program")
            }
            Some(_) => return Ok(None),
        };
        if let Some(worktree) = &request.worktree {
            git::check_worktree_name(worktree)?;
            let in_repository = request.cwd.ancestors().any(|folder| folder.join(".git").exists());
            ensure!(in_repository, "a worktree needs a git repository, and {} is in none", request.cwd.display());
            words.insert(0, format!("--worktree={worktree}"));
        }
        if let Some(prompt) = &request.prompt {
            // A lone word such as `update` would be taken for a subcommand.
            words.extend(["--".into(), if prompt.contains(' ') { prompt.clone() } else { format!("{prompt} ") }]);
        }
        let settings_folder = self.claude_settings_folder(&request.environment, &request.cwd);
        Ok(Some(Launch { program: program.clone(), words, cwd: request.cwd.clone(), settings_folder }))
    }

    pub(super) fn claude_settings_folder(&self, environment: &Environment, cwd: &Path) -> PathBuf {
        launch::settings_folder(|name| variable(environment, name).map(str::to_owned), &self.shared.paths.home, cwd)
    }

    /// Opens Claude Code, or where it is not installed a shell that says how to get it.
    pub(super) fn open_claude_or_shell(&mut self, request: NewPane, placement: Placement) -> Result<PaneId> {
        let search_path = variable(&request.environment, "PATH").unwrap_or_default();
        if find_program(&self.config.claude.program(&self.shared.paths), search_path, &request.cwd).is_ok() {
            return self.open_pane(request, placement);
        }
        let id = self.open_pane(NewPane { command: shell(&request.environment), ..request }, placement)?;
        let note = format!(
            "Claude Code is not installed, so this is a shell. Get it with `{INSTALL_HINT}`, then type `claude`."
        );
        self.panes.entry(id).and_modify(|pane| pane.note(&note));
        Ok(id)
    }
}
