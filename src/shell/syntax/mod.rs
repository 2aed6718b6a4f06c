//! Parses shell text into a tree.
//!
//! `brush-parser` supplies the grammar. Its tokenizer and word parser are left out: they backtrack exponentially on
//! nested expansions, and lose their place in a heredoc inside `$(…)`, which is how agents write commit messages.

mod c_strings;
mod grammar;
mod heredocs;
mod lexer;
mod tokens;
mod words;
mod zsh;

use std::rc::Rc;

use self::lexer::Lexer;
use self::tokens::ScriptEnd;
use super::budget::Budget;

/// Why a text cannot be parsed.
pub type Error = &'static str;

const TOO_DEEP: Error = "it is nested too deeply to work out";
const AMBIGUOUS: Error = "shells differ on what it means";
const OPEN_QUOTE: Error = "a quote is not closed";

#[derive(Debug)]
pub enum Node {
    Simple {
        words: Vec<Rc<Word>>,
        redirects: Vec<Rc<Redirect>>,
    },
    Sequence(Vec<Node>),
    Chain(Box<Node>, Vec<(Link, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    Subshell(Box<Node>),
    /// Conditions with their bodies, and the `else`.
    If(Vec<(Node, Node)>, Option<Box<Node>>),
    /// `while`, `until` and the arithmetic `for`.
    Loop {
        condition: Box<Node>,
        body: Box<Node>,
    },
    For {
        name: String,
        values: Option<Vec<Rc<Word>>>,
        body: Box<Node>,
    },
    Case {
        words: Vec<Rc<Word>>,
        arms: Vec<Node>,
    },
    /// The words between `[[` and `]]`.
    Test(Vec<Rc<Word>>),
    Arithmetic(Rc<Word>),
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected(Box<Node>, Vec<Rc<Redirect>>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    And,
    Or,
}

#[derive(Debug)]
pub struct Word {
    pub written: String,
    pub pieces: Vec<Piece>,
}

impl Word {
    /// The text, if it has no quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Bare(text)] => Some(text),
            _ => None,
        }
    }

    /// The variable that the word assigns to, if it is `name=…` or `name+=…`.
    pub fn assignment(&self) -> Option<Assignment<'_>> {
        let Some(Piece::Bare(start)) = self.pieces.first() else { return None };
        let (target, _) = start.split_once('=')?;
        let name = target.strip_suffix('+').unwrap_or(target);
        is_name(name).then_some(Assignment { name, appends: target.ends_with('+') })
    }
}

/// The left side of `name=…` or `name+=…`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Assignment<'a> {
    pub name: &'a str,
    pub appends: bool,
}

/// Whether text stands in double quotes, or is read as if it did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Quoted,
    Unquoted,
}

#[derive(Debug)]
pub enum Piece {
    /// Unquoted, so braces, `~` and globs count.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoting: Quoting,
    },
    Command {
        script: Node,
        quoting: Quoting,
    },
    /// `<(…)` or `>(…)`.
    Process(Node),
    Arithmetic(Vec<Piece>),
    Array(Vec<Word>),
    /// Text that an outer command fills in, and that is not known.
    Hole,
}

/// `$name`, or `${` prefix name `[`subscript`]` operator operand `}`.
#[derive(Debug, Default)]
pub struct Parameter {
    pub prefix: Option<char>,
    pub name: String,
    pub subscript: Option<Vec<Piece>>,
    pub operator: &'static str,
    pub operand: Vec<Piece>,
    pub zsh_suffix: ZshSuffix,
}

impl Parameter {
    /// Which argument it is, as for `$1`.
    pub fn position(&self) -> Option<usize> {
        self.name.parse().ok().filter(|position| *position > 0)
    }

    /// Whether it is `$*` or a numbered argument, which are taken from `$@`.
    pub fn is_taken_from_arguments(&self) -> bool {
        self.name == "*" || self.position().is_some()
    }

    /// The name of the variable that holds its value.
    pub fn variable(&self) -> &str {
        if self.is_taken_from_arguments() { "@" } else { &self.name }
    }
}

/// What zsh makes of the text after a `$name` without braces. To bash that text is plain.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum ZshSuffix {
    #[default]
    None,
    /// It picks out part of the value, as `[2,5]` and `:t` do.
    Reshapes,
    /// It is arithmetic that may name a variable, as in `[i]` and `:F:i:h`.
    Evaluates,
}

#[derive(Debug)]
pub struct Redirect {
    pub written: String,
    pub descriptor: Option<u32>,
    pub operator: &'static str,
    /// For a heredoc, its body.
    pub target: Word,
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn parse(text: &str, budget: &Budget) -> Result<Node, Error> {
    let mut lexer = Lexer::new(text, budget);
    tokens::read_script(&mut lexer, ScriptEnd::EndOfText)
}

/// The command without its comments. From the point where it stops making sense, text is kept as it is.
pub fn strip_comments(command: &str) -> String {
    let budget = Budget::new();
    let mut lexer = Lexer::new(command, &budget);
    // The comments found before an error are comments all the same.
    drop(tokens::read_tokens(&mut lexer, ScriptEnd::EndOfText));
    let mut kept = String::with_capacity(command.len());
    let mut from = 0;
    for comment in lexer.comments {
        let before = &command[from..comment.start];
        let trimmed = before.trim_end_matches([' ', '\t']);
        // Without its space, a backslash would join this line to the next.
        let needs_space = trimmed.ends_with('\\');
        kept.push_str(if needs_space { before } else { trimmed });
        from = comment.end;
    }
    kept.push_str(&command[from..]);
    kept.trim().to_owned()
}
