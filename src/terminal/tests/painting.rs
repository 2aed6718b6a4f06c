//! The bytes that the painter sends for a change of frame.

use ratatui::style::Color;

use super::*;

/// What is sent between the marks of a synchronized frame.
fn painted(painter: &mut Painter, frame: &Buffer, cursor: Option<Cursor>) -> String {
    let mut out = Vec::new();
    painter.paint(frame, None, cursor, &mut out);
    let out = String::from_utf8(out).unwrap();
    let inside = out.strip_prefix("\x1b[?2026h").and_then(|rest| rest.strip_suffix("\x1b[?2026l"));
    inside.unwrap_or(&out).to_owned()
}

fn change(from: &str, to: &Buffer) -> String {
    let mut painter = Painter::default();
    painted(&mut painter, &Buffer::with_lines([from]), None);
    painted(&mut painter, to, None)
}

#[test]
fn an_echo_is_one_character_and_no_change_is_nothing() {
    let mut painter = Painter::default();
    let at = |column| Some(Cursor { column, ..Cursor::default() });
    painted(&mut painter, &Buffer::with_lines(["$    "]), at(2));
    let mut out = Vec::new();
    for _ in 0..2 {
        painter.paint(&Buffer::with_lines(["$ x  "]), Some(&[0]), at(3), &mut out);
    }
    assert_eq!(out, b"\x1b[?2026hx\x1b[?2026l");
    painter.invalidate();
    assert!(painted(&mut painter, &Buffer::with_lines(["$ x  "]), at(3)).contains("\x1b[2J\x1b[1;1H$\x1b[Cx"));
}

#[test]
fn long_blanks_are_erased() {
    assert_eq!(change("abcdefghijklm", &Buffer::with_lines(["a            "])), "\x1b[1;2H\x1b[K");
    assert_eq!(change("abcdefghijklm", &Buffer::with_lines(["a           m"])), "\x1b[1;2H\x1b[11X");
}

#[test]
fn what_follows_an_emoji_is_placed_without_trusting_its_width() {
    assert_eq!(change("....", &Buffer::with_lines(["❤️ab"])), "\x1b[1;1H\x1b[2X❤️\x1b[1;3Hab");
    assert_eq!(change("....", &Buffer::with_lines(["✳..."])), "\x1b[1;1H✳\x1b[1;2H.");
}

#[test]
fn an_overlay_wins_over_half_a_wide_character_and_no_control_gets_out() {
    let mut frame = Buffer::with_lines(["日.."]);
    frame[(1, 0)].set_symbol("|");
    frame[(2, 0)].set_symbol("\x1b[2J");
    assert!(change("....", &frame).starts_with("\x1b[1;1H |\u{fffd}"));
}

#[test]
fn true_colours_become_the_nearest_of_256_where_needed() {
    let mut frame = Buffer::with_lines(["a"]);
    frame[(0, 0)].set_fg(Color::Rgb(215, 119, 87)).set_bg(Color::Rgb(55, 55, 55));
    let mut painter = Painter::default();
    assert!(painted(&mut painter, &frame, None).ends_with("\x1b[38;2;215;119;87;48;2;55;55;55ma"));
    painter.set_true_colour(false);
    assert!(painted(&mut painter, &frame, None).ends_with("\x1b[38;5;173;48;5;237ma"));
}
