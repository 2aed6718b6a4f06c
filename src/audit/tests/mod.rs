//! Tests of the audit on real databases, and the made-up calls that they and the views' tests record.

mod costs;
mod faults;
mod formats;
mod history;
mod journals;
mod queries;

use std::path::Path;
use std::time::Duration;

use jiff::tz::{TimeZone, offset};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use tempfile::TempDir;

use super::{Audit, Entry, Filter};
use crate::call::*;

pub fn scratch() -> (TempDir, Audit) {
    let folder = tempfile::tempdir().unwrap();
    let audit = Audit::new(folder.path().join("a ?#%é/audit.db"));
    (folder, audit)
}

/// A quarter past three in the afternoon, two hours east of UTC.
pub fn now() -> ZonedDateTime {
    "2031-03-10T13:15:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(TimeZone::fixed(offset(2)))
}

pub fn minutes_ago(minutes: i64) -> Timestamp {
    now().timestamp() - SignedDuration::from_mins(minutes)
}

#[derive(Clone)]
pub struct Recording {
    pub call: Call,
    pub session: &'static str,
    pub project: &'static str,
    pub class: Class,
    pub outcome: Option<Outcome>,
    pub time: Timestamp,
    pub took: Duration,
}

impl Recording {
    /// A harmless read.
    pub fn bash(command: &str) -> Self {
        Self {
            call: Call::shell(command, "/home/dev/app"),
            session: "app",
            project: "/home/dev/app",
            class: Class::Read,
            outcome: Some(Outcome::new(Decision::Approved, Responder::Analyser, "It only reads.")),
            time: now().timestamp(),
            took: Duration::from_micros(200),
        }
    }

    pub fn waiting(command: &str) -> Self {
        Self { class: Class::Exec, outcome: None, ..Self::bash(command) }
    }

    pub fn decided(self, decision: Decision, responder: Responder) -> Self {
        Self { outcome: Some(Outcome::new(decision, responder, "As you wish.")), ..self }
    }

    pub fn try_record(&self, audit: &Audit) -> anyhow::Result<RequestId> {
        let class = self.class;
        let is_harmless = class == Class::Read;
        let action = if is_harmless { Action::Allow } else { Action::Ask };
        let reason = String::from(if is_harmless { "It only reads." } else { "It is not known to be harmless." });
        let part = |text: &str| PartVerdict {
            text: text.into(),
            class,
            action,
            reason: reason.clone(),
            rule: None,
            source: None,
        };
        let verdict = Verdict {
            action,
            class,
            confidence: if is_harmless { 1.0 } else { 0.5 },
            parts: self.call.summary().split(" && ").map(part).collect(),
            reason,
            rule: None,
            responder: Responder::Analyser,
            needs_person: false,
            advice_if_denied: None,
            stays_with_agent: false,
            confinement: None,
            effects: Vec::new(),
        };
        let entry = Entry {
            session: self.session,
            agent: Some(Default::default()),
            session_id: &"key".into(),
            conversation: Some("conversation"),
            tool_use_id: Some("toolu_1"),
            project: Path::new(self.project),
            origin: Origin::Interactive,
            mode: Some(PermissionMode::Manual),
            call: &self.call,
            verdict: &verdict,
            outcome: self.outcome.as_ref(),
            took: self.took,
        };
        audit.record_at(&entry, self.time)
    }

    pub fn record(&self, audit: &Audit) -> RequestId {
        self.try_record(audit).unwrap()
    }
}

/// Newest first.
fn commands(audit: &Audit) -> Vec<String> {
    audit.page(&Filter::default(), None, 1000).unwrap().iter().map(|row| row.call.summary()).collect()
}

fn denial() -> Outcome {
    Outcome::new(Decision::Denied, Responder::Overlay, "Not now.")
}
