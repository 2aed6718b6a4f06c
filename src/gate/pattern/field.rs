//! Matches a field of a tool's input, as the `match` key of ClaudeCube's rules does.

use std::path::Path;

use anyhow::{Context, Result};
use fancy_regex::Regex;
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use super::{Stance, spelling, wildcard};
use crate::gate::format::{PatternKind, PatternSpec};
use crate::gate::{MatchContext, context};
use crate::shell::{Part, PartKind};

const PATH_FIELDS: [&str; 3] = ["file_path", "notebook_path", "path"];

#[derive(Debug, Clone)]
enum Test {
    Literal(String),
    /// In a rule that stops calls, a text with no type: `*` is a wildcard, and more words, or a path below, may follow.
    Untyped(String),
    Glob(GlobMatcher),
    Regex(Regex),
}

#[derive(Debug, Clone)]
pub struct FieldPattern {
    /// In lower case, with dots between the names of nested fields.
    field: String,
    test: Test,
    stance: Stance,
}

impl FieldPattern {
    pub fn new(field: &str, spec: &PatternSpec, stance: Stance) -> Result<Self> {
        let (field, pattern) = (field.to_ascii_lowercase(), &spec.pattern);
        let test = match spec.kind {
            None if stance == Stance::Tighten => Test::Untyped(pattern.clone()),
            None | Some(PatternKind::Literal) => Test::Literal(pattern.clone()),
            Some(PatternKind::Glob) => {
                // In a rule that stops calls, `*.sql` is such a file at any depth.
                let stays_in_name =
                    PATH_FIELDS.contains(&field.as_str()) && (stance == Stance::Loosen || pattern.contains('/'));
                Test::Glob(GlobBuilder::new(pattern).literal_separator(stays_in_name).build()?.compile_matcher())
            }
            Some(PatternKind::Regex) => {
                Test::Regex(Regex::new(pattern).with_context(|| format!("`{pattern}` is not a regular expression"))?)
            }
        };
        Ok(Self { field, test, stance })
    }

    /// Whether the field matches as one part of the call spells it.
    pub fn matches_part(&self, part: &Part, scene: &MatchContext) -> bool {
        if scene.call.shell_command().is_some() {
            let is_plain_command = part.kind == PartKind::Command && part.altered_by.is_empty();
            return self.field == "command"
                && (is_plain_command || self.stance == Stance::Tighten)
                && (self.accepts(&spelling(&part.words)) || self.accepts(&part.text));
        }
        let values = self.values(scene);
        let matches = |written: &String| self.matches_value(written, part, scene);
        match self.stance {
            Stance::Loosen => !values.is_empty() && values.iter().all(matches),
            Stance::Tighten => values.iter().any(matches),
        }
    }

    fn matches_value(&self, written: &str, part: &Part, scene: &MatchContext) -> bool {
        if part.kind != PartKind::FileTool || !PATH_FIELDS.contains(&self.field.as_str()) {
            return self.accepts(written);
        }
        // The real target counts, not the link that leads there.
        let target = context::paths(part).next().cloned();
        let target = target.unwrap_or_else(|| scene.surroundings.resolve(&scene.call.cwd.join(written)));
        let from = |start: &str, path: Option<&Path>| Some(Path::new(start).join(path?));
        let from_home = from("~", target.strip_prefix(scene.home).ok());
        let from_top = from(".", scene.within_project(&target));
        let mut spellings = vec![Some(target.as_path()), scene.within_project(&target)];
        if self.stance == Stance::Tighten {
            spellings.extend([from_home.as_deref(), from_top.as_deref()]);
        }
        spellings.into_iter().flatten().any(|path| self.accepts(&path.to_string_lossy()))
    }

    /// Whether the field matches as a whole, as it was sent.
    pub fn matches_call(&self, scene: &MatchContext) -> bool {
        self.values(scene).iter().any(|value| self.accepts(value))
    }

    /// Several, if the input has the key in several letter cases. Which of them the tool reads is not known.
    fn values(&self, scene: &MatchContext) -> Vec<String> {
        fn children<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
            let item = name.parse::<usize>().ok().and_then(|index| value.get(index));
            let fields = value.as_object().into_iter().flatten().filter(|(key, _)| key.eq_ignore_ascii_case(name));
            fields.map(|(_, field)| field).chain(item).collect()
        }
        let found = self.field.split('.').fold(vec![&scene.call.input], |values, name| {
            values.into_iter().flat_map(|value| children(value, name)).collect()
        });
        found.into_iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
    }

    fn accepts(&self, text: &str) -> bool {
        match &self.test {
            Test::Literal(literal) => literal == text,
            Test::Untyped(pattern) => {
                let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
                ["", " *", "/*"].iter().any(|more| wildcard(&format!("{pattern}{more}"), text))
            }
            Test::Glob(glob) => glob.is_match(text),
            // A search that gives up must not let anything through.
            Test::Regex(regex) => regex.is_match(text).unwrap_or(self.stance == Stance::Tighten),
        }
    }
}
