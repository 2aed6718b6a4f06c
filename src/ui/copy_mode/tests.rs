//! Copy mode, driven by the bytes that a terminal sends.

use ratatui::style::Modifier;

use super::*;
use crate::terminal::{Decoded, Decoder};

const LOG: &str = "one fish\r\ntwo (red) Fish\r\n\r\nsrc/a-long/path.rs:12 is wrapped\r\n日本語 text\r\nlast\r\n$ ";
const WHEEL_UP: &str = "\x1b[<64;1;1M";
const WHEEL_DOWN: &str = "\x1b[<65;1;1M";

struct Pane {
    terminal: Terminal,
    mode: CopyMode,
}

impl Pane {
    fn new(enter: fn(&Terminal) -> CopyMode) -> Self {
        let mut terminal = Terminal::new(20, 4, 100);
        terminal.feed(LOG.as_bytes());
        Self { mode: enter(&terminal), terminal }
    }

    /// What the last of the input did.
    fn send(&mut self, input: &str) -> CopyAction {
        let mut decoder = Decoder::default();
        let mut action = CopyAction::Stay;
        for decoded in [decoder.push(input.as_bytes()), decoder.flush()].concat() {
            if let Decoded::Event(event) = decoded {
                action = self.mode.handle(&event, &self.terminal);
            }
        }
        action
    }

    fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.terminal.size().0, self.terminal.size().1));
        self.mode.render(&self.terminal, buffer.area, &mut buffer, &Theme::default());
        buffer
    }

    fn row(&mut self, row: u16) -> String {
        let buffer = self.buffer();
        (0..buffer.area.width).map(|column| buffer[(column, row)].symbol()).collect::<String>().trim_end().to_owned()
    }
}

/// A press and a release, with a drag between them if they differ. Columns and rows count from 1.
fn gesture(from: (u16, u16), to: (u16, u16)) -> String {
    let drag = if from == to { String::new() } else { format!("\x1b[<32;{};{}M", to.0, to.1) };
    format!("\x1b[<0;{};{}M{drag}\x1b[<0;{};{}m", from.0, from.1, to.0, to.1)
}

#[test]
fn vi_and_emacs_keys_select_and_copy_unwrapped_text() {
    for (keys, copied) in [
        ("gvey", "one"),
        ("gwv$\r", "fish"),
        ("gVjy", "one fish\ntwo (red) Fish"),
        ("g3jVy", "src/a-long/path.rs:12 is wrapped"),
        ("g}jvEy", "src/a-long/path.rs:12"),
        ("gjf(v%y", "(red)"),
        ("gjvtF;y", "two (red)"),
        ("gj$vbbboy", "red) Fish"),
        ("glvrjly", "ne\nwo"),
        ("kk0lvly", "本語"),
        ("gjWD", "(red) Fish"),
        ("\x1b<\x0e\x00\x1bf\x1bw", "two"),
        ("\x10\x01\x0b", "last"),
    ] {
        assert_eq!(Pane::new(CopyMode::new).send(keys), CopyAction::Copy(copied.into()), "{keys:?}");
    }
}

#[test]
fn search_goes_both_ways_goes_round_and_minds_case_only_with_a_capital() {
    for (keys, copied) in [
        ("?fish\rD", "Fish"),
        ("?fish\rnD", "fish"),
        ("?fish\rnND", "Fish"),
        ("/fish\rD", "fish"),
        ("/Fish\rnD", "Fish"),
        ("?rs:12 is\rD", "rs:12 is wrapped"),
        ("\x12fish\x12\rD", "fish"),
        ("gw*D", "Fish"),
        ("k0?fish\x03D", "last"),
    ] {
        assert_eq!(Pane::new(CopyMode::new).send(keys), CopyAction::Copy(copied.into()), "{keys:?}");
    }
}

#[test]
fn matches_are_highlighted_and_counted() {
    let mut pane = Pane::new(CopyMode::new);
    pane.send("?fish");
    assert_eq!([pane.row(0), pane.row(3)], ["one fish2 of 2 [4/4]", "Search up: fish"]);
    let buffer = pane.buffer();
    let marked: Vec<u16> = (0..8).filter(|column| buffer[(*column, 0)].modifier.contains(Modifier::REVERSED)).collect();
    assert_eq!(marked, [4, 5, 6, 7]);
    pane.send("y\r");
    assert!(pane.row(0).contains("not found"));
}

#[test]
fn escape_drops_the_selection_and_then_leaves() {
    let mut pane = Pane::new(CopyMode::new);
    assert_eq!([pane.send("vk\x1b"), pane.send("\x1b")], [CopyAction::Stay, CopyAction::Leave]);
}

#[test]
fn the_wheel_leaves_at_the_bottom_only_if_it_entered() {
    let mut pane = Pane::new(CopyMode::for_mouse);
    assert_eq!((pane.send(WHEEL_UP), pane.row(0).as_str()), (CopyAction::Stay, "two (red) Fish [3/4]"));
    assert_eq!(pane.send(WHEEL_DOWN), CopyAction::Leave);
    assert_eq!(Pane::new(CopyMode::new).send(WHEEL_DOWN), CopyAction::Stay);
}

#[test]
fn a_drag_copies_and_keeps_the_place_when_scrolled_back() {
    assert_eq!(Pane::new(CopyMode::for_mouse).send(&gesture((4, 2), (2, 3))), CopyAction::Copy("本語 text\nla".into()));
    let mut pane = Pane::new(CopyMode::for_mouse);
    pane.send(WHEEL_UP);
    assert_eq!(pane.send(&gesture((1, 1), (3, 1))), CopyAction::CopyAndStay("two".into()));
}

#[test]
fn clicks_take_nothing_then_a_word_then_a_line_across_visits() {
    let mut pane = Pane::new(CopyMode::for_mouse);
    let start = Instant::now();
    let press = Event::parse_from(b"\x1b[<0;6;1M").unwrap().unwrap();
    let actions = [0, 100, 200, 2000].map(|milliseconds| {
        pane.mode = CopyMode::for_mouse(&pane.terminal);
        let time = start + std::time::Duration::from_millis(milliseconds);
        pane.mode.handle_mouse(press.as_mouse().unwrap(), &pane.terminal, time);
        pane.send("\x1b[<0;6;1m")
    });
    let copy = |text: &str| CopyAction::Copy(text.into());
    assert_eq!(
        actions,
        [CopyAction::Leave, copy("wrapped"), copy("src/a-long/path.rs:12 is wrapped"), CopyAction::Leave]
    );
}

#[test]
fn the_view_and_the_selection_outlast_output_and_resizes() {
    let mut pane = Pane::new(CopyMode::new);
    pane.send("gjv$");
    pane.terminal.feed("more\r\n".repeat(500).as_bytes());
    assert_eq!(pane.row(1), "two (red) Fish");
    pane.terminal.resize(9, 6);
    assert_eq!([pane.row(1), pane.row(2)], ["two (red)", " Fish"]);
    assert_eq!(pane.send("y"), CopyAction::Copy("two (red) Fish".into()));
}

#[test]
fn any_keys_at_any_size_keep_the_cursor_in_the_text() {
    let keys: Vec<char> = "hjklwbeWBE0^${}%gGHMLzJKfFtT;,vVro/?*#nNyD\r3日 \x15\x04\x02\x06\x03".chars().collect();
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut pane = Pane::new(CopyMode::new);
        pane.terminal.feed("e\u{301}\u{301} ❤\u{fe0f}\u{a0}\u{200d}".as_bytes());
        pane.mode = CopyMode::new(&pane.terminal);
        for _ in 0..100 {
            match rng.u8(..12) {
                0 => pane.terminal.resize(rng.u16(..25), rng.u16(..12)),
                1 => _ = pane.send(&gesture((rng.u16(1..30), rng.u16(1..15)), (rng.u16(1..30), rng.u16(1..15)))),
                _ => _ = pane.send(&rng.choice(&keys).unwrap().to_string()),
            }
            pane.buffer();
            assert!(
                pane.mode.view.snapshot.text().get(pane.mode.view.cursor..).is_some_and(|rest| !rest.is_empty()),
                "{seed}"
            );
        }
    }
}
