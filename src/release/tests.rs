//! The exit, over a real database that can be made to refuse every write.

use std::time::Duration;

use rusqlite::Connection;
use tempfile::TempDir;

use super::*;
use crate::call::testing::{request, verdict};
use crate::call::{Action, Choices, Origin, Request};

pub struct Exit {
    release: Release,
    audit: Arc<Audit>,
    _folder: TempDir,
}

impl Exit {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let audit = Arc::new(Audit::new(folder.path().join("audit.db")));
        let release = Release::new(audit.clone(), folder.path().join("audit.lock"));
        release.recover().unwrap();
        Self { release, audit, _folder: folder }
    }

    pub fn at_once(&self, outcome: Outcome) -> Result<Released> {
        Ok(self.admit(Action::Allow, Some(&outcome))?.released.expect("it has its outcome"))
    }

    fn waiting(&self) -> Request {
        let admitted = self.admit(Action::Ask, None).unwrap();
        assert!(admitted.released.is_none());
        request(admitted.id)
    }

    fn admit(&self, action: Action, outcome: Option<&Outcome>) -> Result<Admitted> {
        let call = request(0).call;
        let verdict = verdict(action);
        let entry = Entry {
            session: "shop",
            agent: Some(Default::default()),
            session_id: &"one".into(),
            conversation: None,
            tool_use_id: None,
            project: &call.cwd,
            origin: Origin::Interactive,
            mode: None,
            call: &call,
            verdict: &verdict,
            outcome,
            took: Duration::ZERO,
        };
        self.release.admit(&entry, &call, &verdict)
    }

    fn settle(&self, request: &Request, outcome: Outcome) -> Settled {
        self.release.settle(&Settlement {
            request: request.clone(),
            outcome,
            choices: Choices::new(),
            took: Duration::ZERO,
        })
    }

    fn stored(&self, request: &Request) -> Option<Outcome> {
        self.audit.get(request.id).unwrap().unwrap().outcome
    }

    fn execute(&self, sql: &str) {
        Connection::open(self.audit.path()).unwrap().execute_batch(sql).unwrap();
    }

    fn refuse_writes(&self) {
        self.execute(
            "CREATE TRIGGER no_insert BEFORE INSERT ON calls BEGIN SELECT RAISE(ABORT, 'no room'); END;
             CREATE TRIGGER no_update BEFORE UPDATE ON calls BEGIN SELECT RAISE(ABORT, 'no room'); END;",
        );
    }
}

fn by_overlay(decision: Decision) -> Outcome {
    Outcome::new(decision, Responder::Overlay, "")
}

#[test]
fn what_is_released_is_in_the_audit_already() {
    let exit = Exit::new();
    let request = exit.waiting();
    let settled = exit.settle(&request, by_overlay(Decision::Approved));
    assert!(settled.committed.is_ok());
    assert!(settled.released.outcome().allows());
    assert_eq!(exit.stored(&request).as_ref(), Some(settled.released.outcome()));
}

#[test]
fn a_call_that_cannot_be_recorded_is_not_released() {
    let exit = Exit::new();
    exit.refuse_writes();
    for decision in [Decision::Approved, Decision::Skipped] {
        let error = exit.at_once(Outcome::new(decision, Responder::Rule, "")).unwrap_err();
        assert!(format!("{error:#}").contains("no room"));
    }
}

#[test]
fn an_approval_that_cannot_be_committed_becomes_a_denial_and_is_recorded_later() {
    for dialog in [false, true] {
        let exit = Exit::new();
        let request = Request { dialog, ..exit.waiting() };
        exit.refuse_writes();

        let settled = exit.settle(&request, by_overlay(Decision::Approved));
        assert!(settled.committed.is_err());
        assert_eq!(settled.released.outcome().decision, Decision::Denied);
        assert_eq!(exit.release.record_missing(), 1);

        exit.execute("DROP TRIGGER no_update");
        assert_eq!(exit.release.record_missing(), 0);
        assert_eq!(exit.stored(&request).as_ref(), Some(settled.released.outcome()));
    }
}

#[test]
fn a_request_that_has_ended_cannot_be_approved_afterwards() {
    let exit = Exit::new();
    let request = exit.waiting();
    exit.settle(&request, by_overlay(Decision::Denied));
    assert!(!exit.settle(&request, by_overlay(Decision::Approved)).released.outcome().allows());
}

#[test]
fn only_a_persons_approval_in_the_audit_is_repeated_for_a_dialog() {
    let exit = Exit::new();
    let repeats = |outcome: Option<Outcome>| {
        let request = exit.waiting();
        if let Some(outcome) = outcome {
            exit.settle(&request, outcome);
        }
        exit.release.repeat_approval(request.id, &request.call, &request.verdict, Responder::is_person).is_ok()
    };
    assert!(repeats(Some(by_overlay(Decision::Approved))));
    assert!(!repeats(Some(by_overlay(Decision::Denied))));
    assert!(!repeats(Some(Outcome::new(Decision::Approved, Responder::Judge, ""))));
    assert!(!repeats(None));
}
