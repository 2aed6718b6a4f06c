//! The files that a session has changed, which show when two sessions work on the same one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::call::SessionId;

/// A call that changes more, such as a checkout, is not what two sessions quarrel over.
const MOST_FILES: usize = 2000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ChangedFiles {
    paths: BTreeSet<String>,
    /// Each other session that has changed one of them too, with that file. The latest is last.
    shared: Vec<(SessionId, String)>,
}

impl ChangedFiles {
    pub fn add(&mut self, paths: &[String]) {
        let room = MOST_FILES.saturating_sub(self.paths.len());
        self.paths.extend(paths.iter().take(room).cloned());
    }

    pub fn first_among<'a>(&self, paths: &'a [String]) -> Option<&'a String> {
        paths.iter().find(|path| self.paths.contains(*path))
    }

    pub fn share(&mut self, other: &SessionId, path: &str) {
        self.stop_sharing_with(other);
        self.shared.push((other.clone(), path.to_owned()));
    }

    pub fn stop_sharing_with(&mut self, other: &SessionId) {
        self.shared.retain(|(session, _)| session != other);
    }

    pub fn shared_file(&self) -> Option<&String> {
        self.shared.last().map(|(_, path)| path)
    }
}
