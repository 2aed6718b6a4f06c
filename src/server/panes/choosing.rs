//! Chooses an option in a dialog that only a pane shows. It waits for the loop, so it runs on another thread.
//!
//! The pointer is moved one step at a time, and Enter is pressed only while the screen shows it on the wanted option.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use terminput::{Event, KeyCode};

use super::Panes;
use crate::agent;
use crate::audit::Entry;
use crate::call::{Call, Decision, Outcome, Responder};
use crate::protocol::{PaneId, ShownDialog};
use crate::server::shared::Shared;

/// What the audit calls a choice in such a dialog.
const DIALOG_TOOL: &str = "Dialog";
const GONE: &str = "That dialog has gone.";
const LOOK_EVERY: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(5);

/// `from` is the machine at which the user chose, if that is not this one.
pub fn choose(shared: &Shared, pane: PaneId, dialog: &ShownDialog, option: usize, from: Option<String>) -> Result<()> {
    record(shared, pane, dialog, option, from)?;
    let deadline = Instant::now() + PATIENCE;
    let mut pressed_at = None;
    while Instant::now() < deadline {
        let dialog = dialog.clone();
        let pointer =
            shared.ask(move |server| step(&server.shared, &mut server.panes, pane, &dialog, option, pressed_at))??;
        if pointer == option {
            return Ok(());
        }
        pressed_at = Some(pointer);
        thread::sleep(LOOK_EVERY);
    }
    bail!("The dialog did not take the keys, so answer it in its pane.")
}

/// A choice may be an approval, so it is in the audit before any key is pressed.
fn record(shared: &Shared, pane: PaneId, dialog: &ShownDialog, option: usize, from: Option<String>) -> Result<()> {
    let location =
        shared.read_broker(|broker| Some(broker.directory().session(pane)?.location.clone())).context(GONE)?;
    let requester = shared.read_broker(|broker| broker.requester_in(pane, location.project)).context(GONE)?;
    let choice = dialog.options.get(option).context(GONE)?;
    let call = Arc::new(Call {
        tool: DIALOG_TOOL.into(),
        input: json!({"choice": choice, "dialog": dialog.text}),
        cwd: location.cwd,
    });
    let verdict = Arc::new(shared.rulebook.decide(&call, &requester.caller, &shared.config()));
    let outcome = Outcome { from, ..Outcome::new(Decision::Approved, Responder::Overlay, choice) };
    let entry = Entry {
        session: &requester.name,
        agent: requester.agent(),
        session_id: &requester.caller.session_id,
        conversation: requester.conversation.as_deref(),
        tool_use_id: None,
        project: &requester.caller.project.root,
        origin: requester.origin,
        mode: None,
        call: &call,
        verdict: &verdict,
        outcome: Some(&outcome),
        took: Duration::ZERO,
    };
    shared.release.admit(&entry, &call, &verdict).context("Nothing was chosen")?;
    shared.audit_changed();
    Ok(())
}

/// Presses the next key, unless the one that was pressed at `pressed_at` has yet to show. Returns where the pointer was.
fn step(
    shared: &Shared,
    panes: &mut Panes,
    pane: PaneId,
    wanted: &ShownDialog,
    option: usize,
    pressed_at: Option<usize>,
) -> Result<usize> {
    let kind =
        shared.read_broker(|broker| broker.directory().session(pane)?.agent.filter(|_| broker.waits_in_dialog(pane)));
    let (kind, pane) = kind.zip(panes.get_mut(pane)).context(GONE)?;
    let (dialog, pointer) = agent::of(kind).read_dialog(&pane.terminal.text());
    ensure!(dialog == *wanted, "The dialog has changed, so nothing was chosen.");
    let pointer = pointer.context("That dialog has no options.")?;
    let key = match pointer.cmp(&option) {
        _ if pressed_at == Some(pointer) => return Ok(pointer),
        std::cmp::Ordering::Less => KeyCode::Down,
        std::cmp::Ordering::Greater => KeyCode::Up,
        std::cmp::Ordering::Equal => KeyCode::Enter,
    };
    pane.send_event(&Event::Key(key.into()))?;
    Ok(pointer)
}
