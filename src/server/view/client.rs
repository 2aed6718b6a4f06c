//! One attached terminal, and what it has of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use tokio::net::UnixStream;

use super::canvas::Canvas;
use super::dialogs::Purpose;
use super::input::Grab;
use super::link::Link;
use crate::mux::TabId;
use crate::protocol::PaneId;
use crate::server::environment::Environment;
use crate::server::panes::fit;
use crate::terminal::Decoder;
use crate::ui::copy_mode::CopyMode;
use crate::ui::dialog::Dialog;
use crate::ui::keyboard::Keyboard;

pub type ClientId = u32;

/// A message stays for the first of these, and for the second again for each of its bytes, up to the third.
const MESSAGE_STAYS: Duration = Duration::from_secs(3);
const TIME_A_BYTE: Duration = Duration::from_millis(30);
const MOST_TIMED_BYTES: usize = 300;

pub struct Message {
    pub text: String,
    pub until: Instant,
}

pub struct Client {
    pub(super) id: ClientId,
    pub(super) link: Link,
    pub(super) size: (u16, u16),
    pub(super) environment: Environment,
    pub(super) tab: TabId,
    pub(super) previous_tab: TabId,
    /// The user's choice by key, over that of the settings.
    pub(super) sidebar: Option<bool>,
    /// Its window has the focus on the user's desktop.
    pub(super) is_focused: bool,
    pub(super) active_at: Instant,
    pub(super) decoder: Decoder,
    pub(super) keyboard: Keyboard,
    pub(super) dialog: Option<(Dialog, Purpose)>,
    pub(super) copy_modes: HashMap<PaneId, CopyMode>,
    pub(super) grab: Option<Grab>,
    pub(super) message: Option<Message>,
    pub(super) canvas: Canvas,
    /// Counts the things being worked out for it, so that only the newest is shown.
    pub(super) latest_query: Arc<AtomicU64>,
}

impl Client {
    pub(super) fn new(id: ClientId, stream: UnixStream, size: (u16, u16), environment: Environment) -> Self {
        Self {
            id,
            link: Link::new(stream),
            size: fit(size),
            tab: 0,
            previous_tab: 0,
            sidebar: None,
            is_focused: true,
            active_at: Instant::now(),
            decoder: Decoder::default(),
            keyboard: Keyboard::default(),
            dialog: None,
            copy_modes: HashMap::new(),
            grab: None,
            message: None,
            canvas: Canvas::new(&environment),
            latest_query: Arc::default(),
            environment,
        }
    }

    pub(super) fn shows(&self, pane: PaneId) -> bool {
        self.canvas.geometry.slot(pane).is_some()
    }

    pub(super) fn looks_at(&self, pane: Option<PaneId>) -> bool {
        self.is_focused && pane.is_some_and(|pane| self.shows(pane))
    }

    pub(super) fn go_to(&mut self, tab: TabId) {
        if tab != self.tab {
            self.previous_tab = self.tab;
            self.tab = tab;
        }
    }

    pub(super) fn say(&mut self, text: &str) {
        let reading_time = MESSAGE_STAYS + TIME_A_BYTE * text.len().min(MOST_TIMED_BYTES) as u32;
        self.message = Some(Message { text: text.trim().into(), until: Instant::now() + reading_time });
        self.canvas.damage_all();
    }

    pub(super) fn say_error(&mut self, error: &anyhow::Error) {
        self.say(&format!("{error:#}"));
    }
}
