//! Describes one grant: what a person has allowed from a request, as it is stored and as it is listed.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::audit::{NewGrant, StoredGrant};
use crate::call::{Scope, SessionId};
use crate::gate::{Rule, RuleSpec};
use crate::project::Project;

/// A grant as stored. A new format gets a new variant, which an older cube ignores.
#[derive(Serialize, Deserialize)]
#[serde(tag = "format")]
pub enum Body {
    #[serde(rename = "rule-1")]
    Rule { rule: Box<RuleSpec> },
    #[serde(rename = "call-1")]
    Call { hash: String, shown: String },
}

/// A grant, for lists.
#[derive(Debug, Clone, Serialize)]
pub struct Grant {
    pub id: i64,
    pub scope: Scope,
    pub allows: String,
    pub project: Option<PathBuf>,
    #[serde(rename = "session_key")]
    pub session_id: Option<SessionId>,
    pub once: bool,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    #[serde(skip)]
    covers: Coverage,
}

#[derive(Debug, Clone)]
enum Coverage {
    Rule(Box<Rule>),
    Call {
        hash: String,
    },
    /// This cube cannot read the grant.
    Nothing,
}

impl From<StoredGrant> for Grant {
    fn from(StoredGrant { id, created, grant }: StoredGrant) -> Self {
        let NewGrant { scope, session_id, project, body, once, expires, .. } = grant;
        let body = serde_json::from_value(body).ok();
        let allows = match &body {
            Some(Body::Rule { rule }) => rule.name.clone(),
            Some(Body::Call { shown, .. }) => format!("once: {shown}"),
            None => "nothing: a newer cube made it".into(),
        };
        let covers = match body {
            Some(Body::Rule { rule }) => match Rule::new(*rule, format!("grant {id}")) {
                Ok(rule) => Coverage::Rule(Box::new(rule)),
                Err(_) => Coverage::Nothing,
            },
            Some(Body::Call { hash, .. }) => Coverage::Call { hash },
            None => Coverage::Nothing,
        };
        Self { id, scope, allows, project, session_id, once, created, expires, covers }
    }
}

impl Grant {
    pub(super) fn rule(&self) -> Option<&Rule> {
        match &self.covers {
            Coverage::Rule(rule) => Some(rule),
            _ => None,
        }
    }

    pub(super) fn call_hash(&self) -> Option<&str> {
        match &self.covers {
            Coverage::Call { hash } => Some(hash),
            _ => None,
        }
    }

    pub(super) fn holds_for(&self, session_id: &SessionId, project: &Project) -> bool {
        let is_in_scope = match self.scope {
            Scope::Turn | Scope::Hour | Scope::Session => self.session_id.as_ref() == Some(session_id),
            Scope::Project => self.project.as_ref() == Some(&project.root),
            Scope::Always => true,
        };
        is_in_scope && self.expires.is_none_or(|end| end > Timestamp::now())
    }
}
