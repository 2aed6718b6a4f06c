//! Asks git what the walls need to know of a checkout, and remembers each answer until its files change.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::stamp::Stamp;
use crate::config::Paths;
use crate::platform::git::{Reply, ask};
use crate::project::git_folders;

/// The entries of a git folder that can make git run a program, or lead it to another folder that can.
pub const GUARDED_IN_GIT: [&str; 8] =
    ["config", "config.worktree", "hooks", "commondir", "gitdir", "modules", "worktrees", "info/attributes"];
/// The mode with which the index lists another repository.
const GITLINK: &[u8] = b"160000";
/// The values of these are files that git reads.
const KEYS_OF_FILES: [&str; 5] =
    ["core.excludesfile", "core.attributesfile", "commit.template", "blame.ignorerevsfile", "mailmap.file"];

/// What a checkout's index says.
#[derive(Default)]
pub struct Index {
    /// The index's stamp, and the files that were asked about.
    question: Option<(Option<Stamp>, BTreeSet<PathBuf>)>,
    pub tracked: HashSet<PathBuf>,
    /// The folders of the repositories inside it, which git enters even for `git status`.
    pub gitlinks: Vec<PathBuf>,
}

impl Index {
    /// Finds which of `files` are tracked. If git gives no answer, none is.
    pub fn refresh(&mut self, checkout: &Path, files: BTreeSet<PathBuf>, paths: &Paths) {
        let stamp = git_folders(checkout).ok().and_then(|(own, _)| Stamp::at(&own.join("index")));
        if self
            .question
            .as_ref()
            .is_some_and(|(then, asked)| Stamp::still_holds(*then, stamp) && files.is_subset(asked))
        {
            return;
        }
        *self = Self::default();
        let reply = if stamp.is_some() { ask(checkout, &["ls-files", "--stage", "-z"], paths) } else { Reply::Refused };
        let output = match reply {
            Reply::Output(output) => output,
            Reply::Refused => Vec::new(),
            Reply::Unknown => return,
        };
        for record in output.split(|byte| *byte == 0) {
            let Some(tab) = record.iter().position(|byte| *byte == b'\t') else { continue };
            let path = checkout.join(OsStr::from_bytes(&record[tab + 1..]));
            if record.starts_with(GITLINK) {
                self.gitlinks.push(path);
            } else if files.contains(&path) {
                self.tracked.insert(path);
            }
        }
        self.question = Some((stamp, files));
    }
}

/// Whether git has the very bytes that the file holds, so that hiding the file would hide nothing.
pub fn has_contents_of(checkout: &Path, file: &Path, paths: &Paths) -> bool {
    let arguments = [OsStr::new("hash-object"), "--no-filters".as_ref(), "--".as_ref(), file.as_os_str()];
    let Reply::Output(id) = ask(checkout, &arguments, paths) else { return false };
    matches!(ask(checkout, &["cat-file", "-e", String::from_utf8_lossy(&id).trim()], paths), Reply::Output(_))
}

pub fn is_committed(checkout: &Path, path: &Path, paths: &Paths) -> bool {
    let arguments = [OsStr::new("ls-tree"), "HEAD".as_ref(), "--".as_ref(), path.as_os_str()];
    matches!(ask(checkout, &arguments, paths), Reply::Output(entries) if !entries.is_empty())
}

/// What git's settings, as seen from a checkout, lead to.
#[derive(Default)]
pub struct Settings {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// The files that they are read from, or may be.
    pub sources: BTreeSet<PathBuf>,
    /// The other files that they name, such as the list of what to ignore.
    pub named: BTreeSet<PathBuf>,
    pub hooks: Option<PathBuf>,
}

impl Settings {
    pub fn refresh(&mut self, checkout: &Path, paths: &Paths) {
        let is_unchanged = |(file, then): &(PathBuf, Option<Stamp>)| Stamp::still_holds(*then, Stamp::at(file));
        if !self.stamps.is_empty() && self.stamps.iter().all(is_unchanged) {
            return;
        }
        *self = Self::default();
        self.sources.insert(paths.home.join(".gitconfig"));
        self.sources.insert(paths.config.with_file_name("git/config"));
        let common = git_folders(checkout).map_or_else(|_| checkout.join(".git"), |(_, common)| common);
        self.sources.insert(common.join("config"));
        match ask(checkout, &["config", "--list", "--show-origin", "-z"], paths) {
            Reply::Output(output) => self.read(&output, checkout, paths),
            Reply::Refused => {}
            Reply::Unknown => return,
        }
        self.stamps = self.sources.iter().map(|file| (file.clone(), Stamp::at(file))).collect();
    }

    /// The output has two fields for each setting: `file:PATH`, and then the key and the value on a line each.
    fn read(&mut self, output: &[u8], checkout: &Path, paths: &Paths) {
        let output = String::from_utf8_lossy(output);
        let fields: Vec<_> = output.split('\0').collect();
        for setting in fields.chunks_exact(2) {
            let (Some(origin), Some((key, value))) = (setting[0].strip_prefix("file:"), setting[1].split_once('\n'))
            else {
                continue;
            };
            let origin = checkout.join(origin);
            let from = |folder: &Path| {
                value.strip_prefix("~/").map_or_else(|| folder.join(value), |rest| paths.home.join(rest))
            };
            if key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path")) {
                self.sources.insert(from(origin.parent().unwrap_or(checkout)));
            } else if key == "core.hookspath" {
                self.hooks = Some(from(checkout));
            } else if KEYS_OF_FILES.contains(&key) {
                self.named.insert(from(checkout));
            }
            self.sources.insert(origin);
        }
    }
}

/// The keys of the settings in one file. `None` if git cannot read it.
pub fn keys_in(file: &Path, paths: &Paths) -> Option<Vec<String>> {
    let arguments =
        [OsStr::new("config"), "--file".as_ref(), file.as_os_str(), "--name-only".as_ref(), "--list".as_ref()];
    let Reply::Output(output) = ask(Path::new("/"), &arguments, paths) else { return None };
    Some(String::from_utf8_lossy(&output).lines().map(str::to_owned).collect())
}
