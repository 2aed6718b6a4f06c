//! Everything that the loop does later. With no chore due, an idle server never wakes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Server;
use super::client::ClientId;
use crate::call::RequestId;
use crate::mux::PaneId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chore {
    /// Only wakes the loop, for a frame that was held back.
    Wake,
    Redraw,
    /// A lone Esc has waited long enough to be a key.
    FlushKeys(ClientId),
    /// A program began a synchronized frame, and has not ended it.
    EndFrame(PaneId),
    Inspect(PaneId),
    DialogClosed(PaneId),
    /// Text that cube typed has begun no turn.
    GiveUpOnText(PaneId),
    Expire(RequestId),
    CheckPresence,
    SweepOutside,
    RefreshHistory,
    TidyHistory,
    PruneHistory,
    Reload,
    SaveLayout,
    /// Programs that ignored the hang-up get killed.
    KillDying,
    EndIfUnused,
    Finish,
}

#[derive(Default)]
pub struct Chores(BTreeMap<Chore, Instant>);

impl Chores {
    /// A chore that is already due sooner stays so.
    pub fn schedule(&mut self, chore: Chore, delay: Duration) {
        self.schedule_at(chore, Instant::now() + delay);
    }

    pub fn schedule_at(&mut self, chore: Chore, at: Instant) {
        self.0.entry(chore).and_modify(|due| *due = at.min(*due)).or_insert(at);
    }

    /// Puts a chore off, even if it was due sooner.
    pub fn postpone(&mut self, chore: Chore, delay: Duration) {
        self.0.insert(chore, Instant::now() + delay);
    }

    pub fn cancel(&mut self, chore: Chore) {
        self.0.remove(&chore);
    }

    pub fn due(&self, chore: Chore) -> Option<Instant> {
        self.0.get(&chore).copied()
    }

    pub fn next(&self) -> Option<Instant> {
        self.0.values().min().copied()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<Chore> {
        self.0.extract_if(.., |_, due| *due <= now).map(|(chore, _)| chore).collect()
    }
}

impl Server {
    pub(super) fn do_chore(&mut self, chore: Chore) {
        match chore {
            Chore::Wake => {}
            Chore::Redraw => self.changed = true,
            Chore::FlushKeys(client) => self.with_client(client, |server, client| {
                let decoded = client.decoder.flush();
                server.take_input(client, decoded);
            }),
            Chore::EndFrame(pane) => self.end_frame(pane),
            Chore::Inspect(pane) => self.inspect(pane),
            Chore::DialogClosed(session) => self.dialog_closed(session),
            Chore::GiveUpOnText(session) => self.give_up_on_text(session),
            Chore::Expire(id) => self.expire(id),
            Chore::CheckPresence => self.check_presence(),
            Chore::SweepOutside => self.sweep_outside(),
            Chore::RefreshHistory => self.refresh_history(),
            Chore::TidyHistory => self.tidy_history(),
            Chore::PruneHistory => self.prune_history(),
            Chore::Reload => self.in_background(super::settings::reload, |_, _| {}),
            Chore::SaveLayout => self.save_layout(),
            Chore::KillDying => self.kill_dying(),
            Chore::EndIfUnused => self.end_if_unused(),
            Chore::Finish => self.finished = true,
        }
    }
}
