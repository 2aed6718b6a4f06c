//! Applies a program's output to the grid, adding what vt100 lacks in terms of what it has.

use std::ops::Range;

use super::ansi::{self, BACKSPACE, BEL, ESC, FORM_FEED, SHIFT_IN, SHIFT_OUT, VERTICAL_TAB};
use super::effects::{Effect, Effects};
use super::function::Function;
use super::grid::{self, Command, EMOJI_SELECTOR, Grid};
use super::history::History;
use super::modes::{Charset, Charsets, MODIFY_OTHER_KEYS_OPTION, Mode, Modes, ModifyOtherKeys, ScreenModes, Switch};
use super::scan::{Csi, Token};
use super::{queries, reflow};

/// What `_` to `~` mean in DEC's line-drawing set.
const LINE_DRAWING: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

pub struct Emulator {
    pub grid: Grid,
    pub modes: Modes,
    pub effects: Effects,
    pub last_printed: Option<char>,
}

impl Emulator {
    pub fn new(columns: u16, rows: u16, history_lines: usize) -> Self {
        Self {
            grid: Grid::new(columns, rows, History::new(history_lines)),
            modes: Modes::default(),
            effects: Effects::default(),
            last_printed: None,
        }
    }

    pub fn apply(&mut self, token: Token<'_>) {
        match token {
            Token::Text(text) => self.print(text),
            Token::Control(control) => self.control(control),
            Token::Escape(sequence) => self.escape(sequence),
            Token::Csi(csi) => self.control_sequence(csi),
            Token::Interrupted(bytes) => self.interrupted_sequence(bytes),
            Token::Osc { body, terminator } => self.system_command(body, terminator),
            Token::Ignored => {}
        }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        reflow::resize(&mut self.grid, columns, rows);
        self.modes.forget_margins();
    }

    /// Replaces a screen that may be inconsistent with an empty one that takes input in the same way.
    pub fn recover(&mut self, columns: u16, rows: u16) {
        let input_modes = self.grid.screen().input_mode_formatted();
        let was_alternate = self.grid.is_alternate();
        self.grid.renew(columns, rows);
        self.grid.send(input_modes.as_bytes());
        if was_alternate {
            self.grid.send(ansi::USE_ALTERNATE_SCREEN);
        }
        self.modes.forget_margins();
        self.modes.synchronized = false;
    }

    /// Whether a line feed now would scroll a plain row into the whole main screen, with text printed as it comes.
    pub fn about_to_scroll_plainly(&self) -> bool {
        let cursor = self.grid.cursor();
        let starts_last_row = cursor.row == self.grid.rows - 1 && cursor.column == 0;
        starts_last_row && self.scrolls_into_history() && self.modes.prints_plainly() && !self.grid.pen_has_background()
    }

    /// The modes of whichever screen is showing.
    pub fn screen_modes(&self) -> &ScreenModes {
        if self.grid.is_alternate() { &self.modes.alternate_screen } else { &self.modes.main_screen }
    }

    fn screen_modes_mut(&mut self) -> &mut ScreenModes {
        if self.grid.is_alternate() { &mut self.modes.alternate_screen } else { &mut self.modes.main_screen }
    }

    /// The rows that scroll.
    pub fn region(&self) -> Range<u16> {
        self.screen_modes().margins.clone().unwrap_or(0..self.grid.rows)
    }

    fn scrolls_into_history(&self) -> bool {
        !self.grid.is_alternate() && self.region() == (0..self.grid.rows)
    }

    // What each control and sequence does.

    fn control(&mut self, control: u8) {
        match control {
            BEL => self.effects.emit(Effect::Bell),
            BACKSPACE => self.step(&[BACKSPACE]),
            b'\t' => self.tab_forward(1),
            b'\n' | VERTICAL_TAB | FORM_FEED if self.modes.newline => self.next_line(),
            b'\n' | VERTICAL_TAB | FORM_FEED => self.line_feed(),
            b'\r' => self.grid.send(b"\r"),
            SHIFT_OUT => self.modes.charsets.uses_g1 = true,
            SHIFT_IN => self.modes.charsets.uses_g1 = false,
            _ => {}
        }
    }

    fn escape(&mut self, sequence: &[u8]) {
        match sequence[1..] {
            [b'7'] => self.save_cursor(),
            [b'8'] => self.restore_cursor(),
            // These switch the keypad's mode, which vt100 keeps.
            [b'=' | b'>'] => self.grid.send(sequence),
            [b'D'] => self.line_feed(),
            [b'E'] => self.next_line(),
            [b'H'] => self.modes.tab_stops.add(self.grid.cursor().column),
            [b'M'] => self.reverse_line_feed(),
            [b'c'] => self.full_reset(),
            [b'#', b'8'] => self.show_alignment_pattern(),
            [b'(', name] => self.modes.charsets.g0 = Charset::named(name),
            [b')', name] => self.modes.charsets.g1 = Charset::named(name),
            _ => {}
        }
    }

    fn interrupted_sequence(&mut self, bytes: &[u8]) {
        let mut sequence = Vec::new();
        for &byte in bytes {
            if byte < b' ' && byte != ESC {
                self.control(byte);
            } else {
                sequence.push(byte);
            }
        }
        self.control_sequence(Csi(&sequence));
    }

    fn control_sequence(&mut self, csi: Csi<'_>) {
        match Function::of(csi) {
            Function::SetPen => {
                let mut pen = self.grid.pen();
                pen.apply_sgr(csi);
                self.grid.set_pen(&pen);
            }
            Function::SetCursorShape | Function::Move => self.grid.send(csi.0),
            Function::SetModes => self.set_modes(csi, Switch::On),
            Function::ResetModes => self.set_modes(csi, Switch::Off),
            Function::SetMargins => self.set_margins(csi.count(), csi.number(1)),
            Function::SoftReset => self.soft_reset(),

            Function::Step => self.step(csi.0),
            Function::RelativeColumn => self.grid.run(Command::MoveRight, csi.count()),
            Function::RelativeRow => self.grid.run(Command::MoveDown, csi.count()),
            Function::AbsoluteRow => self.go_to_row(csi.count()),
            Function::SaveCursor => self.save_cursor(),
            Function::RestoreCursor => self.restore_cursor(),
            Function::TabForward => self.tab_forward(csi.count()),
            Function::TabBackward => self.tab_backward(csi.count()),
            Function::ClearTabStops => self.clear_tab_stops(csi.number(0)),

            Function::EraseInRow => {
                self.grid.touch_row();
                self.grid.send(csi.0);
            }
            Function::EraseInScreen => self.erase_in_screen(csi.number(0)),
            Function::InsertCells => self.edit_cells(Command::InsertCells, csi.count()),
            Function::DeleteCells => self.edit_cells(Command::DeleteCells, csi.count()),
            Function::EraseCells => self.edit_cells(Command::EraseCells, csi.count()),
            Function::InsertRows => self.edit_rows(Command::InsertRows, csi.count()),
            Function::DeleteRows => self.edit_rows(Command::DeleteRows, csi.count()),
            Function::ScrollUp => self.scroll(self.region(), Command::ScrollUp, csi.count()),
            Function::ScrollDown => self.scroll(self.region(), Command::ScrollDown, csi.count()),
            Function::RepeatCharacter => self.repeat_character(csi.count()),

            Function::PushKittyFlags => self.screen_modes_mut().kitty.push(csi.number(0)),
            Function::PopKittyFlags => self.screen_modes_mut().kitty.pop(csi.count()),
            Function::SetKittyFlags => self.screen_modes_mut().kitty.set(csi.number(0), csi.number(1)),
            Function::SetKeyModifierOption => self.set_key_modifier_option(csi),

            Function::Window => self.window_operation(csi),
            Function::Query(query) => {
                if let Some(answer) = queries::answer(self, query, csi) {
                    self.effects.reply(answer);
                }
            }
            Function::Unsupported => {}
        }
    }

    fn system_command(&mut self, body: &[u8], terminator: &str) {
        let mut pen = self.grid.pen();
        if pen.apply_osc(body) {
            self.grid.set_pen(&pen);
        } else {
            self.effects.apply_osc(body, terminator);
        }
    }

    fn window_operation(&mut self, csi: Csi<'_>) {
        const REPORT_SIZE: u16 = 18;
        const PUSH_TITLE: u16 = 22;
        const POP_TITLE: u16 = 23;
        const ICON_NAME_ONLY: u16 = 1;
        match (csi.number(0), csi.number(1)) {
            (REPORT_SIZE, _) => self.effects.reply(queries::size_report(&self.grid)),
            // The icon's name is not kept.
            (_, ICON_NAME_ONLY) => {}
            (PUSH_TITLE, _) => self.effects.push_title(),
            (POP_TITLE, _) => self.effects.pop_title(),
            _ => {}
        }
    }

    // Printing.

    fn print(&mut self, text: &str) {
        self.last_printed = text.chars().next_back();
        if self.modes.prints_plainly() {
            self.grid.print(text);
            return;
        }
        for character in text.chars() {
            self.put_in_special_modes(character);
        }
    }

    /// Prints one character with line drawing on, insert mode on or wrapping off, none of which vt100 has.
    fn put_in_special_modes(&mut self, mut character: char) {
        if self.grid.join_emoji(character) {
            return;
        }
        if self.modes.charsets.draws_lines() {
            character = line_drawing(character);
        }
        // Without wrapping, an emoji in the last column has nowhere to grow, so it stays narrow.
        let is_selector_without_wrap = character == EMOJI_SELECTOR && self.modes.no_wrap;
        if is_selector_without_wrap && self.grid.outgrown_emoji().is_some() {
            return;
        }
        let width = grid::width(character);
        let fits = self.grid.cursor().column.saturating_add(width) <= self.grid.columns;
        if !fits {
            if self.modes.no_wrap {
                self.grid.set_column(self.grid.columns - width);
            } else if self.modes.insert {
                self.next_line();
            }
        }
        if self.modes.insert && width > 0 {
            self.grid.run(Command::InsertCells, width);
        }
        self.grid.put(character);
    }

    fn repeat_character(&mut self, count: u16) {
        let Some(character) = self.last_printed else { return };
        let repeats = usize::from(count.min(self.grid.columns));
        self.print(&String::from(character).repeat(repeats));
    }

    /// Fills the screen with `E`.
    fn show_alignment_pattern(&mut self) {
        self.reset_margins();
        let pen = self.grid.pen();
        let text = "E".repeat(self.grid.columns.into());
        self.grid.send(ansi::RESET_PEN);
        self.grid.wipe();
        for row in (0..self.grid.rows).rev() {
            self.grid.set_row(row);
            self.grid.print(&text);
            self.grid.send(b"\r");
        }
        self.grid.set_pen(&pen);
    }

    // Moving the cursor.

    /// Sends a movement that must start from a real cell.
    fn step(&mut self, sequence: &[u8]) {
        self.grid.cancel_pending_wrap();
        self.grid.send(sequence);
    }

    /// `row` counts from 1, and from the top margin in origin mode.
    fn go_to_row(&mut self, row: u16) {
        let column = self.grid.cursor().column;
        self.grid.run(Command::GoToStartOfRow, row);
        self.grid.set_column(column);
    }

    fn line_feed(&mut self) {
        let row = self.grid.cursor().row;
        self.step(b"\n");
        let has_scrolled = row + 1 == self.region().end;
        if has_scrolled {
            self.colour_new_rows(row..row + 1);
        }
    }

    fn reverse_line_feed(&mut self) {
        let region = self.region();
        if self.grid.cursor().row == region.start {
            self.scroll(region, Command::ScrollDown, 1);
        } else {
            self.step(ansi::CURSOR_UP);
        }
    }

    fn next_line(&mut self) {
        self.grid.send(b"\r");
        self.line_feed();
    }

    fn tab_forward(&mut self, count: u16) {
        let column = self.grid.cursor().column;
        if column < self.grid.columns {
            let stop = self.modes.tab_stops.after(column, count, self.grid.columns);
            self.grid.set_column(stop);
        }
    }

    fn tab_backward(&mut self, count: u16) {
        let stop = self.modes.tab_stops.before(self.grid.cursor().column, count);
        self.grid.set_column(stop);
    }

    fn clear_tab_stops(&mut self, which: u16) {
        const AT_CURSOR: u16 = 0;
        const ALL: u16 = 3;
        match which {
            AT_CURSOR => self.modes.tab_stops.remove(self.grid.cursor().column),
            ALL => self.modes.tab_stops.clear(),
            _ => {}
        }
    }

    fn save_cursor(&mut self) {
        let charsets = self.modes.charsets;
        let screen_modes = self.screen_modes_mut();
        screen_modes.saved_origin = screen_modes.origin;
        screen_modes.saved_charsets = charsets;
        self.grid.send(ansi::SAVE_CURSOR);
    }

    fn restore_cursor(&mut self) {
        let screen_modes = self.screen_modes_mut();
        screen_modes.origin = screen_modes.saved_origin;
        self.modes.charsets = screen_modes.saved_charsets;
        self.grid.send(ansi::RESTORE_CURSOR);
    }

    // Scrolling and erasing.

    /// Inserts or deletes rows at the cursor, if that is between the margins.
    fn edit_rows(&mut self, command: Command, count: u16) {
        let row = self.grid.cursor().row;
        let region = self.region();
        if region.contains(&row) {
            self.scroll(row..region.end, command, count);
        }
    }

    /// Runs a command that shifts `rows` up or down by `count`.
    fn scroll(&mut self, rows: Range<u16>, command: Command, count: u16) {
        let count = count.min(rows.end - rows.start);
        self.grid.run(command, count);
        let shifts_down = matches!(command, Command::InsertRows | Command::ScrollDown);
        let new_rows = if shifts_down { rows.start..rows.start + count } else { rows.end - count..rows.end };
        self.colour_new_rows(new_rows);
    }

    /// What scrolls in takes the pen's background, as `TERM=xterm-256color` promises; vt100 leaves it plain.
    fn colour_new_rows(&mut self, rows: Range<u16>) {
        self.grid.touch_all();
        if !self.grid.pen_has_background() {
            return;
        }
        let cursor_row = self.grid.cursor().row;
        for row in rows {
            self.grid.set_row(row);
            self.grid.send(ansi::ERASE_ROW);
        }
        self.grid.set_row(cursor_row);
    }

    /// Inserts, deletes or erases cells at the cursor. The blanks that this makes take the pen's background.
    fn edit_cells(&mut self, command: Command, count: u16) {
        self.grid.cancel_pending_wrap();
        let column = self.grid.cursor().column;
        let count = count.min(self.grid.columns - column);
        self.grid.touch_row();
        self.grid.run(command, count);
        if self.grid.pen_has_background() {
            let first_blank = if command == Command::DeleteCells { self.grid.columns - count } else { column };
            self.grid.set_column(first_blank);
            self.grid.run(Command::EraseCells, count);
            self.grid.set_column(column);
        }
    }

    fn erase_in_screen(&mut self, part: u16) {
        const WHOLE_SCREEN: u16 = 2;
        const HISTORY: u16 = 3;
        match part {
            WHOLE_SCREEN => self.erase_screen(),
            HISTORY => self.grid.history_mut().clear(),
            _ => {
                self.grid.touch_all();
                self.grid.run(Command::EraseInScreen, part);
            }
        }
    }

    fn erase_screen(&mut self) {
        // As in tmux, what Ctrl-l wipes can still be scrolled back to.
        if self.scrolls_into_history() {
            self.grid.scroll_text_into_history();
        }
        self.grid.wipe();
    }

    // Modes, margins and resets.

    fn set_modes(&mut self, csi: Csi<'_>, switch: Switch) {
        for number in csi.numbers() {
            self.set_mode(Mode::named_in(csi, number), switch);
        }
    }

    fn set_mode(&mut self, mode: Mode, switch: Switch) {
        let is_on = switch == Switch::On;
        match mode {
            Mode::INSERT => self.modes.insert = is_on,
            Mode::NEWLINE => self.modes.newline = is_on,
            Mode::WRAP => self.modes.no_wrap = !is_on,
            Mode::FOCUS_REPORTS => self.modes.focus_reports = is_on,
            Mode::WHEEL_AS_ARROWS => self.modes.no_wheel_arrows = !is_on,
            Mode::DECIMAL_MOUSE => self.modes.decimal_mouse = is_on,
            Mode::SYNCHRONIZED => self.modes.synchronized = is_on,
            Mode::APPLICATION_CURSOR_KEYS
            | Mode::CURSOR_VISIBLE
            | Mode::UTF8_MOUSE
            | Mode::SGR_MOUSE
            | Mode::BRACKETED_PASTE => self.forward_mode(mode, switch),
            Mode::MOUSE_PRESSES | Mode::MOUSE_BUTTONS | Mode::MOUSE_DRAGS | Mode::MOUSE_MOTION => match switch {
                Switch::On => self.forward_mode(mode, switch),
                // Turning off any one kind of mouse tracking turns off whichever is on.
                Switch::Off => self.grid.send(ansi::ALL_MOUSE_TRACKING_OFF),
            },
            // A program may not change the pane's width, but it counts on the side effects of doing so.
            Mode::COLUMNS_132 => {
                self.reset_margins();
                self.erase_screen();
            }
            Mode::ORIGIN => {
                self.screen_modes_mut().origin = is_on;
                self.forward_mode(mode, switch);
            }
            Mode::ALTERNATE_SCREEN | Mode::ALTERNATE_SCREEN_ERASING | Mode::ALTERNATE_SCREEN_SAVING_CURSOR => {
                match switch {
                    Switch::On => self.enter_alternate_screen(mode),
                    Switch::Off => self.leave_alternate_screen(mode),
                }
            }
            Mode::SAVED_CURSOR if is_on => self.save_cursor(),
            Mode::SAVED_CURSOR => self.restore_cursor(),
            _ => {}
        }
    }

    /// Passes on a mode that vt100 keeps.
    fn forward_mode(&mut self, mode: Mode, switch: Switch) {
        self.grid.send(mode.sequence(switch).as_bytes());
    }

    fn enter_alternate_screen(&mut self, mode: Mode) {
        if self.grid.is_alternate() {
            return;
        }
        let cursor = self.grid.cursor();
        if mode == Mode::ALTERNATE_SCREEN_SAVING_CURSOR {
            self.save_cursor();
            self.grid.send(ansi::USE_ALTERNATE_SCREEN);
            self.grid.send(ansi::RESET_MARGINS);
            self.grid.send(ansi::ORIGIN_MODE_OFF);
            self.grid.send(ansi::ERASE_SCREEN);
            self.modes.alternate_screen.margins = None;
            self.modes.alternate_screen.origin = false;
        } else {
            self.grid.send(ansi::USE_ALTERNATE_SCREEN);
        }
        self.grid.touch_all();
        self.grid.set_cursor(cursor);
    }

    fn leave_alternate_screen(&mut self, mode: Mode) {
        if !self.grid.is_alternate() {
            return;
        }
        let cursor = self.grid.cursor();
        if mode == Mode::ALTERNATE_SCREEN_ERASING {
            self.grid.send(ansi::ERASE_SCREEN);
        }
        self.grid.send(ansi::USE_MAIN_SCREEN);
        self.grid.touch_all();
        if mode == Mode::ALTERNATE_SCREEN_SAVING_CURSOR {
            self.restore_cursor();
        } else {
            self.grid.set_cursor(cursor);
        }
    }

    /// Of xterm's key modifier options, only modifyOtherKeys is kept.
    fn set_key_modifier_option(&mut self, csi: Csi<'_>) {
        const RESET_ALL_OPTIONS: &[u8] = b"\x1b[>m";
        if csi.number(0) == MODIFY_OTHER_KEYS_OPTION || csi.0 == RESET_ALL_OPTIONS {
            self.modes.modify_other_keys = ModifyOtherKeys::from_level(csi.number(1));
        }
    }

    /// Both count from 1, and a bottom of 0 is the last row.
    fn set_margins(&mut self, top: u16, bottom: u16) {
        let bottom = if bottom == 0 { self.grid.rows } else { bottom.min(self.grid.rows) };
        if top >= bottom {
            return;
        }
        self.screen_modes_mut().margins = Some(top - 1..bottom);
        self.grid.send(format!("\x1b[{top};{bottom}r").as_bytes());
        self.grid.send(ansi::CURSOR_HOME);
    }

    fn reset_margins(&mut self) {
        self.set_margins(1, self.grid.rows);
    }

    /// Resets the pen and the modes of printing and typing, and leaves the text and the cursor where they are.
    fn soft_reset(&mut self) {
        let cursor = self.grid.cursor();
        self.modes.insert = false;
        self.modes.no_wrap = false;
        self.modes.charsets = Charsets::default();
        self.screen_modes_mut().forget_margins();
        self.grid.send(ansi::RESET_PEN);
        self.grid.send(ansi::RESET_MARGINS);
        self.grid.send(ansi::NORMAL_CURSOR_KEYS);
        self.grid.send(ansi::ORIGIN_MODE_OFF);
        self.grid.send(ansi::SHOW_CURSOR);
        self.grid.send(ansi::NUMERIC_KEYPAD);
        self.save_cursor();
        self.grid.set_cursor(cursor);
    }

    fn full_reset(&mut self) {
        self.grid.renew(self.grid.columns, self.grid.rows);
        self.modes = Modes::default();
    }
}

/// What a character shows as while the line-drawing set is in use.
fn line_drawing(character: char) -> char {
    if !('_'..='~').contains(&character) {
        return character;
    }
    let index = character as usize - '_' as usize;
    LINE_DRAWING.chars().nth(index).unwrap_or(character)
}
