//! Matches a field of a tool's input, as the `match` key of ClaudeCube's rules does.

use std::path::Path;

use anyhow::{Context, Result};
use fancy_regex::Regex;
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use super::{Stance, spelling, wildcard};
use crate::call::PATCH_TOOL;
use crate::gate::MatchContext;
use crate::gate::context::touched_files;
use crate::gate::format::{PatternKind, PatternSpec};
use crate::shell::{Part, PartKind};

const PATH_FIELDS: [&str; 3] = ["file_path", "notebook_path", "path"];
/// The fields of other tools whose text a patch has in its `diff` or its `content`.
const TEXT_FIELDS: [&str; 3] = ["content", "old_string", "new_string"];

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
        let field = field.to_ascii_lowercase();
        let pattern = &spec.pattern;
        let test = match spec.kind {
            None if stance == Stance::Tighten => Test::Untyped(pattern.clone()),
            None | Some(PatternKind::Literal) => Test::Literal(pattern.clone()),
            Some(PatternKind::Glob) => {
                // In a rule that stops calls, `*.sql` is such a file at any depth.
                let is_at_any_depth = stance == Stance::Tighten && !pattern.contains('/');
                let star_stops_at_slash = PATH_FIELDS.contains(&field.as_str()) && !is_at_any_depth;
                let glob = GlobBuilder::new(pattern).literal_separator(star_stops_at_slash).build()?;
                Test::Glob(glob.compile_matcher())
            }
            Some(PatternKind::Regex) => {
                let regex = Regex::new(pattern).with_context(|| format!("`{pattern}` is not a regular expression"))?;
                Test::Regex(regex)
            }
        };
        Ok(Self { field, test, stance })
    }

    /// Whether the field matches as one part of the call spells it.
    pub fn matches_part(&self, part: &Part, context: &MatchContext) -> bool {
        if context.call.shell_command().is_some() {
            return self.matches_command(part);
        }
        let values = self.values(context);
        let matches = |written: &String| self.matches_value(written, part, context);
        match self.stance {
            Stance::Loosen => !values.is_empty() && values.iter().all(matches),
            Stance::Tighten => values.iter().any(matches),
        }
    }

    fn matches_command(&self, part: &Part) -> bool {
        if self.field != "command" {
            return false;
        }
        let is_plain_command = part.kind == PartKind::Command && part.altered_by.is_empty();
        if self.stance == Stance::Loosen && !is_plain_command {
            return false;
        }
        self.accepts(&spelling(&part.words)) || self.accepts(&part.text)
    }

    fn matches_value(&self, written: &str, part: &Part, context: &MatchContext) -> bool {
        if part.kind != PartKind::FileTool || !PATH_FIELDS.contains(&self.field.as_str()) {
            return self.accepts(written);
        }
        // The real target counts, not the link that leads there.
        let target = match touched_files(part).next() {
            Some(file) => file.clone(),
            None => context.surroundings.resolve(&context.call.cwd.join(written)),
        };
        self.matches_file(&target, context)
    }

    /// Tries the whole path and the path within the project. A rule that stops calls also tries `~/…` and `./…`.
    fn matches_file(&self, file: &Path, context: &MatchContext) -> bool {
        let accepts = |path: &Path| self.accepts(&path.to_string_lossy());
        let in_project = context.within_project(file);
        if accepts(file) || in_project.is_some_and(accepts) {
            return true;
        }
        if self.stance == Stance::Loosen {
            return false;
        }
        let in_home = file.strip_prefix(context.home).ok();
        in_home.is_some_and(|rest| accepts(&Path::new("~").join(rest)))
            || in_project.is_some_and(|rest| accepts(&Path::new(".").join(rest)))
    }

    /// Whether the field matches as a whole, as it was sent.
    pub fn matches_call(&self, context: &MatchContext) -> bool {
        self.values(context).iter().any(|value| self.accepts(value))
    }

    /// The field's value. There are several if the input has the key in several letter cases.
    /// Which of them the tool reads is not known.
    fn values(&self, context: &MatchContext) -> Vec<String> {
        let input = &context.call.input;
        let mut found = vec![input];
        if context.call.tool == PATCH_TOOL {
            found = input["files"].as_array().into_iter().flatten().collect();
            if TEXT_FIELDS.contains(&self.field.as_str()) {
                return found.into_iter().map(|file| as_text(file.get("diff").unwrap_or(&file["content"]))).collect();
            }
        }
        for name in self.field.split('.') {
            found = found.into_iter().flat_map(|value| children_named(value, name)).collect();
        }
        found.into_iter().map(as_text).collect()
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

/// The fields of an object with this name in any letter case, or the item of a list with this number.
fn children_named<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    let mut children = Vec::new();
    for (key, field) in value.as_object().into_iter().flatten() {
        if key.eq_ignore_ascii_case(name) {
            children.push(field);
        }
    }
    if let Ok(index) = name.parse::<usize>() {
        children.extend(value.get(index));
    }
    children
}

/// A string without its quotes, or any other value as JSON.
fn as_text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.to_string(),
    }
}
