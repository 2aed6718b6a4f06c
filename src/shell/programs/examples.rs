//! The examples in a description, and the check that each is judged as it says.

use std::path::Path;

use serde::Deserialize;

use super::Programs;
use super::spec::Ordered;
use crate::call::Class;
use crate::config::Paths;
use crate::shell::{Analysis, Context, Guard, NoFiles, analyse};
use crate::text::Named;

pub type Examples = Ordered<Expected, Vec<String>>;

/// `harmless`, a guard, or, for a command that asks and trips no guard, `doubt`, its class or just `asks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Expected {
    Harmless,
    Trips(Guard),
    Doubt,
    Asks(Class),
    AsksSomehow,
}

impl TryFrom<String> for Expected {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        match word.to_lowercase().as_str() {
            "harmless" => Ok(Self::Harmless),
            "doubt" => Ok(Self::Doubt),
            "asks" => Ok(Self::AsksSomehow),
            name => (name.parse().map(Self::Trips).or_else(|_| name.parse().map(Self::Asks)))
                .map_err(|_| format!("`{word}` is not `harmless`, `asks`, `doubt`, a class or a guard")),
        }
    }
}

impl Expected {
    pub fn of(analysis: &Analysis) -> Self {
        match analysis.parts.iter().flat_map(|part| &part.findings).map(|finding| finding.guard).min() {
            Some(guard) => Self::Trips(guard),
            None if analysis.is_harmless() => Self::Harmless,
            None if analysis.parts.iter().any(|part| part.doubt.is_some()) => Self::Doubt,
            None => Self::Asks(analysis.class()),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Harmless => "harmless".into(),
            Self::Doubt => "doubt".into(),
            Self::AsksSomehow => "asks".into(),
            Self::Trips(guard) => guard.name().into(),
            Self::Asks(class) => class.name().to_lowercase(),
        }
    }
}

/// Judges a command in `~/project` on a machine without files, so that paths count by their text alone.
pub fn analyse_example(command: &str, programs: &Programs) -> Analysis {
    let (paths, project) = (Paths::under(Path::new("/home/me")), Path::new("/home/me/project"));
    analyse(
        command,
        &Context {
            cwd: project,
            project,
            paths: &paths,
            database: None,
            agents: &crate::agent::files(&paths),
            programs,
            files: &NoFiles,
        },
    )
}

/// A sentence for each example that is judged otherwise than it says.
pub fn failures(examples: &Examples, programs: &Programs) -> Vec<String> {
    let check = |expected: Expected, command: &String| {
        let analysis = analyse_example(command, programs);
        let found = Expected::of(&analysis);
        let why = analysis.parts.iter().find(|part| !part.harmless).map_or("only reads", |part| &part.reason);
        let fits = found == expected
            || expected == Expected::AsksSomehow && matches!(found, Expected::Asks(_) | Expected::Doubt);
        (!fits).then(|| format!("the example `{command}` is {} ({why}), not {}", found.name(), expected.name()))
    };
    let each =
        examples.0.iter().flat_map(|(expected, commands)| commands.iter().map(move |command| (*expected, command)));
    each.filter_map(|(expected, command)| check(expected, command)).collect()
}
