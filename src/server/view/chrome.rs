//! Draws all that is not a program's output: headers, the sidebar, dialogs, the overlay and the status line.

use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::{Client, View, workspaces};
use crate::mux::{Axis, Tab};
use crate::protocol::{GateMode, PaneId, Presence, SessionInfo, SessionState};
use crate::server::environment::variable;
use crate::server::hosts::host_of_workspace;
use crate::server::timers::Timer;
use crate::terminal::Seen;
use crate::text::{Named, clip};
use crate::ui::frame::{Regions, pane_header, titled_box, vertical_rule};
use crate::ui::overlay::{DrawContext, Typists};
use crate::ui::sidebar::Sidebar;
use crate::ui::status_line::{StatusContent, StatusLine, TabLabel};

/// What a pane with no session is called.
pub const BROWSER_NAME: &str = "audit";
/// Among fewer columns of panes than this, an overlay that has the keyboard covers the sidebar too.
const ROOMY_COLUMNS: u16 = 100;
/// One of these is set in a pane of tmux, screen or zellij, though not in a popup of tmux.
const MULTIPLEXER_VARIABLES: [&str; 3] = ["TMUX_PANE", "STY", "ZELLIJ"];
/// A tab shows the first of these that any of its sessions is in.
const MOST_URGENT_FIRST: [SessionState; 6] = [
    SessionState::NeedsYou,
    SessionState::Error,
    SessionState::TimedOut,
    SessionState::CutShort,
    SessionState::Done,
    SessionState::Working,
];

/// What all parts of one frame are drawn from.
struct Frame {
    regions: Regions,
    focus: Option<PaneId>,
    sessions: Vec<(PaneId, SessionInfo)>,
    now: Instant,
    clock: Timestamp,
}

impl Frame {
    fn session(&self, pane: PaneId) -> Option<&SessionInfo> {
        self.sessions.iter().find(|(id, _)| *id == pane).map(|(_, info)| info)
    }

    fn focused_session(&self) -> Option<&SessionInfo> {
        self.session(self.focus?)
    }

    /// Finding the time zone reads files, so only what shows a time asks for it.
    fn local_time(&self) -> ZonedDateTime {
        self.clock.to_zoned_datetime(TimeZone::system())
    }
}

pub fn draw(view: &mut View, client: &mut Client) {
    let frame = Frame {
        regions: view.regions(client),
        focus: view.focus(client),
        sessions: if client.only_pane.is_some() { Vec::new() } else { view.sessions() },
        now: Instant::now(),
        clock: Timestamp::now(),
    };
    client.message.take_if(|message| message.until <= frame.now);
    draw_pane_frames(view, client, &frame);
    if client.only_pane.is_none() {
        draw_sidebar(view, client, &frame);
    }
    draw_popup(view, client, &frame);
    if let Some((dialog, _)) = &mut client.dialog {
        let theme = client.canvas.theme(view.settings.theme());
        dialog.render(frame.regions.screen(), &mut client.canvas.buffer, theme, &frame.local_time());
    }
    if client.only_pane.is_some() {
        draw_message_over_pane(view, client, &frame);
    } else {
        draw_overlay(view, client, &frame);
        draw_status_line(view, client, &frame);
    }
    schedule_next_frame(view, client, &frame);
}

/// Each pane's header, whatever cube shows in place of its program, and the lines between panes.
fn draw_pane_frames(view: &mut View, client: &mut Client, frame: &Frame) {
    let theme = client.canvas.theme(view.settings.theme());
    let buffer = &mut client.canvas.buffer;
    for slot in &client.canvas.geometry.slots {
        if let Some(browser) = view.panes.browsers_mut().get_mut(slot.pane) {
            browser.render(slot.body, buffer, theme, &frame.local_time());
        } else if let (Some(copy_mode), Some(pane)) = (client.copy_modes.get_mut(&slot.pane), view.panes.get(slot.pane))
        {
            copy_mode.render(&pane.terminal, slot.body, buffer, theme);
        }
        if let Some(host) = frame.session(slot.pane).filter(|info| info.unreachable).and_then(|info| info.host.as_ref())
        {
            let notice = format!("{host} is unreachable. cube keeps trying, and `cube host ls` says why.");
            put_over_last_row(slot.body, buffer, &notice, theme.bad());
        }
        let label = match frame.session(slot.pane) {
            Some(info) if info.has_agent() => format!("{} · {}", info.name, info.state),
            Some(info) => info.name.clone(),
            None => BROWSER_NAME.into(),
        };
        pane_header(slot.header, buffer, theme, &label, frame.focus == Some(slot.pane));
    }
    for divider in &client.canvas.geometry.dividers {
        if divider.axis == Axis::SideBySide {
            vertical_rule(divider.line, buffer, theme);
        }
    }
}

/// A guest's screen has no status line. What this host says stays inside its pane, where it cannot pass for the guest's.
fn draw_message_over_pane(view: &View, client: &mut Client, frame: &Frame) {
    let Some(message) = &client.message else { return };
    let style = client.canvas.theme(view.settings.theme()).selected();
    put_over_last_row(frame.regions.panes, &mut client.canvas.buffer, &message.text, style);
}

fn put_over_last_row(area: Rect, buffer: &mut Buffer, text: &str, style: Style) {
    let Some(row) = area.rows().next_back() else { return };
    Clear.render(row, buffer);
    Line::styled(clip(text, row.width.into()), style).render(row, buffer);
}

fn draw_popup(view: &mut View, client: &mut Client, frame: &Frame) {
    let Some(id) = client.popup else { return };
    let theme = client.canvas.theme(view.settings.theme());
    let buffer = &mut client.canvas.buffer;
    let body = titled_box(frame.regions.popup(), buffer, theme, &view.panes.name_of(id).unwrap_or_default());
    let Some(pane) = view.panes.get_mut(id) else { return };
    match client.copy_modes.get_mut(&id) {
        Some(copy_mode) => copy_mode.render(&pane.terminal, body, buffer, theme),
        None => _ = pane.terminal.draw(body, buffer, &mut Seen::default()),
    }
}

fn draw_sidebar(view: &View, client: &mut Client, frame: &Frame) {
    let config = view.settings.config();
    let overview = view.history.overview();
    let shows_times =
        !overview.recent.is_empty() || frame.sessions.iter().any(|(_, session)| !session.limits.is_empty());
    let sidebar = Sidebar {
        gate: GateMode::of(&config.permissions),
        waiting: view.inbox().blocking().count(),
        problems: &view.problems.list(),
        groups: &workspaces::groups(view, &frame.sessions),
        now: frame.clock,
        focus: frame.focus,
        overview,
        model: &view.requests.model_status(),
        settings: &config.sidebar,
        zone: &if shows_times { TimeZone::system() } else { TimeZone::UTC },
        theme: client.canvas.theme(view.settings.theme()),
        keymap: view.settings.keymap(),
    };
    client.canvas.sessions = sidebar.render(frame.regions.sidebar, &mut client.canvas.buffer);
}

fn draw_overlay(view: &View, client: &mut Client, frame: &Frame) {
    let context = DrawContext {
        theme: client.canvas.theme(view.settings.theme()),
        keymap: view.settings.keymap(),
        paths: &view.shared.paths,
        clock: frame.clock,
        now: frame.now,
        input_row: input_row(view, client, frame).unwrap_or(0),
        focus: frame.focused_session().map(|info| info.name.as_str()),
    };
    let overlay = &mut client.keyboard.overlay;
    // The status line still says that requests wait.
    if client.dialog.is_some() && !overlay.has_keyboard() {
        overlay.hide();
        return;
    }
    let needs_more_room = overlay.has_keyboard() && frame.regions.panes.width < ROOMY_COLUMNS;
    if client.shows_only_inbox {
        let is_in_multiplexer = MULTIPLEXER_VARIABLES.iter().any(|name| variable(&client.environment, name).is_some());
        let typists = if is_in_multiplexer { Typists::AnyProgram } else { Typists::TheUser };
        return overlay.render_alone(
            frame.regions.screen(),
            &mut client.canvas.buffer,
            view.inbox(),
            typists,
            &context,
        );
    }
    let within = if needs_more_room { frame.regions.screen() } else { frame.regions.panes };
    overlay.render(within, &mut client.canvas.buffer, view.inbox(), &context);
}

/// The row of the screen that the user is typing on.
fn input_row(view: &View, client: &Client, frame: &Frame) -> Option<u16> {
    let focus = frame.focus?;
    let body = client.canvas.geometry.slot(focus)?.body;
    Some(body.y + view.terminal(focus)?.input_row())
}

fn draw_status_line(view: &View, client: &mut Client, frame: &Frame) {
    let gate = GateMode::of(&view.settings.config().permissions);
    let mut badges = Vec::new();
    if gate != GateMode::On {
        badges.push(gate.name());
    }
    if view.shared.read_broker(|broker| broker.user().presence) == Presence::Away {
        badges.push(Presence::Away.name());
    }
    let focus = frame.focus.unwrap_or_default();
    let waiting = view.inbox().blocking().count();
    let finished = view.inbox().items().count() - waiting;
    let state = frame.focused_session().map(|info| info.state);
    // The first that applies has the line.
    let content = if client.keyboard.prefixed {
        StatusContent::Prefix
    } else if let Some(message) = &client.message {
        StatusContent::Message(&message.text)
    } else if client.keyboard.overlay.has_keyboard() && client.keyboard.overlay.is_locked() {
        StatusContent::LockedOverlay
    } else if client.shows_only_inbox {
        StatusContent::Inbox
    } else if client.keyboard.overlay.has_keyboard() {
        StatusContent::Overlay
    } else if let Some(copy_mode) = client.copy_modes.get(&focus) {
        StatusContent::CopyMode(copy_mode.hints())
    } else if let Some(problem) = view.problems.by_component().values().next() {
        StatusContent::Problem(problem)
    } else if waiting > 0 {
        let longest_waiting = view.longest_waiting();
        StatusContent::Waiting {
            count: waiting,
            oldest_is_elsewhere: longest_waiting.is_some_and(|pane| pane != focus),
        }
    } else if let Some(stalled @ (SessionState::TimedOut | SessionState::CutShort)) = state {
        StatusContent::Stalled(stalled)
    } else if finished > 0 {
        StatusContent::Finished(finished)
    } else {
        StatusContent::Quiet
    };
    let tabs = view.panes.tabs();
    let is_remote = host_of_workspace(&client.workspace).is_some();
    let has_workspaces = (tabs.rows().count() > 1 || is_remote) && !client.shows_only_inbox;
    let line = StatusLine {
        workspace: has_workspaces.then(|| workspaces::name(tabs, &client.workspace)),
        tabs: tabs.row(&client.workspace).iter().map(|tab| tab_label(tab, frame)).collect(),
        current: client.tab,
        content,
        badges,
        theme: client.canvas.theme(view.settings.theme()),
        keymap: view.settings.keymap(),
    };
    client.canvas.tabs = line.render(frame.regions.status, &mut client.canvas.buffer);
}

fn tab_label(tab: &Tab, frame: &Frame) -> TabLabel {
    let inside: Vec<_> = tab.root.panes().into_iter().filter_map(|pane| Some((pane, frame.session(pane)?))).collect();
    let state = MOST_URGENT_FIRST.into_iter().find(|state| inside.iter().any(|(_, info)| info.state == *state));
    // An agent names the tab before a shell beside it does, and the focused pane before the others.
    let namesake = inside.iter().min_by_key(|(pane, info)| (!info.has_agent(), *pane != tab.focus));
    TabLabel {
        id: tab.id,
        number: tab.number,
        name: namesake.map_or(BROWSER_NAME.into(), |(_, info)| info.own_name().into()),
        state: state.unwrap_or_default(),
        zoomed: tab.zoomed,
    }
}

/// For what changes with time alone.
fn schedule_next_frame(view: &mut View, client: &Client, frame: &Frame) {
    let now = frame.now;
    let resets = frame.sessions.iter().flat_map(|(_, session)| &session.limits).map(|limit| limit.resets_at);
    let next_reset = resets.filter_map(|reset| Duration::try_from(reset.duration_since(frame.clock)).ok()).min();
    let counts_down = view.requests.cards().iter().any(|card| card.request.deadline.is_some());
    let changes = [
        client.keyboard.overlay.next_frame(now),
        client.message.as_ref().map(|message| message.until),
        next_reset.and_then(|wait| now.checked_add(wait)),
        counts_down.then(|| now + Duration::from_secs(1)),
    ];
    if let Some(first) = changes.into_iter().flatten().min() {
        view.timers.schedule_at(Timer::Redraw, first);
    }
}
