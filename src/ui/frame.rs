//! Where the parts of the screen go, and the borders and boxes that views share.

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::sidebar;
use super::theme::Theme;
use crate::call::{PartVerdict, PermissionMode};
use crate::protocol::SessionState;
use crate::text::{Named, clip};

/// Marks a call that ran confined, and a session whose commands do.
pub const CONFINED_MARK: &str = "▣";
/// The columns that a box takes from its contents: a border and a space on each side.
pub const BOX_COLUMNS: u16 = 4;
/// The rows that a box takes from its contents: a border above and below.
pub const BOX_ROWS: u16 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Regions {
    pub panes: Rect,
    pub sidebar: Rect,
    pub status: Rect,
}

impl Regions {
    pub fn of((width, height): (u16, u16), with_sidebar: bool) -> Self {
        // A screen of one row has no status line.
        let status_height = if height > 1 { 1 } else { 0 };
        let status = Rect::new(0, height.saturating_sub(1).max(1), width, status_height);
        let sidebar_width = if with_sidebar { sidebar::width(width) } else { 0 };
        let panes = Rect::new(0, 0, width - sidebar_width, height - status.height);
        let sidebar = Rect { x: panes.width, width: sidebar_width, ..panes };
        Self { panes, sidebar, status }
    }

    /// For a screen that is one pane and nothing else.
    pub fn bare((width, height): (u16, u16)) -> Self {
        let panes = Rect::new(0, 0, width, height);
        Self { panes, sidebar: Rect { x: width, width: 0, ..panes }, status: Rect::default() }
    }

    /// All but the status line.
    pub fn screen(self) -> Rect {
        self.panes.union(self.sidebar)
    }

    /// Where the box of a popup goes. It leaves a tenth of the screen around it.
    pub fn popup(self) -> Rect {
        let screen = self.screen();
        centred(screen, screen.width - screen.width / 10, screen.height - screen.height / 10)
    }
}

pub fn centred(within: Rect, width: u16, height: u16) -> Rect {
    let width = width.min(within.width);
    let height = height.min(within.height);
    let x = within.x + (within.width - width) / 2;
    let y = within.y + (within.height - height) / 2;
    Rect::new(x, y, width, height)
}

/// Draws a box over whatever is there, and returns the room inside it.
pub fn boxed(area: Rect, buffer: &mut Buffer, theme: &Theme, border: Style, title: Line, corner: Line) -> Rect {
    // A wide character just to the left would cover the border.
    for row in area.rows().filter(|row| row.x > 0) {
        let before = &mut buffer[(row.x - 1, row.y)];
        if before.cell_width() > 1 {
            before.set_symbol(" ");
        }
    }
    Clear.render(area, buffer);
    let block = Block::bordered().border_type(BorderType::Rounded).style(theme.base()).border_style(border);
    block.title(title).title(corner.right_aligned()).render(area, buffer);
    inside_box(area)
}

pub fn inside_box(area: Rect) -> Rect {
    area.inner(Margin::new(BOX_COLUMNS / 2, BOX_ROWS / 2)).intersection(area)
}

pub fn titled_box(area: Rect, buffer: &mut Buffer, theme: &Theme, title: &str) -> Rect {
    let title = clip(title, area.width.saturating_sub(BOX_COLUMNS).into());
    let title = Line::styled(format!(" {title} "), theme.heading());
    boxed(area, buffer, theme, theme.accent(), title, Line::default())
}

/// One row of an area, counted from its top; empty if there is no such row.
pub fn row(area: Rect, index: usize) -> Rect {
    area.rows().nth(index).unwrap_or_default()
}

pub fn last_row(area: Rect) -> Rect {
    row(area, usize::from(area.height.saturating_sub(1)))
}

pub fn without_last_row(area: Rect) -> Rect {
    Rect { height: area.height.saturating_sub(1), ..area }
}

/// What is left of an area below its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

pub fn put_lines<'a>(area: Rect, buffer: &mut Buffer, lines: impl IntoIterator<Item = Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        line.render(row, buffer);
    }
}

/// The rule and the file behind a part's verdict, in brackets, to follow its reason. It is empty if there is neither.
pub fn rule_and_source(part: &PartVerdict) -> String {
    let names: Vec<_> = [&part.rule, &part.source].into_iter().flatten().map(String::as_str).collect();
    if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) }
}

/// The agent's mode, in the words that the agent itself shows.
pub fn mode_name(mode: PermissionMode) -> &'static str {
    match mode {
        PermissionMode::Manual => "manual",
        PermissionMode::AcceptEdits => "edits",
        PermissionMode::Bypass => "bypass",
        other => other.name(),
    }
}

/// A sign that tells the state without colour, and the state's style.
pub fn state_mark(theme: &Theme, state: SessionState) -> (&'static str, Style) {
    match state {
        SessionState::Idle => ("·", theme.muted()),
        SessionState::Working => ("…", theme.accent()),
        SessionState::NeedsYou => ("!", theme.warning().add_modifier(Modifier::BOLD)),
        SessionState::Done => ("✓", theme.good()),
        SessionState::Error => ("✗", theme.bad()),
        SessionState::TimedOut | SessionState::CutShort => ("?", theme.warning()),
    }
}

/// The line above a pane in a split.
pub fn pane_header(area: Rect, buffer: &mut Buffer, theme: &Theme, label: &str, focused: bool) {
    let rule = if focused { "━" } else { "─" };
    let style = if focused { theme.heading() } else { theme.muted() };
    let label = clip(label, usize::from(area.width).saturating_sub(4));
    let text = format!("{rule} {label} {}", rule.repeat(area.width.into()));
    Line::styled(text, theme.base().patch(style)).render(area, buffer);
}

pub fn vertical_rule(area: Rect, buffer: &mut Buffer, theme: &Theme) {
    let rule = Line::styled("│", theme.base().patch(theme.muted()));
    put_lines(area, buffer, std::iter::repeat(rule));
}
