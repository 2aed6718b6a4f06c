//! Runs the expected verdicts in `verdicts/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Home;
use crate::call::{Action, Call, PermissionMode, Responder, Verdict};
use crate::config::parse;
use crate::gate::built_in;
use crate::shell::Guard;
use crate::text::Named;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    about: String,
    rules: Option<String>,
    config: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    links: BTreeMap<String, String>,
    /// Shell text, run in the project once it is a repository with `files` in its first commit.
    repository: Option<String>,
    /// Manual if left out. `all` is every mode, and `none` is a caller with no agent behind it.
    modes: Option<String>,
    must_ask: Option<String>,
    /// A call is a command, or `{Tool: input}`, in which `~/` is the home folder.
    expect: BTreeMap<String, Vec<Value>>,
}

fn outcome(verdict: &Verdict) -> &'static str {
    match verdict.action {
        Action::Ask if verdict.needs_person => "person",
        Action::Allow if verdict.responder == Responder::Waiver => "waived",
        other => other.name(),
    }
}

fn home_for(case: &Case) -> Home {
    let mut home = Home::with_rules(case.rules.as_deref().unwrap_or_default());
    home.config = parse::toml(case.config.as_deref().unwrap_or_default(), Path::new("config")).unwrap();
    home.caller.must_ask.clone_from(&case.must_ask);
    for (name, text) in &case.files {
        home.write(name, text);
    }
    for (name, target) in &case.links {
        std::os::unix::fs::symlink(home.path(target), home.path(name)).unwrap();
    }
    if let Some(script) = &case.repository {
        home.write("~/.gitconfig", "[user]\nname = t\nemail = t@example.com\n[init]\ndefaultBranch = work\n");
        home.shell(&format!("set -e; git init -q; git add -A; git commit -qm first --allow-empty\n{script}"));
    }
    home
}

fn modes_of(case: &Case) -> Vec<Option<PermissionMode>> {
    match case.modes.as_deref().unwrap_or("default") {
        "all" => PermissionMode::ALL.iter().copied().map(Some).chain([None]).collect(),
        "none" => vec![None],
        names => names.split(' ').map(|name| Some(name.parse().unwrap())).collect(),
    }
}

fn call_from(written: &Value, home: &Home) -> Call {
    let Some((tool, input)) = written.as_object().and_then(|tools| tools.iter().next()) else {
        return home.bash(written.as_str().unwrap());
    };
    let input = input.to_string().replace("\"~/", &format!("\"{}/", home.paths.home.display()));
    Call { tool: tool.clone(), input: serde_json::from_str(&input).unwrap(), ..home.bash("") }
}

fn faults(case: &Case) -> Vec<String> {
    let mut home = home_for(case);
    let mut faults = Vec::new();
    for mode in modes_of(case) {
        home.caller.mode = mode;
        for (expected, calls) in &case.expect {
            for written in calls {
                let verdict = home.decide(&call_from(written, &home));
                if outcome(&verdict) != expected || verdict.reason.is_empty() {
                    let found = format!("{} {}: {}", outcome(&verdict), verdict.class, verdict.reason);
                    faults.push(format!("{}: {written} in {mode:?}: not {expected} but {found}", case.about));
                }
            }
        }
    }
    faults
}

#[test]
fn every_call_gets_its_expected_verdict() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/rulebook/tests/verdicts")).unwrap();
    let read = |file: &Path| parse::yaml::<Vec<Case>>(&fs::read_to_string(file).unwrap(), file).unwrap();
    let cases: Vec<Case> = files.flat_map(|file| read(&file.unwrap().path())).collect();
    assert!(cases.len() > 20);
    let faults: Vec<String> = cases.iter().flat_map(faults).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_guard_has_a_built_in_rule_of_its_name() {
    for guard in Guard::ALL {
        assert!(
            built_in().iter().any(|rule| rule.conditions() == format!("guard: {guard}") && rule.name() == guard.name())
        );
    }
}

#[test]
fn a_verdict_names_each_part_with_its_rule_and_line() {
    let home = Home::with_rules("# mine\nrules:\n  - name: Tests\n    action: allow\n    command: cargo test\n");
    let verdict = home.decide(&home.bash("cargo test && rm -r build"));
    let parts: Vec<_> = verdict.parts.iter().map(|part| (part.text.as_str(), part.action)).collect();
    assert_eq!(parts, [("cargo test", Action::Allow), ("rm -r build", Action::Ask)]);
    assert_eq!(verdict.parts[0].source.as_deref(), Some("~/.config/cube/rules.yaml:3"));
    assert_eq!(home.decide(&home.bash("ls && cargo test")).rule.as_deref(), Some("Tests"));
    assert_eq!(home.decide(&home.bash("ls")).responder, Responder::Analyser);
}

#[test]
fn an_estimate_counts_the_files_named_and_says_what_it_found() {
    let home = Home::with_rules("cost:\n  prices: {gpt-5: 10, gpt-*: 0.1}\n");
    home.write("src/a/big.rs", &"x".repeat(400_000));
    home.write("small.md", "x");
    for files in ["-f src/a/big.rs", "-f 'src/**/*.rs'", "@src/", "--files=src"] {
        let verdict = home.decide(&home.bash(&format!("promptcode expert why --model gpt-5 {files}")));
        assert!(verdict.needs_person && verdict.reason.contains("about $1.00, above the $0.50"), "{verdict:?}");
        assert!(verdict.advice_if_denied.unwrap().contains("only your user"));
    }
    for cheap in ["--model gpt-5 -f small.md", "--model gpt-5 -f 'src/*.rs'", "--model gpt-5-nano -f src"] {
        assert!(!home.decide(&home.bash(&format!("promptcode expert why {cheap}"))).needs_person, "{cheap}");
    }
}
