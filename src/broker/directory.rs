//! Who is where: each pane or outside terminal, with the session that runs in it now.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::call::SessionId;
use crate::protocol::PaneId;
use crate::text::{clip, visible};

const LONGEST_NAME: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// One of cube's panes, with the process of its program while that runs.
    Pane { program: Option<i32> },
    /// A terminal that is not cube's, or an agent that has none.
    Outside,
}

/// What stays the same while one session follows another.
#[derive(Debug, Serialize, Deserialize)]
pub struct PaneEntry {
    pub id: PaneId,
    /// What hooks name it by.
    pub key: String,
    pub name: String,
    pub place: Place,
    pub session: Session,
}

impl PaneEntry {
    pub fn is_outside(&self) -> bool {
        self.place == Place::Outside
    }

    pub fn program(&self) -> Option<i32> {
        match self.place {
            Place::Pane { program } => program,
            Place::Outside => None,
        }
    }

    /// Whether the agent is its pane's program, with no shell under it.
    pub fn agent_owns_pane(&self) -> bool {
        self.session.process.is_some() && self.session.process == self.program()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Directory {
    last_id: PaneId,
    entries: BTreeMap<PaneId, PaneEntry>,
    /// Of the sessions whose hooks carry no key.
    conversations: HashMap<String, PaneId>,
}

impl Directory {
    pub fn iter(&self) -> impl Iterator<Item = &PaneEntry> {
        self.entries.values()
    }

    pub fn get(&self, id: PaneId) -> Option<&PaneEntry> {
        self.entries.get(&id)
    }

    pub fn session(&self, id: PaneId) -> Option<&Session> {
        self.get(id).map(|entry| &entry.session)
    }

    pub fn with_key(&self, key: &str) -> Option<&PaneEntry> {
        self.iter().find(|entry| entry.key == key)
    }

    pub fn with_session(&self, id: &SessionId) -> Option<&PaneEntry> {
        self.iter().find(|entry| entry.session.id == *id)
    }

    pub fn with_conversation(&self, conversation: &str) -> Option<&PaneEntry> {
        self.get(*self.conversations.get(conversation)?)
    }

    /// The entry of an agent's process, given that process and the wrappers that started it, nearest first.
    pub fn with_agent(&self, lineage: &[i32]) -> Option<&PaneEntry> {
        self.iter().find(|entry| match entry.session.process {
            // What cube launched may be a wrapper, which starts the agent as its child.
            Some(process) if entry.session.launch.is_some() => lineage.contains(&process),
            Some(process) => lineage.first() == Some(&process),
            None => false,
        })
    }

    /// The pane whose program is one of these processes.
    pub fn with_program_among(&self, lineage: &[i32]) -> Option<&PaneEntry> {
        self.iter().find(|entry| entry.program().is_some_and(|program| lineage.contains(&program)))
    }

    /// By its name or its key.
    pub fn named(&self, name: &str) -> Result<&PaneEntry> {
        if let Some(entry) = self.iter().find(|entry| entry.name == name || entry.key == name) {
            return Ok(entry);
        }
        let names: Vec<_> = self.iter().map(|entry| entry.name.as_str()).collect();
        if names.is_empty() {
            bail!("there is no session `{name}`; there are none");
        }
        bail!("there is no session `{name}`; there is {}", names.join(", "))
    }

    pub fn is_name_taken(&self, name: &str) -> bool {
        self.iter().any(|entry| entry.name == name)
    }

    /// Fails unless a user may give a session this name.
    pub fn check_name(&self, name: &str) -> Result<()> {
        ensure!((1..=LONGEST_NAME).contains(&name.chars().count()), "a name has 1 to {LONGEST_NAME} characters");
        ensure!(visible(name) == name, "a name cannot hold control or invisible characters");
        ensure!(!self.is_name_taken(name), "there is already a session named `{name}`");
        Ok(())
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut PaneEntry> {
        self.entries.values_mut()
    }

    pub(super) fn get_mut(&mut self, id: PaneId) -> Option<&mut PaneEntry> {
        self.entries.get_mut(&id)
    }

    pub(super) fn session_mut(&mut self, id: PaneId) -> Option<&mut Session> {
        self.get_mut(id).map(|entry| &mut entry.session)
    }

    pub(super) fn next_id(&mut self) -> PaneId {
        self.last_id += 1;
        self.last_id
    }

    /// Enters it under this name, or under the first free one like it.
    pub(super) fn add(&mut self, name: &str, key: String, place: Place, session: Session) -> PaneId {
        let wanted = clip(name, LONGEST_NAME);
        let mut name = wanted.clone();
        let mut number = 1;
        while self.is_name_taken(&name) {
            number += 1;
            name = format!("{wanted}-{number}");
        }
        let id = self.next_id();
        self.entries.insert(id, PaneEntry { id, key, name, place, session });
        id
    }

    pub(super) fn link_conversation(&mut self, conversation: &str, id: PaneId) {
        self.conversations.insert(conversation.to_owned(), id);
    }

    pub(super) fn remove(&mut self, id: PaneId) -> Option<PaneEntry> {
        self.conversations.retain(|_, pane| *pane != id);
        self.entries.remove(&id)
    }
}
