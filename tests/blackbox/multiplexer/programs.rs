//! Real programs in panes, and what reaches a program of the keyboard and the mouse.

use super::{NO_SIDEBAR, shell};
use crate::support::*;

#[test]
fn vim_edits_a_file_and_gives_the_screen_back() {
    let sandbox = Sandbox::new();
    sandbox.write("poem.txt", "one\ntwo\nthree\n");
    let terminal = shell(&sandbox, "shell");
    terminal.type_line("vim --clean -c 'set mouse=a ttymouse=sgr' poem.txt; echo \"vim\" ended");
    let second_line = terminal.wait_for("two");

    terminal.click(second_line);
    terminal.press("A");
    terminal.paste(" 日本語 🙂");
    terminal.wait_for("two 日本語 🙂");
    terminal.resize(100, 30);
    // Given keys and the signal at once, vim can clear the screen and then wait for one more key.
    eventually_equal(|| terminal.wait_for("-- INSERT --").1, 28);
    terminal.press("Down ! Esc");
    terminal.type_line(":wq");

    terminal.wait_for("vim ended");
    assert_eq!(sandbox.read("poem.txt"), "one\ntwo 日本語 🙂\nthree!\n");
    assert!(terminal.shows("vim --clean") && !terminal.shows("three"));
}

#[test]
fn less_pages_searches_and_follows_the_wheel() {
    let sandbox = Sandbox::new().with_config(NO_SIDEBAR);
    let terminal = shell(&sandbox, "shell");
    terminal.type_line("seq -f 'row-%03g' 1 500 | less; echo \"less\" ended");
    terminal.wait_for("row-038");

    terminal.press("PageDown");
    terminal.wait_for("row-076");
    terminal.type_line("/row-300");
    terminal.wait_for("row-337");
    terminal.wheel((5, 5), -1);
    terminal.wait_for("row-299");
    terminal.press("q");

    terminal.wait_for("less ended");
    assert!(!terminal.shows("row-300"));
}

#[test]
fn bash_zsh_and_fish_edit_lines_and_complete_names() {
    let sandbox = Sandbox::new().with_env("PS1", "ready> ");
    sandbox.write("completed.txt", "its contents");
    let fish = "function fish_prompt; printf 'ready> '; end";
    for command in [&["bash", "--norc"][..], &["zsh", "-f"], &["fish", "--no-config", "--init-command", fish]] {
        let terminal = sandbox.terminal(&[&["new", "--"], command].concat());
        terminal.wait_for("ready>");

        terminal.type_text("at compl");
        terminal.press("Tab");
        terminal.wait_for("at completed.txt");
        terminal.press("C-a c Enter");

        terminal.wait_for("its contents");
    }
}

#[test]
fn tmux_runs_inside_a_pane() {
    let sandbox = Sandbox::new().with_config(NO_SIDEBAR);
    let terminal = sandbox.terminal(&["new", "--", "tmux", "-u", "-f", "/dev/null", "new", "-s", "inner"]);
    terminal.wait_for("[inner]");

    terminal.press("C-b %");
    terminal.wait_for("│");
    terminal.type_line("echo size $(stty size)");

    terminal.wait_for("size 38 69");
}

#[test]
fn cube_runs_inside_tmux() {
    let sandbox = Sandbox::new();
    sandbox.tmux(&["new", "-d", "-x", "120", "-y", "30", "cube new --name shell -- sh"]);
    let shows = |text: &str| eventually(text, || sandbox.tmux(&["capture-pane", "-p"]).contains(text));
    shows("? help");
    let hook = sandbox.pane_session("shell").bash("touch x");
    shows("a approve");

    sandbox.tmux(&["send-keys", "C-q", "a", "C-Space", "?"]);

    assert_eq!(hook.reply().decision(), "allow");
    shows("When a request shows");
}

#[test]
fn keys_paste_mouse_and_focus_arrive_as_the_program_asked() {
    type Input = fn(&Terminal);
    let cases: [(&str, Input, &str); 7] = [
        ("", |t| t.press("Up F1 F5 C-Left M-x S-Tab C-b é"), "\x1b[A\x1bOP\x1b[15~\x1b[1;5D\x1bx\x1b[Z\x02é"),
        ("", |t| t.press("C-Space C-Space C-\\ C-\\ C-Space C-q"), "\0\x1c\x11"),
        (r"\033[?1h", |t| t.press("Up"), "\x1bOA"),
        (r"\033[>1u", |t| t.press("S-Enter Esc"), "\x1b[13;2u\x1b[27u"),
        (r"\033[?2004h", |t| t.paste("pasted"), "\x1b[200~pasted\x1b[201~"),
        (r"\033[?1000h\033[?1006h", |t| t.click((4, 2)), "\x1b[<0;5;3M\x1b[<0;5;3m"),
        (r"\033[?1004h", |t| t.set_focus(false), "\x1b[O"),
    ];
    let sandbox = Sandbox::new();
    for (index, (modes, input, heard)) in cases.into_iter().enumerate() {
        let script = format!("stty raw -echo; printf '{modes}ready'; cat > heard{index}");
        let terminal = sandbox.terminal(&["new", "--", "sh", "-c", &script]);
        terminal.wait_for("ready");

        input(&terminal);

        eventually_equal(|| sandbox.read(format!("heard{index}")), heard);
    }
}

#[test]
fn colours_line_drawing_the_cursor_shape_and_the_title_reach_the_terminal() {
    let sandbox = Sandbox::new();
    let script = r"printf '\033]2;my title\007\033[6 q\033(0lqk\033(B \033[1;38;2;1;2;3;48;5;200mpainted'; cat";
    let terminal = sandbox.terminal(&["new", "--", "sh", "-c", script]);

    terminal.wait_for("┌─┐ painted");

    let cell = terminal.inspect(|screen| screen.cell(0, 4).unwrap().clone());
    assert_eq!(
        (cell.fgcolor(), cell.bgcolor(), cell.bold()),
        (vt100::Color::Rgb(1, 2, 3), vt100::Color::Idx(200), true)
    );
    for escape in ["my title · cube", "\x1b[6 q", "\x1b[?2026h"] {
        eventually(&format!("{escape:?} is sent"), || terminal.output().contains(escape));
    }
}
