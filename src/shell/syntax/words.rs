//! Reads one word: its quotes, escapes and expansions.

use super::lexer::Lexer;
use super::tokens::{self, ScriptEnd};
use super::{AMBIGUOUS, Error, OPEN_QUOTE, Parameter, Piece, Quoting, Word, c_strings, is_name, zsh};
use crate::shell::budget::cost;
use crate::shell::value::HOLE;

const PARAMETER_OPERATORS: [&str; 20] =
    [":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/", "^^", "^", ",,", ",", "@", ":"];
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

pub fn read_word(lexer: &mut Lexer) -> Result<Word, Error> {
    let start = lexer.at;
    let mut pieces = read_pieces(lexer, Until::Blank, Quoting::Unquoted)?;
    if is_assignment_without_value(&pieces) && lexer.eat("(") {
        let elements = lexer.nested(read_array)?;
        pieces.push(Piece::Array(elements));
        let trailing = read_pieces(lexer, Until::Blank, Quoting::Unquoted)?;
        if !trailing.is_empty() {
            return Err(AMBIGUOUS);
        }
    }
    if lexer.at == start {
        return Err("a word is missing");
    }
    Ok(Word { written: lexer.text_since(start), pieces })
}

/// Whether the pieces are `name=` or `name+=`, which an array may follow.
fn is_assignment_without_value(pieces: &[Piece]) -> bool {
    let [Piece::Bare(text)] = pieces else { return false };
    text.strip_suffix('=').is_some_and(|name| is_name(name.trim_end_matches('+')))
}

fn read_array(lexer: &mut Lexer) -> Result<Vec<Word>, Error> {
    let mut elements = Vec::new();
    loop {
        lexer.spend(cost::TOKEN)?;
        lexer.skip_blanks()?;
        match lexer.peek() {
            Some(')') => {
                lexer.at += 1;
                return Ok(elements);
            }
            Some('\n') => lexer.at += 1,
            Some('#') => lexer.skip_comment(),
            Some('[') => return Err("it has an array with subscripts, which can run code"),
            _ => elements.push(read_word(lexer)?),
        }
    }
}

pub fn read_pieces(lexer: &mut Lexer, until: Until, quoting: Quoting) -> Result<Vec<Piece>, Error> {
    let mut pieces = Vec::new();
    let mut open_pairs = 0_usize;
    loop {
        if quoting == Quoting::Unquoted && lexer.at_process_substitution() {
            lexer.at += "<(".len();
            let script = tokens::read_script(lexer, ScriptEnd::Parenthesis)?;
            pieces.push(Piece::Process(script));
            continue;
        }
        let Some(letter) = lexer.peek() else {
            return match until {
                Until::Blank | Until::End => Ok(pieces),
                Until::Quote => Err(OPEN_QUOTE),
                Until::Brace | Until::Closing(..) => Err("a bracket is not closed"),
            };
        };
        match (until, letter) {
            (Until::Blank, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
            | (Until::Quote, '"')
            | (Until::Brace, '}') => return Ok(pieces),
            (Until::Closing(_, closing), _) if letter == closing && open_pairs == 0 => return Ok(pieces),
            (Until::Closing(_, closing), _) if letter == closing => open_pairs -= 1,
            (Until::Closing(opening, _), _) if letter == opening => open_pairs += 1,
            _ => {}
        }
        lexer.at += letter.len_utf8();

        let count_before = pieces.len();
        read_after(letter, lexer, &mut pieces, until, quoting)?;
        let price = if pieces.len() > count_before { cost::PIECE } else { 1 };
        lexer.spend(price)?;
    }
}

/// Reads the rest of whatever `letter` starts, and adds it to the pieces.
fn read_after(
    letter: char,
    lexer: &mut Lexer,
    pieces: &mut Vec<Piece>,
    until: Until,
    quoting: Quoting,
) -> Result<(), Error> {
    match letter {
        HOLE => pieces.push(Piece::Hole),
        '\\' => read_escape(lexer, pieces, until, quoting),
        '\'' if !matches!(until, Until::Quote | Until::End) => pieces.push(read_single_quotes(lexer, quoting)?),
        '"' if until != Until::End => pieces.extend(read_double_quotes(lexer)?),
        '`' => pieces.push(read_backquotes(lexer, until, quoting)?),
        '$' => match read_dollar(lexer, until, quoting)? {
            Some(piece) => pieces.push(piece),
            None => push_letter(pieces, '$', quoting),
        },
        _ => push_letter(pieces, letter, quoting),
    }
    Ok(())
}

/// Adds to the last piece if that is quoted alike.
fn push_letter(pieces: &mut Vec<Piece>, letter: char, quoting: Quoting) {
    match (pieces.last_mut(), quoting) {
        (Some(Piece::Quoted(text)), Quoting::Quoted) | (Some(Piece::Bare(text)), Quoting::Unquoted) => {
            text.push(letter)
        }
        (_, Quoting::Quoted) => pieces.push(Piece::Quoted(letter.into())),
        (_, Quoting::Unquoted) => pieces.push(Piece::Bare(letter.into())),
    }
}

fn read_escape(lexer: &mut Lexer, pieces: &mut Vec<Piece>, until: Until, quoting: Quoting) {
    match lexer.next_letter() {
        Some('\n') => {}
        Some(HOLE) => pieces.push(Piece::Hole),
        Some(letter) => {
            let is_special = match letter {
                '$' | '`' | '\\' => true,
                '}' => until == Until::Brace,
                '"' => until != Until::End,
                _ => false,
            };
            // Inside quotes, a backslash before an ordinary character stands for itself.
            if quoting == Quoting::Quoted && !is_special {
                push_letter(pieces, '\\', Quoting::Quoted);
            }
            push_letter(pieces, letter, Quoting::Quoted);
        }
        None => push_letter(pieces, '\\', Quoting::Quoted),
    }
}

fn read_single_quotes(lexer: &mut Lexer, around: Quoting) -> Result<Piece, Error> {
    let (inside, _) = lexer.rest().split_once('\'').ok_or(OPEN_QUOTE)?;
    lexer.at += inside.len() + 1;
    if inside.contains(HOLE) {
        return Ok(Piece::Hole);
    }
    if around == Quoting::Unquoted {
        return Ok(Piece::Quoted(inside.to_owned()));
    }
    // In arithmetic, and in `"${name:-…}"`, single quotes group text but do not stop expansions.
    if inside.contains(['$', '`', '\\', '"', '}', ')', '(', ']']) {
        return Err(AMBIGUOUS);
    }
    Ok(Piece::Hole)
}

fn read_double_quotes(lexer: &mut Lexer) -> Result<Vec<Piece>, Error> {
    let mut inside = lexer.nested(|lexer| read_pieces(lexer, Until::Quote, Quoting::Quoted))?;
    lexer.at += 1;
    // Empty quotes still make a word.
    if inside.is_empty() {
        inside.push(Piece::Quoted(String::new()));
    }
    Ok(inside)
}

fn read_backquotes(lexer: &mut Lexer, until: Until, quoting: Quoting) -> Result<Piece, Error> {
    let mut text = String::new();
    loop {
        match lexer.next_letter().ok_or(OPEN_QUOTE)? {
            '`' => break,
            '\\' => match lexer.next_letter().ok_or(OPEN_QUOTE)? {
                '\n' => {}
                letter @ ('$' | '`' | '\\') => text.push(letter),
                '"' if until == Until::Quote => text.push('"'),
                '"' if quoting == Quoting::Quoted => return Err(AMBIGUOUS),
                letter => text.extend(['\\', letter]),
            },
            letter => text.push(letter),
        }
    }
    let script = tokens::read_script(&mut lexer.inner(&text), ScriptEnd::EndOfText)?;
    Ok(Piece::Command { script, quoting })
}

/// The inside of `((…))`. Reads nothing if the parentheses turn out to be two subshells.
pub fn read_double_parentheses(lexer: &mut Lexer) -> Result<Option<Vec<Piece>>, Error> {
    let start = lexer.at;
    let comments_before = lexer.comments.len();
    if !lexer.eat("((") {
        return Ok(None);
    }
    let pieces = lexer.nested(|lexer| read_pieces(lexer, Until::Closing('(', ')'), Quoting::Quoted))?;
    if lexer.eat("))") {
        return Ok(Some(pieces));
    }
    if lexer.rest().starts_with(")\\\n") {
        return Err(AMBIGUOUS);
    }
    lexer.at = start;
    lexer.comments.truncate(comments_before);
    Ok(None)
}

fn read_brackets(lexer: &mut Lexer) -> Result<Vec<Piece>, Error> {
    let pieces = lexer.nested(|lexer| read_pieces(lexer, Until::Closing('[', ']'), Quoting::Quoted))?;
    lexer.at += 1;
    Ok(pieces)
}

/// What follows a `$`, or `None` if it is only a dollar sign.
fn read_dollar(lexer: &mut Lexer, until: Until, quoting: Quoting) -> Result<Option<Piece>, Error> {
    let is_unquoted = quoting == Quoting::Unquoted;
    let piece = if let Some(pieces) = read_double_parentheses(lexer)? {
        Piece::Arithmetic(pieces)
    } else if lexer.eat("(") {
        let script = tokens::read_script(lexer, ScriptEnd::Parenthesis)?;
        Piece::Command { script, quoting }
    } else if lexer.eat("[") {
        Piece::Arithmetic(read_brackets(lexer)?)
    } else if lexer.eat("{") {
        let parameter = lexer.nested(|lexer| read_braced_parameter(lexer, quoting))?;
        Piece::Parameter { parameter: Box::new(parameter), quoting }
    } else if is_unquoted && lexer.eat("'") {
        c_strings::read(lexer)?
    } else if is_unquoted && lexer.rest().starts_with('"') {
        Piece::Quoted(String::new())
    } else {
        return read_unbraced_parameter(lexer, until, quoting);
    };
    Ok(Some(piece))
}

fn read_unbraced_parameter(lexer: &mut Lexer, until: Until, quoting: Quoting) -> Result<Option<Piece>, Error> {
    let name = read_name(lexer);
    // A continued line or a brace expansion can join a name together.
    let name_may_go_on = match lexer.rest().as_bytes() {
        [b'\\', b'\n', next, ..] => !next.is_ascii_whitespace(),
        [b'{', ..] => quoting == Quoting::Unquoted,
        [b',' | b'}', ..] => name.is_empty() && until == Until::Blank,
        _ => name.is_empty() && zsh::is_expansion(lexer.rest()),
    };
    if name_may_go_on {
        return Err(AMBIGUOUS);
    }
    if name.is_empty() {
        return Ok(None);
    }
    let zsh_suffix = zsh::suffix(&name, lexer.rest());
    let parameter = Parameter { name, zsh_suffix, ..Parameter::default() };
    Ok(Some(Piece::Parameter { parameter: Box::new(parameter), quoting }))
}

fn read_name(lexer: &mut Lexer) -> String {
    let rest = lexer.rest();
    let length = match rest.bytes().next() {
        Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => 1,
        _ => rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    };
    lexer.at += length;
    rest[..length].to_owned()
}

/// Only in braces may the number of an argument have several digits.
fn read_braced_name(lexer: &mut Lexer) -> String {
    let digit_count = lexer.rest().bytes().take_while(u8::is_ascii_digit).count();
    if digit_count == 0 {
        return read_name(lexer);
    }
    let start = lexer.at;
    lexer.at += digit_count;
    lexer.text_since(start)
}

fn read_braced_parameter(lexer: &mut Lexer, quoting: Quoting) -> Result<Parameter, Error> {
    let has_prefix = matches!(lexer.rest().as_bytes(), [b'#' | b'!', next, ..] if *next != b'}');
    let prefix = if has_prefix { lexer.next_letter() } else { None };
    let name = read_braced_name(lexer);
    let subscript = if lexer.eat("[") { Some(read_brackets(lexer)?) } else { None };
    let operator = lexer.eat_any(&PARAMETER_OPERATORS).unwrap_or_default();
    // The offset in `${name:offset}` is arithmetic, which is read as if it were quoted.
    let operand_quoting = if operator == ":" { Quoting::Quoted } else { quoting };
    let operand = read_pieces(lexer, Until::Brace, operand_quoting)?;
    lexer.at += 1;

    let has_stray_text = operator.is_empty() && !operand.is_empty();
    if name.is_empty() || has_stray_text {
        return Err(BAD_EXPANSION);
    }
    let parameter = Parameter { prefix, name, subscript, operator, operand, ..Parameter::default() };
    if zsh::acts_in_braces(&parameter, quoting) {
        return Err(AMBIGUOUS);
    }
    Ok(parameter)
}
