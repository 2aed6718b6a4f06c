//! Works out the output of the git commands that print a commit or a folder for a later command to use.

use super::repository;
use crate::shell::commands::{Invocation, Step};
use crate::shell::value::{Gap, Value};
use crate::shell::world::GitChange;

/// With one of these, `git log` prints only the hash of each commit.
const HASH_FORMATS: [&str; 3] = ["--format=%h", "--pretty=%h", "--pretty=format:%h"];

/// What `git merge-base A B` or `git rev-parse A` prints, so that a diff from there can be asked about.
pub fn printed_commit(step: &Step, call: &Invocation) -> Option<Value> {
    let world = step.world;
    let is_plain = call.flags.is_empty() && step.part.harmless && world.git_change() == GitChange::None;
    let operands: Vec<&str> = call.arguments.iter().map(|(_, operand)| operand.literal()).collect::<Option<_>>()?;
    if !is_plain || operands.iter().any(|operand| operand.starts_with('-')) {
        return None;
    }
    let mut question = match call.subcommands[..] {
        ["merge-base"] => vec!["merge-base"],
        ["rev-parse"] => vec!["rev-parse", "--verify"],
        _ => return None,
    };
    question.extend(operands);
    let folder = step.real_cwd()?;
    // Outside a repository there is no commit to print.
    repository::current(step)?;
    let commit = world.ask_git(world.existing_folder(&folder), &question)?;
    Some(Value::known(&*commit))
}

/// What `git rev-parse --git-dir` and its like print.
pub fn printed_folder(step: &Step, arguments: &[Value]) -> Option<Value> {
    let [subcommand, flag] = arguments else { return None };
    let names_git_folder = flag.text.contains("-git-") && flag.text.ends_with("-dir");
    if !subcommand.is("rev-parse") || !names_git_folder {
        return None;
    }
    let repository = repository::current(step)?;
    let folder = if flag.is("--git-common-dir") { repository.common } else { repository.git };
    Some(Value::known(folder))
}

/// What a command prints if that is only the hashes of commits, as with `git log -5 --format=%h`.
pub fn printed_hashes(arguments: &[Value]) -> Option<Value> {
    let (subcommand, arguments) = arguments.split_first()?;
    let mut before_paths = arguments.iter().take_while(|word| !word.is("--"));
    let prints_hashes = subcommand.is("rev-list") || (subcommand.is("log") && before_paths.any(is_hash_format));
    if !prints_hashes {
        return None;
    }
    let prints_nothing_else = arguments.iter().all(|word| is_hash_format(word) || only_selects_commits(word));
    prints_nothing_else.then(|| Value::hole(Gap::Name))
}

fn is_hash_format(word: &Value) -> bool {
    HASH_FORMATS.iter().any(|format| word.text.eq_ignore_ascii_case(format))
}

fn only_selects_commits(word: &Value) -> bool {
    match word.text.as_str() {
        "--all" | "--reverse" | "--merges" | "--no-merges" | "--first-parent" | "--" => true,
        text if let Some(count) = text.strip_prefix('-') => {
            count.trim_start_matches('n').bytes().all(|byte| byte.is_ascii_digit())
        }
        _ => matches!(word.gap, Gap::None | Gap::Name),
    }
}
