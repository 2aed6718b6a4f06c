//! Submits text to a session: `cube send`, a reply from the phone, a retry.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use terminput::Event;

use super::Server;
use super::chores::Chore;
use super::shared::Shared;
use crate::agent::claude::prompt;
use crate::mux::PaneId;
use crate::platform::{process, tmux};

const MOST_WAITING_TEXTS: usize = 100;
/// Until then the screen may not show that a draft, put aside for the last text, has come back.
const SCREEN_SETTLES: Duration = Duration::from_millis(400);

pub fn send(shared: &Shared, name: &str, text: &str, as_prompt: bool) -> Result<()> {
    let (name, text) = (name.to_owned(), text.to_owned());
    let outside = shared.ask(move |server| -> Result<_> {
        let id = server.session_named(&name)?;
        let info = &server.sessions[&id].info;
        ensure!(
            !info.claude || !text.trim().is_empty(),
            "there is no text to send; a bare Enter could answer a dialog"
        );
        ensure!(info.claude || !as_prompt, "{name} is not running Claude Code");
        if !info.outside {
            return server.submit_text(id, text, as_prompt).map(|()| None);
        }
        ensure!(!server.has_dialog(id), "{name} is showing a dialog; answer that first");
        let (now, session) = (Instant::now(), server.sessions.get_mut(&id).context("it has ended")?);
        let turn = *session.typed_at.insert(session.typed_at.map_or(now, |last| now.max(last + SCREEN_SETTLES)));
        Ok(Some((id, session.info.pid, name, text, turn)))
    })??;
    let Some((id, pid, name, text, turn)) = outside else { return Ok(()) };
    std::thread::sleep(turn.saturating_duration_since(Instant::now()));
    let pane = pid
        .and_then(tmux::locate)
        .with_context(|| format!("{name} runs outside cube and tmux, where cube cannot type"))?;
    let screen = tmux::screen(&pane)?;
    ensure!(!prompt::shows_dialog(&screen), "{name} is showing a dialog; answer that first");
    // Whatever has replaced the box could take the Enter for a yes.
    ensure!(
        prompt::shows_input_box(&screen),
        "{name} is not reading the keyboard at its input box, so nothing was sent"
    );
    ensure!(
        !(as_prompt && prompt::in_shell_mode(&screen)),
        "{name} has a `!` in its input box, so text would run as a command"
    );
    let room = prompt::make_room(&screen).with_context(|| format!("{name} has an unsent draft in its input box"))?;
    let keys = [room, &keystrokes(&text, as_prompt)].concat();
    // The loop must know of the text before its hook comes.
    shared.post(move |server| server.await_turn(id, &text, as_prompt));
    tmux::send(&pane, &keys).inspect_err(|_| shared.post(move |server| server.give_up_on_text(id)))
}

fn keystrokes(text: &str, as_prompt: bool) -> Vec<u8> {
    if as_prompt { prompt::as_prompt(text) } else { prompt::as_typed(text) }
}

impl Server {
    fn has_dialog(&self, id: PaneId) -> bool {
        self.sessions.get(&id).is_some_and(|session| session.in_dialog)
            || self.queue.of_session(id).any(|(request, _)| request.dialog)
    }

    pub(super) fn submit_text(&mut self, id: PaneId, text: String, as_prompt: bool) -> Result<()> {
        let (session, pane) = self.sessions.get_mut(&id).zip(self.panes.get_mut(&id)).context("it has no pane")?;
        ensure!(pane.pty.is_some(), "its program has ended");
        if self.shared.directory.get(id).is_none_or(|identity| identity.agent.is_none()) {
            ensure!(!as_prompt, "{} is not running Claude Code", session.info.name);
            pane.send_event(&Event::Paste(text))?;
            return pane.type_bytes(b"\r");
        }
        ensure!(session.outbox.len() < MOST_WAITING_TEXTS, "too much text already waits for its prompt");
        session.outbox.push((text, as_prompt));
        self.changed = true;
        self.flush_outbox(id);
        Ok(())
    }

    fn await_turn(&mut self, id: PaneId, text: &str, as_prompt: bool) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        let patience = session.sent_text.typed(text, as_prompt);
        self.chores.postpone(Chore::GiveUpOnText(id), patience);
        self.changed = true;
    }

    pub(super) fn give_up_on_text(&mut self, id: PaneId) {
        if let Some(session) = self.sessions.get_mut(&id).filter(|session| session.sent_text.is_unheard()) {
            session.sent_text.give_up();
            self.layout_changed();
        }
    }

    /// Types what waits, once Claude Code has started and no dialog of its own could take the keys.
    pub(super) fn flush_outbox(&mut self, id: PaneId) {
        let has_dialog = self.has_dialog(id);
        let Some((session, pane)) = self.sessions.get_mut(&id).zip(self.panes.get_mut(&id)) else { return };
        let Some((_, as_prompt)) = session.outbox.first() else { return };
        if let Some(settled) = session.typed_at.map(|at| at + SCREEN_SETTLES).filter(|at| *at > Instant::now()) {
            return self.chores.schedule_at(Chore::Inspect(id), settled);
        }
        let started = (session.silent_since.is_none() && pane.terminal.bracketed_paste()) || session.info.ungated;
        let screen = pane.terminal.text(false);
        let agent = self.shared.directory.get(id).and_then(|identity| identity.agent);
        // With no hook to say that it has started, it may still be at one of its first questions.
        let may_be_starting = session.info.ungated && agent.is_some_and(process::is_claude);
        let needs_input_box = session.has_shown_input_box || may_be_starting;
        let is_covered = prompt::shows_dialog(&screen) || needs_input_box && !prompt::shows_input_box(&screen);
        let is_taken = has_dialog || is_covered || *as_prompt && prompt::in_shell_mode(&screen);
        // While Claude Code is suspended or showing an editor, the text would go to a shell or to that editor.
        let reads_keys =
            |agent| process::in_foreground(agent) && !(process::is_claude(agent) && process::has_lent_terminal(agent));
        if started
            && !is_taken
            && agent.is_some_and(reads_keys)
            && let Some(room) = prompt::make_room(&screen)
        {
            let (text, as_prompt) = session.outbox.remove(0);
            _ = pane.type_bytes(&[room, &keystrokes(&text, as_prompt)].concat());
            session.typed_at = Some(Instant::now());
            self.await_turn(id, &text, as_prompt);
        }
    }
}
