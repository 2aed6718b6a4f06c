//! Tells the agent which wall may have stopped its call, from what the call printed.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::call::Access;

const MOST_NAMES: usize = 4;
const READ_ONLY: [&str; 4] = ["read-only file system", "erofs", "resource busy", "ebusy"];
const NO_ROUTE: [&str; 6] =
    ["network is unreachable", "enetunreach", "could not resolve", "name resolution", "eai_again", "enotfound"];
const REFUSED: [&str; 4] = ["permission denied", "eacces", "operation not permitted", "eperm"];
const MISSING: [&str; 5] = ["no such file", "enoent", "cannot find", "not found", "no module named"];
/// Git says one of these, and still succeeds.
const UNSAVED_SETTING: [&str; 2] = ["could not write config file", "could not lock config file"];

/// What the walls of one call kept from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restrictions {
    pub access: Access,
    pub checkout: PathBuf,
    pub home: PathBuf,
    /// The secrets in the checkout.
    pub secrets: Vec<PathBuf>,
    /// The files that undo cannot keep.
    pub unkept: Vec<PathBuf>,
}

/// What happened to a call.
pub struct Incident<'a> {
    pub failed: bool,
    /// No call of the session has failed before.
    pub is_first_failure: bool,
    /// `None` if cube cannot read what it printed.
    pub output: Option<&'a str>,
    /// A sentence about each connection that the proxy refused.
    pub refused_connections: &'a [String],
    pub set_aside: &'a [PathBuf],
    /// What it wrote among the user's folders, and so only in the private home.
    pub strays: &'a [PathBuf],
    /// If it left processes behind: the process outside the walls whose end is theirs too.
    pub keeper: Option<u32>,
}

/// Empty if nothing points to a wall. `way_out` is a sentence on how to run the call unconfined.
pub fn notice(restrictions: &Restrictions, incident: &Incident, way_out: &str) -> String {
    let output = Output(incident.output.unwrap_or_default().to_lowercase());
    let mut sentences = incident.refused_connections.to_vec();
    if output.says(&UNSAVED_SETTING) {
        let sentence = "Git's settings are read-only, so a setting such as a branch's upstream was not saved.";
        sentences.push(sentence.into());
    } else if incident.failed && incident.output.is_none() && restrictions.access >= Access::Work {
        sentences.push("It can write only in the project, has a private home, and cannot read secrets.".into());
    } else if incident.failed {
        sentences.extend(restrictions.likely_causes(&output, incident));
    }
    if !incident.strays.is_empty() {
        let names = restrictions.listed(incident.strays);
        sentences.push(format!("It wrote {names} in a private home, and not in the user's real one."));
    }
    if !sentences.is_empty() {
        sentences.push(way_out.into());
    }

    if !incident.set_aside.is_empty() {
        let names = restrictions.listed(incident.set_aside);
        sentences.push(format!(
            "New settings could run code later outside the walls, so they were renamed to {names}. Tell your user, and \
             do not commit the renaming."
        ));
    }
    if let Some(keeper) = incident.keeper {
        sentences.push(format!(
            "Its process ids, such as `$!`, mean nothing to later calls. `kill {keeper}` ends all that it left running."
        ));
    }
    if sentences.is_empty() {
        String::new()
    } else {
        format!("\ncube: this call ran confined. {}", sentences.join(" "))
    }
}

/// What a call printed, in lower case.
struct Output(String);

impl Output {
    fn says(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.0.contains(sign))
    }

    fn names(&self, path: &Path) -> bool {
        self.0.contains(&lower_case(path.file_name().unwrap_or_default().as_ref()))
    }
}

fn lower_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

impl Restrictions {
    fn likely_causes(&self, output: &Output, incident: &Incident) -> Vec<String> {
        let has_private_home = self.access != Access::Read;
        let mut causes = Vec::new();
        if output.says(&READ_ONLY) {
            causes.push(self.why_read_only(output));
        }
        if output.says(&NO_ROUTE) {
            let how = if has_private_home { "only through the proxy in HTTPS_PROXY" } else { "not at all" };
            causes.push(format!("It can reach other hosts {how}."));
        }
        if output.says(&REFUSED) {
            causes.push("It cannot open secret files, or reach the sockets, daemons and processes outside.".into());
        }
        if has_private_home && output.says(&MISSING) && self.may_miss_file_in_home(output) {
            causes.push("It has a private home, with little more than this project and the user's toolchains.".into());
        }
        // A program that finds its `.env` missing can fail in any way at all, but so does every failing test.
        let hints_at_secret =
            output.says(&["environment variable"]) || self.secrets.iter().any(|file| output.names(file));
        if self.access >= Access::Work && !self.secrets.is_empty() && (hints_at_secret || incident.is_first_failure) {
            causes.push(format!("It could not read {}, nor tokens in the environment.", self.listed(&self.secrets)));
        }
        causes
    }

    fn why_read_only(&self, output: &Output) -> String {
        if self.access < Access::Work {
            "It was taken for a read, so it could change no file.".into()
        } else if self.unkept.iter().any(|file| output.names(file)) {
            format!("Undo cannot keep {}, so that is read-only.", self.listed(&self.unkept))
        } else if self.access != Access::WorkWithGit && output.says(&[".git/"]) {
            "`.git` is read-only unless the command line itself runs git to change it.".into()
        } else {
            "It can write only in the project, and not to the settings or hooks of git or of an agent.".into()
        }
    }

    fn may_miss_file_in_home(&self, output: &Output) -> bool {
        let beyond_checkout = Output(output.0.replace(&lower_case(&self.checkout), ""));
        beyond_checkout.says(&["~/", "../", &lower_case(&self.home)])
            || self.links_into_home().any(|link| output.names(&link))
    }

    /// The links through which a project most often takes in another one.
    fn links_into_home(&self) -> impl Iterator<Item = PathBuf> {
        let folders = [self.checkout.clone(), self.checkout.join("node_modules")];
        let entries = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let lies_elsewhere_in_home =
            |target: PathBuf| target.starts_with(&self.home) && !target.starts_with(&self.checkout);
        links.map(|link| link.path()).filter(move |link| link.canonicalize().is_ok_and(lies_elsewhere_in_home))
    }

    fn listed(&self, paths: &[PathBuf]) -> String {
        let name = |path: &PathBuf| path.strip_prefix(&self.checkout).unwrap_or(path).display().to_string();
        let mut names: Vec<_> = paths.iter().take(MOST_NAMES).map(name).collect();
        if paths.len() > MOST_NAMES {
            names.push(format!("and {} more", paths.len() - MOST_NAMES));
        }
        names.join(", ")
    }
}
