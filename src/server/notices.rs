//! Keeps the part of the inbox that is no request: dialogs that raised no hook, and turns that ended unseen.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::hosts::RemoteSessions;
use super::panes::Panes;
use super::shared::Shared;
use super::timers::{Timer, Timers};
use crate::agent;
use crate::broker::{Broker, PaneEntry};
use crate::protocol::{PaneId, SessionState};
use crate::ui::overlay::{News, Notice};

/// A dialog's hook comes within this time of its screen, and its screen goes within this time of its answer.
const DIALOG_SETTLES: Duration = Duration::from_millis(600);

/// Why a session has a notice. For as long as this stays the same, so does the notice's id.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Dialog,
    Turn(SessionState, u64),
}

struct Followed {
    id: u64,
    cause: Cause,
    since: Instant,
    notice: Option<Arc<Notice>>,
}

#[derive(Default)]
pub struct Notices {
    followed: BTreeMap<PaneId, Followed>,
    in_order: Vec<Arc<Notice>>,
    last_id: u64,
}

impl Notices {
    /// Dialogs first, and the oldest of each kind first.
    pub fn all(&self) -> &[Arc<Notice>] {
        &self.in_order
    }

    pub fn has_dialog_of(&self, pane: PaneId) -> bool {
        self.followed.get(&pane).is_some_and(|followed| followed.cause == Cause::Dialog)
    }

    /// Returns the dialogs that are new.
    pub fn refresh(
        &mut self,
        shared: &Shared,
        panes: &Panes,
        remote: &RemoteSessions,
        timers: &mut Timers,
    ) -> Vec<Arc<Notice>> {
        let causes = shared.read_broker(causes);
        self.followed.retain(|pane, followed| causes.get(pane) == Some(&followed.cause));
        let mut new_dialogs = Vec::new();
        for (pane, cause) in causes {
            let followed = self.followed.entry(pane).or_insert_with(|| {
                self.last_id += 1;
                Followed { id: self.last_id, cause, since: Instant::now(), notice: None }
            });
            let shows_at = followed.since + DIALOG_SETTLES;
            match cause {
                Cause::Dialog if Instant::now() < shows_at => timers.schedule_at(Timer::Redraw, shows_at),
                // A turn's answer is long and final, while a dialog may change as it waits.
                Cause::Turn(..) if followed.notice.is_some() => {}
                _ => {
                    let latest = read(shared, panes, pane, followed).map(Arc::new);
                    if followed.notice.is_none() && cause == Cause::Dialog {
                        new_dialogs.extend(latest.clone());
                    }
                    if latest != followed.notice {
                        followed.notice = latest;
                    }
                }
            }
        }
        self.in_order = self.followed.values().filter_map(|followed| followed.notice.clone()).collect();
        self.in_order.extend(remote.notices());
        self.in_order.sort_by_key(|notice| (matches!(notice.news, News::Turn { .. }), notice.id));
        new_dialogs
    }
}

fn causes(broker: &Broker) -> BTreeMap<PaneId, Cause> {
    let cause_in = |entry: &PaneEntry| {
        let turn = || broker.unseen_turn(entry.id).map(|(state, number)| Cause::Turn(state, number));
        Some((entry.id, broker.waits_in_dialog(entry.id).then_some(Cause::Dialog).or_else(turn)?))
    };
    broker.directory().iter().filter_map(cause_in).collect()
}

fn read(shared: &Shared, panes: &Panes, pane: PaneId, followed: &Followed) -> Option<Notice> {
    let (session, folder, kind, last_words) = shared.read_broker(|broker| {
        let PaneEntry { name, session, .. } = broker.directory().get(pane)?;
        Some((name.clone(), session.location.cwd.clone(), session.agent?, session.last_words().map(Arc::from)))
    })?;
    let news = match followed.cause {
        Cause::Dialog => News::Dialog(agent::of(kind).read_dialog(&panes.get(pane)?.terminal.text()).0),
        Cause::Turn(state, _) => News::Turn { state, answer: last_words.unwrap_or_else(|| explanation(state).into()) },
    };
    Some(Notice { id: followed.id, pane, session, folder, news })
}

fn explanation(state: SessionState) -> &'static str {
    match state {
        SessionState::TimedOut => "Nobody answered its request in time.",
        SessionState::CutShort => "The server went down in the middle of its turn.",
        _ => "Its pane shows how it ended.",
    }
}
