//! The user's own keys, those taken from tmux, and the keys that fork and retry.

use super::*;

const KEYS: &str = r#"
[keys.after_prefix]
G = { run = "echo in a popup; read line; echo $CUBE_SESSION $line > ~/popup", in = "popup" }
T = { run = "echo in a tab; exit 3", in = "Tab" }
V = { run = "echo in a split; cat", in = "split" }
B = { run = "cube ls > ~/listed && cube presence here && echo out of ink && false", in = "background" }

[keys.direct]
Alt-g = "help"
"#;

#[test]
fn a_popup_takes_the_keyboard_until_its_command_ends() {
    let sandbox = Sandbox::new().with_config(KEYS);
    let terminal = attach_to_witness(&sandbox);
    terminal.press("C-Space G");
    terminal.wait_for("in a popup");
    terminal.click((0, 0));
    terminal.press("C-Space n");
    terminal.wait_for("The popup must end first");
    terminal.type_line("hello");
    terminal.wait_until_gone("in a popup");
    assert_eq!(sandbox.read("~/popup"), "witness hello\n");
    assert_nothing_was_typed(&sandbox, &terminal);

    terminal.press("C-Space G");
    terminal.wait_for("in a popup");
    terminal.press("C-Space d");
    eventually("it goes on in a tab", || !sandbox.listed("echo").is_null());
}

#[test]
fn a_command_runs_in_a_split_a_tab_or_the_background_and_a_failure_stays_in_sight() {
    let sandbox = Sandbox::new().with_config(KEYS);
    let terminal = attach_to_witness(&sandbox);
    terminal.press("C-Space B");
    terminal.wait_for("failed. out of ink");
    assert!(sandbox.read("~/listed").contains("witness"));
    terminal.press("C-Space V");
    terminal.wait_for("in a split");
    assert!(terminal.shows("listening"));
    terminal.press("C-Space T");
    terminal.wait_for("It ended with status 3");
    assert!(terminal.shows("in a tab") && !terminal.shows("listening"));
    terminal.press("Enter");
    terminal.wait_for("listening");
}

#[test]
fn a_direct_key_needs_no_prefix_and_reaches_the_pane_after_one() {
    let sandbox = Sandbox::new().with_config(KEYS);
    let terminal = attach_to_witness(&sandbox);
    terminal.press("M-g");
    terminal.wait_for("echo in a popup");
    terminal.press("q C-Space M-g");
    eventually_equal(|| sandbox.read("~/typed"), "\x1bg".to_owned());
}

#[test]
fn the_first_launch_offers_the_keys_of_tmux() {
    // With no settings the model is on, and must not be fetched.
    let sandbox = Sandbox::new().with_env("HF_ENDPOINT", "http://127.0.0.1:1");
    std::fs::remove_file(sandbox.paths.config_file()).unwrap();
    sandbox.write(
        "~/.tmux.conf",
        "\u{feff}set -g prefix C-a\r\nbind e popup 'echo taken over; cat'\r\nbind r source-file ~/.tmux.conf\r\n",
    );
    let terminal = Terminal::run(&sandbox.cube_command(&[]), 120, 40);
    terminal.wait_for("Choose 1");
    terminal.type_line("2");
    terminal.wait_for("Take them?");
    assert!(terminal.shows("bind r source-file"));
    terminal.type_line("y");
    terminal.wait_for("Ctrl-a ? help");
    terminal.press("C-a e");
    terminal.wait_for("taken over");
    assert!(sandbox.read("~/.config/cube/config.toml").ends_with(&sandbox.cube(&["tmux-keys"]).success()));
}

#[test]
fn a_fork_goes_on_from_the_same_conversation_under_an_id_of_its_own() {
    let api = ScriptedApi::start();
    api.script("Remember quince.", [Step::text("Noted.")]);
    api.script("Which fruit?", [Step::text("That one.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = sandbox.terminal(&["new", "--name", "one", "--prompt", "Remember quince."]);
    sandbox.wait_for_state("one", "done");
    eventually("it is saved", || {
        sandbox.read(sandbox.listed("one")["transcript"].as_str().unwrap()).contains("Noted.")
    });
    terminal.press("C-Space f");
    terminal.wait_for("one-2");

    assert_eq!(sandbox.cube(&["send", "--wait", "one-2", "Which fruit?"]).success(), "That one.\n");
    assert!(api.requests().iter().any(|request| request.mentions("Which fruit?") && request.mentions("Noted.")));
    assert_ne!(sandbox.listed("one")["conversation"], sandbox.listed("one-2")["conversation"]);
    assert!(!sandbox.capture("one").contains("Which fruit?"));
}

#[test]
fn one_key_retries_every_session_that_timed_out() {
    let api = ScriptedApi::start();
    api.script("Begin.", [Step::bash("touch late")]);
    api.script("please try again", [Step::text("Trying.")]);
    let sandbox = Sandbox::new().with_claude(&api).with_config("[permissions]\nttl_seconds = 1");
    let terminal = attach_to_witness(&sandbox);
    for name in ["one", "two"] {
        sandbox.open_pane(name, &["claude", "Begin."]);
    }
    for name in ["one", "two"] {
        sandbox.wait_for_state(name, "timed out");
    }
    terminal.press("C-Space R");
    for name in ["one", "two"] {
        sandbox.wait_in_pane(name, "Trying.");
    }
    assert_nothing_was_typed(&sandbox, &terminal);
}
