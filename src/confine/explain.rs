//! Tells the agent which wall may have stopped its call, from what the call printed.

use std::path::{Path, PathBuf};

const MOST_NAMES: usize = 4;

/// What the walls of one call kept from it.
#[derive(Debug, Default)]
pub struct Kept {
    pub can_write: bool,
    pub can_write_git: bool,
    pub has_private_home: bool,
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
    pub output: &'a str,
    /// A sentence about each connection that the proxy refused.
    pub refused_connections: &'a [String],
    pub set_aside: &'a [PathBuf],
}

/// Empty if nothing points to a wall. `way_out` is a sentence on how to run the call unconfined.
pub fn notice(kept: &Kept, incident: &Incident, way_out: &str) -> String {
    let mut causes = incident.refused_connections.to_vec();
    if !incident.set_aside.is_empty() {
        let names = listed(incident.set_aside, &kept.checkout);
        causes.push(format!(
            "It made settings that could run code later outside the walls. They were renamed to {names}."
        ));
    }
    let output = incident.output.to_lowercase();
    // Git says this, and still succeeds.
    if output.contains("could not write config file") || output.contains("could not lock config file") {
        causes.push(
            "Git's settings and hooks are read-only, so a setting such as a branch's upstream was not saved.".into(),
        );
    } else if incident.failed {
        causes.extend(likely_causes(kept, &output));
    }
    if causes.is_empty() {
        return String::new();
    }
    format!("\ncube: this call ran confined. {} {way_out}", causes.join(" "))
}

/// `output` is in lower case.
fn likely_causes(kept: &Kept, output: &str) -> Vec<String> {
    let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    let mentions = |path: &PathBuf| says(&[&path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()]);
    let mut causes = Vec::new();
    if says(&["read-only file system", "erofs", "resource busy", "ebusy"]) {
        causes.push(match kept {
            Kept { can_write: false, .. } => "It was taken for a read, so it could change no file.".into(),
            Kept { unkept, .. } if unkept.iter().any(mentions) => {
                format!("Undo cannot keep {}, so that is read-only.", listed(unkept, &kept.checkout))
            }
            Kept { can_write_git: false, .. } if says(&[".git/"]) => {
                "`.git` is read-only unless the command line itself runs git to change it.".into()
            }
            _ => "It can write only in the project, and not to the settings or hooks of git or of an agent.".into(),
        });
    }
    let no_route =
        ["network is unreachable", "enetunreach", "could not resolve", "name resolution", "eai_again", "enotfound"];
    if says(&no_route) {
        let how = if kept.has_private_home { "only through the proxy in HTTPS_PROXY" } else { "not at all" };
        causes.push(format!("It can reach other hosts {how}."));
    }
    let is_refused = says(&["permission denied", "eacces", "operation not permitted", "eperm"]);
    if is_refused {
        causes.push("It cannot open secret files, or reach the sockets, daemons and processes outside.".into());
    }
    let misses_file_in_home =
        says(&["no such file", "enoent"]) && says(&["~/", &kept.home.to_string_lossy().to_lowercase()]);
    let may_miss_project_file =
        kept.checkout.starts_with(&kept.home) && says(&[&kept.checkout.to_string_lossy().to_lowercase()]);
    if kept.has_private_home && misses_file_in_home && !may_miss_project_file {
        causes.push("It has a private home, which holds little more than the user's toolchains.".into());
    }
    // A program that finds its `.env` missing can fail in any way at all.
    if kept.can_write && !kept.secrets.is_empty() {
        causes.push(format!(
            "It could not read {}, nor tokens in the environment.",
            listed(&kept.secrets, &kept.checkout)
        ));
    }
    causes
}

fn listed(paths: &[PathBuf], checkout: &Path) -> String {
    let name = |path: &PathBuf| path.strip_prefix(checkout).unwrap_or(path).display().to_string();
    let mut names: Vec<_> = paths.iter().take(MOST_NAMES).map(name).collect();
    if paths.len() > MOST_NAMES {
        names.push(format!("and {} more", paths.len() - MOST_NAMES));
    }
    names.join(", ")
}
