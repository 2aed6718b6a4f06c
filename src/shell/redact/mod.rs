//! Masks a whole call, and what is said about it.

mod code;
mod commands;
mod contents;
mod files;
mod places;
mod sed;
#[cfg(test)]
mod tests;
mod withheld;

use std::path::Path;
use std::sync::Arc;

use self::places::{FileKind, Links, Places};
pub use self::withheld::Withheld;
use crate::call::{Call, Confinement, PartVerdict, Request, Verdict, Walls};
use crate::shell::Guard;
use crate::text::Named;
use crate::text::mask::{Echoes, cover, mask, mask_json, merged, secrets};

/// The field that a blocked call gains in the audit when it would write a secret file.
pub const FINGERPRINT: &str = "‹fingerprint›";

/// The call without any secret: neither what it writes into a secret file, nor what [`mask`] knows.
pub fn mask_call(call: &Call) -> Call {
    mask_input(&Withheld::from(call).call)
}

/// The call without what [`mask`] knows. Unlike [`mask_call`], it does not ask which files are secret.
pub fn mask_input(call: &Call) -> Call {
    Call { tool: call.tool.clone(), input: mask_json(&call.input), cwd: call.cwd.clone() }
}

/// The whole text of a file that a call changed, without its secrets. `parts` are that call's.
pub fn mask_file(path: &Path, text: &str, parts: &[PartVerdict]) -> String {
    let places = Places { cwd: path.parent().unwrap_or(path), links: Links::Ignored };
    // A call that handled a secret may have put it into a file of any name.
    let handled_secrets = parts.iter().any(|part| part.rule.as_deref() == Some(Guard::Secrets.name()));
    // Nobody is about to approve this text, so no command in it needs to stay in sight.
    let kind = places.kind_of(&path.to_string_lossy());
    let kind = if handled_secrets || kind.is_secret() { FileKind::Secrets } else { kind };
    let withheld = cover(text, &merged(text, contents::secrets(text, kind)));
    mask(&withheld).into_owned()
}

/// The request as it may leave the machine, or be shown to an agent.
pub fn mask_request(request: &Request) -> Request {
    let withheld = Withheld::from(&request.call);
    let remarks = Remarks::about(&withheld);
    Request {
        call: Arc::new(mask_input(&withheld.call)),
        verdict: Arc::new(remarks.verdict(&request.verdict)),
        judge_note: request.judge_note.as_deref().map(|note| remarks.text(note)),
        undo: request.undo.as_ref().map(|forecast| forecast.reworded(|text| remarks.text(text))),
        ..request.clone()
    }
}

/// Masks what is said about a call. A part or a reason may quote a secret without the name or flag that showed it
/// to be one.
#[derive(Debug, PartialEq)]
pub struct Remarks {
    echoes: Echoes,
}

impl Remarks {
    pub fn about(withheld: &Withheld) -> Self {
        let mut values = withheld.values.clone();
        let Some(command) = withheld.call.shell_command() else {
            let shown = if values.is_empty() { String::new() } else { withheld.call.summary() };
            return Self { echoes: Echoes::of(&values, &shown) };
        };
        let other_secrets = secrets(command);
        values.extend(other_secrets.iter().map(|secret| &command[secret.clone()]));
        let shown = cover(command, &other_secrets);
        Self { echoes: Echoes::of(&values, &shown) }
    }

    /// Whether the call has no secret that a text could repeat.
    pub fn is_empty(&self) -> bool {
        self.echoes == Echoes::default()
    }

    pub fn text(&self, text: &str) -> String {
        mask(&self.echoes.mask_values(text)).into_owned()
    }

    pub fn part(&self, part: &PartVerdict) -> PartVerdict {
        PartVerdict {
            text: self.echoes.mask_words(&mask(&part.text)),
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
            // A path can hold a secret too, and nothing that is shown needs them.
            effects: Vec::new(),
            confinement: verdict.confinement.as_ref().map(|confinement| Confinement {
                obstacle: confinement.obstacle.as_deref().map(|obstacle| self.text(obstacle)),
                walls: Walls::default(),
                ..*confinement
            }),
            ..*verdict
        }
    }
}
