//! Reads one word: its quotes, escapes and expansions.

use super::lexer::{AMBIGUOUS, Lexer};
use super::{Error, Parameter, Piece, Word, is_name, zsh};
use crate::shell::budget::{TOO_MUCH, cost};
use crate::shell::names;
use crate::shell::value::HOLE;

const PARAMETER_OPERATORS: [&str; 20] =
    [":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/", "^^", "^", ",,", ",", "@", ":"];
const OPEN_QUOTE: Error = "a quote is not closed";
const BAD_EXPANSION: Error = "an expansion is not valid bash";

/// What ends a run of pieces. The closing character is left unread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Blank,
    Quote,
    Brace,
    /// The closing one of a pair that may nest, in arithmetic.
    Closing(char, char),
    End,
}

fn push(pieces: &mut Vec<Piece>, letter: char, quoted: bool) {
    match (pieces.last_mut(), quoted) {
        (Some(Piece::Quoted(text)), true) | (Some(Piece::Bare(text)), false) => text.push(letter),
        (_, true) => pieces.push(Piece::Quoted(letter.into())),
        (_, false) => pieces.push(Piece::Bare(letter.into())),
    }
}

impl Lexer<'_> {
    pub fn word(&mut self) -> Result<Word, Error> {
        let start = self.at;
        let mut pieces = self.pieces(Until::Blank, false)?;
        let opens_array = |text: &str| text.strip_suffix('=').is_some_and(|name| is_name(name.trim_end_matches('+')));
        if matches!(pieces.as_slice(), [Piece::Bare(text)] if opens_array(text)) && self.eat("(") {
            pieces.push(Piece::Array(self.nested(Self::array)?));
            if !self.pieces(Until::Blank, false)?.is_empty() {
                return Err(AMBIGUOUS);
            }
        }
        if self.at == start {
            return Err("a word is missing");
        }
        Ok(Word { written: self.text[start..self.at].to_owned(), pieces })
    }

    fn array(&mut self) -> Result<Vec<Word>, Error> {
        let mut elements = Vec::new();
        while self.budget.spend(cost::TOKEN) {
            self.skip_blanks()?;
            match self.rest().chars().next() {
                Some(')') => {
                    self.at += 1;
                    return Ok(elements);
                }
                Some('\n') => self.at += 1,
                Some('#') => self.skip_comment(),
                Some('[') => return Err("it has an array with subscripts, which can run code"),
                _ => elements.push(self.word()?),
            }
        }
        Err(TOO_MUCH)
    }

    fn next_letter(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|letter| self.at += letter.len_utf8())
    }

    pub fn pieces(&mut self, until: Until, quoted: bool) -> Result<Vec<Piece>, Error> {
        let mut pieces = Vec::new();
        let mut open = 0_usize;
        loop {
            if !quoted && self.at_process_substitution() {
                self.at += 2;
                pieces.push(Piece::Process(self.script(true)?));
                continue;
            }
            let Some(letter) = self.rest().chars().next() else {
                return match until {
                    Until::Blank | Until::End => Ok(pieces),
                    Until::Quote => Err(OPEN_QUOTE),
                    _ => Err("a bracket is not closed"),
                };
            };
            match (until, letter) {
                (Until::Blank, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
                | (Until::Quote, '"')
                | (Until::Brace, '}') => return Ok(pieces),
                (Until::Closing(_, closing), _) if letter == closing && open == 0 => return Ok(pieces),
                (Until::Closing(_, closing), _) if letter == closing => open -= 1,
                (Until::Closing(opening, _), _) if letter == opening => open += 1,
                _ => {}
            }
            self.at += letter.len_utf8();
            let before = pieces.len();
            match letter {
                HOLE => pieces.push(Piece::Hole),
                '\\' => self.escape(&mut pieces, until, quoted),
                '\'' if !matches!(until, Until::Quote | Until::End) => pieces.push(self.single_quotes(quoted)?),
                '"' if until != Until::End => {
                    let inside = self.nested(|lexer| lexer.pieces(Until::Quote, true))?;
                    self.at += 1;
                    pieces.extend(inside.is_empty().then(|| Piece::Quoted(String::new())));
                    pieces.extend(inside);
                }
                '`' => pieces.push(self.backquotes(until == Until::Quote, quoted)?),
                '$' => match self.dollar(until, quoted)? {
                    Some(piece) => pieces.push(piece),
                    None => push(&mut pieces, '$', quoted),
                },
                _ => push(&mut pieces, letter, quoted),
            }
            if !self.budget.spend(if pieces.len() > before { cost::WORD / 4 } else { 1 }) {
                return Err(TOO_MUCH);
            }
        }
    }

    fn escape(&mut self, pieces: &mut Vec<Piece>, until: Until, quoted: bool) {
        match self.next_letter() {
            Some('\n') => {}
            Some(HOLE) => pieces.push(Piece::Hole),
            Some(letter) => {
                let special = matches!((letter, until), ('$' | '`' | '\\', _) | ('}', Until::Brace))
                    || letter == '"' && until != Until::End;
                if quoted && !special {
                    push(pieces, '\\', true);
                }
                push(pieces, letter, true);
            }
            None => push(pieces, '\\', true),
        }
    }

    /// In arithmetic, and in `"${name:-…}"`, single quotes group text but do not stop expansions.
    fn single_quotes(&mut self, weak: bool) -> Result<Piece, Error> {
        let (inside, _) = self.rest().split_once('\'').ok_or(OPEN_QUOTE)?;
        self.at += inside.len() + 1;
        match weak {
            _ if inside.contains(HOLE) => Ok(Piece::Hole),
            true if inside.contains(['$', '`', '\\', '"', '}', ')', '(', ']']) => Err(AMBIGUOUS),
            true => Ok(Piece::Hole),
            false => Ok(Piece::Quoted(inside.to_owned())),
        }
    }

    fn backquotes(&mut self, in_double_quotes: bool, quoted: bool) -> Result<Piece, Error> {
        let mut text = String::new();
        loop {
            match self.next_letter().ok_or(OPEN_QUOTE)? {
                '`' => return Ok(Piece::Command { script: self.inner(&text).script(false)?, quoted }),
                '\\' => match self.next_letter().ok_or(OPEN_QUOTE)? {
                    '\n' => {}
                    letter @ ('$' | '`' | '\\') => text.push(letter),
                    '"' if in_double_quotes => text.push('"'),
                    '"' if quoted => return Err(AMBIGUOUS),
                    letter => text.extend(['\\', letter]),
                },
                letter => text.push(letter),
            }
        }
    }

    /// The inside of `((…))`. Reads nothing if the parentheses turn out to be two subshells.
    pub fn double_parentheses(&mut self) -> Result<Option<Vec<Piece>>, Error> {
        let (start, comments) = (self.at, self.comments.len());
        if !self.eat("((") {
            return Ok(None);
        }
        let pieces = self.nested(|lexer| lexer.pieces(Until::Closing('(', ')'), true))?;
        if self.eat("))") {
            return Ok(Some(pieces));
        }
        if self.rest().starts_with(")\\\n") {
            return Err(AMBIGUOUS);
        }
        self.at = start;
        self.comments.truncate(comments);
        Ok(None)
    }

    fn brackets(&mut self) -> Result<Vec<Piece>, Error> {
        let pieces = self.nested(|lexer| lexer.pieces(Until::Closing('[', ']'), true))?;
        self.at += 1;
        Ok(pieces)
    }

    /// What follows a `$`, or `None` if it is only a dollar sign.
    fn dollar(&mut self, until: Until, quoted: bool) -> Result<Option<Piece>, Error> {
        Ok(Some(if let Some(pieces) = self.double_parentheses()? {
            Piece::Arithmetic(pieces)
        } else if self.eat("(") {
            Piece::Command { script: self.script(true)?, quoted }
        } else if self.eat("[") {
            Piece::Arithmetic(self.brackets()?)
        } else if self.eat("{") {
            Piece::Parameter { parameter: Box::new(self.nested(|lexer| lexer.braced(quoted))?), quoted }
        } else if !quoted && self.eat("'") {
            self.c_string()?
        } else if !quoted && self.rest().starts_with('"') {
            Piece::Quoted(String::new())
        } else {
            let name = self.parameter_name(false);
            // A continued line or a brace expansion can join a name together.
            let joined = match self.rest().as_bytes() {
                [b'\\', b'\n', next, ..] => !next.is_ascii_whitespace(),
                [b'{', ..] => !quoted,
                [b',' | b'}', ..] => name.is_empty() && until == Until::Blank,
                _ => name.is_empty() && zsh::is_expansion(self.rest()),
            };
            if joined {
                return Err(AMBIGUOUS);
            } else if name.is_empty() {
                return Ok(None);
            }
            let zsh_suffix = zsh::suffix(&name, self.rest());
            Piece::Parameter { parameter: Box::new(Parameter { name, zsh_suffix, ..Parameter::default() }), quoted }
        }))
    }

    fn parameter_name(&mut self, braced: bool) -> String {
        let rest = self.rest();
        let length = match rest.bytes().next() {
            Some(b'0'..=b'9') if braced => rest.bytes().take_while(u8::is_ascii_digit).count(),
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => 1,
            _ => rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
        };
        self.at += length;
        rest[..length].to_owned()
    }

    fn braced(&mut self, quoted: bool) -> Result<Parameter, Error> {
        let prefixed = matches!(self.rest().as_bytes(), [b'#' | b'!', next, ..] if *next != b'}');
        let prefix = if prefixed { self.next_letter() } else { None };
        let name = self.parameter_name(true);
        let subscript = if self.eat("[") { Some(self.brackets()?) } else { None };
        let operator = self.eat_any(&PARAMETER_OPERATORS).unwrap_or_default();
        let operand = self.pieces(Until::Brace, quoted || operator == ":")?;
        self.at += 1;
        if name.is_empty() || operator.is_empty() && !operand.is_empty() {
            return Err(BAD_EXPANSION);
        }
        let parameter = Parameter { prefix, name, subscript, operator, operand, ..Parameter::default() };
        if zsh::acts_in_braces(&parameter, quoted) {
            return Err(AMBIGUOUS);
        }
        Ok(parameter)
    }

    /// The inside of `$'…'`.
    fn c_string(&mut self) -> Result<Piece, Error> {
        let mut text = String::new();
        loop {
            match self.next_letter().ok_or(OPEN_QUOTE)? {
                // A NUL ends the string in bash, but not in zsh.
                '\'' => return Ok(if text.contains(HOLE) { Piece::Hole } else { Piece::Quoted(text) }),
                '\\' => self.c_escape(&mut text)?,
                letter => text.push(letter),
            }
        }
    }

    fn c_escape(&mut self, text: &mut String) -> Result<(), Error> {
        let (radix, most) = match self.next_letter().ok_or(OPEN_QUOTE)? {
            'x' => (16, 2),
            'u' => (16, 4),
            'U' => (16, 8),
            '0'..='7' => {
                self.at -= 1;
                (8, 3)
            }
            letter => {
                let meaning =
                    "abeEfnrtv\\'\"?".find(letter).map(|index| b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?"[index]);
                text.push(meaning.map_or(HOLE, char::from));
                return Ok(());
            }
        };
        let length = self.rest().chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let code = u32::from_str_radix(&self.rest()[..length], radix).ok();
        self.at += length;
        let letter = code.filter(|code| *code < 0x80 || most > 3).and_then(char::from_u32);
        text.push(letter.filter(|letter| !names::is_reserved(*letter)).unwrap_or(HOLE));
        Ok(())
    }
}
