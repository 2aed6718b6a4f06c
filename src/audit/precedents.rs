//! Finds what people decided about calls like a given one.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use super::overview::BY_PEOPLE;
use super::{Audit, Row, query};
use crate::call::{Call, Operation};
use crate::shell::redact::mask_call;

/// How many of the latest answers are looked through.
const LOOKBACK: usize = 2000;

impl Audit {
    /// Calls of the same tool that a person approved or denied: the most alike first, and the newest among equals.
    /// Commands are alike in their leading words, files in their folder, and addresses in their host.
    pub fn precedents(&self, call: &Call, limit: usize) -> Result<Vec<Row>> {
        let summary = mask_call(call).summary();
        self.store.read(|connection| {
            let mut select = connection.prepare(&format!(
                "SELECT id, command FROM (
                    SELECT id, command, tool, decision FROM calls INDEXED BY answers WHERE {BY_PEOPLE}
                    ORDER BY time DESC LIMIT {LOOKBACK}
                 ) WHERE tool = ? AND decision IN ('approved', 'denied')"
            ))?;
            let scored = select.query_map([&call.tool], |row| {
                Ok(Reverse((likeness(call, &summary, row.get_ref(1)?.as_str()?), row.get::<_, i64>(0)?)))
            })?;
            let mut scored = scored.collect::<Result<Vec<_>, _>>()?;
            scored.sort_unstable();
            let alike = scored.into_iter().filter(|Reverse((likeness, _))| *likeness > 0).take(limit);
            alike.filter_map(|Reverse((_, id))| query::get(connection, id).transpose()).collect()
        })
    }
}

/// 0 for calls that have nothing to do with each other.
fn likeness(call: &Call, one: &str, other: &str) -> usize {
    let shared = |separator| one.split(separator).zip(other.split(separator)).take_while(|(a, b)| a == b).count();
    if call.shell_command().is_some() {
        shared(' ')
    } else if one.starts_with('/') {
        usize::from(Path::new(one).parent() == Path::new(other).parent()) + usize::from(one == other)
    } else if matches!(call.operation(), Operation::Fetch { .. }) {
        shared('/').saturating_sub("https://".matches('/').count())
    } else {
        1 + usize::from(one == other)
    }
}
