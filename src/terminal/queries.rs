//! Words the answers to a program's queries about its terminal.

use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::emulator::Emulator;
use super::function::Query;
use super::grid::Grid;
use super::modes::{MODIFY_OTHER_KEYS_OPTION, Mode};
use super::scan::Csi;

/// cube calls itself a VT220 with colour that can set the clipboard.
const PRIMARY_ATTRIBUTES: &str = "\x1b[?62;22;52c";
const SECONDARY_ATTRIBUTES: &str = "\x1b[>1;10;0c";
const VERSION: &str = concat!("\x1bP>|cube ", env!("CARGO_PKG_VERSION"), "\x1b\\");
const HEALTHY: &str = "\x1b[0n";

// The parameters of a status query.
const ASK_HEALTH: u16 = 5;
const ASK_CURSOR_POSITION: u16 = 6;

// The states in a report on a mode.
const MODE_UNKNOWN: u8 = 0;
const MODE_ON: u8 = 1;
const MODE_OFF: u8 = 2;

/// The answer to the query that `csi` spells, unless it asks for something that is not supported.
pub fn answer(emulator: &Emulator, query: Query, csi: Csi<'_>) -> Option<String> {
    let marker = if csi.is_private() { "?" } else { "" };
    let answer = match (query, csi.number(0)) {
        (Query::PrimaryAttributes, 0) => PRIMARY_ATTRIBUTES.into(),
        (Query::SecondaryAttributes, 0) => SECONDARY_ATTRIBUTES.into(),
        (Query::Version, 0) => VERSION.into(),
        (Query::Status, ASK_HEALTH) if !csi.is_private() => HEALTHY.into(),
        (Query::Status, ASK_CURSOR_POSITION) => cursor_report(emulator, marker),
        (Query::Mode, number) => {
            let state = mode_state(emulator, Mode::named_in(csi, number));
            format!("\x1b[{marker}{number};{state}$y")
        }
        (Query::KittyFlags, _) => format!("\x1b[?{}u", emulator.screen_modes().kitty.flags),
        (Query::KeyModifierOption, MODIFY_OTHER_KEYS_OPTION) => {
            let level = emulator.modes.modify_other_keys as u8;
            format!("\x1b[>{MODIFY_OTHER_KEYS_OPTION};{level}m")
        }
        _ => return None,
    };
    Some(answer)
}

pub fn size_report(grid: &Grid) -> String {
    format!("\x1b[8;{};{}t", grid.rows, grid.columns)
}

fn cursor_report(emulator: &Emulator, marker: &str) -> String {
    let cursor = emulator.grid.cursor();
    let first_row = if emulator.screen_modes().origin { emulator.region().start } else { 0 };
    let row = cursor.row.saturating_sub(first_row);
    let column = cursor.column.min(emulator.grid.last_column());
    format!("\x1b[{marker}{};{}R", row + 1, column + 1)
}

fn mode_state(emulator: &Emulator, mode: Mode) -> u8 {
    let screen = emulator.grid.screen();
    let modes = &emulator.modes;
    let is_on = match mode {
        Mode::INSERT => modes.insert,
        Mode::NEWLINE => modes.newline,
        Mode::APPLICATION_CURSOR_KEYS => screen.application_cursor(),
        Mode::ORIGIN => emulator.screen_modes().origin,
        Mode::WRAP => !modes.no_wrap,
        Mode::CURSOR_VISIBLE => !screen.hide_cursor(),
        Mode::ALTERNATE_SCREEN | Mode::ALTERNATE_SCREEN_ERASING | Mode::ALTERNATE_SCREEN_SAVING_CURSOR => {
            screen.alternate_screen()
        }
        Mode::MOUSE_PRESSES => screen.mouse_protocol_mode() == MouseProtocolMode::Press,
        Mode::MOUSE_BUTTONS => screen.mouse_protocol_mode() == MouseProtocolMode::PressRelease,
        Mode::MOUSE_DRAGS => screen.mouse_protocol_mode() == MouseProtocolMode::ButtonMotion,
        Mode::MOUSE_MOTION => screen.mouse_protocol_mode() == MouseProtocolMode::AnyMotion,
        Mode::UTF8_MOUSE => screen.mouse_protocol_encoding() == MouseProtocolEncoding::Utf8,
        Mode::SGR_MOUSE => screen.mouse_protocol_encoding() == MouseProtocolEncoding::Sgr,
        Mode::DECIMAL_MOUSE => modes.decimal_mouse,
        Mode::WHEEL_AS_ARROWS => !modes.no_wheel_arrows,
        Mode::FOCUS_REPORTS => modes.focus_reports,
        Mode::BRACKETED_PASTE => screen.bracketed_paste(),
        Mode::SYNCHRONIZED => modes.synchronized,
        _ => return MODE_UNKNOWN,
    };
    if is_on { MODE_ON } else { MODE_OFF }
}
