//! Finds the text that a shell command writes into a secret file.

use std::ops::Range;

use super::files::ScriptFiles;
use super::places::{FileKind, Places};
use super::{code, contents, sed};
use crate::text::mask::script::{Command, Feed, Feeds, Role, Script, Word};
use crate::text::mask::shifted;
use crate::text::mask::value::inert_start;
use crate::text::mask::vocabulary::{FILTERS, is_interpreter};

pub fn secrets(script: &Script, places: Places) -> Vec<Range<usize>> {
    let mut finder = Finder::new(script, places);
    for (index, command) in script.commands.iter().enumerate() {
        finder.files.follow_folder(command);
        if !script.redefines(command) {
            finder.examine(index, command);
        }
    }
    finder.unread_text();
    let folder = finder.files.into_last_folder();
    let nested_places = Places { cwd: &folder, ..places };
    let mut found = finder.found;
    found.extend(script.find_in_nested(|nested| secrets(nested, nested_places)));
    found
}

struct Finder<'s> {
    script: &'s Script<'s>,
    feeds: Feeds<'s>,
    files: ScriptFiles<'s>,
    /// Where `exec` has sent the output of all later commands.
    exec_outputs: &'s [Word],
    found: Vec<Range<usize>>,
}

impl<'s> Finder<'s> {
    fn new(script: &'s Script<'s>, places: Places) -> Self {
        Self {
            script,
            feeds: Feeds::new(script),
            files: ScriptFiles::new(script, places),
            exec_outputs: &[],
            found: Vec::new(),
        }
    }

    fn examine(&mut self, index: usize, command: &'s Command) {
        if command.program() == "exec" && command.words.len() == 1 {
            self.exec_outputs = command.outputs.last().map_or(&[], std::slice::from_ref);
        }
        let kind = self.kind_of_output(command);
        if kind != FileKind::NoSecrets {
            for feed in self.feeds.output_of(index) {
                self.take_feed(&feed, kind);
            }
        }
        self.edits(command, kind);
        self.inline_code(command);
    }

    /// How to treat what a command prints, given all the files that it goes to.
    fn kind_of_output(&mut self, command: &'s Command) -> FileKind {
        let is_unredirected = command.outputs.is_empty() && command.piped_to.is_none();
        let follows_exec = is_unredirected && command.role == Role::Plain;
        let redirects = if follows_exec { self.exec_outputs } else { &command.outputs };
        let mut outputs: Vec<&Word> = redirects.iter().collect();
        let Some(writer) = command.position_of(&["tee", "sponge", "dd"]) else {
            return self.files.kind_of_all(&outputs);
        };
        outputs.extend(files_written_by(&command.words[writer], &command.words[writer + 1..]));
        match self.files.kind_of_all(&outputs) {
            FileKind::Secrets if self.may_reach_another_command(command) => FileKind::SecretsOrCommands,
            kind => kind,
        }
    }

    /// Whether what a command prints goes on to another, other than one last filter.
    fn may_reach_another_command(&self, command: &Command) -> bool {
        let next = command.piped_to.and_then(|next| self.script.commands.get(next));
        let goes_on = next.is_some_and(|next| next.piped_to.is_some() || next.position_of(FILTERS).is_none());
        goes_on || command.role != Role::Plain
    }

    /// The scripts of `sed` and `perl -pe`, and the values given to `jq`, if what they make goes to a secret file.
    fn edits(&mut self, command: &'s Command, output: FileKind) {
        let Some(program) = command.position_of(&["sed", "gsed", "perl", "jq", "yq"]) else { return };
        if command.has_runner_before(program) {
            return;
        }
        let editor = command.words[program].file_name();
        let arguments = &command.words[program + 1..];
        let is_in_place = arguments.iter().any(is_in_place_option);
        let kind = if is_in_place { self.files.kind_of_all(&edited_files(arguments)) } else { output };
        if !kind.is_secret() {
            return;
        }
        for operand in arguments.iter().filter(|word| !is_option(word)) {
            let Some(texts) = texts_in_edit(editor, operand) else { continue };
            for text in texts {
                self.take_part(operand, text, kind);
            }
            self.take_variables(operand, kind);
        }
    }

    /// Code must stay in sight. In code that names a secret file, only the value in each `NAME=value` is taken.
    fn inline_code(&mut self, command: &'s Command) {
        if !command.words.iter().any(|word| is_interpreter(word.file_name())) {
            return;
        }
        for word in command.words.iter().chain(&command.inputs) {
            if word.is_bare() {
                continue;
            }
            let values = code::assigned_values(&word.value);
            if values.is_empty() || !self.has_secret_file(code::quoted_paths(&word.value)) {
                continue;
            }
            for value in values {
                self.found.extend(word.places_of(value));
            }
        }
    }

    /// Text that cannot be followed is treated as code is, if it seems to write a secret file.
    fn unread_text(&mut self) {
        let start = self.script.unread;
        let text = &self.script.text[start..];
        let values = code::assigned_values(text);
        if values.is_empty() || !self.has_secret_file(apparent_outputs(text)) {
            return;
        }
        for value in values {
            self.found.push(shifted(value, start));
        }
    }

    fn has_secret_file<'p>(&mut self, mut paths: impl Iterator<Item = &'p str>) -> bool {
        paths.any(|path| self.files.look_up(path).is_secret())
    }

    fn take_feed(&mut self, feed: &Feed, kind: FileKind) {
        if kind == FileKind::Secrets {
            for line in feed.lines() {
                self.take_part(feed.word, line, kind);
            }
        } else {
            self.take_part(feed.word, feed.text(), kind);
        }
        self.take_variables(feed.word, kind);
    }

    fn take_variables(&mut self, word: &Word, kind: FileKind) {
        if kind == FileKind::Secrets {
            for feed in self.feeds.variables_in(word) {
                self.found.extend(feed.word.places_of(feed.text()));
            }
        }
    }

    /// Takes the secrets in a part of a word's value that goes to a file of this kind.
    fn take_part(&mut self, word: &Word, part: Range<usize>, kind: FileKind) {
        let text = &word.value[part.clone()];
        let values = match kind {
            FileKind::Secrets => contents::in_line(text, 0..text.len()),
            FileKind::SecretsOrCommands => contents::assigned_values(text),
            FileKind::Data | FileKind::NoSecrets => contents::secrets(text, kind),
        };
        for value in values {
            self.found.extend(word.places_of(shifted(value, part.start)));
        }
    }
}

fn is_option(word: &Word) -> bool {
    word.value.starts_with('-')
}

/// The files among the arguments of `tee`, `sponge` or `dd`.
fn files_written_by<'w>(program: &Word, arguments: &'w [Word]) -> Vec<&'w Word> {
    if program.file_name() == "dd" {
        arguments.iter().filter(|word| word.value.starts_with("of=")).collect()
    } else {
        arguments.iter().filter(|word| !is_option(word)).collect()
    }
}

/// `--in-place`, or short options with an `i` among them, as in `-pi` and `-i.bak`.
fn is_in_place_option(word: &Word) -> bool {
    let option = word.value.split('.').next().unwrap_or_default();
    if option.starts_with("--") { option.starts_with("--in") } else { is_option(word) && option.contains('i') }
}

/// The operands of `sed -i` and its like, less their scripts.
fn edited_files(arguments: &[Word]) -> Vec<&Word> {
    let announces_script =
        |word: &Word| is_option(word) && word.value.ends_with('e') && !word.value.starts_with("--in");
    let mut files = Vec::new();
    let mut is_script = false;
    for word in arguments {
        if !word.value.is_empty() && !is_option(word) && !is_script {
            files.push(word);
        }
        is_script = announces_script(word);
    }
    // With no `-e`, the first operand is the script.
    if !files.is_empty() && !arguments.iter().any(announces_script) {
        files.remove(0);
    }
    files
}

/// The texts that an editor's script looks for and puts in. `None` if the operand is no script, or may run code.
fn texts_in_edit(editor: &str, operand: &Word) -> Option<Vec<Range<usize>>> {
    let script = &operand.value;
    if matches!(editor, "jq" | "yq") {
        return Some(code::quoted_texts(script));
    }
    if editor == "perl" {
        // Perl runs what a replacement interpolates.
        let may_run_code = ["@{", "${", "?{"].iter().any(|sign| script.contains(sign));
        if may_run_code || !script.starts_with('s') {
            return None;
        }
    }
    let is_file_name = operand.is_bare() && !script.starts_with("s/");
    if is_file_name {
        return None;
    }
    Some(sed::texts(script))
}

/// The paths that follow a `>` or a `tee` in text that could not be read as a script.
fn apparent_outputs(text: &str) -> impl Iterator<Item = &str> {
    let signs = [">", "tee ", "tee -a "].into_iter().flat_map(|sign| text.match_indices(sign));
    let next_words = signs.map(|(index, sign)| {
        let after = text[index + sign.len()..].trim_start_matches([' ', '"', '\'']);
        inert_start(after)
    });
    next_words.filter(|word| word.contains(['.', '/']))
}
