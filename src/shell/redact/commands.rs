//! Finds the text that a shell command writes into a secret file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::places::{Holds, Links, Places};
use super::{contents, sed};
use crate::text::mask::script::{Command, Feed, Feeds, HOLE, Kind, Script, Setting, Word, is_variable_name};
use crate::text::mask::value::inert_start;
use crate::text::mask::vocabulary::{FILTERS, is_interpreter};
use crate::text::mask::words;

/// A file is looked for from this many of the folders that the command has been in.
const MAX_FOLDERS: usize = 4;
/// Each file costs a look at the disk. Past this many, the rest are taken for secret scripts.
const MAX_FILES: usize = 256;
/// A word with variables is followed to this many paths.
const MAX_SPELLINGS: usize = 16;
const COPIERS: &[&str] = &["mv", "cp", "install", "scp", "rsync", "ln"];
/// Programs that run no file that they are given. Any other may.
const INERT: &[&str] = &[
    "echo", "printf", "cat", "tee", "sponge", "dd", "base64", "sed", "gsed", "jq", "yq", "grep", "head", "tail", "wc",
    "ls", "cd", "mkdir", "touch", "chmod", "chown", "rm", "test", "[", "true", "for",
];

pub fn secrets(script: &Script, places: Places) -> Vec<Range<usize>> {
    let mut finder = Finder::new(script, places);
    for (index, command) in script.commands.iter().enumerate() {
        finder.follow_folder(command);
        if !script.redefines(command) {
            finder.examine(index, command);
        }
    }
    finder.unread_text();
    let folder = finder.folders.pop().unwrap_or_default();
    let mut found = finder.found;
    found.extend(script.find_in_nested(|nested| secrets(nested, Places { cwd: &folder, ..places })));
    found
}

struct Finder<'s> {
    script: &'s Script<'s>,
    feeds: Feeds<'s>,
    assignments: HashMap<&'s str, Vec<&'s Word>>,
    /// The latest is last. A `cd` may fail or be in a subshell, so the earlier ones still count.
    folders: Vec<PathBuf>,
    /// Whether the script may have a subshell or a pipe, in which a `cd` ends early.
    may_fork: bool,
    /// Where the call starts.
    cwd: PathBuf,
    links: Links,
    loops: HashMap<&'s str, &'s [Word]>,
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
    fn new(script: &'s Script<'s>, places: Places) -> Self {
        Self {
            script,
            feeds: Feeds::new(script),
            assignments: script.assignments(),
            folders: vec![places.cwd.to_owned()],
            may_fork: script.text.contains(['(', '|']),
            cwd: places.cwd.to_owned(),
            links: places.links,
            loops: loops(script),
            other_names: other_names(script),
            run_files: run_files(script),
            standing_outputs: &[],
            known: HashMap::new(),
            found: Vec::new(),
        }
    }

    fn follow_folder(&mut self, command: &Command) {
        let ("cd" | "pushd", [_, .., folder]) = (command.program(), command.invocation()) else { return };
        let folder = self.paths_of(folder).pop().unwrap_or_default();
        let entered = match self.folders.last() {
            Some(current) if !folder.starts_with('~') && current.as_os_str().len() < 4096 => current.join(folder),
            _ => folder.into(),
        };
        // With no subshell and no pipe, what follows a `cd` is meant for its folder.
        if !self.may_fork {
            self.folders.clear();
        }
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
            Holds::Secrets if is_shown_elsewhere => Holds::SecretsOrCommands,
            holds => holds,
        };
        if holds != Holds::NoSecrets {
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
            holds = self.what_they_hold(&edited_files(arguments));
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
            Holds::SecretsOrCommands => contents::assigned_values(text),
            Holds::Data | Holds::NoSecrets => contents::secrets(text, holds),
        };
        for value in values {
            self.found.extend(word.places_of(part.start + value.start..part.start + value.end));
        }
    }

    /// What the same text is when it goes to all of these files.
    fn what_they_hold(&mut self, files: &[&Word]) -> Holds {
        let files = files.iter().filter(|file| file.value != "/dev/null");
        common(files.map(|file| self.what_it_holds(file)))
    }

    fn what_it_holds(&mut self, file: &Word) -> Holds {
        let mut holds = self.look_up_word(file);
        let other = self.other_names.get(file.value.as_str()).copied().filter(|_| !is_secret(holds));
        // The file is in use under its own name too, so what is written there may be anything.
        if other.is_some_and(|other| is_secret(self.look_up_word(other))) {
            holds = Holds::SecretsOrCommands;
        }
        let is_run = |path: &String| self.run_files.contains(path.rsplit('/').next().unwrap_or_default());
        let may_be_run = self.run_files.contains("*") || self.paths_of(file).iter().any(is_run);
        match holds {
            Holds::Secrets if may_be_run => Holds::SecretsOrCommands,
            Holds::Data if may_be_run => Holds::NoSecrets,
            holds => holds,
        }
    }

    fn look_up_word(&mut self, file: &Word) -> Holds {
        common(self.paths_of(file).into_iter().map(|path| self.look_up(path)))
    }

    fn look_up(&mut self, path: String) -> Holds {
        let mut kinds = Vec::new();
        for folder in &self.folders {
            let path = if path.starts_with('~') { path.clone() } else { folder.join(&path).to_string_lossy().into() };
            if self.known.len() == MAX_FILES && !self.known.contains_key(&path) {
                return Holds::SecretsOrCommands;
            }
            let places = Places { cwd: &self.cwd, links: self.links };
            kinds.push(*self.known.entry(path).or_insert_with_key(|path| places.what_it_holds(path)));
        }
        common(kinds.into_iter())
    }

    /// Each path that a word may name, with the variables that the script sets. What is not known becomes `_`.
    fn paths_of(&self, word: &Word) -> Vec<String> {
        let mut variables = word.variables(self.script.text);
        let mut paths = vec![String::new()];
        for piece in word.pieces.iter().take(64) {
            let texts = match piece.kind {
                Kind::Expansion => self.values_of(variables.next().flatten().unwrap_or_default()),
                _ => vec![&word.value[piece.value.clone()]],
            };
            let longer = paths.iter().flat_map(|start| texts.iter().map(move |text| format!("{start}{text}")));
            paths = longer.take(MAX_SPELLINGS).collect();
        }
        let mut paths: Vec<String> =
            paths.iter().map(|path| path.trim_start_matches("of=").replace(HOLE, "_")).collect();
        // There may be more, and those may be any file.
        paths.extend((paths.len() == MAX_SPELLINGS).then(|| "_".to_owned()));
        paths
    }

    /// What the script assigns to a variable, or a loop gives it.
    fn values_of(&self, name: &str) -> Vec<&'s str> {
        let assigned = self.assignments.get(name).into_iter().flatten().map(|word| &word.value[name.len() + 1..]);
        let looped = self.loops.get(name).into_iter().copied().flatten().map(|word| word.value.as_str());
        let short = |value: &'s str| if value.len() < 4096 { value } else { "_" };
        let values: Vec<&str> = assigned.chain(looped).map(short).take(MAX_SPELLINGS).collect();
        match name {
            _ if !values.is_empty() => values,
            "HOME" => vec!["~"],
            _ => vec!["_"],
        }
    }
}

fn is_secret(holds: Holds) -> bool {
    matches!(holds, Holds::Secrets | Holds::SecretsOrCommands)
}

/// What a text is that may go to a file of any of these kinds.
fn common(kinds: impl Iterator<Item = Holds>) -> Holds {
    let kinds: Vec<Holds> = kinds.collect();
    match kinds.first() {
        Some(first) if kinds.iter().all(|kind| kind == first) => *first,
        _ if kinds.iter().copied().any(is_secret) => Holds::SecretsOrCommands,
        _ => Holds::NoSecrets,
    }
}

/// The operands of `sed -i` and its like, less their scripts.
fn edited_files(arguments: &[Word]) -> Vec<&Word> {
    let announces_script =
        |word: &Word| word.value.starts_with('-') && word.value.ends_with('e') && !word.value.starts_with("--in");
    let is_script = |index: usize| index > 0 && announces_script(&arguments[index - 1]);
    let is_operand =
        |(index, word): &(usize, &Word)| !word.value.is_empty() && !word.value.starts_with('-') && !is_script(*index);
    let operands = arguments.iter().enumerate().filter(is_operand).map(|(_, word)| word);
    operands.skip(usize::from(!arguments.iter().any(announces_script))).collect()
}

/// The items of each `for NAME in …`.
fn loops<'s>(script: &'s Script) -> HashMap<&'s str, &'s [Word]> {
    let header = |command: &'s Command| match command.words.as_slice() {
        [keyword, name, _, items @ ..] if keyword.value == "for" => Some((name.value.as_str(), items)),
        _ => None,
    };
    script.commands.iter().filter_map(header).collect()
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

/// The names in every command that could run a file, or hand its text on. `*` stands for any file.
fn run_files<'s>(script: &'s Script) -> HashSet<&'s str> {
    let is_inert = |command: &Command| {
        let is_editing_perl =
            command.program() == "perl" && command.words.iter().any(|word| word.value.starts_with("-p"));
        command.invocation().is_empty() || is_editing_perl || command.position_of(INERT).is_some()
    };
    let has_runner = !script.commands.iter().all(is_inert);
    let mut files = HashSet::new();
    for command in &script.commands {
        // `echo` and `tee` read no file, but what `cat` prints can reach a shell.
        let reads_files = command.position_of(&["echo", "printf", "tee", "sponge"]).is_none();
        let hands_on = command.piped_to.is_some() || command.setting != Setting::Plain || !command.outputs.is_empty();
        if is_inert(command) && !(has_runner && reads_files && hands_on) {
            continue;
        }
        let words = command.invocation();
        // A copy's last word is only written.
        let words = if command.position_of(COPIERS).is_some() { &words[..words.len() - 1] } else { words };
        for word in words.iter().chain(&command.sources) {
            let is_pattern = word.is_bare() && word.value.contains(['*', '?']);
            if is_pattern || word.value.contains(HOLE) {
                files.insert("*");
            }
            files.extend(word.value.split([' ', '/', ';', '<', '=']));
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
