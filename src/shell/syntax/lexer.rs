//! Keeps the position in shell text while it is read, and limits how deeply the reading may nest.

use std::ops::Range;

use super::{AMBIGUOUS, Error, TOO_DEEP};
use crate::shell::budget::{Budget, TOO_MUCH};

const MAX_DEPTH: usize = 40;

pub struct Lexer<'a> {
    pub text: &'a str,
    /// The offset of the first byte that has not been read.
    pub at: usize,
    pub comments: Vec<Range<usize>>,
    pub budget: &'a Budget,
    /// How many heredocs still wait for their bodies, counting those of enclosing commands.
    pub waiting_heredocs: usize,
    depth: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, budget: &'a Budget) -> Self {
        Self { text, at: 0, comments: Vec::new(), budget, waiting_heredocs: 0, depth: 0 }
    }

    /// A lexer for text taken out of this one's, such as a heredoc's body.
    pub fn inner<'b>(&'b self, text: &'b str) -> Lexer<'b> {
        Lexer { depth: self.depth + 1, ..Lexer::new(text, self.budget) }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The text that has been read since the offset `start`.
    pub fn text_since(&self, start: usize) -> String {
        self.text[start..self.at].to_owned()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn next_letter(&mut self) -> Option<char> {
        let letter = self.peek()?;
        self.at += letter.len_utf8();
        Some(letter)
    }

    /// Reads `expected` if it comes next, and says whether it did.
    pub fn eat(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        if is_next {
            self.at += expected.len();
        }
        is_next
    }

    /// Reads the first of the choices that comes next.
    pub fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    pub fn spend(&self, units: usize) -> Result<(), Error> {
        if self.budget.spend(units) { Ok(()) } else { Err(TOO_MUCH) }
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            let follows_parenthesis = self.text[..self.at].ends_with('(');
            if follows_parenthesis && self.rest().starts_with("\\\n") {
                return Err(AMBIGUOUS);
            }
            if self.eat_any(&[" ", "\t", "\\\n"]).is_none() {
                return Ok(());
            }
        }
    }

    pub fn skip_comment(&mut self) {
        let length = self.rest().find('\n').unwrap_or(self.rest().len());
        let end = self.at + length;
        self.comments.push(self.at..end);
        self.at = end;
    }

    pub fn at_process_substitution(&self) -> bool {
        matches!(self.rest().as_bytes(), [b'<' | b'>', b'(', ..])
    }
}
