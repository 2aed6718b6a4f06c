//! What an agent's screen says of its prompt, and the text that cube types there.

use serde::{Deserialize, Serialize};

use crate::call::PermissionMode;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Screen {
    /// A dialog that Enter would answer. Some raise no hook to tell by.
    pub shows_dialog: bool,
    pub shows_input_box: bool,
    /// What is typed next would run as a command.
    pub in_shell_mode: bool,
    pub draft: Draft,
    /// The mode that the user has chosen by key, which no hook tells of until the next prompt.
    pub mode: Option<PermissionMode>,
    pub signs: Signs,
}

/// What only the screen tells, for an agent that tells neither its hooks nor its terminal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signs {
    /// The dialog is one that the agent cannot go on without.
    pub waits_for_answer: bool,
    /// The dialog asks whether a command or an edit may run, and [`Keypress::Confirm`] would say yes.
    pub asks_about_call: bool,
    /// [`Keypress::TogglePrompts`] would switch them off.
    pub has_prompts_on: bool,
    /// [`Keypress::TogglePrompts`] would switch them on.
    pub has_prompts_off: bool,
    /// The agent says that the user has switched cube's hooks off.
    pub has_dropped_hooks: bool,
    /// The user has broken off its last turn.
    pub was_interrupted: bool,
}

/// A key that cube presses in an agent's pane, where no hook would do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keypress {
    /// Submits the message that has been pasted.
    Submit,
    /// Switches the agent's own prompts off, or on again.
    TogglePrompts,
    /// Repeats a person's approval in the agent's own dialog.
    Confirm,
}

/// A dialog as its pane shows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShownDialog {
    /// All above the options, or the whole of it if it has none.
    pub text: String,
    /// Empty unless it is a plain list, in which the arrows move and Enter chooses.
    pub options: Vec<String>,
}

/// What the user has typed into the input box, and not sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Draft {
    #[default]
    None,
    /// The agent can put it aside, and brings it back after the next prompt.
    CanBePutAside,
    /// Putting it aside would lose an earlier draft.
    InTheWay,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SendAs {
    /// As if the user had typed it: a leading `!` or `/` means what it would from them.
    Typed,
    /// The agent can take it for nothing but a prompt: not an answer to a dialog, nor a command.
    Prompt,
}

/// Text to submit to a session: `cube send`, a reply from the phone, or a retry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub send_as: SendAs,
}
