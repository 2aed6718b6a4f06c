//! What output does to the screen, above all where vt100 needs help.

use ratatui::style::{Color, Modifier};

use super::*;

#[track_caller]
fn shows(output: &str, rows: &[&str]) {
    assert_eq!(showing(10, 4, output).text().lines().collect::<Vec<_>>(), rows);
}

#[test]
fn line_drawing_follows_the_designated_set_and_the_saved_cursor() {
    shows("\x1b(0lqk\x1b(Bq", &["┌─┐q"]);
    shows("\x1b)0x\x0ex\x0fx", &["x│x"]);
    shows("\x1b(0\x1b7\x1b(Bq\x1b8\x1b[Cq", &["q─"]);
}

#[test]
fn index_next_line_and_reverse_index_scroll_at_the_margins() {
    shows("a\x1bDb\x1bEc", &["a", " b", "c"]);
    shows("1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[3H\x1bDx", &["1", "3", "x", "4"]);
    shows("1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[2H\x1bMx", &["1", "x", "2", "4"]);
    shows("1\r\n2\r\n3\r\n4\x1b[2;3r\x1bMx", &["x", "2", "3", "4"]);
}

#[test]
fn tab_stops_can_be_set_cleared_and_gone_back_to() {
    shows("a\tb\tc", &["a       bc"]);
    shows("\x1b[3g\x1b[4G\x1bH\ra\tb\tc", &["a  b     c"]);
    shows("\x1b[10G\x1b[Zx\x1b[2Zy", &["y       x"]);
}

#[test]
fn insert_mode_pushes_text_along_and_wrap_off_stays_in_the_last_column() {
    shows("abc\r\x1b[4h日x\x1b[4ly", &["日xybc"]);
    shows("\x1b[?7l0123456789abc", &["012345678c"]);
}

#[test]
fn the_rest_of_what_vt100_lacks() {
    shows("\x1b#8", &["EEEEEEEEEE"; 4]);
    shows("a\x1b[sb\r\n\x1b[uc", &["ac"]);
    shows("\x1b[2;4r\x1b[?6h\x1b[2dx", &["", "", "x"]);
    shows("0123456789\x08x", &["01234567x9"]);
    shows("ab\x1b[\r2Cc", &["abc"]);
    shows("\x1b[4h\x1b(0\x1b[!pab\rq", &["qb"]);
    shows("\x1b[20ha\nb", &["a", "b"]);
}

#[test]
fn text_has_a_line_for_each_row_after_a_wrapped_line_was_edited() {
    shows("0123456789ab\r\x1b[K\nc", &["0123456789", "", "c"]);
    shows("012345678日\rab", &["012345678", "ab"]);
}

#[test]
fn an_emoji_outlasts_a_program_that_takes_it_for_narrow() {
    shows("⚠\u{fe0f}\x1b[2G careful", &["⚠ careful"]);
    shows("日\x1b[2Gx", &[" x"]);
}

#[test]
fn repeats_are_bounded_by_the_width() {
    shows("a\x1b[3b", &["aaaa"]);
    shows("a\x1b[65535b", &["aaaaaaaaaa", "a"]);
}

#[test]
fn the_alternate_screen_leaves_the_main_one_and_its_history_alone() {
    let mut terminal = showing(10, 2, "main\x1b[?1049h\r1\r\n2\r\n3");
    assert_eq!((terminal.alternate_screen(), terminal.text_with_history().as_str()), (true, "2\n3\n"));
    terminal.feed(b"\x1b[?1049l!");
    assert_eq!(terminal.text_with_history(), "main!\n");
}

#[test]
fn invalid_bytes_show_as_replacements_and_strings_show_as_nothing() {
    let mut terminal = Terminal::new(10, 2, 0);
    terminal.feed(b"a\xff\xe6\x97b\x1bPq#0~\x1b\\\x1b_Ga=q\x1b\\\x1bktitle\x1b\\\xc2\x9bc");
    assert_eq!(terminal.text(), "a\u{fffd}\u{fffd}bc\n");
}

#[test]
fn colours_and_underlines_are_read_in_every_spelling() {
    let output = "\x1b[38:2::1:2:3;4:3ma\x1b[4:0;58;5;1;48;5;58mb\x1b[0;58:2::9:9:9m\x1b[38;2;21;1;58mc";
    let buffer = drawn(&mut showing(10, 2, output));
    let pens: Vec<_> = buffer.content[..3].iter().map(|cell| (cell.fg, cell.bg, cell.modifier)).collect();
    let expected = [
        (Color::Rgb(1, 2, 3), Color::Reset, Modifier::UNDERLINED),
        (Color::Rgb(1, 2, 3), Color::Indexed(58), Modifier::empty()),
        (Color::Rgb(21, 1, 58), Color::Reset, Modifier::empty()),
    ];
    assert_eq!(pens, expected);
}

#[test]
fn erasing_and_scrolling_use_the_background_and_no_more_of_the_pen() {
    for output in ["\x1b[2H\x1b[K", "\n\n", "\x1b[2H\x1b[L", "\x1b[M", "\x1b[S", "\x1b[2H\x1b[P", "\x1b[2;4H\x1b[@"] {
        let cell = &drawn(&mut showing(4, 2, &format!("\x1b[7;4;44m{output}")))[(3, 1)];
        assert_eq!((cell.bg, cell.modifier), (Color::Indexed(4), Modifier::empty()), "{output:?}");
    }
}

#[test]
fn drawing_clips_and_pads_to_the_area() {
    let mut terminal = showing(4, 2, "a日\r\nb");
    let mut buffer = Buffer::with_lines(["......"; 4]);
    terminal.draw(Rect::new(1, 1, 2, 9), &mut buffer, &mut Seen::default());
    assert_eq!(buffer, Buffer::with_lines(["......", ".a ...", ".b ...", ".  ..."]));
}

#[test]
fn an_echo_redraws_one_row_for_each_client() {
    let mut terminal = showing(10, 4, "one\r\n$ ");
    let area = Rect::new(0, 1, 10, 4);
    let mut buffer = Buffer::empty(Rect::new(0, 0, 10, 5));
    let mut clients = [Seen::default(), Seen::default()];
    for (output, rows) in [("", vec![1, 2, 3, 4]), ("", vec![]), ("x", vec![2])] {
        terminal.feed(output.as_bytes());
        for seen in &mut clients {
            assert_eq!(terminal.draw(area, &mut buffer, seen), rows);
        }
    }
}

#[test]
fn half_a_synchronized_frame_is_not_shown_until_it_ends_or_is_given_up_on() {
    let mut terminal = showing(10, 2, "\x1b[?2026hone\x1b[?2026l\x1b[?2026h\rtw");
    assert_eq!((terminal.synchronizing(), terminal.text().as_str()), (true, "one\n"));
    terminal.feed(b"o\x1b[?2026l\x1b[?2026h\rsi");
    assert_eq!(terminal.text(), "two\n");
    terminal.end_synchronized();
    assert_eq!((terminal.synchronizing(), terminal.text().as_str()), (false, "sio\n"));
}

#[test]
fn an_endless_string_or_frame_takes_bounded_memory() {
    for opening in ["\x1b]52;c;", "\x1b[?2026h\x1bP"] {
        let mut terminal = showing(10, 2, opening);
        for _ in 0..10 {
            terminal.feed(&vec![b'A'; 1 << 20]);
            assert!(terminal.unread.len() <= UNREAD_LIMIT);
        }
        terminal.feed(b"\x1b\\after");
        assert_eq!((terminal.text().as_str(), terminal.take_effects()), ("after\n", vec![]));
    }
}

#[test]
fn a_panic_costs_the_screen_but_not_the_history_or_the_modes() {
    let mut terminal = showing(10, 2, "\x1b[?2004hkept\r\nlost\r\nlost");
    assert_eq!(terminal.guarded(|_| panic!("a fault in the emulator")), None::<()>);
    terminal.feed(b"alive");
    assert_eq!((terminal.text_with_history().as_str(), terminal.bracketed_paste()), ("kept\nalive\n", true));
}

#[test]
fn the_cursor_has_a_shape_and_stays_inside_the_pane() {
    assert_eq!(
        showing(3, 2, "\x1b[6 qabc").cursor(),
        Cursor { column: 2, row: 0, shape: CursorShape::Bar, is_hidden: false }
    );
    assert!(showing(3, 2, "\x1b[?25l").cursor().is_hidden);
}
