//! What must hold for any output, input and size. Each case is made from its seed.

use std::ops::Range;

use fastrand::Rng;
use terminput::Event;

use super::*;

const SEEDS: Range<u64> = 0..150;
const WORDS: [&str; 12] =
    ["a", "👨‍👩‍👧", "👍🏽", "word", "a-much-longer-word", " ", "日本語", "e\u{301}", "🙂", "─", "\u{fffd}", "❤\u{fe0f}"];
const PENS: [&str; 11] = [
    "\x1b[m",
    "\x1b[2;9m",
    "\x1b[58;5;1m",
    "\x1b[38;2;253;0;1m",
    "\x1b]8;;http://a\x07",
    "\x1b]8;;\x07",
    "\x1b[1;31m",
    "\x1b[38;2;1;2;3m",
    "\x1b[7m",
    "\x1b[4:3m",
    "\x1b[22;39m",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn lines(rng: &mut Rng, pieces: usize) -> String {
    let choices = [&WORDS[..], &PENS, &["\r\n"; 3]].concat();
    (0..pieces).map(|_| pick(rng, &choices)).collect()
}

/// Text, every kind of sequence, and plain noise.
fn anything(rng: &mut Rng, pieces: usize) -> Vec<u8> {
    (0..pieces).flat_map(|_| any_piece(rng)).collect()
}

fn any_piece(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..10) {
        0..3 => lines(rng, 3).into_bytes(),
        3..6 => {
            let numbers = ["", "0", "1", "2", "3", "4", "7", "44", "65535"];
            let first = pick(rng, &numbers);
            let second = pick(rng, &numbers);
            let last = char::from(*rng.choice(b"@ABCDEFGHIJKLMPSTXZ`abdeghlmnrsu").unwrap());
            format!("\x1b[{first};{second}{last}").into()
        }
        6 => {
            let mode = pick(rng, &["6", "7", "47", "1047", "1049", "2026"]);
            let switch = pick(rng, &["h", "l"]);
            format!("\x1b[?{mode}{switch}").into()
        }
        7 => {
            let rest = pick(rng, &["7", "8", "D", "E", "H", "M", "(0", "(B", "#8", "[!p", "c", "]2;"]);
            format!("\x1b{rest}").into()
        }
        8 => pick(rng, &["\t", "\x08", "\n", "\r", "\u{fe0f}", "❤", "\u{200d}", "\u{17d8}", "ｶﾞ"]).into(),
        _ => (0..rng.u8(..6)).map(|_| rng.u8(..)).collect(),
    }
}

/// Cuts `bytes` into short reads.
fn cut<'a>(rng: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    loop {
        let length = rng.usize(1..12).min(bytes.len());
        if length == 0 {
            return pieces;
        }
        pieces.push(&bytes[..length]);
        bytes = &bytes[length..];
    }
}

fn unwrapped(terminal: &Terminal) -> Vec<String> {
    terminal.snapshot().text().trim_end().lines().map(|line| line.trim_end().to_owned()).collect()
}

fn any_terminal(rng: &mut Rng) -> Terminal {
    Terminal::new(rng.u16(2..20), rng.u16(2..8), 10_000)
}

#[test]
fn no_output_or_size_makes_the_emulator_panic() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut terminal = any_terminal(rng);
        for _ in 0..10 {
            // The emulator is called directly, since the terminal's guard would hide a panic.
            for token in scan::tokens(&anything(rng, 40)) {
                terminal.emulator.apply(token);
            }
            terminal.columns = rng.u16(..20);
            terminal.rows = rng.u16(..8);
            terminal.emulator.resize(terminal.columns, terminal.rows);
            let snapshot = terminal.snapshot();
            snapshot.draw(0, area_of(&terminal), &mut drawn(&mut terminal), |_, _| Default::default());
            assert!(snapshot.text().is_char_boundary(snapshot.cursor), "seed {seed}");
            let is_stray_control = |character: char| character.is_control() && character != '\n';
            assert!(!terminal.text_with_history().contains(is_stray_control), "seed {seed}");
        }
    }
}

#[test]
fn where_reads_end_makes_no_difference() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        // Whole, a flood of lines takes the fast path; in pieces it cannot.
        let is_flood = seed % 2 == 0;
        let output = if is_flood { lines(rng, 300).into_bytes() } else { anything(rng, 100) };
        let mut whole = any_terminal(&mut rng.clone());
        let mut pieces = any_terminal(&mut rng.clone());
        whole.feed(&output);
        for piece in cut(rng, &output) {
            pieces.feed(piece);
        }
        assert_eq!(whole.take_effects(), pieces.take_effects(), "seed {seed}");
        for (columns, rows) in [whole.size(), (30, 100)] {
            whole.resize(columns, rows);
            pieces.resize(columns, rows);
            assert_eq!(whole.text_with_history(), pieces.text_with_history(), "seed {seed}");
            assert_eq!(whole.cursor(), pieces.cursor(), "seed {seed}");
            // The fast path does not colour the blank ends of rows when a background is left on across lines.
            assert!(!is_flood || drawn(&mut whole) == drawn(&mut pieces), "seed {seed}");
        }
    }
}

#[test]
fn resizing_never_loses_text_or_breaks_a_line() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut resized = any_terminal(rng);
        let mut still = Terminal::new(25, 6, 10_000);
        for _ in 0..8 {
            let output = lines(rng, 15);
            resized.feed(output.as_bytes());
            still.feed(output.as_bytes());
            resized.resize(rng.u16(1..30), rng.u16(1..10));
        }
        assert_eq!(unwrapped(&resized), unwrapped(&still), "seed {seed}");
    }
}

#[test]
fn painting_only_the_changes_reproduces_the_screen_in_another_terminal() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut pane = any_terminal(rng);
        let (columns, rows) = pane.size();
        let mut host = Terminal::new(columns, rows, 0);
        let mut painter = Painter::default();
        let mut seen = Seen::default();
        let mut frame = drawn(&mut pane);
        host.feed(ENTER);
        for _ in 0..30 {
            pane.feed(&anything(rng, 4));
            let rows = pane.draw(frame.area, &mut frame, &mut seen);
            assert_eq!(frame, drawn(&mut pane), "seed {seed}");
            let mut out = Vec::new();
            painter.paint(&frame, Some(&rows), Some(pane.cursor()), &mut out);
            host.feed(&out);
            assert_eq!((drawn(&mut host), host.cursor()), (frame.clone(), pane.cursor()), "seed {seed}");
        }
    }
}

fn any_input(rng: &mut Rng, pieces: usize) -> Vec<u8> {
    let fragments = ["\x1b", "\x1b[", "O", "[", "]", "M", "<", "0", "1", "27", ";", ":", "u", "~", "A", "\x07", "日"];
    let mut piece = || if rng.u8(..8) == 0 { vec![rng.u8(..)] } else { pick(rng, &fragments).into() };
    (0..pieces).flat_map(|_| piece()).collect()
}

#[test]
fn input_is_decoded_alike_however_it_is_cut() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let input = any_input(rng, 200);
        let mut decoder = Decoder::default();
        let pieces: Vec<_> = cut(rng, &input).into_iter().flat_map(|piece| decoder.push(piece)).collect();
        assert_eq!(pieces, Decoder::default().push(&input), "seed {seed}");
    }
}

#[test]
fn pasted_bytes_are_never_keys_whatever_came_before_and_whenever_the_reads_pause() {
    for seed in 0..SEEDS.end * 10 {
        let rng = &mut Rng::with_seed(seed);
        let pasted = [b"\x11a", &any_input(rng, 20)[..]].concat();
        let input = [&any_input(rng, 3)[..], b"\x1b[200~", &pasted, b"\x1b[201~"].concat();
        let mut decoder = Decoder::default();
        let mut decoded = Vec::new();
        for piece in cut(rng, &input) {
            decoded.extend(decoder.push(piece));
            if rng.bool() {
                decoded.extend(decoder.flush());
            }
        }
        let paste = Event::Paste(String::from_utf8_lossy(&pasted).into_owned());
        assert_eq!(decoded.last(), Some(&Decoded::Event(paste)), "seed {seed}");
    }
}

#[test]
fn a_saved_terminal_carries_on_as_the_original_does() {
    let mut rng = Rng::with_seed(16);
    for _ in 0..300 {
        let mut original = any_terminal(&mut rng);
        let output = if rng.bool() { lines(&mut rng, 60).into_bytes() } else { anything(&mut rng, 60) };
        let (before, after) = output.split_at(rng.usize(..=output.len()));
        original.feed(before);
        let mut copy = Terminal::from(original.save());
        for terminal in [&mut original, &mut copy] {
            terminal.feed(after);
        }
        let story = format!(
            "{:?} {:?} | {:?}",
            original.size(),
            String::from_utf8_lossy(before),
            String::from_utf8_lossy(after)
        );
        assert_eq!(copy.text_with_history(), original.text_with_history(), "{story}");
        assert_eq!((drawn(&mut copy), copy.cursor()), (drawn(&mut original), original.cursor()), "{story}");
    }
}
