//! The sidebar: the gate, the sessions and what they have been doing, in a form that suits the width.

use std::time::Duration;

use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::actions::Command;
use super::frame::{mode_name, put_lines, state_mark, vertical_rule};
use super::keys::Keymap;
use super::theme::Theme;
use crate::audit::{Brief, Overview};
use crate::call::{Class, SHELL_TOOL};
use crate::config::SidebarSettings;
use crate::model::{ModelState, ModelStatus};
use crate::mux::PaneId;
use crate::protocol::{GateMode, SessionInfo};
use crate::text::{Named, clip, wrap};

const FULL: u16 = 38;
const COMPACT: u16 = 28;
const MINIMAL: u16 = 16;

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
    /// "on", "waived" or "paused".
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

/// Lines of one width.
struct Column<'a> {
    lines: Vec<Line<'static>>,
    width: usize,
    form: u16,
    theme: &'a Theme,
}

impl Column<'_> {
    fn heading(&mut self, text: &str) {
        self.lines.extend([Line::default(), Line::styled(text.to_owned(), self.theme.heading())]);
    }

    fn paragraph(&mut self, style: Style, text: &str, most_rows: usize) {
        let text = clip(text, self.width.saturating_sub(4) * most_rows);
        self.lines.extend(wrap(&text, self.width).into_iter().map(|row| Line::styled(row, style)));
    }

    /// `lead`, then `text` cut to fit, then `end` against the right edge.
    fn row(&mut self, lead: Vec<Span<'static>>, text: Span, end: Span<'static>) {
        let fixed = lead.iter().map(Span::width).sum::<usize>() + end.width();
        let room = self.width.saturating_sub(fixed);
        let text = Span::styled(clip(&text.content, room.saturating_sub(end.width().min(1))), text.style);
        let gap = Span::raw(" ".repeat(room.saturating_sub(text.width())));
        self.lines.push(lead.into_iter().chain([text, gap, end]).collect());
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
        let inner = Rect { x: area.x + 2, width: area.width - 2, ..area };
        let mut column = Column { lines: Vec::new(), width: inner.width.into(), form: area.width, theme: self.theme };
        self.gate(&mut column);
        let places = self.sessions(&mut column, inner);
        match self.overview.recent.is_empty() {
            true => self.first_steps(&mut column),
            false => self.recent(&mut column),
        }
        if self.settings.show_statistics && !self.overview.recent.is_empty() {
            self.last_hour(&mut column);
            self.today(&mut column);
        }
        put_lines(inner, buffer, column.lines);
        places
    }

    fn gate(&self, column: &mut Column) {
        let theme = self.theme;
        let gate = Span::styled(
            format!("gate {}", self.gate),
            if self.gate == GateMode::On { theme.good() } else { theme.bad() },
        );
        let waiting_style = if self.waiting > 0 { theme.warning().add_modifier(Modifier::BOLD) } else { theme.muted() };
        let waiting = Span::styled(format!("{} waiting", self.waiting), waiting_style);
        let ModelStatus { name, state, memory_bytes, load_milliseconds } = self.model;
        let model_style = if matches!(state, ModelState::Unavailable(_)) { theme.warning() } else { theme.muted() };
        if column.form == MINIMAL {
            column.lines.extend([gate.into(), waiting.into()]);
        } else {
            column.row(Vec::new(), gate, waiting);
        }
        if column.form > MINIMAL || matches!(state, ModelState::Fetching { .. } | ModelState::Unavailable(_)) {
            column.paragraph(model_style, &format!("model {state}"), 3);
        }
        if let Some(milliseconds) = load_milliseconds.filter(|_| column.form == FULL) {
            column.figure(name, format!("{} MB, {milliseconds} ms", memory_bytes >> 20));
        }
        for problem in self.problems {
            column.paragraph(theme.bad(), &format!("✗ {problem}"), 6);
        }
    }

    fn sessions(&self, column: &mut Column, area: Rect) -> Vec<(Rect, PaneId)> {
        column.heading("Sessions");
        let room = usize::from(area.height).saturating_sub(column.lines.len());
        let detailed = column.form > MINIMAL && self.sessions.len() * 2 <= room / 2;
        let shown = if self.sessions.len() > room { room.saturating_sub(1) } else { self.sessions.len() };
        let mut places = Vec::new();
        for (id, session) in &self.sessions[..shown] {
            let top = column.lines.len();
            self.session(column, session, self.focus == Some(*id), detailed);
            let place = Rect { y: area.y + top as u16, height: (column.lines.len() - top) as u16, ..area };
            places.push((place.intersection(area), *id));
        }
        if shown < self.sessions.len() {
            column.paragraph(self.theme.muted(), &format!("and {} more", self.sessions.len() - shown), 2);
        }
        places
    }

    fn session(&self, column: &mut Column, session: &SessionInfo, focused: bool, detailed: bool) {
        let theme = self.theme;
        let (mark, style) = state_mark(theme, session.state);
        let state = match session {
            SessionInfo { ungated: true, .. } => Span::styled("ungated", theme.bad()),
            SessionInfo { has_agent: true, .. } if column.form > MINIMAL => Span::styled(session.state.name(), style),
            _ => Span::default(),
        };
        let name = Span::styled(&session.name, if focused { theme.heading() } else { Style::new() });
        column.row(vec![Span::styled(format!("{mark} "), style)], name, state);
        if !detailed || !session.has_agent {
            return;
        }
        let mode = session.mode.map(mode_name);
        let place = [session.outside.then_some("outside"), mode, session.branch.as_deref()];
        let cost = session.cost_usd.map(|cost| format!("${cost:.2}"));
        let unit = if column.form == FULL { " ctx" } else { "" };
        let used = [cost, session.context_percent.map(|percent| format!("{percent:.0}%{unit}"))];
        let place = Span::styled(place.into_iter().flatten().collect::<Vec<_>>().join("·"), theme.muted());
        let used = Span::styled(used.into_iter().flatten().collect::<Vec<_>>().join(" "), theme.muted());
        column.row(vec!["  ".into()], place, used);
    }

    /// Until there is a history, its place teaches the keys.
    fn first_steps(&self, column: &mut Column) {
        column.heading("Keys");
        let enter = self.keymap.enter_overlay.to_string();
        let chord = |command| self.keymap.chord(command);
        let steps = [
            (chord(Command::SampleRequest), "try a request"),
            (enter, "answer one"),
            (chord(Command::NewClaude), "another Claude"),
            (chord(Command::Help), "all the keys"),
        ];
        for (keys, meaning) in steps {
            match column.form {
                MINIMAL => column.lines.extend([Line::raw(keys), Line::styled(meaning, self.theme.muted())]),
                _ => column.row(Vec::new(), Span::raw(keys), Span::styled(meaning, self.theme.muted())),
            }
        }
    }

    fn recent(&self, column: &mut Column) {
        let theme = self.theme;
        column.heading("Recent");
        for Brief { time, class, command, decision, tool, .. } in &self.overview.recent {
            let time = self.zone.to_datetime(*time).strftime("%H:%M ").to_string();
            let sign =
                if column.form == FULL { format!("{} {class:6} ", class.sign()) } else { format!("{} ", class.sign()) };
            let mut lead = vec![Span::styled(sign, theme.class(*class))];
            if column.form > MINIMAL {
                lead.insert(0, Span::styled(time, theme.muted()));
            }
            let (mark, style) = super::browser::standing_look((*decision).into(), theme);
            let ending = Span::styled(mark, style);
            let text = match (tool.as_str(), command.rsplit_once('/')) {
                (SHELL_TOOL, _) => command.clone(),
                ("Read" | "Write" | "Edit", Some((_, file))) => format!("{tool} {file}"),
                _ => format!("{tool} {command}"),
            };
            column.row(lead, Span::raw(text), ending);
        }
    }

    fn last_hour(&self, column: &mut Column) {
        column.heading("Last hour");
        let counts = &self.overview.last_hour;
        for &class in Class::ALL {
            let share = counts[class] as f64 / counts.total().max(1) as f64;
            let bar = if column.form == FULL { "▇".repeat((share * 14.0).ceil() as usize) } else { String::new() };
            let percent = if column.form > MINIMAL { format!(" {:3.0}%", share * 100.0) } else { String::new() };
            let label = Span::styled(
                format!("{} {class:6} {bar}", class.sign()).trim_end().to_owned(),
                self.theme.class(class),
            );
            column.row(Vec::new(), label, Span::raw(format!("{}{percent}", counts[class])));
        }
    }

    fn today(&self, column: &mut Column) {
        let today = self.overview;
        column.heading("Today");
        column.figure("calls", today.today);
        column.figure("approved", today.approved);
        column.figure("denied", today.denied);
        if column.form == MINIMAL {
            return;
        }
        column.figure("timed out", today.timeouts);
        column.figure("not asked", today.automatic);
        column.figure("mean confidence", today.mean_confidence.map_or("-".into(), |mean| format!("{mean:.2}")));
        let seconds = |time: Option<Duration>| time.map_or("-".into(), |time| format!("{:.1} s", time.as_secs_f64()));
        column.figure("mean answer", seconds(today.mean_answer));
        column.figure("p95 answer", seconds(today.p95_answer));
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
        let (name, state) = ("all-MiniLM-L6-v2".into(), ModelState::Ready);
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
        (overview.last_hour[Class::Read], overview.last_hour[Class::Delete]) = (3, 1);
        for (form, width) in [("full", FULL), ("compact", COMPACT), ("minimal", MINIMAL)] {
            insta::assert_snapshot!(form, view(width, 34, &overview) + "\n\n" + &view(width, 22, &Overview::default()));
            (0..12).for_each(|height| drop(view(width, height, &overview)));
        }
    }
}
