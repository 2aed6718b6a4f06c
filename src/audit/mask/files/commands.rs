//! Finds the text that a shell command writes into a secret file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::places::{self, Holds};
use super::{contents, sed};
use crate::audit::mask::script::{Command, Feed, Feeds, HOLE, Kind, Script, Setting, Word, is_variable_name};
use crate::audit::mask::value::inert_start;
use crate::audit::mask::vocabulary::{FILTERS, is_interpreter, is_shell};
use crate::audit::mask::words;

/// A file is looked for from this many of the folders that the command has been in.
const MAX_FOLDERS: usize = 4;
/// Each file costs a look at the disk. Past this many, the rest are taken for secret scripts.
const MAX_FILES: usize = 256;
const COPIERS: &[&str] = &["mv", "cp", "install", "scp", "rsync", "ln"];
/// Programs through which a file's text can get to a shell.
const CARRIERS: &[&str] = &["cat", "cp", "mv", "ln", "install", "head", "tail", "grep"];

pub fn secrets(script: &Script, cwd: &Path) -> Vec<Range<usize>> {
    let mut finder = Finder::new(script, cwd);
    for (index, command) in script.commands.iter().enumerate() {
        finder.follow_folder(command);
        if !script.redefines(command) {
            finder.examine(index, command);
        }
    }
    finder.unread_text();
    let folder = finder.folders.pop().unwrap_or_default();
    let mut found = finder.found;
    found.extend(script.find_in_nested(|nested| secrets(nested, &folder)));
    found
}

struct Finder<'s> {
    script: &'s Script<'s>,
    feeds: Feeds<'s>,
    assignments: HashMap<&'s str, Vec<&'s Word>>,
    /// The latest is last. A `cd` may fail or be in a subshell, so the earlier ones still count.
    folders: Vec<PathBuf>,
    /// For a file that is moved, copied or linked, the other end.
    other_names: HashMap<&'s str, &'s Word>,
    /// The names of the files that the script may run.
    run_files: HashSet<&'s str>,
    /// Where `exec` has sent the output of all later commands.
    standing_outputs: &'s [Word],
    known: HashMap<String, Holds>,
    found: Vec<Range<usize>>,
}

impl<'s> Finder<'s> {
    fn new(script: &'s Script<'s>, cwd: &Path) -> Self {
        Self {
            script,
            feeds: Feeds::new(script),
            assignments: script.assignments(),
            folders: vec![cwd.to_owned()],
            other_names: other_names(script),
            run_files: run_files(script),
            standing_outputs: &[],
            known: HashMap::new(),
            found: Vec::new(),
        }
    }

    fn follow_folder(&mut self, command: &Command) {
        let ("cd" | "pushd", [_, .., folder]) = (command.program(), command.invocation()) else { return };
        let folder = self.path_of(folder);
        let entered = match self.folders.last() {
            Some(current) if !folder.starts_with('~') && current.as_os_str().len() < 4096 => current.join(folder),
            _ => folder.into(),
        };
        if self.folders.len() == MAX_FOLDERS {
            self.folders.remove(1);
        }
        self.folders.push(entered);
    }

    fn examine(&mut self, index: usize, command: &'s Command) {
        if command.program() == "exec" && command.words.len() == 1 {
            self.standing_outputs = command.outputs.last().map_or(&[], std::slice::from_ref);
        }
        let is_unredirected = command.outputs.is_empty() && command.piped_to.is_none();
        let takes_standing = is_unredirected && command.setting == Setting::Plain;
        let outputs = if takes_standing { self.standing_outputs } else { &command.outputs };
        let mut files: Vec<&Word> = outputs.iter().collect();
        let is_shown_elsewhere = self.add_named_outputs(command, &mut files);
        let holds = match self.what_they_hold(&files) {
            Holds::Secrets if is_shown_elsewhere => Holds::SecretsAndCommands,
            holds => holds,
        };
        if holds != Holds::Anything {
            for feed in self.feeds.output_of(index) {
                self.take(&feed, holds);
            }
        }
        self.edits(command, holds);
        self.inline_code(command);
    }

    /// Adds the files that `tee` and `dd` write, and says whether their text also goes on to another command.
    fn add_named_outputs(&self, command: &'s Command, files: &mut Vec<&'s Word>) -> bool {
        let Some(program) = command.position_of(&["tee", "sponge", "dd"]) else { return false };
        let is_file = |word: &&Word| match command.words[program].file_name() {
            "dd" => word.value.starts_with("of="),
            _ => !word.value.starts_with('-'),
        };
        files.extend(command.words[program + 1..].iter().filter(is_file));
        let next = command.piped_to.and_then(|next| self.script.commands.get(next));
        let goes_on = next.is_some_and(|next| next.piped_to.is_some() || next.position_of(FILTERS).is_none());
        goes_on || command.setting != Setting::Plain
    }

    /// The scripts of `sed` and `perl -pe`, and the values given to `jq`, if what they make goes to a secret file.
    fn edits(&mut self, command: &'s Command, output: Holds) {
        let Some(program) = command.position_of(&["sed", "gsed", "perl", "jq", "yq"]) else { return };
        if command.first_runner().is_some_and(|runner| runner < program) {
            return;
        }
        let arguments = &command.words[program + 1..];
        let (options, operands): (Vec<_>, Vec<_>) = arguments.iter().partition(|word| word.value.starts_with('-'));
        let is_in_place = |option: &&Word| {
            let letters = option.value.split('.').next().unwrap_or_default();
            letters.starts_with("--in") || (!letters.starts_with("--") && letters.contains('i'))
        };
        let mut holds = output;
        if options.iter().any(is_in_place) {
            let files = operands.iter().skip(1).filter(|word| !word.value.contains('='));
            let mut kinds = files.map(|file| self.what_it_holds(file));
            holds = kinds.find(|kind| is_secret(*kind)).unwrap_or(output);
        }
        if !is_secret(holds) {
            return;
        }
        for word in operands {
            let texts = match command.words[program].file_name() {
                "jq" | "yq" => quoted_texts(&word.value),
                // Perl runs what a replacement interpolates.
                "perl" if word.value.contains("@{") || word.value.contains("${") || word.value.contains("?{") => {
                    continue;
                }
                "perl" if !word.value.starts_with('s') => continue,
                _ if word.is_bare() && !word.value.starts_with("s/") => continue,
                _ => sed::texts(&word.value),
            };
            for text in texts {
                self.take_part(word, text, holds);
            }
            self.take_variables(word, holds);
        }
    }

    /// Code must stay in sight. In code that names a secret file, only the value in each `NAME=value` is taken.
    fn inline_code(&mut self, command: &'s Command) {
        if !command.words.iter().any(|word| is_interpreter(word.file_name())) {
            return;
        }
        for code in command.words.iter().chain(&command.inputs).filter(|word| !word.is_bare()) {
            let values = values_in_code(&code.value);
            let is_path = |text: &&str| text.contains(['.', '/']) && !text.contains([' ', '\n', '(', ')', '=']);
            let mut paths = code.value.split(['"', '\'']).filter(is_path);
            if !values.is_empty() && paths.any(|path| is_secret(self.look_up(path.to_owned()))) {
                self.found.extend(values.into_iter().flat_map(|value| code.places_of(value)));
            }
        }
    }

    /// Text that cannot be followed is treated as code is, if it seems to write a secret file.
    fn unread_text(&mut self) {
        let start = self.script.unread;
        let text = &self.script.text[start..];
        let values = values_in_code(text);
        let signs = [">", "tee ", "tee -a "].into_iter().flat_map(|sign| text.match_indices(sign));
        let mut files = signs.filter_map(|(index, sign)| {
            let after = text[index + sign.len()..].trim_start_matches([' ', '"', '\'']);
            Some(inert_start(after)).filter(|file| file.contains(['.', '/']))
        });
        if !values.is_empty() && files.any(|file| is_secret(self.look_up(file.to_owned()))) {
            self.found.extend(values.into_iter().map(|value| start + value.start..start + value.end));
        }
    }

    fn take(&mut self, feed: &Feed, holds: Holds) {
        let parts = if holds == Holds::Secrets { feed.lines() } else { Vec::from_iter(Some(feed.text())) };
        for part in parts {
            self.take_part(feed.word, part, holds);
        }
        self.take_variables(feed.word, holds);
    }

    fn take_variables(&mut self, word: &Word, holds: Holds) {
        if holds == Holds::Secrets {
            for feed in self.feeds.variables_in(word) {
                self.found.extend(feed.word.places_of(feed.text()));
            }
        }
    }

    fn take_part(&mut self, word: &Word, part: Range<usize>, holds: Holds) {
        let text = &word.value[part.clone()];
        let values = match holds {
            Holds::Secrets => contents::in_line(text, 0..text.len()),
            Holds::SecretsAndCommands => contents::assigned_values(text),
            Holds::Data | Holds::Anything => contents::secrets(text, holds),
        };
        for value in values {
            self.found.extend(word.places_of(part.start + value.start..part.start + value.end));
        }
    }

    /// What the same text is when it goes to all of these files.
    fn what_they_hold(&mut self, files: &[&Word]) -> Holds {
        let files = files.iter().filter(|file| file.value != "/dev/null");
        let kinds: Vec<_> = files.map(|file| self.what_it_holds(file)).collect();
        match kinds.first() {
            Some(first) if kinds.iter().all(|kind| kind == first) => *first,
            _ if kinds.iter().copied().any(is_secret) => Holds::SecretsAndCommands,
            _ => Holds::Anything,
        }
    }

    fn what_it_holds(&mut self, file: &Word) -> Holds {
        let mut holds = self.look_up(self.path_of(file));
        if let Some(other) = self.other_names.get(file.value.as_str()).filter(|_| !is_secret(holds)) {
            holds = self.look_up(self.path_of(other));
        }
        let may_be_run = self.run_files.contains(file.file_name()) || self.run_files.contains("*");
        match holds {
            Holds::Secrets if may_be_run => Holds::SecretsAndCommands,
            Holds::Data if may_be_run => Holds::Anything,
            holds => holds,
        }
    }

    fn look_up(&mut self, path: String) -> Holds {
        let mut holds = Holds::Anything;
        for folder in &self.folders {
            let path = if path.starts_with('~') { path.clone() } else { folder.join(&path).to_string_lossy().into() };
            if self.known.len() == MAX_FILES && !self.known.contains_key(&path) {
                return Holds::SecretsAndCommands;
            }
            let cwd = &self.folders[0];
            holds = *self.known.entry(path).or_insert_with_key(|path| places::what_it_holds(path, cwd));
            if is_secret(holds) {
                break;
            }
        }
        holds
    }

    /// The path that a word names, with the variables that the script sets. What is not known becomes `_`.
    fn path_of(&self, word: &Word) -> String {
        let mut variables = word.variables(self.script.text);
        let mut path = String::new();
        for piece in word.pieces.iter().take(64) {
            if piece.kind != Kind::Expansion {
                path.push_str(&word.value[piece.value.clone()]);
                continue;
            }
            let name = variables.next().flatten().unwrap_or_default();
            match self.assignments.get(name).and_then(|words| words.last()) {
                Some(assignment) if assignment.value.len() < 4096 => path.push_str(&assignment.value[name.len() + 1..]),
                _ if name == "HOME" => path.push('~'),
                _ => path.push('_'),
            }
        }
        path.trim_start_matches("of=").replace(HOLE, "_")
    }
}

fn is_secret(holds: Holds) -> bool {
    matches!(holds, Holds::Secrets | Holds::SecretsAndCommands)
}

fn other_names<'s>(script: &'s Script) -> HashMap<&'s str, &'s Word> {
    let mut names = HashMap::new();
    for command in &script.commands {
        if let (Some(program), [.., source, target]) = (command.position_of(COPIERS), command.words.as_slice()) {
            let (written, other) =
                if command.words[program].file_name() == "ln" { (target, source) } else { (source, target) };
            names.insert(written.value.as_str(), other);
        }
    }
    names
}

/// `*` stands for any file, where a shell is given a pattern.
fn run_files<'s>(script: &'s Script) -> HashSet<&'s str> {
    let runs_files = |command: &Command| {
        let has_shell = command.words.iter().any(|word| is_shell(word.file_name()));
        has_shell || matches!(command.program(), "source" | "." | "eval" | "xargs" | "crontab")
    };
    let has_runner = script.commands.iter().any(runs_files);
    let mut files = HashSet::new();
    for command in &script.commands {
        let is_carrier = has_runner && CARRIERS.contains(&command.program());
        let operands = match command.program() {
            _ if runs_files(command) || is_carrier => usize::MAX,
            program if is_interpreter(program) || program == "sudo" => 2,
            _ => 1,
        };
        let sources = command.sources.iter().filter(|_| operands > 1);
        for word in command.invocation().iter().take(operands).chain(sources) {
            let is_pattern = word.is_bare() && word.value.contains(['*', '?']);
            if is_pattern && runs_files(command) {
                files.insert("*");
            }
            files.extend(word.value.split([' ', '/', ';', '<']));
        }
    }
    files
}

/// What stands between double quotes, as the strings of a `jq` filter do.
fn quoted_texts(filter: &str) -> Vec<Range<usize>> {
    let is_quote = |index: &usize| !filter[..*index].ends_with('\\');
    let quotes: Vec<usize> = filter.match_indices('"').map(|(index, _)| index).filter(is_quote).collect();
    quotes.as_chunks().0.iter().map(|[opening, closing]| opening + 1..*closing).collect()
}

/// The values in `"NAME=value"` and on lines of that form, as far as they cannot be code.
fn values_in_code(code: &str) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut done = 0;
    for word in words(code) {
        let name = code[word.clone()].trim_start_matches('n');
        let is_variable = is_variable_name(name) && !name.contains(char::is_lowercase);
        if word.start >= done && is_variable && code[word.end..].starts_with('=') {
            let start = word.end + 1;
            done = start + inert_start(&code[start..]).len();
            if done > start && !code[done..].starts_with('(') {
                values.push(start..done);
            }
        }
    }
    values
}
