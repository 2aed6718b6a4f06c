//! Submits a message to a session, in a pane or in tmux. It waits for the loop, so it runs on another thread.

use anyhow::{Context, Result, ensure};

use crate::agent;
use crate::call::AgentKind;
use crate::platform::tmux;
use crate::protocol::{Draft, Keypress, Message, PaneId, SendAs};
use crate::server::shared::Shared;

struct Recipient {
    pane: PaneId,
    agent: Option<AgentKind>,
    process: Option<i32>,
    is_outside: bool,
}

pub fn send(shared: &Shared, name: &str, message: Message) -> Result<()> {
    let recipient = shared.read_broker(|broker| -> Result<_> {
        let entry = broker.directory().named(name)?;
        Ok(Recipient {
            pane: entry.id,
            agent: entry.session.agent,
            process: entry.session.process,
            is_outside: entry.is_outside(),
        })
    })?;
    if recipient.agent.is_some() {
        ensure!(!message.text.trim().is_empty(), "there is no text to send; a bare Enter could answer a dialog");
    } else {
        ensure!(message.send_as == SendAs::Typed, "{name} is not running an agent");
    }
    if recipient.is_outside {
        send_through_tmux(shared, name, &recipient, &message)
    } else {
        shared.ask(move |server| server.panes.submit(recipient.pane, message))?
    }
}

fn send_through_tmux(shared: &Shared, name: &str, recipient: &Recipient, message: &Message) -> Result<()> {
    let pane = recipient.pane;
    let wait = shared.update_broker(|broker, now| {
        ensure!(!broker.has_dialog(pane), "{name} is showing a dialog; answer that first");
        broker.book_typing(pane, now)
    })?;
    std::thread::sleep(wait);

    let terminal = recipient.process.map(agent::innermost).and_then(tmux::locate);
    let terminal = terminal.with_context(|| format!("{name} runs outside cube and tmux, where cube cannot type"))?;
    let agent = agent::of(recipient.agent.unwrap_or_default());
    let screen = agent.read_screen(&tmux::screen(&terminal)?);
    ensure!(!screen.shows_dialog, "{name} is showing a dialog; answer that first");
    // Whatever has replaced the box could take the Enter for a yes.
    ensure!(screen.shows_input_box, "{name} is not reading the keyboard at its input box, so nothing was sent");
    let would_run = message.send_as == SendAs::Prompt && screen.in_shell_mode;
    ensure!(!would_run, "{name} has a `!` in its input box, so text would run as a command");
    ensure!(screen.draft != Draft::InTheWay, "{name} has an unsent draft in its input box");

    // The broker must know of the text before its hook comes.
    shared.update_broker(|broker, now| broker.await_turn(pane, message, now));
    let sent = tmux::send(&terminal, &agent.keystrokes(message, screen.draft), agent::is_agent);
    if sent.is_err() {
        shared.update_broker(|broker, _| broker.give_up_on_turn(pane));
    }
    if sent.is_err() || !agent.profile().habits.needs_enter_apart {
        return sent;
    }
    std::thread::sleep(shared.update_broker(|broker, now| broker.book_typing(pane, now))?);
    let screen = agent.read_screen(&tmux::screen(&terminal)?);
    ensure!(screen.shows_input_box, "{name} has opened a dialog, so the text is in its input box, unsent");
    tmux::send(&terminal, agent.key_for(Keypress::Submit), agent::is_agent)
}
