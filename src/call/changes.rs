//! What a call changed on the disk, and what undoing it would do.

use serde::{Deserialize, Serialize};

use super::RequestId;

/// Names what the undo store keeps for one call. It is random, so that it holds whatever becomes of the audit's ids.
pub type StepId = i64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    Created,
    Changed,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedPath {
    /// From the project's top, or absolute if it is outside.
    pub path: String,
    pub change: ChangeKind,
}

/// What undo says about a call before it runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UndoForecast {
    /// All that it is known to change has been kept.
    Kept,
    /// Something was left out, for this reason.
    Partial(String),
    /// It would destroy something that could not be kept.
    Loss(String),
}

impl UndoForecast {
    pub fn reworded(&self, reword: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Kept => Self::Kept,
            Self::Partial(warning) => Self::Partial(reword(warning)),
            Self::Loss(warning) => Self::Loss(reword(warning)),
        }
    }

    pub fn warning(&self) -> Option<&str> {
        match self {
            Self::Kept => None,
            Self::Partial(warning) | Self::Loss(warning) => Some(warning),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnObstacle {
    /// Touch nothing.
    Stop,
    /// Overwrite the conflicts, and pass over what is impossible.
    Force,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// Putting it back may overwrite somebody else's work.
    Conflict(String),
    Impossible(String),
}

/// One thing that an undo puts back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoItem {
    /// A path, or something of git's such as `branch main`.
    pub name: String,
    /// What the undo does to it.
    pub change: ChangeKind,
    pub obstacle: Option<Obstacle>,
}

impl UndoItem {
    pub fn line(&self) -> String {
        let name = &self.name;
        match (&self.obstacle, self.change) {
            (Some(Obstacle::Conflict(why)), _) => format!("conflict  {name}: {why}"),
            (Some(Obstacle::Impossible(why)), _) => format!("cannot    {name}: {why}"),
            (None, ChangeKind::Created) => format!("restore   {name}"),
            (None, ChangeKind::Changed) => format!("revert    {name}"),
            (None, ChangeKind::Deleted) => format!("remove    {name}"),
        }
    }
}

/// What an undo has done, or would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoReport {
    /// The calls that it is about, newest first.
    pub calls: Vec<RequestId>,
    /// Those with an obstacle come first.
    pub items: Vec<UndoItem>,
    /// How many further items there are than it lists.
    pub unlisted: usize,
    pub notes: Vec<String>,
    /// The undo's own row in the audit, if it has changed anything.
    pub row: Option<RequestId>,
}

impl UndoReport {
    pub fn has_obstacles(&self) -> bool {
        self.items.iter().any(|item| item.obstacle.is_some())
    }

    /// The lines that follow the items.
    pub fn remarks(&self) -> Vec<String> {
        let more = (self.unlisted > 0).then(|| format!("There are {} more.", self.unlisted));
        more.into_iter().chain(self.notes.iter().cloned()).collect()
    }

    /// `force` is how the person would ask for it.
    pub fn what_force_does(&self, force: &str) -> String {
        let has_conflicts = self.items.iter().any(|item| matches!(item.obstacle, Some(Obstacle::Conflict(_))));
        if has_conflicts {
            format!("With {force} the conflicts are overwritten, and that can be undone too.")
        } else if self.items.iter().any(|item| item.obstacle.is_none()) {
            format!("With {force} all the rest is put back.")
        } else {
            "There is nothing else to put back.".into()
        }
    }

    /// Whether even a forced undo leaves something as it is.
    pub fn has_impossible_items(&self) -> bool {
        self.items.iter().any(|item| matches!(item.obstacle, Some(Obstacle::Impossible(_))))
    }
}
