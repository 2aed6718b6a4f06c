//! Another host's requests: who may answer them, and by which rules they are asked.

use super::*;

#[test]
fn deny_and_ask_rules_travel_and_outlast_the_link_and_allow_rules_stay_here() {
    let here = Sandbox::new();
    let rules = "packs: [edits]
rules:
  - {name: Private project, action: allow, command: mkdir}
  - {name: Never, action: deny, command: touch forbidden, reason: Not that one.}
  - {name: Careful, action: ask, tool: Bash, match: {command: [{pattern: '^rmdir .*e$', type: regex}]}}
";
    here.write("~/.config/cube/rules.yaml", rules);
    let desk = Sandbox::new();
    desk.write("~/.config/cube/rules.yaml", "rules: [{name: Theirs, action: allow, command: [touch, rmdir]}]");
    let pair = Pair::linked(here, desk);
    let Pair { here, desk, wire, .. } = &pair;
    let agent = desk.pane_session("api");
    assert!(agent.bash("touch forbidden").reply().reason().contains("Not that one."));
    assert_eq!(agent.bash("touch other").reply().decision(), "allow");
    for command in ["mkdir made", "rmdir made"] {
        let hook = agent.bash(command);
        here.deny(&here.wait_for_request(command));
        assert_eq!(hook.reply().decision(), "deny");
    }
    let listed = desk.cube(&["rules"]).success();
    assert!(listed.contains("Careful") && !listed.contains("Private project"));

    here.write("~/.config/cube/rules.yaml", "rules: [{name: Later, action: deny, command: touch later}]");
    eventually("the new rule is there", || desk.cube(&["rules"]).success().contains("Later"));
    assert_eq!(agent.bash("touch forbidden").reply().decision(), "allow");
    wire.set_down(true);
    pair.link_is("unreachable");
    assert_eq!(agent.bash("touch later").reply().decision(), "deny");

    wire.set_down(false);
    pair.link_is("connected");
    here.cube(&["host", "remove", "desk"]).success();
    assert_eq!(agent.bash("touch later").reply().decision(), "allow");
}

#[test]
fn one_queue_holds_both_hosts_and_a_grant_is_saved_where_it_was_asked_for() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    let (near, far) = (here.pane_session("api"), desk.pane_session("api"));
    let near_hook = near.bash("touch near");
    here.wait_for_request("touch near");
    let far_hook = far.tool("Write", json!({"file_path": desk.path("far.txt"), "content": "lapwing\n"}));
    let inbox = here.terminal(&["inbox"]);
    inbox.wait_for("1 of 2 waiting");
    assert_eq!(json!(here.pending().iter().map(|held| &held["id"]).collect::<Vec<_>>()), json!([1, "desk:1"]));

    here.cube(&["deny", "1"]).success();
    assert_eq!(near_hook.reply().decision(), "deny");
    inbox.wait_for("+lapwing");
    inbox.answer("desk:api", "s");
    inbox.wait_for("would have covered");
    inbox.press("Enter");
    assert_eq!(far_hook.reply().decision(), "allow");
    let grants_of = |host: &Sandbox| host.cube(&["grants", "--json"]).json().as_array().unwrap().len();
    assert_eq!([grants_of(here), grants_of(desk)], [0, 1]);
    assert!(here.cube(&["approve", "desk:1"]).failure().contains("not waiting"));

    far.event("UserPromptSubmit", json!({"prompt": "Go on"})).reply();
    far.event("Stop", json!({"last_assistant_message": "The plover is done."})).reply();
    inbox.wait_for("The plover is done.");
}

#[test]
fn a_call_too_large_to_show_can_be_denied_here_and_never_approved() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    let agent = desk.pane_session("api");
    let hook = agent.tool("Write", json!({"file_path": desk.path("large.txt"), "content": "line\n".repeat(400_000)}));
    let held = eventually_some("it is listed", || here.pending().pop());
    assert!(held["reason"].as_str().unwrap().contains("too large"));
    assert!(here.cube(&["approve", "desk:1"]).failure().contains("not as it was shown"));
    here.deny(&held);
    assert_eq!(hook.reply().decision(), "deny");
    assert_eq!(pair.host()["state"], "connected");
}

#[test]
fn an_agent_on_either_side_cannot_use_the_link() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    let agent = desk.pane_session("api");
    let mut hook = agent.bash("touch waiting-plum");
    here.wait_for_request("touch waiting-plum");

    let as_an_agent = |host: &Sandbox, commands: &[&str]| {
        let lines: Vec<_> =
            commands.iter().map(|command| format!("cube {command} </dev/null; echo status $?")).collect();
        host.script("claude", &format!("[ \"$1\" = --version ] && exit\n{}\necho over; exec cat", lines.join("\n")));
        host.open_pane("intruder", &["claude"]);
        host.wait_in_pane("intruder", "over");
        host.capture("intruder")
    };
    let refused = [
        "approve desk:1",
        "send desk:api hello",
        "capture desk:api",
        "wait desk:api",
        "new --host desk --detach",
        "audit --host desk",
        "host remove desk",
        "host add other host",
    ];
    let screen = as_an_agent(here, &[&refused[..], &["pending", "ls"]].concat());
    assert_eq!(screen.matches("refused").count(), refused.len(), "{screen}");
    assert!(!screen.contains("waiting-plum") && !screen.contains("desk:api"));
    assert!(as_an_agent(desk, &["link"]).contains("refused"));
    assert!(hook.is_held());
}

#[test]
fn two_hosts_that_have_added_each_other_pass_nothing_round() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    here.start();
    desk.start();
    let sshd = Sshd::start(here);
    sshd.add_to(desk, "laptop", sshd.port);
    let names = |host: &Sandbox| json!(host.ls().iter().map(|session| &session["name"]).collect::<Vec<_>>());
    eventually_equal(|| names(here), json!(["idle", "desk:idle"]));
    assert_eq!(names(desk), json!(["idle", "laptop:idle"]));
    assert!(here.cube(&["send", "desk:laptop:idle", "hello"]).failure().contains("no session"));
}

#[test]
fn a_request_that_moves_to_the_other_side_of_the_walls_stays_in_front_and_is_approved_as_it_now_is() {
    let pair = Pair::unlinked(Sandbox::new(), Sandbox::new());
    let Pair { here, desk, .. } = &pair;
    desk.write("~/.config/cube/rules.yaml", "packs: [confined]\nrules: [{name: Careful, action: ask, command: make}]");
    let agent = desk.pane_session("api").with_wrapper();
    let first = agent.bash("make first");
    assert_eq!(desk.wait_for_request("make first")["confined"], true);
    let mut second = agent.bash("make second");
    desk.wait_for_request("make second");
    pair.add(&[]).success();

    let inbox = here.terminal(&["inbox"]);
    inbox.answer("Runs confined", "w");
    inbox.wait_until_answerable("Runs unconfined");
    inbox.press("a");
    assert_eq!(first.reply().decision(), "allow");
    assert!(desk.wait_for_decision("make first")["confined"] == false && second.is_held());
}

#[test]
fn an_approval_that_reaches_the_host_together_with_a_switch_of_the_walls_approves_nothing() {
    let pair = Pair::unlinked(Sandbox::new(), Sandbox::new());
    let Pair { here, desk, wire, .. } = &pair;
    desk.write("~/.config/cube/rules.yaml", "packs: [confined]\nrules: [{name: Careful, action: ask, command: make}]");
    let agent = desk.pane_session("api").with_wrapper();
    pair.add(&[]).success();
    let inbox = here.terminal(&["inbox"]);
    let mut hook = agent.bash("make first");
    inbox.enter_overlay("Runs confined");

    wire.set_stalled(true);
    inbox.press("w");
    eventually("the card has gone", || {
        inbox.press("a");
        !inbox.screen().contains("Runs confined")
    });
    wire.set_stalled(false);
    inbox.wait_for("Runs unconfined");
    assert!(hook.is_held());
}

#[test]
fn new_rules_travel_while_the_list_of_hosts_is_broken_and_a_local_name_stays_local() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    pair.open("api", &["cat"]);
    here.open_pane("desk:api", &["cat"]);
    here.cube(&["kill", "desk:api"]).success();
    assert_eq!([&here.listed("desk:api")["host"], &desk.listed("api")["name"]], ["desk", "api"]);

    here.write(here.paths.hosts_file(), "[desk");
    assert!(here.cube(&["host", "ls"]).failure().contains("hosts.toml"));
    here.write("~/.config/cube/rules.yaml", "rules: [{name: Later, action: deny, command: touch later}]");
    eventually("the new rule is there", || desk.cube(&["rules"]).success().contains("Later"));
}

#[test]
fn no_other_process_on_the_host_can_open_the_links_input() {
    let pair = Pair::new();
    // The login is an ordinary user's, even where the tests run as root.
    let script = "readlink /proc/$PPID/fd/0 || echo hidden; readlink /proc/$$/fd/0; exec cat";
    pair.open("prying", &["sh", "-c", script]);
    pair.here.wait_in_pane("desk:prying", "/dev/pts/");
    assert!(pair.here.capture("desk:prying").contains("hidden"));
}
