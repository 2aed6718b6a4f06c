//! Masks a whole call, and what is said about it.

use std::sync::{Arc, LazyLock};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{Echoes, FINGERPRINT, Withheld, mask, mask_json, secrets};
use crate::gate::{PartVerdict, Request, ToolCall, Verdict};

/// It is never stored, so that no guess at a secret can be checked against a fingerprint.
static FINGERPRINT_KEY: LazyLock<[u8; 64]> = LazyLock::new(|| {
    let mut key = [0; 64];
    getrandom::fill(&mut key).expect("the system gives random bytes");
    key
});

/// The call without any secret: neither what it writes into a secret file, nor what [`mask`] knows.
pub fn mask_call(call: &ToolCall) -> ToolCall {
    let withheld = Withheld::from(call);
    ToolCall { tool: call.tool.clone(), input: mask_json(&withheld.call.input), cwd: call.cwd.clone() }
}

/// The request as it may leave the machine, or be shown to an agent.
pub fn mask_request(request: &Request) -> Request {
    let remarks = Remarks::about(&Withheld::from(&request.call));
    Request {
        call: Arc::new(mask_call(&request.call)),
        verdict: Arc::new(remarks.verdict(&request.verdict)),
        judge_note: request.judge_note.as_deref().map(|note| remarks.text(note)),
        ..request.clone()
    }
}

impl Withheld<'_> {
    /// The call, with a field that tells it from one that writes other secrets. It holds until the process ends.
    pub fn with_fingerprint(&self) -> ToolCall {
        let mut call = self.call.as_ref().clone();
        let Some(fields) = call.input.as_object_mut() else { return call };
        fields.shift_remove(FINGERPRINT);
        if !self.values.is_empty() {
            let mut mac = Hmac::<Sha256>::new(&(*FINGERPRINT_KEY).into());
            for value in &self.values {
                mac.update(&value.len().to_le_bytes());
                mac.update(value.as_bytes());
            }
            fields.insert(FINGERPRINT.into(), hex::encode(&mac.finalize().into_bytes()[..16]).into());
        }
        call
    }
}

/// Masks what is said about a call. A part or a reason may quote a secret without what gave it away.
#[derive(Debug, PartialEq)]
pub struct Remarks(Echoes);

impl Remarks {
    pub fn about(withheld: &Withheld) -> Self {
        let mut values = withheld.values.clone();
        let Some(command) = withheld.call.shell_command() else {
            let shown = if values.is_empty() { String::new() } else { withheld.call.summary() };
            return Self(Echoes::of(&values, &shown));
        };
        let others = secrets(command);
        values.extend(others.iter().map(|secret| &command[secret.clone()]));
        Self(Echoes::of(&values, &super::cover(command, &others)))
    }

    /// Whether the call has no secret that a text could repeat.
    pub fn is_empty(&self) -> bool {
        self.0 == Echoes::default()
    }

    pub fn text(&self, text: &str) -> String {
        mask(&self.0.mask_values(text)).into_owned()
    }

    pub fn part(&self, part: &PartVerdict) -> PartVerdict {
        PartVerdict {
            text: self.0.mask_words(&mask(&part.text)),
            reason: self.text(&part.reason),
            rule: part.rule.as_deref().map(|rule| self.text(rule)),
            source: part.source.clone(),
            ..*part
        }
    }

    pub fn verdict(&self, verdict: &Verdict) -> Verdict {
        Verdict {
            reason: self.text(&verdict.reason),
            rule: verdict.rule.as_deref().map(|rule| self.text(rule)),
            parts: verdict.parts.iter().map(|part| self.part(part)).collect(),
            advice_if_denied: verdict.advice_if_denied.clone(),
            ..*verdict
        }
    }
}
