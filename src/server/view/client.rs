//! One attached terminal, and what it has of its own.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::canvas::Canvas;
use super::dialogs::Purpose;
use super::input::Grab;
use super::link::{HandedLink, Link};
use crate::mux::TabId;
use crate::platform::handover::Passing;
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

const AFTER_A_RESTART: &str = "cube was restarted, which closed what you had open. Press Esc to go on.";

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
    /// That of its tab, which may since have closed.
    pub(super) workspace: PathBuf,
    /// A pane over its tab, which has the keyboard.
    pub(super) popup: Option<PaneId>,
    /// The user's choice by key, over that of the settings.
    pub(super) sidebar: Option<bool>,
    /// It is `cube inbox`, and has no tab.
    pub(super) shows_only_inbox: bool,
    /// It is a guest's screen, which shows this pane and has no tab.
    pub(super) only_pane: Option<PaneId>,
    /// Its window has the focus on the user's desktop.
    pub(super) is_focused: bool,
    pub(super) active_at: Instant,
    pub(super) decoder: Decoder,
    pub(super) keyboard: Keyboard,
    pub(super) dialog: Option<(Dialog, Purpose)>,
    /// Where the closing of its pane has taken it, if that is another machine and it has not been told.
    pub(super) moved_to: Option<String>,
    pub(super) copy_modes: HashMap<PaneId, CopyMode>,
    pub(super) grab: Option<Grab>,
    pub(super) message: Option<Message>,
    pub(super) canvas: Canvas,
    /// Counts the things being worked out for it, so that only the newest is shown.
    pub(super) latest_query: Arc<AtomicU64>,
}

/// A dialog or a copy mode that it had open is not among this.
#[derive(Serialize, Deserialize)]
pub struct HandedClient {
    link: HandedLink,
    size: (u16, u16),
    environment: Environment,
    tab: TabId,
    previous_tab: TabId,
    sidebar: Option<bool>,
    is_focused: bool,
    /// A reply to one of these must not pass for the confirmation of a later frame.
    unanswered_queries: u64,
    /// It may be in the middle of a paste.
    decoder: Decoder,
    had_keyboard: bool,
    #[serde(default)]
    shows_only_inbox: bool,
}

impl Client {
    pub(super) fn new(id: ClientId, link: Link, size: (u16, u16), environment: Environment) -> Self {
        Self {
            id,
            link,
            size: fit(size),
            tab: 0,
            previous_tab: 0,
            workspace: PathBuf::new(),
            popup: None,
            sidebar: None,
            shows_only_inbox: false,
            only_pane: None,
            is_focused: true,
            active_at: Instant::now(),
            decoder: Decoder::default(),
            keyboard: Keyboard::default(),
            dialog: None,
            moved_to: None,
            copy_modes: HashMap::new(),
            grab: None,
            message: None,
            canvas: Canvas::new(&environment),
            latest_query: Arc::default(),
            environment,
        }
    }

    pub(super) fn hand_over(&self, passing: &mut Passing) -> Option<HandedClient> {
        Some(HandedClient {
            link: self.link.hand_over(passing)?,
            size: self.size,
            environment: self.environment.clone(),
            tab: self.tab,
            previous_tab: self.previous_tab,
            sidebar: self.sidebar,
            is_focused: self.is_focused,
            unanswered_queries: self.keyboard.overlay.unanswered_queries(),
            decoder: self.decoder.clone(),
            shows_only_inbox: self.shows_only_inbox,
            had_keyboard: self.has_keyboard(),
        })
    }

    pub(super) fn take_over(id: ClientId, handed: HandedClient) -> std::io::Result<Self> {
        let mut client = Self {
            tab: handed.tab,
            previous_tab: handed.previous_tab,
            sidebar: handed.sidebar,
            is_focused: handed.is_focused,
            decoder: handed.decoder,
            shows_only_inbox: handed.shows_only_inbox,
            ..Self::new(id, Link::take_over(handed.link)?, handed.size, handed.environment)
        };
        client.keyboard.overlay.expect_replies(handed.unanswered_queries);
        // The Enter that was to confirm a denial must not reach a dialog in the pane.
        if handed.had_keyboard {
            client.hold_keys("Restarted", AFTER_A_RESTART);
        }
        Ok(client)
    }

    pub(super) fn show_only(&mut self, pane: PaneId) {
        self.only_pane = Some(pane);
        self.is_focused = false;
        // The guest's own terminal decides what becomes of the colours.
        self.canvas = Canvas::new(&Environment::new());
    }

    /// Takes all keys until Esc is pressed.
    pub(super) fn hold_keys(&mut self, title: &str, why: &str) {
        self.dialog = Some((Dialog::waiting(title, why), Purpose::Reading));
    }

    /// What was being typed for one machine must not go on into another. An open dialog is left to close first.
    pub(super) fn hold_keys_if_moved(&mut self) {
        let Some(place) = self.moved_to.take_if(|_| self.dialog.is_none()) else { return };
        let why = format!("The pane that you were in has closed, and this one is on {place}. Press Esc to go on.");
        self.hold_keys("Another machine", &why);
        self.canvas.damage_all();
    }

    /// Closes the dialog that was opened with this ticket. Says whether it was still open.
    pub(super) fn take_dialog_waiting_for(&mut self, ticket: &Arc<()>) -> bool {
        self.canvas.damage_all();
        self.dialog
            .take_if(|(_, purpose)| matches!(purpose, Purpose::Waiting(held) if Arc::ptr_eq(held, ticket)))
            .is_some()
    }

    /// Whether the next key is meant for cube.
    pub(super) fn has_keyboard(&self) -> bool {
        let is_in_view = self.dialog.is_some() || self.keyboard.overlay.has_keyboard() || !self.copy_modes.is_empty();
        is_in_view || self.popup.is_some() || self.keyboard.prefixed || self.moved_to.is_some()
    }

    pub(super) fn shows(&self, pane: PaneId) -> bool {
        self.canvas.geometry.slot(pane).is_some()
    }

    pub(super) fn looks_at(&self, pane: Option<PaneId>) -> bool {
        self.is_focused && pane.is_some_and(|pane| self.shows(pane))
    }

    pub(super) fn go_to(&mut self, tab: TabId) {
        self.moved_to = None;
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
