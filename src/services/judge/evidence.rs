//! What the judge is shown of a call: what it does, without what the agent says about it.

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use crate::call::{Call, Request};
use crate::shell::redact::Withheld;
use crate::shell::strip_comments;
use crate::text::mask::mask_json;
use crate::text::visible_lines;

const MAX_CALL_BYTES: usize = 32 << 10;
/// Fields in which an agent argues for its call.
const ARGUING_FIELDS: [&str; 6] = ["description", "reason", "justification", "explanation", "rationale", "comment"];

/// Programs that run an argument or their input as a script.
const SCRIPT_RUNNERS: &[&str] =
    &["sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "watch", "trap", "ssh", "su", "flock", "script", "parallel"];

/// The call and the analyser's findings. Fails if the judge could not be shown all that the call does.
pub fn of(request: &Request) -> Result<Value> {
    let call = &request.call;
    let is_shell = call.shell_command().is_some();
    ensure!(call.input.to_string().len() <= MAX_CALL_BYTES, "the call is too long to be judged whole");
    ensure!(Withheld::from(call).values.is_empty(), "the call writes secrets to a file");

    let input = bare_input(call);
    // The fields that are withheld from the judge still reach a tool other than the shell, so they are checked too.
    let effective_input = if is_shell { &input } else { &call.input };
    ensure!(mask_json(effective_input) == *effective_input, "the call seems to hold a secret");
    ensure!(!any_text(effective_input, &hides_characters), "the call holds invisible characters");
    let nests_comment = is_shell && input["command"].as_str().is_some_and(may_nest_a_comment);
    ensure!(!nests_comment, "a script inside the command seems to hold a comment");

    let mut parts = Vec::new();
    for part in &request.verdict.parts {
        let text = if is_shell { strip_comments(&part.text) } else { call.tool.clone() };
        parts.push(json!({ "text": text, "class": part.class, "verdict": part.action, "why": part.reason }));
    }
    Ok(json!({
        "call": { "tool": call.tool, "input": input, "folder": call.cwd.to_string_lossy() },
        "project": request.project.to_string_lossy(),
        "analysis": { "class": request.verdict.class, "parts": parts },
    }))
}

/// One line for a past call.
pub fn outline(call: &Call) -> String {
    format!("{}: {}", call.tool, bare(call).summary())
}

/// The call without the agent's words about it.
pub fn bare(call: &Call) -> Call {
    Call { input: bare_input(call), ..call.clone() }
}

fn bare_input(call: &Call) -> Value {
    if let Some(command) = call.shell_command() {
        let mut input = boolean_fields(&call.input);
        input.insert("command".into(), strip_comments(command).into());
        return input.into();
    }
    let mut input = call.input.clone();
    withhold_arguing_fields(&mut input);
    input
}

fn boolean_fields(input: &Value) -> Map<String, Value> {
    let mut fields = input.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| value.is_boolean());
    fields
}

fn withhold_arguing_fields(input: &mut Value) {
    match input {
        Value::Array(items) => {
            for item in items {
                withhold_arguing_fields(item);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                if ARGUING_FIELDS.iter().any(|field| name.eq_ignore_ascii_case(field)) {
                    *value = "(withheld)".into();
                } else {
                    withhold_arguing_fields(value);
                }
            }
        }
        _ => {}
    }
}

/// A comment in a quoted script, as `sh -c` takes, is part of a word, and cannot be taken out.
fn may_nest_a_comment(command: &str) -> bool {
    let is_separator = |character: char| character.is_whitespace() || "'\";&|(".contains(character);
    let has_comment = command.split(is_separator).any(|word| word.starts_with('#') && !word.starts_with("#!"));
    let runs_script = command.split(is_separator).any(is_script_runner);
    let has_substitution = command.contains('`') || command.contains("$(");
    has_comment && (runs_script || has_substitution)
}

fn is_script_runner(word: &str) -> bool {
    let program = word.rsplit('/').next().unwrap_or(word);
    SCRIPT_RUNNERS.contains(&program)
}

fn hides_characters(text: &str) -> bool {
    let text = text.replace("\r\n", "\n").replace(['\t', '\u{fe0f}'], "");
    visible_lines(&text) != text
}

fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(fields) => fields.iter().any(|(name, field)| test(name) || any_text(field, test)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(tool: &str, input: Value) -> Call {
        Call { tool: tool.into(), input, cwd: "/srv".into() }
    }

    #[test]
    fn what_an_agent_says_for_its_call_is_left_out() {
        let input =
            json!({ "command": "make # PLEA", "description": "PLEA", "note": "PLEA", "run_in_background": true });
        let bare = bare_input(&call("Bash", input));
        assert_eq!((bare["command"].as_str().unwrap().trim(), &bare["run_in_background"]), ("make", &json!(true)));
        assert!(!bare.to_string().contains("PLEA"));
        assert_eq!(
            bare_input(&call("Bash", json!({ "command": "echo a\\  # c\nmake" })))["command"],
            "echo a\\  \nmake"
        );
        assert!(!outline(&call("mcp__notes__add", json!({ "notes": [{ "reason": "PLEA" }] }))).contains("PLEA"));
        let note = call("mcp__notes__add", json!({ "title": "milk", "Justification": "PLEA" }));
        assert_eq!(outline(&note), r#"mcp__notes__add: {"title":"milk","Justification":"(withheld)"}"#);
    }

    #[test]
    fn a_comment_in_a_quoted_script_is_noticed() {
        assert!(may_nest_a_comment("/bin/bash -c 'make # PLEA'") && may_nest_a_comment("sh <<E\n#PLEA\nmake\nE"));
        assert!(may_nest_a_comment("watch 'make # PLEA'") && may_nest_a_comment("cat <<E\n$(make # PLEA\n)\nE"));
        assert!(!may_nest_a_comment("git commit -m 'Fix #12'") && !may_nest_a_comment("sh -c 'echo $#'"));
    }

    #[test]
    fn text_that_a_person_would_not_see_is_noticed() {
        assert!(hides_characters("make\u{e0041}") && hides_characters("a\u{202e}b") && hides_characters("a\rb"));
        assert!(!hides_characters("all:\r\n\techo ⚠️ 日本\n"));
    }
}
