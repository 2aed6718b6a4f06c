//! Draws copy mode over its pane: the text with its highlights, the position and the search prompt.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::motion::Direction;
use super::search::{Matches, Prompt};
use super::selection::Selection;
use super::view::View;
use crate::ui::frame::last_row;
use crate::ui::theme::Theme;

fn reversed() -> Style {
    Style::reset().add_modifier(Modifier::REVERSED)
}

pub fn text(
    view: &View,
    selection: Option<Selection>,
    matches: Option<&Matches>,
    area: Rect,
    buffer: &mut Buffer,
    theme: &Theme,
) {
    let extent = selection.map(|selection| selection.extent(view));
    view.snapshot.draw(view.top_row(), area, buffer, |offset, column| {
        if offset == view.cursor {
            reversed().add_modifier(Modifier::BOLD | Modifier::UNDERLINED)
        } else if extent.as_ref().is_some_and(|extent| extent.contains(offset, column)) {
            reversed().patch(theme.selected())
        } else if matches.is_some_and(|matches| matches.index_at(offset).is_some()) {
            reversed().patch(theme.warning())
        } else {
            Style::new()
        }
    });
}

/// Says how any search stands, and then how far back the view is, as tmux shows it.
pub fn position_label(view: &View, matches: Option<&Matches>, area: Rect, buffer: &mut Buffer, theme: &Theme) {
    let found = matches.map(|matches| search_status(matches, view.cursor)).unwrap_or_default();
    let history_rows = view.last_top_row();
    let rows_back = history_rows - view.top_row();
    let label = Span::styled(format!("{found}[{rows_back}/{history_rows}]"), reversed().patch(theme.selected()));
    Line::from(label).right_aligned().render(area, buffer);
}

fn search_status(matches: &Matches, cursor: usize) -> String {
    let count = matches.count();
    if count == 0 {
        return "not found ".to_owned();
    }
    match matches.index_at(cursor) {
        Some(index) => format!("{} of {count} ", index + 1),
        None => format!("{count} found "),
    }
}

pub fn prompt(prompt: &Prompt, area: Rect, buffer: &mut Buffer, theme: &Theme) {
    let row = last_row(area);
    let label = match prompt.direction {
        Direction::Backwards => "Search up: ",
        Direction::Forwards => "Search down: ",
    };
    let layout = Layout::horizontal([Constraint::Length(label.len() as u16), Constraint::Fill(1)]);
    let [label_area, field_area] = layout.areas(row);
    Clear.render(row, buffer);
    Span::styled(label, theme.heading()).render(label_area, buffer);
    prompt.field.render(field_area, buffer);
}
