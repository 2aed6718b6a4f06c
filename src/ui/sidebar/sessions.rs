//! The sidebar's sessions, grouped by workspace. When room is short, the focused one and those that need the user get it.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::column::{Column, Size};
use super::{MOST_PROBLEM_ROWS, Sidebar};
use crate::call::{AgentKind, PermissionMode};
use crate::mux::PaneId;
use crate::protocol::{BranchWork, HostState, SessionInfo, SessionState};
use crate::text::Named;
use crate::ui::frame::{CONFINED_MARK, mode_name, state_mark};

const MOST_PORT_ROWS: usize = 3;
const INDENT: &str = "  ";

/// A workspace, the sessions outside cube, or the heading above another host's.
pub struct Group<'a> {
    pub name: String,
    /// How its link stands, if it is a host's heading.
    pub link: Option<HostState>,
    /// The pane that it shows when it is picked.
    pub focus: Option<PaneId>,
    pub sessions: Vec<&'a (PaneId, SessionInfo)>,
}

/// One session's lines, in the order in which they get room.
struct Entry {
    pane: PaneId,
    /// Lower is more urgent.
    rank: u8,
    parts: [Vec<Line<'static>>; 3],
    shown_parts: usize,
}

/// What the sessions left behind them.
pub struct Listed {
    /// Each line's pane, if a click there leads to one.
    pub targets: Vec<Option<PaneId>>,
    pub is_whole: bool,
}

impl Sidebar<'_> {
    pub(super) fn add_sessions(&self, column: &mut Column, height: usize) -> Listed {
        let in_order = self.groups.iter().flat_map(|group| &group.sessions);
        let mut entries: Vec<_> = in_order.map(|(pane, session)| self.entry(column, *pane, session)).collect();
        let room = height.saturating_sub(column.lines.len() + self.groups.len());
        let spare_rows = share_out(room, &mut entries);
        let is_whole = entries.iter().all(|entry| entry.shown_parts == entry.parts.len());
        let left_out = entries.iter().filter(|entry| entry.shown_parts == 0).count();

        let mut targets = vec![None; column.lines.len()];
        let mut entries = entries.into_iter();
        let mut is_under_host = false;
        for group in self.groups {
            let keeps_to_its_host = std::mem::replace(&mut is_under_host, group.link.is_some()) && group.link.is_none();
            if spare_rows >= self.groups.len() && is_whole && !keeps_to_its_host {
                column.lines.push(Line::default());
                targets.push(None);
            }
            self.add_heading(column, group);
            targets.push(group.focus);
            for entry in entries.by_ref().take(group.sessions.len()) {
                column.lines.extend(entry.parts.into_iter().take(entry.shown_parts).flatten());
                targets.resize(column.lines.len(), Some(entry.pane));
            }
        }
        if left_out > 0 {
            column.lines.push(Line::styled(format!("and {left_out} more"), self.theme.muted()));
        }
        Listed { targets, is_whole }
    }

    fn add_heading(&self, column: &mut Column, group: &Group) {
        if let Some(state) = group.link {
            return self.add_host(column, &group.name, state);
        }
        let waits = |session: &SessionInfo| session.state == SessionState::NeedsYou && !session.unreachable;
        let waiting = group.sessions.iter().filter(|(_, session)| waits(session)).count();
        let (mark, style) = state_mark(self.theme, SessionState::NeedsYou);
        let count = if waiting > 0 { format!("{waiting}{mark}") } else { String::new() };
        column.row(Vec::new(), Span::styled(&group.name, self.theme.heading()), Span::styled(count, style));
    }

    fn add_host(&self, column: &mut Column, name: &str, state: HostState) {
        let end = match state {
            HostState::Connected => Span::default(),
            HostState::Connecting => Span::styled("…", self.theme.muted()),
            _ if column.size == Size::Minimal => Span::styled("down", self.theme.bad()),
            _ => Span::styled(state.to_string(), self.theme.bad()),
        };
        let style = self.theme.heading().add_modifier(Modifier::UNDERLINED);
        column.row(vec![Span::styled("@", style)], Span::styled(name, style), end);
    }

    fn entry(&self, column: &Column, pane: PaneId, session: &SessionInfo) -> Entry {
        let [mut first, mut details, mut rest] = [(); 3].map(|()| column.blank());
        self.add_name(&mut first, pane, session);
        self.add_limit(&mut first, session);
        self.add_ports(&mut first, session);
        if session.has_agent() {
            self.add_details(&mut details, session);
        }
        self.add_remarks(&mut rest, session);
        let rank = match session.state {
            _ if self.focus == Some(pane) => 0,
            SessionState::NeedsYou => 1,
            SessionState::Error | SessionState::TimedOut | SessionState::CutShort => 2,
            SessionState::Done | SessionState::Working => 3,
            SessionState::Idle => 4,
        };
        Entry { pane, rank, parts: [first.lines, details.lines, rest.lines], shown_parts: 0 }
    }

    fn add_name(&self, column: &mut Column, pane: PaneId, session: &SessionInfo) {
        let theme = self.theme;
        let (mark, style) = state_mark(theme, session.state);
        let style = if session.unreachable { theme.muted() } else { style };
        let state = if session.ungated {
            Span::styled("ungated", theme.bad())
        } else if session.has_agent() && column.size != Size::Minimal && self.limited_until(session).is_none() {
            Span::styled(session.state.name(), style)
        } else {
            Span::default()
        };
        let name_style = match session.state {
            _ if self.focus == Some(pane) => theme.selected(),
            SessionState::NeedsYou => style,
            _ => Style::new(),
        };
        let mut marks = vec![Span::styled(format!("{mark} "), style)];
        if session.confined {
            marks.push(Span::styled(format!("{CONFINED_MARK} "), theme.good()));
        } else if session.unconfined_because.is_some() {
            marks.push(Span::styled("□ ", theme.warning()));
        }
        if session.shared_file.is_some() {
            marks.push(Span::styled("⇄ ", theme.warning()));
        }
        column.row(marks, Span::styled(session.own_name(), name_style), state);
    }

    fn limited_until(&self, session: &SessionInfo) -> Option<Timestamp> {
        session.limited_until.filter(|reset| *reset > self.now)
    }

    fn add_limit(&self, column: &mut Column, session: &SessionInfo) {
        let Some(reset) = self.limited_until(session) else { return };
        let time = time_of(reset, self.now, self.zone);
        let rows = match column.size {
            Size::Minimal => vec!["limited until".to_owned(), time],
            Size::Compact | Size::Full => vec![format!("limited until {time}")],
        };
        let indent = if column.size == Size::Minimal { " " } else { INDENT };
        for text in rows {
            column.row(vec![indent.into()], Span::styled(text, self.theme.warning()), Span::default());
        }
    }

    /// Where its confined servers are reached.
    fn add_ports(&self, column: &mut Column, session: &SessionInfo) {
        for port in session.ports.iter().take(MOST_PORT_ROWS) {
            let text = match column.size {
                Size::Minimal => format!(":{}", port.outside),
                _ if port.inside == port.outside => format!("localhost:{}", port.outside),
                _ => format!(":{} is at :{}", port.inside, port.outside),
            };
            column.row(vec![INDENT.into()], Span::styled(text, self.theme.good()), Span::default());
        }
    }

    /// Its mode and branch, and what it has used.
    fn add_details(&self, column: &mut Column, session: &SessionInfo) {
        // A session in a worktree is usually named after its branch.
        let branch = session.branch.as_deref().filter(|branch| column.size == Size::Full || *branch != session.name);
        let agent = session.agent.filter(|agent| *agent != AgentKind::default());
        let mode = session.mode.filter(|mode| agent.is_none() || *mode != PermissionMode::Manual);
        let setting: Vec<_> =
            [agent.map(AgentKind::command), mode.map(mode_name), branch].into_iter().flatten().collect();
        let unit = if column.size == Size::Full { " ctx" } else { "" };
        let cost = session.cost_usd.map(|cost| format!("${cost:.2}")).or(session.tokens.map(token_count));
        let context = session.context_percent.map(|percent| format!("{percent:.0}%{unit}"));
        let usage: Vec<_> = [cost, context].into_iter().flatten().collect();

        let [setting, usage] = [setting.join("·"), usage.join(" ")].map(|text| Span::styled(text, self.theme.muted()));
        let rows = if column.size == Size::Minimal {
            vec![[setting, Span::default()], [usage, Span::default()]]
        } else {
            vec![[setting, usage]]
        };
        for [text, end] in rows.into_iter().filter(|[text, end]| text.width() + end.width() > 0) {
            column.row(vec![INDENT.into()], text, end);
        }
    }

    /// How much its branch has changed, a file that it shares, and why it has no walls if it should have.
    fn add_remarks(&self, column: &mut Column, session: &SessionInfo) {
        let theme = self.theme;
        if let Some(work) = session.changes.as_ref().filter(|work| **work != BranchWork::default()) {
            let added = vec![INDENT.into(), Span::styled(format!("+{} ", work.added), theme.good())];
            let removed = Span::styled(format!("-{}", work.removed), theme.bad());
            let pull_request = work.pull_request.clone().filter(|_| column.size != Size::Minimal);
            column.row(added, removed, Span::styled(pull_request.unwrap_or_default(), theme.muted()));
        }
        if column.size == Size::Minimal {
            return;
        }
        if let Some(file) = &session.shared_file {
            let name = file.rsplit('/').next().unwrap_or(file);
            column.row(vec![INDENT.into()], Span::styled(format!("shares {name}"), theme.warning()), Span::default());
        }
        if let Some(version) = &session.untried_version {
            column.row(
                vec![INDENT.into()],
                Span::styled(format!("untried: {version}"), theme.warning()),
                Span::default(),
            );
        }
        let is_among_problems = |cause: &&String| self.problems.iter().any(|problem| problem.ends_with(*cause));
        if let Some(cause) = session.unconfined_because.as_ref().filter(|cause| !is_among_problems(cause)) {
            column.paragraph(theme.warning(), &format!("not confined: {cause}"), MOST_PROBLEM_ROWS);
        }
    }
}

fn token_count(tokens: u64) -> String {
    match tokens {
        ..1_000_000 => format!("{}k tok", tokens.div_ceil(1000)),
        _ => format!("{:.1}M tok", tokens as f64 / 1e6),
    }
}

/// Gives every session its first part before any gets its second. Returns how many rows are left.
fn share_out(mut room: usize, entries: &mut [Entry]) -> usize {
    let needs_last_line = entries.iter().map(|entry| entry.parts[0].len()).sum::<usize>() > room;
    room = room.saturating_sub(needs_last_line.into());
    let mut by_rank: Vec<_> = entries.iter_mut().collect();
    by_rank.sort_by_key(|entry| entry.rank);
    for part in 0..3 {
        for entry in by_rank.iter_mut().filter(|entry| entry.shown_parts == part) {
            if let Some(left) = room.checked_sub(entry.parts[part].len()) {
                room = left;
                entry.shown_parts += 1;
            }
        }
    }
    room
}

/// With its day, unless it comes within a day.
pub fn time_of(time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let format = match time.duration_since(now).as_hours() {
        ..24 => "%H:%M",
        24..168 => "%a %H:%M",
        _ => "%b %-d",
    };
    zone.to_datetime(time).strftime(format).to_string()
}
