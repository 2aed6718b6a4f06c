//! `cube check`, with no server.

use std::fs;

use crate::support::{Sandbox, Value, json};

fn fields(answers: &[Value], name: &str) -> Vec<String> {
    answers.iter().map(|answer| answer[name].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_explains_each_part_with_its_rule_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - name: Tests\n    action: allow\n    command: cargo test\n");
    let command = "cargo test && cat .env; rm -r build";
    let text = sandbox.cube(&["check", command]).success();
    assert!(text.starts_with("ask ■ DELETE: may expose a secret"), "{text}");
    assert!(text.contains("[Tests, ~/.config/cube/rules.yaml:2]") && text.contains("[secrets, rules/default.yaml:"));

    let answer = sandbox.cube(&["check", "--json", command]).json();
    assert_eq!((&answer["verdict"], &answer["needs_person"]), (&json!("ask"), &json!(true)));
    let parts = answer["parts"].as_array().unwrap();
    assert_eq!(fields(parts, "text"), ["cargo test", "cat .env", "rm -r build"]);
    assert_eq!(fields(parts, "verdict"), ["allow", "ask", "ask"]);
    assert_eq!(fields(parts, "classification"), ["EXEC", "READ", "DELETE"]);
}

#[test]
fn separate_arguments_stay_words_and_control_characters_stay_text() {
    let sandbox = Sandbox::new();
    assert!(sandbox.cube(&["check", "grep", "-r", "a; touch b", "src"]).success().starts_with("allow"));
    assert!(!sandbox.cube(&["check", "touch '\x1b[2J'"]).success().contains('\x1b'));
}

#[test]
fn it_writes_nothing_needs_no_folder_and_stops_at_line_three() {
    let sandbox = Sandbox::new().with_config("[permissions]\nenabled = false\ndangerously_skip_confirmations = true\n");
    fs::remove_dir_all(sandbox.path("~/.local")).unwrap();
    assert!(sandbox.cube(&["check", "touch a"]).success().starts_with("ask"));
    assert!(!sandbox.path("~/.local").exists());

    let nowhere = sandbox.root.join("nowhere");
    let sandbox = sandbox.with_env("HOME", &nowhere);
    let cwd = nowhere.join("app");
    let verdict = |command| sandbox.cube(&["check", "--json", "--cwd", cwd.to_str().unwrap(), command]).json();
    assert_eq!(fields(&["cat a", "cat ../.ssh/id_rsa", "rm -rf .."].map(verdict), "verdict"), ["allow", "ask", "deny"]);
    assert!(fs::metadata(nowhere).is_err());
}

#[test]
fn a_batch_answers_every_line_and_names_the_first_bad_one() {
    let sandbox = Sandbox::new();
    let input = "\u{feff}{\"command\": \"ls\"}\r\n\r\nnonsense\n{\"id\": 1}\n{\"command\": \"rm -rf ~\"}";
    let finished = sandbox.cube_with_input(&["check", "--batch"], input);
    let answers: Vec<Value> = finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(fields(&answers, "verdict"), ["allow", "ask", "ask", "deny"]);
    assert!(finished.failure().contains("line 3: it is not JSON"));
}

#[test]
fn huge_and_deep_commands_are_answered_and_never_approved() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), "packs: [edits, build, git]\n");
    let commands = [
        format!("{}rm a{}", "echo $(".repeat(10_000), ")".repeat(10_000)),
        format!("{}rm a", "cargo test; ".repeat(90_000)),
        format!("promptcode expert {}", "-m a ".repeat(100_000)),
    ];
    let input: String = commands.iter().map(|command| format!("{}\n", json!({ "command": command }))).collect();
    assert_eq!(fields(&sandbox.cube_with_input(&["check", "--batch"], input).json_lines(), "verdict"), ["ask"; 3]);
}

#[test]
fn with_broken_rules_it_says_where_and_approves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - name: Tests\n    acton: allow\n");
    let finished = sandbox.cube(&["check", "ls"]);
    assert!(finished.stderr.contains("rules.yaml:3: `acton` is not known here; did you mean `action`?"));
    assert!(finished.success().starts_with("ask"));
}

#[test]
fn every_example_of_rules_in_the_manual_loads() {
    let manual = include_str!("../../../docs/rules.md");
    let examples: Vec<_> = manual.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(examples.len() >= 2);
    let sandbox = Sandbox::new();
    for example in examples {
        sandbox.write(sandbox.paths.rules_file(), example);
        sandbox.cube(&["rules", "list"]).success();
    }
}
