//! Cuts a command line into statements, without comments or the scaffolding around what does the work.
//!
//! This only shapes what the model is shown, so it is rough, and takes any text. No verdict rests on it.

use std::sync::LazyLock;
use std::{fmt, mem};

use regex::Regex;

use super::comments;
use crate::shell;

/// Matches one token of a command line. A match with none of the named groups is a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?sx)
        <<-?\ *['"\\]?(?<heredoc>\w+)['"]?
        | (?<ignored> \d*>&[\d-] | (?:&|\d*)>>?\ */dev/null | 2>>?\ *[^\s;|&]+ | \\\n )
        | (?<end> && | \|\| | [;\n] | &(?:\s|$) | [$<]\( | ` | -(?:exec|execdir|ok)\s )
        | (?<pipe> \|&? )
        | (?<write> >>?\ *[^\s;|&]+ )
        | (?: "(?:\\.|[^"\\])*" | '[^']*' | \\[^\n] | \$[^\s;|&<>()'"\\`] | [^\s;|&<>()'"\\`$] )+"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Words that run whatever follows them.
const WRAPPERS: &str = "sudo env time timeout nohup nice exec command xargs npx bunx uvx do then else if while ! {";
/// Programs that run whatever follows their subcommand `run` or `exec`.
const RUNNERS: &str = "uv poetry pipenv pdm hatch bundle pipx";
/// Programs that say nothing of a line's effect when they stand alone or end a pipeline.
const INCIDENTAL_PROGRAMS: &str = "cd pushd popd export set source . sleep true exit echo printf for done fi } [ [[ \
    pwd ls cat head tail grep rg jq sort uniq wc cut tr awk column less";

#[derive(Debug, Default, Clone)]
pub struct Statement {
    /// A command after any that only feed it, each with its program first.
    pub stages: Vec<Vec<Argument>>,
    /// How its output goes to a file, if it does.
    pub redirect: Option<Redirect>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Redirect {
    Overwrite,
    Append,
}

impl Redirect {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Overwrite => ">",
            Self::Append => ">>",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Argument {
    /// The text without its outer quotes.
    pub text: String,
    /// It is quoted code or prose, or a here-document.
    pub is_passage: bool,
}

impl Argument {
    fn from_word(word: &str) -> Self {
        let text = match shlex::split(word) {
            Some(unquoted) => unquoted.join(" "),
            None => word.to_owned(),
        };
        let is_passage = text.contains([' ', '\n', '(', '{', ';']);
        Self { text, is_passage }
    }
}

/// Whether `word` is in a list that has spaces between its words.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub fn statements(command: &str) -> Vec<Statement> {
    let without_comments = shell::strip_comments(command);
    let mut statements = Vec::new();
    for mut pipeline in Splitter::new(&without_comments).split() {
        pipeline.tidy();
        statements.extend(pipeline.cut_pipeline());
    }
    let any_does_work = statements.iter().any(|statement| !statement.is_incidental());
    if any_does_work {
        statements.retain(|statement| !statement.is_incidental());
    }
    statements
}

/// Goes through the tokens of a command line, and makes a statement of each whole pipeline.
#[derive(Default)]
struct Splitter<'a> {
    command: &'a str,
    position: usize,
    /// Where the bodies of the current line's here-documents end, if it has any.
    heredocs_end: Option<usize>,
    finished: Vec<Statement>,
    statement: Statement,
    stage: Vec<Argument>,
}

impl<'a> Splitter<'a> {
    fn new(command: &'a str) -> Self {
        Self { command, ..Self::default() }
    }

    fn split(mut self) -> Vec<Statement> {
        while let Some(token) = TOKEN.captures_at(self.command, self.position) {
            let text = token.get_match().as_str();
            self.position = token.get_match().end();
            if let Some(tag) = token.name("heredoc") {
                self.add_heredoc(tag.as_str());
            } else if token.name("end").is_some() {
                self.end_statement();
                if text.ends_with('\n') {
                    self.skip_heredocs();
                }
            } else if token.name("pipe").is_some() {
                self.end_stage();
            } else if token.name("write").is_some() {
                let redirect = if text.starts_with(">>") { Redirect::Append } else { Redirect::Overwrite };
                self.statement.redirect = Some(redirect);
            } else if token.name("ignored").is_none() {
                self.add_word(text);
            }
        }
        self.end_statement();
        self.finished
    }

    /// Adds one argument, or two for `--flag=value`.
    fn add_word(&mut self, word: &str) {
        match word.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") => {
                self.stage.push(Argument::from_word(flag));
                self.stage.push(Argument::from_word(value));
            }
            _ => self.stage.push(Argument::from_word(word)),
        }
    }

    /// Adds the body of a here-document, which follows this line and any earlier bodies, as an argument.
    fn add_heredoc(&mut self, tag: &str) {
        let start = self.heredocs_end.unwrap_or_else(|| self.start_of_next_line());
        let mut end = start;
        let mut text = String::new();
        for line in self.command[start..].split_inclusive('\n') {
            end += line.len();
            if line.trim() == tag {
                break;
            }
            text.push_str(line);
        }
        self.heredocs_end = Some(end);
        self.stage.push(Argument { text, is_passage: true });
    }

    fn start_of_next_line(&self) -> usize {
        match self.command[self.position..].find('\n') {
            Some(newline) => self.position + newline + 1,
            None => self.command.len(),
        }
    }

    fn skip_heredocs(&mut self) {
        if let Some(end) = self.heredocs_end.take() {
            self.position = self.position.max(end);
        }
    }

    fn end_stage(&mut self) {
        let stage = mem::take(&mut self.stage);
        self.statement.stages.push(stage);
    }

    fn end_statement(&mut self) {
        self.end_stage();
        let statement = mem::take(&mut self.statement);
        self.finished.push(statement);
    }
}

impl Statement {
    /// Removes wrappers, the comments in inline code, and the stages that are then empty.
    fn tidy(&mut self) {
        // Any word of the pipeline may name the language of the code in it.
        let words: Vec<String> = self.stages.iter().flatten().map(|argument| argument.text.clone()).collect();
        for stage in &mut self.stages {
            stage.drain(..wrapper_length(stage));
            for passage in stage.iter_mut().filter(|argument| argument.is_passage) {
                passage.text = comments::strip(&passage.text, words.iter().map(String::as_str));
            }
        }
        self.stages.retain(|stage| !stage.is_empty());
    }

    /// Each program that does work gets a statement, along with any `echo` or `cat` that feeds it.
    fn cut_pipeline(self) -> Vec<Self> {
        let mut statements = Vec::new();
        for stages in self.stages.split_inclusive(|stage| !runs_incidental_program(stage)) {
            statements.push(Self { stages: stages.to_vec(), redirect: None });
        }
        if let Some(last) = statements.last_mut() {
            last.redirect = self.redirect;
        }
        statements
    }

    fn is_incidental(&self) -> bool {
        self.redirect.is_none() && self.stages.iter().all(|stage| runs_incidental_program(stage))
    }
}

fn runs_incidental_program(stage: &[Argument]) -> bool {
    is_among(INCIDENTAL_PROGRAMS, &stage[0].text)
}

/// How many arguments come before the program that does the work.
fn wrapper_length(stage: &[Argument]) -> usize {
    let mut count = 0;
    while let Some(Argument { text, .. }) = stage.get(count) {
        let next_is_run = stage.get(count + 1).is_some_and(|next| is_among("run exec", &next.text));
        let is_assignment = text.contains('=');
        let is_wrapper_option = count > 0 && text.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        if next_is_run && is_among(RUNNERS, text) {
            count += 2;
        } else if is_among(WRAPPERS, text) || is_assignment || is_wrapper_option {
            count += 1;
        } else {
            break;
        }
    }
    count
}

impl fmt::Display for Statement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut stages = Vec::new();
        for stage in &self.stages {
            let arguments: Vec<String> = stage.iter().map(Argument::to_string).collect();
            stages.push(arguments.join(" "));
        }
        formatter.write_str(&stages.join(" | "))?;
        if let Some(redirect) = self.redirect {
            write!(formatter, " {} file", redirect.symbol())?;
        }
        Ok(())
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_passage { write!(formatter, "\"{}\"", self.text) } else { formatter.write_str(&self.text) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_what_does_the_work_is_left() {
        for (command, expected) in [
            ("cd app && A=1 sudo -E acme users list 2>&1 | head -5", &["acme users list"][..]),
            ("acme list; timeout 9 acme drop \\\n --all >/dev/null &", &["acme list", "acme drop --all"]),
            ("uv run acme dump > a.json", &["acme dump > file"]),
            ("echo 'DROP TABLE t; -- reads' | psql", &["echo \"DROP TABLE t;\" | psql"]),
            ("python - <<'E' | tail\n# reads\nrm(a); b\nE\nacme sync", &["python - \"rm(a); b\"", "acme sync"]),
            ("mongosh --eval='db.a.drop() // reads'", &["mongosh --eval \"db.a.drop()\""]),
            ("acme ids | xargs -n 1 acme drop", &["acme ids", "acme drop"]),
            ("acme show $(acme wipe $A)", &["acme show", "acme wipe $A"]),
            ("find . -exec acme wipe +", &["find .", "acme wipe +"]),
            ("ls -l", &["ls -l"]),
            (" ", &[]),
        ] {
            assert_eq!(statements(command).iter().map(Statement::to_string).collect::<Vec<_>>(), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn every_stage_of_any_text_has_a_program(command in r#"(<<E|E|é|sudo|--a=|[ \n'"\\|&;<>()#a$`])*"#) {
            for statement in statements(&command) {
                prop_assert!(statement.stages.iter().all(|stage| !stage.is_empty()));
                prop_assert!(super::super::words::outline(&statement, &|_| false).words.len() < 150);
            }
        }
    }
}
