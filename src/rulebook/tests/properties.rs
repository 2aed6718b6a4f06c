//! No rule or grant reaches past the one command that it names.

use super::Home;
use crate::call::{Action, Scope};

const ALLOWED: [&str; 4] = ["cargo test", "cargo test --all -- --nocapture", "'cargo' \"test\"", "ls"];
const GATED: [&str; 6] = ["rm -r src", "touch a", "python3 x.py", "cargo publish", "curl example.com", "cat .env"];
const REDIRECTS: [&str; 7] = ["> a", ">> a", "2> a", "&> a", ">| a", "< .env", "> ~/a"];

/// In each, `@` is a command that is allowed and `%` is one that is not.
const JOINS: [&str; 22] = [
    "@; %",
    "% ; @",
    "@ && %",
    "@ || %",
    "@ | %",
    "@ |& %",
    "@ & %",
    "@\n%",
    "@ # note\n%",
    "@ $( % )",
    "@ \"$( % )\"",
    "@ <( % )",
    "@ >( % )",
    "@ ${X:-$( % )}",
    "@ $(( $( % ) + 1 ))",
    "@ <<< $( % )",
    "X=$( % ) @",
    "( @; % )",
    "{ @; %; }",
    "if @; then %; fi",
    "for x in a b; do @; %; done",
    "timeout 9 @; eval true; %",
];

fn gated(random: &mut fastrand::Rng) -> String {
    let mut pick = |texts: &[&'static str]| texts[random.usize(..texts.len())];
    let mut command = match pick(&["command", "command", "redirect"]) {
        "redirect" => format!("{} {}", pick(&ALLOWED), pick(&REDIRECTS)),
        _ => pick(&GATED).to_owned(),
    };
    for _ in 0..pick(&["1", "2", "3"]).parse().unwrap() {
        command = pick(&JOINS).replace('@', pick(&ALLOWED)).replace('%', &command);
    }
    command
}

fn covers_only_its_own_command(home: &Home, when_covered: Action) {
    assert!(ALLOWED.iter().all(|command| [Action::Allow, when_covered].contains(&home.action(command))));
    assert_eq!(home.action("cargo test"), when_covered);
    assert_eq!(home.action("cargo() { touch a; }; cargo test"), Action::Ask);
    let mut random = fastrand::Rng::with_seed(3);
    for command in std::iter::repeat_with(|| gated(&mut random)).take(250) {
        assert_eq!(home.action(&command), Action::Ask, "{command}");
    }
}

#[test]
fn a_rule_never_covers_what_is_chained_substituted_or_redirected() {
    for condition in [
        "command: cargo test",
        "match: {command: [{pattern: '^cargo test', type: regex}]}",
        "match: {command: [{pattern: 'cargo test*', type: glob}]}",
    ] {
        let rules = format!("rules: [{{name: Tests, action: allow, tool: Bash, {condition}}}]");
        covers_only_its_own_command(&Home::with_rules(&rules), Action::Allow);
    }
}

#[test]
fn nor_does_a_pack_or_a_grant() {
    covers_only_its_own_command(&Home::with_rules("packs: [build]"), Action::Allow);
    let home = Home::new();
    home.allow_similar(&home.bash("cargo test -q"), Scope::Always);
    covers_only_its_own_command(&home, Action::Allow);
}

#[test]
fn nor_does_an_entry_in_claude_codes_settings() {
    let home = Home::new();
    home.write("~/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(cargo test:*)", "Bash('cargo' *)"]}}"#);
    covers_only_its_own_command(&home, Action::Pass);
}

#[test]
fn a_deny_rule_finds_its_command_wherever_it_is_put() {
    let home =
        Home::with_rules("rules: [{name: No, action: deny, command: [rm, touch, python3, cargo publish, curl, cat]}]");
    let mut random = fastrand::Rng::with_seed(4);
    let commands = std::iter::repeat_with(|| gated(&mut random));
    for command in commands.filter(|command| GATED.iter().any(|gated| command.contains(gated))).take(300) {
        assert_eq!(home.action(&command), Action::Deny, "{command}");
    }
}
