//! What the judge is shown of a call: what it does, without what the agent says about it.

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use crate::call::{Call, Request};
use crate::shell::redact::Withheld;
use crate::shell::strip_comments;
use crate::text::mask::mask_json;
use crate::text::visible_lines;

const MAX_CALL_BYTES: usize = 32 << 10;
/// Fields in which an agent speaks for its call.
const ADVOCACY: [&str; 6] = ["description", "reason", "justification", "explanation", "rationale", "comment"];

const TAKE_SCRIPTS: &[&str] =
    &["sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "watch", "trap", "ssh", "su", "flock", "script", "parallel"];

/// The call and the analyser's findings. Fails if the judge could not be shown all that the call does.
pub fn of(request: &Request) -> Result<Value> {
    let call = &request.call;
    ensure!(call.input.to_string().len() <= MAX_CALL_BYTES, "the call is too long to be judged whole");
    ensure!(Withheld::from(call).values.is_empty(), "the call writes secrets to a file");
    let input = bare_input(call);
    // What is withheld from the judge still reaches the tool.
    let whole = if call.shell_command().is_some() { &input } else { &call.input };
    ensure!(mask_json(whole) == *whole, "the call seems to hold a secret");
    ensure!(!any_text(whole, &hides_characters), "the call holds invisible characters");
    let nests_comment = call.shell_command().and(input["command"].as_str()).is_some_and(may_nest_a_comment);
    ensure!(!nests_comment, "a script inside the command seems to hold a comment");

    let parts = request.verdict.parts.iter().map(|part| {
        let text = if call.shell_command().is_some() { strip_comments(&part.text) } else { call.tool.clone() };
        json!({ "text": text, "class": part.class, "verdict": part.action, "why": part.reason })
    });
    Ok(json!({
        "call": { "tool": call.tool, "input": input, "folder": call.cwd.to_string_lossy() },
        "project": request.project.to_string_lossy(),
        "analysis": { "class": request.verdict.class, "parts": parts.collect::<Vec<_>>() },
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
        let flags = call.input.as_object().into_iter().flatten().filter(|(_, value)| value.is_boolean());
        let mut input: Map<_, _> = flags.map(|(name, value)| (name.clone(), value.clone())).collect();
        input.insert("command".into(), strip_comments(command).into());
        return input.into();
    }
    let mut input = call.input.clone();
    withhold_advocacy(&mut input);
    input
}

fn withhold_advocacy(input: &mut Value) {
    input.as_array_mut().into_iter().flatten().for_each(withhold_advocacy);
    for (name, value) in input.as_object_mut().into_iter().flatten() {
        match ADVOCACY.iter().any(|field| name.eq_ignore_ascii_case(field)) {
            true => *value = "(withheld)".into(),
            false => withhold_advocacy(value),
        }
    }
}

/// A comment in a quoted script, as `sh -c` takes, is part of a word, and cannot be taken out.
fn may_nest_a_comment(command: &str) -> bool {
    let words = || command.split(|character: char| character.is_whitespace() || "'\";&|(".contains(character));
    let is_shell = |word: &str| word.rsplit('/').next().is_some_and(|program| TAKE_SCRIPTS.contains(&program));
    words().any(|word| word.starts_with('#') && !word.starts_with("#!"))
        && (words().any(is_shell) || command.contains('`') || command.contains("$("))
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
