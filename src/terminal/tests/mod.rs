//! Tests of the terminal through its public face, and what they share.

mod claude;
mod history;
mod input;
mod painting;
mod properties;
mod queries;
mod screen;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::*;

fn showing(columns: u16, rows: u16, output: &str) -> Terminal {
    let mut terminal = Terminal::new(columns, rows, 10_000);
    terminal.feed(output.as_bytes());
    terminal
}

fn area_of(terminal: &Terminal) -> Rect {
    Rect::new(0, 0, terminal.size().0, terminal.size().1)
}

fn drawn(terminal: &mut Terminal) -> Buffer {
    let mut buffer = Buffer::empty(area_of(terminal));
    terminal.draw(buffer.area, &mut buffer, &mut Seen::default());
    buffer
}

/// Column and row.
fn cursor_of(terminal: &Terminal) -> (u16, u16) {
    terminal.cursor().map(|cursor| (cursor.column, cursor.row)).unwrap()
}

fn replies(effects: &[Effect]) -> String {
    let replies = effects.iter().map(|effect| if let Effect::Reply(reply) = effect { &reply[..] } else { b"" });
    String::from_utf8(replies.collect::<Vec<_>>().concat()).unwrap()
}
