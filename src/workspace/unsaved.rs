//! Work in a checkout that `git status` does not show.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Repository;
use super::git::{records, succeeded};

/// The mode of an entry of the index that stands for another repository.
const GITLINK: &[u8] = b"160000 ";

impl Repository {
    /// Files that differ from HEAD, though git has been told not to look at them.
    pub(super) fn hidden_edits(&self, checkout: &Path) -> Result<Vec<String>> {
        let git = self.git_in(checkout);
        let tagged = succeeded("git", git.attempt(&["ls-files", "-v", "-z"])?)?;
        if records(&tagged).all(|entry| entry.starts_with(b"H ")) {
            return Ok(Vec::new());
        }
        // An index that is made afresh has no such marks.
        let scratch = tempfile::tempdir()?;
        let with_new_index = |arguments: &[&str]| -> Result<Vec<u8>> {
            let mut command = git.program("git");
            command.args(["-c", "core.ignoreStat=false", "-c", "core.sparseCheckout=false"]).args(arguments);
            succeeded("git", command.env("GIT_INDEX_FILE", scratch.path().join("index")).output()?)
        };
        with_new_index(&["read-tree", "HEAD"])?;
        with_new_index(&["update-index", "-q", "--refresh"])?;
        let edited = with_new_index(&["diff-files", "--name-only", "--diff-filter=d", "-z"])?;
        Ok(records(&edited).map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    /// What the submodules and other repositories under `inner` hold alone, in words that follow "it has".
    pub(super) fn loss_in_inner_repositories(&self, checkout: &Path, inner: &Path) -> Result<Option<String>> {
        for link in self.gitlinks(&checkout.join(inner))? {
            let name = inner.join(link);
            let folder = checkout.join(&name);
            if !folder.join(".git").exists() {
                let has_files = folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
                if has_files {
                    return Ok(Some(format!("files in {}, a submodule that is not checked out", name.display())));
                }
                continue;
            }
            if self.has_commits_of_its_own(&folder, &self.project.root.join(&name))? {
                return Ok(Some(format!("commits or a stash in {} that no remote has", name.display())));
            }
            if let Some(loss) = self.loss_in_inner_repositories(checkout, &name)? {
                return Ok(Some(loss));
            }
        }
        Ok(None)
    }

    fn gitlinks(&self, checkout: &Path) -> Result<Vec<PathBuf>> {
        let entries = succeeded("git", self.git_in(checkout).attempt(&["ls-files", "--stage", "-z"])?)?;
        let links = records(&entries).filter(|entry| entry.starts_with(GITLINK));
        let names = links.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// `twin` is the same submodule in the main checkout, which stays.
    fn has_commits_of_its_own(&self, folder: &Path, twin: &Path) -> Result<bool> {
        let unpushed = ["rev-list", "HEAD", "--branches", "--glob=refs/stash*", "--not", "--remotes"];
        let unpushed = self.git_in(folder).run(&unpushed)?;
        let is_in_twin = |commit: &str| twin.join(".git").exists() && self.git_in(twin).commit(commit).is_some();
        Ok(!unpushed.lines().all(is_in_twin))
    }
}
