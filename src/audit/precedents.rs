//! Finds what people decided about calls like a given one.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

use super::overview::BY_PEOPLE;
use super::store::Store;
use super::{Row, query};
use crate::call::{Call, Operation, RequestId};
use crate::shell::redact::mask_call;

/// How many of the latest answers are looked through.
const LOOKBACK: usize = 2000;

struct Candidate {
    id: RequestId,
    likeness: usize,
}

pub fn find(store: &Store, call: &Call, limit: usize) -> Result<Vec<Row>> {
    // The stored summaries are masked, so this one must be too if they are to match.
    let summary = mask_call(call).summary();
    store.read(|connection| {
        let mut candidates = answered_by_people(connection, call, &summary)?;
        candidates.retain(|candidate| candidate.likeness > 0);
        candidates.sort_unstable_by_key(|candidate| Reverse((candidate.likeness, candidate.id)));
        candidates.truncate(limit);
        query::get_all(connection, candidates.iter().map(|candidate| candidate.id))
    })
}

/// The latest calls of the same tool that a person approved or denied.
fn answered_by_people(connection: &Connection, call: &Call, summary: &str) -> Result<Vec<Candidate>> {
    let mut select = connection.prepare(&format!(
        "SELECT id, command FROM (
            SELECT id, command, tool, decision FROM calls INDEXED BY answers WHERE {BY_PEOPLE}
            ORDER BY time DESC LIMIT {LOOKBACK}
         ) WHERE tool = ? AND decision IN ('approved', 'denied')"
    ))?;
    let candidates = select.query_map([&call.tool], |row| {
        let other_summary = row.get_ref(1)?.as_str()?;
        Ok(Candidate { id: row.get(0)?, likeness: likeness(call, summary, other_summary) })
    })?;
    Ok(candidates.collect::<Result<_, _>>()?)
}

/// How alike a call's summary is to another's. It is 0 for calls that have nothing to do with each other.
fn likeness(call: &Call, summary: &str, other: &str) -> usize {
    if call.shell_command().is_some() {
        return shared_leading_pieces(summary, other, ' ');
    }
    let is_same = summary == other;
    if summary.starts_with('/') {
        let is_in_same_folder = Path::new(summary).parent() == Path::new(other).parent();
        return usize::from(is_in_same_folder) + usize::from(is_same);
    }
    if matches!(call.operation(), Operation::Fetch { .. }) {
        let pieces_before_host = "https://".matches('/').count();
        return shared_leading_pieces(summary, other, '/').saturating_sub(pieces_before_host);
    }
    1 + usize::from(is_same)
}

fn shared_leading_pieces(one: &str, other: &str, separator: char) -> usize {
    let pairs = one.split(separator).zip(other.split(separator));
    pairs.take_while(|(piece, other_piece)| piece == other_piece).count()
}
