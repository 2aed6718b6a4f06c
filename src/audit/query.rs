//! Finds calls in the history, in a time that depends on how many are asked for and not on how many there are.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::index::{self, FILTERS, FilterValues, SEARCHED_TEXT};
use super::search::Search;
use super::store::Store;
use super::{Row, Standing};
use crate::call::{Class, RequestId, Responder};
use crate::text::Named;

/// Streaming reads this many calls from each snapshot, so that a slow consumer never holds one open.
const CHUNK: usize = 200;
/// Any of a search's tokens will do to narrow it, and a pasted page of them would only be slow.
const MAX_QUERY_TOKENS: usize = 32;

/// A call must meet every condition that is set.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    /// Terms that each start a word of the command, tool, session, rule or reason.
    pub search: String,
    pub session: Option<String>,
    /// The project's root.
    pub project: Option<PathBuf>,
    pub tool: Option<String>,
    pub class: Option<Class>,
    pub decision: Option<Standing>,
    pub responder: Option<Responder>,
    pub since: Option<Timestamp>,
    /// Calls at this very time are left out.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    NewestFirst,
    OldestFirst,
}

pub fn page(store: &Store, filter: &Filter, before: Option<RequestId>, limit: usize) -> Result<Vec<Row>> {
    let highest_id = before.map_or(i64::MAX, |id| id.saturating_sub(1));
    store.read(|connection| {
        let ids = Finder::new(connection, filter).find(0..=highest_id, Order::NewestFirst, limit)?;
        get_all(connection, ids)
    })
}

pub fn stream(store: &Store, filter: &Filter, limit: usize, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let mut before = None;
    let mut left = limit;
    while left > 0 {
        let rows = page(store, filter, before, left.min(CHUNK))?;
        let is_last_chunk = rows.len() < CHUNK;
        before = rows.last().map(|row| row.id);
        for row in rows {
            visit(row)?;
        }
        if is_last_chunk {
            break;
        }
        left -= CHUNK;
    }
    Ok(())
}

pub fn get(connection: &Connection, id: RequestId) -> Result<Option<Row>> {
    let mut select = connection.prepare_cached(&format!("SELECT {} FROM calls WHERE id = ?", Row::COLUMNS))?;
    Ok(select.query_row([id], Row::read).optional()?)
}

/// Those of the calls that exist, in the order of `ids`.
pub fn get_all(connection: &Connection, ids: impl IntoIterator<Item = RequestId>) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for id in ids {
        if let Some(row) = get(connection, id)? {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// Where the ids of the calls to check come from.
#[derive(Clone, Copy)]
enum Candidates<'a> {
    AllCalls,
    /// The calls that the search index finds for this query.
    Indexed(&'a str),
    /// The calls that have changed since they were indexed.
    Stale,
}

impl Candidates<'_> {
    fn table(self) -> &'static str {
        match self {
            Self::AllCalls => "calls",
            Self::Indexed(_) => "search",
            Self::Stale => "stale",
        }
    }
}

/// Takes candidates from the index, and from the few calls that it has not caught up with, and checks each.
pub struct Finder<'a> {
    connection: &'a Connection,
    search: Search,
    values: FilterValues,
    since: i64,
    until: i64,
}

impl<'a> Finder<'a> {
    pub fn new(connection: &'a Connection, filter: &Filter) -> Self {
        Self {
            connection,
            search: Search::new(&filter.search),
            values: [
                filter.session.clone(),
                filter.project.as_ref().map(|root| root.to_string_lossy().into_owned()),
                filter.tool.clone(),
                filter.class.map(|class| class.name().into()),
                filter.decision.map(|standing| standing.name().into()),
                filter.responder.map(|responder| responder.name().into()),
            ],
            since: filter.since.map_or(i64::MIN, Timestamp::as_millisecond),
            until: filter.until.map_or(i64::MAX, Timestamp::as_millisecond),
        }
    }

    /// The ids of the first `limit` calls that match, among `ids`.
    pub fn find(&self, ids: RangeInclusive<RequestId>, order: Order, limit: usize) -> Result<Vec<RequestId>> {
        let (low, high) = ids.into_inner();
        let last_indexed = index::last_indexed(self.connection)?;
        let period = self.ids_in_period()?;
        let indexed_ids = low.max(*period.start())..=high.min(*period.end()).min(last_indexed);
        let newer_ids = low.max(last_indexed + 1)..=high;

        let mut found = self.scan(Candidates::AllCalls, &newer_ids, order, limit)?;
        let has_enough = order == Order::NewestFirst && found.len() >= limit;
        if !has_enough {
            match self.index_query() {
                Some(query) => {
                    found.extend(self.scan(Candidates::Indexed(&query), &indexed_ids, order, limit)?);
                    found.extend(self.scan(Candidates::Stale, &indexed_ids, order, limit)?);
                }
                None => found.extend(self.scan(Candidates::AllCalls, &indexed_ids, order, limit)?),
            }
        }
        match order {
            Order::NewestFirst => found.sort_unstable_by_key(|id| -id),
            Order::OldestFirst => found.sort_unstable(),
        }
        // A stale call may have been found through the index too.
        found.dedup();
        found.truncate(limit);
        Ok(found)
    }

    /// The ids of the candidates that match, among `ids`. It stops once it has `limit` of them.
    fn scan(
        &self,
        candidates: Candidates,
        ids: &RangeInclusive<RequestId>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<RequestId>> {
        let mut found = Vec::new();
        if ids.is_empty() {
            return Ok(found);
        }
        let index_query = match candidates {
            Candidates::Indexed(query) => Some(query),
            Candidates::AllCalls | Candidates::Stale => None,
        };
        let [session, project, tool, class, decision, responder] = &self.values;
        let mut select = self.connection.prepare_cached(&self.scan_sql(candidates, order))?;
        let mut rows = select.query(params![
            index_query,
            ids.start(),
            ids.end(),
            self.since,
            self.until,
            session,
            project,
            tool,
            class,
            decision,
            responder,
        ])?;
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            let stored_text = row.get_ref(1)?.as_str()?;
            if self.search.matches(stored_text) && self.matches_as_shown(id)? {
                found.push(id);
                if found.len() >= limit {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// Its parameters are the index query, the lowest and highest id, the period, and a value for each of [`FILTERS`].
    fn scan_sql(&self, candidates: Candidates, order: Order) -> String {
        const FIRST_FILTER_PARAMETER: usize = 6;
        let source = candidates.table();
        let text = if self.search.is_empty() { "''" } else { SEARCHED_TEXT };
        let join = match candidates {
            Candidates::AllCalls => String::new(),
            Candidates::Indexed(_) | Candidates::Stale => format!("CROSS JOIN calls ON calls.id = {source}.rowid"),
        };
        let matching = match candidates {
            Candidates::Indexed(_) => "search MATCH ?1",
            Candidates::AllCalls | Candidates::Stale => "?1 IS NULL",
        };
        let mut conditions = Vec::new();
        for (column, parameter) in FILTERS.iter().zip(FIRST_FILTER_PARAMETER..) {
            let value = column.expression;
            conditions.push(format!("(?{parameter} IS NULL OR {value} = ?{parameter} COLLATE NOCASE)"));
        }
        let conditions = conditions.join(" AND ");
        let direction = match order {
            Order::NewestFirst => "DESC",
            Order::OldestFirst => "ASC",
        };
        format!(
            "SELECT calls.id, {text} FROM {source} {join}
             WHERE {matching} AND {source}.rowid BETWEEN ?2 AND ?3 AND +time >= ?4 AND +time < ?5 AND {conditions}
             ORDER BY {source}.rowid {direction}"
        )
    }

    /// A row may hold a secret that is only masked as it is read. Finding the row by it would confirm a guess.
    fn matches_as_shown(&self, id: RequestId) -> Result<bool> {
        if self.search.is_empty() {
            return Ok(true);
        }
        let shown = get(self.connection, id)?;
        Ok(shown.is_some_and(|row| self.search.matches(&row.searched_text())))
    }

    /// `None` if the index cannot narrow the search.
    fn index_query(&self) -> Option<String> {
        let tokens = index::filter_tokens(&self.values).into_iter().chain(self.search.tokens());
        let quoted: Vec<_> = tokens.take(MAX_QUERY_TOKENS).map(|token| format!("\"{token}\"")).collect();
        if quoted.is_empty() {
            return None;
        }
        Some(quoted.join(" AND "))
    }

    /// The ids that an indexed call of the period can have.
    fn ids_in_period(&self) -> Result<RangeInclusive<RequestId>> {
        let is_unbounded = self.since == i64::MIN && self.until == i64::MAX;
        if is_unbounded {
            return Ok(0..=i64::MAX);
        }
        let mut select = self.connection.prepare_cached(
            "SELECT ifnull(min(first_id), 1), ifnull(max(last_id), 0) FROM hours WHERE hour BETWEEN ? AND ?",
        )?;
        let hours = [index::hour(self.since), index::hour(self.until)];
        let (first, last) = select.query_row(hours, |row| row.try_into())?;
        Ok(first..=last)
    }
}
