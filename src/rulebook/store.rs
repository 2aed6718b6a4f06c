//! Keeps grants and trust in the audit database, with a recent copy at hand for deciding calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::grants::{Body, Grant};
use super::surroundings::resolve;
use crate::audit::{Audit, NewGrant};
use crate::call::{Caller, Scope, SessionId};
use crate::gate::{ProjectSettings, Rule, RuleSpec, Trust};
use crate::project::Project;

/// Nothing records that a session is over for good, so its grants are dropped by age.
const SESSION_GRANTS_LAST: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A change of the database that nobody announces, as when it is replaced or shared by two servers, counts this soon.
const FRESH_FOR: Duration = Duration::from_secs(1);

pub struct GrantStore {
    audit: Option<Arc<Audit>>,
    /// `None` until it is next needed.
    cache: Mutex<Option<Cache>>,
}

struct Cache {
    read_at: Instant,
    snapshot: Arc<Snapshot>,
}

impl GrantStore {
    pub fn new(audit: Option<Arc<Audit>>) -> Self {
        Self { audit, cache: Mutex::default() }
    }

    pub fn audit(&self) -> Result<&Audit> {
        self.audit.as_deref().context("there is no audit database to keep this in")
    }

    /// If the database cannot be read, nothing is granted or trusted until it can.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        let mut cache = self.cache.lock();
        if cache.as_ref().is_some_and(|cache| cache.read_at.elapsed() > FRESH_FOR) {
            *cache = None;
        }
        if cache.is_none()
            && self.audit.is_some()
            && let Ok(snapshot) = self.read_snapshot()
        {
            *cache = Some(Cache { read_at: Instant::now(), snapshot: Arc::new(snapshot) });
        }
        match cache.as_ref() {
            Some(cache) => cache.snapshot.clone(),
            None => Arc::default(),
        }
    }

    fn read_snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot { grants: self.grants()?, trusted: self.audit()?.trusted()? })
    }

    /// Makes the next snapshot come from the database.
    pub fn reload(&self) {
        *self.cache.lock() = None;
    }

    /// Read from the database, not from the copy at hand.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        let stored = self.audit()?.grants()?;
        Ok(stored.into_iter().map(Grant::from).collect())
    }

    pub fn add(&self, grant: &NewGrant) -> Result<()> {
        self.audit()?.add_grant(grant)?;
        self.reload();
        Ok(())
    }

    /// Grants each of the rules that the same scope does not have yet.
    pub fn add_rules(&self, rules: Vec<Rule>, scope: Scope, caller: &Caller) -> Result<()> {
        let session_id = scope.is_of_one_session().then(|| caller.session_id.clone());
        let project = (scope != Scope::Always).then(|| resolve(&caller.project.root));
        let mut existing = self.grants()?;
        existing.retain(|grant| grant.scope == scope && grant.session_id == session_id && grant.project == project);

        let mut new_specs: Vec<RuleSpec> = Vec::new();
        for rule in rules {
            let is_granted = existing.iter().filter_map(Grant::rule).any(|known| known.spec == rule.spec);
            if !is_granted && !new_specs.contains(&rule.spec) {
                new_specs.push(rule.spec);
            }
        }

        for spec in new_specs {
            self.add(&NewGrant {
                scope,
                session_id: session_id.clone(),
                session: None,
                project: project.clone(),
                body: serde_json::to_value(Body::Rule { rule: Box::new(spec) })?,
                once: false,
                expires: lifetime(scope).map(|lifetime| Timestamp::now() + lifetime),
            })?;
        }
        Ok(())
    }

    pub fn end_turn(&self, session_id: &SessionId) -> Result<()> {
        let is_of_turn = |grant: &&Grant| grant.scope == Scope::Turn && grant.session_id.as_ref() == Some(session_id);
        for grant in self.snapshot().grants.iter().filter(is_of_turn) {
            self.audit()?.revoke_grant(grant.id)?;
            self.reload();
        }
        Ok(())
    }

    /// Uses up a grant for one call. False if it was already gone, or if the database cannot say.
    pub fn consume(&self, id: i64) -> bool {
        let consumed = self.audit().and_then(|audit| audit.consume_grant(id)).unwrap_or(false);
        if consumed {
            self.reload();
        }
        consumed
    }

    pub fn trust(&self, files: &[ProjectSettings]) -> Result<()> {
        for ProjectSettings { file, hash, .. } in files {
            self.audit()?.trust(file, hash)?;
        }
        self.reload();
        Ok(())
    }

    /// Returns those of the files that were trusted.
    pub fn untrust(&self, files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut withdrawn = Vec::new();
        for file in files {
            if self.audit()?.untrust(&file)? {
                withdrawn.push(file);
            }
        }
        self.reload();
        Ok(withdrawn)
    }
}

fn lifetime(scope: Scope) -> Option<SignedDuration> {
    match scope {
        Scope::Hour => Some(SignedDuration::from_hours(1)),
        Scope::Turn | Scope::Session => Some(SESSION_GRANTS_LAST),
        Scope::Project | Scope::Always => None,
    }
}

/// The grants and trust in the audit database, as last read.
#[derive(Default)]
pub struct Snapshot {
    grants: Vec<Grant>,
    /// Each file with the hash of the text that was trusted.
    trusted: Vec<(PathBuf, String)>,
}

impl Snapshot {
    pub fn rules_for(&self, session_id: &SessionId, project: &Project) -> impl Iterator<Item = &Rule> {
        let holding = self.grants.iter().filter(move |grant| grant.holds_for(session_id, project));
        holding.filter_map(Grant::rule)
    }

    /// The id of each grant for one call, with that call's hash.
    pub fn calls_for(&self, session_id: &SessionId, project: &Project) -> impl Iterator<Item = (i64, &str)> {
        let holding = self.grants.iter().filter(move |grant| grant.once && grant.holds_for(session_id, project));
        holding.filter_map(|grant| Some((grant.id, grant.call_hash()?)))
    }
}

impl Trust for Snapshot {
    fn trusts(&self, file: &Path, hash: &str) -> bool {
        self.trusted.iter().any(|(trusted_file, trusted_hash)| trusted_file == file && trusted_hash == hash)
    }
}
