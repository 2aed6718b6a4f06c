//! Does what the keys after the prefix ask for.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use terminput::{Event, KeyCode};

use super::Server;
use super::admission::{Asker, admit};
use super::client::Client;
use super::opening::{Placement, shell};
use crate::call::{Call, Origin};
use crate::mux::{Axis, Node, PaneId};
use crate::protocol::{NewPane, Presence, SessionState};
use crate::ui::actions::Command;
use crate::ui::copy_mode::CopyMode;

const TRY_AGAIN: &str = "Your last turn was cut short. I am here now, so please try again.";

impl Server {
    pub(super) fn command(&mut self, client: &mut Client, command: Command) -> Result<()> {
        client.dialog.take_if(|_| command != Command::Overlay);
        self.layout_changed();
        let area = self.regions(client).panes;
        let tab = self.tabs.get_mut(client.tab).context("there is no tab")?;
        let (focus, geometry) = (tab.focus, tab.root.geometry(area));
        match command {
            Command::NextPane => tab.focus_on(tab.pane_after(1)),
            Command::LastPane => tab.focus_on(tab.previous_focus),
            Command::Focus(direction) => tab.focus_on(geometry.neighbour(focus, direction).unwrap_or(focus)),
            Command::Resize(direction, cells) => tab.root.nudge(area, focus, direction, cells),
            Command::Swap(step) => tab.swap_with(tab.pane_after(step)),
            Command::Zoom => tab.zoomed = !tab.zoomed && geometry.slots.len() > 1,
            Command::EvenOut => tab.root.even_out(),
            Command::MoveTab(step) => self.tabs.shift(client.tab, step),
            Command::BreakPane => {
                self.tabs.remove(focus);
                client.go_to(self.tabs.open(Node::Pane(focus), 0).id);
            }
            Command::NextTab => client.go_to(self.tabs.after(client.tab, 1).unwrap_or(client.tab)),
            Command::PreviousTab => client.go_to(self.tabs.after(client.tab, -1).unwrap_or(client.tab)),
            Command::LastTab => client.go_to(self.tabs.get(client.previous_tab).context("There is no last tab.")?.id),
            Command::Tab(number) => {
                client
                    .go_to(self.tabs.numbered(number.into()).with_context(|| format!("There is no tab {number}."))?.id);
            }
            Command::NewClaude => self.open_here(client, true, None)?,
            Command::NewShell => self.open_here(client, false, None)?,
            Command::SplitClaude(axis) => self.open_here(client, true, Some(axis))?,
            Command::SplitShell(axis) => self.open_here(client, false, Some(axis))?,
            Command::Audit => self.open_browser(client, None)?,
            Command::AuditSplit => self.open_browser(client, Some(Axis::Stacked))?,
            Command::NewSession => self.ask_for_session(client),
            Command::Picker => self.pick_session(client),
            Command::Rename => self.ask_for_name(client, focus)?,
            Command::ClosePane => self.close_or_ask(client, vec![focus]),
            Command::CloseTab => self.close_or_ask(client, geometry.slots.iter().map(|slot| slot.pane).collect()),
            Command::Help => self.show_help(client),
            Command::Costs => self.show_costs(client),
            Command::Diff => self.show_diff(client, focus)?,
            Command::CopyMode | Command::PageUp => {
                let pane = self.panes.get(&focus).context("The audit browser scrolls by itself.")?;
                client.copy_modes.insert(focus, CopyMode::new(&pane.terminal));
                if pane.terminal.alternate_screen() {
                    client.say("This program keeps its own history: leave copy mode, and use the wheel or PageUp.");
                }
                if command == Command::PageUp {
                    self.pane_event(client, focus, &Event::Key(KeyCode::PageUp.into()))?;
                }
            }
            Command::Paste => {
                ensure!(!self.copied.is_empty(), "Nothing has been copied yet.");
                self.pane_event(client, focus, &Event::Paste(self.copied.clone()))?;
            }
            Command::Overlay => ensure!(client.keyboard.overlay.enter(&self.queue.items), "No request is waiting."),
            Command::LongestWaiting => {
                self.show(client, self.longest_waiting().context("No session is waiting for you.")?)
            }
            Command::Retry => self.retry(client, focus)?,
            Command::Away if self.presence == Presence::Away => self.set_presence(Presence::Auto),
            Command::Away => self.set_presence(Presence::Away),
            Command::Sidebar => client.sidebar = Some(!client.sidebar.unwrap_or(self.config.sidebar.show)),
            Command::SampleRequest => {
                let cwd = self.current_folder(client);
                let (asker, call) =
                    (Asker::program("sample", Origin::Batch, &cwd), Call::shell("ls && touch sample.txt", cwd));
                self.for_client(client.id, |shared| match admit(shared, asker, Arc::new(call), None)?.0.outcome {
                    Some(outcome) => {
                        Ok(format!("Your settings decided the sample without asking: {}.", outcome.decision))
                    }
                    None => Ok("This request is a sample: nothing runs, whatever you answer.".into()),
                });
            }
            Command::Detach => client.leave("detached; `cube` attaches again"),
        }
        Ok(())
    }

    pub(super) fn current_folder(&self, client: &Client) -> std::path::PathBuf {
        // Where Claude Code was started, not where its agent has wandered.
        let started_in = |pane| Some(self.sessions.get(&pane)?.launch.as_ref()?.cwd.clone());
        let here = self.focus(client).and_then(|pane| started_in(pane).or_else(|| self.folder_of(pane)));
        let mut candidates = here.into_iter().chain(self.recent_folders.iter().cloned());
        candidates.find(|folder| folder.is_dir()).unwrap_or_else(|| self.shared.paths.home.clone())
    }

    pub(super) fn placement(&self, client: &Client, split: Option<Axis>) -> Placement {
        let area = self.regions(client).panes;
        split.map_or(Placement::Tab(Some(area)), |axis| Placement::Split(client.tab, axis, area))
    }

    fn open_here(&mut self, client: &mut Client, claude: bool, split: Option<Axis>) -> Result<()> {
        let request =
            NewPane { cwd: self.current_folder(client), environment: client.environment.clone(), ..NewPane::default() };
        let placement = self.placement(client, split);
        let pane = match claude {
            true => self.open_claude_or_shell(request, placement)?,
            false => self.open_pane(NewPane { command: shell(&client.environment), ..request }, placement)?,
        };
        self.show(client, pane);
        Ok(())
    }

    pub(super) fn add_browser(&mut self) -> PaneId {
        let id = self.shared.directory.spare_id();
        self.history.browsers.insert(id, Default::default());
        id
    }

    fn open_browser(&mut self, client: &mut Client, split: Option<Axis>) -> Result<()> {
        let id = match self.history.browsers.keys().next().filter(|_| split.is_none()) {
            Some(open) => *open,
            None => {
                let id = self.add_browser();
                self.place(id, self.placement(client, split)).inspect_err(|_| self.remove_pane(id))?;
                id
            }
        };
        self.show(client, id);
        Ok(())
    }

    /// The focused session if it has stalled, or else the first that has.
    fn retry(&mut self, client: &Client, focus: PaneId) -> Result<()> {
        let stalled = self.describe_all().into_iter().filter(|(_, info)| {
            info.claude && matches!(info.state, SessionState::TimedOut | SessionState::CutShort | SessionState::Error)
        });
        let Some((_, info)) = stalled.min_by_key(|(id, _)| *id != focus) else { bail!("No session has timed out.") };
        self.for_client(client.id, move |shared| {
            super::sending::send(shared, &info.key, TRY_AGAIN, true)
                .map(|()| format!("Asked {} to try again.", info.name))
        });
        Ok(())
    }
}
