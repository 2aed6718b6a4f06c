//! Says when cube presses a key in an agent's pane: to submit a paste, or to switch the agent's prompts off or on.

use serde::{Deserialize, Serialize};

use crate::protocol::{Draft, Keypress, Screen};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KeysDue {
    pub submit: bool,
    /// The agent's hooks have just been heard from a new process, which shows that cube hears its calls.
    pub switch_prompts_off: bool,
    /// The agent has dropped the hooks that its prompts were switched off for.
    pub switch_prompts_on: bool,
}

impl KeysDue {
    pub fn is_any(&self) -> bool {
        self.submit || self.switch_prompts_off || self.switch_prompts_on
    }

    /// No key is pressed while a dialog could take it.
    pub fn take(&mut self, screen: &Screen) -> Option<Keypress> {
        if screen.shows_dialog || !screen.shows_input_box {
            return None;
        }
        if self.switch_prompts_off && screen.signs.has_prompts_on {
            self.switch_prompts_off = false;
            return Some(Keypress::TogglePrompts);
        }
        if screen.signs.has_prompts_on {
            // If they go off after this, that is the user's choice.
            self.switch_prompts_on = false;
        }
        if self.switch_prompts_on && screen.signs.has_prompts_off {
            self.switch_prompts_on = false;
            return Some(Keypress::TogglePrompts);
        }
        if self.submit && screen.draft != Draft::None {
            self.submit = false;
            return Some(Keypress::Submit);
        }
        None
    }
}
