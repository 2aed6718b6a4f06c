//! A line of text being typed, with the usual editing keys.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, Input, Key, TextArea};
use terminput::{Event, KeyCode, KeyModifiers};

/// Marks the cell of a field's cursor. No terminal is sent this attribute, and no pane has it.
const CARET: Modifier = Modifier::RAPID_BLINK;

/// Where the field that has the keyboard was drawn with its cursor.
pub fn caret_in(buffer: &Buffer, area: Rect) -> Option<Position> {
    area.intersection(buffer.area).positions().find(|at| buffer[*at].modifier.contains(CARET))
}

#[derive(Debug, Clone, Default)]
pub struct Field(Box<TextArea<'static>>);

impl Field {
    pub fn new(text: &str) -> Self {
        let mut field = Self::default();
        field.insert(text);
        field.0.move_cursor(CursorMove::End);
        field
    }

    pub fn text(&self) -> &str {
        &self.0.lines()[0]
    }

    /// Applies a key or a paste. Enter, Esc and Tab are the caller's to handle.
    pub fn edit(&mut self, event: &Event) {
        let key = match event {
            Event::Paste(text) => return self.insert(text),
            Event::Key(key) => key,
            _ => return,
        };
        let ctrl = key.modifiers.contains(KeyModifiers::CTRL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let key = match key.code {
            KeyCode::Char('u') if ctrl => {
                self.0.delete_line_by_head();
                return;
            }
            // These would start a second line.
            KeyCode::Char('m' | 'j') if ctrl => return,
            KeyCode::Char(character) if !character.is_control() => Key::Char(character),
            KeyCode::Backspace => Key::Backspace,
            KeyCode::Delete => Key::Delete,
            KeyCode::Left => Key::Left,
            KeyCode::Right => Key::Right,
            KeyCode::Home => Key::Home,
            KeyCode::End => Key::End,
            _ => return,
        };
        self.0.input(Input { key, ctrl, alt, shift: false });
    }

    fn insert(&mut self, text: &str) {
        self.0.insert_str(text.replace(char::is_control, " "));
    }

    pub fn render(&self, area: Rect, buffer: &mut Buffer) {
        self.render_with_cursor(area, buffer, Style::new().add_modifier(Modifier::REVERSED | CARET));
    }

    /// Draws a field that does not have the keyboard, and so shows no cursor.
    pub fn render_unfocused(&self, area: Rect, buffer: &mut Buffer) {
        self.render_with_cursor(area, buffer, Style::new());
    }

    fn render_with_cursor(&self, area: Rect, buffer: &mut Buffer, cursor: Style) {
        if area.is_empty() {
            return;
        }
        let mut shown = self.0.clone();
        shown.set_cursor_line_style(Style::new());
        shown.set_cursor_style(cursor);
        shown.as_ref().render(area, buffer);
    }
}
