//! The sidebar: the gate, the sessions and what they have been doing, in a form that suits the width.

use std::time::Duration;

use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::actions::Command;
use super::browser::standing_mark;
use super::frame::{CONFINED_MARK, mode_name, put_lines, state_mark, vertical_rule};
use super::keys::Keymap;
use super::panel::paragraph;
use super::theme::Theme;
use crate::audit::{Brief, Overview};
use crate::call::{Class, SHELL_TOOL};
use crate::config::SidebarSettings;
use crate::model::{ModelState, ModelStatus};
use crate::mux::PaneId;
use crate::protocol::{BranchWork, GateMode, SessionInfo};
use crate::text::{Named, clip};

const FULL: u16 = 38;
const COMPACT: u16 = 28;
const MINIMAL: u16 = 16;
/// The rule at the sidebar's left, and the space after it.
const RULE_COLUMNS: u16 = 2;
/// About how many columns of a row are lost when text is wrapped between words.
const WRAPPING_SLACK: usize = 4;
const MOST_MODEL_ROWS: usize = 3;
const MOST_PROBLEM_ROWS: usize = 6;
const MOST_PORT_ROWS: usize = 3;
/// The length of the bar of a class that all the last hour's calls are in.
const BAR_COLUMNS: f64 = 14.0;
/// A recent call of one of these tools is shown with the name of its file, and not the whole path.
const FILE_TOOLS: [&str; 3] = ["Read", "Write", "Edit"];

/// How much the sidebar has room to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Size {
    Minimal,
    Compact,
    Full,
}

impl Size {
    fn of(width: u16) -> Self {
        match width {
            MINIMAL => Self::Minimal,
            FULL => Self::Full,
            _ => Self::Compact,
        }
    }
}

/// The sidebar's width on a screen of this one.
pub fn width(screen: u16) -> u16 {
    match screen {
        140.. => FULL,
        104.. => COMPACT,
        72.. => MINIMAL,
        _ => 0,
    }
}

pub struct Sidebar<'a> {
    pub gate: GateMode,
    pub waiting: usize,
    pub problems: &'a [String],
    pub sessions: &'a [(PaneId, SessionInfo)],
    pub focus: Option<PaneId>,
    pub overview: &'a Overview,
    pub model: &'a ModelStatus,
    pub settings: &'a SidebarSettings,
    pub zone: &'a TimeZone,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
}

/// Lines of one width. Each method adds to their end.
struct Column<'a> {
    lines: Vec<Line<'static>>,
    width: usize,
    size: Size,
    theme: &'a Theme,
}

impl Column<'_> {
    fn heading(&mut self, text: &str) {
        self.lines.push(Line::default());
        self.lines.push(Line::styled(text.to_owned(), self.theme.heading()));
    }

    fn paragraph(&mut self, style: Style, text: &str, most_rows: usize) {
        let text = clip(text, self.width.saturating_sub(WRAPPING_SLACK) * most_rows);
        self.lines.extend(paragraph(&text, self.width, style));
    }

    /// Adds `lead`, then `text` cut to fit, then `end` against the right edge.
    fn row(&mut self, lead: Vec<Span<'static>>, text: Span, end: Span<'static>) {
        let mut line = Line::from(lead);
        let room = self.width.saturating_sub(line.width() + end.width());
        let least_gap = if end.width() > 0 { 1 } else { 0 };
        let text = Span::styled(clip(&text.content, room.saturating_sub(least_gap)), text.style);
        let gap = Span::raw(" ".repeat(room.saturating_sub(text.width())));
        line.extend([text, gap, end]);
        self.lines.push(line);
    }

    fn figure(&mut self, label: &str, value: impl ToString) {
        self.row(Vec::new(), Span::styled(label, self.theme.muted()), Span::raw(value.to_string()));
    }
}

impl Sidebar<'_> {
    /// Returns where each session can be clicked.
    pub fn render(&self, area: Rect, buffer: &mut Buffer) -> Vec<(Rect, PaneId)> {
        if area.width < MINIMAL {
            return Vec::new();
        }
        Clear.render(area, buffer);
        buffer.set_style(area, self.theme.base());
        vertical_rule(Rect { width: 1, ..area }, buffer, self.theme);
        let inner = Rect { x: area.x + RULE_COLUMNS, width: area.width - RULE_COLUMNS, ..area };
        let size = Size::of(area.width);
        let mut column = Column { lines: Vec::new(), width: inner.width.into(), size, theme: self.theme };

        self.add_gate(&mut column);
        self.add_model(&mut column);
        for problem in self.problems {
            column.paragraph(self.theme.bad(), &format!("✗ {problem}"), MOST_PROBLEM_ROWS);
        }
        let places = self.add_sessions(&mut column, inner);
        if self.overview.recent.is_empty() {
            self.add_first_steps(&mut column);
        } else {
            self.add_recent(&mut column);
            if self.settings.show_statistics {
                self.add_last_hour(&mut column);
                self.add_today(&mut column);
            }
        }
        put_lines(inner, buffer, column.lines);
        places
    }

    fn add_gate(&self, column: &mut Column) {
        let theme = self.theme;
        let gate_style = if self.gate == GateMode::On { theme.good() } else { theme.bad() };
        let gate = Span::styled(format!("gate {}", self.gate), gate_style);
        let waiting_style = if self.waiting > 0 { theme.warning().add_modifier(Modifier::BOLD) } else { theme.muted() };
        let waiting = Span::styled(format!("{} waiting", self.waiting), waiting_style);
        if column.size == Size::Minimal {
            column.lines.extend([gate.into(), waiting.into()]);
        } else {
            column.row(Vec::new(), gate, waiting);
        }
    }

    fn add_model(&self, column: &mut Column) {
        let ModelStatus { name, state, memory_bytes, load_milliseconds } = self.model;
        let is_unavailable = matches!(state, ModelState::Unavailable(_));
        let is_fetching = matches!(state, ModelState::Fetching { .. });
        if column.size != Size::Minimal || is_fetching || is_unavailable {
            let style = if is_unavailable { self.theme.warning() } else { self.theme.muted() };
            column.paragraph(style, &format!("model {state}"), MOST_MODEL_ROWS);
        }
        if column.size == Size::Full
            && let Some(milliseconds) = load_milliseconds
        {
            let megabytes = memory_bytes >> 20;
            column.figure(name, format!("{megabytes} MB, {milliseconds} ms"));
        }
    }

    /// Returns where each session can be clicked.
    fn add_sessions(&self, column: &mut Column, area: Rect) -> Vec<(Rect, PaneId)> {
        column.heading("Sessions");
        let count = self.sessions.len();
        let room = usize::from(area.height).saturating_sub(column.lines.len());
        // The sessions get a second row each only if they then take no more than half of the room.
        let has_room_for_details = column.size != Size::Minimal && count * 2 <= room / 2;
        let shown = if count > room { room.saturating_sub(1) } else { count };
        let mut places = Vec::new();
        for (id, session) in &self.sessions[..shown] {
            let top = column.lines.len();
            self.add_session(column, *id, session);
            if has_room_for_details && session.has_agent {
                self.add_session_details(column, session);
                self.add_changes(column, session);
            }
            if let Some(file) = session.shared_file.as_ref().filter(|_| has_room_for_details) {
                let name = file.rsplit('/').next().unwrap_or(file);
                column.row(
                    vec!["  ".into()],
                    Span::styled(format!("shares {name}"), self.theme.warning()),
                    Span::default(),
                );
            }
            self.add_walls(column, session, has_room_for_details);
            let height = column.lines.len() - top;
            let place = Rect { y: area.y + top as u16, height: height as u16, ..area };
            places.push((place.intersection(area), *id));
        }
        if shown < count {
            column.paragraph(self.theme.muted(), &format!("and {} more", count - shown), 2);
        }
        places
    }

    fn add_session(&self, column: &mut Column, id: PaneId, session: &SessionInfo) {
        let theme = self.theme;
        let (mark, style) = state_mark(theme, session.state);
        let state = if session.ungated {
            Span::styled("ungated", theme.bad())
        } else if session.has_agent && column.size != Size::Minimal {
            Span::styled(session.state.name(), style)
        } else {
            Span::default()
        };
        let name_style = if self.focus == Some(id) { theme.heading() } else { Style::new() };
        let name = Span::styled(&session.name, name_style);
        let mut marks = vec![Span::styled(format!("{mark} "), style)];
        if session.confined {
            marks.push(Span::styled(format!("{CONFINED_MARK} "), theme.good()));
        } else if session.unconfined_because.is_some() {
            marks.push(Span::styled("□ ", theme.warning()));
        }
        if session.shared_file.is_some() {
            marks.push(Span::styled("⇄ ", theme.warning()));
        }
        column.row(marks, name, state);
    }

    /// Where its confined servers are reached, and why it has no walls if it should have.
    fn add_walls(&self, column: &mut Column, session: &SessionInfo, has_room_for_details: bool) {
        for port in session.ports.iter().take(MOST_PORT_ROWS) {
            let text = match column.size {
                Size::Minimal => format!(":{}", port.outside),
                _ if port.inside == port.outside => format!("localhost:{}", port.outside),
                _ => format!(":{} is at :{}", port.inside, port.outside),
            };
            column.row(vec!["  ".into()], Span::styled(text, self.theme.good()), Span::default());
        }
        let is_among_problems = |cause: &&String| self.problems.iter().any(|problem| problem.ends_with(*cause));
        if let Some(cause) =
            session.unconfined_because.as_ref().filter(|cause| has_room_for_details && !is_among_problems(cause))
        {
            column.paragraph(self.theme.warning(), &format!("not confined: {cause}"), MOST_PROBLEM_ROWS);
        }
    }

    /// Where and how the agent runs, and what it has used.
    fn add_session_details(&self, column: &mut Column, session: &SessionInfo) {
        let mut setting = Vec::new();
        if session.outside {
            setting.push("outside");
        }
        if let Some(mode) = session.mode {
            setting.push(mode_name(mode));
        }
        if let Some(branch) = &session.branch {
            setting.push(branch);
        }
        let mut usage = Vec::new();
        if let Some(cost) = session.cost_usd {
            usage.push(format!("${cost:.2}"));
        }
        if let Some(percent) = session.context_percent {
            let unit = if column.size == Size::Full { " ctx" } else { "" };
            usage.push(format!("{percent:.0}%{unit}"));
        }
        let muted = self.theme.muted();
        column.row(vec!["  ".into()], Span::styled(setting.join("·"), muted), Span::styled(usage.join(" "), muted));
    }

    /// How much its branch has changed, and its pull request.
    fn add_changes(&self, column: &mut Column, session: &SessionInfo) {
        let Some(work) = session.changes.as_ref().filter(|work| **work != BranchWork::default()) else { return };
        let added = vec!["  ".into(), Span::styled(format!("+{} ", work.added), self.theme.good())];
        let removed = Span::styled(format!("-{}", work.removed), self.theme.bad());
        column.row(added, removed, Span::styled(work.pull_request.clone().unwrap_or_default(), self.theme.muted()));
    }

    /// Until there are recent calls to list, their place shows the first keys to learn.
    fn add_first_steps(&self, column: &mut Column) {
        column.heading("Keys");
        let steps = [
            (self.keymap.chord(Command::SampleRequest), "try a request"),
            (self.keymap.enter_overlay.to_string(), "answer one"),
            (self.keymap.chord(Command::NewAgent), "another Claude"),
            (self.keymap.chord(Command::Help), "all the keys"),
        ];
        for (keys, meaning) in steps {
            if column.size == Size::Minimal {
                column.lines.extend([Line::raw(keys), Line::styled(meaning, self.theme.muted())]);
            } else {
                column.row(Vec::new(), Span::raw(keys), Span::styled(meaning, self.theme.muted()));
            }
        }
    }

    fn add_recent(&self, column: &mut Column) {
        let theme = self.theme;
        column.heading("Recent");
        for call in &self.overview.recent {
            let mut lead = Vec::new();
            if column.size != Size::Minimal {
                let time = self.zone.to_datetime(call.time).strftime("%H:%M ").to_string();
                lead.push(Span::styled(time, theme.muted()));
            }
            let class = call.class;
            let class_text = match column.size {
                Size::Full => format!("{} {class:6} ", class.sign()),
                Size::Compact | Size::Minimal => format!("{} ", class.sign()),
            };
            lead.push(Span::styled(class_text, theme.class(class)));
            let (mark, style) = standing_mark(call.decision.into(), theme);
            let walls = if call.confined { CONFINED_MARK } else { "" };
            column.row(lead, Span::raw(short_description(call)), Span::styled(format!("{walls}{mark}"), style));
        }
    }

    fn add_last_hour(&self, column: &mut Column) {
        column.heading("Last hour");
        let counts = &self.overview.last_hour;
        for &class in Class::ALL {
            let share = counts[class] as f64 / counts.total().max(1) as f64;
            let mut label = format!("{} {class:6} ", class.sign());
            if column.size == Size::Full {
                label += &"▇".repeat((share * BAR_COLUMNS).ceil() as usize);
            }
            let mut figures = counts[class].to_string();
            if column.size != Size::Minimal {
                figures += &format!(" {:3.0}%", share * 100.0);
            }
            column.row(Vec::new(), Span::styled(label.trim_end(), self.theme.class(class)), Span::raw(figures));
        }
    }

    fn add_today(&self, column: &mut Column) {
        let overview = self.overview;
        column.heading("Today");
        column.figure("calls", overview.today);
        column.figure("approved", overview.approved);
        column.figure("denied", overview.denied);
        if column.size == Size::Minimal {
            return;
        }
        column.figure("timed out", overview.timeouts);
        column.figure("not asked", overview.automatic);
        column.figure("mean confidence", overview.mean_confidence.map_or("-".into(), |mean| format!("{mean:.2}")));
        column.figure("mean answer", seconds(overview.mean_answer));
        column.figure("p95 answer", seconds(overview.p95_answer));
    }
}

fn short_description(call: &Brief) -> String {
    let Brief { tool, command, .. } = call;
    if tool == SHELL_TOOL {
        return command.clone();
    }
    match command.rsplit_once('/') {
        Some((_, file_name)) if FILE_TOOLS.contains(&tool.as_str()) => format!("{tool} {file_name}"),
        _ => format!("{tool} {command}"),
    }
}

fn seconds(time: Option<Duration>) -> String {
    match time {
        Some(time) => format!("{:.1} s", time.as_secs_f64()),
        None => "-".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::drawn;
    use super::*;
    use crate::call::{Decision, PermissionMode};
    use crate::protocol::SessionState;

    fn view(width: u16, height: u16, overview: &Overview) -> String {
        let session =
            |name: &str, state| SessionInfo { name: name.into(), state, has_agent: true, ..SessionInfo::default() };
        let busy = SessionInfo {
            mode: Some(PermissionMode::Manual),
            branch: Some("fix-checkout".into()),
            cost_usd: Some(1.237),
            context_percent: Some(41.0),
            ..session("shop", SessionState::NeedsYou)
        };
        let bare = SessionInfo { ungated: true, outside: true, ..session("docs\x1b[2J", SessionState::Idle) };
        let name = "all-MiniLM-L6-v2".into();
        let state = ModelState::Ready;
        let sidebar = Sidebar {
            gate: GateMode::On,
            waiting: 1,
            problems: &["rules.yaml:3: `acton` is not known here".into()],
            sessions: &[(1, busy), (2, bare)],
            focus: Some(1),
            overview,
            model: &ModelStatus { name, state, memory_bytes: 24 << 20, load_milliseconds: Some(61) },
            settings: &SidebarSettings::default(),
            zone: &TimeZone::UTC,
            theme: &Theme::default(),
            keymap: &Keymap::default(),
        };
        drawn(width, height, |area, buffer| drop(sidebar.render(area, buffer)))
    }

    #[test]
    fn it_has_a_form_for_each_width() {
        let call = |tool: &str, command: &str, class, decision| Brief {
            has_changes: false,
            confined: false,
            id: 1,
            time: jiff::Timestamp::UNIX_EPOCH,
            session: "shop".into(),
            tool: tool.into(),
            class,
            command: command.into(),
            decision,
            responder: None,
            succeeded: None,
        };
        let recent = vec![
            call("Bash", "rm -r build && make clean", Class::Delete, None),
            call("Read", "/home/dev/shop/cart.rs", Class::Read, Some(Decision::Approved)),
        ];
        let mean_answer = Some(Duration::from_millis(4200));
        let mut overview = Overview { recent, today: 9, approved: 7, mean_answer, ..Overview::default() };
        overview.last_hour[Class::Read] = 3;
        overview.last_hour[Class::Delete] = 1;
        for (form, width) in [("full", FULL), ("compact", COMPACT), ("minimal", MINIMAL)] {
            insta::assert_snapshot!(form, view(width, 34, &overview) + "\n\n" + &view(width, 22, &Overview::default()));
            for height in 0..12 {
                view(width, height, &overview);
            }
        }
    }
}
