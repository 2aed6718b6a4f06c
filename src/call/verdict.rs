//! What the gate makes of a call, as a whole and part by part.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Class, Confinement, Hazard, Responder, Side};
use crate::text::Named;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Action {
    Allow,
    Pass,
    Ask,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub action: Action,
    pub class: Class,
    /// How sure the analyser is of the class, from 0 to 1.
    pub confidence: f32,
    /// Why. For a denial, also what the agent should do instead.
    pub reason: String,
    /// The name of the rule or grant that decided.
    pub rule: Option<String>,
    /// Who is recorded as deciding, unless the action is to ask.
    pub responder: Responder,
    /// Only a person may approve: an ask rule matched, or the call could not be worked out.
    pub needs_person: bool,
    /// What the agent is also told if the person refuses, as the cost gate tells it to ask its user.
    pub advice_if_denied: Option<String>,
    /// The call was the agent's to decide, and asks only because it cannot be undone or confined. A yes leaves it to
    /// the agent.
    pub stays_with_agent: bool,
    pub parts: Vec<PartVerdict>,
    /// One for each of `parts`. They are kept apart because parts are stored and shown, and paths are not.
    pub effects: Vec<Effects>,
    /// `None` if the call cannot be confined.
    pub confinement: Option<Confinement>,
}

impl Verdict {
    /// Whether the call is confined if it runs.
    pub fn is_confined(&self) -> bool {
        self.confinement.as_ref().is_some_and(|confinement| confinement.side == Side::Inside)
    }

    /// Decides the call as a whole on other grounds than its parts.
    pub fn overrule(&mut self, action: Action, responder: Responder, reason: &str) {
        self.action = action;
        self.responder = responder;
        self.reason = reason.to_owned();
        self.rule = None;
        self.needs_person = false;
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartVerdict {
    pub text: String,
    pub class: Class,
    pub action: Action,
    pub reason: String,
    pub rule: Option<String>,
    /// `file:line` of the rule or of the program's description.
    pub source: Option<String>,
}

/// What one part of a call does to files. The paths are absolute, with globs expanded and links followed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    #[serde(with = "crate::text::path::list")]
    pub reads: Vec<PathBuf>,
    #[serde(with = "crate::text::path::list")]
    pub writes: Vec<PathBuf>,
    #[serde(with = "crate::text::path::list")]
    pub deletes: Vec<PathBuf>,
    /// The folders that it moves, or in which it may change any file.
    #[serde(with = "crate::text::path::list")]
    pub changed_folders: Vec<PathBuf>,
    /// It also writes or deletes something that the lists do not name.
    pub unlisted_changes: bool,
    pub hazards: Vec<Hazard>,
}

/// Where, and for how long, a grant applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Scope {
    Turn,
    /// One session, for an hour.
    Hour,
    Session,
    Project,
    Always,
}

impl Scope {
    pub fn is_of_one_session(self) -> bool {
        self <= Self::Session
    }
}

/// A pattern that would let calls like one part of a request through.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    /// What the pattern means, for a label: "commands that start with", "edits under". It is not to be edited.
    pub label: String,
    /// `Bash`, or several tools as in a rule: `Write|Edit`.
    pub tool: String,
    /// The part that a person may edit.
    pub pattern: String,
}
