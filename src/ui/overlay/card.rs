//! The small card that shows one request while the pane keeps the keyboard.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::buttons::{self, Button};
use super::inbox::Item;
use super::screen_time::ScreenTime;
use super::{DrawContext, Drawn, FEWEST_COLUMNS, WaitingRequest, content};
use crate::text::{clip, clip_start};
use crate::ui::actions::OverlayCommand;
use crate::ui::frame::{BOX_COLUMNS, BOX_ROWS, last_row, put_lines, without_last_row};
use crate::ui::keys::Keymap;
use crate::ui::panel::spread;
use crate::ui::theme::Theme;

const WIDTH: u16 = 66;
const BUTTON_ROWS: u16 = 1;
/// The rows that the card leaves between itself and the line being typed.
const CLEARANCE: u16 = 2;

pub fn render(
    within: Rect,
    buffer: &mut Buffer,
    item: Item,
    queue_length: usize,
    screen_time: &mut ScreenTime,
    context: &DrawContext,
) -> Drawn {
    let theme = context.theme;
    let width = WIDTH.min(within.width);
    let columns = usize::from(width.saturating_sub(BOX_COLUMNS));
    let lines = match item {
        Item::Request(waiting) => lines(waiting, columns, theme),
        Item::Notice(_) => {
            vec![Line::raw(clip(item.headline(), columns)), Line::styled("A dialog waits in its pane", theme.muted())]
        }
    };
    let height = (lines.len() as u16 + BUTTON_ROWS + BOX_ROWS).min(within.height);
    let area = place(within, width, height, context.input_row);
    let inner = content::render_box(area, buffer, item, context);
    put_lines(without_last_row(inner), buffer, lines);

    let shows_call = inner.height > BUTTON_ROWS && inner.width >= FEWEST_COLUMNS;
    if shows_call {
        screen_time.drawn();
    } else {
        screen_time.forget();
    }

    let offered = match item {
        Item::Request(waiting) if !waiting.request.is_question() && screen_time.is_settled(context.now) => {
            answer_buttons(waiting, columns, context.keymap)
        }
        Item::Request(waiting) if !waiting.request.is_question() => vec![enter_button("review", context.keymap)],
        _ => vec![enter_button("answer", context.keymap)],
    };
    let footer = last_row(inner);
    let count = Line::styled(format!("{queue_length} waiting"), theme.muted());
    spread(Line::default(), count, footer, buffer);
    let buttons = buttons::render(footer, buffer, theme, &offered);
    Drawn { area, buttons }
}

fn lines(waiting: &WaitingRequest, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let why = clip(&content::why(&waiting.request), columns);
    let mut lines = vec![Line::raw(fitted_headline(waiting, columns)), Line::styled(why, theme.muted())];
    for remark in content::remarks(&waiting.request, theme) {
        lines.push(Line::styled(clip(&remark.text, columns), remark.style));
    }
    lines
}

/// The path of an edited file keeps its end, and anything else keeps its start.
fn fitted_headline(waiting: &WaitingRequest, columns: usize) -> String {
    let text = &waiting.headline.text;
    if waiting.preview.diff.is_some() { clip_start(text, columns) } else { clip(text, columns) }
}

/// The top right corner, or the bottom right one if the user is typing near the top.
fn place(within: Rect, width: u16, height: u16, input_row: u16) -> Rect {
    let would_crowd_input = input_row < within.y + height + CLEARANCE;
    let input_is_in_top_half = input_row < within.y + within.height / 2;
    let y = if would_crowd_input && input_is_in_top_half { within.bottom() - height } else { within.y };
    Rect::new(within.right() - width, y, width, height)
}

fn enter_button(meaning: &'static str, keymap: &Keymap) -> Button {
    Button { key: keymap.enter_overlay.to_string(), meaning, command: None }
}

fn answer_buttons(waiting: &WaitingRequest, columns: usize, keymap: &Keymap) -> Vec<Button> {
    let headline = &waiting.headline;
    let shows_whole_call = headline.is_whole_call && fitted_headline(waiting, columns) == headline.text;
    let accept = if shows_whole_call {
        Button::new(OverlayCommand::Approve, "approve", keymap)
    } else {
        // A click approves only what the card shows in full. Otherwise it opens the sheet.
        Button { command: None, ..Button::new(OverlayCommand::Approve, "approve", keymap) }
    };
    vec![enter_button("then", keymap), accept, Button::new(OverlayCommand::Deny, "deny", keymap)]
}
