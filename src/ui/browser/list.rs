//! Lays out calls as the rows of a table, with as many columns as the width allows.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::Canvas;
use crate::audit::figures::moment;
use crate::audit::{Anchor, Brief, Standing};
use crate::call::{Decision, SHELL_TOOL};
use crate::text::{Named, clip_start};
use crate::ui::frame::{CONFINED_MARK, below};
use crate::ui::panel::cell;
use crate::ui::theme::Theme;

// The width of the list from which each column is shown, or is shown as a word and not only as a sign.
const TIME_FROM: usize = 36;
const SESSION_FROM: usize = 56;
const DECISION_NAME_FROM: usize = 66;
const CLASS_NAME_FROM: usize = 76;
const RESPONDER_FROM: usize = 100;
const WIDE_GAPS_FROM: usize = 100;

const FEWEST_TIME_COLUMNS: usize = 8;
const FEWEST_SESSION_COLUMNS: usize = 7;
const SIGN_COLUMNS: usize = 1;
const CLASS_COLUMNS: usize = 8;
const DECISION_COLUMNS: usize = 11;
const RESPONDER_COLUMNS: usize = 8;
/// With more room than this beside its tool, a path is cut at its start so that the file's name shows.
const FEWEST_PATH_COLUMNS: usize = 8;

/// Which of the calls are in sight.
#[derive(Debug, Clone, Default)]
pub struct List {
    /// How many rows the list shows above the cursor.
    above_cursor: usize,
    /// Where the rows were last drawn, relative to the pane.
    pub rows_area: Rect,
}

impl List {
    /// Keeps the rows where they are on screen while the cursor moves among them.
    pub fn cursor_moved(&mut self, from: usize, to: usize) {
        self.above_cursor = (self.above_cursor + to).saturating_sub(from);
    }

    /// How many rows below the cursor a position is, if it is in the list.
    pub fn distance_from_cursor(&self, position: Position) -> Option<isize> {
        if !self.rows_area.contains(position) {
            return None;
        }
        let line = position.y - self.rows_area.y;
        Some(line as isize - self.above_cursor as isize)
    }

    pub fn render(
        &mut self,
        rows: &[Brief],
        cursor: usize,
        anchor: Anchor,
        area: Rect,
        buffer: &mut Buffer,
        canvas: &Canvas,
    ) {
        let theme = canvas.theme;
        let body = below(area, 1);
        let height = usize::from(body.height);
        let last_top = rows.len().saturating_sub(height);
        let wanted_top = if anchor == Anchor::Oldest {
            last_top
        } else {
            let above_cursor = self.above_cursor.min(height.saturating_sub(1));
            cursor.saturating_sub(above_cursor)
        };
        let top = wanted_top.min(last_top).min(cursor);
        self.above_cursor = cursor - top;
        self.rows_area = canvas.relative(body);

        let shown = &rows[top..rows.len().min(top + height)];
        let columns = Columns::fit(area.width.into(), shown, canvas.now);
        columns.header(theme).render(area, buffer);
        for ((row, place), index) in shown.iter().zip(body.rows()).zip(top..) {
            let mut line = columns.row(row, theme, canvas.now);
            if index == cursor {
                for span in &mut line.spans {
                    span.style = Style::new();
                }
                line.style = theme.selected();
            }
            line.render(place, buffer);
        }
    }
}

/// The width of each column. A column that is left out has a width of zero.
struct Columns {
    time: usize,
    session: usize,
    class: usize,
    decision: usize,
    responder: usize,
    command: usize,
    gap: usize,
}

impl Columns {
    fn fit(width: usize, rows: &[Brief], now: &ZonedDateTime) -> Self {
        let widest_time = rows.iter().map(|row| moment(row.time, now).len()).max().unwrap_or(0);
        let widest_session = rows.iter().map(|row| row.session.width()).max().unwrap_or(0);
        let session_columns = widest_session.min(width / 8).max(FEWEST_SESSION_COLUMNS);

        let time = if width >= TIME_FROM { widest_time.max(FEWEST_TIME_COLUMNS) } else { 0 };
        let session = if width >= SESSION_FROM { session_columns } else { 0 };
        let class = if width >= CLASS_NAME_FROM { CLASS_COLUMNS } else { SIGN_COLUMNS };
        let decision = if width >= DECISION_NAME_FROM { DECISION_COLUMNS } else { SIGN_COLUMNS };
        let responder = if width >= RESPONDER_FROM { RESPONDER_COLUMNS } else { 0 };
        let gap = if width >= WIDE_GAPS_FROM { 2 } else { 1 };

        let shown = [time, session, class, decision, responder].into_iter().filter(|columns| *columns > 0);
        let taken: usize = shown.map(|columns| columns + gap).sum();
        Self { time, session, class, decision, responder, command: width.saturating_sub(taken), gap }
    }

    fn header(&self, theme: &Theme) -> Line<'static> {
        let titles = ["TIME", "SESSION", "CLASS", "DECISION", "BY", "COMMAND"];
        let cells = titles.into_iter().zip(self.widths()).map(|(title, room)| {
            let title = if room > SIGN_COLUMNS { title } else { "" };
            Span::styled(title, theme.muted())
        });
        self.line(cells)
    }

    fn row(&self, row: &Brief, theme: &Theme, now: &ZonedDateTime) -> Line<'static> {
        let standing = Standing::from(row.decision);
        let (sign, style) = standing_mark(standing, theme);
        let responder = row.responder.map(|responder| responder.to_string()).unwrap_or_default();
        self.line([
            Span::styled(moment(row.time, now), theme.muted()),
            Span::raw(&row.session),
            Span::styled(sign_and_name(row.class.sign(), row.class.name(), self.class), theme.class(row.class)),
            Span::styled(sign_and_name(sign, standing.name(), self.decision), style),
            Span::styled(responder, theme.muted()),
            Span::raw(self.command_text(row)),
        ])
    }

    fn command_text(&self, row: &Brief) -> String {
        let tool = row.tool.as_str();
        if row.confined {
            return format!("{CONFINED_MARK} {}", row.command);
        }
        if tool == SHELL_TOOL {
            return row.command.clone();
        }
        let is_path = row.command.starts_with('/');
        if is_path && self.command > tool.width() + FEWEST_PATH_COLUMNS {
            let path = clip_start(&row.command, self.command - tool.width() - 1);
            return format!("{tool} {path}");
        }
        format!("{tool} {}", row.command)
    }

    fn widths(&self) -> [usize; 6] {
        [self.time, self.session, self.class, self.decision, self.responder, self.command]
    }

    fn line<'a>(&self, cells: impl IntoIterator<Item = Span<'a>>) -> Line<'static> {
        let gap = " ".repeat(self.gap);
        let mut line = Line::default();
        for (span, room) in cells.into_iter().zip(self.widths()) {
            if room > 0 {
                line.push_span(Span::styled(cell(&span.content, room) + &gap, span.style));
            }
        }
        line
    }
}

fn sign_and_name(sign: &str, name: &str, room: usize) -> String {
    if room > SIGN_COLUMNS { format!("{sign} {name}") } else { sign.into() }
}

/// The sign tells decisions apart where there is no room for the word.
pub fn standing_mark(standing: Standing, theme: &Theme) -> (&'static str, Style) {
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
