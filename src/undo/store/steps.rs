//! Saves and finds steps, and the notices that agents have yet to be given.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, Params, params};

use super::Store;
use crate::call::StepId;
use crate::undo::step::{EndSign, Step};

#[derive(Clone, Copy)]
pub struct Steps<'a>(pub(super) &'a Store);

impl Steps<'_> {
    pub fn save(self, step: &Step) -> Result<()> {
        self.0.write(|connection| save(connection, step))
    }

    /// Changes a step as it is now, so that nothing saved meanwhile is lost. `None` if it has gone.
    pub fn update(self, id: StepId, change: impl FnOnce(&mut Step)) -> Result<Option<Step>> {
        self.0.write(|connection| {
            let Some(mut step) = select(connection, "id = ?", [id])?.pop() else { return Ok(None) };
            change(&mut step);
            save(connection, &step)?;
            Ok(Some(step))
        })
    }

    pub fn remove(self, id: StepId) -> Result<()> {
        self.0.write(|connection| Ok(connection.execute("DELETE FROM steps WHERE id = ?", [id]).map(drop)?))
    }

    pub fn get(self, id: StepId) -> Result<Option<Step>> {
        Ok(self.matching("id = ?", [id])?.pop())
    }

    /// The steps of a conversation whose own end has not been reported.
    pub fn unreported(self, conversation: &str) -> Result<Vec<Step>> {
        self.matching("NOT is_reported AND conversation = ?", [conversation])
    }

    /// The steps that have ended, and have yet to be compared with the disk.
    pub fn uncompared(self) -> Result<Vec<Step>> {
        self.matching("NOT is_compared AND ended > 0", [])
    }

    pub fn unended(self) -> Result<Vec<Step>> {
        self.matching("ended IS NULL", [])
    }

    /// The other steps that were under way at some moment of this one, or that never ended.
    pub fn overlapping(self, step: &Step) -> Result<Vec<Step>> {
        let ended = step.end.map_or_else(Timestamp::now, |end| end.time);
        let values = [step.began.as_microsecond(), ended.as_microsecond(), step.id];
        self.matching("(ended > ? OR ended IS NULL) AND began < ? AND id != ?", values)
    }

    pub fn add_notice(self, conversation: &str, text: &str) -> Result<()> {
        let values = params![conversation, Timestamp::now().as_microsecond(), text];
        self.0.write(|connection| Ok(connection.execute("INSERT INTO notices VALUES (?, ?, ?)", values).map(drop)?))
    }

    pub fn take_notices(self, conversation: &str) -> Result<Vec<String>> {
        self.0.write(|connection| {
            let mut delete = connection.prepare_cached("DELETE FROM notices WHERE conversation = ? RETURNING text")?;
            let texts = delete.query_map([conversation], |row| row.get(0))?;
            Ok(texts.collect::<Result<_, _>>()?)
        })
    }

    fn matching(self, condition: &str, values: impl Params) -> Result<Vec<Step>> {
        self.0.read(|connection| select(connection, condition, values))
    }
}

fn select(connection: &Connection, condition: &str, values: impl Params) -> Result<Vec<Step>> {
    let mut select = connection.prepare_cached(&format!("SELECT body FROM steps WHERE {condition}"))?;
    let mut steps = Vec::new();
    for body in select.query_map(values, |row| row.get::<_, Vec<u8>>(0))? {
        steps.push(postcard::from_bytes(&body?).context("a step in the undo store is damaged")?);
    }
    Ok(steps)
}

fn save(connection: &Connection, step: &Step) -> Result<()> {
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    insert.execute(params![
        step.id,
        step.began.as_microsecond(),
        step.end.map(|end| end.time.as_microsecond()),
        step.conversation,
        step.end.is_some_and(|end| end.sign == EndSign::Reported),
        step.comparison.is_some(),
        postcard::to_stdvec(step)?,
    ])?;
    Ok(())
}
