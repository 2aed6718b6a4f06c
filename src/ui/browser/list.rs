//! Lays out calls as the rows of a table, with as many columns as the width allows.

use jiff::ZonedDateTime;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::audit::figures::moment;
use crate::audit::{Brief, Standing};
use crate::call::{Decision, SHELL_TOOL};
use crate::text::{Named, clip_start};
use crate::ui::panel::cell;
use crate::ui::theme::Theme;

/// The width of each column. One that is left out has none.
pub struct Columns {
    time: usize,
    session: usize,
    class: usize,
    decision: usize,
    responder: usize,
    command: usize,
    gap: usize,
}

impl Columns {
    pub fn fit(width: usize, rows: &[Brief], now: &ZonedDateTime) -> Self {
        let from = |least: usize, column: usize| if width >= least { column } else { 0 };
        let widest = |length: &dyn Fn(&Brief) -> usize| rows.iter().map(length).max().unwrap_or(0);
        let mut columns = Self {
            time: from(36, widest(&|row| moment(row.time, now).len()).max(8)),
            session: from(56, widest(&|row| row.session.width()).clamp(7, (width / 8).max(7))),
            class: from(76, 8).max(1),
            decision: from(66, 11).max(1),
            responder: from(100, 8),
            command: 0,
            gap: from(100, 2).max(1),
        };
        let gap = columns.gap;
        let others = [columns.time, columns.session, columns.class, columns.decision, columns.responder];
        columns.command = width.saturating_sub(others.iter().filter(|each| **each > 0).map(|each| each + gap).sum());
        columns
    }

    pub fn header(&self, theme: &Theme) -> Line<'static> {
        let titles = ["TIME", "SESSION", "CLASS", "DECISION", "BY", "COMMAND"];
        let titles = titles.into_iter().zip(self.widths()).map(|(title, room)| if room > 1 { title } else { "" });
        self.line(titles.map(|title| (title.to_owned(), theme.muted())))
    }

    pub fn row(&self, row: &Brief, theme: &Theme, now: &ZonedDateTime) -> Line<'static> {
        let signed =
            |sign: &str, name: &str, room: usize| if room > 1 { format!("{sign} {name}") } else { sign.into() };
        let standing = Standing::from(row.decision);
        let (sign, style) = standing_look(standing, theme);
        let command = match row.tool.as_str() {
            SHELL_TOOL => row.command.clone(),
            tool if row.command.starts_with('/') && self.command > tool.width() + 8 => {
                format!("{tool} {}", clip_start(&row.command, self.command - tool.width() - 1))
            }
            tool => format!("{tool} {}", row.command),
        };
        let cells = [
            (moment(row.time, now), theme.muted()),
            (row.session.clone(), Style::new()),
            (signed(row.class.sign(), row.class.name(), self.class), theme.class(row.class)),
            (signed(sign, standing.name(), self.decision), style),
            (row.responder.map(|responder| responder.to_string()).unwrap_or_default(), theme.muted()),
            (command, Style::new()),
        ];
        self.line(cells.into_iter())
    }

    fn widths(&self) -> [usize; 6] {
        [self.time, self.session, self.class, self.decision, self.responder, self.command]
    }

    fn line(&self, cells: impl Iterator<Item = (String, Style)>) -> Line<'static> {
        let shown = cells.zip(self.widths()).filter(|(_, room)| *room > 0);
        shown.map(|((text, style), room)| Span::styled(cell(&text, room) + &" ".repeat(self.gap), style)).collect()
    }
}

/// The sign tells decisions apart where there is no room for the word.
pub fn standing_look(standing: Standing, theme: &Theme) -> (&'static str, Style) {
    let Standing::Decided(decision) = standing else { return ("?", theme.warning()) };
    let sign = match decision {
        Decision::Approved => "✓",
        Decision::Denied => "✗",
        Decision::Skipped => "→",
        Decision::Timeout => "!",
        Decision::Cancelled => "–",
    };
    (sign, theme.decision(decision))
}
