//! Calls and requests for the tests of other folders.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Action, Call, Class, Request, RequestId, Responder, Verdict};

pub fn verdict(action: Action) -> Arc<Verdict> {
    Arc::new(Verdict {
        action,
        class: Class::Exec,
        confidence: 1.0,
        reason: "runs a build".into(),
        rule: None,
        responder: Responder::Analyser,
        needs_person: false,
        advice_if_denied: None,
        stays_with_agent: false,
        confinement: None,
        parts: Vec::new(),
        effects: Vec::new(),
    })
}

/// A request to run `make`.
pub fn request(id: RequestId) -> Request {
    Request {
        id,
        remote: None,
        session: "shop".into(),
        agent: Some(Default::default()),
        project: "/shop".into(),
        call: Arc::new(Call::shell("make", "/shop")),
        verdict: verdict(Action::Ask),
        dialog: false,
        asked_at: Timestamp::UNIX_EPOCH,
        deadline: None,
        guess: None,
        removal: None,
        undo: None,
        judge_note: None,
    }
}
