//! The panes and the tabs that hold them: opening them, moving their bytes, and seeing their programs end.

mod browsers;
mod choosing;
mod inspect;
pub mod launch;
mod pane;
mod sending;
mod versions;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Context;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::WaitStatus;
use nix::unistd::Pid;
use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};
use terminput::Event;

pub use self::browsers::Browsers;
pub use self::choosing::choose;
use self::pane::{HandedPane, Output};
pub use self::pane::{Pane, Restored};
pub use self::sending::send;
use super::environment::{Environment, shell};
use super::processes::{folder_name, new_session};
use super::shared::Shared;
use crate::agent::{self, Invocation, Profile};
use crate::broker::{Activity, Place, Session};
use crate::mux::{Axis, Node, TabId, Tabs};
use crate::platform::handover::Passing;
use crate::platform::{process, random_key};
use crate::protocol::{Message, NewPane, PaneId, Progress, SendAs, SessionInfo};
use crate::terminal::{AgentStatus, Effect, HostColours, Terminal};
use crate::text::path::ExactPath;
use crate::ui::keys::Key;

pub const DEFAULT_SIZE: (u16, u16) = (120, 40);
const LARGEST_SIZE: (u16, u16) = (1000, 500);
const SMALLEST_SPLIT: (u16, u16) = (4, 2);
/// How long a program has to end after its hang-up.
pub const HANG_UP_GRACE: Duration = Duration::from_secs(2);
/// A flood is cheapest in large pieces, as what scrolls off within one is never drawn.
pub const LARGEST_READ: usize = 64 << 10;
const MOST_RECENT_FOLDERS: usize = 20;
const MOST_CLOSED_NAMES: usize = 512;

pub fn fit((columns, rows): (u16, u16)) -> (u16, u16) {
    (columns.clamp(1, LARGEST_SIZE.0), rows.clamp(1, LARGEST_SIZE.1))
}

/// A pane out of sight gets a short read, so that a key waits for little, unless nobody is there to press one.
pub fn hidden_share(scratch: &mut [u8], is_watched: bool) -> &mut [u8] {
    let share = if is_watched { LARGEST_READ / 16 } else { LARGEST_READ / 4 };
    &mut scratch[..share]
}

#[derive(Clone, Copy)]
pub enum Placement {
    /// In a tab of its own in its project's workspace, about to be shown in this area, if any.
    Tab(Option<Rect>),
    /// In a tab of its own, in the same workspace as this one.
    TabBeside(TabId, Rect),
    Split(TabId, Axis, Rect),
    /// In no tab, but over one, in this area.
    Popup(Rect),
    /// In no tab, and never shown.
    Background,
}

/// What the rest of the server must hear of.
#[derive(Debug, PartialEq)]
pub enum PaneEvent {
    /// `is_in_frame`: the program has begun a synchronized frame, and has not ended it.
    Output {
        pane: PaneId,
        is_in_frame: bool,
    },
    Bell(PaneId),
    Copied(PaneId, String),
    Notification {
        pane: PaneId,
        title: String,
        text: String,
    },
    /// A program, or an agent in a shell, ended though the user closed nothing.
    ProgramEnded,
    /// A program was told to end, and may ignore that.
    HungUp,
    LayoutChanged,
    Redraw,
}

pub struct Panes {
    shared: Arc<Shared>,
    panes: BTreeMap<PaneId, Pane>,
    browsers: Browsers,
    tabs: Tabs,
    in_background: Vec<PaneId>,
    last_focus: Option<PaneId>,
    /// Newest first.
    recent_folders: Vec<PathBuf>,
    /// Of the client that attached last, for panes that no client asked for.
    environment: Environment,
    colours: HostColours,
    /// The hidden pane that was read last.
    last_hidden_read: PaneId,
    /// Programs that were hung up on, and have not ended yet.
    dying: Vec<i32>,
    /// The names and keys of the panes that closed last, newest first.
    closed_names: VecDeque<String>,
    is_closed: bool,
    events: Vec<PaneEvent>,
}

#[derive(Serialize, Deserialize)]
pub struct HandedPanes {
    panes: BTreeMap<PaneId, HandedPane>,
    browsers: Vec<PaneId>,
    tabs: Tabs,
    #[serde(default)]
    in_background: Vec<PaneId>,
    last_focus: Option<PaneId>,
    recent_folders: Vec<ExactPath>,
    environment: Environment,
    colours: HostColours,
    dying: Vec<i32>,
    closed_names: VecDeque<String>,
}

impl Panes {
    pub fn new(shared: Arc<Shared>, recent_folders: Vec<PathBuf>) -> Self {
        Self {
            shared,
            panes: BTreeMap::new(),
            browsers: Browsers::default(),
            tabs: Tabs::default(),
            in_background: Vec::new(),
            last_focus: None,
            recent_folders,
            environment: std::env::vars_os().collect(),
            colours: HostColours::default(),
            last_hidden_read: 0,
            dying: Vec::new(),
            closed_names: VecDeque::new(),
            is_closed: false,
            events: Vec::new(),
        }
    }

    pub fn hand_over(&self, passing: &mut Passing) -> HandedPanes {
        HandedPanes {
            panes: self.panes.iter().map(|(id, pane)| (*id, pane.hand_over(passing))).collect(),
            browsers: self.browsers.ids(),
            tabs: self.tabs.clone(),
            in_background: self.in_background.clone(),
            last_focus: self.last_focus,
            recent_folders: self.recent_folders.iter().cloned().map(ExactPath).collect(),
            environment: self.environment.clone(),
            colours: self.colours,
            dying: self.dying.clone(),
            closed_names: self.closed_names.clone(),
        }
    }

    pub fn take_over(&mut self, handed: HandedPanes) {
        self.panes = handed.panes.into_iter().map(|(id, pane)| (id, Pane::take_over(pane))).collect();
        for id in handed.browsers {
            self.browsers.add(id);
        }
        self.tabs = handed.tabs;
        self.tabs.fill_in_workspaces(|root| project_of(&self.shared, root));
        self.in_background = handed.in_background;
        self.last_focus = handed.last_focus;
        self.recent_folders = handed.recent_folders.into_iter().map(|folder| folder.0).collect();
        self.environment = handed.environment;
        self.set_colours(handed.colours);
        self.dying = handed.dying;
        self.closed_names = handed.closed_names;
        // The timers that the last server had set for them are gone.
        for (id, pane) in &self.panes {
            self.events.push(PaneEvent::Output { pane: *id, is_in_frame: pane.terminal.synchronizing() });
        }
        self.events.extend([PaneEvent::HungUp, PaneEvent::LayoutChanged]);
    }

    pub fn take_events(&mut self) -> Vec<PaneEvent> {
        std::mem::take(&mut self.events)
    }

    pub fn get(&self, id: PaneId) -> Option<&Pane> {
        self.panes.get(&id)
    }

    pub fn get_mut(&mut self, id: PaneId) -> Option<&mut Pane> {
        self.panes.get_mut(&id)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (PaneId, &mut Pane)> {
        self.panes.iter_mut().map(|(id, pane)| (*id, pane))
    }

    pub fn browsers_mut(&mut self) -> &mut Browsers {
        &mut self.browsers
    }

    pub fn tabs(&self) -> &Tabs {
        &self.tabs
    }

    /// The layout is then drawn and saved again.
    pub fn change_tabs(&mut self) -> &mut Tabs {
        self.events.push(PaneEvent::LayoutChanged);
        &mut self.tabs
    }

    /// Leaves the layout empty, for a server that is ending and is not to bring it back.
    pub fn forget_tabs(&mut self) {
        self.tabs = Tabs::default();
    }

    pub fn last_focus(&self) -> Option<PaneId> {
        self.last_focus
    }

    pub fn set_last_focus(&mut self, pane: Option<PaneId>) {
        self.last_focus = pane;
        if let Some(tab) = pane.and_then(|pane| self.tabs.holding(pane)).map(|tab| tab.id) {
            self.tabs.note_shown(tab);
        }
    }

    pub fn recent_folders(&self) -> &[PathBuf] {
        &self.recent_folders
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn set_environment(&mut self, environment: Environment) {
        self.environment = environment;
    }

    pub fn set_colours(&mut self, colours: HostColours) {
        self.colours = colours;
        for pane in self.panes.values_mut() {
            pane.terminal.set_colours(colours);
        }
    }

    // The sessions in them.

    pub fn id_named(&self, name: &str) -> Result<PaneId> {
        self.shared.read_broker(|broker| Ok(broker.directory().named(name)?.id))
    }

    pub fn name_of(&self, id: PaneId) -> Option<String> {
        self.shared.read_broker(|broker| Some(broker.directory().get(id)?.name.clone()))
    }

    /// Those in panes in the order of their tabs, then those in the background, then those outside.
    pub fn sessions(&self) -> Vec<(PaneId, SessionInfo)> {
        let in_order =
            self.tabs.all().iter().flat_map(|tab| tab.root.panes()).chain(self.in_background.iter().copied());
        self.shared.read_broker(|broker| broker.describe_all(in_order))
    }

    /// As [`Self::sessions`], each in the folder that it is in at this moment.
    pub fn list_sessions(&self) -> Vec<SessionInfo> {
        let located = |(id, info): (PaneId, SessionInfo)| SessionInfo { cwd: self.folder_of(id, &info), ..info };
        self.sessions().into_iter().map(located).collect()
    }

    /// An agent says where it is. Any other program is looked at.
    pub fn folder_of(&self, id: PaneId, info: &SessionInfo) -> PathBuf {
        let shell = self.get(id).filter(|_| !info.has_agent());
        shell.and_then(inspect::live_folder).unwrap_or_else(|| info.cwd.clone())
    }

    /// Runs shortly after a pane has written something.
    pub fn inspect(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        if inspect::follow_foreground(&self.shared, id, pane) {
            self.events.push(PaneEvent::ProgramEnded);
        }
        inspect::read_screen(&self.shared, id, pane);
    }

    /// Another program gets the text at once. An agent gets it once its prompt is free.
    pub fn submit(&mut self, id: PaneId, message: Message) -> Result<()> {
        let name = self.name_of(id).unwrap_or_default();
        let pane = self.panes.get_mut(&id).context("it has no pane")?;
        ensure!(pane.pty().is_some(), "its program has ended");
        let agent = self.shared.read_broker(|broker| broker.directory().session(id)?.process);
        if agent.is_none() {
            ensure!(message.send_as == SendAs::Typed, "{name} is not running an agent");
            pane.send_event(&Event::Paste(message.text))?;
            return pane.type_bytes(b"\r");
        }
        self.shared.update_broker(|broker, _| broker.queue_message(id, message))?;
        inspect::read_screen(&self.shared, id, pane);
        Ok(())
    }

    /// Presses keys at once, whatever the pane shows.
    pub fn send_keys(&mut self, name: &str, keys: &[String]) -> Result<()> {
        let id = self.id_named(name)?;
        let pane = self.panes.get_mut(&id).with_context(|| format!("{name} runs outside cube, so it takes no keys"))?;
        for word in keys {
            match word.parse::<Key>() {
                Ok(key) => pane.send_event(&key.pressed())?,
                Err(_) => pane.type_bytes(word.as_bytes())?,
            }
        }
        Ok(())
    }

    /// A pane that has closed lately counts as done, since a short program may end before a script waits for it.
    pub fn progress_of(&self, names: &[String]) -> Result<Vec<Progress>> {
        let progress = |name: &String| {
            let pane = match self.id_named(name) {
                Err(_) if self.closed_names.contains(name) => return Ok(Progress::ENDED),
                pane => pane?,
            };
            Ok(self.shared.read_broker(|broker| broker.progress(pane)).unwrap_or(Progress::ENDED))
        };
        names.iter().map(progress).collect()
    }

    // Opening.

    pub fn open(&mut self, mut request: NewPane, placement: Placement) -> Result<PaneId> {
        if let Some(name) = &request.name {
            self.shared.read_broker(|broker| broker.directory().check_name(name))?;
        }
        request.cwd = request.cwd.canonicalize().unwrap_or(request.cwd);
        self.open_as(&name_for(&request), request, placement)
    }

    /// Opens a pane under this name, or the first free one like it.
    pub fn open_as(&mut self, name: &str, mut request: NewPane, placement: Placement) -> Result<PaneId> {
        ensure!(!self.is_closed, "the server is ending");
        let cwd = request.cwd.canonicalize().ok().filter(|cwd| cwd.is_dir());
        request.cwd = cwd.with_context(|| format!("there is no folder {}", request.cwd.display()))?;
        if request.environment.is_empty() {
            request.environment = self.environment.clone();
        }

        let id = self.register(name, new_session(&request.cwd));
        let started = self.place(id, placement).and_then(|room| {
            let size = room.or(request.size).unwrap_or(DEFAULT_SIZE);
            self.start(id, &request, size)
        });
        if let Err(error) = started {
            self.remove(id);
            return Err(error);
        }
        self.recent_folders.retain(|folder| *folder != request.cwd);
        self.recent_folders.insert(0, request.cwd);
        self.recent_folders.truncate(MOST_RECENT_FOLDERS);
        self.events.push(PaneEvent::LayoutChanged);
        Ok(id)
    }

    /// Opens the default agent, or else another that is installed, or else a shell that says how to get one.
    pub fn open_agent_or_shell(&mut self, request: NewPane, placement: Placement) -> Result<PaneId> {
        if !launch::installed_agents(&self.shared, &request.environment, &request.cwd).is_empty() {
            return self.open(request, placement);
        }
        let id = self.open(NewPane { command: shell(&request.environment), ..request }, placement)?;
        let Profile { kind, install_hint, .. } = agent::default().profile();
        let command = kind.command();
        self.note(
            id,
            &format!(
                "{kind} is not installed, so this is a shell. Get it with `{install_hint}`, then type `{command}`."
            ),
        );
        Ok(id)
    }

    /// Makes an audit browser, which is in no tab yet.
    pub fn add_browser(&mut self) -> PaneId {
        let id = self.shared.update_broker(|broker, _| broker.spare_id());
        self.browsers.add(id);
        id
    }

    pub fn open_browser(&mut self, placement: Placement) -> Result<PaneId> {
        let id = self.add_browser();
        if let Err(error) = self.place(id, placement) {
            self.remove(id);
            return Err(error);
        }
        Ok(id)
    }

    /// Gives an id to another host's session, and a tab in this workspace if it has a pane.
    pub fn add_remote(&mut self, workspace: Option<&Path>) -> PaneId {
        let id = self.shared.update_broker(|broker, _| broker.spare_id());
        if let Some(workspace) = workspace {
            self.change_tabs().open(workspace, Node::Pane(id), 0);
        }
        id
    }

    /// Moves another host's pane from the tab that it was given into a split, if there is room for that.
    pub fn move_remote(&mut self, id: PaneId, placement: Placement) {
        let Some(workspace) = self.tabs.workspace_of(id).map(Path::to_owned) else { return };
        if !matches!(placement, Placement::Split(..)) {
            return;
        }
        self.change_tabs().remove(id);
        if self.place(id, placement).is_err() {
            self.tabs.remove(id);
            self.tabs.open(&workspace, Node::Pane(id), 0);
        }
    }

    /// Opens a copy of a pane's conversation.
    pub fn fork(&mut self, original: PaneId, mut environment: Environment, placement: Placement) -> Result<PaneId> {
        let session = self.shared.read_broker(|broker| broker.describe(original)).unwrap_or_default();
        let launch = self.shared.read_broker(|broker| broker.directory().session(original)?.launch.clone());
        let has_begun = session.transcript.is_some_and(|transcript| transcript.exists());
        let conversation = session.conversation.filter(|_| has_begun);
        let (launch, conversation) =
            launch.zip(conversation).context("This pane has had no turn of its own to fork from.")?;
        let agent = agent::of(launch.agent);
        let arguments = agent.for_fork(&launch.words, &conversation, session.mode);
        let arguments = arguments.with_context(|| format!("{} cannot fork a conversation.", launch.agent))?;
        let command = [vec![launch.program], arguments].concat();
        launch::point_at_settings(&self.shared, agent, &mut environment, &launch.settings_folder, &launch.cwd);
        let request = NewPane { cwd: launch.cwd, command, environment, ..NewPane::default() };
        self.open_as(&session.name, request, placement)
    }

    /// Gives a pane its id, name and key. It has no place and no program yet.
    pub fn register(&self, name: &str, session: Session) -> PaneId {
        let key = random_key();
        self.shared.update_broker(|broker, now| broker.add(name, key, Place::Pane { program: None }, session, now))
    }

    /// Starts the program of a pane that is registered.
    pub fn start(&mut self, id: PaneId, request: &NewPane, size: (u16, u16)) -> Result<()> {
        let size = fit(size);
        let started = launch::start(&self.shared, id, request, size)?;
        if started.is_agent {
            self.shared.spawn(|shared| shared.rulebook.warm_up());
        }
        let mut terminal = Terminal::new(size.0, size.1, self.shared.config().ui.history_lines);
        terminal.set_colours(self.colours);
        self.panes.insert(id, Pane::new(Some(started.pty), terminal));
        Ok(())
    }

    /// Prints a line of cube's own in a pane.
    pub fn note(&mut self, id: PaneId, text: &str) {
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.note(text);
            self.events.push(PaneEvent::Redraw);
        }
    }

    /// Gives a tab to each pane that nobody could otherwise reach, such as the popup of a client that has gone.
    pub fn adopt_strays(&mut self, is_popup: impl Fn(PaneId) -> bool) {
        let is_stray =
            |id: &PaneId| self.tabs.workspace_of(*id).is_none() && !self.in_background.contains(id) && !is_popup(*id);
        for id in self.panes.keys().copied().filter(is_stray).collect::<Vec<_>>() {
            self.give_tab(id);
        }
    }

    /// Gives a tab to a pane that ran in the background.
    pub fn bring_forward(&mut self, id: PaneId) {
        if self.in_background.extract_if(.., |other| *other == id).count() > 0 {
            self.give_tab(id);
        }
    }

    fn give_tab(&mut self, id: PaneId) {
        let root = Node::Pane(id);
        let workspace = project_of(&self.shared, &root).unwrap_or_default();
        self.change_tabs().open(&workspace, root, 0);
    }

    /// Puts a pane in the layout, and returns the size that it has there.
    fn place(&mut self, id: PaneId, placement: Placement) -> Result<Option<(u16, u16)>> {
        let body = match placement {
            Placement::Tab(area) => {
                self.give_tab(id);
                area
            }
            Placement::TabBeside(tab, area) => {
                let workspace = self.tabs.get(tab).context("the tab has gone")?.workspace.clone();
                self.tabs.open(&workspace, Node::Pane(id), 0);
                Some(area)
            }
            Placement::Popup(area) => Some(area),
            Placement::Background => {
                self.in_background.push(id);
                None
            }
            Placement::Split(tab, axis, area) => {
                let tab = self.tabs.get_mut(tab).context("the tab has gone")?;
                tab.split(axis, id);
                let body = tab.geometry(area).slot(id).map(|slot| slot.body);
                let has_room = |body: &Rect| body.width >= SMALLEST_SPLIT.0 && body.height >= SMALLEST_SPLIT.1;
                Some(body.filter(has_room).context("there is no room for another split")?)
            }
        };
        Ok(body.map(|body| (body.width, body.height)))
    }

    // Moving bytes.

    pub fn write_input(&mut self, context: &mut Context) {
        for pane in self.panes.values_mut() {
            pane.write_input(context);
        }
    }

    /// Returns whether there is more to read.
    pub fn read_visible(
        &mut self,
        is_visible: impl Fn(PaneId) -> bool,
        context: &mut Context,
        scratch: &mut [u8],
    ) -> bool {
        let visible: Vec<_> = self.panes.keys().copied().filter(|id| is_visible(*id)).collect();
        let mut has_more = false;
        for id in visible {
            has_more |= self.read(id, context, scratch) == Output::MoreToCome;
        }
        has_more
    }

    /// Reads the next hidden pane that has output, taking them in turn. Returns whether there was one.
    pub fn read_one_hidden(
        &mut self,
        is_visible: impl Fn(PaneId) -> bool,
        context: &mut Context,
        scratch: &mut [u8],
    ) -> bool {
        let mut hidden: Vec<_> = self.panes.keys().copied().filter(|id| !is_visible(*id)).collect();
        let already_read = hidden.partition_point(|id| *id <= self.last_hidden_read);
        hidden.rotate_left(already_read);
        for id in hidden {
            if self.read(id, context, scratch) != Output::None {
                self.last_hidden_read = id;
                return true;
            }
        }
        false
    }

    /// Shows a synchronized frame that its program has taken too long to end.
    pub fn end_frame(&mut self, id: PaneId) {
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.terminal.end_synchronized();
            self.screen_changed(id);
        }
    }

    fn read(&mut self, id: PaneId, context: &mut Context, scratch: &mut [u8]) -> Output {
        let output = self.panes.get_mut(&id).map_or(Output::None, |pane| pane.read_output(context, scratch));
        if output != Output::None {
            self.screen_changed(id);
        }
        output
    }

    fn screen_changed(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        self.events.push(PaneEvent::Output { pane: id, is_in_frame: pane.terminal.synchronizing() });
        for effect in pane.terminal.take_effects() {
            self.on_effect(id, effect);
        }
    }

    fn on_effect(&mut self, id: PaneId, effect: Effect) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        match effect {
            Effect::Reply(reply) => _ = pane.type_bytes(&reply),
            Effect::Title(title) => pane.title = title,
            Effect::Bell => self.events.push(PaneEvent::Bell(id)),
            Effect::Clipboard(text) => self.events.push(PaneEvent::Copied(id, text)),
            Effect::Notify(text) => {
                let title = self.name_of(id).unwrap_or_default();
                self.events.push(PaneEvent::Notification { pane: id, title, text });
            }
            Effect::Agent(status) => {
                self.shared.update_broker(|broker, now| broker.terminal_reported(id, activity_of(status), now));
            }
        }
    }

    // Ending.

    /// Closes a pane because the user said so.
    pub fn close(&mut self, id: PaneId) {
        self.remove(id);
        self.events.push(PaneEvent::LayoutChanged);
    }

    pub fn close_named(&mut self, name: &str) -> Result<()> {
        let id = self.id_named(name)?;
        ensure!(self.panes.contains_key(&id), "{name} runs outside cube, so cube does not end it");
        self.close(id);
        Ok(())
    }

    /// Closes every pane, and opens no more.
    pub fn close_all(&mut self) {
        self.is_closed = true;
        for id in self.panes.keys().copied().collect::<Vec<_>>() {
            self.remove(id);
        }
    }

    pub fn remove(&mut self, id: PaneId) {
        let pane = self.panes.remove(&id);
        if let Some(pid) = pane.as_ref().and_then(Pane::pid) {
            _ = killpg(Pid::from_raw(pid), Signal::SIGHUP);
            self.dying.push(pid);
            self.events.push(PaneEvent::HungUp);
        }
        let names = self
            .shared
            .read_broker(|broker| broker.directory().get(id).map(|entry| [entry.name.clone(), entry.key.clone()]));
        for name in names.into_iter().flatten() {
            self.closed_names.push_front(name);
        }
        self.closed_names.truncate(MOST_CLOSED_NAMES);
        self.browsers.remove(id);
        self.in_background.retain(|other| *other != id);
        self.tabs.remove(id);
        self.shared.update_broker(|broker, now| broker.remove(id, now));
    }

    pub fn has_dying(&self) -> bool {
        !self.dying.is_empty()
    }

    pub fn kill_dying(&self) {
        // They are not reaped yet, so the ids are still theirs.
        for pid in &self.dying {
            _ = killpg(Pid::from_raw(*pid), Signal::SIGKILL);
        }
    }

    /// Collects the programs that have ended.
    pub fn reap(&mut self, scratch: &mut [u8]) {
        let children: Vec<_> = self.panes.values().filter_map(Pane::pid).chain(self.dying.iter().copied()).collect();
        for status in process::reap(&children) {
            let Some(pid) = status.pid().map(Pid::as_raw) else { continue };
            self.dying.retain(|dying| *dying != pid);
            let Some((&id, pane)) = self.panes.iter_mut().find(|(_, pane)| pane.pid() == Some(pid)) else { continue };
            pane.read_last_words(scratch);
            self.screen_changed(id);
            self.program_ended(id, status);
        }
    }

    fn program_ended(&mut self, id: PaneId, status: WaitStatus) {
        if self.in_background.contains(&id) && !matches!(status, WaitStatus::Exited(_, 0)) {
            let screen = self.get(id).map(|pane| pane.terminal.text()).unwrap_or_default();
            let name = self.name_of(id).unwrap_or_default();
            self.shared.tell(format!("{name} failed. {}", screen.lines().last().unwrap_or_default()));
        }
        let own_agent = self.shared.update_broker(|broker, now| {
            let owned = broker.directory().get(id).filter(|entry| entry.agent_owns_pane());
            let agent = owned.and_then(|entry| entry.session.agent);
            broker.program_ended(id, now);
            agent
        });
        self.events.push(PaneEvent::ProgramEnded);
        let (kind, how) = match (own_agent, status) {
            (None, _) | (_, WaitStatus::Exited(_, 0)) => return self.remove(id),
            (Some(kind), WaitStatus::Exited(_, code)) => (kind, format!("ended with status {code}")),
            (Some(kind), _) => (kind, "was killed".into()),
        };
        if self.start_afresh(id) {
            return;
        }
        // What the agent said as it failed is worth reading, so the pane stays.
        let conversation = self.shared.read_broker(|broker| conversation_of(broker.directory().session(id)?));
        let way_back = launch::resume_hint(agent::of(kind), conversation.as_deref());
        self.note(id, &format!("{kind} {how}.{way_back} Enter closes this pane."));
        self.shared.update_broker(|broker, now| broker.note_activity(id, Activity::Failed, now));
    }

    /// Starts a restored agent again without its conversation, if it could not find that. Says whether it did.
    fn start_afresh(&mut self, id: PaneId) -> bool {
        let Some(pane) = self.panes.get_mut(&id) else { return false };
        let Some(Restored::Resuming(environment)) = pane.restored.take() else { return false };
        let unheard_launch = self.shared.read_broker(|broker| {
            let session = broker.directory().session(id)?;
            session.launch.clone().filter(|_| session.conversation.is_none())
        });
        let Some(launch) = unheard_launch else { return false };
        let agent = agent::of(launch.agent);
        // After any other failure the conversation is still there, and stays saved for the next start.
        if !agent.lost_its_conversation(&pane.terminal.text()) {
            return false;
        }
        let size = pane.terminal.size();
        let command = [vec![launch.program], agent.for_relaunch(&launch.words, None, None)].concat();
        let request = NewPane { cwd: launch.cwd, command, environment, ..NewPane::default() };
        if self.start(id, &request, size).is_err() {
            return false;
        }
        let name = self.name_of(id).unwrap_or_default();
        self.shared.tell(format!("{name} starts afresh: its conversation could not be resumed."));
        true
    }
}

/// The project of the first session in a tab. `None` for an audit browser alone.
pub fn project_of(shared: &Shared, tab: &Node) -> Option<PathBuf> {
    let root_of =
        |pane| shared.read_broker(|broker| Some(broker.directory().session(pane)?.location.project.root.clone()));
    tab.panes().into_iter().find_map(root_of)
}

/// A resumed session has its conversation even before its agent has started.
pub fn conversation_of(session: &Session) -> Option<String> {
    if session.conversation.is_some() {
        return session.conversation.clone();
    }
    let launch = session.launch.as_ref()?;
    match agent::of(launch.agent).invocation(&launch.words) {
        Invocation::Conversation { resumes } => resumes,
        Invocation::Utility | Invocation::Unattended => None,
    }
}

/// An agent's pane is named after its worktree or its folder, and any other after its program.
fn name_for(request: &NewPane) -> String {
    let program = request.command.first().map(|program| folder_name(Path::new(program)));
    let other_program = program.filter(|program| agent::all().all(|agent| agent.profile().kind.command() != program));
    let chosen = request.name.clone().or(request.worktree.clone());
    chosen.or(other_program).unwrap_or_else(|| folder_name(&request.cwd))
}

fn activity_of(status: AgentStatus) -> Activity {
    match status {
        AgentStatus::Working => Activity::Working,
        AgentStatus::Blocked => Activity::Blocked,
        AgentStatus::Done => Activity::Finished,
        AgentStatus::Error => Activity::Failed,
        AgentStatus::Idle | AgentStatus::Clear => Activity::Resting,
    }
}
