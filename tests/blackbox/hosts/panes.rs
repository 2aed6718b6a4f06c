//! Another host's panes, used from here.

use super::*;

#[test]
fn claude_code_there_is_started_typed_into_approved_and_undone_from_here() {
    let api = ScriptedApi::start();
    api.script("Tidy", [Step::bash("rm -rf src"), Step::text("All tidy.")]);
    let pair = Pair::linked(Sandbox::new(), Sandbox::new().with_claude(&api));
    let Pair { here, desk, .. } = &pair;
    desk.write("src/main.rs", "fn main() {}\n");
    desk.write("~/.config/cube/rules.yaml", "packs: [confined]\nrules: [{name: Careful, action: ask, tool: Bash}]");

    let terminal = here.terminal(&["new", "--host", "desk", "--cwd", "project", "--name", "api"]);
    terminal.wait_for(CLAUDE_READY);
    terminal.wait_for("@desk");
    terminal.type_text("Tidy up");
    terminal.wait_for("Tidy up");
    press_until(&terminal, "Enter", || !here.pending().is_empty());
    let request = here.wait_for_request("rm -rf src");
    assert_eq!([&request["id"], &request["session"], &request["host"]], ["desk:1", "desk:api", "desk"]);
    assert_eq!(here.cube(&["wait", "desk:api"]).code, Some(3));
    terminal.answer("rm -rf src", "a");
    terminal.wait_for("All tidy.");
    here.cube(&["wait", "desk:api"]).success();
    assert_eq!(here.cube(&["last", "desk:api"]).success(), "All tidy.\n");
    assert!(!desk.path("src").exists() && here.audit().is_empty());

    let row = here.cube(&["audit", "--host", "desk", "--json", "--decision", "approved", "--since", "1h"]).json();
    assert_eq!(row, desk.audit()[0]);
    assert_eq!(row["confined"], true, "a server that a link has started can raise the walls");
    assert_eq!([&row["responder"], &row["answered_from"]], ["overlay", here.shell("uname -n").trim()]);
    assert!(here.cube(&["audit", "desk:1"]).success().contains("overlay on "));
    assert_eq!(here.cube(&["audit", "--host", "desk", "--csv"]).success(), desk.cube(&["audit", "--csv"]).success());
    assert!(here.cube(&["diff", "desk:1"]).success().contains("-fn main() {}"));

    terminal.press("C-Space u");
    terminal.wait_for("-fn main() {}");
    terminal.press("Enter");
    terminal.wait_for("Undo 1 call?");
    terminal.wait_for("src/main.rs");
    terminal.press("Enter");
    terminal.wait_for("Undone.");
    assert_eq!(desk.read("src/main.rs"), "fn main() {}\n");
    assert!(here.cube(&["undo", "desk:2"]).success().contains("`cube undo desk:3` reverses this"));
    assert!(!desk.path("src").exists());

    api.script("Again", [Step::bash("touch again"), Step::text("Made it.")]);
    let sending = here.spawn_cube(&["send", "--wait", "desk:api", "Again"]);
    here.approve(&here.wait_for_request("touch again"));
    assert_eq!(sending.finish().success(), "Made it.\n");
    here.cube(&["undo", "--session", "desk:api", "--turn"]).success();
    assert!(!desk.path("again").exists());
}

#[test]
fn a_remote_pane_takes_keys_the_mouse_a_size_copy_mode_and_a_review() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    desk.shell("echo one > note; git add note; git commit -qm First; echo heron >> note");
    let terminal = pair.shell();
    terminal.resize(70, 20);
    eventually_equal(|| desk.size_of("far"), (70, 19));

    terminal.type_line("echo first-$((6 * 7)); seq 100");
    terminal.wait_for("100");
    terminal.press("C-Space [ g");
    terminal.wait_for("first-42");
    terminal.press("j V y");
    eventually("the line is on the clipboard", || terminal.output().contains("\x1b]52;c;Zmlyc3QtNDI"));

    terminal.press("C-Space g");
    terminal.wait_for("+heron");
    terminal.press("Esc");
    terminal.wait_until_gone("+heron");

    terminal.type_line(r"clear; printf '\033[?1000h\033[?1006hready-%s' 1; cat -v");
    terminal.wait_for("ready-1");
    terminal.click((9, 4));
    terminal.wait_for("[<0;10;5M");
    assert!(here.capture("desk:far").contains("[<0;10;5M"));

    terminal.press("C-Space %");
    eventually_equal(|| desk.ls().len(), 2);
    terminal.wait_for("desk:sh");
    terminal.type_line("touch beside");
    eventually("the split is a shell there", || desk.path("beside").exists());
    terminal.press("C-Space x");
    eventually_equal(|| here.ls().len(), 1);
    here.cube(&["kill", "desk:far"]).success();
    assert_eq!(desk.ls(), [Value::Null; 0]);
}

#[test]
fn the_form_opens_a_worktree_there_and_the_layout_here_keeps_only_its_own() {
    let pair = Pair::linked(Sandbox::new(), Sandbox::new());
    let Pair { here, desk, .. } = &pair;
    desk.shell("git commit -q --allow-empty -m First");
    desk.script("claude", "echo started in $PWD; exec cat");
    here.start();
    let terminal = pair.shell();
    terminal.press("C-Space N");
    terminal.wait_for("(•) desk");
    terminal.press("Tab Tab Tab");
    terminal.type_text("fix");
    terminal.press("Tab");
    terminal.type_line("x");
    terminal.wait_for("desk: ");
    terminal.press("Tab Tab Tab Tab Backspace Enter");
    terminal.wait_for("started in");
    assert_eq!(here.listed("desk:fix")["branch"], "fix");

    here.cube(&["kill-server", "--keep-layout"]).success();
    let layout: Value = serde_json::from_str(&here.read(here.paths.state.join("layout.json"))).unwrap();
    assert_eq!(layout["tabs"].as_array().unwrap().len(), 1);
}

#[test]
fn only_a_pane_on_screen_sends_frames_and_a_slow_link_drops_frames_but_no_key() {
    let pair = Pair::new();
    let Pair { here, desk, wire, .. } = &pair;
    let noise = "head -c 3000000 /dev/urandom | base64";
    let terminal = pair.shell();
    let before = wire.bytes_from_host();
    pair.open("hidden", &["sh", "-c", &format!("{noise}; echo finished; exec cat")]);
    desk.wait_in_pane("hidden", "finished");
    assert!(wire.bytes_from_host() - before < 20_000);

    wire.limit(40_000);
    terminal.type_line(&format!("while [ ! -e stop ]; do {noise}; done; clear; cat > typed"));
    eventually("frames fill the link", || wire.bytes_from_host() - before > 100_000);
    let _run = desk.spawn_cube(&["run", "--", "touch", "stop"]);
    here.approve(&here.wait_for_request("touch stop"));
    let keys: String = (0..200).map(|number| format!("{number} ")).collect();
    terminal.type_line(&keys);
    eventually_equal(|| desk.read("typed"), format!("{keys}\n"));
}

#[test]
fn keys_do_not_follow_a_closed_pane_onto_another_machine() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    here.open_pane("near", &["cat"]);
    let terminal = pair.shell();
    desk.cube(&["kill", "far"]).success();
    terminal.wait_for("this one is on this machine");
    terminal.type_line("stray");
    terminal.press("Esc");
    terminal.wait_until_gone("Another machine");
    terminal.type_line("meant");
    here.wait_in_pane("near", "meant");
    assert!(!here.capture("near").contains("stray"));

    pair.open("other", &["cat"]);
    terminal.press("C-d");
    terminal.wait_for("this one is on desk");
}

#[test]
fn keys_are_held_after_a_dialog_under_which_the_pane_has_closed() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    here.open_pane("near", &["cat"]);
    let terminal = pair.shell();
    terminal.press("C-Space ?");
    terminal.wait_for("zoom the pane");
    desk.cube(&["kill", "far"]).success();
    eventually("the pane has gone", || !here.cube(&["ls"]).success().contains("desk:far"));
    terminal.press("Esc");
    terminal.wait_for("this one is on this machine");
}
