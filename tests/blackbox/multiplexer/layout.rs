//! Tabs, splits, zoom, resizing and closing, by keyboard and by mouse.

use super::{NO_SIDEBAR, assert_focus, names, open, shell};
use crate::support::*;

#[test]
fn splits_share_the_screen_and_zoom_gives_it_to_one() {
    let sandbox = Sandbox::new().with_config(NO_SIDEBAR);
    let terminal = shell(&sandbox, "left");
    assert_eq!(sandbox.size_of("left"), (140, 39));

    open(&sandbox, &terminal, "C-Space %", "upper");
    open(&sandbox, &terminal, "C-Space \"", "lower");

    let [left, upper, lower] = ["left", "upper", "lower"].map(|pane| sandbox.size_of(pane));
    assert_eq!((left.0 + 1 + upper.0, upper.0), (140, lower.0));
    assert_eq!(upper.1 + 1 + lower.1, left.1);
    for (keys, pane) in [("Up", "upper"), ("Left", "left"), (";", "upper"), ("o", "lower"), ("o", "left")] {
        terminal.press(&format!("C-Space {keys}"));
        assert_focus(&sandbox, &terminal, pane);
    }

    terminal.press("C-Space z");
    eventually_equal(|| sandbox.size_of("left"), (140, 39));
    terminal.wait_for("[zoom]");
    terminal.press("C-Space z");
    eventually_equal(|| sandbox.size_of("left"), left);

    terminal.press("C-Space L");
    eventually_equal(|| sandbox.size_of("left").0, left.0 + 5);
    terminal.press("C-Space x");
    eventually_equal(|| sandbox.size_of("upper").0, 140);
}

#[test]
fn the_mouse_focuses_panes_drags_borders_and_picks_tabs() {
    let sandbox = Sandbox::new().with_config(NO_SIDEBAR);
    let terminal = shell(&sandbox, "left");
    open(&sandbox, &terminal, "C-Space %", "right");
    let border = sandbox.size_of("left").0;

    terminal.click((5, 20));
    assert_focus(&sandbox, &terminal, "left");
    terminal.drag((border, 20), (30, 20));
    eventually_equal(|| sandbox.size_of("left").0, 30);

    sandbox.open_pane("elsewhere", &["sh"]);
    terminal.click(terminal.wait_for("1 elsewhere"));
    assert_focus(&sandbox, &terminal, "elsewhere");
}

#[test]
fn tabs_are_reached_by_order_number_picker_and_sidebar() {
    let sandbox = Sandbox::new();
    let terminal = shell(&sandbox, "apple");
    open(&sandbox, &terminal, "C-Space C", "birch");
    open(&sandbox, &terminal, "C-Space C", "cedar");

    for (keys, pane) in [("n", "apple"), ("p", "cedar"), ("1", "birch"), ("l", "cedar"), ("w b i r Enter", "birch")] {
        terminal.press(&format!("C-Space {keys}"));
        assert_focus(&sandbox, &terminal, pane);
    }
    // The sidebar is above the status line, so its entry is found first.
    terminal.click(terminal.wait_for("apple"));
    assert_focus(&sandbox, &terminal, "apple");

    assert!(sandbox.size_of("apple").0 < 140);
    terminal.press("C-Space b");
    eventually_equal(|| sandbox.size_of("apple").0, 140);
}

#[test]
fn a_new_pane_starts_in_the_folder_of_the_current_one() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/inside/file", "");
    let terminal = shell(&sandbox, "first");
    terminal.type_line("cd deep/inside && echo \"there\" now");
    terminal.wait_for("there now");

    open(&sandbox, &terminal, "C-Space %", "second");

    assert_eq!(sandbox.listed("second")["cwd"], json!(sandbox.path("deep/inside")));
}

#[test]
fn closing_a_busy_pane_asks_first() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let terminal = shell(&sandbox, "busy");
    terminal.type_line("sh -c 'echo \"under\" way; exec sleep 120'");
    terminal.wait_for("under way");
    let programs = process::family(sandbox.listed("busy")["pid"].as_i64().unwrap() as i32);

    terminal.press("C-Space x");
    terminal.wait_for("Close this pane?");
    terminal.press("n");
    terminal.wait_until_gone("Close this pane?");
    assert_eq!(names(&sandbox), ["idle", "busy"]);

    terminal.press("C-Space x y");
    eventually_equal(|| names(&sandbox), ["idle"]);
    eventually("its programs end", || !programs.iter().any(|&pid| process::is_alive(pid)));
}

#[test]
fn help_and_the_git_diff_open_and_close() {
    let sandbox = Sandbox::new();
    sandbox.write("song.txt", "first verse\n");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "--quiet", "--message", "Begin"]);
    sandbox.write("song.txt", "first verse\nsecond verse\n");
    let terminal = shell(&sandbox, "shell");

    for (key, text) in [("?", "zoom the pane"), ("g", "+second verse")] {
        terminal.press(&format!("C-Space {key}"));
        terminal.wait_for(text);
        terminal.press("q");
        terminal.wait_until_gone(text);
    }
    assert_focus(&sandbox, &terminal, "shell");
}

#[test]
fn every_view_survives_one_cell_and_works_at_80_by_24() {
    let sandbox = Sandbox::new();
    let terminal = shell(&sandbox, "first");
    open(&sandbox, &terminal, "C-Space %", "second");
    let hook = sandbox.pane_session("second").bash("touch x");
    sandbox.wait_for_request("touch x");

    // `size_of` is the proof that the server has drawn at each size.
    let views = ["C-Space ?", "C-Space w", "C-Space N", "C-Space $", "C-Space g", "C-Space [", "C-Space ,", "C-q v"];
    for view in views {
        terminal.press(view);
        for (columns, rows) in [(1, 1), (80, 24), (2, 2), (80, 24), (7, 4), (80, 24)] {
            terminal.resize(columns, rows);
            eventually("the pane follows", || (sandbox.size_of("second").1 > 4) == (rows > 4));
        }
        terminal.press("Esc");
    }
    terminal.resize(1, 1);
    terminal.press("C-Space a C-Space b C-Space b C-Space % C-Space 0");
    terminal.resize(80, 24);

    terminal.answer("touch x", "a");
    assert_eq!(hook.reply().decision(), "allow");
    assert!(!sandbox.log().contains("panicked"));
}

#[test]
fn panes_are_evened_out_tabs_are_moved_and_an_unbound_key_says_so() {
    let sandbox = Sandbox::new().with_config(NO_SIDEBAR);
    let terminal = shell(&sandbox, "first");
    open(&sandbox, &terminal, "C-Space %", "second");
    open(&sandbox, &terminal, "C-Space %", "third");

    terminal.press("C-Space E");
    eventually_equal(|| ["first", "second", "third"].map(|pane| sandbox.size_of(pane).0), [46, 46, 46]);
    open(&sandbox, &terminal, "C-Space C", "other");
    terminal.press("C-Space < C-Space <");
    eventually_equal(|| names(&sandbox), ["other", "first", "second", "third"]);
    terminal.press("C-Space :");
    terminal.wait_for("`:` does nothing");
}

#[test]
fn a_shell_shows_the_branch_that_it_is_on_now_and_page_up_scrolls_it() {
    let sandbox = Sandbox::new();
    let terminal = shell(&sandbox, "shell");

    terminal.type_line("git init -q -b elsewhere ../other && cd ../other && seq -f 'row-%03g' 100");
    eventually_equal(|| sandbox.listed("shell")["branch"].clone(), "elsewhere");
    terminal.wait_for("row-100");
    terminal.press("C-Space PageUp");
    terminal.wait_for("row-040");
}
