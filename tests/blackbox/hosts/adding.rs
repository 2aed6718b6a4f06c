//! Adding and removing a host.

use super::*;

#[test]
fn a_host_is_remembered_and_removing_it_ends_nothing_there() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    assert_eq!(pair.host(), json!({"name": "desk", "destination": "host", "state": "connected", "problem": null}));
    here.start();
    here.cube(&["new", "--host", "desk", "--detach", "--", "cat"]).success();
    assert_eq!(here.listed("desk:cat")["cwd"], desk.home.to_str().unwrap());
    assert_eq!([&here.listed("desk:cat")["host"], &here.listed("idle")["host"]], [&json!("desk"), &Value::Null]);
    assert!(here.cube(&["host", "add", "desk", "another"]).failure().contains("already"));
    assert!(here.cube(&["new", "--host", "cloud", "--detach"]).failure().contains("no host `cloud`"));
    assert!(
        here.cube(&["new", "--host", "desk", "--detach", "--cwd", "gone"])
            .failure()
            .contains("desk: there is no folder")
    );

    here.cube(&["kill-server"]).success();
    eventually_equal(|| here.listed("desk:cat")["state"].clone(), "idle");
    here.cube(&["host", "remove", "desk"]).success();
    assert_eq!((here.ls(), pair.host()), (Vec::new(), Value::Null));
    assert!(process::is_alive(desk.listed("cat")["pid"].as_i64().unwrap() as i32));
}

#[test]
fn a_question_about_the_hosts_key_is_put_to_the_user_and_never_to_the_server() {
    let pair = Pair::unlinked(Sandbox::new(), Sandbox::new());
    let known_hosts = pair.here.write(format!("~/.ssh/known_hosts_{}", pair.wire.port), "");
    let mut terminal = Terminal::run(&pair.here.cube_command(&pair.adding(&[])), 200, 40);
    terminal.wait_for("continue connecting");
    terminal.type_line("yes");
    assert_eq!(terminal.wait_for_exit(), 0);
    pair.link_is("connected");

    pair.here.write(known_hosts, "");
    pair.wire.set_down(false);
    eventually("the refusal is shown", || pair.host()["problem"] == "Host key verification failed.");
}

#[test]
fn a_key_that_needs_a_passphrase_each_time_is_no_use_to_the_server() {
    let pair = Pair::unlinked(Sandbox::new(), Sandbox::new());
    pair.desk.shell("ssh-keygen -q -p -P '' -N heron-plover -f ~/../sshd/user_key");
    let mut terminal = Terminal::run(&pair.here.cube_command(&pair.adding(&[])), 200, 40);
    terminal.wait_for("passphrase");
    terminal.type_line("heron-plover");
    assert_eq!(terminal.wait_for_exit(), 1);
    assert!(terminal.shows("ssh-add"));
    assert_eq!(pair.host(), Value::Null);
}

#[test]
fn a_host_without_cube_is_offered_a_copy() {
    let pair = Pair::unlinked(Sandbox::new(), Sandbox::new().with_env("PATH", "/usr/bin:/bin"));
    assert!(pair.add(&["--cube", "~/no such/cube"]).failure().contains("there is no program ~/no such/cube there"));
    assert!(pair.add(&[]).failure().contains("cube is not installed there. Unpack"));
    assert!(!pair.desk.path("~/.local/bin").exists());

    // The unstripped programs of a test build would take long to copy.
    for program in [cube_program(), hook_program()] {
        pair.here.shell(&format!("strip -o ~/../bin/{} {}", program.file_name().unwrap().display(), program.display()));
    }
    let mut adding = pair.here.command(pair.here.bin.join("cube"));
    let mut terminal = Terminal::run(adding.args(pair.adding(&[])), 120, 40);
    terminal.wait_for("Copy this one to ~/.local/bin there?");
    terminal.type_line("y");
    assert_eq!(terminal.wait_for_exit(), 0);
    pair.open("far", &["cat"]);
}

#[test]
fn a_host_of_another_version_says_what_to_run() {
    let pair = Pair::unlinked(Sandbox::new(), Sandbox::new());
    for (behaviour, advice) in [
        ("echo 'cube link 99 9.0.0'", "its cube is 9.0.0; install that here"),
        ("echo \"error: unrecognized subcommand 'link'\" >&2; exit 2", "its cube is too old; install cube"),
    ] {
        let program = pair.desk.script("other-cube", behaviour);
        assert!(pair.add(&["--cube", program.to_str().unwrap()]).failure().contains(advice));
    }

    let program = pair.desk.script("other-cube", "echo Welcome; printf 'half a line'; exec cube \"$@\"");
    pair.add(&["--cube", program.to_str().unwrap()]).success();
    pair.desk.script("other-cube", "echo 'cube link 0 0.0.1'");
    pair.wire.set_down(false);
    pair.link_is("incompatible");
    assert!(pair.here.status()["troubles"][0].as_str().unwrap().contains("run `cube restart` there"));
}
