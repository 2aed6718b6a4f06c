//! A terminal as plain data, from which another program can carry on in the middle of its output.
//!
//! vt100 keeps its state to itself, so each screen is saved as the sequences that draw it again.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::modes::{Mode, Modes, ScreenModes, Switch};
use super::pen::Pen;
use super::stand_ins::SavedStandIns;
use super::{Terminal, ansi};

#[derive(Serialize, Deserialize)]
pub struct SavedTerminal {
    size: (u16, u16),
    history_lines: usize,
    history: String,
    /// The main screen, the alternate one, and the switch to whichever is showing.
    screens: String,
    #[serde(default)]
    stand_ins: SavedStandIns,
    modes: Modes,
    last_printed: Option<char>,
    title: String,
    title_stack: Vec<String>,
    unread: Vec<u8>,
}

impl Terminal {
    pub fn save(&self) -> SavedTerminal {
        let emulator = &self.emulator;
        let screen = emulator.grid.screen();
        let mut screens = String::new();
        let each = [
            (ansi::USE_MAIN_SCREEN, &emulator.modes.main_screen),
            (ansi::USE_ALTERNATE_SCREEN, &emulator.modes.alternate_screen),
        ];
        for (switch, modes) in each {
            screens += &String::from_utf8_lossy(switch);
            screens += &drawing_of(&after(screen, switch), modes);
        }
        screens += &Mode::ALTERNATE_SCREEN.sequence(if screen.alternate_screen() { Switch::On } else { Switch::Off });
        screens += &screen.input_mode_formatted();
        screens += &screen.attributes_formatted();
        SavedTerminal {
            size: self.size(),
            history_lines: emulator.grid.history().limit(),
            history: String::from_utf8_lossy(&emulator.grid.history().contents()).into_owned(),
            screens,
            stand_ins: emulator.grid.stand_ins().save(),
            modes: emulator.modes.clone(),
            last_printed: emulator.last_printed,
            title: emulator.effects.title.clone(),
            title_stack: emulator.effects.title_stack.clone(),
            unread: self.unread.clone(),
        }
    }
}

impl From<SavedTerminal> for Terminal {
    fn from(saved: SavedTerminal) -> Self {
        let mut terminal = Self::new(saved.size.0, saved.size.1, saved.history_lines);
        terminal.guarded(|emulator| emulator.grid.send(saved.screens.as_bytes()));
        let emulator = &mut terminal.emulator;
        emulator.grid.touch_all();
        *emulator.grid.stand_ins_mut() = saved.stand_ins.into();
        let history = emulator.grid.history_mut();
        *history = History::new(saved.history_lines);
        history.push_contents(saved.history.as_bytes());
        emulator.modes = saved.modes;
        emulator.last_printed = saved.last_printed;
        emulator.effects.title = saved.title;
        emulator.effects.title_stack = saved.title_stack;
        terminal.unread = saved.unread;
        terminal
    }
}

/// A copy of the screen that has been sent this sequence.
fn after(screen: &vt100::Screen, sequence: &[u8]) -> vt100::Screen {
    let mut parser = vt100::Parser::default();
    *parser.screen_mut() = screen.clone();
    parser.process(sequence);
    parser.screen().clone()
}

/// The sequences that give an empty screen these cells, this saved cursor, these margins and this cursor.
fn drawing_of(screen: &vt100::Screen, modes: &ScreenModes) -> String {
    let mut drawing = screen.contents_formatted();
    let saved = after(screen, ansi::RESTORE_CURSOR);
    drawing += &placing_of_cursor(&saved, modes.saved_origin, None);
    drawing += &saved.attributes_formatted();
    drawing += &String::from_utf8_lossy(ansi::SAVE_CURSOR);
    drawing += &Mode::ORIGIN.sequence(Switch::Off);
    drawing + &placing_of_cursor(screen, modes.origin, modes.margins.as_ref())
}

/// Setting margins or origin mode moves the cursor, so those come first.
fn placing_of_cursor(screen: &vt100::Screen, origin: bool, margins: Option<&std::ops::Range<u16>>) -> String {
    let mut placing = String::from_utf8_lossy(ansi::RESET_PEN).into_owned();
    if let Some(margins) = margins {
        _ = write!(placing, "\x1b[{};{}r", margins.start + 1, margins.end);
    }
    if !origin {
        return placing + &screen.cursor_state_formatted();
    }
    placing += &Mode::ORIGIN.sequence(Switch::On);
    let (row, column) = screen.cursor_position();
    let (_, columns) = screen.size();
    if column < columns.get() {
        return placing + &absolute_move(row, column);
    }
    // Only printing in the last column leaves a wrap pending, so what stands there is printed again.
    let mut cells = (0..column).rev().filter_map(|column| Some((column, screen.cell(row, column)?)));
    let Some((column, cell)) = cells.find(|(_, cell)| !cell.is_wide_continuation()) else { return placing };
    let mut pen = Vec::new();
    Pen::from(cell).write_after(&Pen::default(), &mut pen);
    let text = if cell.has_contents() { cell.contents() } else { " " };
    placing + &absolute_move(row, column) + &String::from_utf8_lossy(&pen) + text
}

/// These two sequences count from the screen's corner in any mode.
fn absolute_move(row: u16, column: u16) -> String {
    format!("\x1b[{}d\x1b[{}G", row + 1, column + 1)
}
