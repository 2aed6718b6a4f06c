//! Everything that the audit knows about one call, as lines of text.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::Canvas;
use super::list::standing_mark;
use crate::audit::Row;
use crate::audit::figures::{dollars, elapsed};
use crate::call::{Action, PartVerdict};
use crate::text::{clip, wrap};
use crate::ui::diff::line_style;
use crate::ui::frame::{mode_name, rule_and_source};
use crate::ui::panel::{Scroll, cell, paragraph};
use crate::ui::theme::Theme;

const LABEL_COLUMNS: usize = 11;
const MOST_DIFF_LINES: usize = 2000;
/// What the class and the decision take of the first line.
const RESERVED_TITLE_COLUMNS: usize = 23;

/// The call that is open.
#[derive(Debug, Clone, Default)]
pub struct DetailView {
    pub scroll: Scroll,
    /// This is kept because a huge command is too slow to wrap for each frame.
    wrapped: Option<Wrapped>,
}

/// The call's lines, with the width and the theme that they were made for.
#[derive(Debug, Clone)]
struct Wrapped {
    width: u16,
    theme: Theme,
    lines: Vec<Line<'static>>,
}

impl DetailView {
    pub fn forget_lines(&mut self) {
        self.wrapped = None;
    }

    pub fn render(&mut self, row: &Row, diff: &str, area: Rect, buffer: &mut Buffer, canvas: &Canvas) {
        let theme = canvas.theme;
        let is_stale =
            self.wrapped.as_ref().is_some_and(|wrapped| wrapped.width != area.width || wrapped.theme != *theme);
        if is_stale {
            self.forget_lines();
        }
        let wrapped = self.wrapped.get_or_insert_with(|| Wrapped {
            width: area.width,
            theme: theme.clone(),
            lines: call_in_full(row, diff, area.width.into(), theme, canvas.now),
        });
        self.scroll.render(&wrapped.lines, area, buffer, theme);
    }
}

pub fn call_in_full(row: &Row, diff: &str, width: usize, theme: &Theme, now: &ZonedDateTime) -> Vec<Line<'static>> {
    let mut page = Page { lines: Vec::new(), width, theme };
    page.title(row);
    if let Some(prompt) = &row.prompt {
        page.heading("Prompt");
        page.labelled(Span::raw("  "), prompt, Style::new());
    }
    page.decision(row);
    page.changes(row, diff);
    if !row.parts.is_empty() {
        page.heading("Part by part");
        for part in &row.parts {
            page.part(part);
        }
    }
    page.origin(row, now);
    page.input(row);
    page.lines
}

/// Lines of one width. Each method adds to their end.
struct Page<'a> {
    lines: Vec<Line<'static>>,
    width: usize,
    theme: &'a Theme,
}

impl Page<'_> {
    fn title(&mut self, row: &Row) {
        let (sign, style) = standing_mark(row.standing(), self.theme);
        let tool = clip(&row.call.tool, self.width.saturating_sub(RESERVED_TITLE_COLUMNS));
        self.lines.push(Line::from(vec![
            self.theme.class_label(row.class),
            Span::styled(format!("  {sign} {}", row.standing().name()), style.add_modifier(Modifier::BOLD)),
            Span::raw(format!("  {tool}")),
        ]));
        self.lines.extend(paragraph(&row.call.summary(), self.width, Style::new().add_modifier(Modifier::BOLD)));
    }

    fn decision(&mut self, row: &Row) {
        self.heading("Decision");
        if let Some(responder) = row.responder() {
            let place = row.answered_from().map(|machine| format!(" on {machine}")).unwrap_or_default();
            self.fact("By", &format!("{responder}{place}, after {}", elapsed(row.took)));
        }
        self.fact("Reason", row.reason());
        if row.why != row.reason() {
            let label = if row.action == Action::Ask { "Why asked" } else { "Verdict" };
            self.fact(label, &row.why);
        }
        if let Some(rule) = &row.rule {
            self.fact("Rule", rule);
        }
        if row.confined {
            self.fact("Walls", "it ran confined");
        }
        self.fact("Confidence", &format!("{:.2}", row.confidence));
        if let Some(guess) = &row.guess {
            let certainty = if guess.sure { "probably" } else { "unsure, perhaps" };
            let opinion = format!("{certainty} {}, {:.2}", guess.classification, guess.confidence);
            self.fact("Model", &format!("{opinion} ({}, {:.0} ms)", guess.model, guess.milliseconds));
        }
        if let Some(opinion) = &row.judge {
            let cost = row.judge_usd.map(|usd| format!(" ({})", dollars(usd))).unwrap_or_default();
            self.fact("Judge", &format!("{opinion}{cost}"));
        }
        if let Some(succeeded) = row.succeeded {
            self.fact("Then", if succeeded { "it succeeded" } else { "it failed" });
        }
    }

    fn changes(&mut self, row: &Row, diff: &str) {
        let changes = &row.changes;
        if changes.step.is_none() {
            return;
        }
        self.heading(if changes.is_undone { "Changes, since undone" } else { "Changes" });
        if let Some(note) = &changes.note {
            self.labelled(label("Undo", self.theme.muted()), note, self.theme.warning());
        }
        for changed in &changes.paths {
            self.fact(&changed.change.to_string(), &changed.path);
        }
        let mut diff_lines = diff.split_terminator('\n');
        for line in diff_lines.by_ref().take(MOST_DIFF_LINES) {
            self.lines.extend(paragraph(line, self.width, line_style(self.theme, line)));
        }
        if diff_lines.next().is_some() {
            self.fact("", &format!("`cube diff {}` shows the rest.", row.id));
        }
    }

    fn part(&mut self, part: &PartVerdict) {
        let class = label(&format!("{} {}", part.class.sign(), part.class), self.theme.class(part.class));
        self.labelled(class, &part.text, Style::new());

        let action_style = match part.action {
            Action::Allow => self.theme.good(),
            Action::Pass => self.theme.muted(),
            Action::Ask => self.theme.warning(),
            Action::Deny => self.theme.bad(),
        };
        let action = label(&format!("  {}", part.action), action_style);
        let reason = format!("{}{}", part.reason, rule_and_source(part));
        self.labelled(action, &reason, self.theme.muted());
    }

    fn origin(&mut self, row: &Row, now: &ZonedDateTime) {
        self.heading(&format!("Call {}", row.id));
        let time = row.time.to_zoned_datetime(now.time_zone().clone());
        self.fact("Time", &time.strftime("%Y-%m-%d %H:%M:%S %Z").to_string());
        let mode = row.mode.map(|mode| format!(", {} mode", mode_name(mode))).unwrap_or_default();
        self.fact("Session", &format!("{} ({}{mode})", row.session, row.origin));
        if let Some(agent) = row.agent {
            self.fact("Agent", &agent.to_string());
        }
        self.fact("Project", &row.project.to_string_lossy());
        if row.call.cwd != row.project {
            self.fact("Folder", &row.call.cwd.to_string_lossy());
        }
        self.fact("User", &row.user);
    }

    fn input(&mut self, row: &Row) {
        self.heading(if row.cut { "Input, cut to size" } else { "Input" });
        let Value::Object(fields) = &row.call.input else {
            self.fact("", &format!("{:#}", row.call.input));
            return;
        };
        for (name, value) in fields {
            let text = match value.as_str() {
                Some(text) => text.to_owned(),
                None => format!("{value:#}"),
            };
            self.lines.extend(paragraph(name, self.width, self.theme.muted()));
            self.labelled(Span::raw("  "), &text, Style::new());
        }
    }

    fn heading(&mut self, title: &str) {
        self.lines.push(Line::default());
        self.lines.push(Line::styled(title.to_owned(), self.theme.heading()));
    }

    fn fact(&mut self, name: &str, text: &str) {
        self.labelled(label(name, self.theme.muted()), text, Style::new());
    }

    /// Text that wraps beside its label, or under it where the label would take more than a third of the width.
    fn labelled(&mut self, label: Span<'static>, text: &str, style: Style) {
        let mut lead = label;
        if self.width < lead.width() * 3 {
            self.lines.push(lead.into());
            lead = Span::default();
        }
        let indent = lead.width();
        for row in wrap(text, self.width - indent) {
            self.lines.push(Line::from(vec![lead, Span::styled(row, style)]));
            lead = Span::raw(" ".repeat(indent));
        }
    }
}

fn label(text: &str, style: Style) -> Span<'static> {
    Span::styled(cell(text, LABEL_COLUMNS), style)
}
