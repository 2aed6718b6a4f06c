//! What a button does, and how that is written in its callback data.

use serde_json::{Value, json};

use crate::call::Scope;
use crate::text::Named;

/// Names a card. It is random, so that no press from an earlier run, or for another request, can land on it.
pub type CardKey = u64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Approve,
    Deny,
    Similar,
    /// The patterns for a whole host or MCP server.
    Wider,
    Details,
    Grant(Scope),
    Save,
    Cancel,
    /// This and `Done` name their question, so that a repeated press does not answer the next.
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
pub struct Keyboard {
    rows: Vec<Vec<Button>>,
}

#[derive(Debug, Clone, PartialEq)]
struct Button {
    label: String,
    action: Action,
}

impl Action {
    fn callback_data(self, key: CardKey) -> String {
        let code = match self {
            Self::Approve => "approve",
            Self::Deny => "deny",
            Self::Similar => "similar",
            Self::Wider => "wider",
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
        let row = buttons.iter().map(|&(label, action)| Button { label: label.to_owned(), action });
        self.rows.push(row.collect());
        self
    }

    /// Callback data is never parsed: it counts only if it is that of a button now on offer.
    pub fn pressed(&self, key: CardKey, data: &str) -> Option<Action> {
        let mut actions = self.rows.iter().flatten().map(|button| button.action);
        actions.find(|action| action.callback_data(key) == data)
    }

    /// The keyboard as the Bot API's `reply_markup`.
    pub fn markup(&self, key: CardKey) -> Value {
        let to_json =
            |button: &Button| json!({ "text": button.label, "callback_data": button.action.callback_data(key) });
        let rows: Vec<Value> = self.rows.iter().map(|row| row.iter().map(to_json).collect()).collect();
        json!({ "inline_keyboard": rows })
    }
}
