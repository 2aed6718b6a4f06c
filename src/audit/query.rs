//! Finds calls in the history, in a time that depends on how many are asked for and not on how many there are.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::index::{self, FILTERS, HOUR, TEXT};
use super::search::Search;
use super::{Audit, Row, Standing};
use crate::call::{Class, RequestId, Responder};
use crate::text::Named;

/// Streaming reads this many calls from each snapshot, so that a slow consumer never holds one open.
const CHUNK: usize = 200;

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

impl Audit {
    pub fn get(&self, id: RequestId) -> Result<Option<Row>> {
        self.store.read(|connection| get(connection, id))
    }

    /// Newest first. For the next page, pass the id of this one's last row as `before`.
    pub fn page(&self, filter: &Filter, before: Option<RequestId>, limit: usize) -> Result<Vec<Row>> {
        let ids = 0..=before.map_or(i64::MAX, |id| id.saturating_sub(1));
        self.store.read(|connection| {
            let found = Finder::new(connection, filter).find(ids, Order::NewestFirst, limit)?;
            found.into_iter().filter_map(|id| get(connection, id).transpose()).collect()
        })
    }

    /// Visits up to `limit` calls, newest first, holding few of them in memory.
    pub fn stream(&self, filter: &Filter, limit: usize, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let (mut before, mut left) = (None, limit);
        while left > 0 {
            let rows = self.page(filter, before, left.min(CHUNK))?;
            left = if rows.len() < CHUNK { 0 } else { left - CHUNK };
            before = rows.last().map(|row| row.id);
            rows.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

pub fn get(connection: &Connection, id: RequestId) -> Result<Option<Row>> {
    let mut select = connection.prepare_cached(&format!("SELECT {} FROM calls WHERE id = ?", Row::COLUMNS))?;
    Ok(select.query_row([id], Row::read).optional()?)
}

/// Takes candidates from the index, and from the few calls that it has not caught up with, and checks each.
pub struct Finder<'a> {
    connection: &'a Connection,
    search: Search,
    /// In the order of [`FILTERS`].
    values: [Option<String>; 6],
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
        let indexed = index::indexed(self.connection)?;
        let (first, last) = self.ids_in_period()?;
        let (old, new) = (low.max(first)..=high.min(last).min(indexed), low.max(indexed + 1)..=high);
        let mut found = Vec::new();
        let mut collect = |source: &str, query: Option<&str>, ids: &RangeInclusive<RequestId>| {
            let before = found.len();
            self.scan(source, query, ids, order, |id| {
                found.push(id);
                if found.len() - before < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
            .map(|()| found.len() - before)
        };
        let newest = collect("calls", None, &new)?;
        if newest < limit || order == Order::OldestFirst {
            match self.index_query() {
                Some(query) => {
                    collect("search", Some(&query), &old)?;
                    collect("stale", None, &old)?
                }
                None => collect("calls", None, &old)?,
            };
        }
        found.sort_unstable_by_key(|id| if order == Order::NewestFirst { -id } else { *id });
        found.dedup();
        found.truncate(limit);
        Ok(found)
    }

    /// Visits the matching calls among those whose ids a table lists.
    fn scan(
        &self,
        source: &str,
        query: Option<&str>,
        ids: &RangeInclusive<RequestId>,
        order: Order,
        mut visit: impl FnMut(RequestId) -> ControlFlow<()>,
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let join =
            if source == "calls" { String::new() } else { format!("CROSS JOIN calls ON calls.id = {source}.rowid") };
        let text = if self.search.is_empty() { "''" } else { TEXT };
        let matching = if query.is_some() { "search MATCH ?1" } else { "?1 IS NULL" };
        let conditions =
            FILTERS.iter().zip(6..).map(|((_, column), n)| format!("(?{n} IS NULL OR {column} = ?{n} COLLATE NOCASE)"));
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT calls.id, {text} FROM {source} {join}
             WHERE {matching} AND {source}.rowid BETWEEN ?2 AND ?3 AND +time >= ?4 AND +time < ?5 AND {}
             ORDER BY {source}.rowid {}",
            conditions.collect::<Vec<_>>().join(" AND "),
            if order == Order::NewestFirst { "DESC" } else { "ASC" },
        ))?;
        let [session, project, tool, class, decision, responder] = &self.values;
        let (low, high, since, until) = (ids.start(), ids.end(), self.since, self.until);
        let mut rows = select
            .query(params![query, low, high, since, until, session, project, tool, class, decision, responder])?;
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            if self.search.matches(row.get_ref(1)?.as_str()?) && self.matches_as_shown(id)? && visit(id).is_break() {
                break;
            }
        }
        Ok(())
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
        // Any of the tokens will do to narrow it, and a pasted page of them would only be slow.
        let quoted: Vec<_> = tokens.take(32).map(|token| format!("\"{token}\"")).collect();
        (!quoted.is_empty()).then(|| quoted.join(" AND "))
    }

    /// The first and last id that an indexed call of the period can have.
    fn ids_in_period(&self) -> Result<(RequestId, RequestId)> {
        if (self.since, self.until) == (i64::MIN, i64::MAX) {
            return Ok((0, i64::MAX));
        }
        let mut select = self.connection.prepare_cached(
            "SELECT ifnull(min(first_id), 1), ifnull(max(last_id), 0) FROM hours WHERE hour BETWEEN ? AND ?",
        )?;
        Ok(select.query_row([self.since.div_euclid(HOUR), self.until.div_euclid(HOUR)], |row| row.try_into())?)
    }
}
