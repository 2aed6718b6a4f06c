//! Looks at a pane's screen and processes, for what no hook tells: an agent that came or went, and a shell's folder.

use std::path::PathBuf;

use super::Pane;
use crate::agent;
use crate::broker::{Gating, PaneView};
use crate::platform::process;
use crate::project::Project;
use crate::protocol::{PaneId, Screen};
use crate::server::processes;
use crate::server::shared::Shared;

/// The folder that a pane's foreground program is in.
pub fn live_folder(pane: &Pane) -> Option<PathBuf> {
    let pty = pane.pty()?;
    let folder = pty.foreground().and_then(process::folder).or_else(|| process::folder(pty.pid));
    folder.filter(|folder| folder.is_dir())
}

/// Follows the agents that a shell pane starts, and the shell's folder between them. Returns whether one has ended.
pub fn follow_foreground(shared: &Shared, id: PaneId, pane: &Pane) -> bool {
    let Some(pty) = pane.pty() else { return false };
    let known = shared.read_broker(|broker| {
        let entry = broker.directory().get(id).filter(|entry| !entry.agent_owns_pane())?;
        Some((entry.session.process, entry.session.location.cwd.clone()))
    });
    let Some((last_agent, last_folder)) = known else { return false };
    if last_agent.is_some_and(process::is_alive) {
        return false;
    }

    let folder = live_folder(pane).unwrap_or(last_folder);
    let branch = Project::of(&folder).branch();
    let shell_session = last_agent.map(|_| processes::new_session(&folder));
    shared.update_broker(|broker, now| {
        // A hook's thread may have entered the next agent meanwhile.
        let Some(session) = broker.directory().session(id).filter(|session| session.process == last_agent) else {
            return;
        };
        // An agent that is known only by its hooks says itself where it is.
        let is_shell = session.agent.is_none();
        if let Some(shell_session) = shell_session {
            broker.return_to_shell(id, shell_session, now);
        } else if is_shell {
            broker.set_folder(id, folder.clone());
            broker.set_branch(id, branch);
        }
    });
    if let Some(pid) = pty.foreground()
        && let Some(kind) = agent::of_process(pid)
    {
        processes::enter_agent(shared, kind, pid, &folder, Gating::Silent(shared.now().steady));
    }
    last_agent.is_some()
}

/// Tells the broker what an agent's screen shows, and types the key or the message that is due.
pub fn read_screen(shared: &Shared, id: PaneId, pane: &mut Pane) {
    let known = shared.read_broker(|broker| {
        let session = broker.directory().session(id)?;
        Some((session.agent?, session.process.filter(|_| session.may_be_typed_into())))
    });
    let Some((kind, recipient)) = known else { return };
    let agent = agent::of(kind);
    let screen = agent.read_screen(&pane.terminal.text());
    let view = recipient.map(|pid| view_of(pane, pid, screen));

    // The key comes first, so that a dialog which it closes is never put to the user.
    if let Some(keypress) =
        view.and_then(|view| shared.update_broker(|broker, now| broker.take_keypress(id, &view, now)))
    {
        _ = pane.type_bytes(agent.key_for(keypress));
        return;
    }
    shared.update_broker(|broker, now| broker.note_screen(id, &screen, now));
    if let Some(message) = view.and_then(|view| shared.update_broker(|broker, now| broker.take_message(id, &view, now)))
    {
        _ = pane.type_bytes(&agent.keystrokes(&message, screen.draft));
    }
}

fn view_of(pane: &Pane, agents_process: i32, screen: Screen) -> PaneView {
    let is_known_program = agent::is_agent(agents_process);
    let shows_editor = is_known_program && process::has_lent_terminal(agent::innermost(agents_process));
    PaneView {
        screen,
        takes_pastes: pane.terminal.bracketed_paste(),
        agent_reads_keys: process::in_foreground(agents_process) && !shows_editor,
        is_known_program,
    }
}
