//! The section of CLAUDE.md, and the slash command.

use super::{round_trip, tree};
use crate::support::Sandbox;

#[test]
fn the_section_comes_and_goes_without_a_trace() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/commands/review.md", "Review it.\n");
    for text in ["# Notes\n", "# Notes", "# Notes\n\n\n", "\u{feff}# Notes\r\n\r\nMore\r\n", "\n", ""] {
        sandbox.write("CLAUDE.md", text);
        round_trip(&sandbox, &["--project"], || {
            let memory = sandbox.read("CLAUDE.md");
            assert!(memory.starts_with(text) && memory.contains("cost gate") && memory.contains("Never go round"));
            assert_eq!(memory.contains("<!-- cube:end -->\r\n"), text.contains('\r'));
            assert!(sandbox.read(".claude/commands/cube.md").starts_with("---\ndescription:"));
        });
    }
}

#[test]
fn notes_around_the_section_are_kept() {
    let sandbox = Sandbox::new();
    let memory = sandbox.write("~/.claude/CLAUDE.md", "Above\n");
    sandbox.cube(&["install"]).success();
    assert_eq!(sandbox.read(&memory), "Above\n");
    sandbox.cube(&["install", "--guidance"]).success();
    sandbox.write(&memory, sandbox.read(&memory) + "Below\n");
    sandbox.cube(&["uninstall"]).success();
    assert_eq!(sandbox.read(&memory), "Above\n\nBelow\n");
    assert!(!sandbox.path("~/.claude/commands").exists());
}

#[test]
fn the_section_is_still_found_once_an_editor_has_put_a_byte_order_mark_before_it() {
    let sandbox = Sandbox::new();
    let memory = "~/.claude/CLAUDE.md";
    sandbox.cube(&["install", "--guidance"]).success();
    sandbox.write(memory, format!("\u{feff}{}Mine\n", sandbox.read(memory)));
    assert_eq!(sandbox.cube(&["install", "--guidance"]).success(), "Already installed.\n");
    sandbox.cube(&["uninstall"]).success();
    assert_eq!(sandbox.read(memory), "\u{feff}Mine\n");
}

#[test]
fn what_may_be_the_users_own_is_never_overwritten() {
    for (file, text, cause) in [
        ("~/.claude/commands/cube.md", "Work out the volume.\n", "not cube's"),
        ("~/.claude/CLAUDE.md", "<!-- cube:begin -->\nMy notes\n", "cube:end"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let before = tree(&sandbox.home);
        assert!(sandbox.cube(&["install", "--guidance"]).failure().contains(cause));
        sandbox.cube(&["uninstall"]);
        assert_eq!(tree(&sandbox.home), before);
    }
}
