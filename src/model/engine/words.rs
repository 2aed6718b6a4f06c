//! Breaks a statement into plain words, each with the part that it plays.
//!
//! The names of roles and places and the wording of traits are hashed, so changing one means training the head again.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::statements::{Argument, Redirect, Statement, is_among};

const MAX_WORDS: usize = 48;
const MAX_WORD_BYTES: usize = 24;
/// Subcommands and kinds of file are counted only this far.
const MAX_SUBCOMMANDS: u8 = 3;
const MAX_FILE_KINDS: usize = 2;
const INTERPRETERS: &str = "python python3 node bash sh zsh ruby perl php tsx ts-node deno bun pwsh Rscript";
/// Flags whose value is written for people.
const PROSE_FLAGS: &str = "-m -b -t -s --message --title --body --description --text --subject --comment --reason";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Each verb, and whether it is one that deletes.
static VERBS: LazyLock<BTreeMap<&str, bool>> = LazyLock::new(|| {
    let mut verbs = BTreeMap::new();
    for line in include_str!("../../../model/verbs.txt").lines() {
        if line.starts_with('#') {
            continue;
        }
        // A line has the name of a class, and then verbs of that class.
        let deletes = line.starts_with('D');
        for verb in line.split(' ').skip(1) {
            verbs.insert(verb, deletes);
        }
    }
    verbs
});
/// Matches one word of a name such as `dropUsers` or `list-users`.
static PIECE: LazyLock<Regex> = LazyLock::new(|| regex("[A-Z]?[a-z]+|[A-Z]+"));
/// Matches the extension of a file's name.
static EXTENSION: LazyLock<Regex> = LazyLock::new(|| regex(r"\.([A-Za-z][a-z0-9]{0,3}|parquet|sqlite)$"));
/// Matches a name in code, and notes whether it opens a statement and whether it is called.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?<opens>(?:^|[;"'])\s*)?(?<name>[A-Za-z_][\w-]*)(?<called>\()?"#));

/// The roles are in the order in which words are kept when there are too many.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Program,
    Script,
    /// A plain argument that is not a flag's value, with how many came before it.
    Subcommand(u8),
    Flag,
    /// In code, a name that is called.
    Call,
    /// In code, a word in capitals or one that opens a statement.
    Keyword,
    Value,
    Code,
    Path,
    Prose,
}

/// Where a word stands in a name such as `list-users`, or else where it came from.
#[derive(Debug, Clone, Copy)]
pub enum Place {
    Alone,
    First,
    Inner,
    Last,
    /// It is a verb that was found at the start of another word.
    Prefix,
    /// It is a verb that was found at the end of another word.
    Suffix,
    /// It stands for a redirect.
    Redirect(Redirect),
}

impl Place {
    /// The place of the word at `index` in a name of `count` words.
    fn in_name(index: usize, count: usize) -> Self {
        if count == 1 {
            Self::Alone
        } else if index == 0 {
            Self::First
        } else if index + 1 == count {
            Self::Last
        } else {
            Self::Inner
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Alone => "alone",
            Self::First => "first",
            Self::Inner => "inner",
            Self::Last => "last",
            Self::Prefix => "prefix",
            Self::Suffix => "suffix",
            Self::Redirect(redirect) => redirect.symbol(),
        }
    }
}

#[derive(Debug)]
pub struct Word {
    pub text: String,
    pub role: Role,
    pub place: Place,
    /// The word before it.
    pub after: String,
}

#[derive(Debug, Default)]
pub struct Outline {
    pub words: Vec<Word>,
    /// Facts about the statement as a whole.
    pub traits: Vec<String>,
    /// A verb that deletes is among the words, or could be among those left out.
    pub may_delete: bool,
}

pub fn outline(statement: &Statement, is_english: &dyn Fn(&str) -> bool) -> Outline {
    let mut outline = Outline::default();
    for stage in &statement.stages {
        outline.add_stage(stage);
    }
    if let Some(redirect) = statement.redirect {
        outline.add_redirect(redirect);
    }
    outline.remove_repeats();
    outline.words.sort_by_key(|word| word.role);

    let loses_verbs = outline.words.get(MAX_WORDS).is_some_and(|first_lost| may_be_verb(first_lost.role));
    outline.may_delete = loses_verbs || outline.words.iter().any(is_deleting_verb);
    outline.words.truncate(MAX_WORDS);

    let mut hidden_verbs = Vec::new();
    for word in &outline.words {
        if may_be_verb(word.role) && !is_english(&word.text) {
            hidden_verbs.extend(verbs_within(word));
        }
    }
    outline.words.extend(hidden_verbs);
    outline
}

/// Whether the verb of a statement is likely to have this role.
fn may_be_verb(role: Role) -> bool {
    role <= Role::Keyword
}

fn is_deleting_verb(word: &Word) -> bool {
    if matches!(word.role, Role::Path | Role::Prose) {
        return false;
    }
    VERBS.get(word.text.as_str()) == Some(&true)
}

/// The longest known verb at each end of a word such as `dropdb` or `userdel`.
fn verbs_within(word: &Word) -> Vec<Word> {
    let shorter_verbs = || VERBS.keys().copied().filter(|verb| verb.len() < word.text.len());
    let prefix = shorter_verbs().filter(|verb| word.text.starts_with(verb)).max_by_key(|verb| verb.len());
    let suffix = shorter_verbs().filter(|verb| word.text.ends_with(verb)).max_by_key(|verb| verb.len());
    let mut verbs = Vec::new();
    for (verb, place) in [(prefix, Place::Prefix), (suffix, Place::Suffix)] {
        if let Some(verb) = verb {
            verbs.push(Word { text: verb.to_owned(), role: word.role, place, after: String::new() });
        }
    }
    verbs
}

impl Outline {
    fn add_stage(&mut self, stage: &[Argument]) {
        let start = script_index(stage).unwrap_or(0);
        let stage = &stage[start..];
        self.add_program(&stage[0].text);

        let mut subcommands = 0;
        let mut extensions = HashSet::new();
        for (previous, argument) in stage.iter().zip(&stage[1..]) {
            let text = &argument.text;
            let follows_flag = is_flag(&previous.text);
            if argument.is_passage && is_among(PROSE_FLAGS, &previous.text) {
                self.add(text, Role::Prose);
            } else if argument.is_passage {
                self.add_code(text);
            } else if is_flag(text) {
                self.traits.push(format!("flag {text}"));
                self.add(text, Role::Flag);
            } else if looks_like_path(text) {
                if let Some(extension) = EXTENSION.find(text) {
                    extensions.insert(extension.as_str());
                }
                let flag = if follows_flag { previous.text.as_str() } else { "" };
                self.traits.push(format!("path after {flag}"));
                self.add(file_name(text), Role::Path);
            } else if follows_flag {
                self.add(text, Role::Value);
            } else if PIECE.is_match(text) {
                self.add(text, Role::Subcommand(subcommands));
                subcommands = MAX_SUBCOMMANDS.min(subcommands + 1);
            }
        }
        self.traits.push(format!("{subcommands} subcommands"));
        self.traits.push(format!("{} kinds of file", extensions.len().min(MAX_FILE_KINDS)));
    }

    fn add_program(&mut self, program: &str) {
        let role = if program.contains(['/', '.']) { Role::Script } else { Role::Program };
        let stem = EXTENSION.replace(file_name(program), "");
        self.add(&stem, role);
    }

    fn add_code(&mut self, code: &str) {
        self.traits.push("code".into());
        for found in NAME.captures_iter(code) {
            let name = &found["name"];
            let opens_statement = found.name("opens").is_some();
            let is_in_capitals = !name.contains(char::is_lowercase);
            let role = if found.name("called").is_some() {
                Role::Call
            } else if opens_statement || is_in_capitals {
                Role::Keyword
            } else {
                Role::Code
            };
            self.add(name, role);
        }
    }

    /// A redirect is added as a word, so that it can take attention from a verb that only reads.
    fn add_redirect(&mut self, redirect: Redirect) {
        let verb = match redirect {
            Redirect::Overwrite => "save",
            Redirect::Append => "amend",
        };
        self.words.push(Word {
            text: verb.into(),
            role: Role::Flag,
            place: Place::Redirect(redirect),
            after: redirect.symbol().into(),
        });
    }

    /// Adds each word of a name.
    fn add(&mut self, name: &str, role: Role) {
        let pieces: Vec<&str> = PIECE.find_iter(name).map(|piece| piece.as_str()).collect();
        for (index, piece) in pieces.iter().enumerate() {
            let place = Place::in_name(index, pieces.len());
            let after = self.words.last().map(|word| word.text.clone()).unwrap_or_default();
            let length = piece.len().min(MAX_WORD_BYTES);
            let text = piece[..length].to_ascii_lowercase();
            self.words.push(Word { text, role, place, after });
        }
    }

    /// Keeps only the first of the words that have the same text and role.
    fn remove_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.words.retain(|word| seen.insert((word.text.clone(), word.role)));
    }
}

fn is_flag(text: &str) -> bool {
    text.starts_with('-')
}

/// Addresses, assignments and variables count as paths too.
fn looks_like_path(text: &str) -> bool {
    text.contains(['/', '=', '@', '$']) || EXTENSION.is_match(text)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Where the script or module is, if the program is only its interpreter.
fn script_index(stage: &[Argument]) -> Option<usize> {
    if !is_among(INTERPRETERS, file_name(&stage[0].text)) {
        return None;
    }
    let is_operand = |argument: &Argument| !is_flag(&argument.text) && argument.text != "run";
    let index = (1..stage.len()).find(|index| is_operand(&stage[*index]))?;
    let operand = &stage[index];
    if operand.is_passage {
        return None;
    }
    let is_script = EXTENSION.is_match(&operand.text);
    let is_module = stage[index - 1].text == "-m";
    if is_script || is_module { Some(index) } else { None }
}

#[cfg(test)]
mod tests {
    use super::super::statements::statements;
    use super::*;

    fn words(command: &str) -> Vec<String> {
        let outline = outline(&statements(command)[0], &|word| word != "userdel");
        outline.words.iter().map(|word| format!("{} {:?}", word.text, word.role)).collect()
    }

    #[test]
    fn names_fall_into_words_with_their_roles() {
        assert_eq!(
            words("python3 -u bin/dropUsers.py --env qa"),
            ["drop Script", "users Script", "env Flag", "qa Value"]
        );
        assert_eq!(words("acme db:wipe -m 'a'\\ b")[..3], ["acme Program", "db Subcommand(0)", "wipe Subcommand(0)"]);
        assert_eq!(
            words("userdel settings"),
            ["userdel Program", "settings Subcommand(0)", "use Program", "del Program"]
        );
        assert_eq!(words("x 'import os; os.remove(f)'")[1..3], ["remove Call", "import Keyword"]);
    }

    #[test]
    fn a_call_at_the_end_of_long_code_is_kept() {
        let filler: String = ('a'..='z').flat_map(|a| ('a'..='z').map(move |b| format!("{a}{b} = 1\n"))).collect();
        assert!(words(&format!("python -c '{filler}rmtree(a)'")).contains(&"rmtree Call".to_owned()));
    }
}
