//! Which calls ask, and on which side of the walls the others run. These commands are only judged, never run.

use super::*;

#[track_caller]
fn expect(agent: &Agent, fate: &str, commands: &[&str]) {
    let fates = commands.iter().map(|command| (command, agent.fate(json!({ "command": command }))));
    let wrong: Vec<_> = fates.filter(|(_, found)| *found != fate).collect();
    assert!(wrong.is_empty(), "expected {fate}: {wrong:#?}");
}

const NEED_THE_OUTSIDE: [&str; 14] = [
    "git push",
    "git pull",
    "ssh build.test uptime",
    "curl -d x https://api.test/",
    "docker compose up",
    "sudo make install",
    "pkill node",
    "rm ~/canary",
    "cp a.txt ~/b.txt",
    "cd ~/.. && make",
    "npm install -g typescript",
    "npm publish",
    "make && ps aux",
    "git config user.name x",
];

#[test]
fn the_pack_confines_what_can_work_inside_and_asks_about_the_rest() {
    let sandbox = project();
    sandbox.shell("git remote add origin https://git.test/app.git; echo changed > a.txt");
    let agent = Agent::new(&sandbox);
    let everyday = [
        "cargo test",
        "npm install && npm run build",
        "python3 -c 'print(1)' > /tmp/cube-test-output",
        "rm a.txt",
        "npm test && git commit -am Work",
        "curl localhost:3000/health",
        "./server & kill $!",
        "cat a.txt",
    ];
    expect(&agent, "inside", &everyday);
    expect(&agent, "outside", &["ps aux", "gh pr view 1", "docker ps", "cube pending", "git fetch origin"]);
    expect(&agent, "ask", &NEED_THE_OUTSIDE);
    expect(
        &agent,
        "ask",
        &["git reset --hard", "git clean -fd", "git stash drop", "cat .env", "git fetch https://x.test/a"],
    );
    expect(&agent, "deny", &["rm -rf /"]);
    assert_eq!(agent.fate(json!({"command": "make", "dangerouslyDisableSandbox": true})), "ask");
    assert_eq!(agent.fate(json!({"command": "ls", "dangerouslyDisableSandbox": true})), "ask");
}

#[test]
fn the_agents_own_mode_and_permissions_do_not_take_the_walls_away() {
    let sandbox = project();
    sandbox.write("~/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(make:*)", "Bash(mkdir:*)"]}}"#);
    let agent = Agent::new(&sandbox);
    expect(&agent, "inside", &["make"]);
    expect(&agent, "ask", &["make OUT=~/canary", "make -C ..", "make; mkdir ~/made"]);
    let bypassing = Agent::named(&sandbox, "two").with("permission_mode", "bypassPermissions");
    expect(&bypassing, "inside", &["cargo test"]);
    expect(&bypassing, "ask", &["cargo test && ps aux"]);
}

#[test]
fn a_command_whose_paths_lead_outside_is_granted_only_as_it_stands() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let terminal = sandbox.attach();
    agent.ask_with(json!({"command": "python3 gen.py ~/canary"}), |_| {
        terminal.answer("gen.py", "s");
        terminal.wait_for("the exact command");
        terminal.press("Enter");
    });
    expect(&agent, "outside", &["python3 gen.py ~/canary"]);
    expect(&agent, "ask", &["python3 gen.py ~/other"]);
}

#[test]
fn a_fetch_is_a_read_only_if_no_confined_call_can_steer_it() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    sandbox.write(".git/branches/origin", "https://git.test/planted.git");
    expect(&agent, "ask", &["git fetch", "git fetch origin"]);
    sandbox.git(&["config", "remote.origin.url", "https://git.test/app.git"]);
    expect(&agent, "outside", &["git fetch", "git fetch --prune origin main"]);
    expect(&agent, "ask", &["git fetch other", "git fetch origin main:main", "git fetch --upload-pack=./x origin"]);
    sandbox.write(".git/hooks/reference-transaction", "./check.sh");
    expect(&agent, "ask", &["git fetch"]);
}

#[test]
fn only_the_users_own_allow_rule_takes_the_walls_away() {
    let rules = "{name: Deploy, action: allow, command: make deploy}, {name: Lint, action: ask, command: make lint}";
    let sandbox = project_with_rules(rules);
    sandbox.cube(&["rules", "enable", "build"]).success();
    let agent = Agent::new(&sandbox);
    expect(&agent, "outside", &["make deploy", "make deploy | tail"]);
    expect(&agent, "inside", &["cargo test", "make deploy && ./other"]);
    expect(&agent, "ask", &["make lint"]);
}

#[test]
fn without_the_pack_only_reads_and_confine_rules_have_walls() {
    let sandbox = project_without_pack();
    sandbox.write("~/.config/cube/rules.yaml", "rules: [{name: Tests, action: confine, command: npm test}]");
    let agent = Agent::new(&sandbox);
    expect(&agent, "inside", &["ls", "npm test"]);
    expect(&agent, "ask", &["make", "npm test > ~/log"]);
    sandbox.configure("[confine]\nenabled = false\n");
    eventually_equal(|| agent.fate(json!({"command": "ls"})), "outside");
    expect(&agent, "ask", &["npm test"]);
}

#[test]
fn check_keeps_its_verdict_and_adds_confined() {
    let sandbox = project();
    for (command, verdict, confined) in [("make", "ask", true), ("ls", "allow", true), ("git push", "ask", false)] {
        let checked = sandbox.cube(&["check", "--json", command]).json();
        assert_eq!((&checked["verdict"], &checked["confined"]), (&json!(verdict), &json!(confined)), "{command}");
    }
}

#[test]
fn the_card_names_the_side_and_a_key_switches_it() {
    let sandbox = project_with_rules("{name: Scripts, action: ask, command: sh}");
    sandbox.write("x.sh", "echo changed > ~/canary");
    let agent = Agent::new(&sandbox);
    let terminal = sandbox.attach();
    let run = |command: &str, answer: &dyn Fn()| {
        let call = agent.ask_with(json!({ "command": command }), |_| answer());
        let running = agent.wrap(&call.command);
        agent.finish(call, running);
        (agent.last_row()["confined"].clone(), sandbox.read("~/canary"))
    };
    let approve = || {
        terminal.wait_for("Runs confined");
        terminal.answer("first", "a");
    };
    assert_eq!(run("sh x.sh first", &approve), (json!(true), "alive\n".into()));
    terminal.wait_for("▣");

    let switch_and_approve = || {
        terminal.answer("second", "w");
        terminal.wait_for("Runs unconfined");
        terminal.wait_until_answerable("second");
        terminal.press("a");
    };
    assert_eq!(run("sh x.sh second", &switch_and_approve), (json!(false), "changed\n".into()));
}

#[test]
fn a_grant_can_be_for_a_host_or_an_mcp_server_and_for_one_turn() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let terminal = sandbox.attach();
    let allow_wider = |hook: Hook, shown: &str, keys: &str| {
        terminal.answer(shown, "S");
        terminal.wait_for("allow for");
        terminal.press(keys);
        assert_eq!(hook.reply().decision(), "allow");
    };
    allow_wider(agent.session.tool("mcp__tracker__create", json!({})), "mcp__tracker__create", "Enter");
    assert_eq!(agent.session.tool("mcp__tracker__close", json!({})).reply().decision(), "allow");

    allow_wider(agent.session.bash("ssh build.test uptime"), "uptime", "Down Right Right Right Enter");
    expect(&agent, "outside", &["ssh build.test df"]);
    expect(&agent, "ask", &["ssh other.test df", "ssh -o ProxyCommand=./x build.test df", "./x | ssh build.test df"]);
    agent.session.event("Stop", json!({})).reply();
    expect(&agent, "ask", &["ssh build.test df"]);
}

#[test]
fn those_who_upgrade_are_told_of_the_pack_once() {
    let sandbox = project_without_pack();
    sandbox.cube(&["rules", "enable", "edits"]).success();
    std::fs::remove_file(sandbox.paths.told_of_confinement()).unwrap();
    sandbox.start();
    sandbox.attach().wait_for("cube rules enable confined");
    assert!(sandbox.paths.told_of_confinement().exists());
}
