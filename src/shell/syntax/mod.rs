//! Shell text to a tree.
//!
//! `brush-parser` supplies the grammar. Its tokenizer and word parser are left out: they backtrack exponentially on
//! nested expansions, and lose their place in a heredoc inside `$(…)`, which is how agents write commit messages.

mod grammar;
mod lexer;
mod words;
mod zsh;

use std::rc::Rc;

use self::lexer::Lexer;
use super::budget::Budget;

/// Why a text cannot be parsed.
pub type Error = &'static str;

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

    /// For `name=…` or `name+=…`: the name, and whether it appends.
    pub fn assigned_name(&self) -> Option<(&str, bool)> {
        let Some(Piece::Bare(start)) = self.pieces.first() else { return None };
        let (target, _) = start.split_once('=')?;
        let name = target.strip_suffix('+').unwrap_or(target);
        is_name(name).then_some((name, name.len() < target.len()))
    }
}

#[derive(Debug)]
pub enum Piece {
    /// Unquoted, so braces, `~` and globs count.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Command {
        script: Node,
        quoted: bool,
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
    Lexer::new(text, budget).script(false)
}

/// The command without its comments. From the point where it stops making sense, text is kept as it is.
pub fn strip_comments(command: &str) -> String {
    let budget = Budget::new();
    let mut lexer = Lexer::new(command, &budget);
    // The comments found before an error are comments all the same.
    drop(lexer.tokens(false));
    let mut kept = String::with_capacity(command.len());
    let mut from = 0;
    for comment in lexer.comments {
        let before = &command[from..comment.start];
        // Without its space, a backslash would join this line to the next.
        kept.push_str(
            Some(before.trim_end_matches([' ', '\t'])).filter(|rest| !rest.ends_with('\\')).unwrap_or(before),
        );
        from = comment.end;
    }
    kept.push_str(&command[from..]);
    kept.trim().to_owned()
}
