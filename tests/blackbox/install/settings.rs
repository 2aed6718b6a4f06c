//! Settings files, as people and other tools write them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use cube::agent::{self, InstallState};

use super::{PROJECT_SETTINGS, SETTINGS, parsed, round_trip, tree};
use crate::support::{Running, Sandbox, json};

const WITH_OTHER_HOOKS: &str = r#"{
  "model": "opus",
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say done" }] }
    ],
    "PreToolUse": [
      {
        "matcher": "Bash",
        "hooks": [{ "type": "command", "command": "lint-it" }]
      }
    ]
  },
  "statusLine": { "type": "command", "command": "echo 'mine'", "padding": 0 },
  "env": {
    "KEY": "made-up-secret"
  },
  "cleanupPeriodDays": 1.50e1
}
"#;

#[test]
fn uninstall_gives_back_the_same_bytes() {
    let variants = [
        WITH_OTHER_HOOKS.to_owned(),
        WITH_OTHER_HOOKS.replace("  ", "\t"),
        WITH_OTHER_HOOKS.replace("  ", "    "),
        WITH_OTHER_HOOKS.replace('\n', "\r\n"),
        WITH_OTHER_HOOKS.replace('\n', ""),
        WITH_OTHER_HOOKS.replace("mine", "caf\\u00e9 \\/"),
        format!("\u{feff}\n\n{}", WITH_OTHER_HOOKS.trim()),
    ];
    let bare = ["", "\n", "{}", "{ }\n", "{\r\n}\r\n", r#"{"hooks":{}}"#, r#"{"hooks": {"Stop": []}, "a": [1,2]}"#];
    let sandbox = Sandbox::new();
    for text in variants.iter().map(String::as_str).chain(bare) {
        for (file, scope) in [(SETTINGS, [].as_slice()), (PROJECT_SETTINGS, &["--project"])] {
            sandbox.write(file, text);
            round_trip(&sandbox, scope, || {
                let groups = parsed(&sandbox, file)["hooks"]["PreToolUse"].take();
                let groups = groups.as_array().unwrap();
                assert_eq!(groups.last().unwrap()["hooks"][0]["onFailure"], "block", "{text}");
                assert_eq!(groups[0]["matcher"] == "Bash", text.contains("lint-it"), "{text}");
            });
        }
    }
}

#[test]
fn nothing_is_left_where_there_was_nothing() {
    let sandbox = Sandbox::new();
    round_trip(&sandbox, &[], || assert!(sandbox.path(SETTINGS).exists() && !sandbox.path(".claude").exists()));
    round_trip(&sandbox, &["--project"], || {
        assert!(sandbox.path(PROJECT_SETTINGS).exists() && !sandbox.path("~/.claude").exists());
    });
}

#[test]
fn new_lines_follow_the_files_style_and_keys_keep_their_order() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, WITH_OTHER_HOOKS.replace("  ", "\t").replace('\n', "\r\n"));
    let shown = sandbox.cube(&["install"]).success();
    assert!(shown.contains("+++ ~/.claude/settings.json") && shown.contains("\"PermissionRequest\""), "{shown}");
    assert!(!shown.contains("made-up-secret"));
    assert!(!sandbox.paths.data.exists(), "an ordinary file needs no copy");
    for line in sandbox.read(SETTINGS).split_inclusive('\n') {
        assert!(line.ends_with("\r\n") && !line.trim_start_matches('\t').starts_with(' '), "{line:?}");
    }
    let settings = parsed(&sandbox, SETTINGS);
    assert!(settings.as_object().unwrap().keys().eq(["model", "hooks", "statusLine", "env", "cleanupPeriodDays"]));
}

#[test]
fn keys_on_a_changed_line_are_masked_in_the_diff_and_kept_in_the_file() {
    let sandbox = Sandbox::new();
    let text = r#"{"env":{"ANY_NAME":"made-up-1"},"statusLine":{"command":"TOKEN=made-up-2 line.sh"}}"#;
    sandbox.write(SETTINGS, text);
    for command in [["install", "--dry-run"].as_slice(), &["install"], &["uninstall"]] {
        let shown = sandbox.cube(command).success();
        assert!(shown.contains(r#""ANY_NAME":"‹masked›""#) && !shown.contains("made-up"), "{shown}");
        assert_eq!(sandbox.read(SETTINGS).matches("made-up").count(), 2);
    }
}

#[test]
fn what_the_user_changes_after_installing_survives_the_uninstall() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, "{}");
    sandbox.cube(&["install"]).success();
    let (mut settings, handler) = (parsed(&sandbox, SETTINGS), json!({"type": "command", "command": "say done"}));
    settings["theme"] = "light".into();
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(handler.clone());
    settings["statusLine"] = json!({"type": "command", "command": "date"});
    sandbox.write(SETTINGS, format!("{settings:#}"));
    sandbox.cube(&["uninstall"]).success();
    let left =
        json!({"hooks": {"Stop": [{"hooks": [handler]}]}, "statusLine": settings["statusLine"], "theme": "light"});
    assert_eq!(sandbox.read(SETTINGS), format!("{left:#}"));
    assert!(!sandbox.paths.data.exists());
}

#[test]
fn a_link_stays_a_link_and_a_mode_stays_too() {
    let sandbox = Sandbox::new();
    let real = sandbox.write("~/dotfiles/claude.json", WITH_OTHER_HOOKS);
    fs::set_permissions(&real, Permissions::from_mode(0o664)).unwrap();
    fs::create_dir(&sandbox.paths.claude).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(SETTINGS)).unwrap();
    round_trip(&sandbox, &[], || assert!(sandbox.read(&real).contains("cube-hook")));

    fs::remove_file(real).unwrap();
    assert!(sandbox.cube(&["install"]).failure().contains("a link to a file that does not exist"));
    assert!(sandbox.path(SETTINGS).is_symlink());
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    let sandbox = Sandbox::new();
    for (text, cause) in [
        ("{\n  \"model\": \"opus\",\n}", "line 3"),
        ("[]", "not a JSON object"),
        (r#"{"hooks": []}"#, "`hooks` is not an object"),
        (r#"{"hooks": {"Stop": "x"}}"#, "`hooks.Stop` is not a list"),
        (r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        (r#"{"statusLine": "date"}"#, "`statusLine` has no `command`"),
    ] {
        sandbox.write(SETTINGS, text);
        let before = tree(&sandbox.home);
        let message = sandbox.cube(&["install", "--guidance"]).failure();
        assert!(message.contains("settings.json") && message.contains(cause), "{message}");
        sandbox.cube(&["uninstall"]);
        assert_eq!(tree(&sandbox.home), before);
    }
}

#[test]
fn a_projects_hooks_go_in_its_main_checkout() {
    let sandbox = Sandbox::new();
    sandbox.git(&["commit", "--allow-empty", "--message", "Start"]);
    sandbox.git(&["worktree", "add", "../side"]);
    fs::create_dir(sandbox.path("~/side/src")).unwrap();
    let mut install = sandbox.cube_command(&["install", "--project"]);
    Running::start(install.current_dir(sandbox.path("~/side/src")), "").finish().success();
    assert!(sandbox.path(PROJECT_SETTINGS).exists());
    assert!(sandbox.cube(&["uninstall"]).success().contains("`cube uninstall --project` takes them out"));
}

#[test]
fn a_dry_run_only_shows_the_change() {
    let sandbox = Sandbox::new();
    assert!(sandbox.cube(&["install", "--dry-run"]).success().contains("PreToolUse"));
    assert!(!sandbox.paths.claude.exists());
}

#[test]
fn stale_hooks_are_noticed_and_replaced() {
    let sandbox = Sandbox::new();
    let fault = || match agent::installer().install_state(&sandbox.paths, None).unwrap() {
        InstallState::Broken { fault, .. } => fault,
        other => panic!("{other:?}"),
    };
    assert_eq!(agent::installer().install_state(&sandbox.paths, None).unwrap(), InstallState::Absent);
    sandbox.write(SETTINGS, WITH_OTHER_HOOKS);
    sandbox.cube(&["install"]).success();
    assert_eq!(
        agent::installer().install_state(&sandbox.paths, None).unwrap(),
        InstallState::Installed { settings: sandbox.path(SETTINGS) }
    );
    let installed = sandbox.read(SETTINGS);

    for (old, new, cause) in [
        ("/cube-hook", "/old/cube-hook", "is gone"),
        ("/socket", "/other", "another server"),
        ("2000000", "5", "edited"),
    ] {
        sandbox.write(SETTINGS, installed.replace(old, new));
        assert!(fault().contains(cause), "{}", fault());
        sandbox.cube(&["install"]).success();
        assert_eq!(sandbox.read(SETTINGS), installed);
    }
    sandbox.write(SETTINGS, r#"{"disableAllHooks": true}"#);
    assert!(sandbox.cube(&["install"]).success().contains("nothing is gated yet: `disableAllHooks`"));
}
