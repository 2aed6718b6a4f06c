//! Everything that the audit knows about one call, as lines of text.

use jiff::ZonedDateTime;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::list::standing_look;
use crate::audit::Row;
use crate::audit::figures::{dollars, elapsed};
use crate::call::{Action, PartVerdict};
use crate::text::{clip, wrap};
use crate::ui::panel::{cell, paragraph};
use crate::ui::theme::Theme;

const LABEL: usize = 11;

pub fn lines(row: &Row, width: usize, theme: &Theme, now: &ZonedDateTime) -> Vec<Line<'static>> {
    let mut page = Page { lines: Vec::new(), width, theme };
    let (sign, style) = standing_look(row.standing(), theme);
    page.lines.push(Line::from(vec![
        theme.class_label(row.class),
        Span::styled(format!("  {sign} {}", row.standing().name()), style.add_modifier(Modifier::BOLD)),
        Span::raw(format!("  {}", clip(&row.call.tool, width.saturating_sub(23)))),
    ]));
    page.lines.extend(paragraph(&row.call.summary(), width, Style::new().add_modifier(Modifier::BOLD)));
    page.decision(row);
    if !row.parts.is_empty() {
        page.heading("Part by part");
        row.parts.iter().for_each(|part| page.part(part));
    }
    page.origin(row, now);
    page.input(row);
    page.lines
}

struct Page<'a> {
    lines: Vec<Line<'static>>,
    width: usize,
    theme: &'a Theme,
}

impl Page<'_> {
    fn decision(&mut self, row: &Row) {
        self.heading("Decision");
        self.fact("By", row.responder().map(|responder| format!("{responder}, after {}", elapsed(row.took))));
        self.fact("Reason", Some(row.reason()));
        self.fact(
            if row.action == Action::Ask { "Why asked" } else { "Verdict" },
            Some(&row.why).filter(|why| *why != row.reason()),
        );
        self.fact("Rule", row.rule.as_ref());
        self.fact("Confidence", Some(format!("{:.2}", row.confidence)));
        let guess = row.guess.as_ref().map(|guess| {
            let opinion = if guess.sure { "probably" } else { "unsure, perhaps" };
            format!(
                "{opinion} {}, {:.2} ({}, {:.0} ms)",
                guess.classification, guess.confidence, guess.model, guess.milliseconds
            )
        });
        self.fact("Model", guess);
        let cost = row.judge_usd.map(|usd| format!(" ({})", dollars(usd))).unwrap_or_default();
        self.fact("Judge", row.judge.as_ref().map(|opinion| format!("{opinion}{cost}")));
        self.fact("Then", row.succeeded.map(|succeeded| if succeeded { "it succeeded" } else { "it failed" }));
    }

    fn part(&mut self, part: &PartVerdict) {
        let label =
            Span::styled(cell(&format!("{} {}", part.class.sign(), part.class), LABEL), self.theme.class(part.class));
        self.hang(label, &part.text, Style::new());
        let style = match part.action {
            Action::Allow => self.theme.good(),
            Action::Pass => self.theme.muted(),
            Action::Ask => self.theme.warning(),
            Action::Deny => self.theme.bad(),
        };
        let sources: Vec<_> = [&part.rule, &part.source].into_iter().flatten().map(String::as_str).collect();
        let source = if sources.is_empty() { String::new() } else { format!(" ({})", sources.join(", ")) };
        let label = Span::styled(cell(&format!("  {}", part.action), LABEL), style);
        self.hang(label, &format!("{}{source}", part.reason), self.theme.muted());
    }

    fn origin(&mut self, row: &Row, now: &ZonedDateTime) {
        self.heading(&format!("Call {}", row.id));
        let time = row.time.to_zoned_datetime(now.time_zone().clone());
        self.fact("Time", Some(time.strftime("%Y-%m-%d %H:%M:%S %Z").to_string()));
        let mode = row.mode.map(|mode| format!(", {} mode", crate::ui::frame::mode_name(mode))).unwrap_or_default();
        self.fact("Session", Some(format!("{} ({}{mode})", row.session, row.origin)));
        self.fact("Project", Some(row.project.to_string_lossy()));
        self.fact("Folder", (row.call.cwd != row.project).then(|| row.call.cwd.to_string_lossy()));
        self.fact("User", Some(&row.user));
    }

    fn input(&mut self, row: &Row) {
        self.heading(if row.cut { "Input, cut to size" } else { "Input" });
        let Value::Object(fields) = &row.call.input else {
            return self.fact("", Some(format!("{:#}", row.call.input)));
        };
        for (name, value) in fields {
            let text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
            self.lines.extend(paragraph(name, self.width, self.theme.muted()));
            self.hang(Span::raw("  "), &text, Style::new());
        }
    }

    fn heading(&mut self, title: &str) {
        self.lines.extend([Line::default(), Line::styled(title.to_owned(), self.theme.heading())]);
    }

    fn fact(&mut self, label: &str, text: Option<impl AsRef<str>>) {
        if let Some(text) = text {
            self.hang(Span::styled(cell(label, LABEL), self.theme.muted()), text.as_ref(), Style::new());
        }
    }

    /// Text that wraps beside its label, or under it where the pane is too narrow.
    fn hang(&mut self, mut label: Span<'static>, text: &str, style: Style) {
        if self.width < label.width() * 3 {
            self.lines.push(std::mem::take(&mut label).into());
        }
        let indent = Span::raw(" ".repeat(label.width()));
        for row in wrap(text, self.width - label.width()) {
            self.lines.push(Line::from(vec![std::mem::replace(&mut label, indent.clone()), Span::styled(row, style)]));
        }
    }
}
