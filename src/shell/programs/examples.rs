//! The examples in a description, and the check that each gets the verdict that it claims.

use std::path::Path;

use serde::Deserialize;

use super::Programs;
use super::spec::Ordered;
use crate::call::{AgentFiles, Class};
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
            name if let Ok(guard) = name.parse() => Ok(Self::Trips(guard)),
            name if let Ok(class) = name.parse() => Ok(Self::Asks(class)),
            _ => Err(format!("`{word}` is not `harmless`, `asks`, `doubt`, a class or a guard")),
        }
    }
}

impl Expected {
    pub fn of(analysis: &Analysis) -> Self {
        let findings = analysis.parts.iter().flat_map(|part| &part.findings);
        let gravest_guard = findings.map(|finding| finding.guard).min();
        match gravest_guard {
            Some(guard) => Self::Trips(guard),
            None if analysis.is_harmless() => Self::Harmless,
            None if analysis.parts.iter().any(|part| part.doubt.is_some()) => Self::Doubt,
            None => Self::Asks(analysis.class()),
        }
    }

    fn is_met_by(self, found: Self) -> bool {
        match self {
            Self::AsksSomehow => matches!(found, Self::AsksSomehow | Self::Asks(_) | Self::Doubt),
            _ => found == self,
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

/// Where examples are tried: in `~/project` on a machine without files, so that paths count by their text alone.
pub struct ExampleMachine {
    paths: Paths,
    agents: Vec<AgentFiles>,
}

impl ExampleMachine {
    /// `agent_files` says where the agents would keep their files there.
    pub fn new(agent_files: impl FnOnce(&Paths) -> Vec<AgentFiles>) -> Self {
        let paths = Paths::under(Path::new("/home/me"));
        let agents = agent_files(&paths);
        Self { paths, agents }
    }

    pub fn analyse(&self, command: &str, programs: &Programs) -> Analysis {
        let Self { paths, agents } = self;
        let project = Path::new("/home/me/project");
        let context = Context { cwd: project, project, paths, database: None, agents, programs, files: &NoFiles };
        analyse(command, &context)
    }
}

/// A sentence for each example that gets another verdict than it claims.
pub fn failures(examples: &Examples, programs: &Programs, machine: &ExampleMachine) -> Vec<String> {
    let mut failures = Vec::new();
    for (expected, commands) in &examples.0 {
        for command in commands {
            let analysis = machine.analyse(command, programs);
            let found = Expected::of(&analysis);
            if expected.is_met_by(found) {
                continue;
            }
            let asking_part = analysis.parts.iter().find(|part| !part.harmless);
            let why = asking_part.map_or("only reads", |part| &part.reason);
            failures.push(format!("the example `{command}` is {} ({why}), not {}", found.name(), expected.name()));
        }
    }
    failures
}
