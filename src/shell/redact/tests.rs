//! What is taken out of a call that writes a secret file, and what must stay in sight.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::text::mask::MASK;

/// What is taken out is marked «so».
const COMMANDS: &[&str] = &[
    "echo SMTP_LOGIN=«marmalade» >> .env",
    "echo 'SMTP_LOGIN=«a b;c»' > config/.env.local && make",
    "echo -n «marmalade» > config/master.key",
    "> .env echo \"A=«one»$(date)«two»\"",
    r"printf 'A=«one»\nB=%s\n' «two» > .env",
    "cat > .env <<'EOF'\nA=«one two»\n«# was: three»\n\nexport B=«$four»\n«bWFybWFsYWRl=»\nEOF\nreboot",
    "cat <<-EOF > \"$PWD/.env\"\n\tA=«one»$(reboot)\n\tEOF\necho A=shown",
    "cat <<EOF | sudo tee -a /srv/app.env >/dev/null\nA=«one»\nEOF",
    "tee .env <<< 'A=«one»'",
    "echo «bWFybWFsYWRl» | base64 -d > server.pem",
    "echo A=«one» | dd of=.env",
    "{ echo A=«one»; echo B=«two»; } > .env; (echo C=«three») >> .env",
    "for name in a b; do echo \"$name«=one»\"; done > .env",
    "for file in .env .env.local; do echo A=«one» >> $file; done",
    "cp .env.example .env && sed -i 's/«old»/«new»/' .env && npm start",
    "exec > .env; echo A=«one»",
    "sed -i 's/^A=.*/A=«one»/; s|«old»|«new»|g' .env",
    "sed -i.bak -e '/^A=/d' -e '$a B=«two»' .env",
    "sed 's/«changeme»/«marmalade»/' .env.example > .env",
    "perl -pi -e 's/«old»/«new»/' .env",
    r#"jq '.login = "«marmalade»"' a.json > credentials.json"#,
    "cd ~/.aws && echo 'region = «marmalade»' > config",
    "file=.env; value=«marmalade»; echo \"A=$value\" > \"$file\"",
    "echo A=«one» > draft && mv draft .env",
    "sudo sh -c 'echo A=«one» >> /etc/app.env'",
    "ssh host \"echo 'A=«a&b»' >> .env\"",
    "bash <<'EOF'\necho A=«one» > .env\nEOF",
    r#"python3 -c "open('.env', 'a').write('A=«one»\nB=«two»')""#,
    "cat > app.yaml <<EOF\npassword:\n  «marmalade»\nEOF",
    "cat > .env <<EOF\nA=«one»\nB=«two»$[\nEOF",
    "echo \"${X:-'a'}\"; echo A=«one» >> .env",
    // What may run stays.
    "printf 'A=«one»\nreboot\n' > .env; . ./.env",
    "echo 'A=«one»; reboot' | tee .env | sh",
    "echo 'A=«one»; reboot' | tee .env run.sh",
    "echo reboot > a.key; cat a.key | sh",
    "echo reboot > a.key; sh a.*",
    "echo reboot | sh > .env",
    "echo 'export A=«one»; reboot' > .envrc",
    "echo 'ProxyCommand reboot' >> ~/.ssh/config",
    "echo 'A=«one»$(reboot)' >> .env",
    "echo() { \"$@\"; }; echo reboot > .env",
    "sed -i 's/.*/reboot/e' .env; sed -i 'e reboot' .env",
    "cat > .env $((1<<2))\nreboot\n2",
    "cat > .env <<EOF\nA=«one»\nE\\\nOF\nreboot",
    "quote=\"'\"; sh -c \"echo $quote'; reboot; '$quote > .env\"",
    "echo reboot >> ~/.bashrc; false && cp ~/.bashrc x.key",
    "(cd ~/.ssh); echo reboot >> Makefile; make",
    "cd ~/.ssh && ls && cd ~ && echo reboot >> .bashrc",
    "f=~/.bashrc; echo reboot >> $f; f=.env",
    "sed -i 's/a/reboot/' ~/.bashrc .env",
    "echo reboot > .env; $(cat .env)",
    "echo reboot > .env; sed p .env | sh",
    "echo reboot > .env; f=.env; sh $f",
    "echo reboot > x.key; nohup ./x.key",
    "echo reboot > .env; mv .env run.sh; ./run.sh",
    "echo 'ssh-ed25519 AAAA me' >> ~/.ssh/authorized_keys",
    "echo 'GIT_SSH_COMMAND=reboot' >> .env",
    "echo 'export PROMPT_COMMAND=reboot' >> .envrc",
    "echo A=shown > .env.example; echo A=shown > notes.txt; echo A=shown 2> .env",
];

fn without_marks(marked: &str) -> (String, String) {
    let pieces = marked.split(['«', '»']).enumerate();
    let masked = pieces.map(|(index, piece)| if index % 2 == 0 { piece } else { MASK }).collect();
    (marked.replace(['«', '»'], ""), masked)
}

#[test]
fn what_a_command_writes_into_a_secret_file_is_taken_out() {
    let mut wrong = Vec::new();
    for marked in COMMANDS {
        let (command, expected) = without_marks(marked);
        let call = Call::shell(&command, "/srv/app");
        let once = Withheld::from(&call).call.into_owned();
        let twice = Withheld::from(&once);
        if once.summary() != expected || !twice.values.is_empty() {
            wrong.push(twice.call.summary());
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_file_keeps_its_names_and_its_commands() {
    for (path, marked) in [
        (".env", "A=«one»\r\n«# two»\r\nEMPTY_ONE=\r\nB=$(reboot)\r\nC=«'$(three)'»\r\n"),
        ("credentials.json", "{\n  \"login\": «\"one\",»\n}"),
        (".pgpass", "«db:5432:app:me:one»"),
        (".envrc", "use nix\nexport A=«one»\n"),
        (".envrc", "«one»"),
        ("app.yaml", "db:\n  password: |\n    «marmalade»\n  host:\n    shown\n"),
        ("notes.md", "A=shown"),
    ] {
        let (content, expected) = without_marks(marked);
        let call =
            Call { tool: "Write".into(), input: json!({"file_path": path, "content": content}), cwd: "/srv".into() };
        assert_eq!(Withheld::from(&call).call.input, json!({"file_path": path, "content": expected}));
    }
}

#[test]
fn an_mcp_tool_that_writes_a_secret_file_keeps_no_value() {
    let input = json!({"path": "/srv/.env", "content": "A=one"});
    let call = Call { tool: "mcp__files__write_file".into(), input, cwd: "/srv".into() };
    assert_eq!(Withheld::from(&call).call.input, json!({"path": "/srv/.env", "content": format!("A={MASK}")}));
}

#[test]
fn a_link_that_is_made_later_hides_nothing_of_a_past_call() {
    let folder = tempfile::tempdir().unwrap();
    let call = Call::shell("echo reboot > job.txt", folder.path());
    std::os::unix::fs::symlink("a.key", folder.path().join("job.txt")).unwrap();
    assert_eq!((Withheld::from(&call).values, Withheld::from_past(&call).values), (vec!["reboot"], vec![]));
}

#[test]
fn a_huge_or_deep_command_is_read_within_an_ordinary_stack() {
    for filler in ["$(", "(", "{ ", "\"${", "cat | ", "tee .env | ", "cd a; ", "A=1 ", "cat <<E\n"] {
        let call = Call::shell(&format!("echo A=one > .env; {}", filler.repeat(20_000)), "/srv");
        assert_eq!(Withheld::from(&call).values, ["one"], "{filler}");
    }
}

fn scripts() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let pieces = [
        "echo ", "echo ran ", "printf ", "cat ", "A=", "$A", "ran", " ", "é", "'", "\"", "\\", "`", "#",
        ";", "\n", "|", "&&", "(", ")", "$(", "{ ", ";}", "${A:-", "}", " >.env", " >.env;", "|tee .env", " <<E", " <<'E'",
        "\nE\n", " <<<", "\nran\n", ";ran;", "$(ran)", "eval ", ". ./.env",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 2..12).prop_map(|pieces| pieces.concat())
}

/// How often bash runs `ran`. With no PATH, and in a scratch folder, the pieces can do nothing else.
fn runs(script: &str) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let prelude = "PATH=/nonexistent; exec 3>&1; ran() { echo 'was run' >&3; }; eval \"$1\"";
    let mut bash = std::process::Command::new("/bin/bash");
    bash.env_clear().current_dir(folder.path()).args(["--norc", "-c", prelude, "bash", script]);
    String::from_utf8_lossy(&bash.output().unwrap().stdout).matches("was run").count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_bash_would_run_is_never_taken_out(script in scripts()) {
        let masked = crate::shell::redact::mask_call(&Call::shell(&script, "/srv/app")).summary();
        if masked.matches("ran").count() < script.matches("ran").count() {
            prop_assert!(runs(&masked) >= runs(&script), "{masked}");
        }
    }
}
