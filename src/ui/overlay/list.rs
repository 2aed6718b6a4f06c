//! The list of all that waits, which `cube inbox` shows above the sheet.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::inbox::{Inbox, Item, ItemId};
use crate::protocol::SessionState;
use crate::text::{Named, clip};
use crate::ui::frame::{below, put_lines, state_mark};
use crate::ui::panel::cell;
use crate::ui::theme::Theme;

const NAME_COLUMNS: usize = 16;
const KIND_COLUMNS: usize = 10;
/// The list takes at most one row in this many.
const SHARE: u16 = 4;

/// Returns the room that is left below it.
pub fn render(area: Rect, buffer: &mut Buffer, inbox: Inbox, current: Option<ItemId>, theme: &Theme) -> Rect {
    let count = inbox.items().count();
    if count == 0 {
        put_lines(area, buffer, [Line::styled(" Nothing is waiting for you.", theme.muted())]);
    }
    let height = count.min((area.height / SHARE).into());
    let position = current.and_then(|id| inbox.position(id)).unwrap_or(0);
    let in_sight = inbox.items().skip((position + 1).saturating_sub(height)).take(height);
    put_lines(area, buffer, in_sight.map(|item| line(item, Some(item.id()) == current, area.width.into(), theme)));
    below(area, height as u16)
}

fn line(item: Item, is_current: bool, columns: usize, theme: &Theme) -> Line<'static> {
    let (state, kind) = match item {
        Item::Request(waiting) => (SessionState::NeedsYou, waiting.kind()),
        Item::Notice(_) if item.is_blocking() => (SessionState::NeedsYou, "dialog"),
        Item::Notice(notice) => (notice.news.state(), notice.news.state().name()),
    };
    let (mark, style) = state_mark(theme, state);
    let pointer = if is_current { "›" } else { " " };
    let mut line = Line::from(Span::styled(format!("{pointer}{mark} "), style));
    line.push_span(format!("{} {} ", cell(item.session(), NAME_COLUMNS), cell(kind, KIND_COLUMNS)));
    line.push_span(clip(item.headline(), columns.saturating_sub(line.width())));
    line.style(if is_current { theme.selected() } else { Style::new() })
}
