//! From the bytes of the user's terminal to events, and on to the bytes that a pane's program reads.

use terminput::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::*;

const KITTY: &str = "\x1b[>5u";
const MODIFY_OTHER_KEYS: &str = "\x1b[>4;2m";

fn decode(typed: &str) -> Vec<Decoded> {
    let mut decoder = Decoder::default();
    [decoder.push(typed.as_bytes()), decoder.flush()].concat()
}

fn key(code: KeyCode, modifiers: KeyModifiers) -> Decoded {
    Decoded::Event(KeyEvent::new(code).modifiers(modifiers).into())
}

/// What a program that has set `modes` reads when the user's terminal sends `typed`.
fn relayed(modes: &str, typed: &str) -> String {
    let pane = showing(80, 24, modes);
    let mut read = Vec::new();
    for decoded in decode(typed) {
        if let Decoded::Event(event) = decoded {
            read.extend(pane.encode(&event));
        }
    }
    String::from_utf8_lossy(&read).into_owned()
}

#[test]
fn every_spelling_of_a_key_is_the_same_event() {
    use KeyCode::{Backspace, Char, Enter, Esc, Tab, Up};
    use terminput::{ALT, CTRL, SHIFT};
    for (code, modifiers, spellings) in [
        (Char(' '), CTRL, &["\0", "\x1b[32;5u", "\x1b[27;5;32~", "\x1b[32;133u"][..]),
        (Char('\\'), CTRL, &["\x1c", "\x1b[92;5u", "\x1b[27;5;92~"]),
        (Char('q'), CTRL, &["\x11", "\x1b[113;69u", "\x1b[1081::113;5u"]),
        (Char('j'), CTRL, &["\n", "\x1b[106;5:2u", "\x1b[27;1;10~"]),
        (Char('A'), KeyModifiers::NONE, &["A", "\x1b[97;2u", "\x1b[97:65;2u", "\x1b[27;2;65~"]),
        (Char('%'), ALT, &["\x1b%", "\x1b[53:37;4u", "\x1b[27;4;37~"]),
        (Enter, KeyModifiers::NONE, &["\r", "\x1b[57414u", "\x1bOM"]),
        (Enter, SHIFT, &["\x1b[13;2u", "\x1b[27;2;13~"]),
        (Tab, SHIFT, &["\x1b[Z", "\x1b[9;2u"]),
        (Backspace, ALT, &["\x1b\x7f", "\x1b[127;3u", "\x1b[27;3;8~"]),
        (Esc, KeyModifiers::NONE, &["\x1b", "\x1b[27u"]),
        (Up, ALT, &["\x1b[1;3A", "\x1b\x1b[A"]),
    ] {
        for spelling in spellings {
            let decoded = decode(spelling);
            let [Decoded::Event(Event::Key(found))] = decoded[..] else { panic!("{spelling:?}: {decoded:?}") };
            assert_eq!((found.code, found.modifiers, found.state.is_empty()), (code, modifiers, true), "{spelling:?}");
        }
    }
}

#[test]
fn traditional_keys_reach_a_pane_unchanged() {
    let characters = (0..=0x7f).map(char::from).chain(['é', 'Ж', '日', '🙂']);
    let plain = characters.flat_map(|character| [character.to_string(), format!("\x1b{character}")]);
    let after_escape = "[A [H [F [Z [2~ [3;5~ [5~ [1;6D OP OS [1;2Q [15~ [24;3~".split(' ');
    let sequences = after_escape.map(|rest| format!("\x1b{rest}"));
    for typed in plain.chain(sequences) {
        assert_eq!(relayed("", &typed), typed);
    }
}

#[test]
fn keys_are_spelt_as_the_program_asked() {
    for (modes, typed, read) in [
        ("", "\x1b[99;5u\x1b[91;5u\x1b[27u\x1b[13;2u\x1b[97:65;6u\x1b[47;5u", "\x03\x1b\x1b\r\x01\x1f"),
        ("", "\x1b[107;9u", ""),
        ("\x1b[?1h", "\x1b[A\x1b[1;5A", "\x1bOA\x1b[1;5A"),
        (KITTY, "aA\r\t\x7f\x1bOR", "aA\r\t\x7f\x1b[13~"),
        (KITTY, "\x1b[27;2;13~\x03\x1b[Z\x1bP!\x07\x1b", "\x1b[13;2u\x1b[99;5u\x1b[9;2u\x1b[27u"),
        (KITTY, "\x1bA", "\x1b[97:65;4u"),
        (MODIFY_OTHER_KEYS, "A\x1b[13;2u\x01\x1b[Z", "A\x1b[27;2;13~\x1b[27;5;97~\x1b[Z"),
        ("\x1b[>4;1m", "\x01\x1b[13;5u", "\x01\x1b[27;5;13~"),
        ("\x1b[?1004h", "\x1b[I\x1b[O", "\x1b[I\x1b[O"),
        ("", "\x1b[I\x1b[O", ""),
    ] {
        assert_eq!(relayed(modes, typed), read, "{modes:?} {typed:?}");
    }
}

#[test]
fn the_mouse_is_reported_in_the_mode_and_encoding_that_was_asked_for() {
    let gesture = "\x1b[<35;1;1M\x1b[<16;1;2M\x1b[<32;2;2M\x1b[<0;2;2m";
    for (modes, typed, read) in [
        ("", gesture, ""),
        ("\x1b[?1003;1006h", gesture, gesture),
        ("\x1b[?1002;1006h", gesture, "\x1b[<16;1;2M\x1b[<32;2;2M\x1b[<0;2;2m"),
        ("\x1b[?1000h", gesture, "\x1b[M0!\"\x1b[M#\"\""),
        ("\x1b[?9h", gesture, "\x1b[M !\""),
        ("\x1b[?1000;1005h", "\x1b[<64;200;1M", "\x1b[M`è!"),
        ("\x1b[?1000;1015h", "\x1b[M !!", "\x1b[32;1;1M"),
        ("\x1b[?1003h\x1b[?1000l", gesture, ""),
        ("\x1b[?1049;1h", "\x1b[<65;1;1M", "\x1bOB\x1bOB\x1bOB"),
        ("", "\x1b[<65;1;1M", ""),
    ] {
        assert_eq!(relayed(modes, typed), read, "{modes:?} {typed:?}");
    }
}

#[test]
fn a_paste_cannot_end_its_own_bracket() {
    let paste = Event::Paste("a\x1b[20\x1b[201~1~\u{9b}201~\r\nb\n".into());
    assert_eq!(showing(9, 9, "\x1b[?2004h").encode(&paste), b"\x1b[200~a[20[201~1~201~\r\nb\n\x1b[201~");
    assert_eq!(showing(9, 9, "").encode(&Event::Paste("a\r\nb\n".into())), b"a\rb\r");
}

#[test]
fn replies_and_releases_are_not_keys() {
    let replies = "\x1b[?5u\x1b[12;40R\x1b[?2026;2$y\x1bP>|term 1\x1b\\\x1b_Gi=1;OK\x1b\\\x1b]52;c;YQ==\x07";
    assert_eq!(decode(&format!("{replies}\x1b[97;1:3u\x1b[57441u\x1b[<0;0;0Mx")), decode("x"));
}

#[test]
fn the_terminals_attributes_are_heard_even_if_their_reply_is_cut() {
    assert_eq!(decode("\x1b[?1;2c\x1b[>1;10;0c"), [Decoded::Attributes]);
    let mut decoder = Decoder::default();
    decoder.push(b"\x1b");
    decoder.flush();
    assert_eq!(decoder.push(b"[?62;22c"), [Decoded::Attributes]);
}

#[test]
fn colours_are_heard_even_if_their_reply_is_slow() {
    let mut decoder = Decoder::default();
    assert_eq!([decoder.push(b"\x1b]11;rgb:1e1e/a"), decoder.flush()].concat(), []);
    decoder.push(b"d/f\x1b\\");
    let colours = HostColours { foreground: Some([255, 0, 128]), background: Some([0x1e, 0xad, 0xff]) };
    assert_eq!(decoder.push(b"\x1b]10;rgb:ffff/0000/8080\x07"), [Decoded::Colours(colours)]);
}

#[test]
fn escape_waits_for_a_flush_and_what_is_typed_after_it_is_kept() {
    let mut decoder = Decoder::default();
    assert_eq!(decoder.push(b"\x1b"), []);
    assert!(decoder.pending());
    assert_eq!(decoder.flush(), [key(KeyCode::Esc, KeyModifiers::NONE)]);
    assert!(!decoder.pending());
    let typed = [decoder.push(b"["), decoder.flush(), decoder.push(b"2"), decoder.push(b"j")].concat();
    assert_eq!(typed, decode("[2j"));
}

#[test]
fn a_huge_paste_comes_in_pieces_and_none_of_it_as_keys() {
    let text = "日a".repeat(1 << 20) + "€ and more";
    let mut decoder = Decoder::default();
    let bytes = format!("\x1b[200~x{text}\x1b[201~");
    let mut in_reads = Vec::new();
    for read in bytes.as_bytes().chunks(4099) {
        in_reads.extend(decoder.push(read));
        in_reads.extend(decoder.flush());
    }
    let whole = decode(&bytes);
    for decoded in [in_reads, whole] {
        let pieces = decoded.iter().map(|piece| match piece {
            Decoded::Event(Event::Paste(text)) => text.as_str(),
            _ => "key",
        });
        assert!(pieces.collect::<String>() == format!("x{text}"));
    }
}

#[test]
fn esc_and_a_letter_in_one_read_reach_vim_as_they_came() {
    let vim = showing(10, 2, "\x1b[>4;2m");
    let [Decoded::Event(event)] = &Decoder::default().push(b"\x1bo")[..] else { panic!() };
    assert_eq!(vim.encode(event), b"\x1bo");
}
