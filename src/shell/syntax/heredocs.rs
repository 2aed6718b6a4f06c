//! Reads the body of a heredoc.

use super::lexer::Lexer;
use super::tokens::ScriptEnd;
use super::words::{self, Until};
use super::{AMBIGUOUS, Error, Piece, Quoting, Redirect, Word};

/// Reads the lines up to the delimiter, which is the redirect's target.
pub fn read_body(lexer: &mut Lexer, redirect: &Redirect, script_end: ScriptEnd) -> Result<Vec<Piece>, Error> {
    let delimiter = delimiter_text(&redirect.target)?;
    let strips_tabs = redirect.operator == "<<-";
    // Any quote in the delimiter makes the body literal.
    let expands = redirect.target.bare().is_some();

    let mut body = String::new();
    while !lexer.rest().is_empty() {
        let line = if expands { read_continued_line(lexer) } else { read_line(lexer).to_owned() };
        let line = if strips_tabs { line.trim_start_matches('\t') } else { &line };
        if line == delimiter {
            break;
        }
        // Some versions of bash let `EOF)` end both the heredoc and the substitution.
        let may_end_both = script_end == ScriptEnd::Parenthesis
            && line.strip_prefix(&delimiter).is_some_and(|rest| rest.contains(')'));
        if may_end_both {
            return Err(AMBIGUOUS);
        }
        body.push_str(line);
        body.push('\n');
    }

    if !expands {
        return Ok(vec![Piece::Quoted(body)]);
    }
    words::read_pieces(&mut lexer.inner(&body), Until::End, Quoting::Quoted)
}

fn delimiter_text(word: &Word) -> Result<String, Error> {
    let mut delimiter = String::new();
    for piece in &word.pieces {
        match piece {
            Piece::Bare(text) | Piece::Quoted(text) if !word.written.contains('$') => delimiter.push_str(text),
            _ => return Err(AMBIGUOUS),
        }
    }
    Ok(delimiter)
}

/// Reads a line with its line end, and returns it without.
fn read_line<'a>(lexer: &mut Lexer<'a>) -> &'a str {
    let line = lexer.rest().split('\n').next().unwrap_or_default();
    lexer.at += line.len();
    lexer.eat("\n");
    line
}

/// Reads a line, and joins the next one to it for as long as a backslash escapes the line end.
fn read_continued_line(lexer: &mut Lexer) -> String {
    let mut joined = String::new();
    loop {
        let start = lexer.at;
        let line = read_line(lexer);
        joined.push_str(line);

        let has_line_end = lexer.at > start + line.len();
        let backslashes = line.bytes().rev().take_while(|byte| *byte == b'\\').count();
        let is_continued = has_line_end && backslashes % 2 == 1;
        if !is_continued {
            return joined;
        }
        joined.pop();
    }
}
