//! Joins `undo/` to the gate, the audit and the sessions. All of it runs off the event loop.

pub mod calls;
pub mod requests;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::shared::Job;
use crate::audit::{Audit, MOST_LISTED_CHANGES};
use crate::config::Paths;
use crate::undo::{Step, Undo};

pub struct UndoState {
    pub store: Undo,
    /// The conversations with a notice in the store, so that no other call has to look there.
    to_tell: Mutex<HashSet<String>>,
    /// How many undos are under way. The server does not end by itself during one.
    pub running: AtomicUsize,
}

impl UndoState {
    pub fn new(paths: Paths, audit: Arc<Audit>, jobs: UnboundedSender<Job>) -> Self {
        let listener = move |undo: &Undo, step: &Step, error: Option<&anyhow::Error>| {
            if let Err(error) = record_comparison(&audit, step, error) {
                tracing::warn!("{error:#}");
            }
            _ = jobs.send(tell_the_loop(undo, step));
        };
        Self { store: Undo::new(paths, Box::new(listener)), to_tell: Mutex::default(), running: AtomicUsize::new(0) }
    }
}

fn record_comparison(audit: &Audit, step: &Step, error: Option<&anyhow::Error>) -> Result<()> {
    if let Some(error) = error {
        let note = format!("what it changed could not be found: {error:#}");
        return audit.set_undo_note(step.call, step.id, Some(&note));
    }
    if step.changed_nothing() {
        return audit.drop_step(step.call, step.id);
    }
    let paths = step.changed_paths();
    let is_cut = paths.len() > MOST_LISTED_CHANGES;
    let cut_note = is_cut.then(|| format!("{MOST_LISTED_CHANGES} of its {} changes are listed", paths.len()));
    audit.set_changes(step.call, step.id, &step.session_id, &paths, step.warning().or(cut_note).as_deref())
}

fn tell_the_loop(undo: &Undo, step: &Step) -> Job {
    let session = step.session_id.clone();
    let has_committed = step.moved_a_branch();
    let files = undo.own_files(step).unwrap_or_default();
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
    Box::new(move |server| {
        server.history.note_change(&mut server.timers);
        server.shared.update_broker(|broker, _| {
            if has_committed {
                broker.forget_changed_files(&session);
            } else {
                broker.note_changed_files(&session, &files);
            }
        });
    })
}
