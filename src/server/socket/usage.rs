//! Counts what sessions spend, from their status lines and from their transcripts.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::agent;
use crate::broker::PaneEntry;
use crate::call::{AgentKind, SessionId, Transcript, Usage};
use crate::protocol::{HookEvent, PaneId};
use crate::server::shared::Shared;

/// Whose spending it is, copied out of the broker's lock.
struct Spender {
    id: SessionId,
    name: String,
    project: PathBuf,
}

impl Spender {
    fn of(entry: &PaneEntry) -> Self {
        let session = &entry.session;
        Self { id: session.id.clone(), name: entry.name.clone(), project: session.location.project.root.clone() }
    }

    fn count(&self, shared: &Shared, usage: &Usage) -> Result<()> {
        let record = |_| shared.audit.record_cost(usage, &self.name, &self.id, &self.project);
        let spent = usage.total_cost_usd.map(record).transpose()?;
        shared.update_broker(|broker, _| broker.set_usage(&self.id, spent, usage));
        shared.audit_changed();
        Ok(())
    }
}

/// `payload` is what the agent gives its status line.
pub fn count_reported(shared: &Shared, kind: AgentKind, key: Option<&str>, payload: &[u8]) -> Result<()> {
    let usage = agent::of(kind).decode_usage(payload)?;
    let spender = shared.read_broker(|broker| match key {
        Some(key) => broker.directory().with_key(key).map(Spender::of),
        None => broker.directory().with_conversation(&usage.conversation).map(Spender::of),
    });
    let spender = spender.context("its session is not known")?;
    shared.update_broker(|broker, _| broker.set_usage_limits(&spender.id, usage.limits.clone()));
    spender.count(shared, &usage)
}

/// A run without a status line has its total only in the transcript, which is read after `delay`.
pub fn count_saved(shared: &Arc<Shared>, agent: AgentKind, pane: PaneId, event: &HookEvent, delay: Duration) {
    let spender = shared.read_broker(|broker| broker.directory().get(pane).map(Spender::of));
    let (Some(spender), Some(file)) = (spender, event.transcript.clone()) else { return };
    let transcript = Transcript { agent, file, conversation: event.conversation.clone() };
    shared.spawn(move |shared| {
        std::thread::sleep(delay);
        if let Some(usage) = agent::of(agent).last_usage(&transcript) {
            _ = spender.count(shared, &usage);
        }
    });
}
