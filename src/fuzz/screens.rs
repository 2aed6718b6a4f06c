//! A program's output on its way to the user's terminal, and the user's input on its way back.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::terminal::{Decoded, Decoder, ENTER, Painter, Seen, Terminal};

/// Never part of UTF-8. In the input it ends a read, and the byte after it may change the size.
const PAUSE: u8 = 0xff;

fn blank(terminal: &Terminal) -> Buffer {
    Buffer::empty(Rect::new(0, 0, terminal.size().0, terminal.size().1))
}

fn drawn(terminal: &mut Terminal) -> Buffer {
    let mut frame = blank(terminal);
    terminal.draw(frame.area, &mut frame, &mut Seen::default());
    frame
}

/// Whatever a pane is given, the terminal that its changes are painted on shows the same, and is told nothing else.
pub fn screen(input: &[u8]) {
    let (mut pane, mut host) = (Terminal::new(10, 4, 20), Terminal::new(10, 4, 0));
    let (mut painter, mut seen, mut frame) = (Painter::default(), Seen::default(), blank(&pane));
    host.feed(ENTER);
    host.take_effects();
    for mut read in input.split(|byte| *byte == PAUSE) {
        if let Some(size @ 0x80..) = read.first().map(|byte| u16::from(*byte)) {
            read = &read[1..];
            let (columns, rows) = (2 + size % 16, 2 + size / 16 % 8);
            pane.resize(columns, rows);
            host.resize(columns, rows);
            (seen, frame) = (Seen::default(), blank(&pane));
            painter.invalidate();
        }
        pane.feed(read);
        let (rows, mut painted) = (pane.draw(frame.area, &mut frame, &mut seen), Vec::new());
        assert_eq!(frame, drawn(&mut pane));
        painter.paint(&frame, Some(&rows), pane.cursor(), &mut painted);
        host.feed(&painted);
        assert_eq!((host.cursor(), host.take_effects()), (pane.cursor(), Vec::new()));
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
    let reads = || input.split(|byte| *byte == PAUSE);
    let (mut decoder, mut pausing) = (Decoder::default(), Decoder::default());
    let in_pieces: Vec<_> = reads().flat_map(|read| decoder.push(read)).collect();
    assert_eq!(in_pieces, Decoder::default().push(&reads().collect::<Vec<_>>().concat()));

    let with_pauses: Vec<_> = reads().flat_map(|read| [pausing.push(read), pausing.flush()].concat()).collect();
    for modes in ["", "\x1b[?1h\x1b[?1003h\x1b[?1006h\x1b[>4;2m", "\x1b[>31u\x1b[?1000h"] {
        let mut pane = Terminal::new(10, 4, 0);
        pane.feed(format!("\x1b[?2004h{modes}").as_bytes());
        for decoded in &with_pauses {
            let Decoded::Event(event) = decoded else { continue };
            let typed = pane.encode(event);
            let end_of_paste = memchr::memmem::find(&typed, b"\x1b[201~");
            assert!(end_of_paste.is_none_or(|at| at + 6 == typed.len()), "{event:?}");
        }
    }
}
