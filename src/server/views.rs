//! Hands the server's state to cube's own views: headers, the sidebar, dialogs, the overlay and the status line.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use jiff::{Timestamp, tz::TimeZone};
use ratatui::layout::Rect;

use super::Server;
use super::chores::Chore;
use super::client::Client;
use super::draw::Canvas;
use crate::mux::{Axis, PaneId, Slot};
use crate::protocol::{Presence, SessionInfo, SessionState};
use crate::ui::frame::{pane_header, vertical_rule};
use crate::ui::overlay::Look;
use crate::ui::sidebar::Sidebar;
use crate::ui::status_line::{Moment, StatusLine, TabLabel};

impl Server {
    pub(super) fn draw_views(&mut self, client: &mut Client) {
        let (regions, focus, sessions) = (self.regions(client), self.focus(client), self.describe_all());
        let (theme, keymap, now) =
            (client.canvas.theme(&self.appearance.theme), &self.appearance.keymap, Instant::now());
        let (clock, zone) = (Timestamp::now(), LazyLock::new(TimeZone::system));
        let Canvas { buffer, geometry, sessions: session_places, .. } = &mut client.canvas;
        for Slot { pane: id, header, body } in &geometry.slots {
            if let Some(browser) = self.history.browsers.get_mut(id) {
                browser.view.render(*body, buffer, theme, &clock.to_zoned_datetime(zone.clone()));
            } else if let Some((copy_mode, pane)) = client.copy_modes.get_mut(id).zip(self.panes.get(id)) {
                copy_mode.render(&pane.terminal, *body, buffer, theme);
            }
            let label = match sessions.iter().find(|(session, _)| session == id) {
                Some((_, info)) if info.claude => format!("{} · {}", info.name, info.state),
                other => other.map_or("audit".into(), |(_, info)| info.name.clone()),
            };
            pane_header(*header, buffer, theme, &label, focus == Some(*id));
        }
        let dividers = geometry.dividers.iter().filter(|divider| divider.axis == Axis::SideBySide);
        dividers.for_each(|divider| vertical_rule(divider.line, buffer, theme));

        let troubles: Vec<_> = self.troubles.values().cloned().collect();
        let (overview, settings, waiting) = (&self.history.overview, &self.config.sidebar, self.queue.items.len());
        let (gate, model) = (self.gate_state(), &self.model.status());
        let sidebar_zone = if overview.recent.is_empty() { TimeZone::UTC } else { zone.clone() };
        let sidebar = Sidebar {
            gate,
            waiting,
            troubles: &troubles,
            sessions: &sessions,
            focus,
            overview,
            model,
            settings,
            zone: &sidebar_zone,
            theme,
            keymap,
        };
        *session_places = sidebar.render(regions.sidebar, buffer);

        let screen = regions.panes.union(regions.sidebar);
        if let Some((dialog, _)) = &mut client.dialog {
            dialog.render(screen, buffer, theme, &clock.to_zoned_datetime(zone.clone()));
        }
        let typed_in = focus.and_then(|focus| self.panes.get(&focus).zip(geometry.slot(focus)));
        let input_row = typed_in.map_or(0, |(pane, slot)| slot.body.y + pane.terminal.input_row());
        let focus = focus.and_then(|focus| self.sessions.get(&focus)).map(|session| session.info.name.as_str());
        let look = Look { theme, keymap, paths: &self.shared.paths, clock, now, input_row, focus };
        let overlay = &mut client.keyboard.overlay;
        let within = if overlay.has_keyboard() && regions.panes.width < 100 { screen } else { regions.panes };
        // The status line still says that requests wait.
        match client.dialog.is_some() && !overlay.has_keyboard() {
            true => overlay.hide(),
            false => overlay.render(within, buffer, &self.queue.items, &look),
        }

        client.message.take_if(|(_, until)| *until <= now);
        let ticks = self.queue.items.iter().any(|item| item.request.deadline.is_some());
        let redraws = [
            overlay.next_frame(now),
            client.message.as_ref().map(|(_, until)| *until),
            ticks.then(|| now + Duration::from_secs(1)),
        ];
        redraws.into_iter().flatten().for_each(|at| self.chores.schedule_at(Chore::Redraw, at));
        self.draw_status_line(client, regions.status, &sessions);
    }

    fn draw_status_line(&self, client: &mut Client, area: Rect, sessions: &[(PaneId, SessionInfo)]) {
        let info = |pane| sessions.iter().find(|(id, _)| *id == pane).map(|(_, info)| info);
        let urgency = [
            SessionState::NeedsYou,
            SessionState::Error,
            SessionState::TimedOut,
            SessionState::CutShort,
            SessionState::Done,
            SessionState::Working,
        ];
        let label = |tab: &crate::mux::Tab| {
            let mut inside: Vec<_> = tab.root.panes().into_iter().filter_map(info).collect();
            let state =
                urgency.into_iter().find(|state| inside.iter().any(|info| info.state == *state)).unwrap_or_default();
            // A shell beside an agent does not name the tab.
            inside.sort_by_key(|other| (!other.claude, info(tab.focus) != Some(other)));
            TabLabel {
                id: tab.id,
                number: tab.number,
                name: inside.first().map_or("audit".into(), |info| info.name.clone()),
                state,
                zoomed: tab.zoomed,
            }
        };
        let focus = self.focus(client).unwrap_or_default();
        let stalled = info(focus)
            .map(|info| info.state)
            .filter(|state| matches!(state, SessionState::TimedOut | SessionState::CutShort));
        let moment = [
            client.keyboard.prefixed.then_some(Moment::Prefix),
            client.message.as_ref().map(|(message, _)| Moment::Message(message)),
            client.keyboard.overlay.has_keyboard().then_some(Moment::Overlay),
            client.copy_modes.get(&focus).map(|copy_mode| Moment::CopyMode(copy_mode.hints())),
            self.troubles.values().next().map(|trouble| Moment::Trouble(trouble)),
            (!self.queue.items.is_empty()).then(|| {
                Moment::Waiting(self.queue.items.len(), self.longest_waiting().is_some_and(|pane| pane != focus))
            }),
            stalled.map(Moment::Stalled),
        ];
        let badges =
            [Some(self.gate_state()).filter(|gate| *gate != "on"), (self.presence == Presence::Away).then_some("away")];
        let line = StatusLine {
            tabs: self.tabs.all().iter().map(label).collect(),
            current: client.tab,
            moment: moment.into_iter().flatten().next().unwrap_or(Moment::Quiet),
            badges: badges.into_iter().flatten().collect(),
            theme: client.canvas.theme(&self.appearance.theme),
            keymap: &self.appearance.keymap,
        };
        client.canvas.tabs = line.render(area, &mut client.canvas.buffer);
    }
}
