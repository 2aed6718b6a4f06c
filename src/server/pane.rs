//! A pane's program and screen: its output, its input and its end.

use std::collections::VecDeque;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::WaitStatus;
use nix::unistd::Pid;
use terminput::Event;

use super::chores::Chore;
use super::{Environment, Server};
use crate::mux::{Activity, PaneId};
use crate::platform::process;
use crate::platform::pty::Pty;
use crate::terminal::{AgentStatus, Effect, Terminal};

/// What may wait for a program that does not read.
const MOST_INPUT_BYTES: usize = 16 << 20;
const LONGEST_FRAME: Duration = Duration::from_millis(500);
/// How long one pane's output may hold the loop. Some escapes cost a thousand times what text does.
const FEED_TIME: Duration = Duration::from_millis(4);
const SMALLEST_READ: usize = 128;
const INSPECT_AFTER: Duration = Duration::from_millis(400);
/// How long a program has to end after its hang-up.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Pane {
    /// `None` once the program has ended, if its last words are kept on screen.
    pub pty: Option<Pty>,
    pub terminal: Terminal,
    pub title: String,
    pub has_focus: bool,
    /// Kept only while a resume may yet fail and need a fresh start.
    pub relaunch_with: Option<Environment>,
    input: VecDeque<u8>,
    output_ended: bool,
    /// How much output it can take in within `FEED_TIME`, going by the last.
    appetite: usize,
}

impl Pane {
    pub fn new(pty: Pty, terminal: Terminal) -> Self {
        Self {
            pty: Some(pty),
            terminal,
            title: String::new(),
            has_focus: false,
            relaunch_with: None,
            input: VecDeque::new(),
            output_ended: false,
            appetite: 4096,
        }
    }

    pub fn type_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        ensure!(self.pty.is_some(), "its program has ended");
        ensure!(
            self.input.len() + bytes.len() <= MOST_INPUT_BYTES,
            "its program has 16 MB of input that it has not read"
        );
        self.input.extend(bytes);
        Ok(())
    }

    pub fn send_event(&mut self, event: &Event) -> Result<()> {
        self.type_bytes(&self.terminal.encode(event))
    }

    pub fn write_input(&mut self, context: &mut Context) {
        while let Some(pty) = self.pty.as_ref().filter(|_| !self.input.is_empty()) {
            match pty.poll_write(context, self.input.as_slices().0) {
                Poll::Pending => return,
                Poll::Ready(Ok(written)) if written < self.input.len() => drop(self.input.drain(..written)),
                Poll::Ready(_) => self.input = VecDeque::new(),
            }
        }
    }

    pub fn resize(&mut self, size: (u16, u16)) {
        if self.terminal.size() != size {
            self.terminal.resize(size.0, size.1);
            self.pty.as_ref().inspect(|pty| pty.resize(size));
        }
    }

    /// Prints a line of cube's own.
    pub fn note(&mut self, text: &str) {
        self.terminal.feed(format!("\x1b[0;2m[cube] {}\x1b[0m\r\n", crate::text::visible(text)).as_bytes());
    }
}

impl Server {
    /// `None` if there was nothing to read, else whether there may be more.
    pub(super) fn read_pane(&mut self, id: PaneId, context: &mut Context, scratch: &mut [u8]) -> Option<bool> {
        let pane = self.panes.get_mut(&id).filter(|pane| !pane.output_ended)?;
        let (pty, mut filled) = (pane.pty.as_ref()?, 0);
        let most = pane.appetite.min(scratch.len());
        let scratch = &mut scratch[..most];
        while filled < scratch.len() && !pane.output_ended {
            match pty.poll_read(context, &mut scratch[filled..]) {
                Poll::Ready(Ok(read @ 1..)) => filled += read,
                Poll::Ready(_) => pane.output_ended = true,
                Poll::Pending => break,
            }
        }
        (filled > 0).then(|| {
            self.feed(id, &scratch[..filled]);
            filled == scratch.len()
        })
    }

    fn feed(&mut self, id: PaneId, output: &[u8]) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let started = Instant::now();
        pane.terminal.feed(output);
        if started.elapsed() > FEED_TIME {
            pane.appetite = (output.len() / 4).max(SMALLEST_READ);
        } else if output.len() == pane.appetite {
            pane.appetite *= 2;
        }
        match pane.terminal.synchronizing() {
            true => self.chores.schedule(Chore::EndFrame(id), LONGEST_FRAME),
            false => self.chores.cancel(Chore::EndFrame(id)),
        }
        self.chores.schedule(Chore::Inspect(id), INSPECT_AFTER);
        self.screen_changed(id);
    }

    pub(super) fn end_frame(&mut self, id: PaneId) {
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.terminal.end_synchronized();
            self.screen_changed(id);
        }
    }

    fn screen_changed(&mut self, id: PaneId) {
        self.clients
            .values_mut()
            .filter(|client| client.shows(id))
            .for_each(|client| client.canvas.panes_changed = true);
        for effect in self.panes.get_mut(&id).map(|pane| pane.terminal.take_effects()).unwrap_or_default() {
            let Some(pane) = self.panes.get_mut(&id) else { return };
            match effect {
                Effect::Reply(reply) => _ = pane.type_bytes(&reply),
                Effect::Title(title) => pane.title = title,
                Effect::Bell => {
                    self.clients.values_mut().filter(|client| client.shows(id)).for_each(|client| client.emit(b"\x07"))
                }
                Effect::Clipboard(_) if !self.clients.values().any(|client| client.shows(id)) => {}
                Effect::Clipboard(text) => {
                    self.clients.values_mut().filter(|client| client.shows(id)).for_each(|client| client.copy(&text));
                    self.copied = text;
                }
                Effect::Notify(text) => {
                    let name = self.sessions.get(&id).map(|session| session.info.name.clone()).unwrap_or_default();
                    self.notify_clients(Some(id), &name, &text);
                }
                Effect::Agent(status) => self.agent_reported(id, status),
            }
        }
    }

    fn agent_reported(&mut self, id: PaneId, status: AgentStatus) {
        let has_no_hooks = self.sessions.get(&id).is_some_and(|session| session.info.ungated);
        let activity = match status {
            // Nothing else tells of its prompts.
            AgentStatus::Working if has_no_hooks => {
                self.give_up_on_text(id);
                Activity::Prompted
            }
            AgentStatus::Working => Activity::Working,
            AgentStatus::Blocked => Activity::Blocked,
            AgentStatus::Done => Activity::Finished,
            AgentStatus::Error => Activity::Failed,
            AgentStatus::Idle | AgentStatus::Clear => Activity::Resting,
        };
        self.dialog_showing(id, activity == Activity::Blocked);
        self.note_activity(id, activity);
    }

    pub(super) fn reap(&mut self, scratch: &mut [u8]) {
        let running = self.panes.values().filter_map(|pane| Some(pane.pty.as_ref()?.pid));
        for status in process::reap(&running.chain(self.dying.iter().copied()).collect::<Vec<_>>()) {
            let pid = status.pid().map(Pid::as_raw);
            self.dying.retain(|&dying| Some(dying) != pid);
            let owner = self
                .panes
                .iter()
                .find_map(|(id, pane)| Some((*id, pane.pty.as_ref().filter(|pty| Some(pty.pid) == pid)?)));
            let Some((id, pty)) = owner else { continue };
            let mut filled = 0;
            while let Ok(read @ 1..) = pty.read_now(&mut scratch[filled..]) {
                filled += read;
            }
            self.feed(id, &scratch[..filled]);
            self.program_ended(id, if let WaitStatus::Exited(_, code) = status { Some(code) } else { None });
        }
        self.finish_if_done();
    }

    /// `code` is `None` if a signal ended it.
    fn program_ended(&mut self, id: PaneId, code: Option<i32>) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.pty = None;
        self.cancel_all_of(id, "Its pane's program ended.");
        self.sessions.entry(id).and_modify(|session| session.outbox.clear());
        self.give_up_on_text(id);
        self.spare_layout_for_now();
        let own_claude = self.shared.directory.get(id).is_some_and(|identity| identity.is_own_pane());
        if code == Some(0) || !own_claude {
            return self.remove_pane(id);
        }
        if self.start_afresh(id) {
            return;
        }
        // What Claude Code said as it failed is worth reading.
        let how = code.map_or("was killed".into(), |code| format!("ended with status {code}"));
        let back =
            self.conversation_of(id).map(|id| format!(" `claude --resume {id}` brings it back.")).unwrap_or_default();
        self.shared.directory.update(id, |identity| (identity.agent, identity.pane_process) = (None, None));
        self.panes.entry(id).and_modify(|pane| pane.note(&format!("Claude Code {how}.{back} Enter closes this pane.")));
        self.note_activity(id, Activity::Failed);
        self.changed = true;
    }

    /// Closes a pane because the user said so.
    pub(super) fn close_pane(&mut self, id: PaneId) {
        self.remove_pane(id);
        self.layout_changed();
    }

    pub(super) fn remove_pane(&mut self, id: PaneId) {
        if let Some(pty) = self.panes.remove(&id).and_then(|pane| pane.pty) {
            _ = killpg(Pid::from_raw(pty.pid), Signal::SIGHUP);
            self.dying.push(pty.pid);
            self.chores.postpone(Chore::KillDying, GRACE);
        }
        self.history.browsers.remove(&id);
        self.tabs.remove(id);
        self.forget_session(id);
    }

    pub(super) fn kill_dying(&mut self) {
        // They are not reaped yet, so the ids are still theirs.
        self.dying.iter().for_each(|&pid| _ = killpg(Pid::from_raw(pid), Signal::SIGKILL));
    }
}
