//! Changes the user's `rules.yaml` as text, so that its comments and layout stay.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Rulebook;
use crate::call::{Action, Caller, Suggestion};
use crate::config::{parse, write_atomically};
use crate::gate::{Pack, RuleSet, RuleSpec};
use crate::project::Project;

impl Rulebook {
    /// A `rules:` document with a rule for each pattern, for `replay` and `append_rule`.
    pub fn rule_yaml(&self, patterns: &[Suggestion], action: Action) -> Result<String> {
        self.project_rule_yaml(patterns, action, None)
    }

    /// As [`rule_yaml`](Self::rule_yaml), with rules that hold only in the project with this root.
    pub fn project_rule_yaml(&self, patterns: &[Suggestion], action: Action, root: Option<&Path>) -> Result<String> {
        let folder = root.unwrap_or(&self.paths.config).to_owned();
        let caller = Caller { project: Project { root: folder.clone(), worktree: folder }, ..Caller::default() };
        let mut document = "rules:\n".to_owned();
        for rule in self.rules_from(patterns, action, &caller)? {
            let spec: RuleSpec =
                root.into_iter().fold(rule.spec, |spec, root| spec.only_in(&super::files::resolve(root)));
            document.extend(serde_saphyr::to_string(&[spec])?.lines().map(|line| format!("  {line}\n")));
        }
        Ok(document)
    }

    /// Adds the rules of a `rules:` document to the user's file. Nothing is added if it already has them all.
    pub fn append_rule(&self, yaml: &str) -> Result<()> {
        let added = specs(&RuleSet::parse(yaml, Path::new("the new rule"))?);
        ensure!(!added.is_empty(), "there is no rule to add");
        self.edit_rules(|lines, set| {
            let known = specs(set);
            if !added.iter().all(|spec| known.contains(spec)) {
                append_items(lines, &yaml.lines().map(str::to_owned).collect::<Vec<_>>());
                set.rules.extend(RuleSet::parse(yaml, Path::new("")).into_iter().flat_map(|new| new.rules));
            }
        })
    }

    /// Switches on `edits`, `build` or `git`.
    pub fn enable_pack(&self, name: &str) -> Result<()> {
        let name = Pack::named(name)?.name;
        self.edit_rules(|lines, set| set_member(lines, "packs", &mut set.packs, name, true))
    }

    pub fn disable_pack(&self, name: &str) -> Result<()> {
        let name = Pack::named(name)?.name;
        self.edit_rules(|lines, set| set_member(lines, "packs", &mut set.packs, name, false))
    }

    pub fn switch_built_in(&self, name: &str, on: bool) -> Result<()> {
        let name = RuleSet::built_in_name(name)?;
        self.edit_rules(|lines, set| set_member(lines, "disabled", &mut set.disabled, name, !on))
    }

    /// `change` edits the lines, and the rules as they should then read. Nothing is written unless the two agree.
    fn edit_rules(&self, change: impl FnOnce(&mut Vec<String>, &mut RuleSet)) -> Result<()> {
        let file = self.paths.rules_file();
        let before = parse::read(&file)?.unwrap_or_default();
        let mut expected = RuleSet::parse(&before, &self.shown(&file)).context("mend the rules first")?;
        let mark = if before.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let original: Vec<String> = before[mark.len()..].lines().map(str::to_owned).collect();
        let mut lines = original.clone();
        change(&mut lines, &mut expected);
        if lines == original {
            return Ok(());
        }
        let newline = if before.contains("\r\n") { "\r\n" } else { "\n" };
        let after = format!("{mark}{}{newline}", lines.join(newline));
        let meaning = |set: &RuleSet| (specs(set), set.packs.clone(), set.disabled.clone(), set.loosenings());
        let is_faithful = RuleSet::parse(&after, &file).is_ok_and(|found| meaning(&found) == meaning(&expected));
        ensure!(is_faithful, "{} is laid out in a way that cube cannot edit; make this change by hand", file.display());
        write_atomically(&file, after)
    }
}

fn specs(set: &RuleSet) -> Vec<RuleSpec> {
    set.rules.iter().map(|rule| rule.spec.clone()).collect()
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// The lines of a top-level key and its value, without the comments that follow them.
fn block(lines: &[String], key: &str) -> Option<Range<usize>> {
    let is_key =
        |line: &String| line.split_once(':').is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(key));
    let start = lines.iter().position(is_key)?;
    let inside = lines[start + 1..].iter().take_while(|line| !is_content(line) || line.starts_with([' ', '-', ']']));
    let length = inside.enumerate().filter(|(_, line)| is_content(line)).last().map_or(0, |(index, _)| index + 1);
    Some(start..start + 1 + length)
}

fn comment(line: &str) -> Option<&str> {
    line.find('#').map(|start| &line[start..])
}

/// Adds a name to a top-level list, or takes it out.
fn set_member(lines: &mut Vec<String>, key: &str, names: &mut Vec<&'static str>, name: &'static str, member: bool) {
    if names.contains(&name) == member {
        return;
    }
    names.retain(|known| *known != name);
    names.extend(member.then_some(name));
    let list = format!("{key}: [{}]", names.join(", "));
    // Before the rules, so that rules can be added at the end of the file.
    let mut top = block(lines, "rules").map_or(lines.len(), |rules| rules.start);
    while top > 0
        && top < lines.len()
        && lines[top - 1].starts_with('#')
        && lines[..top].iter().any(|it| is_content(it))
    {
        top -= 1;
    }
    let old = block(lines, key).unwrap_or(top..top);
    let comments: Vec<String> = lines[old.clone()].iter().filter_map(|line| comment(line)).map(str::to_owned).collect();
    lines.splice(old, comments.into_iter().chain([list]));
}

/// Adds the items under `rules:` in `document` to those in `lines`, at their indentation.
fn append_items(lines: &mut Vec<String>, document: &[String]) {
    let indentation =
        |items: &[String]| items.iter().find(|it| is_content(it)).map(|it| it.len() - it.trim_start().len());
    let new = block(document, "rules").map_or(&[][..], |rules| &document[rules.start + 1..rules.end]);
    let rules = block(lines, "rules").unwrap_or_else(|| {
        lines.push("rules:".into());
        lines.len() - 1..lines.len()
    });
    lines[rules.start] = lines[rules.start].replacen(" []", "", 1);
    let (from, to) = (indentation(new).unwrap_or(0), indentation(&lines[rules.start + 1..rules.end]).unwrap_or(2));
    let shifted = new.iter().map(|line| {
        let line = line.strip_prefix(&" ".repeat(from)).unwrap_or(line);
        format!("{}{line}", " ".repeat(to)).trim_end().to_owned()
    });
    lines.splice(rules.end..rules.end, shifted);
}
