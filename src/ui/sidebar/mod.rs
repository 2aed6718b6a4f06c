//! The sidebar: the gate and the sessions, in a form that suits the width. The history gets what room they leave.

mod column;
mod history;
mod sessions;

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use self::column::{Column, Size};
pub use self::sessions::Group;
use self::sessions::time_of;
use super::actions::Command;
use super::frame::{put_lines, vertical_rule};
use super::keys::Keymap;
use super::theme::Theme;
use crate::audit::Overview;
use crate::call::UsageLimit;
use crate::config::SidebarSettings;
use crate::model::{ModelState, ModelStatus};
use crate::mux::PaneId;
use crate::protocol::GateMode;

/// From this share on, a limit is shown as a warning.
const NEARLY_USED_PERCENT: f64 = 80.0;
const FULL: u16 = 38;
const COMPACT: u16 = 28;
const MINIMAL: u16 = 16;
/// The rule at the sidebar's left, and the space after it.
const RULE_COLUMNS: u16 = 2;
const MOST_MODEL_ROWS: usize = 3;
const MOST_PROBLEM_ROWS: usize = 6;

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
    pub groups: &'a [Group<'a>],
    pub now: Timestamp,
    pub focus: Option<PaneId>,
    pub overview: &'a Overview,
    pub model: &'a ModelStatus,
    pub settings: &'a SidebarSettings,
    pub zone: &'a TimeZone,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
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
        self.add_limits(&mut column);
        let model_needs_notice = matches!(self.model.state, ModelState::Unavailable(_) | ModelState::Fetching { .. });
        if model_needs_notice {
            self.add_model(&mut column);
        }
        for problem in self.problems {
            column.paragraph(self.theme.bad(), &format!("✗ {problem}"), MOST_PROBLEM_ROWS);
        }
        let listed = self.add_sessions(&mut column, inner.height.into());
        if listed.is_whole {
            self.add_what_fits(&mut column, inner.height.into(), !model_needs_notice && size != Size::Minimal);
        }
        put_lines(inner, buffer, column.lines);
        inner.rows().zip(listed.targets).filter_map(|(row, pane)| Some((row, pane?))).collect()
    }

    /// A section is left out unless it has room for a line under its heading.
    fn add_what_fits(&self, column: &mut Column, height: usize, with_model: bool) {
        const FEWEST_SECTION_ROWS: usize = 3;
        let [mut model, mut first, mut last_hour, mut today] = [(); 4].map(|()| column.blank());
        if with_model {
            model.lines.push(Line::default());
            self.add_model(&mut model);
        }
        if self.overview.recent.is_empty() {
            self.add_first_steps(&mut first);
        } else {
            history::add_recent(&mut first, self.overview, self.zone);
        }
        if self.settings.show_statistics && !self.overview.recent.is_empty() {
            history::add_last_hour(&mut last_hour, self.overview);
            history::add_today(&mut today, self.overview);
        }
        for section in [model, first, last_hour, today] {
            if column.lines.len() + FEWEST_SECTION_ROWS <= height {
                column.lines.extend(section.lines);
            }
        }
    }

    /// Each session reports the limits as of its own last request, so the latest and highest figure is the true one.
    fn add_limits(&self, column: &mut Column) {
        let sessions = self.groups.iter().flat_map(|group| &group.sessions);
        let mut reported: Vec<_> = sessions.flat_map(|(_, session)| &session.limits).collect();
        reported.retain(|limit| limit.resets_at > self.now);
        reported.sort_by(|one, other| {
            one.resets_at.cmp(&other.resets_at).then(one.used_percent.total_cmp(&other.used_percent))
        });
        let latest: BTreeMap<_, _> = reported.into_iter().map(|limit| (&limit.span, limit)).collect();
        for UsageLimit { span, used_percent, resets_at } in latest.into_values() {
            let style = if *used_percent >= NEARLY_USED_PERCENT { self.theme.warning() } else { self.theme.muted() };
            let time = time_of(*resets_at, self.now, self.zone);
            let (used, reset) = match column.size {
                Size::Minimal => (format!("{span} {used_percent:.0}%"), String::new()),
                Size::Compact => (format!("{span} {used_percent:.0}%"), format!("resets {time}")),
                Size::Full => (format!("{span} limit {used_percent:.0}% used"), format!("resets {time}")),
            };
            column.row(Vec::new(), Span::styled(used, style), Span::styled(reset, self.theme.muted()));
        }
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
        let style = if is_unavailable { self.theme.warning() } else { self.theme.muted() };
        column.paragraph(style, &format!("model {state}"), MOST_MODEL_ROWS);
        if column.size == Size::Full
            && let Some(milliseconds) = load_milliseconds
        {
            let megabytes = memory_bytes >> 20;
            column.figure(name, format!("{megabytes} MB, {milliseconds} ms"));
        }
    }

    /// Until there are recent calls to list, their place shows the first keys to learn.
    fn add_first_steps(&self, column: &mut Column) {
        column.heading("Keys");
        let steps = [
            (self.keymap.chord(Command::SampleRequest), "try a request"),
            (self.keymap.enter_overlay.to_string(), "answer one"),
            (self.keymap.chord(Command::NewAgent), "new agent"),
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
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::testing::drawn;
    use super::*;
    use crate::audit::Brief;
    use crate::call::{Class, Decision, PermissionMode};
    use crate::protocol::{SessionInfo, SessionState};

    fn view(width: u16, height: u16, overview: &Overview, more_sessions: u32) -> String {
        let session = |name: &str, state| SessionInfo {
            name: name.into(),
            state,
            agent: Some(Default::default()),
            ..SessionInfo::default()
        };
        let busy = SessionInfo {
            mode: Some(PermissionMode::Manual),
            branch: Some("fix-checkout".into()),
            cost_usd: Some(1.237),
            context_percent: Some(41.0),
            ..session("shop", SessionState::NeedsYou)
        };
        let bare = SessionInfo { ungated: true, outside: true, ..session("docs\x1b[2J", SessionState::Idle) };
        let resets_at = Timestamp::UNIX_EPOCH + Duration::from_secs(15 * 3600);
        let limits = vec![UsageLimit { span: "5h".into(), used_percent: 100.0, resets_at }];
        let limited = SessionInfo { limits, limited_until: Some(resets_at), ..session("search", SessionState::Error) };
        let mut more: Vec<_> = (0..more_sessions)
            .map(|number| {
                (
                    10 + number,
                    SessionInfo { state: SessionState::Working, name: format!("task-{number}"), ..busy.clone() },
                )
            })
            .collect();
        more.push((3, limited));
        let (busy, bare) = ((1, busy), (2, bare));
        let groups = [
            Group { name: "api".into(), link: None, focus: Some(3), sessions: more.iter().collect() },
            Group { name: "shop".into(), link: None, focus: Some(1), sessions: vec![&busy] },
            Group { name: "outside cube".into(), link: None, focus: None, sessions: vec![&bare] },
        ];
        let name = "all-MiniLM-L6-v2".into();
        let state = ModelState::Ready;
        let sidebar = Sidebar {
            gate: GateMode::On,
            waiting: 1,
            problems: &["rules.yaml:3: `acton` is not known here".into()],
            groups: &groups,
            now: Timestamp::UNIX_EPOCH,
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
            insta::assert_snapshot!(
                form,
                view(width, 40, &overview, 0) + "\n\n" + &view(width, 23, &Overview::default(), 0)
            );
            let crowded = view(width, 23, &overview, 30);
            assert!(
                crowded.contains("! shop") && crowded.contains("limited until") && !crowded.contains("Recent"),
                "{crowded}"
            );
            for height in 0..12 {
                view(width, height, &overview, 3);
            }
        }
    }
}
