//! Works out which files the words of a script name, and what those files hold.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::places::{FileKind, Links, Places};
use crate::text::mask::script::{Command, HOLE, Kind, Role, Script, Word};

/// A file is looked for from this many of the folders that the command has been in.
const MAX_FOLDERS: usize = 4;
/// Each file costs a look at the disk. Past this many, the rest are taken for secret scripts.
const MAX_FILES: usize = 256;
/// A word with variables is followed to this many paths.
const MAX_SPELLINGS: usize = 16;
/// A path is built from this many pieces of a word.
const MAX_PIECES: usize = 64;
/// A text of this length is too long to be a path.
const PATH_LIMIT: usize = 4096;
/// Stands in a path for whatever is not known.
const UNKNOWN: &str = "_";
/// Stands among the names of files for any file at all.
const ANY_FILE: &str = "*";
const COPIERS: &[&str] = &["mv", "cp", "install", "scp", "rsync", "ln"];
/// Programs that run no file that they are given. Any other may.
const RUNS_NO_FILES: &[&str] = &[
    "echo", "printf", "cat", "tee", "sponge", "dd", "base64", "sed", "gsed", "jq", "yq", "grep", "head", "tail", "wc",
    "ls", "cd", "mkdir", "touch", "chmod", "chown", "rm", "test", "[", "true", "for",
];

/// What a script shows about the files that it names. It must be told of each command in order, to follow `cd`.
pub struct ScriptFiles<'s> {
    text: &'s str,
    assignments: HashMap<&'s str, Vec<&'s Word>>,
    /// The items that each loop gives to its variable.
    loops: HashMap<&'s str, &'s [Word]>,
    /// The latest is last. A `cd` may fail or be in a subshell, so the earlier ones still count.
    folders: Vec<PathBuf>,
    /// Whether the script may have a subshell or a pipe, in which a `cd` ends early.
    may_fork: bool,
    /// Where the call starts.
    cwd: PathBuf,
    links: Links,
    /// For a file that is moved, copied or linked, the other end.
    other_names: HashMap<&'s str, &'s Word>,
    /// The names of the files that the script may run.
    run_files: HashSet<&'s str>,
    /// The paths that have been looked up already.
    known: HashMap<String, FileKind>,
}

impl<'s> ScriptFiles<'s> {
    pub fn new(script: &'s Script<'s>, places: Places) -> Self {
        Self {
            text: script.text,
            assignments: script.assignments(),
            loops: loops(script),
            folders: vec![places.cwd.to_owned()],
            may_fork: script.text.contains(['(', '|']),
            cwd: places.cwd.to_owned(),
            links: places.links,
            other_names: other_names(script),
            run_files: run_files(script),
            known: HashMap::new(),
        }
    }

    /// Notes the folder that a command enters, if it is a `cd`.
    pub fn follow_folder(&mut self, command: &Command) {
        if !matches!(command.program(), "cd" | "pushd") {
            return;
        }
        let [_, .., argument] = command.invocation() else { return };
        let folder = self.paths_of(argument).pop().unwrap_or_default();
        let entered = match self.folders.last() {
            Some(current) if !folder.starts_with('~') && current.as_os_str().len() < PATH_LIMIT => current.join(folder),
            _ => folder.into(),
        };
        // With no subshell and no pipe, what follows a `cd` is meant for its folder.
        if !self.may_fork {
            self.folders.clear();
        }
        // The first folder is where the call starts, so the one after it makes room.
        if self.folders.len() == MAX_FOLDERS {
            self.folders.remove(1);
        }
        self.folders.push(entered);
    }

    /// The folder that the script entered last.
    pub fn into_last_folder(mut self) -> PathBuf {
        self.folders.pop().unwrap_or_default()
    }

    /// How to treat a text that goes to all of these files.
    pub fn kind_of_all(&mut self, files: &[&Word]) -> FileKind {
        let mut kinds = Vec::new();
        for file in files {
            if file.value != "/dev/null" {
                kinds.push(self.kind_of(file));
            }
        }
        FileKind::common(&kinds)
    }

    /// What a file holds, given all else that the script does with it.
    fn kind_of(&mut self, file: &Word) -> FileKind {
        let mut kind = self.look_up_word(file);
        let other_name = self.other_names.get(file.value.as_str()).copied();
        if !kind.is_secret()
            && let Some(other_name) = other_name
            && self.look_up_word(other_name).is_secret()
        {
            // The file is in use under its own name too, so what is written there may be anything.
            kind = FileKind::SecretsOrCommands;
        }
        let may_be_run = self.may_be_run(file);
        match kind {
            FileKind::Secrets if may_be_run => FileKind::SecretsOrCommands,
            FileKind::Data if may_be_run => FileKind::NoSecrets,
            kind => kind,
        }
    }

    fn may_be_run(&self, file: &Word) -> bool {
        if self.run_files.contains(ANY_FILE) {
            return true;
        }
        self.paths_of(file).iter().any(|path| {
            let name = path.rsplit('/').next().unwrap_or_default();
            self.run_files.contains(name)
        })
    }

    fn look_up_word(&mut self, file: &Word) -> FileKind {
        let mut kinds = Vec::new();
        for path in self.paths_of(file) {
            kinds.push(self.look_up(&path));
        }
        FileKind::common(&kinds)
    }

    /// What the file at a path holds, from whichever folder the script is in.
    pub fn look_up(&mut self, path: &str) -> FileKind {
        let places = Places { cwd: &self.cwd, links: self.links };
        let mut kinds = Vec::new();
        for folder in &self.folders {
            let full_path =
                if path.starts_with('~') { path.to_owned() } else { folder.join(path).to_string_lossy().into_owned() };
            if self.known.len() == MAX_FILES && !self.known.contains_key(&full_path) {
                return FileKind::SecretsOrCommands;
            }
            let kind = self.known.entry(full_path).or_insert_with_key(|full_path| places.kind_of(full_path));
            kinds.push(*kind);
        }
        FileKind::common(&kinds)
    }

    /// Each path that a word may name, with the variables that the script sets.
    fn paths_of(&self, word: &Word) -> Vec<String> {
        let mut variables = word.variables(self.text);
        let mut paths = vec![String::new()];
        for piece in word.pieces.iter().take(MAX_PIECES) {
            let texts = if piece.kind == Kind::Expansion {
                let name = variables.next().flatten().unwrap_or_default();
                self.values_of(name)
            } else {
                vec![&word.value[piece.value.clone()]]
            };
            let longer = paths.iter().flat_map(|start| texts.iter().map(move |text| format!("{start}{text}")));
            paths = longer.take(MAX_SPELLINGS).collect();
        }
        for path in &mut paths {
            // `dd` names its file as `of=path`.
            *path = path.trim_start_matches("of=").replace(HOLE, UNKNOWN);
        }
        // There may be more, and those may be any file.
        if paths.len() == MAX_SPELLINGS {
            paths.push(UNKNOWN.to_owned());
        }
        paths
    }

    /// What the script assigns to a variable, or a loop gives it.
    fn values_of(&self, name: &str) -> Vec<&'s str> {
        let assignments = self.assignments.get(name).map(Vec::as_slice).unwrap_or_default();
        let assigned = assignments.iter().map(|word| &word.value[name.len() + 1..]);
        let loop_items = self.loops.get(name).copied().unwrap_or_default();
        let looped = loop_items.iter().map(|word| word.value.as_str());

        let mut values = Vec::new();
        for value in assigned.chain(looped).take(MAX_SPELLINGS) {
            values.push(if value.len() < PATH_LIMIT { value } else { UNKNOWN });
        }
        if values.is_empty() {
            values.push(if name == "HOME" { "~" } else { UNKNOWN });
        }
        values
    }
}

/// The items of each `for NAME in …`.
fn loops<'s>(script: &'s Script) -> HashMap<&'s str, &'s [Word]> {
    let mut loops = HashMap::new();
    for command in &script.commands {
        if let [keyword, name, _, items @ ..] = command.words.as_slice()
            && keyword.value == "for"
        {
            loops.insert(name.value.as_str(), items);
        }
    }
    loops
}

/// For each file, where else its text ends up: the target of a copy or a move, or the file that a link leads to.
fn other_names<'s>(script: &'s Script) -> HashMap<&'s str, &'s Word> {
    let mut names = HashMap::new();
    for command in &script.commands {
        let Some(program) = command.position_of(COPIERS) else { continue };
        let [.., source, target] = command.words.as_slice() else { continue };
        if command.words[program].file_name() == "ln" {
            names.insert(target.value.as_str(), source);
        } else {
            names.insert(source.value.as_str(), target);
        }
    }
    names
}

/// The names in every command that could run a file, or hand its text on to one that could.
fn run_files<'s>(script: &'s Script) -> HashSet<&'s str> {
    let has_runner = script.commands.iter().any(may_run_files);
    let mut files = HashSet::new();
    for command in &script.commands {
        let may_feed_runner = has_runner && hands_files_on(command);
        if !may_run_files(command) && !may_feed_runner {
            continue;
        }
        let mut words = command.invocation();
        // A copy's last word is only written.
        if command.position_of(COPIERS).is_some() {
            words = &words[..words.len() - 1];
        }
        for word in words.iter().chain(&command.sources) {
            let is_pattern = word.is_bare() && word.value.contains(['*', '?']);
            if is_pattern || word.value.contains(HOLE) {
                files.insert(ANY_FILE);
            }
            files.extend(word.value.split([' ', '/', ';', '<', '=']));
        }
    }
    files
}

fn may_run_files(command: &Command) -> bool {
    let is_editing_perl = command.program() == "perl" && command.words.iter().any(|word| word.value.starts_with("-p"));
    let has_program = !command.invocation().is_empty();
    has_program && !is_editing_perl && command.position_of(RUNS_NO_FILES).is_none()
}

/// `echo` and `tee` read no file, but what `cat` prints can reach a shell.
fn hands_files_on(command: &Command) -> bool {
    let reads_files = command.position_of(&["echo", "printf", "tee", "sponge"]).is_none();
    let output_is_used = command.piped_to.is_some() || command.role != Role::Plain || !command.outputs.is_empty();
    reads_files && output_is_used
}
