//! The keys of copy mode: tmux's vi and emacs tables at once, with vi's meaning where the two differ.

use terminput::KeyCode::{self, Char};
use terminput::{KeyEvent, KeyModifiers};

use super::motion::Direction::{self, Backwards, Forwards};
use super::motion::{Jump, Landing, Motion, Repeat, WordBreak};
use super::selection::Unit;

const PLAIN: KeyModifiers = KeyModifiers::NONE;
const CTRL: KeyModifiers = KeyModifiers::CTRL;
const ALT: KeyModifiers = KeyModifiers::ALT;

#[derive(Debug, Clone, Copy)]
pub enum Command {
    Move(Motion),
    Jump(Jump),
    JumpAgain(Repeat),
    Select(Unit),
    ToggleRectangle,
    OtherEnd,
    Search(Direction),
    SearchWord(Direction),
    SearchAgain(Repeat),
    Copy,
    CopyRestOfLine,
    /// Drops the selection, or else leaves.
    Cancel,
    Leave,
}

pub fn command(key: KeyEvent) -> Option<Command> {
    let modifiers = key.modifiers - KeyModifiers::SHIFT;
    match motion(modifiers, key.code) {
        Some(motion) => Some(Command::Move(motion)),
        None => other_command(modifiers, key.code),
    }
}

fn motion(modifiers: KeyModifiers, code: KeyCode) -> Option<Motion> {
    let motion = match (modifiers, code) {
        (PLAIN, Char('h') | KeyCode::Left | KeyCode::Backspace) | (CTRL, Char('h')) => Motion::Left,
        (PLAIN, Char('l') | KeyCode::Right) => Motion::Right,
        (PLAIN, Char('k') | KeyCode::Up) | (CTRL, Char('p')) => Motion::Up,
        (PLAIN, Char('j') | KeyCode::Down) | (CTRL, Char('n')) => Motion::Down,
        (PLAIN, Char('0') | KeyCode::Home) | (CTRL, Char('a')) => Motion::LineStart,
        (PLAIN, Char('^')) | (ALT, Char('m')) => Motion::Indentation,
        (PLAIN, Char('$') | KeyCode::End) | (CTRL, Char('e')) => Motion::LineEnd,
        (PLAIN, Char('w')) => Motion::NextWord(WordBreak::Punctuation),
        (PLAIN, Char('W')) => Motion::NextWord(WordBreak::BlanksOnly),
        (PLAIN, Char('e')) | (ALT, Char('f')) => Motion::WordEnd(WordBreak::Punctuation),
        (PLAIN, Char('E')) => Motion::WordEnd(WordBreak::BlanksOnly),
        (PLAIN | ALT, Char('b')) => Motion::PreviousWord(WordBreak::Punctuation),
        (PLAIN | ALT, Char('B')) => Motion::PreviousWord(WordBreak::BlanksOnly),
        (PLAIN | ALT, Char('{')) => Motion::Paragraph(Backwards),
        (PLAIN | ALT, Char('}')) => Motion::Paragraph(Forwards),
        (PLAIN, Char('%')) => Motion::MatchingBracket,
        (PLAIN, Char('g')) | (ALT, Char('<')) => Motion::Start,
        (PLAIN, Char('G')) | (ALT, Char('>')) => Motion::End,
        (PLAIN, Char('H')) | (ALT, Char('R')) => Motion::ViewTop,
        (PLAIN, Char('M')) | (ALT, Char('r')) => Motion::ViewMiddle,
        (PLAIN, Char('L')) => Motion::ViewBottom,
        (PLAIN, Char('z')) | (CTRL, Char('l')) => Motion::Centre,
        (PLAIN, Char('K')) | (CTRL, Char('y') | KeyCode::Up) => Motion::Scroll(-1),
        (PLAIN, Char('J')) | (CTRL, KeyCode::Down) => Motion::Scroll(1),
        (CTRL, Char('u')) | (ALT, KeyCode::Up) => Motion::HalfPages(-1),
        (CTRL, Char('d')) | (ALT, KeyCode::Down) => Motion::HalfPages(1),
        (PLAIN, KeyCode::PageUp) | (CTRL, Char('b')) | (ALT, Char('v')) => Motion::HalfPages(-2),
        (PLAIN, KeyCode::PageDown) | (CTRL, Char('f' | 'v')) => Motion::HalfPages(2),
        _ => return None,
    };
    Some(motion)
}

fn other_command(modifiers: KeyModifiers, code: KeyCode) -> Option<Command> {
    let command = match (modifiers, code) {
        (PLAIN, Char('f')) => Command::Jump(Jump { direction: Forwards, landing: Landing::OnCharacter }),
        (PLAIN, Char('F')) => Command::Jump(Jump { direction: Backwards, landing: Landing::OnCharacter }),
        (PLAIN, Char('t')) => Command::Jump(Jump { direction: Forwards, landing: Landing::OneShort }),
        (PLAIN, Char('T')) => Command::Jump(Jump { direction: Backwards, landing: Landing::OneShort }),
        (PLAIN, Char(';')) => Command::JumpAgain(Repeat::SameWay),
        (PLAIN, Char(',')) => Command::JumpAgain(Repeat::OtherWay),
        (PLAIN, Char('v' | ' ')) | (CTRL, Char(' ')) => Command::Select(Unit::Glyph),
        (PLAIN, Char('V')) => Command::Select(Unit::Line),
        (PLAIN, Char('r' | 'R')) => Command::ToggleRectangle,
        (PLAIN, Char('o')) => Command::OtherEnd,
        (PLAIN, Char('/')) | (CTRL, Char('s')) => Command::Search(Forwards),
        (PLAIN, Char('?')) | (CTRL, Char('r')) => Command::Search(Backwards),
        (PLAIN, Char('*')) => Command::SearchWord(Forwards),
        (PLAIN, Char('#')) => Command::SearchWord(Backwards),
        (PLAIN, Char('n')) => Command::SearchAgain(Repeat::SameWay),
        (PLAIN, Char('N')) => Command::SearchAgain(Repeat::OtherWay),
        (PLAIN, Char('y') | KeyCode::Enter) | (CTRL, Char('j' | 'w')) | (ALT, Char('w')) => Command::Copy,
        (PLAIN, Char('D')) | (CTRL, Char('k')) => Command::CopyRestOfLine,
        (PLAIN, KeyCode::Esc) | (CTRL, Char('g' | '[')) => Command::Cancel,
        (PLAIN, Char('q')) | (CTRL, Char('c')) => Command::Leave,
        _ => return None,
    };
    Some(command)
}
