//! The screens of the remote panes that are in sight.
//!
//! The host draws each, with its own copy mode and dialogs, and sends that as a program's output. An emulator here takes
//! it in, so none of it reaches the user's terminal as it came.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use terminput::{Event, MouseEventKind};

use super::HostEvent;
use crate::protocol::{PaneId, ScreenId, ScreenInput, ToHost};
use crate::remote::Connection;
use crate::terminal::{Effect, Terminal};

/// A host that waits for its frames to be confirmed never gets near this.
const MOST_UNREAD_BYTES: usize = 16 << 20;
const CONFIRM_EVERY_BYTES: usize = 4 << 10;
/// Some escapes cost a thousand times what text does, so the clock is read after each small piece.
const PIECE_BYTES: usize = 256;
const FEED_TIME: Duration = Duration::from_millis(2);
/// A host may set the clipboard only this soon after the user has used its pane.
const COPYING_TAKES: Duration = Duration::from_secs(3);

struct Screen {
    host: String,
    terminal: Terminal,
    /// `None` until the host is asked to draw it, and again when its link breaks.
    link: Option<Link>,
    has_dialog: bool,
    used_at: Option<Instant>,
}

struct Link {
    connection: Arc<Connection>,
    id: ScreenId,
    size: Option<(u16, u16)>,
    has_focus: bool,
    unread: VecDeque<u8>,
    unconfirmed: usize,
}

impl Link {
    fn send(&self, input: ScreenInput) -> Result<()> {
        self.connection.send(&ToHost::Screen(self.id, input))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        _ = self.send(ScreenInput::Close);
    }
}

/// Where a remote pane is.
pub struct Address {
    pub pane: PaneId,
    pub host: String,
    pub own_key: String,
    pub connection: Arc<Connection>,
}

#[derive(Default)]
pub struct Screens {
    screens: BTreeMap<PaneId, Screen>,
    last_id: ScreenId,
}

impl Screens {
    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.screens.get(&pane).map(|screen| &screen.terminal)
    }

    pub fn terminal_mut(&mut self, pane: PaneId) -> Option<&mut Terminal> {
        self.screens.get_mut(&pane).map(|screen| &mut screen.terminal)
    }

    /// The hosts stop drawing the others.
    pub fn keep_only(&mut self, is_in_sight: impl Fn(PaneId) -> bool) {
        self.screens.retain(|pane, _| is_in_sight(*pane));
    }

    pub fn forget(&mut self, pane: PaneId) {
        self.screens.remove(&pane);
    }

    /// Its screens keep their last frames.
    pub fn unlink(&mut self, host: &str) {
        for screen in self.screens.values_mut().filter(|screen| screen.host == host) {
            screen.link = None;
        }
    }

    pub fn show(&mut self, address: Address, size: (u16, u16), has_focus: bool) -> Result<()> {
        let (terminal, link) = self.open(address)?;
        if link.size.replace(size) != Some(size) {
            terminal.resize(size.0, size.1);
            link.send(ScreenInput::Resize(size.0, size.1))?;
        }
        if std::mem::replace(&mut link.has_focus, has_focus) != has_focus {
            link.send(ScreenInput::Event(if has_focus { Event::FocusGained } else { Event::FocusLost }))?;
        }
        Ok(())
    }

    /// Nothing is kept for a link that is down: by the time that it is back, a key could mean something else.
    pub fn send(&mut self, address: Address, input: ScreenInput) -> Result<()> {
        let pane = address.pane;
        let is_pointing =
            matches!(&input, ScreenInput::Event(Event::Mouse(mouse)) if mouse.kind == MouseEventKind::Moved);
        self.open(address)?.1.send(input)?;
        if let Some(screen) = self.screens.get_mut(&pane).filter(|_| !is_pointing) {
            screen.used_at = Some(Instant::now());
        }
        Ok(())
    }

    fn open(&mut self, address: Address) -> Result<(&mut Terminal, &mut Link)> {
        let Address { pane, host, own_key, connection } = address;
        let screen = self.screens.entry(pane).or_insert_with(|| Screen {
            host,
            terminal: Terminal::new(1, 1, 0),
            link: None,
            has_dialog: false,
            used_at: None,
        });
        let link = match &mut screen.link {
            Some(link) => link,
            none => {
                self.last_id += 1;
                let id = self.last_id;
                let opening = ScreenInput::Open { pane: own_key, lost_dialog: screen.has_dialog };
                connection.send(&ToHost::Screen(id, opening))?;
                none.insert(Link {
                    connection,
                    id,
                    size: None,
                    has_focus: false,
                    unread: VecDeque::new(),
                    unconfirmed: 0,
                })
            }
        };
        Ok((&mut screen.terminal, link))
    }

    /// A host can draw only on a screen that it has been asked to.
    pub fn receive(&mut self, host: &str, id: ScreenId, bytes: Vec<u8>, has_dialog: bool) {
        for screen in self.screens.values_mut().filter(|screen| screen.host == host) {
            if let Some(link) = screen.link.as_mut().filter(|link| link.id == id)
                && link.unread.len() < MOST_UNREAD_BYTES
            {
                link.unread.extend(bytes);
                screen.has_dialog = has_dialog;
                return;
            }
        }
    }

    /// Returns whether there is more to take in.
    pub fn read(&mut self, events: &mut Vec<HostEvent>) -> bool {
        let mut has_more = false;
        for (pane, screen) in &mut self.screens {
            let Some(link) = screen.link.as_mut().filter(|link| !link.unread.is_empty()) else { continue };
            feed(&mut screen.terminal, link);
            has_more |= !link.unread.is_empty();
            events.push(HostEvent::Output(*pane));

            let may_copy = screen.used_at.is_some_and(|used_at| used_at.elapsed() < COPYING_TAKES);
            let effects = screen.terminal.take_effects();
            if effects.contains(&Effect::Bell) {
                events.push(HostEvent::Bell(*pane));
            }
            // Nothing else is acted on. Above all, no question about this terminal is answered.
            if let Some(Effect::Clipboard(text)) =
                effects.into_iter().rfind(|effect| matches!(effect, Effect::Clipboard(_)))
                && may_copy
            {
                events.push(HostEvent::Copied(*pane, text));
            }
        }
        has_more
    }
}

fn feed(terminal: &mut Terminal, link: &mut Link) {
    let started = Instant::now();
    while !link.unread.is_empty() && started.elapsed() < FEED_TIME {
        let piece: Vec<_> = link.unread.drain(..PIECE_BYTES.min(link.unread.len())).collect();
        terminal.feed(&piece);
        // A frame that was held back would be applied in one go, however long that took.
        while terminal.synchronizing() {
            terminal.end_synchronized();
        }
        link.unconfirmed += piece.len();
    }
    if link.unconfirmed >= CONFIRM_EVERY_BYTES {
        let shown = std::mem::take(&mut link.unconfirmed);
        _ = link.send(ScreenInput::Shown(shown));
    }
}
