//! What programs do: the descriptions in `rules/programs/`, and those that the user adds.

pub mod examples;
pub mod reasons;
pub mod spec;
pub mod vocabulary;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Result, bail};

use self::spec::{Ordered, Short, Spec};
use crate::config::parse;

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
        let mut end = text.len();
        let mut start = end;
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        for (index, line) in lines.into_iter().enumerate().rev() {
            start -= line.len();
            if let Some(names) = heading(line) {
                let section =
                    Arc::new(Section { file, line: index + 1, text: &text[start..end], spec: OnceLock::new() });
                sections.extend(names.split_whitespace().map(|name| (name, section.clone())));
                end = start;
            }
        }
    }
    sections
});

fn heading(line: &str) -> Option<&str> {
    if line.starts_with([' ', '#']) { None } else { Some(line.split_once(':')?.0.trim_matches('"')) }
}

/// The descriptions in a text that starts at line `first` of its file.
fn descriptions(text: &str, file: &Path, first: usize) -> Result<Vec<(String, Spec)>> {
    let written: Option<Ordered<String, Short<Spec>>> = parse::yaml(text, file)?;
    let mut whole = Spec { commands: written.unwrap_or_default(), ..Spec::default() };
    whole.number_lines(&text.lines().collect::<Vec<_>>(), first, 0, true);
    Ok(whole.commands.0.into_iter().map(|(names, Short(spec))| (names, spec)).collect())
}

impl Section {
    fn spec(&self) -> &Spec {
        self.spec.get_or_init(|| {
            let parsed = descriptions(self.text, Path::new(self.file), self.line);
            Box::new(parsed.expect("the built-in descriptions are checked by the tests").remove(0).1)
        })
    }
}

/// What programs do. The default holds the built-in descriptions, and costs nothing until one is needed.
#[derive(Debug, Clone, Default)]
pub struct Programs {
    added: HashMap<String, Arc<(String, Spec)>>,
}

impl Programs {
    /// Adds the descriptions in a user's file, which replace any of the same name. `file` only names the text.
    /// Nothing is added if one of its examples fails.
    pub fn add(&mut self, text: &str, file: &Path) -> Result<()> {
        let mut extended = self.clone();
        let mut new = Vec::new();
        for (names, spec) in descriptions(text, file, 1)? {
            let described = Arc::new((file.display().to_string(), spec));
            extended.added.extend(names.split_whitespace().map(|name| (name.to_owned(), described.clone())));
            new.push(described);
        }
        for (file, spec) in new.iter().map(Arc::as_ref) {
            if let Some(failure) = extended.failures(spec).first() {
                bail!("{file}:{}: {failure}", spec.line);
            }
        }
        *self = extended;
        Ok(())
    }

    fn failures(&self, spec: &Spec) -> Vec<String> {
        let below = spec.commands.0.iter().flat_map(|(_, Short(command))| self.failures(command));
        examples::failures(&spec.examples, self).into_iter().chain(below).collect()
    }

    /// The file that describes a program, and the description. `python3.12` is `python`, and `mkfs.ext4` is `mkfs`.
    pub(super) fn find(&self, name: &str) -> Option<(&str, &Spec)> {
        let named = |name: &str| match self.added.get(name) {
            Some(described) => Some((described.0.as_str(), &described.1)),
            None => BUILT_IN.get(name).map(|section| (section.file, section.spec())),
        };
        let unversioned = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '.' | '-'));
        named(name)
            .or_else(|| named(&format!("{unversioned}#")))
            .or_else(|| named(&format!("{}.*", name.split_once('.')?.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::examples::analyse_example;
    use super::*;

    #[test]
    fn every_built_in_description_parses_and_its_examples_hold() {
        let programs = Programs::default();
        let (mut failures, mut names) = (Vec::new(), 0);
        for (file, text) in FILES {
            for (heading, spec) in descriptions(text, Path::new(file), 1).unwrap() {
                let place = format!("{file}:{}", spec.line);
                failures.extend(spec.examples.0.is_empty().then(|| format!("{place}: no examples")));
                failures.extend(programs.failures(&spec).iter().map(|failure| format!("{place}: {failure}")));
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
        assert!(
            include_str!("../../../rules/programs/git.yaml").lines().nth(line - 1).unwrap().contains("drop clear:")
        );
        assert_eq!(part.name_length, 3);
    }

    #[test]
    fn users_add_and_replace_programs() {
        let text =
            "\u{feff}# mine\r\ndeploy:\r\n  Commands:\r\n    status: {flags: -v}\r\n    purge: DELETE\r\nls: exec\r\n";
        let mut programs = Programs::default();
        programs.add(text, Path::new("mine.yaml")).unwrap();
        programs.add("# nothing yet\n", Path::new("empty.yaml")).unwrap();
        programs.add("", Path::new("empty.yaml")).unwrap();
        let harmless = |command| analyse_example(command, &programs).is_harmless();
        assert!(harmless("deploy status -v") && !harmless("deploy status --fix") && !harmless("ls"));
        assert_eq!(analyse_example("deploy purge", &programs).parts[0].source.as_deref(), Some("mine.yaml:5"));
    }

    #[test]
    fn a_faulty_file_is_refused_whole_with_its_line() {
        let error = |text| {
            let mut programs = Programs::default();
            let error = programs.add(text, Path::new("mine.yaml")).unwrap_err().to_string();
            assert!(programs.added.is_empty());
            error
        };
        assert_eq!(error("a: read\nb: raed\n"), "mine.yaml:2: `raed` is not known here; did you mean `read`?");
        assert_eq!(error("a:\n  flag: -x\n"), "mine.yaml:2: `flag` is not known here; did you mean `flags`?");
        let failed = error("a: read\nb:\n  examples: {harmless: [b -x]}\n");
        assert!(failed.starts_with("mine.yaml:2: the example `b -x` is exec"), "{failed}");
    }
}
