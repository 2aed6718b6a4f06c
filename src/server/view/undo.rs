//! Opens a session's timeline and an undo's preview, and starts the undo that is confirmed there.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::dialogs::Purpose;
use super::{Client, View, tasks};
use crate::call::{OnObstacle, RequestId, Responder};
use crate::protocol::{PaneId, UndoTarget};
use crate::server::shared::Shared;
use crate::server::undo::requests;
use crate::text::count;
use crate::ui::dialog::{Body, Dialog};
use crate::ui::timeline::Timeline;
use crate::ui::undo_preview::UndoPreview;

pub fn open_timeline(view: &View, client: &mut Client, pane: PaneId) -> Result<()> {
    let name = view.panes.name_of(pane).context("In the audit browser, u undoes the call that is chosen.")?;
    let title = format!("Undo in {name}");
    let read = move |shared: &Arc<Shared>| {
        let calls = requests::timeline(shared, &name)?;
        ensure!(!calls.is_empty() || shared.config().undo.enabled, "Undo is off: see undo.enabled in the settings.");
        ensure!(!calls.is_empty(), "{name} has not changed anything yet.");
        Ok(calls)
    };
    tasks::wait_for(view.shared, client, title.clone(), read, |view, client, calls| {
        let timeline = Timeline::new(calls);
        load_diff(view, client, &timeline);
        (Dialog::new(title, Body::Timeline(Box::new(timeline))), Purpose::Timeline)
    });
    Ok(())
}

pub fn load_diff(view: &View, client: &Client, timeline: &Timeline) {
    let calls = timeline.chosen();
    let theme = client.canvas.theme(view.settings.theme()).clone();
    let read = move |shared: &Arc<Shared>| requests::diff(shared, &calls).unwrap_or_else(|error| format!("{error:#}"));
    tasks::latest_only(view.shared, client, read, move |client, diff| {
        if let Some((Dialog { body: Body::Timeline(timeline), .. }, _)) = &mut client.dialog {
            timeline.show_diff(&theme, diff);
        }
    });
}

pub fn open_preview(view: &View, client: &mut Client, calls: Vec<RequestId>) {
    if calls.is_empty() {
        client.say("That has been undone already.");
        return;
    }
    let title = format!("Undo {}?", count(calls.len(), "call"));
    let target = UndoTarget::Calls(calls);
    let previewed = target.clone();
    let read = move |shared: &Arc<Shared>| requests::preview(shared, &previewed);
    tasks::wait_for(view.shared, client, title.clone(), read, |view, client, report| {
        let preview = UndoPreview::new(&report, client.canvas.theme(view.settings.theme()));
        (Dialog::new(title, Body::UndoPreview(preview)), Purpose::Undo(target))
    });
}

pub fn carry_out(view: &View, client: &Client, target: UndoTarget, on_obstacle: OnObstacle) {
    // On a guest's machine, that id would mean another call.
    let is_for_guest = client.only_pane.is_some();
    tasks::and_tell(view.shared, client, move |shared| {
        let report = requests::carry_out(shared, &target, on_obstacle, Responder::Overlay)?;
        let was_stopped = report.has_obstacles() && on_obstacle == OnObstacle::Stop;
        ensure!(!was_stopped, "Something has changed since the preview, so nothing was touched.");
        Ok(match report.row {
            Some(_) if report.has_impossible_items() => "Undone, but for what cannot be put back.".into(),
            Some(_) if is_for_guest => "Undone. The timeline reverses this.".into(),
            Some(row) => format!("Undone. `cube undo {row}` or the timeline reverses this."),
            None => "Nothing was put back.".into(),
        })
    });
}
