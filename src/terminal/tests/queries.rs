//! Answers to a program's queries, and its other effects.

use super::*;

fn effects(output: &str) -> Vec<Effect> {
    showing(10, 4, output).take_effects()
}

#[test]
fn queries_are_answered_from_the_state_at_that_point() {
    for (output, reply) in [
        ("\x1b[c\x1b[>c\x1b[5n", "\x1b[?62;22;52c\x1b[>1;10;0c\x1b[0n"),
        ("ab\x1b[6n\r\n\x1b[?6n", "\x1b[1;3R\x1b[?2;1R"),
        ("0123456789\x1b[6n", "\x1b[1;10R"),
        ("\x1b[2;4r\x1b[?6h\x1b[6n", "\x1b[1;1R"),
        ("\x1b[?2026$p\x1b[?2004h\x1b[?2004$p\x1b[4$p", "\x1b[?2026;2$y\x1b[?2004;1$y\x1b[4;2$y"),
        ("\x1b[>4;2m\x1b[?4m\x1b[18t", "\x1b[>4;2m\x1b[8;4;10t"),
    ] {
        assert_eq!(replies(&effects(output)), reply, "{output:?}");
    }
}

#[test]
fn nothing_unsupported_is_advertised() {
    assert_eq!(replies(&effects("\x1b[?1016$p\x1b[?2031$p")), "\x1b[?1016;0$y\x1b[?2031;0$y");
    assert_eq!(replies(&effects("\x1b[>31u\x1b[?u")), "\x1b[?5u");
    assert_eq!(effects("\x1b[16t\x1b[21t\x1b_Gi=1,a=q;AAAA\x1b\\\x1b]11;?\x07"), []);
}

#[test]
fn each_screen_has_its_own_stack_of_keyboard_flags() {
    let output = "\x1b[>1u\x1b[>5u\x1b[?1049h\x1b[?u\x1b[=1u\x1b[?1049l\x1b[?u\x1b[<u\x1b[?u\x1b[<9u\x1b[?u";
    assert_eq!(replies(&effects(output)), "\x1b[?0u\x1b[?5u\x1b[?1u\x1b[?0u");
}

#[test]
fn the_users_colours_are_reported_with_the_querys_terminator() {
    let mut terminal = Terminal::new(10, 4, 0);
    terminal.set_colours(HostColours { foreground: Some([255, 0, 1]), background: Some([30; 3]) });
    terminal.feed(b"\x1b]10;?\x07\x1b]11;?\x1b\\");
    assert_eq!(replies(&terminal.take_effects()), "\x1b]10;rgb:ffff/0000/0101\x07\x1b]11;rgb:1e1e/1e1e/1e1e\x1b\\");
}

#[test]
fn the_clipboard_can_be_set_but_not_read() {
    assert_eq!(effects("\x1b]52;c;aGk=\x07"), [Effect::Clipboard("hi".into())]);
    assert_eq!(effects("\x1b]52;c;?\x07\x1b]52;c;\x07"), []);
}

#[test]
fn titles_keep_semicolons_lose_controls_and_can_be_restored() {
    assert_eq!(effects("\x1b]0;a;b\r\u{9b}c\x1b\\"), [Effect::Title("a;b  c".into())]);
    assert_eq!(effects("\x1b]2;shell\x07\x1b[22;0t\x1b]2;vim\x07\x1b[23;0t"), [Effect::Title("shell".into())]);
}

#[test]
fn notifications_are_told_from_progress_bars_and_bells_are_merged() {
    let expected = [Effect::Notify("built".into()), Effect::Notify("make: done".into()), Effect::Bell];
    assert_eq!(effects("\x1b]9;4;1;50\x07\x1b]9;built\x07\x1b]777;notify;make;done\x07\x07\x07"), expected);
}

#[test]
fn text_cannot_break_out_of_a_sequence_for_the_users_terminal() {
    let hostile = "x\x07\x1b\\\u{9c}\x18\x1b[2J;y";
    let mut sequences = vec![title(hostile), clipboard(hostile)];
    sequences.extend(["ghostty", "iTerm.app", "xterm-kitty"].map(|program| notification(hostile, hostile, program)));
    for sequence in sequences {
        let mut host = showing(10, 2, "intact");
        host.feed(&sequence);
        assert_eq!(host.text(), "intact\n");
        assert!(!host.take_effects().contains(&Effect::Bell));
    }
}

#[test]
fn leaving_restores_every_mode_that_entering_set() {
    let report = |host: &mut Terminal| {
        host.take_effects();
        for mode in 0..2100 {
            host.feed(format!("\x1b[?{mode}$p").as_bytes());
        }
        host.feed(b"\x1b[?u\x1b[?4m");
        replies(&host.take_effects())
    };
    let mut host = Terminal::new(10, 2, 0);
    let before = report(&mut host);
    host.feed(&[ENTER, mouse_reporting(MouseLevel::Motion)].concat());
    assert!(host.wants_motion() && report(&mut host) != before);
    host.feed(mouse_reporting(MouseLevel::Drag));
    assert!(host.wants_mouse() && !host.wants_motion());
    host.feed(LEAVE);
    assert_eq!(report(&mut host), before);
}
