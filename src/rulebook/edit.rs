//! Changes the user's `rules.yaml` as text, so that its comments and layout stay.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::NEW_RULE;
use super::rule_files::shown_path;
use crate::config::{Paths, parse, write_atomically};
use crate::gate::{RuleSet, RuleSpec};

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// For the items of a list that has none yet.
const DEFAULT_INDENTATION: usize = 2;

/// Whether a name is to be in a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Membership {
    Listed,
    Unlisted,
}

/// A `rules:` document with these rules.
pub fn rules_document(specs: Vec<RuleSpec>) -> Result<String> {
    let mut document = "rules:\n".to_owned();
    for spec in specs {
        let item = serde_saphyr::to_string(&[spec])?;
        for line in item.lines() {
            document.push_str(&format!("  {line}\n"));
        }
    }
    Ok(document)
}

/// Adds the rules of a `rules:` document, unless the file already has them all.
pub fn append_rules(paths: &Paths, yaml: &str) -> Result<()> {
    let added = RuleSet::parse(yaml, Path::new(NEW_RULE))?.rules;
    ensure!(!added.is_empty(), "there is no rule to add");
    edit_rules(paths, |lines, expected| {
        let known = specs(expected);
        if added.iter().all(|rule| known.contains(&rule.spec)) {
            return;
        }
        append_items(lines, &owned_lines(yaml));
        expected.rules.extend(added);
    })
}

pub fn change_packs(paths: &Paths, pack: &'static str, membership: Membership) -> Result<()> {
    edit_rules(paths, |lines, expected| set_membership(lines, "packs", &mut expected.packs, pack, membership))
}

pub fn change_disabled(paths: &Paths, rule: &'static str, membership: Membership) -> Result<()> {
    edit_rules(paths, |lines, expected| set_membership(lines, "disabled", &mut expected.disabled, rule, membership))
}

/// `change` edits the lines, and the rules as they should then read. Nothing is written unless the two agree.
fn edit_rules(paths: &Paths, change: impl FnOnce(&mut Vec<String>, &mut RuleSet)) -> Result<()> {
    let file = paths.rules_file();
    let before = parse::read(&file)?.unwrap_or_default();
    let mut expected = RuleSet::parse(&before, &shown_path(paths, &file)).context("mend the rules first")?;

    let mark = if before.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let original = owned_lines(&before[mark.len()..]);
    let mut lines = original.clone();
    change(&mut lines, &mut expected);
    if lines == original {
        return Ok(());
    }

    let newline = if before.contains("\r\n") { "\r\n" } else { "\n" };
    let after = format!("{mark}{}{newline}", lines.join(newline));
    let is_faithful = RuleSet::parse(&after, &file).is_ok_and(|found| mean_the_same(&found, &expected));
    ensure!(is_faithful, "{} is laid out in a way that cube cannot edit; make this change by hand", file.display());
    write_atomically(&file, after)
}

fn mean_the_same(found: &RuleSet, expected: &RuleSet) -> bool {
    specs(found) == specs(expected)
        && found.packs == expected.packs
        && found.disabled == expected.disabled
        && found.loosenings() == expected.loosenings()
}

fn specs(set: &RuleSet) -> Vec<RuleSpec> {
    set.rules.iter().map(|rule| rule.spec.clone()).collect()
}

fn owned_lines(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}

/// Whether a line is neither blank nor a comment.
fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// The lines of a top-level key and its value, without the comments that follow them.
fn block(lines: &[String], key: &str) -> Option<Range<usize>> {
    let is_key =
        |line: &String| line.split_once(':').is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(key));
    let start = lines.iter().position(is_key)?;

    let mut end = start + 1;
    for (index, line) in lines.iter().enumerate().skip(start + 1) {
        if !is_content(line) {
            continue;
        }
        let belongs_to_value = line.starts_with([' ', '-', ']']);
        if !belongs_to_value {
            break;
        }
        end = index + 1;
    }
    Some(start..end)
}

fn comment(line: &str) -> Option<&str> {
    line.find('#').map(|start| &line[start..])
}

/// Adds a name to the top-level list under `key`, or takes it out. `names` are what the list holds.
fn set_membership(
    lines: &mut Vec<String>,
    key: &str,
    names: &mut Vec<&'static str>,
    name: &'static str,
    wanted: Membership,
) {
    match wanted {
        Membership::Listed if !names.contains(&name) => names.push(name),
        Membership::Unlisted if names.contains(&name) => names.retain(|known| *known != name),
        _ => return,
    }

    let old = block(lines, key).unwrap_or_else(|| {
        let place = place_for_new_list(lines);
        place..place
    });
    // The list is written anew on one line, so its comments move above it.
    let comments = lines[old.clone()].iter().filter_map(|line| comment(line));
    let mut new: Vec<String> = comments.map(str::to_owned).collect();
    new.push(format!("{key}: [{}]", names.join(", ")));
    lines.splice(old, new);
}

/// A new list goes before the rules, so that rules can be added at the end of the file. It also goes before the
/// comment on the rules, unless that comment opens the file.
fn place_for_new_list(lines: &[String]) -> usize {
    let Some(rules) = block(lines, "rules") else { return lines.len() };
    let mut place = rules.start;
    let has_content_above = lines[..place].iter().any(|line| is_content(line));
    if has_content_above {
        while lines[place - 1].starts_with('#') {
            place -= 1;
        }
    }
    place
}

/// Adds the items under `rules:` in `document` to those in `lines`, at their indentation.
fn append_items(lines: &mut Vec<String>, document: &[String]) {
    let new_items = match block(document, "rules") {
        Some(rules) => &document[rules.start + 1..rules.end],
        None => &[],
    };
    let rules = match block(lines, "rules") {
        Some(rules) => rules,
        None => {
            lines.push("rules:".into());
            lines.len() - 1..lines.len()
        }
    };
    lines[rules.start] = lines[rules.start].replacen(" []", "", 1);

    let old_items = &lines[rules.start + 1..rules.end];
    let margin_in_document = " ".repeat(indentation(new_items).unwrap_or(0));
    let margin_in_file = " ".repeat(indentation(old_items).unwrap_or(DEFAULT_INDENTATION));
    let shifted = new_items.iter().map(|line| {
        let line = line.strip_prefix(&margin_in_document).unwrap_or(line);
        format!("{margin_in_file}{line}").trim_end().to_owned()
    });
    lines.splice(rules.end..rules.end, shifted);
}

fn indentation(items: &[String]) -> Option<usize> {
    let first = items.iter().find(|line| is_content(line))?;
    Some(first.len() - first.trim_start().len())
}
