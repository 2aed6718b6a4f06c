//! Makes a worktree: on a new branch, on one that exists, or on a pull request's.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::git::{records, succeeded};
use super::record::Record;
use super::remove::remove_empty_folders;
use super::repository::some_of;
use super::{Repository, Worktree};

const INCLUDE_FILE: &str = ".worktreeinclude";
/// An agent runs what these say as it starts, since it trusts a worktree as it does the main checkout.
const AGENTS_SETTINGS: [&str; 8] =
    [".claude", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"];

#[derive(Debug, Clone, Default)]
pub struct Wish {
    pub name: String,
    pub base: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<u64>,
}

/// Where a worktree's branch came from.
struct Source {
    base: String,
    /// It is a pull request from a fork, which anybody can write.
    is_strangers: bool,
}

impl Repository {
    /// One that is there already is returned as it is. After an error nothing is left of a new one.
    pub fn make_worktree(&self, wish: &Wish) -> Result<Worktree> {
        let name = &wish.name;
        check_name(name)?;
        let _lock = self.lock()?;
        if let Some(worktree) = self.find(name)? {
            return self.reuse(worktree, wish);
        }
        let path = self.place().join(name);
        ensure!(path.symlink_metadata().is_err(), "{} is in the way", path.display());
        let around = self.checkouts()?.into_iter().skip(1).find(|other| path.starts_with(&other.path));
        ensure!(around.is_none(), "`{name}` would lie inside another worktree; choose another name");

        let branches_before = self.git().run(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
        let added = match wish.pull_request {
            Some(number) => self.add_pull_request(&path, number, wish),
            None => self.add_branch(&path, wish).map(|base| Source { base, is_strangers: false }),
        };
        let branch = path.exists().then(|| self.git_in(&path).run(&["branch", "--show-current"]).ok()).flatten();
        let made_branch =
            branch.filter(|branch| !branch.is_empty() && !branches_before.lines().any(|known| known == branch));
        let furnished = added.and_then(|Source { base, is_strangers }| {
            // A stranger's code gets neither the user's secrets nor a set-up that would run it.
            if is_strangers {
                self.check_agents_settings(&path, &base)?;
            } else {
                self.copy_included_files(&path)?;
            }
            Record::forget(&self.git(), name);
            let record = Record {
                base: Some(base),
                made_branch: made_branch.clone(),
                squashed: None,
                awaits_setup: Some(!is_strangers),
            };
            record.write(&self.git(), name)
        });
        if let Err(error) = furnished {
            self.take_back(name, &path, made_branch.as_deref());
            return Err(error.context(format!("the worktree {name} was not made")));
        }
        self.worktree(name)
    }

    fn reuse(&self, worktree: Worktree, wish: &Wish) -> Result<Worktree> {
        let name = &worktree.name;
        ensure!(worktree.path.is_dir(), "the folder of {name} has gone; `cube worktree remove {name}` forgets it");
        let is_as_wished = wish.pull_request.is_none()
            && wish.base.as_ref().is_none_or(|base| *base == worktree.base)
            && (wish.branch.is_none() || wish.branch == worktree.branch);
        ensure!(is_as_wished, "there is a worktree {name} already, with a branch and a base of its own");
        Ok(worktree)
    }

    /// Returns the base.
    fn add_branch(&self, path: &Path, wish: &Wish) -> Result<String> {
        let here = self.git_in(&self.project.worktree);
        let branch = wish.branch.as_ref().unwrap_or(&wish.name);
        let is_name =
            !branch.starts_with('-') && here.run(&["check-ref-format", &format!("refs/heads/{branch}")]).is_ok();
        ensure!(is_name, "`{branch}` cannot be the name of a branch");
        let start = wish.base.as_deref().unwrap_or("HEAD");
        let Some(commit) = here.commit(start) else {
            ensure!(wish.base.is_some(), "the repository has no commit yet");
            bail!("there is no branch or commit `{start}`");
        };

        // A branch that was asked for by name may so far be only on a remote. Git then makes one that tracks it.
        let on_remotes = here.run(&["for-each-ref", &format!("refs/remotes/*/{branch}")])?;
        let is_remotes = wish.branch.is_some() && wish.base.is_none() && !on_remotes.is_empty();
        let (flags, source) = if here.branch_tip(branch).is_some() || is_remotes {
            (Vec::new(), branch)
        } else {
            (vec!["--no-track", "-b", branch], &commit)
        };
        let mut add = here.program("git");
        add.args(["worktree", "add", "--quiet"]).args(flags).arg(path).arg(source);
        succeeded("git", add.output()?)?;

        let full_name =
            here.run(&["rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", start]).unwrap_or_default();
        let name = full_name.strip_prefix("refs/heads/").or(full_name.strip_prefix("refs/remotes/"));
        Ok(name.map_or(commit, str::to_owned))
    }

    fn add_pull_request(&self, path: &Path, number: u64, wish: &Wish) -> Result<Source> {
        let number = number.to_string();
        let gh = |folder: &Path, arguments: &[&str]| -> Result<Vec<u8>> {
            let output = self.git_in(folder).program("gh").args(arguments).output();
            succeeded("gh", output.context("a pull request needs GitHub's `gh`, which cannot be run")?)
        };
        let facts = gh(&self.project.worktree, &["pr", "view", &number, "--json", "baseRefName,isCrossRepository"])?;
        let facts: serde_json::Value = serde_json::from_slice(&facts).context("gh's answer cannot be read")?;
        let target = facts["baseRefName"].as_str().context("gh did not say which branch the pull request is for")?;

        let add = [OsStr::new("worktree"), "add".as_ref(), "--quiet".as_ref(), "--detach".as_ref(), path.as_ref()];
        self.git_in(&self.project.worktree).run(&add)?;
        let mut checkout = vec!["pr", "checkout", &number];
        checkout.extend(wish.branch.iter().flat_map(|branch| ["--branch", branch]));
        gh(path, &checkout)?;
        let is_local = self.git().branch_tip(target).is_some();
        let base =
            wish.base.clone().unwrap_or_else(|| if is_local { target.into() } else { format!("origin/{target}") });
        Ok(Source { base, is_strangers: facts["isCrossRepository"] == true })
    }

    fn check_agents_settings(&self, worktree: &Path, base: &str) -> Result<()> {
        let since_base = format!("{base}...HEAD");
        // A disk that ignores letter case gives the agent `.Claude` too.
        let patterns = AGENTS_SETTINGS.map(|name| format!(":(icase){name}"));
        let mut diff = vec!["diff", "--name-only", "--end-of-options", &since_base, "--"];
        diff.extend(patterns.iter().map(String::as_str));
        let changed = self.git_in(worktree).run(&diff)?;
        let files: Vec<_> = changed.lines().collect();
        ensure!(
            files.is_empty(),
            "the pull request comes from a fork and changes {}, which an agent would obey at once. If you trust that, \
             fetch its branch and open it with --branch",
            some_of(&files)
        );
        Ok(())
    }

    /// Copies the files that git ignores and `.worktreeinclude` lists, such as `.env`.
    fn copy_included_files(&self, worktree: &Path) -> Result<()> {
        let source = &self.project.worktree;
        if !source.join(INCLUDE_FILE).is_file() {
            return Ok(());
        }
        let git = self.git_in(source);
        let listed = git.attempt(&["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE])?;
        let ignored = git.attempt_with_input(&["check-ignore", "-z", "--stdin"], &succeeded("git", listed)?)?.stdout;
        for name in records(&ignored) {
            let name = Path::new(OsStr::from_bytes(name));
            copy_unless_present(source, worktree, name).with_context(|| format!("cannot copy {}", name.display()))?;
        }
        Ok(())
    }

    fn take_back(&self, name: &str, path: &Path, made_branch: Option<&str>) {
        let git = self.git();
        _ = git.run(&[OsStr::new("worktree"), "remove".as_ref(), "--force".as_ref(), path.as_ref()]);
        if let Some(branch) = made_branch {
            _ = git.run(&["branch", "-D", branch]);
        }
        Record::forget(&git, name);
        remove_empty_folders(path, &self.place());
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let is_folder = |part: &str| !part.is_empty() && !part.starts_with(['.', '-']) && part.chars().all(is_plain);
    ensure!(
        name.split('/').all(is_folder),
        "a worktree's name has only letters, digits, `.`, `_`, `-` and `/`, and no part of it starts with `.` or `-`"
    );
    Ok(())
}

fn copy_unless_present(source: &Path, worktree: &Path, name: &Path) -> Result<()> {
    let (original, copy) = (source.join(name), worktree.join(name));
    // The branch may have a link on the way, which would lead a secret elsewhere.
    let has_link_above = name.ancestors().any(|part| worktree.join(part).is_symlink());
    let kind = original.symlink_metadata()?.file_type();
    if has_link_above || copy.exists() || !(kind.is_file() || kind.is_symlink()) {
        return Ok(());
    }
    fs::create_dir_all(copy.parent().unwrap_or(worktree))?;
    if kind.is_symlink() {
        symlink(fs::read_link(original)?, copy)?;
    } else {
        fs::copy(original, copy)?;
    }
    Ok(())
}
