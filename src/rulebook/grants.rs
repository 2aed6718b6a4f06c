//! What people have allowed from a request, as it is stored and as it is kept at hand.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::files::resolve;
use super::{Rulebook, on_large_stack};
use crate::audit::{NewGrant, StoredGrant};
use crate::call::{Action, Call, Caller, Scope, SessionId, Suggestion};
use crate::config::Config;
use crate::gate::{Rule, RuleSpec, Trust};
use crate::project::Project;
use crate::text::mask::mask;

/// Nothing records that a session is over for good, so its grants are dropped by age.
const SESSION_GRANTS_LAST: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A change of the database that nobody announces, as when it is replaced or shared by two servers, counts this soon.
const FRESH_FOR: Duration = Duration::from_secs(1);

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
    rule: Option<Rule>,
    #[serde(skip)]
    call_hash: Option<String>,
}

impl From<StoredGrant> for Grant {
    fn from(StoredGrant { id, created, grant }: StoredGrant) -> Self {
        let NewGrant { scope, session_id, project, body, once, expires, .. } = grant;
        let (allows, rule, call_hash) = match serde_json::from_value(body) {
            Ok(Body::Rule { rule }) => (rule.name.clone(), Rule::new(*rule, format!("grant {id}")).ok(), None),
            Ok(Body::Call { hash, shown }) => (format!("once: {shown}"), None, Some(hash)),
            Err(_) => ("nothing: a newer cube made it".into(), None, None),
        };
        Self { id, scope, allows, project, session_id, once, created, expires, rule, call_hash }
    }
}

impl Grant {
    fn holds_for(&self, session_id: &SessionId, project: &Project) -> bool {
        let is_in_scope = match self.scope {
            Scope::Session => self.session_id.as_ref() == Some(session_id),
            Scope::Project => self.project.as_ref() == Some(&project.root),
            Scope::Always => true,
        };
        is_in_scope && self.expires.is_none_or(|end| end > Timestamp::now())
    }
}

/// The grants and trust in the audit database, as last read.
#[derive(Default)]
pub struct Stored {
    grants: Vec<Grant>,
    trusted: Vec<(PathBuf, String)>,
}

impl Stored {
    pub fn rules_for(&self, session_id: &SessionId, project: &Project) -> impl Iterator<Item = &Rule> {
        self.grants.iter().filter(move |it| it.holds_for(session_id, project)).filter_map(|it| it.rule.as_ref())
    }

    /// The id of each grant for one call, with that call's hash.
    pub fn calls_for(&self, session_id: &SessionId, project: &Project) -> impl Iterator<Item = (i64, &str)> {
        let held = self.grants.iter().filter(move |it| it.once && it.holds_for(session_id, project));
        held.filter_map(|it| Some((it.id, it.call_hash.as_deref()?)))
    }
}

impl Trust for Stored {
    fn trusts(&self, file: &Path, hash: &str) -> bool {
        self.trusted.iter().any(|trusted| trusted.0 == file && trusted.1 == hash)
    }
}

impl Rulebook {
    pub fn grants(&self) -> Result<Vec<Grant>> {
        Ok(self.audit()?.grants()?.into_iter().map(Grant::from).collect())
    }

    /// Stores nothing unless every pattern is sound.
    pub fn grant(&self, patterns: &[Suggestion], scope: Scope, caller: &Caller) -> Result<()> {
        ensure!(scope != Scope::Session || !caller.session_id.is_none(), "this call belongs to no session");
        let rules = self.rules_from(patterns, Action::Allow, caller)?;
        let session_id = (scope == Scope::Session).then(|| caller.session_id.clone());
        let project = (scope != Scope::Always).then(|| resolve(&caller.project.root));
        let existing = self.grants()?;
        let mut added = Vec::new();
        for rule in rules {
            let is_same = |it: &Grant| {
                (it.scope, &it.session_id, &it.project) == (scope, &session_id, &project)
                    && it.rule.as_ref().is_some_and(|known| known.spec == rule.spec)
            };
            if !existing.iter().any(is_same) && !added.contains(&rule.spec) {
                added.push(rule.spec);
            }
        }
        added.into_iter().try_for_each(|rule| {
            self.store(&NewGrant {
                scope,
                session_id: session_id.clone(),
                session: None,
                project: project.clone(),
                body: serde_json::to_value(Body::Rule { rule: Box::new(rule) })?,
                once: false,
                expires: (scope == Scope::Session).then(|| Timestamp::now() + SESSION_GRANTS_LAST),
            })
        })
    }

    pub(super) fn rules_from(&self, patterns: &[Suggestion], action: Action, caller: &Caller) -> Result<Vec<Rule>> {
        ensure!(!patterns.is_empty(), "there is no pattern");
        let has_secret = patterns.iter().any(|it| mask(&it.pattern) != it.pattern);
        ensure!(!has_secret, "a pattern is stored as it is, so put `*` in place of the token or password");
        let place = Call::shell("", &caller.project.worktree);
        on_large_stack(|| {
            self.in_force(&place, &Caller { mode: None, ..caller.clone() }).with_context(
                &place.cwd,
                &Config::default(),
                |context| {
                    let rule = |it: &Suggestion| it.to_rule(action, context).with_context(|| it.label.clone());
                    patterns.iter().map(rule).collect()
                },
            )
        })
    }

    pub(super) fn store(&self, grant: &NewGrant) -> Result<()> {
        self.audit()?.add_grant(grant)?;
        self.reload();
        Ok(())
    }

    /// If the database cannot be read, nothing is granted or trusted until it can.
    pub(super) fn stored(&self) -> Arc<Stored> {
        let mut stored = self.stored.lock();
        stored.take_if(|(read_at, _)| read_at.elapsed() > FRESH_FOR);
        if stored.is_none() && self.audit.is_some() {
            let read = || anyhow::Ok(Stored { grants: self.grants()?, trusted: self.audit()?.trusted()? });
            *stored = read().ok().map(|read| (Instant::now(), Arc::new(read)));
        }
        stored.as_ref().map(|(_, stored)| stored.clone()).unwrap_or_default()
    }
}
