//! The history, and what resizing does to it and to the screen.

use ratatui::style::Color;

use super::*;

fn numbered(lines: std::ops::Range<usize>, end: &str) -> String {
    lines.map(|line| format!("line {line} of a long log{end}")).collect()
}

#[test]
fn exactly_the_newest_lines_are_kept_however_they_arrive() {
    for piece in [100, usize::MAX] {
        let mut terminal = Terminal::new(40, 5, 3000);
        for bytes in numbered(0..8000, "\r\n").as_bytes().chunks(piece) {
            terminal.feed(bytes);
        }
        assert_eq!(terminal.text_with_history(), numbered(4996..8000, "\n"));
    }
}

#[test]
fn output_without_newlines_is_forgotten_too() {
    let mut terminal = Terminal::new(200, 2, 10);
    terminal.feed(&vec![b'x'; 1 << 20]);
    assert!(terminal.text_with_history().len() < 600 << 10);
}

#[test]
fn clearing_the_screen_keeps_its_text_until_the_history_is_cleared() {
    let mut terminal = showing(10, 4, "one\r\ntwo\x1b[H\x1b[2J\x1b[2Jnew");
    assert_eq!((terminal.text().as_str(), terminal.text_with_history().as_str()), ("new\n", "one\ntwo\nnew\n"));
    terminal.feed(b"\x1b[3J");
    assert_eq!(terminal.text_with_history(), "new\n");
}

#[test]
fn narrowing_wraps_and_widening_joins_with_the_cursor_following() {
    let mut terminal = showing(10, 3, "0123456789abc\r\n$ ls");
    terminal.resize(4, 3);
    assert_eq!(terminal.text(), "89ab\nc\n$ ls\n");
    assert_eq!(terminal.text_with_history(), "0123\n4567\n89ab\nc\n$ ls\n");
    terminal.resize(20, 3);
    assert_eq!((terminal.text().as_str(), cursor_of(&terminal)), ("0123456789abc\n$ ls\n", (4, 1)));
}

#[test]
fn padding_does_not_become_empty_rows() {
    let mut terminal = showing(10, 2, "a         \r\nb         \r\nc");
    terminal.resize(3, 2);
    assert_eq!(terminal.text_with_history(), "a\nb\nc\n");
}

#[test]
fn a_cursor_inside_a_line_keeps_to_its_character() {
    let mut terminal = showing(10, 4, "abcdefgh\x1b[4D");
    terminal.resize(4, 4);
    assert_eq!(cursor_of(&terminal), (0, 1));
    terminal.resize(3, 4);
    assert_eq!(cursor_of(&terminal), (1, 1));
}

#[test]
fn a_full_screen_grows_into_its_history_and_a_cleared_one_does_not() {
    let mut terminal = showing(10, 2, "1\r\n2\r\n3\r\n4");
    terminal.resize(10, 3);
    assert_eq!(terminal.text(), "2\n3\n4\n");
    terminal.feed(b"\x1b[H\x1b[2J$");
    terminal.resize(10, 6);
    assert_eq!(terminal.text(), "$\n");
}

#[test]
fn a_wide_character_that_did_not_fit_does_not_break_its_line() {
    let mut terminal = showing(5, 2, "日本語日本語日本語");
    terminal.resize(18, 2);
    assert_eq!(terminal.text_with_history(), "日本語日本語日本語\n");
}

#[test]
fn an_emoji_that_outgrows_the_last_row_scrolls_whole() {
    let mut terminal = showing(4, 2, "\nabc❤\u{fe0f}d");
    assert_eq!(terminal.text(), "abc\n❤\u{fe0f}d\n");
    terminal.resize(9, 2);
    assert_eq!(terminal.text(), "\nabc❤\u{fe0f}d\n");
}

#[test]
fn colours_survive_the_history_and_do_not_bleed_into_gaps() {
    let mut terminal = showing(12, 2, "\x1b[41ma\x1b[m\tb\r\n\x1b[42mc\x1b[K\x1b[m\r\n\r\n");
    terminal.resize(14, 4);
    let buffer = drawn(&mut terminal);
    let backgrounds = [(0, 0), (1, 0), (8, 0), (13, 1)].map(|cell| buffer[cell].bg);
    assert_eq!(backgrounds, [Color::Indexed(1), Color::Reset, Color::Reset, Color::Indexed(2)]);
}

#[test]
fn text_below_the_cursor_outlasts_a_resize_behind_a_wiped_alternate_screen() {
    let mut terminal = showing(10, 3, "above\r\nbelow\x1b[H\x1b[?1049h\x1b[2J");
    terminal.resize(8, 3);
    terminal.feed(b"\x1b[?1049l");
    assert_eq!(terminal.text_with_history(), "above\nbelow\n");
}

#[test]
fn the_main_screen_is_reflowed_behind_the_alternate_one() {
    let mut terminal = showing(10, 3, "0123456789\r\n$ \x1b[?1049h\x1b[Hvim");
    terminal.resize(5, 3);
    assert_eq!((terminal.text().as_str(), cursor_of(&terminal)), ("vim\n", (3, 0)));
    terminal.feed(b"\x1b[?1049lok");
    assert_eq!(terminal.text_with_history(), "01234\n56789\n$ ok\n");
}
