//! Finds the repository that git would use in a folder, and puts questions to git there.

use std::collections::HashMap;
use std::ffi::OsString;
use std::rc::Rc;

use super::{World, absolute, parent};
use crate::platform::git::Reply;
use crate::shell::{Entry, names};

const MAX_POINTER_BYTES: usize = 4096;
/// About 2 ms, which is what starting git takes.
const COST_OF_A_QUESTION: usize = 40_000;

/// By folder and arguments. `None` where git refused.
pub type Replies = HashMap<(String, Vec<String>), Option<Rc<str>>>;

pub struct Repository {
    /// The top of the checkout. `None` if git runs inside the git folder itself.
    pub top: Option<String>,
    /// The git folder, with its links followed.
    pub git: String,
    /// The git folder that all worktrees share.
    pub common: String,
}

pub struct GitSetting {
    /// The file that it is in, as git names it. Empty if it is in none.
    pub file: String,
    pub key: String,
    pub value: String,
}

impl World<'_> {
    /// Git takes the nearest folder that has a `.git`, or that looks like a git folder itself.
    pub fn repository(&self, folder: &str) -> Option<Repository> {
        let mut folder = folder;
        loop {
            let found = self.checkout_at(folder).or_else(|| self.git_folder_at(folder));
            if found.is_some() || parent(folder) == folder {
                return found;
            }
            folder = parent(folder);
        }
    }

    pub fn checkout_at(&self, folder: &str) -> Option<Repository> {
        let dot_git = absolute(Some(folder), ".git")?;
        self.entry(&dot_git)?;
        let pointer = self.read(&dot_git, MAX_POINTER_BYTES);
        let linked = pointer.and_then(|text| absolute(Some(folder), text.strip_prefix("gitdir: ")?.trim()));
        let repository = self.git_folder_at(&self.follow(&linked.unwrap_or(dot_git)))?;
        Some(Repository { top: Some(folder.to_owned()), ..repository })
    }

    fn git_folder_at(&self, folder: &str) -> Option<Repository> {
        self.entry(&absolute(Some(folder), "HEAD")?).filter(|head| *head != Entry::Folder)?;
        let pointer = self.read(&format!("{folder}/commondir"), MAX_POINTER_BYTES);
        let common = pointer.and_then(|text| absolute(Some(folder), text.trim()));
        let common = common.map_or_else(|| folder.to_owned(), |common| self.follow(&common));
        // Git only asks that these can be entered, which an executable file passes for.
        let is_whole = ["objects", "refs"].iter().all(|name| self.entry(&format!("{common}/{name}")).is_some());
        is_whole.then(|| Repository { top: None, git: folder.to_owned(), common })
    }

    /// The ref that HEAD points to, such as `refs/heads/main`.
    pub fn checked_out(&self, repository: &Repository) -> Option<String> {
        let head = self.read(&format!("{}/HEAD", repository.git), MAX_POINTER_BYTES)?;
        Some(head.trim().strip_prefix("ref: ")?.to_owned())
    }

    /// What git prints, or `None` if it refuses. If it gives no answer in time, the whole call is past working out.
    pub fn ask_git(&self, folder: &str, arguments: &[&str]) -> Option<Rc<str>> {
        let question = (folder.to_owned(), arguments.iter().map(|word| (*word).to_owned()).collect());
        if let Some(known) = self.git_replies.borrow().get(&question) {
            return known.clone();
        }
        self.budget.spend(COST_OF_A_QUESTION).then_some(())?;
        let arguments: Vec<OsString> = arguments.iter().map(|word| names::to_path(word).into()).collect();
        let reply = match self.context.files.ask_git(&names::to_path(folder), &arguments, self.context.paths) {
            Reply::Output(output) if !self.budget.spend(output.len() / 16) => None,
            Reply::Output(output) => Some(names::bytes_to_text(&output).into()),
            Reply::Refused => None,
            Reply::Unknown => {
                self.budget.exhaust();
                None
            }
        };
        self.git_replies.borrow_mut().insert(question, reply.clone());
        reply
    }

    /// Git's settings as it sees them from a folder. `scope` holds flags such as `--global`.
    pub fn git_settings(&self, folder: &str, scope: &[&str]) -> Option<Vec<GitSetting>> {
        let arguments = [&["config", "--list", "--show-origin", "-z"], scope].concat();
        let output = self.ask_git(self.existing_folder(folder), &arguments)?;
        let fields: Vec<&str> = output.split('\0').collect();
        let mut settings = Vec::new();
        for pair in fields.chunks_exact(2) {
            let file = pair[0].strip_prefix("file:").unwrap_or_default();
            let (key, value) = pair[1].split_once('\n').unwrap_or((pair[1], ""));
            settings.push(GitSetting { file: file.to_owned(), key: key.to_owned(), value: value.to_owned() });
        }
        Some(settings)
    }
}
