//! Tests of the terminal through its public methods, and the helpers that they share.

mod claude;
mod fidelity;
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
    let (columns, rows) = terminal.size();
    Rect::new(0, 0, columns, rows)
}

fn drawn(terminal: &mut Terminal) -> Buffer {
    let mut buffer = Buffer::empty(area_of(terminal));
    terminal.draw(buffer.area, &mut buffer, &mut Seen::default());
    buffer
}

/// Column and row.
fn cursor_of(terminal: &Terminal) -> (u16, u16) {
    let cursor = terminal.cursor();
    (cursor.column, cursor.row)
}

fn replies(effects: &[Effect]) -> String {
    let mut bytes = Vec::new();
    for effect in effects {
        if let Effect::Reply(reply) = effect {
            bytes.extend_from_slice(reply);
        }
    }
    String::from_utf8(bytes).unwrap()
}
