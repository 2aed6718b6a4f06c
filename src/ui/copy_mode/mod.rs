//! Copy mode: moving through a pane's history, searching it and selecting from it.

mod keys;
mod motion;
mod render;
mod search;
mod selection;
#[cfg(test)]
mod tests;
mod view;

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use terminput::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind, ScrollDirection};

use self::keys::Command;
use self::motion::{Jump, Repeat};
use self::search::Search;
use self::selection::{Selection, Unit};
use self::view::View;
use super::theme::Theme;
use crate::terminal::Terminal;

const COUNT_LIMIT: usize = 9999;
const ROWS_FOR_A_WHEEL_STEP: isize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CopyAction {
    Stay,
    Leave,
    /// Copy this, and leave.
    Copy(String),
    /// Copy this, but keep the place in the history.
    CopyAndStay(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum EnteredBy {
    Key,
    Mouse,
}

pub struct CopyMode {
    view: View,
    selection: Option<Selection>,
    search: Search,
    /// The number typed before a motion, or 0 if there is none.
    count: usize,
    /// A jump within the line whose character is still to be typed.
    awaited_jump: Option<Jump>,
    last_jump: Option<(Jump, char)>,
    entered_by: EnteredBy,
}

impl CopyMode {
    pub fn new(terminal: &Terminal) -> Self {
        Self {
            view: View::new(terminal),
            selection: None,
            search: Search::default(),
            count: 0,
            awaited_jump: None,
            last_jump: None,
            entered_by: EnteredBy::Key,
        }
    }

    /// Enters for a turn of the wheel or a press of the button. The caller should pass that event on next.
    pub fn for_mouse(terminal: &Terminal) -> Self {
        Self { entered_by: EnteredBy::Mouse, ..Self::new(terminal) }
    }

    pub fn hints(&self) -> &'static str {
        if self.search.prompt.is_some() {
            "Enter search  Esc cancel"
        } else if self.selection.is_some() {
            "y copy  o other end  r rectangle  Esc unselect  q leave"
        } else {
            "v select  V lines  / ? search  n N next  g G ends  q leave"
        }
    }

    /// Mouse positions count from the pane's corner.
    pub fn handle(&mut self, event: &Event, terminal: &Terminal) -> CopyAction {
        self.view.fit(terminal);
        match event {
            Event::Mouse(mouse) => return self.handle_mouse(*mouse, terminal, Instant::now()),
            _ if self.search.prompt.is_some() => self.search.handle_in_prompt(event, &mut self.view),
            Event::Key(key) => return self.handle_key(*key),
            _ => {}
        }
        CopyAction::Stay
    }

    fn handle_key(&mut self, key: KeyEvent) -> CopyAction {
        let typed = typed_character(key);
        if let Some(jump) = self.awaited_jump.take() {
            let count = self.take_count();
            let Some(character) = typed else { return CopyAction::Stay };
            self.last_jump = Some((jump, character));
            return self.run(Command::JumpAgain(Repeat::SameWay), count);
        }
        if let Some(digit) = typed.and_then(|character| character.to_digit(10)) {
            // A zero with no digits before it is the motion to the start of the line.
            if digit > 0 || self.count > 0 {
                self.count = (self.count * 10 + digit as usize).min(COUNT_LIMIT);
                return CopyAction::Stay;
            }
        }
        let command = keys::command(key);
        if let Some(Command::Jump(jump)) = command {
            self.awaited_jump = Some(jump);
            return CopyAction::Stay;
        }
        let count = self.take_count();
        match command {
            Some(command) => self.run(command, count),
            None => CopyAction::Stay,
        }
    }

    fn take_count(&mut self) -> usize {
        std::mem::take(&mut self.count).max(1)
    }

    fn run(&mut self, command: Command, count: usize) -> CopyAction {
        match command {
            Command::Move(motion) => {
                for _ in 0..count {
                    motion::apply(motion, &mut self.view);
                }
            }
            // A jump runs as `JumpAgain`, once its character has been typed.
            Command::Jump(_) => {}
            Command::JumpAgain(repeat) => {
                for _ in 0..count {
                    self.jump_again(repeat);
                }
            }
            Command::Select(unit) => self.select(unit),
            Command::ToggleRectangle => self.toggle_rectangle(),
            Command::OtherEnd => self.go_to_other_end(),
            Command::Search(direction) => self.search.open_prompt(direction, &self.view),
            Command::SearchWord(direction) => self.search.find_word_at_cursor(direction, &mut self.view),
            Command::SearchAgain(repeat) => {
                for _ in 0..count {
                    self.search.go_to_next(repeat, &mut self.view);
                }
            }
            Command::Copy => return self.selected_text().map_or(CopyAction::Leave, CopyAction::Copy),
            Command::CopyRestOfLine => return CopyAction::Copy(self.rest_of_line()),
            Command::Cancel if self.selection.is_some() => self.selection = None,
            Command::Cancel | Command::Leave => return CopyAction::Leave,
        }
        CopyAction::Stay
    }

    fn jump_again(&mut self, repeat: Repeat) {
        let Some((jump, character)) = self.last_jump else { return };
        let jump = Jump { direction: jump.direction.repeated(repeat), ..jump };
        let target = jump.target(character, &self.view);
        self.view.move_to(target.unwrap_or(self.view.cursor));
    }

    fn select(&mut self, unit: Unit) {
        self.selection = Some(Selection { anchor: self.view.cursor, unit });
    }

    fn toggle_rectangle(&mut self) {
        match &mut self.selection {
            Some(selection) if selection.unit == Unit::Rectangle => selection.unit = Unit::Glyph,
            Some(selection) => selection.unit = Unit::Rectangle,
            None => self.select(Unit::Rectangle),
        }
    }

    fn go_to_other_end(&mut self) {
        let Some(selection) = &mut self.selection else { return };
        let other_end = std::mem::replace(&mut selection.anchor, self.view.cursor);
        self.view.move_to(other_end);
    }

    fn selected_text(&self) -> Option<String> {
        self.selection?.text(&self.view)
    }

    fn rest_of_line(&self) -> String {
        let text = self.view.snapshot.text();
        let line = motion::line_around(text, self.view.cursor);
        text[self.view.cursor..line.end].trim_end().to_owned()
    }

    fn handle_mouse(&mut self, mouse: MouseEvent, terminal: &Terminal, now: Instant) -> CopyAction {
        match mouse.kind {
            MouseEventKind::Scroll(ScrollDirection::Up) => self.view.scroll(-ROWS_FOR_A_WHEEL_STEP),
            MouseEventKind::Scroll(ScrollDirection::Down) => self.view.scroll(ROWS_FOR_A_WHEEL_STEP),
            MouseEventKind::Down(MouseButton::Left) => {
                self.view.point_at(mouse.column, mouse.row);
                match terminal.count_click(mouse.column, mouse.row, now) {
                    1 => self.selection = None,
                    2 => self.select(Unit::Word),
                    _ => self.select(Unit::Line),
                }
                return CopyAction::Stay;
            }
            MouseEventKind::Drag(MouseButton::Left) => self.drag(mouse),
            MouseEventKind::Up(MouseButton::Left) => match self.selected_text() {
                Some(text) if self.ends_with_gesture() => return CopyAction::Copy(text),
                Some(text) => return CopyAction::CopyAndStay(text),
                None => self.selection = None,
            },
            _ => {}
        }
        let may_leave = self.selection.is_none() && mouse.kind != MouseEventKind::Moved;
        if may_leave && self.ends_with_gesture() { CopyAction::Leave } else { CopyAction::Stay }
    }

    /// If the mouse entered copy mode, the mode ends with its gesture, unless the view is scrolled back.
    fn ends_with_gesture(&self) -> bool {
        self.entered_by == EnteredBy::Mouse && self.view.top_row() == self.view.last_top_row()
    }

    fn drag(&mut self, mouse: MouseEvent) {
        let view = &mut self.view;
        let unit = if mouse.modifiers.contains(KeyModifiers::ALT) { Unit::Rectangle } else { Unit::Glyph };
        let selection = self.selection.get_or_insert(Selection { anchor: view.cursor, unit });
        view.point_at(mouse.column, mouse.row);
        // Reaching an edge from another row brings more into view; selecting along the edge does not.
        if view.snapshot.row_of(selection.anchor) == view.cursor_row() {
            return;
        }
        let is_at_top = mouse.row == 0;
        let is_at_bottom = usize::from(mouse.row) + 1 >= view.height;
        view.scroll(isize::from(is_at_bottom) - isize::from(is_at_top));
        view.point_at(mouse.column, mouse.row);
    }

    /// Takes `&mut self` because the text is wrapped anew if the pane was resized.
    pub fn render(&mut self, terminal: &Terminal, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        self.view.fit(terminal);
        let area = area.intersection(buffer.area);
        if area.is_empty() {
            return;
        }
        let matches = self.search.matches.as_ref();
        render::text(&self.view, self.selection, matches, area, buffer, theme);
        // The label must not hide text that is being selected, nor flash at every click.
        let is_selecting_under_label = self.selection.is_some() && self.view.cursor_row() == self.view.top_row();
        if !is_selecting_under_label && !self.ends_with_gesture() {
            render::position_label(&self.view, matches, area, buffer, theme);
        }
        if let Some(prompt) = &self.search.prompt {
            render::prompt(prompt, area, buffer, theme);
        }
    }
}

fn typed_character(key: KeyEvent) -> Option<char> {
    let modifiers = key.modifiers - KeyModifiers::SHIFT;
    match key.code {
        KeyCode::Char(character) if modifiers.is_empty() => Some(character),
        _ => None,
    }
}
