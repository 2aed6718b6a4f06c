//! What a program draws reaches the user's terminal as it was meant: its cursor, emoji, links and styles.

use std::time::Duration;

use terminput::Event;

use super::*;

const LINK: &str = "\x1b]8;;https://example.com/a?b=1;c\x1b\\";
const NO_LINK: &str = "\x1b]8;;\x1b\\";

fn paint(frame: &Buffer, cursor: Option<Cursor>) -> String {
    let mut out = Vec::new();
    Painter::default().paint(frame, None, cursor, &mut out);
    String::from_utf8(out).unwrap()
}

fn sent(terminal: &mut Terminal) -> String {
    paint(&drawn(terminal), Some(terminal.cursor()))
}

#[test]
fn a_hidden_cursor_is_still_put_at_the_caret() {
    let sent = sent(&mut showing(20, 5, "\x1b[?25l\x1b[5;1Hlast\x1b[2;7H"));
    assert!(sent.ends_with("last\x1b[2;7H\x1b[?2026l") && !sent.contains("\x1b[?25h"), "{sent:?}");
}

#[test]
fn a_joined_emoji_or_a_flag_is_one_glyph_of_two_columns() {
    for emoji in ["👨‍👩‍👧", "👨‍👩‍👧‍👦", "👍🏽", "👩🏾‍💻", "🏳️‍🌈", "❤️‍🔥", "🤷‍♀️", "🧑🏿‍🤝‍🧑🏻", "🇳🇴"]
    {
        let mut terminal = showing(8, 2, &format!("a{emoji}{emoji}b"));
        assert_eq!((cursor_of(&terminal), terminal.text()), ((6, 0), format!("a{emoji}{emoji}b\n")));
        assert_eq!(sent(&mut terminal).matches(emoji).count(), 2, "{emoji}");
        terminal.feed(b"\r\n\n\n");
        assert!(terminal.text_with_history().starts_with(&format!("a{emoji}{emoji}b\n")), "{emoji}");
    }
}

#[test]
fn links_and_styles_reach_the_terminal_from_the_screen_and_from_the_history() {
    for (written, expected) in [
        (format!("{LINK}\x1b[mx{NO_LINK}"), format!("{LINK}x{NO_LINK}")),
        (format!("\x1b[31ma\x1b[m{LINK}x{NO_LINK}"), format!("a{LINK}\x1b[0mx{NO_LINK}")),
        ("\x1b[9mx".into(), "\x1b[9mx".into()),
        ("\x1b[1m\x1b[2mx".into(), "\x1b[1;2mx".into()),
        ("\x1b[4:3;58;2;1;2;3mx".into(), "\x1b[0;4m\x1b[4:3m\x1b[58:2::1:2:3mx".into()),
        ("\x1b[21;58:5:9mx".into(), "\x1b[0;4m\x1b[4:2m\x1b[58:5:9mx".into()),
        ("\x1b[38;2;253;0;0mx".into(), "\x1b[38;2;253;0;0mx".into()),
    ] {
        let mut terminal = showing(8, 2, &written);
        assert!(sent(&mut terminal).contains(&expected), "{:?}", sent(&mut terminal));
        terminal.feed(b"\x1b[m\r\n\n\n");
        let mut frame = Buffer::empty(area_of(&terminal));
        terminal.snapshot().draw(0, frame.area, &mut frame, |_, _| Default::default());
        assert!(paint(&frame, None).contains(&expected), "{:?}", paint(&frame, None));
    }
}

#[test]
fn a_link_cannot_carry_an_escape_or_stay_open() {
    let mut terminal = Terminal::new(8, 2, 0);
    terminal.feed(b"\x1b]8;id=\x9b2J;a\x9c\xc2\x9b2J\r\n\x1f \x1a\x07x");
    let link = "\x1b]8;;a%9C%C2%9B2J%0D%0A%1F%20%1A\x1b\\";
    assert!(sent(&mut terminal).contains(&format!("{link}x{NO_LINK}")), "{:?}", sent(&mut terminal));
    assert!(!sent(&mut showing(8, 2, &format!("\x1b]8;;{}\x07x", "a".repeat(3000)))).contains("]8;"));
}

#[test]
fn a_line_keeps_its_own_link_however_many_others_follow() {
    let lines: String = (0..70_000).map(|number| format!("\x1b]8;;n{number}\x07x\x1b]8;;\x07\r\n")).collect();
    let mut terminal = Terminal::new(8, 2, 100_000);
    terminal.feed(lines.as_bytes());
    let mut frame = Buffer::empty(area_of(&terminal));
    terminal.snapshot().draw(0, frame.area, &mut frame, |_, _| Default::default());
    assert!(paint(&frame, None).contains(";n0\x1b\\x") && sent(&mut terminal).contains(";n69999\x1b\\x"));
}

#[test]
fn a_mouse_report_that_a_slow_link_cuts_is_waited_for_and_is_never_text() {
    let is_mouse = |decoded: Vec<Decoded>| matches!(decoded[..], [Decoded::Event(Event::Mouse(_))]);
    let mut decoder = Decoder::default();
    assert!(decoder.push(b"\x1b").is_empty() && decoder.patience() >= Duration::from_millis(50));
    assert!(is_mouse(decoder.push(b"[<35;10;10M")));
    assert!(decoder.push(b"\x1b").is_empty() && decoder.patience() >= Duration::from_millis(250));
    decoder.flush();
    assert!(is_mouse(decoder.push(b"[<35;10;10M")));

    decoder.push(b"\x1b");
    decoder.flush();
    let typed: Vec<_> = b"[<1a".iter().flat_map(|key| decoder.push(&[*key])).collect();
    assert_eq!(typed.len(), 4, "the same keys, typed one at a time, stay keys");
}
