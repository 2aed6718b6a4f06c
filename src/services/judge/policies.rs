//! Plain sentences in `policies.yaml` that tell the judge what the user is content with, and what not.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::config::{Paths, create_private_folder, parse, refuse_near_misses, write_atomically};

const VERSION: u32 = 1;
const MAX_CHARACTERS: usize = 500;
/// The judge reads them all at every call.
const MAX_POLICIES: usize = 200;
const DEFAULT_INDENT: usize = 2;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub text: String,
    /// The root of the project in which it holds; `None` for everywhere.
    #[serde(default)]
    pub project: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    version: Option<u32>,
    policies: Option<Vec<Policy>>,
}

/// In the order of the file. Commands number them from 1.
pub fn list(paths: &Paths) -> Result<Vec<Policy>> {
    let text = read(paths)?.unwrap_or_default();
    policies_in(&text, paths)
}

/// A file with a misspelt name is an error, because a policy in it may be one that forbids.
fn read(paths: &Paths) -> Result<Option<String>> {
    let file = paths.policies_file();
    refuse_near_misses(&file, &["policy", "polices", "policys"])?;
    parse::read(&file)
}

/// The sentences that hold in a project.
pub fn for_project(paths: &Paths, project: &Path) -> Result<Vec<String>> {
    let applicable = list(paths)?.into_iter().filter(|policy| holds_in(policy, project));
    Ok(applicable.map(|policy| policy.text).collect())
}

fn holds_in(policy: &Policy, project: &Path) -> bool {
    let Some(root) = &policy.project else { return true };
    // A root that was written by hand may lead through a link.
    root == project || root.canonicalize().is_ok_and(|resolved| resolved == project)
}

/// Saves a policy for a project's root, or for everywhere, unless it is there already.
pub fn add(paths: &Paths, text: &str, project: Option<&Path>) -> Result<()> {
    let policy = Policy { text: sentence(text)?, project: project.map(Path::to_owned) };
    let entry = entry_lines(&policy)?;
    edit(paths, |lines, policies| {
        if policies.contains(&policy) {
            return Ok(());
        }
        ensure!(policies.len() < MAX_POLICIES, "there are {MAX_POLICIES} policies already; remove one first");
        append_entry(lines, &entry);
        policies.push(policy);
        Ok(())
    })
}

pub fn remove(paths: &Paths, policy: &Policy) -> Result<()> {
    edit(paths, |lines, policies| {
        let index = policies.iter().position(|saved| saved == policy).context("that policy is no longer there")?;
        policies.remove(index);
        remove_entry(lines, index);
        Ok(())
    })
}

/// The text as it would be saved.
pub fn sentence(text: &str) -> Result<String> {
    let sentence = text.split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(!sentence.is_empty(), "a policy needs some words");
    ensure!(sentence.chars().count() <= MAX_CHARACTERS, "a policy may have at most {MAX_CHARACTERS} characters");
    ensure!(!sentence.contains(char::is_control), "a policy cannot hold control characters");
    Ok(sentence)
}

fn policies_in(text: &str, paths: &Paths) -> Result<Vec<Policy>> {
    let file = paths.policies_file();
    let document = parse::yaml::<Option<Document>>(text, &file)?.unwrap_or_default();
    ensure!(document.version.unwrap_or(VERSION) <= VERSION, "{} was written by a later release", file.display());
    let mut policies = document.policies.unwrap_or_default();
    for policy in &mut policies {
        if let Some(root) = &mut policy.project {
            *root = paths.expand(root);
        }
    }
    Ok(policies)
}

/// Changes the file's lines, so that its comments stay, and saves them only if they then read as intended.
///
/// `change` must make the same change to the lines and to the list of policies.
fn edit(paths: &Paths, change: impl FnOnce(&mut Vec<String>, &mut Vec<Policy>) -> Result<()>) -> Result<()> {
    let file = paths.policies_file();
    create_private_folder(&paths.config)?;
    // The server and a command may both be saving.
    let folder = File::open(&paths.config)?;
    folder.lock().with_context(|| format!("cannot lock {}", paths.config.display()))?;

    let before = read(paths)?.unwrap_or_else(|| format!("version: {VERSION}\n"));
    let mut intended = policies_in(&before, paths)?;
    let mut lines = before.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect();
    change(&mut lines, &mut intended)?;

    let newline = if before.contains("\r\n") { "\r\n" } else { "\n" };
    let after = lines.join(newline) + newline;
    let is_as_intended = policies_in(&after, paths).is_ok_and(|policies| policies == intended);
    ensure!(is_as_intended, "{} is not a list with one `- text:` entry under another; edit it by hand", file.display());
    write_atomically(&file, after)
}

/// A policy as an entry of a YAML list, not yet indented.
fn entry_lines(policy: &Policy) -> Result<Vec<String>> {
    // A JSON string is also a YAML string, whatever it holds.
    let mut lines = vec![format!("- text: {}", serde_json::to_string(&policy.text)?)];
    if let Some(root) = &policy.project {
        lines.push(format!("  project: {}", serde_json::to_string(root)?));
    }
    Ok(lines)
}

fn append_entry(lines: &mut Vec<String>, entry: &[String]) {
    let heading = find_or_add_heading(lines);
    lines[heading] = lines[heading].replacen(" []", "", 1);
    let indent_width = match entry_starts(lines).first() {
        Some(&first_entry) => indentation(&lines[first_entry]),
        None => DEFAULT_INDENT,
    };
    let indent = " ".repeat(indent_width);
    let next_key = (heading + 1..lines.len()).find(|&number| is_top_key(&lines[number]));
    let list_end = next_key.unwrap_or(lines.len());
    lines.splice(list_end..list_end, entry.iter().map(|line| format!("{indent}{line}")));
}

/// The number of the line that holds the `policies` key.
fn find_or_add_heading(lines: &mut Vec<String>) -> usize {
    if let Some(heading) = lines.iter().position(|line| line.to_lowercase().starts_with("policies:")) {
        return heading;
    }
    lines.push("policies:".into());
    lines.len() - 1
}

/// Removes the lines of the entry with this index, but keeps the comments among them.
fn remove_entry(lines: &mut Vec<String>, index: usize) {
    let starts = entry_starts(lines);
    let Some(&start) = starts.get(index) else { return };
    let ends_entry = |number: &usize| starts.contains(number) || is_top_key(&lines[*number]);
    let end = (start + 1..lines.len()).find(ends_entry).unwrap_or(lines.len());
    let comments: Vec<_> = lines[start..end].iter().filter(|line| is_comment(line)).cloned().collect();
    lines.splice(start..end, comments);
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_top_key(line: &str) -> bool {
    line.starts_with(char::is_alphabetic)
}

/// The numbers of the lines on which the entries of the outermost list start.
fn entry_starts(lines: &[String]) -> Vec<usize> {
    let starts_with_dash = |number: &usize| lines[*number].split_whitespace().next() == Some("-");
    let mut starts: Vec<_> = (0..lines.len()).filter(starts_with_dash).collect();
    let least_indentation = starts.iter().map(|&number| indentation(&lines[number])).min();
    starts.retain(|&number| Some(indentation(&lines[number])) == least_indentation);
    starts
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn home_with(policies: Option<&str>) -> (tempfile::TempDir, Paths) {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        if let Some(text) = policies {
            write_atomically(&paths.policies_file(), text).unwrap();
        }
        (home, paths)
    }

    #[test]
    fn a_policy_holds_in_its_project_alone() {
        let (_home, paths) = home_with(None);
        add(&paths, "tests: \"all\" # of them\n are fine", None).unwrap();
        add(&paths, "migrations are fine", Some(Path::new("/srv/app"))).unwrap();
        add(&paths, "migrations  are fine", Some(Path::new("/srv/app"))).unwrap();
        let everywhere = "tests: \"all\" # of them are fine";
        assert_eq!(for_project(&paths, Path::new("/srv/app")).unwrap(), [everywhere, "migrations are fine"]);
        assert_eq!(for_project(&paths, Path::new("/srv/app2")).unwrap(), [everywhere]);
    }

    #[test]
    fn a_policy_holds_in_a_project_that_it_names_through_a_link() {
        let (home, paths) = home_with(Some("policies:\n- text: never deploy\n  project: ~/link\n"));
        let project = home.path().canonicalize().unwrap().join("app");
        fs::create_dir(&project).unwrap();
        std::os::unix::fs::symlink(&project, home.path().join("link")).unwrap();
        assert_eq!(for_project(&paths, &project).unwrap(), ["never deploy"]);
    }

    #[test]
    fn edits_keep_comments_and_line_endings() {
        let text =
            "\u{feff}# mine\r\nPolicies:\r\n- Text: one\r\n  project: ~/app\r\n# why\r\n- text: two\r\nversion: 1";
        let (home, paths) = home_with(Some(text));
        add(&paths, "three", None).unwrap();
        remove(&paths, &Policy { text: "one".into(), project: Some(home.path().join("app")) }).unwrap();
        let saved = fs::read_to_string(paths.policies_file()).unwrap();
        assert_eq!(saved, "# mine\r\nPolicies:\r\n# why\r\n- text: two\r\n- text: \"three\"\r\nversion: 1\r\n");
    }

    #[test]
    fn a_file_with_no_policies_takes_one_and_gives_it_up() {
        for text in ["", "# none yet\n", "policies:\n", "policies: []\n"] {
            let (_home, paths) = home_with(Some(text));
            add(&paths, "one", None).unwrap();
            remove(&paths, &list(&paths).unwrap()[0]).unwrap();
            assert_eq!(list(&paths).unwrap(), []);
        }
    }

    #[test]
    fn a_file_that_cannot_be_edited_is_left_as_it_is() {
        let cases = [("policies: [{text: a}]", "by hand"), ("polices: []", "did you mean"), ("version: 2", "later")];
        for (text, cause) in cases {
            let (_home, paths) = home_with(Some(text));
            assert!(add(&paths, "more", None).unwrap_err().to_string().contains(cause), "{text}");
            assert_eq!(fs::read_to_string(paths.policies_file()).unwrap(), text);
        }
    }

    #[test]
    fn policies_under_another_name_are_read_or_reported() {
        let (_home, paths) = home_with(None);
        write_atomically(&paths.config.join("policies.yml"), "policies:\n- text: never deploy\n").unwrap();
        add(&paths, "tests are fine", None).unwrap();
        assert_eq!(for_project(&paths, Path::new("/srv/app")).unwrap(), ["never deploy", "tests are fine"]);

        write_atomically(&paths.config.join("policies.yaml.bak"), "").unwrap();
        assert_eq!(list(&paths).unwrap().len(), 2);
        write_atomically(&paths.config.join("policies.yaml"), "").unwrap();
        assert!(list(&paths).unwrap_err().to_string().contains("policies.yml is not read"));
    }

    #[test]
    fn policies_saved_at_once_are_all_kept() {
        let (_home, paths) = &home_with(None);
        std::thread::scope(|scope| {
            for number in 0..8 {
                scope.spawn(move || add(paths, &format!("policy {number}"), None).unwrap());
            }
        });
        assert_eq!(list(paths).unwrap().len(), 8);
    }
}
