//! Runs `brush-parser`'s grammar over our tokens. Its types stay in this file.

use std::rc::Rc;
use std::sync::Arc;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};
use brush_parser::{ParserOptions, SourcePosition, SourceSpan};

use super::tokens::Token;
use super::{Error, Link, Node, Piece, Redirect, TOO_DEEP, Word};
use crate::shell::budget::{Budget, TOO_MUCH, cost};

const INVALID: Error = "it is not valid bash";
/// Each of these can make the grammar recurse once.
const OPENERS: [&str; 9] = ["if", "while", "until", "for", "case", "{", "coproc", "!", "[["];
const KEYWORDS: [&str; 17] = [
    "then", "elif", "else", "fi", "do", "done", "in", "esac", "}", "]]", "function", "select", "time", "=", "==", "!=",
    "=~",
];
const MAX_OPENERS: usize = 500;
/// The length of the longest operator of a test, such as `-eq`.
const MAX_TEST_OPERATOR_BYTES: usize = 3;
/// How many tokens back the `[[` of an open test is looked for.
const MAX_TEST_TOKENS: usize = 100;

pub fn tree(tokens: &[Token], budget: &Budget) -> Result<Node, Error> {
    check_limits(tokens, budget)?;
    let outline = outline(tokens);
    let program = brush_parser::parse_tokens(&outline, &ParserOptions::default()).map_err(|_| INVALID)?;
    let items = program.complete_commands.iter().flat_map(|list| &list.0);
    TreeBuilder { tokens }.items(items)
}

/// Bounds the grammar's recursion and backtracking without trusting any guess at how the tokens nest.
fn check_limits(tokens: &[Token], budget: &Budget) -> Result<(), Error> {
    let mut openers = 0;
    // The last arm of a `case`, and an open group in a regex, are each parsed twice.
    let mut doublings = 0_u32;
    let mut in_regex = false;
    for token in tokens {
        match (token, token.bare()) {
            (Token::Operator("("), _) => {
                openers += 1;
                if in_regex {
                    doublings += 1;
                }
            }
            (_, Some("=~")) => in_regex = true,
            (_, Some("]]")) => in_regex = false,
            (_, Some(word)) if OPENERS.contains(&word) => {
                openers += 1;
                if word == "case" {
                    doublings += 1;
                }
            }
            _ => {}
        }
    }
    if openers >= MAX_OPENERS {
        return Err(TOO_DEEP);
    }
    let extra_passes = 2_usize.saturating_pow(doublings) - 1;
    let price_of_a_pass = tokens.len() * cost::TOKEN / 2;
    if !budget.spend(extra_passes.saturating_mul(price_of_a_pass)) {
        return Err(TOO_MUCH);
    }
    Ok(())
}

/// The grammar sees keywords and operators. All else is a stand-in, whose position is the index of our token.
fn outline(tokens: &[Token]) -> Vec<brush_parser::Token> {
    let mut outline = Vec::with_capacity(tokens.len());
    for (index, token) in tokens.iter().enumerate() {
        let position = Arc::new(SourcePosition { index, line: 1, column: 1 });
        let span = || SourceSpan { start: position.clone(), end: position.clone() };
        let word = |text: &str| brush_parser::Token::Word(text.to_owned(), span());
        let operator = |text: &str| brush_parser::Token::Operator(text.to_owned(), span());
        let previous = index.checked_sub(1).map(|before| &tokens[before]);
        match token {
            Token::Word(_) => {
                let keyword = token.bare().filter(|text| matters_to_grammar(text));
                outline.push(word(keyword.unwrap_or("-word")));
            }
            // The grammar would take `( (` for arithmetic.
            Token::Operator("(") if matches!(previous, Some(Token::Operator("("))) && !in_test(&tokens[..index]) => {
                outline.extend(["\n", "("].map(operator));
            }
            // The grammar would take `esac )` for one more pattern.
            Token::Operator(")") if previous.and_then(Token::bare) == Some("esac") => {
                outline.extend(["\n", ")"].map(operator))
            }
            Token::Operator(text) => outline.push(operator(text)),
            Token::Redirect(_) => outline.extend([operator(">"), word("-target")]),
            Token::Arithmetic(_) if previous.and_then(Token::bare) == Some("for") => {
                outline.extend(["(", "(", ";", ";", ")", ")"].map(operator));
            }
            Token::Arithmetic(_) => outline.push(word("-arithmetic")),
        }
    }
    outline
}

fn matters_to_grammar(word: &str) -> bool {
    let may_be_test_operator = word.len() <= MAX_TEST_OPERATOR_BYTES && word.starts_with('-');
    OPENERS.contains(&word) || KEYWORDS.contains(&word) || may_be_test_operator
}

/// Whether the tokens end inside `[[ … ]]`.
fn in_test(before: &[Token]) -> bool {
    let mut recent_words = before.iter().rev().take(MAX_TEST_TOKENS).filter_map(Token::bare);
    let last_bracket = recent_words.find(|word| matches!(*word, "[[" | "]]"));
    last_bracket == Some("[[")
}

/// Turns the grammar's tree into ours, with our tokens in place of their stand-ins.
struct TreeBuilder<'a> {
    tokens: &'a [Token],
}

impl TreeBuilder<'_> {
    fn token(&self, word: &ast::Word) -> Result<&Token, Error> {
        let span = word.loc.as_ref().ok_or(INVALID)?;
        self.tokens.get(span.start.index).ok_or(INVALID)
    }

    /// The token after the keyword that starts a clause.
    fn token_after_keyword(&self, clause: &SourceSpan) -> Result<&Token, Error> {
        self.tokens.get(clause.start.index + 1).ok_or(INVALID)
    }

    fn words<'w>(&self, words: impl IntoIterator<Item = &'w ast::Word>) -> Result<Vec<Rc<Word>>, Error> {
        words.into_iter().map(|word| self.word(word)).collect()
    }

    fn word(&self, word: &ast::Word) -> Result<Rc<Word>, Error> {
        match self.token(word)? {
            Token::Word(word) => Ok(word.clone()),
            _ => Err(INVALID),
        }
    }

    /// `|&` adds a redirect that has no token, and is seen as `2>&1`.
    fn redirect(&self, redirect: &ast::IoRedirect) -> Result<Rc<Redirect>, Error> {
        match redirect {
            ast::IoRedirect::File(_, _, ast::IoFileRedirectTarget::Filename(word)) => match self.token(word)? {
                Token::Redirect(redirect) => Ok(redirect.clone()),
                _ => Err(INVALID),
            },
            ast::IoRedirect::File(_, _, ast::IoFileRedirectTarget::Fd(1)) => {
                let target = Word { written: "1".into(), pieces: vec![Piece::Bare("1".into())] };
                Ok(Rc::new(Redirect { written: "|&".into(), descriptor: Some(2), operator: ">&", target }))
            }
            _ => Err(INVALID),
        }
    }

    fn list(&self, list: &ast::CompoundList) -> Result<Node, Error> {
        self.items(list.0.iter())
    }

    fn boxed_list(&self, list: &ast::CompoundList) -> Result<Box<Node>, Error> {
        self.list(list).map(Box::new)
    }

    fn items<'a>(&self, items: impl Iterator<Item = &'a ast::CompoundListItem>) -> Result<Node, Error> {
        let mut nodes = Vec::new();
        for ast::CompoundListItem(chain, separator) in items {
            let node = self.chain(chain)?;
            match separator {
                ast::SeparatorOperator::Async => nodes.push(Node::Subshell(Box::new(node))),
                ast::SeparatorOperator::Sequence => nodes.push(node),
            }
        }
        Ok(alone_or(nodes, Node::Sequence))
    }

    fn chain(&self, chain: &ast::AndOrList) -> Result<Node, Error> {
        let first = self.pipeline(&chain.first)?;
        let mut rest = Vec::new();
        for next in &chain.additional {
            match next {
                ast::AndOr::And(pipeline) => rest.push((Link::And, self.pipeline(pipeline)?)),
                ast::AndOr::Or(pipeline) => rest.push((Link::Or, self.pipeline(pipeline)?)),
            }
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Node::Chain(Box::new(first), rest))
    }

    fn pipeline(&self, pipeline: &ast::Pipeline) -> Result<Node, Error> {
        let commands = pipeline.seq.iter().map(|command| self.command(command)).collect::<Result<_, _>>()?;
        let node = alone_or(commands, Node::Pipeline);
        Ok(if pipeline.bang { Node::Not(Box::new(node)) } else { node })
    }

    fn command(&self, command: &ast::Command) -> Result<Node, Error> {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => self.redirected(self.compound(compound)?, redirects),
            ast::Command::Function(definition) => self.function(definition),
            ast::Command::ExtendedTest(test, redirects) => self.redirected(self.test(&test.loc)?, redirects),
        }
    }

    fn function(&self, definition: &ast::FunctionDefinition) -> Result<Node, Error> {
        let name = self.token(&definition.fname)?.bare().ok_or(INVALID)?;
        let ast::FunctionBody(commands, redirects) = &definition.body;
        let body = self.redirected(self.compound(commands)?, redirects)?;
        Ok(Node::Function { name: name.to_owned(), body: Rc::new(body) })
    }

    fn test(&self, brackets: &SourceSpan) -> Result<Node, Error> {
        let inside = self.tokens.get(brackets.start.index + 1..brackets.end.index).ok_or(INVALID)?;
        let mut words = Vec::new();
        for token in inside {
            match token {
                Token::Word(word) => words.push(word.clone()),
                Token::Operator(_) => {}
                Token::Redirect(_) | Token::Arithmetic(_) => return Err(INVALID),
            }
        }
        Ok(Node::Test(words))
    }

    fn redirected(&self, node: Node, redirects: &Option<ast::RedirectList>) -> Result<Node, Error> {
        let Some(redirects) = redirects else { return Ok(node) };
        let redirects = redirects.0.iter().map(|redirect| self.redirect(redirect)).collect::<Result<_, _>>()?;
        Ok(Node::Redirected(Box::new(node), redirects))
    }

    fn simple(&self, simple: &ast::SimpleCommand) -> Result<Node, Error> {
        let mut words = Vec::new();
        let mut redirects = Vec::new();
        let mut arithmetic = None;
        if let Some(name) = &simple.word_or_name {
            match self.token(name)? {
                Token::Word(name) => words.push(name.clone()),
                Token::Arithmetic(expression) => arithmetic = Some(expression.clone()),
                Token::Operator(_) | Token::Redirect(_) => return Err(INVALID),
            }
        }
        let prefix = simple.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = simple.suffix.iter().flat_map(|suffix| &suffix.0);
        for item in prefix.chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => redirects.push(self.redirect(redirect)?),
                Item::Word(word) if arithmetic.is_none() => words.push(self.word(word)?),
                _ => return Err(INVALID),
            }
        }
        Ok(match arithmetic {
            Some(expression) => Node::Redirected(Box::new(Node::Arithmetic(expression)), redirects),
            None => Node::Simple { words, redirects },
        })
    }

    fn compound(&self, compound: &Compound) -> Result<Node, Error> {
        match compound {
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => Ok(Node::Subshell(self.boxed_list(&subshell.list)?)),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                let condition = self.boxed_list(&clause.0)?;
                let body = self.boxed_list(&clause.1.list)?;
                Ok(Node::Loop { condition, body })
            }
            Compound::ArithmeticForClause(clause) => self.arithmetic_for(clause),
            Compound::ForClause(clause) => self.for_clause(clause),
            Compound::CaseClause(clause) => self.case_clause(clause),
            Compound::IfClause(clause) => self.if_clause(clause),
            Compound::Coprocess(_) => Err("it starts a coprocess, which is not followed"),
            Compound::Arithmetic(_) => Err(INVALID),
        }
    }

    fn arithmetic_for(&self, clause: &ast::ArithmeticForClauseCommand) -> Result<Node, Error> {
        let Token::Arithmetic(head) = self.token_after_keyword(&clause.loc)? else { return Err(INVALID) };
        let condition = Box::new(Node::Arithmetic(head.clone()));
        let body = self.boxed_list(&clause.body.list)?;
        Ok(Node::Loop { condition, body })
    }

    fn for_clause(&self, clause: &ast::ForClauseCommand) -> Result<Node, Error> {
        let name = self.token_after_keyword(&clause.loc)?.bare().ok_or(INVALID)?;
        let values = match &clause.values {
            Some(words) => Some(self.words(words)?),
            None => None,
        };
        let body = self.boxed_list(&clause.body.list)?;
        Ok(Node::For { name: name.to_owned(), values, body })
    }

    fn case_clause(&self, clause: &ast::CaseClauseCommand) -> Result<Node, Error> {
        let patterns = clause.cases.iter().flat_map(|arm| &arm.patterns);
        let words = self.words(std::iter::once(&clause.value).chain(patterns))?;
        let bodies = clause.cases.iter().filter_map(|arm| arm.cmd.as_ref());
        let arms = bodies.map(|body| self.list(body)).collect::<Result<_, _>>()?;
        Ok(Node::Case { words, arms })
    }

    fn if_clause(&self, clause: &ast::IfClauseCommand) -> Result<Node, Error> {
        let mut branches = vec![(self.list(&clause.condition)?, self.list(&clause.then)?)];
        let mut otherwise = None;
        for branch in clause.elses.iter().flatten() {
            match &branch.condition {
                Some(condition) => branches.push((self.list(condition)?, self.list(&branch.body)?)),
                None => otherwise = Some(self.boxed_list(&branch.body)?),
            }
        }
        Ok(Node::If(branches, otherwise))
    }
}

/// The node itself if there is only one, and otherwise what `combine` makes of them.
fn alone_or(mut nodes: Vec<Node>, combine: fn(Vec<Node>) -> Node) -> Node {
    if nodes.len() == 1 { nodes.remove(0) } else { combine(nodes) }
}
