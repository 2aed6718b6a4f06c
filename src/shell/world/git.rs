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
/// How many bytes of git's output cost one unit of the budget.
const OUTPUT_BYTES_PER_UNIT: usize = 16;

/// What git has printed so far. `None` where it refused.
pub type Replies = HashMap<Question, Option<Rc<str>>>;

#[derive(PartialEq, Eq, Hash)]
pub struct Question {
    folder: String,
    arguments: Vec<String>,
}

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

/// Git takes the nearest folder that has a `.git`, or that looks like a git folder itself.
pub fn repository(world: &World, mut folder: &str) -> Option<Repository> {
    loop {
        let found = checkout_at(world, folder).or_else(|| git_folder_at(world, folder));
        let is_root = parent(folder) == folder;
        if found.is_some() || is_root {
            return found;
        }
        folder = parent(folder);
    }
}

fn checkout_at(world: &World, folder: &str) -> Option<Repository> {
    let dot_git = absolute(Some(folder), ".git")?;
    world.entry(&dot_git)?;
    // In a worktree or a submodule, `.git` is a file that points to the git folder.
    let pointer = world.read(&dot_git, MAX_POINTER_BYTES).unwrap_or_default();
    let git_folder = match pointer.strip_prefix("gitdir: ") {
        Some(target) => absolute(Some(folder), target.trim())?,
        None => dot_git,
    };
    let repository = git_folder_at(world, &world.follow(&git_folder))?;
    Some(Repository { top: Some(folder.to_owned()), ..repository })
}

fn git_folder_at(world: &World, folder: &str) -> Option<Repository> {
    let head = absolute(Some(folder), "HEAD")?;
    if world.entry(&head)? == Entry::Folder {
        return None;
    }
    let common = match world.read(&format!("{folder}/commondir"), MAX_POINTER_BYTES) {
        Some(pointer) => world.follow(&absolute(Some(folder), pointer.trim())?),
        None => folder.to_owned(),
    };
    // Git only asks that these can be entered, which an executable file passes for.
    let is_whole = ["objects", "refs"].iter().all(|name| world.entry(&format!("{common}/{name}")).is_some());
    is_whole.then(|| Repository { top: None, git: folder.to_owned(), common })
}

pub fn checked_out(world: &World, repository: &Repository) -> Option<String> {
    let head = world.read(&format!("{}/HEAD", repository.git), MAX_POINTER_BYTES)?;
    head.trim().strip_prefix("ref: ").map(str::to_owned)
}

/// Git is started only once for each question.
pub fn ask(world: &World, folder: &str, arguments: &[&str]) -> Option<Rc<str>> {
    let arguments = arguments.iter().map(|word| (*word).to_owned()).collect();
    let question = Question { folder: folder.to_owned(), arguments };
    if let Some(known) = world.git_replies.borrow().get(&question) {
        return known.clone();
    }
    if !world.budget.spend(COST_OF_A_QUESTION) {
        return None;
    }
    let reply = run_git(world, &question);
    world.git_replies.borrow_mut().insert(question, reply.clone());
    reply
}

fn run_git(world: &World, question: &Question) -> Option<Rc<str>> {
    let folder = names::to_path(&question.folder);
    let arguments: Vec<OsString> = question.arguments.iter().map(|word| names::to_path(word).into()).collect();
    match world.context.files.ask_git(&folder, &arguments, world.context.paths) {
        Reply::Output(output) => {
            let is_affordable = world.budget.spend(output.len() / OUTPUT_BYTES_PER_UNIT);
            is_affordable.then(|| names::bytes_to_text(&output).into())
        }
        Reply::Refused => None,
        Reply::Unknown => {
            world.budget.exhaust();
            None
        }
    }
}

pub fn settings(world: &World, folder: &str, scope: &[&str]) -> Option<Vec<GitSetting>> {
    let arguments = [&["config", "--list", "--show-origin", "-z"], scope].concat();
    let output = ask(world, world.existing_folder(folder), &arguments)?;
    let mut fields = output.split('\0');
    let mut settings = Vec::new();
    while let Some(origin) = fields.next()
        && let Some(setting) = fields.next()
    {
        let file = origin.strip_prefix("file:").unwrap_or_default();
        let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
        settings.push(GitSetting { file: file.to_owned(), key: key.to_owned(), value: value.to_owned() });
    }
    Some(settings)
}
