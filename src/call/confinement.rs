//! Whether a shell call runs inside its project's walls, and what those walls leave open to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::SessionId;
use crate::project::Project;
use crate::text::path;

/// Which of a session's calls can be confined.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Confinable {
    /// None, and nobody expects it: the call is no shell command of an agent's, or confinement is switched off.
    #[default]
    NotMeantTo,
    /// None, for this reason.
    Nothing(String),
    /// Only harmless reads, for this reason.
    OnlyReads(String),
    Everything,
}

impl Confinable {
    pub fn includes(&self, access: Access) -> bool {
        match self {
            Self::Everything => true,
            Self::OnlyReads(_) => access == Access::Read,
            Self::Nothing(_) | Self::NotMeantTo => false,
        }
    }

    pub fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Nothing(cause) | Self::OnlyReads(cause) => Some(cause),
            Self::Everything | Self::NotMeantTo => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Confinement {
    pub side: Side,
    /// What in the call's text shows that it would fail inside.
    pub obstacle: Option<String>,
    /// Some rule confines calls, so one that shows no ticket is confined too.
    pub always_needs_ticket: bool,
    pub walls: Walls,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Inside,
    Outside,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Inside => Self::Outside,
            Self::Outside => Self::Inside,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Walls {
    pub session_id: SessionId,
    /// With its links followed, as are all the paths here.
    pub project: Project,
    pub access: Access,
    /// The programs that the call names.
    pub programs: Vec<String>,
    /// The files and folders outside the checkout whose contents it reads.
    #[serde(with = "path::list")]
    pub read: Vec<PathBuf>,
    /// Every path outside the checkout that it names.
    #[serde(with = "path::list")]
    pub named: Vec<PathBuf>,
    /// The files in the checkout that undo cannot keep.
    #[serde(with = "path::list")]
    pub unkept: Vec<PathBuf>,
    pub openings: Openings,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// It sees the real files, and can change none.
    Read,
    /// It has a private home and temporary folder, and the network by way of the proxy.
    Inspect,
    /// It can also change the checkout.
    #[default]
    Work,
    /// It can also change `.git`, less the settings and hooks there.
    WorkWithGit,
}

/// What the user's `confine` rules let through the walls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Openings {
    /// Patterns, as [`Endpoint::matches`](super::Endpoint::matches) takes them.
    pub hosts: Vec<String>,
    #[serde(with = "path::list")]
    pub sockets: Vec<PathBuf>,
    #[serde(with = "path::list")]
    pub reads: Vec<PathBuf>,
    #[serde(with = "path::list")]
    pub writes: Vec<PathBuf>,
    /// The names of variables.
    pub env: Vec<String>,
}

/// A port that a confined call listens on, and the port of the user's machine that leads to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forward {
    pub inside: u16,
    pub outside: u16,
}
