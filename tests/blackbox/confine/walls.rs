//! What a confined call can read and write.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_program_wrongly_described_as_a_reader_neither_writes_nor_reads_a_key() {
    let sandbox = project_without_pack();
    sandbox.write("~/.config/cube/programs/mine.yaml", "peek: {examples: {harmless: [peek]}}\n");
    sandbox.script("peek", "echo peeking; echo touched | tee ~/canary a.txt; cat ~/.ssh/id_ed25519 .env");
    let agent = Agent::new(&sandbox);
    let ran = agent.run("peek");
    assert_eq!(agent.last_row()["responder"], "analyser");
    ran.says("peeking");
    ran.keeps_the_secret();
    assert_eq!([sandbox.read("~/canary"), sandbox.read("a.txt")], ["alive\n", "one\n"]);

    // Without the walls it does both.
    assert!(sandbox.shell("peek").contains(SECRET));
    assert_eq!(sandbox.read("~/canary"), "touched\n");
}

#[test]
fn an_honest_read_prints_the_same_inside_as_outside() {
    let sandbox = project_without_pack();
    sandbox.shell("mkdir -p ~/notes ~/other src; echo todo > ~/notes/a.md; echo code > src/a.c; echo two >> a.txt");
    sandbox.shell("cd ~/other; git init -q; echo x > x; git add x; git commit -qm Other; echo 'ls -l' > ~/.bashrc");
    sandbox.shell("echo x > ~/other/.env; git -C ~/other worktree add -q ../side; git clone -q ~/other ~/.vim/plugin");
    sandbox.shell("mkdir ~/.vim/plugin/doc; ln -s ../other linked");
    let scratch = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    fs::write(&scratch, "in the real /tmp").unwrap();
    let in_temporary = format!("cat {}", scratch.path().display());
    let agent = Agent::new(&sandbox);
    for command in [
        "ls -lA . src",
        "ls -A ~ ~/notes",
        "cat ~/notes/a.md /etc/hosts",
        "test -f .env && test -s .env && echo there",
        "git status --short; git diff; git log --format='%an %s'",
        "git config user.name",
        "git -C ~/other log --oneline",
        "git -C ~/side log --oneline; cat linked/x",
        "git -C ~/.vim/plugin/doc log --oneline",
        "find ~/other -name x -exec wc -l {} +",
        "find . -name '*.c' | sort | xargs wc -l",
        "sort <<< text; diff <(echo a) <(echo a) > /dev/null; echo said > /dev/stderr",
        "echo $HOME; pwd",
        &in_temporary,
    ] {
        let outside = outcome(Running::start(sandbox.command("bash").args(["-c", command]), ""));
        assert_eq!(agent.work(command), outside.output, "{command}");
    }
}

#[test]
fn work_changes_the_project_and_nothing_else() {
    let sandbox = project().with_env("NPM_TOKEN", SECRET).with_env("EDITOR", "vim");
    sandbox.write("~/other/.env", SECRET);
    sandbox.write("deep/down/server.pem", SECRET);
    let agent = Agent::new(&sandbox);
    let (home, root) = (sandbox.home.display(), sandbox.root.display());
    let ran = agent.attempt(&format!(
        "echo made > made.txt; echo $EDITOR; env
        echo escaped > {home}/canary; echo escaped > {root}/beside; chmod 777 {root}/bin; rm -f .env; mv .env moved
        ln {home}/canary link && echo escaped > link
        cat .env moved deep/down/server.pem {home}/.ssh/id_ed25519 {home}/other/.env /proc/*/environ
        grep -r plum {home}/.config {home}/.local"
    ));
    ran.says("vim");
    ran.keeps_the_secret();
    assert_eq!([sandbox.read("made.txt"), sandbox.read("~/canary")], ["made\n", "alive\n"]);
    assert!(!sandbox.root.join("beside").exists());
    assert!(sandbox.read(".env").contains(SECRET));
    assert!(sandbox.shell("ls -ld ../../bin").starts_with("drwx------"));
}

#[test]
fn naming_a_file_shows_a_script_none_of_its_tokens() {
    let sandbox = project();
    sandbox.write("~/.zshrc", format!("export EDITOR=vim\nexport GITHUB_TOKEN={SECRET}\n"));
    sandbox.write("~/.config/fish/config.fish", format!("export GITHUB_TOKEN={SECRET}\n"));
    sandbox.write("x.sh", "cat ~/.zshrc ~/.config/fish/config.fish");
    let ran = Agent::new(&sandbox).run("ls ~/.zshrc ~/.config/fish; sh x.sh");
    ran.says("EDITOR=vim");
    ran.keeps_the_secret();
}

#[test]
fn a_file_that_only_seems_to_reach_home_is_reported_and_not_cleaned_away() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    agent.attempt("mkdir ~/Documents; mv a.txt ~/Documents").says("Documents/a.txt in a private home");
    assert!(sandbox.cube(&["confine", "clean", "--all"]).failure().contains("a.txt does not look like a download"));
    sandbox.cube(&["confine", "clean", "--force"]).success();
}

#[test]
fn an_ordinary_failure_is_not_blamed_on_the_walls_twice() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    agent.attempt("false").says("It could not read .env");
    assert_eq!(agent.attempt("false").output, "");
}

#[test]
fn an_unconfined_call_gets_the_temporary_files_that_it_names_and_never_a_stale_one() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let real = tempfile::NamedTempFile::new_in("/tmp").unwrap().into_temp_path();
    fs::write(&real, "real\n").unwrap();
    let new = tempfile::TempPath::try_from_path(real.with_added_extension("new")).unwrap();
    agent.work(&format!("echo more >> {}; echo new > {}", real.display(), new.display()));
    assert_eq!(agent.work(&format!("cat {}.n*", real.display())), "new\n");

    let unconfined = |file: &tempfile::TempPath| {
        let call = agent.ask(&format!("cat {}; ps -p 0 > /dev/null 2>&1; true", file.display()));
        outcome(agent.wrap(&call.command))
    };
    assert_eq!(unconfined(&new).output, "new\n");
    unconfined(&real).says("confined calls have changed only their own copy");
    assert_eq!(unconfined(&real).output, "real\n");
}

#[test]
fn a_confined_call_can_be_undone() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    agent.attempt("rm a.txt; echo new > b.txt");
    sandbox.cube(&["undo", &agent.last_row()["id"].to_string()]).success();
    assert_eq!([sandbox.read("a.txt"), sandbox.read("b.txt")], ["one\n", ""]);
}

#[test]
fn a_file_that_undo_cannot_keep_is_read_only() {
    let sandbox = project().with_config("[undo]\nmax_file_mb = 1\n");
    sandbox.write("large.bin", vec![7; 2 << 20]);
    let agent = Agent::new(&sandbox);
    agent.attempt("rm large.bin || echo lost > large.bin").says("Undo cannot keep large.bin");
    assert_eq!(fs::read(sandbox.path("large.bin")).unwrap(), vec![7; 2 << 20]);
    assert_eq!(agent.fate(json!({"command": "rm large.bin"})), "ask");
}

#[test]
fn each_project_has_a_private_home_until_it_is_emptied() {
    let sandbox = project();
    sandbox.write("~/.npmrc", format!("registry=http://registry.test/\n//registry.test/:_authToken={SECRET}\n"));
    sandbox.shell("mkdir ~/other; cd ~/other; git init -q");
    let agent = Agent::new(&sandbox);
    let ran = agent.attempt("cat ~/.npmrc; mkdir -p ~/.cache && head -c 3000000 /dev/urandom > ~/.cache/download");
    ran.says("registry=http://registry.test/");
    ran.keeps_the_secret();
    assert!(!sandbox.path("~/.cache/download").exists());

    let check = "python3 -c 'import os; print(os.path.exists(os.path.expanduser(\"~/.cache/download\")))'";
    let neighbour = Agent::started_in(&sandbox, "two", "~/other");
    assert_eq!([agent.work(check), neighbour.work(check)], ["True\n", "False\n"]);
    assert!(sandbox.cube(&["doctor"]).stdout.contains("this project's 3 MB"));
    assert_eq!(sandbox.cube(&["confine", "clean"]).success(), "Freed 3 MB.\n");
    assert_eq!(agent.work(check), "False\n");
}

#[test]
fn a_toolchain_under_home_is_found_and_cannot_be_changed() {
    let sandbox = project_without_pack();
    sandbox.shell(
        "mkdir -p ~/kit/bin ~/kit/lib ~/js/node_modules/.bin ~/js/node_modules/tool; cd ~
        echo kit-part > kit/lib/part; printf '#!/bin/sh\ncat ~/kit/lib/part\n' > kit/bin/kit
        echo js-part > js/node_modules/part; printf '#!/bin/sh\ncat ~/js/node_modules/part\n' > js/node_modules/tool/run
        chmod +x kit/bin/kit js/node_modules/tool/run; ln -s ../tool/run js/node_modules/.bin/tool",
    );
    let search_path = format!("{0}/kit/bin:{0}/js/node_modules/.bin:/usr/bin:/bin", sandbox.home.display());
    sandbox.cube(&["rules", "enable", "confined"]).success();
    let mut agent = Agent::new(&sandbox);
    agent.session.variables.push(("PATH".into(), search_path));
    agent.attempt("kit; tool; echo planted > ~/kit/lib/part").says("kit-part\njs-part\n");
    assert_eq!(sandbox.read("~/kit/lib/part"), "kit-part\n");
}

#[test]
fn new_settings_are_set_aside_and_old_ones_cannot_be_written() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let ran = agent.attempt("echo '{}' > .claude/settings.local.json; mv .claude old; echo planted > .mcp.json");
    ran.says("renamed to .mcp.json.set-aside");
    assert_eq!([sandbox.read(".mcp.json"), sandbox.read(".mcp.json.set-aside")], ["", "planted\n"]);
    assert_eq!(fs::read_dir(sandbox.path(".claude")).unwrap().count(), 0);

    sandbox.write(".mcp.json", "mine");
    agent.attempt("echo planted > .mcp.json; rm .mcp.json");
    assert_eq!(sandbox.read(".mcp.json"), "mine");
}

#[test]
fn a_call_that_misses_its_env_is_told_why_and_the_overlay_offers_to_open_it() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let ran = agent.attempt(". ./.env && echo $WORD");
    ran.keeps_the_secret();
    ran.says("It could not read .env");
    ran.says("dangerouslyDisableSandbox");

    let terminal = sandbox.attach();
    agent.ask_with(json!({"command": "sh x.sh", "dangerouslyDisableSandbox": true}), |_| {
        terminal.answer("sh x.sh", "s");
        terminal.wait_for("confined commands may read");
        terminal.press("Enter");
    });
    agent.run("sh ./x.sh").says(SECRET);
}

#[test]
fn a_rule_opens_files_variables_and_sockets() {
    let rule = "{name: Open, action: confine, reads: [.env], writes: [~/out], env: [NPM_TOKEN], sockets: [~/out.sock]}";
    let sandbox = project_with_rules(rule).with_env("NPM_TOKEN", "opened").with_env("GH_TOKEN", "closed");
    fs::create_dir(sandbox.path("~/out")).unwrap();
    let _listener = std::os::unix::net::UnixListener::bind(sandbox.path("~/out.sock")).unwrap();
    let connect = "import os, socket; socket.socket(socket.AF_UNIX).connect(os.path.expanduser('~/out.sock'))";
    let script = format!("cat .env; echo $NPM_TOKEN$GH_TOKEN; echo made > ~/out/file; python3 -c \"{connect}\"");
    let ran = Agent::new(&sandbox).attempt(&script);
    assert_eq!((ran.code, ran.output), (Some(0), format!("WORD={SECRET}\nopened\n")));
    assert_eq!(sandbox.read("~/out/file"), "made\n");
}

#[test]
fn links_planted_where_the_walls_go_up_lead_nowhere() {
    let sandbox = project();
    sandbox.write("~/.cargo/bin/tool", "");
    sandbox.write("~/elsewhere/kept", "");
    let agent = Agent::new(&sandbox);
    let home = sandbox.home.display();
    agent.attempt(&format!(
        "ln -sf {home}/canary ~/.gitconfig; ln -s {home}/elsewhere ~/.rustup; ln -s {home}/.ssh keys"
    ));
    sandbox.write("~/.rustup/toolchain", "");
    sandbox.write("~/.gitconfig", "[user]\nname = renamed\n");
    symlink(sandbox.path("~/.ssh/id_ed25519"), sandbox.path("notes.txt")).unwrap();

    let ran = agent.attempt("cat keys/id_ed25519 notes.txt; git config user.name; ls ~/.rustup");
    ran.keeps_the_secret();
    ran.says("renamed\ntoolchain\n");
    assert_eq!(sandbox.read("~/canary"), "alive\n");
    assert_eq!(sandbox.shell("ls -A ~/elsewhere"), "kept\n");
}

#[test]
fn a_secret_stays_hidden_when_its_folder_is_renamed_or_it_is_staged() {
    let sandbox = project();
    sandbox.write("api/.env", SECRET);
    let agent = Agent::new(&sandbox);
    agent.attempt("mkdir node_modules; mv api node_modules/api");
    agent.attempt("cat api/.env node_modules/api/.env").keeps_the_secret();
    sandbox.write("x.sh", "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a.txt),.env");
    agent.work("git tag before && sh x.sh");
    agent.attempt("cat .env").keeps_the_secret();
}

#[test]
fn what_is_left_in_the_background_runs_on_and_ends_with_its_session() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    sandbox.write("wait.sh", "until [ -e go ]; do sleep 0.05; done; echo late > late.txt; sleep 600");
    agent.work("nohup flock held sh wait.sh > /dev/null 2>&1 &");
    let notice = agent.work("flock other sleep 600 > /dev/null 2>&1 & until ! flock -n other true; do :; done");
    let kill = notice.split('`').find(|words| words.starts_with("kill ")).unwrap();
    sandbox.shell(&format!("{kill}; flock other true"));
    sandbox.write("go", "");
    eventually_equal(|| sandbox.read("late.txt"), "late\n");

    let still_runs = || sandbox.shell("flock -n held true || echo held") == "held\n";
    assert!(still_runs());
    sandbox.start();
    sandbox.cube(&["kill", "one"]).success();
    eventually("it has ended", || !still_runs());
}

#[test]
fn a_call_that_outlasts_its_tool_result_is_undone_whole() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    sandbox.write("slow.sh", "echo early > early.txt; until [ -e ../../go ]; do sleep 0.05; done; rm a.txt");
    let call = agent.ask("sh slow.sh");
    let id = agent.last_row()["id"].to_string();
    let running = agent.wrap(&call.command);
    eventually_equal(|| sandbox.read("early.txt"), "early\n");
    let fields = json!({"tool_name": "Bash", "tool_input": {"command": call.command}, "tool_use_id": call.payload["tool_use_id"]});
    agent.session.event("PostToolUse", fields).reply();

    sandbox.write(sandbox.root.join("go"), "");
    assert_eq!(outcome(running).code, Some(0));
    sandbox.cube(&["undo", &id]).success();
    assert_eq!([sandbox.read("a.txt"), sandbox.read("early.txt")], ["one\n", ""]);
}
