//! The format of `layout.json`, and saving it as the layout changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Server;
use super::chores::Chore;
use super::saved_flags::SavedFlags;
use super::shared::Worker;
use crate::agent::claude::arguments::Arguments;
use crate::call::PermissionMode;
use crate::config::write_atomically;
use crate::mux::{Node, PaneId};
use crate::protocol::SessionState;
use crate::text::path::{self, ExactPath};

const FORMAT: u32 = 1;
const SAVE_AFTER: Duration = Duration::from_millis(50);
/// A shutdown may end the panes' programs before the server. It must not look as if the user had closed them.
const SHUTDOWN_TAKES: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    format: u32,
    pub tabs: Vec<SavedTab>,
    /// A pane that is not here is an audit browser.
    pub sessions: BTreeMap<PaneId, SavedSession>,
    pub last_focus: Option<PaneId>,
    recent_folders: Vec<ExactPath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedTab {
    /// A file may leave it out; its tabs then count from 0.
    #[serde(default)]
    pub number: u16,
    pub root: Node,
    pub focus: PaneId,
    pub zoomed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedSession {
    pub name: String,
    #[serde(with = "path")]
    pub cwd: PathBuf,
    pub claude: Option<SavedClaude>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedClaude {
    pub program: String,
    /// Without the first prompt, which must not run again. Saving moves them to `flags_file`.
    pub flags: Vec<String>,
    /// See [`SavedFlags`].
    #[serde(default)]
    pub flags_file: Option<PathBuf>,
    /// Where its settings and its conversation are.
    #[serde(default)]
    pub settings_folder: Option<ExactPath>,
    pub life: String,
    pub conversation: Option<String>,
    pub transcript: Option<PathBuf>,
    pub mode: Option<PermissionMode>,
    pub in_a_turn: bool,
}

pub struct Layouts {
    file: PathBuf,
    flags: SavedFlags,
    /// Read at start, and restored with the environment of the first client, as none is saved.
    pub to_restore: Option<Layout>,
    written: Option<Layout>,
    spared_until: Option<Instant>,
    writer: Worker,
}

impl Layouts {
    pub fn new(file: PathBuf, data_folder: &Path) -> Self {
        let flags = SavedFlags::new(data_folder, &file);
        Self { file, flags, to_restore: None, written: None, spared_until: None, writer: Worker::default() }
    }

    pub fn is_spared(&self) -> bool {
        self.spared_until.is_some_and(|until| Instant::now() < until)
    }

    pub fn discard(&mut self) {
        self.to_restore = None;
    }

    pub fn forget_what_was_written(&mut self) {
        self.written = None;
    }

    pub fn finish(&self) {
        self.writer.finish();
    }

    pub fn flags_of(&self, claude: &SavedClaude) -> Result<Vec<String>> {
        match &claude.flags_file {
            Some(name) => self.flags.read(name),
            None => Ok(claude.flags.clone()),
        }
    }

    /// There is no limit on its size: whatever was written must come back.
    fn read(&self) -> Result<Option<Layout>> {
        let text = match std::fs::read(&self.file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            text => text?,
        };
        let layout: Layout = serde_json::from_slice(&text)?;
        ensure!(layout.format == FORMAT, "it is from a newer cube");
        Ok(Some(layout))
    }
}

/// The flags go first and are cleared up last, so that a crash leaves no layout that names a missing file.
fn write(mut layout: Layout, file: &Path, flags: &SavedFlags) -> Result<()> {
    // One session's failure must not cost the others their place.
    let mut flags_written = Ok(());
    for claude in layout.sessions.values_mut().filter_map(|session| session.claude.as_mut()) {
        let words = std::mem::take(&mut claude.flags);
        if !words.is_empty() {
            let name = claude.flags_file.insert(flags.name(&claude.life));
            flags_written = flags_written.and(flags.write(name, &words));
        }
    }
    write_atomically(file, serde_json::to_vec_pretty(&layout)?)?;
    let in_use: Vec<_> =
        layout.sessions.values().filter_map(|session| session.claude.as_ref()?.flags_file.as_deref()).collect();
    flags.keep_only(&in_use);
    flags_written
}

impl Server {
    pub(super) fn read_layout(&mut self) {
        match self.layouts.read() {
            Ok(layout) => {
                let recent = layout.iter().flat_map(|layout| &layout.recent_folders);
                self.recent_folders = recent.map(|folder| folder.0.clone()).collect();
                self.layouts.to_restore = layout;
            }
            Err(error) => {
                let ending = format!("unread-{}", self.started_at.as_second());
                let kept = self.layouts.file.with_added_extension(&ending);
                self.layouts.flags.keep_aside(&ending);
                _ = std::fs::rename(&self.layouts.file, &kept);
                self.tell(format!("The saved layout could not be read ({error:#}). It is kept as {}", kept.display()));
            }
        }
    }

    pub(super) fn layout_changed(&mut self) {
        self.changed = true;
        let soon = Instant::now() + SAVE_AFTER;
        self.chores.schedule_at(Chore::SaveLayout, self.layouts.spared_until.map_or(soon, |until| until.max(soon)));
    }

    pub(super) fn spare_layout_for_now(&mut self) {
        self.layouts.spared_until = Some(Instant::now() + SHUTDOWN_TAKES);
        self.chores.postpone(Chore::SaveLayout, SHUTDOWN_TAKES);
    }

    pub(super) fn save_layout(&mut self) {
        if self.ending || self.layouts.to_restore.is_some() || !self.shared.home.owns_socket() {
            return;
        }
        let tabs = self.tabs.all();
        let layout = Layout {
            format: FORMAT,
            tabs: tabs
                .iter()
                .map(|tab| SavedTab {
                    number: tab.number,
                    root: tab.root.clone(),
                    focus: tab.focus,
                    zoomed: tab.zoomed,
                })
                .collect(),
            sessions: tabs
                .iter()
                .flat_map(|tab| tab.root.panes())
                .filter_map(|id| Some((id, self.saved_session(id)?)))
                .collect(),
            last_focus: self.last_focus,
            recent_folders: self.recent_folders.iter().cloned().map(ExactPath).collect(),
        };
        if self.layouts.written.replace(layout.clone()).as_ref() != Some(&layout) {
            let (file, shared) = (self.layouts.file.clone(), self.shared.clone());
            let flags = self.layouts.flags.clone();
            self.layouts.writer.run(move || {
                let saved = write(layout, &file, &flags);
                shared.post(|server| {
                    server.set_trouble("layout", saved.err().map(|error| format!("the layout is not saved: {error:#}")))
                });
            });
        }
    }

    fn saved_session(&self, id: PaneId) -> Option<SavedSession> {
        let (session, info) = (self.sessions.get(&id)?, self.describe(id)?);
        if let Some(unresumed) = &session.unresumed {
            return Some(SavedSession { name: info.name, ..unresumed.clone() });
        }
        let launch = session.launch.as_ref().filter(|launch| Arguments::parse(&launch.words).is_conversation());
        let claude = launch.zip(self.shared.directory.get(id)).map(|(launch, identity)| {
            let arguments = Arguments::parse(&launch.words);
            SavedClaude {
                program: launch.program.clone(),
                flags: arguments.for_relaunch(None, None),
                flags_file: None,
                settings_folder: Some(ExactPath(launch.settings_folder.clone())),
                life: identity.life,
                conversation: self.conversation_of(id),
                transcript: info.transcript,
                mode: info.mode,
                in_a_turn: info.state.in_a_turn() || info.state == SessionState::CutShort,
            }
        });
        Some(SavedSession { name: info.name, cwd: launch.map_or(info.cwd, |launch| launch.cwd.clone()), claude })
    }
}
