//! What a button does, and how that is written in its callback data.

use serde_json::{Value, json};

use crate::call::Scope;
use crate::text::Named;

/// Names a card. It is random, so that no press from an earlier run, or for another request, can land on it.
pub type Key = u64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Approve,
    Deny,
    Similar,
    Details,
    Grant(Scope),
    Save,
    Cancel,
    /// Each names its question, so that a repeated press does not answer the next.
    Pick {
        question: usize,
        option: usize,
    },
    Done {
        question: usize,
    },
    Continue,
    LetStop,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Keyboard(pub Vec<Vec<(String, Action)>>);

impl Action {
    fn data(self, key: Key) -> String {
        let code = match self {
            Self::Approve => "approve",
            Self::Deny => "deny",
            Self::Similar => "similar",
            Self::Details => "details",
            Self::Grant(scope) => scope.name(),
            Self::Save => "save",
            Self::Cancel => "cancel",
            Self::Pick { question, option } => &format!("{question}.{option}"),
            Self::Done { question } => &format!("{question}.done"),
            Self::Continue => "continue",
            Self::LetStop => "stop",
        };
        format!("{key:016x}:{code}")
    }
}

impl Keyboard {
    pub fn row(mut self, buttons: &[(&str, Action)]) -> Self {
        self.0.push(buttons.iter().map(|(label, action)| ((*label).to_owned(), *action)).collect());
        self
    }

    /// Callback data is never parsed: it counts only if it is that of a button now on offer.
    pub fn pressed(&self, key: Key, data: &str) -> Option<Action> {
        self.0.iter().flatten().map(|(_, action)| *action).find(|action| action.data(key) == data)
    }

    pub fn markup(&self, key: Key) -> Value {
        let button = |(label, action): &(String, Action)| json!({ "text": label, "callback_data": action.data(key) });
        let rows: Vec<Value> = self.0.iter().map(|row| row.iter().map(button).collect()).collect();
        json!({ "inline_keyboard": rows })
    }
}
