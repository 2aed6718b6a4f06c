//! Fuzzes a program's output on its way to the user's terminal, and the user's input on its way back.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::terminal::{Decoded, Decoder, ENTER, Painter, Seen, Terminal};

/// This byte is never part of UTF-8. In the input it ends a read, and the byte after it may change the size.
const PAUSE: u8 = 0xff;
const COLUMNS: u16 = 10;
const ROWS: u16 = 4;
const HISTORY_ROWS: usize = 20;

const BRACKETED_PASTE_ON: &str = "\x1b[?2004h";
const END_OF_PASTE: &[u8] = b"\x1b[201~";
/// What a program may ask for that changes how input is encoded: nothing, xterm's modes, or kitty's keyboard.
const INPUT_MODES: [&str; 3] = ["", "\x1b[?1h\x1b[?1003h\x1b[?1006h\x1b[>4;2m", "\x1b[>31u\x1b[?1000h"];

fn blank(terminal: &Terminal) -> Buffer {
    let (columns, rows) = terminal.size();
    Buffer::empty(Rect::new(0, 0, columns, rows))
}

fn drawn(terminal: &mut Terminal) -> Buffer {
    let mut frame = blank(terminal);
    terminal.draw(frame.area, &mut frame, &mut Seen::default());
    frame
}

/// A byte that is not ASCII stands for a size, from 2x2 to 17x9.
fn size_in(byte: u8) -> Option<(u16, u16)> {
    if byte.is_ascii() {
        return None;
    }
    let columns = 2 + byte % 16;
    let rows = 2 + byte / 16 % 8;
    Some((columns.into(), rows.into()))
}

/// Whatever a pane is given, the terminal that its changes are painted on shows the same, and is told nothing else.
pub fn screen(input: &[u8]) {
    let mut pane = Terminal::new(COLUMNS, ROWS, HISTORY_ROWS);
    let mut host = Terminal::new(COLUMNS, ROWS, 0);
    let mut painter = Painter::default();
    let mut seen = Seen::default();
    let mut frame = blank(&pane);
    host.feed(ENTER);
    host.take_effects();
    for mut read in input.split(|byte| *byte == PAUSE) {
        if let Some((columns, rows)) = read.first().copied().and_then(size_in) {
            read = &read[1..];
            pane.resize(columns, rows);
            host.resize(columns, rows);
            seen = Seen::default();
            frame = blank(&pane);
            painter.invalidate();
        }
        pane.feed(read);
        let changed_rows = pane.draw(frame.area, &mut frame, &mut seen);
        assert_eq!(frame, drawn(&mut pane));

        let mut painted = Vec::new();
        painter.paint(&frame, Some(&changed_rows), Some(pane.cursor()), &mut painted);
        host.feed(&painted);
        assert_eq!(host.cursor(), pane.cursor());
        assert_eq!(host.take_effects(), Vec::new());
        if frame.content.iter().all(|cell| cell.symbol().is_ascii()) {
            assert_eq!(drawn(&mut host), frame);
        }
    }
    let snapshot = pane.snapshot();
    snapshot.draw(0, frame.area, &mut frame, |_, _| Default::default());
    assert!(snapshot.text().is_char_boundary(snapshot.cursor));
    assert!(!pane.text_with_history().contains(|character: char| character.is_control() && character != '\n'));
}

/// Input means the same however it is cut, and no pause or paste makes a pane see a paste end early.
pub fn keys(input: &[u8]) {
    let reads: Vec<&[u8]> = input.split(|byte| *byte == PAUSE).collect();
    check_cuts_change_nothing(&reads);
    check_no_paste_ends_early(&reads);
}

fn check_cuts_change_nothing(reads: &[&[u8]]) {
    let mut decoder = Decoder::default();
    let mut in_pieces = Vec::new();
    for read in reads {
        in_pieces.extend(decoder.push(read));
    }
    let at_once = Decoder::default().push(&reads.concat());
    assert_eq!(in_pieces, at_once);
}

fn check_no_paste_ends_early(reads: &[&[u8]]) {
    let mut decoder = Decoder::default();
    let mut with_pauses = Vec::new();
    for read in reads {
        with_pauses.extend(decoder.push(read));
        with_pauses.extend(decoder.flush());
    }
    for modes in INPUT_MODES {
        let mut pane = Terminal::new(COLUMNS, ROWS, 0);
        pane.feed(format!("{BRACKETED_PASTE_ON}{modes}").as_bytes());
        for decoded in &with_pauses {
            let Decoded::Event(event) = decoded else { continue };
            let typed = pane.encode(event);
            if let Some(at) = memchr::memmem::find(&typed, END_OF_PASTE) {
                assert_eq!(at + END_OF_PASTE.len(), typed.len(), "{event:?}");
            }
        }
    }
}
