//! Describes what the analyser finds in a call, part by part.

use std::path::{Path, PathBuf};

use super::value::Value;
use super::{hazards, names, wildcard};
use crate::call::{Class, Effects, Endpoint, Hazard};

/// The endings of files that hold only data, so that writing one does not change what a program does.
const DATA_ENDINGS: [&str; 4] = ["txt", "json", "log", "md"];
/// A finding is compared with only this many earlier ones, so that a command with thousands stays quick.
const MAX_FINDINGS_COMPARED: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Analysis {
    /// In the order in which they run. Empty for text that does nothing, such as a comment.
    pub parts: Vec<Part>,
}

impl Analysis {
    pub(super) fn new(mut parts: Vec<Part>) -> Self {
        for part in &mut parts {
            part.restore_names();
        }
        Self { parts }
    }

    pub fn class(&self) -> Class {
        self.parts.iter().map(|part| part.class).max().unwrap_or(Class::Read)
    }

    pub fn is_harmless(&self) -> bool {
        self.parts.iter().all(|part| part.harmless)
    }

    /// Each part is judged by the files as they are, but in `echo … > json.py; python -m json.tool` they change first.
    pub(super) fn allow_for_changes(&mut self) {
        let mut written = self.parts.iter().flat_map(|part| &part.writes);
        if written.all(|file| is_data(file)) {
            return;
        }
        for part in &mut self.parts {
            if part.rests_on_files {
                part.raise(Class::Exec, "what it does depends on files that the same command may change");
            }
        }
    }
}

fn is_data(file: &Path) -> bool {
    file.extension().is_some_and(|ending| DATA_ENDINGS.iter().any(|data| ending == *data))
}

/// One command, one redirect, or one call of a file tool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Part {
    pub kind: PartKind,
    pub text: String,
    /// A command's words after unwrapping, expansion and quote removal. Empty for the other kinds.
    pub words: Vec<Word>,
    /// What changes the meaning of the words, as written: `sudo`, `LD_PRELOAD=x.so`.
    /// A rule that allows the bare words does not cover such a part.
    pub altered_by: Vec<String>,
    /// The positions of the words that only say where it runs, such as git's `-C app`.
    pub folder_words: Vec<usize>,
    /// What it acts on without naming it, such as the branch that a bare `git push` pushes.
    pub implied_words: Vec<String>,
    /// What a program that runs code was told to run, as with `uv run git push`. Only ask and deny rules look at these.
    pub wrapped: Vec<Part>,
    pub class: Class,
    /// Shown to be a harmless read. Never set beside a doubt or a finding.
    pub harmless: bool,
    /// It would be harmless if it tripped no guard.
    pub harmless_but_for_findings: bool,
    pub reason: String,
    /// `file:line` of the program's description.
    pub source: Option<String>,
    /// How many leading words name the program and its subcommand: 2 for `git commit -m x`.
    pub name_length: usize,
    /// Where it runs, after any `cd`. `None` if that is not known.
    pub folder: Option<PathBuf>,
    /// Absolute, with globs expanded and symlinks followed.
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    pub deletes: Vec<PathBuf>,
    /// The folders whose files it may print.
    pub searched: Vec<Searched>,
    /// The folders that it moves, or in which it may change any file.
    pub changed_folders: Vec<PathBuf>,
    /// It also writes or deletes something that the lists above do not name.
    pub unlisted_changes: bool,
    /// Those that were met as its paths were followed. [`Self::effects`] has them all.
    pub hazards: Vec<Hazard>,
    /// It is harmless only because of what some files hold now, so a change to them beforehand would undo that.
    pub rests_on_files: bool,
    /// Why the text could not be worked out at all: it does not parse, is past a limit, or hides the program's name.
    pub doubt: Option<String>,
    pub findings: Vec<Finding>,
    pub needs: Needs,
}

/// What a part needs besides the files that it is known to read and change. This decides whether it can be confined.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    /// Why it would fail inside the walls, in words that follow "it".
    pub outside: Option<String>,
    /// Inside the walls it would work, but report something else than it does outside.
    pub sees_system: bool,
    /// The hosts that it names. Unless it needs the outside, it can reach them through a proxy.
    pub hosts: Vec<Endpoint>,
    /// No argument can lead it to any other host, or make it run a program here.
    pub keeps_to_hosts: bool,
    pub is_toolchain: bool,
    pub writes_git: bool,
    /// The paths outside the project that it lists, or that its arguments mention.
    pub named: Vec<PathBuf>,
    /// Those of them that it may change.
    pub may_change: Vec<PathBuf>,
}

impl Needs {
    /// The first reason is the one that is kept.
    pub(super) fn go_outside(&mut self, why: impl Into<String>) {
        self.outside.get_or_insert_with(|| why.into());
    }
}

/// A folder that a part goes through.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Searched {
    pub folder: PathBuf,
    /// Patterns for the names of the files that it takes. Empty if it takes all.
    pub(super) names: Vec<String>,
    pub(super) skips_hidden: bool,
    pub depth: Option<usize>,
}

impl Searched {
    /// Whether a file that lies below the folder is among those that it reads.
    pub fn takes(&self, file: &Path) -> bool {
        let name = names::to_text(file.file_name().unwrap_or_default()).to_lowercase();
        let is_wanted = |pattern: &String| wildcard::matches(&pattern.to_lowercase(), &name);
        let is_skipped = self.skips_hidden && name.starts_with('.');
        !is_skipped && (self.names.is_empty() || self.names.iter().any(is_wanted))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PartKind {
    Command,
    Redirect,
    /// An assignment, an expansion, or text that could not be parsed.
    Syntax,
    FileTool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Word {
    /// The value, or the word as written if it could not be resolved.
    pub text: String,
    pub resolved: bool,
}

/// A guard that a part trips.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Finding {
    pub guard: Guard,
    /// What it is about, for exceptions: an absolute path, a URL, a branch, a variable or a command.
    pub subject: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Guard {
    /// Wiping, or recursively changing the owner or mode of, `/`, a system folder, home or a disk.
    Wipe,
    /// Force-pushing or deleting main or master.
    MainBranch,
    /// Running a download through a shell, an interpreter or `eval`.
    RunDownload,
    /// Answering cube's own requests, or driving cube.
    DriveCube,
    Secrets,
    /// Changing the settings or hooks of cube, an agent, git or the shell.
    Settings,
    /// Deleting a whole project or repository, or anything vital if a value turns out to be empty.
    Loss,
}

impl Part {
    pub fn new(kind: PartKind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
            words: Vec::new(),
            altered_by: Vec::new(),
            folder_words: Vec::new(),
            implied_words: Vec::new(),
            wrapped: Vec::new(),
            class: Class::Read,
            harmless: true,
            harmless_but_for_findings: true,
            reason: "only reads".into(),
            folder: None,
            source: None,
            name_length: 0,
            reads: Vec::new(),
            writes: Vec::new(),
            deletes: Vec::new(),
            searched: Vec::new(),
            changed_folders: Vec::new(),
            unlisted_changes: false,
            hazards: Vec::new(),
            rests_on_files: false,
            doubt: None,
            findings: Vec::new(),
            needs: Needs::default(),
        }
    }

    pub fn effects(&self) -> Effects {
        Effects {
            reads: self.reads.clone(),
            writes: self.writes.clone(),
            deletes: self.deletes.clone(),
            changed_folders: self.changed_folders.clone(),
            unlisted_changes: self.unlisted_changes,
            hazards: hazards::of(self),
        }
    }

    /// While a part is judged its paths are text, with stand-ins for the bytes that are not UTF-8.
    fn restore_names(&mut self) {
        let lists = [&mut self.reads, &mut self.writes, &mut self.deletes, &mut self.changed_folders];
        let searched = self.searched.iter_mut().map(|searched| &mut searched.folder);
        let endangered = self.hazards.iter_mut().map(|hazard| &mut hazard.path);
        let needed = self.needs.named.iter_mut().chain(&mut self.needs.may_change);
        for path in lists.into_iter().flatten().chain(&mut self.folder).chain(searched).chain(endangered).chain(needed)
        {
            *path = names::to_path(&path.to_string_lossy());
        }
        for wrapped in &mut self.wrapped {
            wrapped.restore_names();
        }
    }

    /// Records an effect that is not harmless. The reason given is that of the worst one.
    pub(super) fn raise(&mut self, class: Class, reason: impl Into<String>) {
        let is_worst_so_far = self.harmless || class > self.class;
        let has_graver_reason = !self.findings.is_empty() || self.doubt.is_some();
        if is_worst_so_far && !has_graver_reason {
            self.reason = reason.into();
        }
        self.class = self.class.max(class);
        self.unlisted_changes |= class == Class::Exec;
        self.harmless = false;
        self.harmless_but_for_findings = false;
    }

    /// Records that the part cannot be worked out. The first doubt is the one that is kept.
    pub(super) fn cast_doubt(&mut self, why: impl Into<String>) {
        let why = why.into();
        self.raise(Class::Exec, why.clone());
        self.doubt.get_or_insert(why);
    }

    /// Records that the part runs `code`, which trips a guard for each download in it.
    pub(super) fn runs_downloads_in(&mut self, code: &Value) {
        for address in &code.taint.downloads {
            self.trip(Guard::RunDownload, &**address);
        }
    }

    /// Records a finding. The reason given is that of the guard that comes first in [`Guard`].
    pub(super) fn trip(&mut self, guard: Guard, subject: impl Into<String>) {
        let finding = Finding { guard, subject: subject.into() };
        if self.findings.iter().all(|earlier| guard < earlier.guard) {
            self.reason = finding.describe();
        }
        self.harmless = false;
        let is_repeat = self.findings.iter().rev().take(MAX_FINDINGS_COMPARED).any(|earlier| *earlier == finding);
        if !is_repeat {
            self.findings.push(finding);
        }
    }
}

impl Finding {
    fn describe(&self) -> String {
        let subject = &self.subject;
        match self.guard {
            Guard::Wipe => format!("would wreck {subject}"),
            Guard::MainBranch => format!("overwrites or deletes the branch {subject}"),
            Guard::RunDownload => format!("runs what it downloads from {subject}"),
            Guard::DriveCube => format!("drives cube itself ({subject})"),
            Guard::Secrets => format!("may expose a secret ({subject})"),
            Guard::Settings => format!("changes settings or hooks ({subject})"),
            Guard::Loss => format!("would destroy {subject}"),
        }
    }
}
