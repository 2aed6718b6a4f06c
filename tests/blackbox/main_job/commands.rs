//! The queue and the panes from the command line: `run`, `approve`, `deny`, `send`, `kill`.

use crate::support::*;

#[test]
fn run_passes_a_read_with_its_output_and_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.write("it's here.txt", "contents\n");

    assert_eq!(sandbox.cube(&["run", "--", "cat", "it's here.txt"]).success(), "contents\n");
    assert_eq!(sandbox.cube(&["run", "--", "grep", "absent", "it's here.txt"]).code, Some(1));

    let row = &sandbox.audit()[0];
    assert_eq!([&row["mode"], &row["decision"], &row["classification"]], ["batch", "approved", "READ"]);
}

#[test]
fn run_waits_for_an_answer_and_obeys_it() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let (wanted, unwanted) =
        (sandbox.spawn_cube(&["run", "--", "touch", "yes"]), sandbox.spawn_cube(&["run", "--", "touch", "no"]));
    let (first, second) = (sandbox.wait_for_request("touch yes"), sandbox.wait_for_request("touch no"));
    assert!(!sandbox.path("yes").exists());

    sandbox.approve(&first);
    sandbox.cube(&["deny", &second["id"].to_string(), "--reason", "not today"]).success();

    wanted.finish().success();
    assert!(unwanted.finish().failure().contains("not today"));
    assert!(sandbox.path("yes").exists() && !sandbox.path("no").exists());
}

#[test]
fn run_does_not_run_when_it_is_refused_or_the_server_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.cube(&["run", "--", "sh", "-c", "touch ran; git push --force origin main"]).failure();

    let held = sandbox.spawn_cube(&["run", "--", "touch", "ran"]);
    sandbox.wait_for_request("touch ran");
    sandbox.crash_server();

    held.finish().failure();
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn the_first_answer_wins() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("agent");
    for round in 0..10 {
        let hook = agent.bash(&format!("touch file{round}"));
        let id = sandbox.wait_for_request("touch file")["id"].to_string();

        let answers = ["approve", "deny"].map(|answer| sandbox.spawn_cube(&[answer, &id]));

        let [approved, denied] = answers.map(|answer| answer.finish().code == Some(0));
        assert_ne!(approved, denied);
        assert_eq!(hook.reply().decision(), if approved { "allow" } else { "deny" });
        assert_eq!(sandbox.audit()[0]["decision"], if approved { "approved" } else { "denied" });
    }
}

#[test]
fn require_reason_refuses_a_bare_answer() {
    let sandbox = Sandbox::new().with_config("[permissions]\nrequire_reason = true");
    let hook = sandbox.pane_session("agent").bash("touch x");
    let id = sandbox.wait_for_request("touch x")["id"].to_string();

    assert!(sandbox.cube(&["approve", &id]).failure().contains("reason"));
    sandbox.cube(&["approve", &id, "--reason", "expected"]).success();

    assert_eq!(hook.reply().decision(), "allow");
}

#[test]
fn a_pane_that_ends_cancels_its_held_call() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let hook = sandbox.pane_session("agent").bash("touch x");
    sandbox.wait_for_request("touch x");

    sandbox.cube(&["kill", "agent"]).success();

    assert!(matches!(hook.reply().decision(), "deny" | "blocked"));
    assert_eq!(sandbox.wait_for_decision("touch x")["decision"], "cancelled");
    eventually("the pane is gone", || sandbox.listed("agent").is_null());
}

#[test]
fn a_new_pane_has_the_folder_size_and_environment_that_it_was_given() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let folder = sandbox.write("sub folder/file", "").parent().unwrap().to_owned();
    let mut new =
        sandbox.cube_command(&["new", "--detach", "--name", "shell", "--cwd", "sub folder", "--size", "101x33"]);
    Running::start(new.args(["--", "sh"]).env("FLAVOUR", "lime"), "").finish().success();

    sandbox.send("shell", "echo \"$(stty size) $FLAVOUR $(pwd)\"");

    sandbox.wait_in_pane("shell", &format!("33 101 lime {}", folder.display()));
    assert_eq!(sandbox.listed("shell")["cwd"], json!(folder));
}

#[test]
fn mistakes_are_named() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let mistakes: [(&[&str], &str); 6] = [
        (&["capture", "nobody"], "nobody"),
        (&["send", "nobody", "text"], "nobody"),
        (&["approve", "4242"], "4242"),
        (&["new", "--detach", "--", "no-such-program"], "no-such-program"),
        (&["new", "--detach", "--cwd", "no-such-folder", "--", "sh"], "no-such-folder"),
        (&["new", "--detach", "--size", "0x0", "--", "sh"], "size"),
    ];
    for (arguments, named) in mistakes {
        let message = sandbox.cube(arguments).failure();
        assert!(message.contains(named), "{arguments:?}: {message}");
    }
    assert_eq!(sandbox.ls().len(), 1);
}

#[test]
fn several_requests_are_answered_at_once_even_if_one_has_gone() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("agent");
    let hooks = ["touch one", "touch two"].map(|command| (agent.bash(command), sandbox.wait_for_request(command)));
    let [one, two] = hooks.each_ref().map(|(_, request)| request["id"].to_string());

    assert!(sandbox.cube(&["approve", &one, "999", &two]).failure().contains("request 999"));

    assert!(hooks.into_iter().all(|(hook, _)| hook.reply().decision() == "allow"));
}
