//! Replays of Claude Code 2.1.358, recorded at 120x40.

use super::*;

const FULLSCREEN: &[u8] = include_bytes!("../../../tests/fixtures/terminal/fullscreen.120x40.raw");
const INLINE: &[u8] = include_bytes!("../../../tests/fixtures/terminal/inline.120x40.raw");
/// The screen after [`DIALOG_END`] bytes, as another emulator drew it.
const DIALOG: &str = include_str!("../../../tests/fixtures/terminal/fullscreen.dialog.txt");
const DIALOG_END: usize = 7105;

fn replayed(recording: &[u8]) -> Terminal {
    let mut terminal = Terminal::new(120, 40, 1000);
    terminal.feed(recording);
    terminal
}

#[test]
fn its_dialog_looks_as_in_another_emulator() {
    let terminal = replayed(&FULLSCREEN[..DIALOG_END]);
    let expected: Vec<_> = DIALOG.trim_end().lines().map(|line| line.trim_end_matches(' ')).collect();
    assert_eq!(terminal.text().lines().collect::<Vec<_>>(), expected);
    assert!(terminal.alternate_screen() && terminal.wants_motion() && terminal.bracketed_paste());
}

#[test]
fn its_queries_are_answered_and_its_status_is_heard() {
    use AgentStatus::*;
    let effects = replayed(FULLSCREEN).take_effects();
    for reply in ["\x1bP>|cube ", "\x1b[?0u", "\x1b]7501;?", "\x1b[?62;", "\x1b[?2026;2$y"] {
        assert!(replies(&effects).contains(reply), "{reply:?}");
    }
    let mut heard = Vec::new();
    for effect in &effects {
        if let Effect::Agent(status) = effect {
            heard.push(*status);
        }
    }
    heard.dedup();
    assert_eq!(heard, [Idle, Working, Blocked, Working, Done, Working, Done, Clear]);
}

#[test]
fn wherever_a_read_ends_the_screen_is_a_whole_frame() {
    let mut terminal = Terminal::new(120, 40, 0);
    let mut seen = Seen::default();
    let mut buffer = Buffer::empty(area_of(&terminal));
    let mut held = 0;
    for byte in FULLSCREEN.chunks(1) {
        let was_inside = terminal.synchronizing();
        terminal.feed(byte);
        let changed = terminal.draw(buffer.area, &mut buffer, &mut seen);
        if was_inside && terminal.synchronizing() {
            assert!(changed.is_empty());
            held += 1;
        }
    }
    assert!(held > 1000);
    assert_eq!(buffer, drawn(&mut replayed(FULLSCREEN)));
}

#[test]
fn the_row_of_its_prompt_is_found_though_the_cursor_is_hidden() {
    for recording in [FULLSCREEN, INLINE] {
        let terminal = replayed(&recording[..recording.len() / 3]);
        let text = terminal.text();
        assert!(terminal.cursor().is_hidden);
        let input_line = text.lines().nth(terminal.input_row().into()).unwrap();
        assert!(input_line.starts_with('❯'), "{text}");
    }
}
