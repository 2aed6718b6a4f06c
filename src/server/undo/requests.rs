//! Previews and carries out the undos that a person asks for, from the command line or the screen.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;

use crate::audit::{Entry, Row, SessionRef, TimelineCall, UNDO_TOOL};
use crate::call::{
    Action, Call, ChangeKind, Class, Decision, Obstacle, OnObstacle, Origin, Outcome, RequestId, Responder, UndoItem,
    UndoReport, Verdict,
};
use crate::protocol::UndoTarget;
use crate::server::shared::Shared;
use crate::shell::redact::mask_file;
use crate::text::mask::mask;
use crate::text::{clip, count};
use crate::undo::{Author, Undoing};

const MOST_REPORTED_ITEMS: usize = 2000;
/// How many paths an agent is told of by name.
const MOST_NAMES_IN_A_NOTICE: usize = 20;
const NAME_COLUMNS: usize = 200;
const NO_LONGER_KEPT: &str = "the undo store no longer has it";

/// Keeps the server from ending by itself while it lives.
struct Running<'a>(&'a Shared);

impl<'a> Running<'a> {
    fn new(shared: &'a Shared) -> Self {
        shared.undo.running.fetch_add(1, SeqCst);
        Self(shared)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.undo.running.fetch_sub(1, SeqCst);
        // Whether the server is still used is looked at with each redraw.
        self.0.post(|server| server.clients.redraw());
    }
}

/// The calls of the session with this name that changed anything, newest first.
pub fn timeline(shared: &Shared, name: &str) -> Result<Vec<TimelineCall>> {
    let live = shared.read_broker(|broker| {
        let session = &broker.directory().named(name)?.session;
        let ids = SessionRef { id: session.id.clone(), conversation: session.conversation.clone() };
        anyhow::Ok((ids, session.agent.is_some(), session.location.project.worktree.clone()))
    });
    if let Ok((_, _, project)) = &live {
        shared.undo.store.compare(project, &shared.config().undo)?;
    }
    let session = match live {
        Ok((ids, true, _)) => ids,
        // Its agent has ended.
        other => match shared.audit.session_named(name)? {
            Some(ids) => ids,
            None => other?.0,
        },
    };
    shared.audit.timeline(&session)
}

/// What these calls changed, each under a line that names it.
pub fn diff(shared: &Shared, ids: &[RequestId]) -> Result<String> {
    let mut text = String::new();
    for row in rows(shared, ids)? {
        let what = match row.call.shell_command() {
            Some(command) => command.to_owned(),
            None if row.origin == Origin::Interactive => row.call.tool.clone(),
            None => format!("an undo, which {}", row.why),
        };
        text += &format!("@ Call {}: {}\n", row.id, clip(&what, NAME_COLUMNS));
        if let Some(note) = &row.changes.note {
            text += &format!("- Undo: {note}.\n");
        }
        text += &diff_of(shared, &row)?;
    }
    Ok(text)
}

pub fn diff_of(shared: &Shared, row: &Row) -> Result<String> {
    let Some(step) = row.changes.step else { return Ok(String::new()) };
    let diff = shared.undo.store.diff(step, &|path, text| mask_file(path, text, &row.parts))?;
    Ok(diff.unwrap_or_else(|| "The undo store no longer has its changes.\n".into()))
}

pub fn preview(shared: &Shared, target: &UndoTarget) -> Result<UndoReport> {
    let _running = Running::new(shared);
    let config = shared.config();
    let rows = rows_of(shared, target)?;
    let steps: Vec<_> = rows.iter().filter_map(|row| row.changes.step).collect();
    report(shared, &rows, &shared.undo.store.prepare(&steps, &config.undo)?)
}

/// With an obstacle and without force, it only reports.
pub fn carry_out(shared: &Shared, target: &UndoTarget, on_obstacle: OnObstacle, by: Responder) -> Result<UndoReport> {
    let _running = Running::new(shared);
    let config = shared.config();
    let rows = rows_of(shared, target)?;
    let steps: Vec<_> = rows.iter().filter_map(|row| row.changes.step).collect();
    let undoing = shared.undo.store.prepare(&steps, &config.undo)?;
    let mut report = report(shared, &rows, &undoing)?;
    if report.has_obstacles() && on_obstacle == OnObstacle::Stop {
        return Ok(report);
    }
    if !undoing.changes_nothing() {
        undoing.get_ready()?;
        report.row = Some(restore(shared, &rows, &undoing, by)?);
        tell_agents(shared, &rows, &report)?;
    }
    shared.audit.mark_undone(&report.calls)?;
    shared.audit_changed();
    Ok(report)
}

/// Newest first.
fn rows_of(shared: &Shared, target: &UndoTarget) -> Result<Vec<Row>> {
    let mut ids = match target {
        UndoTarget::Calls(ids) => ids.clone(),
        UndoTarget::LastTurn { session } => {
            let mut calls = timeline(shared, session)?;
            calls.retain(|call| !call.is_an_undo && !call.is_undone);
            let turn = calls.first().with_context(|| format!("{session} has no turn left that changed anything"))?.turn;
            calls.iter().filter(|call| call.turn == turn).map(|call| call.id).collect()
        }
    };
    ensure!(!ids.is_empty(), "no call was named");
    ids.sort_unstable_by(|one, other| other.cmp(one));
    ids.dedup();
    rows(shared, &ids)
}

fn rows(shared: &Shared, ids: &[RequestId]) -> Result<Vec<Row>> {
    ids.iter().map(|&id| shared.audit.get(id)?.ok_or_else(|| anyhow!("call {id} is not in the audit"))).collect()
}

fn report(shared: &Shared, rows: &[Row], undoing: &Undoing) -> Result<UndoReport> {
    let mut report = UndoReport { notes: undoing.notes(), ..UndoReport::default() };
    for row in rows {
        report.calls.push(row.id);
        if row.changes.step.is_some_and(|step| undoing.includes(step)) {
            continue;
        }
        // Preparing the undo may just have found that it changed nothing.
        let row = shared.audit.get(row.id)?.unwrap_or_else(|| row.clone());
        match why_not_kept(&row) {
            Some(why) => report.items.push(UndoItem {
                name: format!("call {}", row.id),
                change: ChangeKind::Changed,
                obstacle: Some(Obstacle::Impossible(why)),
            }),
            None => report.notes.push(format!("Call {} changed nothing that undo covers.", row.id)),
        }
    }
    report.items.extend(undoing.items());
    // What is impossible decides how the undo ends, so it must be among those that are listed.
    report.items.sort_by_key(|item| match item.obstacle {
        Some(Obstacle::Impossible(_)) => 0,
        Some(Obstacle::Conflict(_)) => 1,
        None => 2,
    });
    report.unlisted = report.items.len().saturating_sub(MOST_REPORTED_ITEMS);
    report.items.truncate(MOST_REPORTED_ITEMS);
    Ok(report)
}

/// `None` if the call has nothing to undo.
fn why_not_kept(row: &Row) -> Option<String> {
    let changes = &row.changes;
    if changes.step.is_some() {
        let never_kept = changes.note.clone().filter(|_| !changes.is_known);
        return Some(never_kept.unwrap_or_else(|| NO_LONGER_KEPT.into()));
    }
    let may_have_run = row.outcome.as_ref().is_some_and(Outcome::may_run);
    let may_have_written = may_have_run && row.class != Class::Read && !changes.is_known;
    may_have_written.then(|| "undo did not follow it".into())
}

/// Returns the undo's own row, which is committed before anything is touched.
fn restore(shared: &Shared, rows: &[Row], undoing: &Undoing, by: Responder) -> Result<RequestId> {
    let newest = &rows[0];
    let id = record(shared, rows, by)?;
    let conversation = newest.conversation.clone().unwrap_or_default();
    let step =
        undoing.begin(Author { call: id, session_id: newest.session_id.clone(), conversation, call_id: None })?;

    let calls: Vec<_> = rows.iter().map(|row| row.id.to_string()).collect();
    let way_out = format!("`cube undo {}` finishes it, and `cube undo {id}` reverses it", calls.join(" "));
    // This is what the row goes on saying if the server is killed.
    let cut_short = format!("it was cut short; {way_out}");
    shared.audit.set_changes(id, step.id, &step.session_id, &step.changed_paths(), Some(&cut_short))?;

    let restored = undoing.carry_out();
    shared.audit_changed();
    if let Err(error) = restored {
        _ = shared.audit.set_result(id, false);
        bail!("the undo stopped part of the way: {error:#}. Nothing is lost: {way_out}");
    }
    shared.audit.set_undo_note(id, step.id, None)?;
    shared.audit.set_result(id, true)?;
    Ok(id)
}

fn record(shared: &Shared, rows: &[Row], by: Responder) -> Result<RequestId> {
    let newest = &rows[0];
    let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
    let reason = format!("puts back what {} changed", count(ids.len(), "call"));
    let call = Call { tool: UNDO_TOOL.into(), input: json!({ "calls": ids }), cwd: newest.project.clone() };
    let verdict = Verdict {
        action: Action::Allow,
        class: Class::Update,
        confidence: 1.0,
        reason: reason.clone(),
        rule: None,
        responder: by,
        needs_person: false,
        advice_if_denied: None,
        stays_with_agent: false,
        confinement: None,
        parts: Vec::new(),
        effects: Vec::new(),
    };
    shared.release.recover()?;
    shared.audit.record(&Entry {
        session: &newest.session,
        agent: None,
        session_id: &newest.session_id,
        conversation: newest.conversation.as_deref(),
        tool_use_id: None,
        project: &newest.project,
        origin: Origin::Batch,
        mode: None,
        call: &call,
        verdict: &verdict,
        outcome: Some(&Outcome::new(Decision::Approved, by, reason)),
        took: Duration::ZERO,
    })
}

fn tell_agents(shared: &Shared, rows: &[Row], report: &UndoReport) -> Result<()> {
    let done = report.items.iter().filter(|item| !matches!(item.obstacle, Some(Obstacle::Impossible(_))));
    let names: Vec<_> = done.map(|item| format!("{:?}", clip(&item.name, NAME_COLUMNS))).collect();
    let named = &names[..names.len().min(MOST_NAMES_IN_A_NOTICE)];
    let more = if named.len() < names.len() { ", and more" } else { "" };
    let is_redo = rows.iter().all(|row| row.origin != Origin::Interactive);
    let what = if is_redo { "reversed an earlier undo" } else { "undone some of your earlier tool calls" };
    let notice = format!(
        "The user has {what} with cube. These have been put back as they were: {}{more}. \
         Read them again before you rely on them, and do not repeat undone work unless the user asks.",
        named.join(", ")
    );

    let mut conversations: Vec<_> = rows.iter().filter_map(|row| row.conversation.clone()).collect();
    conversations.sort();
    conversations.dedup();
    for conversation in conversations {
        shared.undo.store.leave_notice(&conversation, &mask(&notice))?;
        shared.undo.to_tell.lock().insert(conversation);
    }
    Ok(())
}
