//! Splits shell text into words, operators and redirects.

use std::rc::Rc;

use super::lexer::Lexer;
use super::{AMBIGUOUS, Error, Node, Redirect, Word, grammar, heredocs, words};
use crate::shell::budget::cost;

const OPERATORS: [&str; 12] = [";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "(", ")", "\n"];
const REDIRECTS: [&str; 12] = ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];
/// The word after one of these starts a command.
const COMMAND_KEYWORDS: [&str; 10] = ["if", "elif", "while", "until", "then", "else", "do", "!", "{", "time"];
const MAX_DESCRIPTOR_DIGITS: usize = 3;

pub enum Token {
    Word(Rc<Word>),
    Operator(&'static str),
    Redirect(Rc<Redirect>),
    /// `((…))`.
    Arithmetic(Rc<Word>),
}

impl Token {
    pub fn bare(&self) -> Option<&str> {
        match self {
            Self::Word(word) => word.bare(),
            _ => None,
        }
    }

    fn precedes_command(&self) -> bool {
        matches!(self, Self::Operator(_)) || self.bare().is_some_and(|word| COMMAND_KEYWORDS.contains(&word))
    }
}

/// What ends a script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScriptEnd {
    EndOfText,
    /// The `)` that closes a substitution.
    Parenthesis,
}

/// A construct in which a `)` does not close the substitution around it.
#[derive(PartialEq, Eq)]
enum Construct {
    Subshell,
    Case,
}

pub fn read_script(lexer: &mut Lexer, end: ScriptEnd) -> Result<Node, Error> {
    let tokens = lexer.nested(|lexer| read_tokens(lexer, end))?;
    grammar::tree(&tokens, lexer.budget)
}

pub fn read_tokens(lexer: &mut Lexer, end: ScriptEnd) -> Result<Vec<Token>, Error> {
    let mut reader = TokenReader { lexer, tokens: Vec::new(), heredocs: Vec::new(), open: Vec::new(), in_test: false };
    reader.read_to(end)?;
    Ok(reader.tokens)
}

/// Gathers the tokens of one script.
struct TokenReader<'l, 'a> {
    lexer: &'l mut Lexer<'a>,
    tokens: Vec<Token>,
    /// The positions in `tokens` of the heredocs whose bodies start on the next line.
    heredocs: Vec<usize>,
    /// This is only a guess. A wrong one ends a substitution in the wrong place, and the grammar then refuses it.
    open: Vec<Construct>,
    /// Between `[[` and `]]`, `<` and `>` compare and `((` is not arithmetic.
    in_test: bool,
}

impl TokenReader<'_, '_> {
    fn read_to(&mut self, end: ScriptEnd) -> Result<(), Error> {
        loop {
            self.lexer.skip_blanks()?;
            self.lexer.spend(cost::TOKEN)?;
            if self.lexer.rest().is_empty() {
                self.read_heredoc_bodies(ScriptEnd::EndOfText)?;
                return match end {
                    ScriptEnd::EndOfText => Ok(()),
                    ScriptEnd::Parenthesis => Err("a parenthesis is not closed"),
                };
            }

            if self.lexer.rest().starts_with('#') {
                if self.in_test {
                    return Err(AMBIGUOUS);
                }
                self.lexer.skip_comment();
            } else if let Some(redirect) = self.read_redirect()? {
                self.add_redirect(redirect);
            } else if let Some(expression) = self.read_arithmetic_command()? {
                self.tokens.push(Token::Arithmetic(Rc::new(expression)));
            } else if let Some(operator) = self.read_operator() {
                let ends_script = operator == ")" && end == ScriptEnd::Parenthesis && self.open.is_empty();
                if ends_script {
                    return if self.heredocs.is_empty() { Ok(()) } else { Err(AMBIGUOUS) };
                }
                self.add_operator(operator, end)?;
            } else {
                let word = words::read_word(self.lexer)?;
                self.add_word(word);
            }
        }
    }

    fn add_redirect(&mut self, redirect: Redirect) {
        if matches!(redirect.operator, "<<" | "<<-") {
            self.heredocs.push(self.tokens.len());
            self.lexer.waiting_heredocs += 1;
        }
        self.tokens.push(Token::Redirect(Rc::new(redirect)));
    }

    fn add_operator(&mut self, operator: &'static str, end: ScriptEnd) -> Result<(), Error> {
        match operator {
            "(" => self.open.push(Construct::Subshell),
            ")" => self.close(Construct::Subshell),
            "\n" => self.read_heredoc_bodies(end)?,
            _ => {}
        }
        self.tokens.push(Token::Operator(operator));
        Ok(())
    }

    fn add_word(&mut self, word: Word) {
        let starts_command = self.tokens.last().is_none_or(Token::precedes_command);
        match word.bare() {
            Some("case") if starts_command => self.open.push(Construct::Case),
            Some("esac") if starts_command => self.close(Construct::Case),
            Some("[[") if starts_command => self.in_test = true,
            Some("]]") => self.in_test = false,
            _ => {}
        }
        self.tokens.push(Token::Word(Rc::new(word)));
    }

    fn close(&mut self, construct: Construct) {
        if self.open.last() == Some(&construct) {
            self.open.pop();
        }
    }

    fn read_operator(&mut self) -> Option<&'static str> {
        if let Some(operator) = self.lexer.eat_any(&OPERATORS) {
            return Some(operator);
        }
        let may_compare = self.in_test && !self.lexer.at_process_substitution();
        if may_compare { self.lexer.eat_any(&["<", ">"]) } else { None }
    }

    fn read_arithmetic_command(&mut self) -> Result<Option<Word>, Error> {
        if self.in_test {
            return Ok(None);
        }
        let start = self.lexer.at;
        let pieces = words::read_double_parentheses(self.lexer)?;
        Ok(pieces.map(|pieces| Word { written: self.lexer.text_since(start), pieces }))
    }

    /// Reads nothing unless a redirect comes next.
    fn read_redirect(&mut self) -> Result<Option<Redirect>, Error> {
        let lexer = &mut *self.lexer;
        let start = lexer.at;
        let digit_count = lexer.rest().bytes().take_while(u8::is_ascii_digit).count();
        let digits = &lexer.rest()[..digit_count];
        lexer.at += digit_count;

        let is_number_before_ampersand = !digits.is_empty() && lexer.rest().starts_with('&');
        let may_be_redirect = !self.in_test && !lexer.at_process_substitution() && !is_number_before_ampersand;
        let operator = if may_be_redirect { lexer.eat_any(&REDIRECTS) } else { None };
        let Some(operator) = operator else {
            lexer.at = start;
            return Ok(None);
        };

        // `{name}>file` assigns to a variable, and zsh reads `12>file` as an argument and a redirect.
        let has_leading_zero = digits.len() > 1 && digits.starts_with('0');
        if has_leading_zero || digits.len() > MAX_DESCRIPTOR_DIGITS || ends_with_braced_name(&lexer.text[..start]) {
            return Err(AMBIGUOUS);
        }
        lexer.skip_blanks()?;
        if lexer.rest().starts_with('#') {
            return Err("a redirect has no target");
        }
        let target = words::read_word(lexer)?;
        let descriptor = digits.parse().ok();
        Ok(Some(Redirect { written: lexer.text_since(start), descriptor, operator, target }))
    }

    fn read_heredoc_bodies(&mut self, end: ScriptEnd) -> Result<(), Error> {
        let enclosing_command_waits = self.lexer.waiting_heredocs > self.heredocs.len();
        if enclosing_command_waits {
            return Err(AMBIGUOUS);
        }
        self.lexer.waiting_heredocs = 0;
        for index in self.heredocs.drain(..) {
            if let Token::Redirect(redirect) = &mut self.tokens[index]
                && let Some(redirect) = Rc::get_mut(redirect)
            {
                redirect.target.pieces = heredocs::read_body(self.lexer, redirect, end)?;
            }
        }
        Ok(())
    }
}

/// Whether the text ends with `{name}` or `{name[…]}`.
fn ends_with_braced_name(text: &str) -> bool {
    let Some(inside) = text.strip_suffix('}') else { return false };
    if inside.ends_with(']') {
        return true;
    }
    let before_name = inside.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let has_name = before_name.len() < inside.len();
    has_name && before_name.ends_with('{') && !before_name.ends_with("${")
}
