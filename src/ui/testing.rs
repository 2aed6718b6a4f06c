//! A screen with a keyboard and a clock of its own, for the views' tests.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::actions::Command;
use super::keyboard::{Keyboard, Route};
use super::keys::Keymap;
use super::overlay::{DrawContext, Inbox, Notice, Reasons, WaitingRequest};
use super::theme::Theme;
use crate::call::{Action, Call, Class, PartVerdict, Preview, Request, Responder, SHELL_TOOL, Suggestion, Verdict};
use crate::config::Paths;
use crate::terminal::{Decoded, Decoder};

pub fn waiting_request(id: i64, command: &str, class: Class) -> WaitingRequest {
    let action = Action::Ask;
    let reason = String::from("it changes files");
    let source = Some("rules/programs/files.yaml:12".into());
    let parts = vec![PartVerdict { text: command.into(), class, action, reason: reason.clone(), rule: None, source }];
    let verdict = Verdict {
        action,
        class,
        confidence: 1.0,
        reason,
        rule: None,
        responder: Responder::Analyser,
        needs_person: false,
        advice_if_denied: None,
        stays_with_agent: false,
        confinement: None,
        effects: Vec::new(),
        parts,
    };
    let request = Request {
        remote: None,
        id,
        session: "shop".into(),
        agent: Some(Default::default()),
        project: "/home/dev/shop".into(),
        call: Arc::new(Call::shell(command, "/home/dev/shop")),
        verdict: Arc::new(verdict),
        dialog: false,
        asked_at: Timestamp::UNIX_EPOCH,
        deadline: Timestamp::from_second(272).ok(),
        guess: None,
        removal: None,
        undo: None,
        judge_note: None,
    };
    let suggestion =
        Suggestion { label: "commands that start with".into(), tool: SHELL_TOOL.into(), pattern: "touch".into() };
    WaitingRequest::new(request, Preview { suggestions: vec![suggestion], ..Preview::default() })
}

/// What a view draws on an empty screen of this size, as text.
pub fn drawn(width: u16, height: u16, view: impl FnOnce(Rect, &mut Buffer)) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    view(buffer.area, &mut buffer);
    let row = |row: Rect| row.positions().map(|at| buffer[at].symbol()).collect::<String>().trim_end().to_owned();
    buffer.area.rows().map(row).collect::<Vec<_>>().join("\n")
}

pub struct Screen {
    pub keyboard: Keyboard,
    pub queue: Vec<WaitingRequest>,
    pub notices: Vec<Arc<Notice>>,
    pub reasons: Reasons,
    pub input_row: u16,
    pub focus: Option<&'static str>,
    pub now: Instant,
    pub unanswered_queries: usize,
    keymap: Keymap,
    decoder: Decoder,
    width: u16,
    height: u16,
}

impl Screen {
    pub fn new(width: u16, height: u16) -> Self {
        Self {
            keyboard: Keyboard::default(),
            queue: Vec::new(),
            notices: Vec::new(),
            reasons: Reasons::Optional,
            input_row: height.saturating_sub(3),
            focus: None,
            keymap: Keymap::default(),
            decoder: Decoder::default(),
            width,
            height,
            now: Instant::now(),
            unanswered_queries: 0,
        }
    }

    pub fn input(&mut self, bytes: &[u8]) -> Vec<Route> {
        let decoded = self.decoder.push(bytes);
        self.route(decoded)
    }

    pub fn wait(&mut self, milliseconds: u64) -> Vec<Route> {
        self.now += Duration::from_millis(milliseconds);
        let decoded = self.decoder.flush();
        self.route(decoded)
    }

    fn route(&mut self, decoded: Vec<Decoded>) -> Vec<Route> {
        let inbox = Inbox { requests: &self.queue, notices: &self.notices };
        let mut routes = Vec::new();
        for next in decoded {
            let Decoded::Event(event) = next else { continue };
            let route = self.keyboard.route(&event, &self.keymap, inbox, self.reasons, self.now);
            if route == Route::Command(Command::Overlay) {
                self.keyboard.overlay.enter(inbox);
            }
            routes.push(route);
        }
        routes
    }

    /// Draws for a terminal that confirms the frame at once.
    pub fn draw(&mut self) -> String {
        let frame = self.draw_unconfirmed();
        for _ in 0..std::mem::take(&mut self.unanswered_queries) {
            self.keyboard.overlay.terminal_replied(self.now);
        }
        frame
    }

    pub fn draw_unconfirmed(&mut self) -> String {
        let context = DrawContext {
            theme: &Theme::default(),
            keymap: &self.keymap,
            paths: &Paths::under(Path::new("/home/dev")),
            clock: Timestamp::UNIX_EPOCH,
            now: self.now,
            input_row: self.input_row,
            focus: self.focus,
        };
        let inbox = Inbox { requests: &self.queue, notices: &self.notices };
        let overlay = &mut self.keyboard.overlay;
        let frame = drawn(self.width, self.height, |area, buffer| overlay.render(area, buffer, inbox, &context));
        self.unanswered_queries += usize::from(overlay.take_query(self.now));
        frame
    }

    /// Draws, lets the request settle, and draws again.
    pub fn settle(&mut self) -> String {
        self.draw();
        self.wait(300);
        self.draw()
    }
}
