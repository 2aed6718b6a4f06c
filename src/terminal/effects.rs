//! Collects what a program asks of the world outside its screen: titles, the clipboard, notifications and replies.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::host::{self, HostColours, Rgb};

const TITLE_STACK_LIMIT: usize = 10;

// The numbers of the operating system commands (OSC) that are understood.
const SET_ICON_AND_TITLE: &str = "0";
const SET_TITLE: &str = "2";
const ITERM_NOTIFY: &str = "9";
const FOREGROUND: &str = "10";
const BACKGROUND: &str = "11";
const CLIPBOARD: &str = "52";
const RXVT_EXTENSION: &str = "777";
const AGENT_STATUS: &str = "7501";
/// The argument that makes a command a question.
const ASK: &str = "?";

/// What a program asks of the world outside its screen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// The answer to a query, to be written to the program.
    Reply(Vec<u8>),
    Bell,
    Title(String),
    Clipboard(String),
    Notify(String),
    Agent(AgentStatus),
}

/// What an agent says of itself through OSC 7501.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgentStatus {
    Idle,
    Working,
    Blocked,
    Done,
    Error,
    Clear,
}

/// The effects that nobody has taken yet, and the state that later ones depend on.
#[derive(Default)]
pub struct Effects {
    pub colours: HostColours,
    pending: Vec<Effect>,
    pub title: String,
    pub title_stack: Vec<String>,
}

impl Effects {
    pub fn take(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.pending)
    }

    /// Runs of one kind of effect are merged, so that a flood of bells or titles costs the server little.
    pub fn emit(&mut self, effect: Effect) {
        match (self.pending.last_mut(), effect) {
            (Some(Effect::Reply(replies)), Effect::Reply(reply)) => replies.extend(reply),
            (Some(Effect::Title(last)), Effect::Title(title)) => *last = title,
            (Some(Effect::Clipboard(last)), Effect::Clipboard(text)) => *last = text,
            (Some(last), effect) if *last == effect => {}
            (_, effect) => self.pending.push(effect),
        }
    }

    pub fn reply(&mut self, reply: String) {
        self.emit(Effect::Reply(reply.into_bytes()));
    }

    pub fn push_title(&mut self) {
        if self.title_stack.len() < TITLE_STACK_LIMIT {
            self.title_stack.push(self.title.clone());
        }
    }

    pub fn pop_title(&mut self) {
        if let Some(title) = self.title_stack.pop() {
            self.set_title(title);
        }
    }

    /// Acts on an operating system command. Any reply ends with the same terminator as the command did.
    pub fn apply_osc(&mut self, body: &[u8], terminator: &str) {
        let body = String::from_utf8_lossy(body);
        let Some((number, argument)) = body.split_once(';') else { return };
        match (number, argument) {
            (SET_ICON_AND_TITLE | SET_TITLE, title) => self.set_title(host::printable(title)),
            (ITERM_NOTIFY, text) if !is_conemu_command(text) => self.notify(text),
            (FOREGROUND, ASK) => self.report_colour(number, self.colours.foreground, terminator),
            (BACKGROUND, ASK) => self.report_colour(number, self.colours.background, terminator),
            (CLIPBOARD, request) => {
                if let Some(text) = copied_text(request) {
                    self.emit(Effect::Clipboard(text));
                }
            }
            (RXVT_EXTENSION, request) => {
                if let Some(title_and_body) = request.strip_prefix("notify;") {
                    self.notify(&title_and_body.replacen(';', ": ", 1));
                }
            }
            (AGENT_STATUS, ASK) => self.reply(format!("\x1b]{AGENT_STATUS};{ASK}{terminator}")),
            (AGENT_STATUS, fields) => {
                if let Some(status) = agent_status(fields) {
                    self.emit(Effect::Agent(status));
                }
            }
            _ => {}
        }
    }

    fn set_title(&mut self, title: String) {
        self.title.clone_from(&title);
        self.emit(Effect::Title(title));
    }

    fn notify(&mut self, text: &str) {
        self.emit(Effect::Notify(host::printable(text)));
    }

    fn report_colour(&mut self, number: &str, colour: Option<Rgb>, terminator: &str) {
        let Some(colour) = colour else { return };
        // The reply has sixteen bits for each part, so each byte is written twice.
        let [red, green, blue] = colour.map(|part| u16::from_be_bytes([part, part]));
        self.reply(format!("\x1b]{number};rgb:{red:04x}/{green:04x}/{blue:04x}{terminator}"));
    }
}

/// ConEmu uses OSC 9 for commands such as a progress bar, each of which starts with a number.
fn is_conemu_command(text: &str) -> bool {
    let first_field = text.split(';').next().unwrap_or_default();
    first_field.parse::<u8>().is_ok()
}

/// A request to read the clipboard has `?` for its data, and so gives nothing.
fn copied_text(request: &str) -> Option<String> {
    let (_selection, data) = request.split_once(';')?;
    let unpadded = data.replace(['\r', '\n', '='], "");
    let bytes = STANDARD_NO_PAD.decode(unpadded).ok()?;
    if bytes.is_empty() {
        return None;
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn agent_status(fields: &str) -> Option<AgentStatus> {
    let state = fields.split(':').find_map(|field| field.strip_prefix("state="))?;
    match state {
        "idle" => Some(AgentStatus::Idle),
        "working" => Some(AgentStatus::Working),
        "blocked" => Some(AgentStatus::Blocked),
        "done" => Some(AgentStatus::Done),
        "error" => Some(AgentStatus::Error),
        "clear" => Some(AgentStatus::Clear),
        _ => None,
    }
}
