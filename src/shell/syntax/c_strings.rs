//! Reads `$'…'`, in which backslashes escape as they do in C.

use super::lexer::Lexer;
use super::{Error, OPEN_QUOTE, Piece};
use crate::shell::names;
use crate::shell::value::HOLE;

const HEXADECIMAL: u32 = 16;
const OCTAL: u32 = 8;

/// Reads the inside and the closing quote.
pub fn read(lexer: &mut Lexer) -> Result<Piece, Error> {
    let mut text = String::new();
    loop {
        match lexer.next_letter().ok_or(OPEN_QUOTE)? {
            '\'' => break,
            '\\' => text.push(read_escape(lexer)?),
            letter => text.push(letter),
        }
    }
    // A NUL ends the string in bash, but not in zsh.
    if text.contains(HOLE) {
        return Ok(Piece::Hole);
    }
    Ok(Piece::Quoted(text))
}

/// The character that the text after a backslash stands for, or a hole if that is not certain.
fn read_escape(lexer: &mut Lexer) -> Result<char, Error> {
    let letter = match lexer.next_letter().ok_or(OPEN_QUOTE)? {
        'x' => read_code(lexer, HEXADECIMAL, 2).filter(char::is_ascii),
        'u' => read_code(lexer, HEXADECIMAL, 4),
        'U' => read_code(lexer, HEXADECIMAL, 8),
        '0'..='7' => {
            // The digit just read is the first of the code.
            lexer.at -= 1;
            read_code(lexer, OCTAL, 3).filter(char::is_ascii)
        }
        'a' => Some('\x07'),
        'b' => Some('\x08'),
        'e' | 'E' => Some('\x1b'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'v' => Some('\x0b'),
        itself @ ('\\' | '\'' | '"' | '?') => Some(itself),
        _ => None,
    };
    Ok(letter.filter(|letter| !names::is_reserved(*letter)).unwrap_or(HOLE))
}

fn read_code(lexer: &mut Lexer, radix: u32, max_digits: usize) -> Option<char> {
    let rest = lexer.rest();
    let length = rest.chars().take(max_digits).take_while(|digit| digit.is_digit(radix)).count();
    lexer.at += length;
    let code = u32::from_str_radix(&rest[..length], radix).ok()?;
    char::from_u32(code)
}
