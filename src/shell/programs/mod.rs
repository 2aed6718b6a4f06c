//! What programs do: the descriptions in `rules/programs/`, and those that the user adds.

pub mod examples;
pub mod reasons;
pub mod spec;
pub mod vocabulary;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Result, bail};

use self::examples::ExampleMachine;
use self::spec::{Nesting, Ordered, Short, Spec};
use crate::config::parse;

/// The path and the text of each named file in `rules/programs/`.
macro_rules! built_in {
    ($($name:literal),+) => {
        [$((concat!("rules/programs/", $name, ".yaml"), include_str!(concat!("../../../rules/programs/", $name, ".yaml")))),+]
    };
}

const FILES: [(&str, &str); 12] = built_in![
    "cloud",
    "containers",
    "databases",
    "files",
    "git",
    "languages",
    "network",
    "packages",
    "shells",
    "system",
    "text",
    "tools"
];

/// A built-in description. It is found by its first line, and parsed only when its program is first run.
struct Section {
    file: &'static str,
    line: usize,
    text: &'static str,
    spec: OnceLock<Box<Spec>>,
}

static BUILT_IN: LazyLock<HashMap<&str, Arc<Section>>> = LazyLock::new(|| {
    let mut sections = HashMap::new();
    for (file, text) in FILES {
        // Going backwards, each description ends where the one found before it starts.
        let mut end = text.len();
        let mut start = end;
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        for (index, line) in lines.into_iter().enumerate().rev() {
            start -= line.len();
            let Some(names) = heading(line) else { continue };
            let section = Arc::new(Section { file, line: index + 1, text: &text[start..end], spec: OnceLock::new() });
            for name in names.split_whitespace() {
                sections.insert(name, section.clone());
            }
            end = start;
        }
    }
    sections
});

/// The names of the programs, if the line starts a description.
fn heading(line: &str) -> Option<&str> {
    if line.starts_with([' ', '#']) {
        return None;
    }
    let (names, _) = line.split_once(':')?;
    Some(names.trim_matches('"'))
}

/// The descriptions in a text that starts at `first_line` of its file.
fn descriptions(text: &str, file: &Path, first_line: usize) -> Result<Vec<(String, Spec)>> {
    let written: Option<Ordered<String, Short<Spec>>> = parse::yaml(text, file)?;
    let mut whole = Spec { commands: written.unwrap_or_default(), ..Spec::default() };
    let lines: Vec<_> = text.lines().collect();
    whole.number_lines(&lines, first_line, 0, Nesting::Programs);
    Ok(whole.commands.0.into_iter().map(|(names, Short(spec))| (names, spec)).collect())
}

impl Section {
    fn spec(&self) -> &Spec {
        self.spec.get_or_init(|| {
            let parsed = descriptions(self.text, Path::new(self.file), self.line);
            let (_, spec) = parsed.expect("the built-in descriptions are checked by the tests").remove(0);
            Box::new(spec)
        })
    }
}

/// A description from one of the user's files.
#[derive(Debug)]
struct Added {
    file: String,
    spec: Spec,
}

/// What programs do. The default holds the built-in descriptions, and costs nothing until one is needed.
#[derive(Debug, Clone, Default)]
pub struct Programs {
    added: HashMap<String, Arc<Added>>,
}

impl Programs {
    /// Adds the descriptions in a user's file, which replace any of the same name. `file` only names the text.
    /// Nothing is added if one of its examples fails.
    pub fn add(&mut self, text: &str, file: &Path, machine: &ExampleMachine) -> Result<()> {
        let mut extended = self.clone();
        let mut new = Vec::new();
        for (names, spec) in descriptions(text, file, 1)? {
            let added = Arc::new(Added { file: file.display().to_string(), spec });
            for name in names.split_whitespace() {
                extended.added.insert(name.to_owned(), added.clone());
            }
            new.push(added);
        }
        for added in &new {
            if let Some(failure) = extended.failures(&added.spec, machine).first() {
                bail!("{}:{}: {failure}", added.file, added.spec.line);
            }
        }
        *self = extended;
        Ok(())
    }

    /// The examples of a description and of its subcommands that do not hold.
    fn failures(&self, spec: &Spec, machine: &ExampleMachine) -> Vec<String> {
        let mut failures = examples::failures(&spec.examples, self, machine);
        for (_, Short(subcommand)) in &spec.commands.0 {
            failures.extend(self.failures(subcommand, machine));
        }
        failures
    }

    /// The file that describes a program, and the description. `python3.12` is `python`, and `mkfs.ext4` is `mkfs`.
    pub(super) fn find(&self, name: &str) -> Option<(&str, &Spec)> {
        if let Some(found) = self.find_exactly(name) {
            return Some(found);
        }
        let unversioned = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '.' | '-'));
        if let Some(found) = self.find_exactly(&format!("{unversioned}#")) {
            return Some(found);
        }
        let (family, _) = name.split_once('.')?;
        self.find_exactly(&format!("{family}.*"))
    }

    fn find_exactly(&self, key: &str) -> Option<(&str, &Spec)> {
        if let Some(added) = self.added.get(key) {
            return Some((&added.file, &added.spec));
        }
        let section = BUILT_IN.get(key)?;
        Some((section.file, section.spec()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::tests::{MACHINE, analyse_example};

    #[test]
    fn every_built_in_description_parses_and_its_examples_hold() {
        let programs = Programs::default();
        let mut failures = Vec::new();
        let mut names = 0;
        for (file, text) in FILES {
            for (heading, spec) in descriptions(text, Path::new(file), 1).unwrap() {
                let place = format!("{file}:{}", spec.line);
                if spec.examples.0.is_empty() {
                    failures.push(format!("{place}: no examples"));
                }
                failures.extend(programs.failures(&spec, &MACHINE).iter().map(|failure| format!("{place}: {failure}")));
                for name in heading.split_whitespace() {
                    let section = &BUILT_IN[name];
                    assert_eq!((section.file, section.spec().line), (file, spec.line), "{name} is described twice");
                    names += 1;
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        assert!(names >= 500, "only {names} programs");
    }

    #[test]
    fn a_part_names_the_line_that_describes_its_subcommand() {
        let part = analyse_example("git stash drop", &Programs::default()).parts.remove(0);
        let source = part.source.unwrap();
        let line: usize = source.strip_prefix("rules/programs/git.yaml:").unwrap().parse().unwrap();
        let described_at = include_str!("../../../rules/programs/git.yaml").lines().nth(line - 1).unwrap();
        assert!(described_at.contains("drop clear:"));
        assert_eq!(part.name_length, 3);
    }

    #[test]
    fn users_add_and_replace_programs() {
        let text =
            "\u{feff}# mine\r\ndeploy:\r\n  Commands:\r\n    status: {flags: -v}\r\n    purge: DELETE\r\nls: exec\r\n";
        let mut programs = Programs::default();
        programs.add(text, Path::new("mine.yaml"), &MACHINE).unwrap();
        programs.add("# nothing yet\n", Path::new("empty.yaml"), &MACHINE).unwrap();
        programs.add("", Path::new("empty.yaml"), &MACHINE).unwrap();
        let harmless = |command| analyse_example(command, &programs).is_harmless();
        assert!(harmless("deploy status -v") && !harmless("deploy status --fix") && !harmless("ls"));
        assert_eq!(analyse_example("deploy purge", &programs).parts[0].source.as_deref(), Some("mine.yaml:5"));
    }

    #[test]
    fn a_faulty_file_is_refused_whole_with_its_line() {
        let error = |text| {
            let mut programs = Programs::default();
            let error = programs.add(text, Path::new("mine.yaml"), &MACHINE).unwrap_err().to_string();
            assert!(programs.added.is_empty());
            error
        };
        assert_eq!(error("a: read\nb: raed\n"), "mine.yaml:2: `raed` is not known here; did you mean `read`?");
        assert_eq!(error("a:\n  flag: -x\n"), "mine.yaml:2: `flag` is not known here; did you mean `flags`?");
        let failed = error("a: read\nb:\n  examples: {harmless: [b -x]}\n");
        assert!(failed.starts_with("mine.yaml:2: the example `b -x` is exec"), "{failed}");
    }
}
