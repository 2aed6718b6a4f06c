//! Starting and ending the server and the client, and the state in which they leave the user's terminal.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn many_starts_at_once_end_up_with_one_server() {
    let sandbox = Sandbox::new();
    let starts: Vec<_> = (0..8).map(|_| sandbox.spawn_cube(&["new", "--detach", "--", "cat"])).collect();
    starts.into_iter().for_each(|start| drop(start.finish().success()));

    let panes = sandbox.ls();
    let family = process::family(sandbox.server_pid().unwrap());
    assert_eq!(panes.len(), 8);
    assert!(panes.iter().all(|pane| family.iter().any(|pid| pane["pid"] == *pid)));
}

#[test]
fn commands_that_only_look_start_no_server() {
    let sandbox = Sandbox::new();
    for arguments in [&["ls"][..], &["pending"], &["audit"], &["capture", "x"], &["check", "ls"], &["kill-server"]] {
        sandbox.cube(arguments);
        assert_eq!(sandbox.server_pid(), None, "{arguments:?}");
    }
    assert!(sandbox.cube(&[]).failure().contains("terminal"));
}

#[test]
fn the_terminal_is_restored_however_the_client_ends() {
    type Ending = fn(&Sandbox, &Terminal);
    let endings: [(&str, Ending); 6] = [
        ("detaching", |_, terminal| terminal.press("C-Space d")),
        ("the last pane's end", |_, terminal| terminal.press("C-d")),
        ("kill-server", |sandbox, _| drop(sandbox.cube(&["kill-server"]).success())),
        ("a crashed server", |sandbox, _| sandbox.crash_server()),
        ("SIGTERM", |_, terminal| process::signal(terminal.pid(), Signal::SIGTERM)),
        ("SIGINT", |_, terminal| process::signal(terminal.pid(), Signal::SIGINT)),
    ];
    for (name, end) in endings {
        let sandbox = Sandbox::new();
        let mut terminal = sandbox.terminal(&["new", "--", "sh", "-c", r"printf '\033[?25l\033[?1hready'; cat"]);
        terminal.wait_for("ready");
        assert!(!terminal.is_cooked());

        end(&sandbox, &terminal);

        terminal.wait_for_exit();
        assert!(terminal.is_cooked(), "after {name}");
        assert_eq!(terminal.shows("the server was lost"), name == "a crashed server", "after {name}");
        let modes =
            |screen: &vt100::Screen| (screen.input_mode_formatted(), screen.alternate_screen(), screen.hide_cursor());
        assert_eq!(terminal.inspect(modes), modes(vt100::Parser::default().screen()), "after {name}");
    }
}

#[test]
fn kill_server_returns_once_everything_has_ended() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("stubborn", &["sh", "-c", "trap '' HUP TERM; echo ready; exec sleep 120"]);
    sandbox.wait_in_pane("stubborn", "ready");
    let hook = sandbox.pane_session("agent").bash("touch x");
    sandbox.wait_for_request("touch x");
    let everyone = process::family(sandbox.server_pid().unwrap());

    sandbox.cube(&["kill-server"]).success();

    assert_eq!(everyone.into_iter().filter(|&pid| process::is_alive(pid)).collect::<Vec<_>>(), [0; 0]);
    assert!(matches!(hook.reply().decision(), "deny" | "blocked"));
    assert_eq!(sandbox.audit()[0]["decision"], "cancelled");
}

#[test]
fn without_claude_code_the_first_pane_is_a_shell_that_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.attach();
    terminal.wait_for("Claude Code");

    terminal.type_line("echo $((6 * 7))x");

    terminal.wait_for("42x");
}

#[test]
fn cube_inside_a_pane_switches_and_does_not_nest() {
    let sandbox = Sandbox::new();
    sandbox.write("~/other/file", "");
    sandbox.cube(&["new", "--detach", "--cwd", "../other", "--", "sh", "-c", "echo the other project; cat"]).success();
    let terminal = sandbox.terminal(&["new", "--name", "shell", "--", "sh"]);

    terminal.type_line("cd ../other; cube; echo returned $?");

    terminal.wait_for("the other project");
    sandbox.wait_in_pane("shell", "returned 0");
    assert_eq!(sandbox.status()["clients"], 1);
}

#[test]
fn what_the_server_stores_is_private() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.pane_session("agent").bash("ls").reply().decision(), "allow");

    let mut unvisited = vec![sandbox.paths.state.clone(), sandbox.paths.data.clone()];
    while let Some(path) = unvisited.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        assert!(metadata.is_symlink() || metadata.permissions().mode() & 0o077 == 0, "{path:?} is open to others");
        if metadata.is_dir() {
            unvisited.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
    }
}

#[test]
fn the_first_launch_asks_once_and_shows_its_keys_and_a_sample_request() {
    let sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.paths.config_file()).unwrap();
    // With no settings the model is on, and must not be fetched.
    let sandbox = sandbox.with_env("HF_ENDPOINT", "http://127.0.0.1:1");
    let terminal = Terminal::run(&sandbox.cube_command(&[]), 80, 24);
    terminal.wait_for("Choose 1, 2, 3 or 4");
    terminal.press("Enter");
    terminal.wait_for("? help");

    terminal.press("C-Space t");
    terminal.answer("sample.txt", "a");

    assert_eq!(sandbox.wait_for_decision("sample.txt")["decision"], "approved");
    assert!(!sandbox.path("~/sample.txt").exists());
    assert!(sandbox.read("~/.config/cube/rules.yaml").contains("confined"));
    drop(terminal);
    assert!(!sandbox.attach().output().contains("Choose 1, 2, 3 or 4"));
}
