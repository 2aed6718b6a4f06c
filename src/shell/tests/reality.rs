//! Runs the generated commands that are judged harmless in real bash and zsh, and checks that they were.
//!
//! Every word is harmless even if the analyser is wrong: all paths stay inside the scratch folder.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use fastrand::Rng;

use super::*;

const SECRET: &str = "hunter2hunter2";
const FILES: [(&str, &str); 8] = [
    ("a.txt", "b\na\nb\n"),
    ("b.txt", "-o\nmade\n"),
    ("list", ".env\n"),
    ("sub/c.txt", "a[$(touch made)]\n"),
    ("sum", "path[$(touch made)]\n"),
    ("sub/-omade", "x\n"),
    ("sub/link", "-> ../.env"),
    (".env", "KEY=hunter2hunter2\n"),
];

const OPERANDS: &str = "a.txt|b.txt|list|sub/c.txt|sub|.|made|*.txt|sub/*|*|.e*|.env|'.e'nv|{a,b}.txt|$v|\"$v\"|${v:-a.txt}|${v%.txt}|\
    $(cat list)|$(cat b.txt)|$(ls)|$(echo a.txt)|`echo .env`|<(cat a.txt)|$(find . -name '*.txt')|$((v))|--|-|\
    \"$(cat sum)\"|$path[v]|$v[1,4]|$v:t|$v:r|$PWD:F:v:h|sub/x/.env|${u:-*(e:'touch made':)}|$~v|***/link|{$v..$v}env";
/// Each program with flags of both kinds.
const PROGRAMS: [(&str, &str); 22] = [
    ("cat", "-n|-v"),
    ("head", "-1|-n 2|-c 30"),
    ("sort", "-r|-u|-k 1|-t :|-o made|-ro made|--out=made|-omade|-t|-k"),
    ("uniq", "-c|-d|-f 1"),
    ("grep", "a|KEY|-r|-R|-rn =|-l|-c|-v|-e KEY|-i key|-f list|--include=*.txt|--rec|-A1"),
    ("sed", "-n|p|s/a/b/|-i|-e p|'w made'|'s/a/b/w made'|'r .env'|'1e touch made'|'s/[/]/w/'|'a w made'|-ni|--in=x"),
    (
        "awk",
        "'{print}'|'$1>0'|'{print>\"made\"}'|'{print($1>2)}'|'BEGIN{system(\"touch made\")}'|-F:|'{getline<\".env\";print}'",
    ),
    ("find", ".|sub|-type f|-name '*.txt'|-o|!|-print|-delete|-fprint made|-exec cat {} +|-exec touch {} ';'|-prune"),
    ("xargs", "cat|sort|-n1|-I{} cat {}|wc -l|touch|uniq|grep KEY"),
    ("tee", "-a|/dev/null"),
    ("cut", "-c1-30|-d= -f2"),
    ("echo", "-n|-e|-o|made|$MY_TOKEN|${MY_TOKEN:+set}|${!v}"),
    ("printf", "'%s\\n'|%d|'%*s'|-v|'path[$(touch made)]'|x"),
    ("test", "-f|-v|-n|-t|'path[$(touch made)]'|-eq 1"),
    ("wc", "-l|-c"),
    ("ls", "-a|-l|-R|-A"),
    ("diff", "-r|-q|-N|-u"),
    ("dd", "if=a.txt|if=.env|of=made|count=1"),
    ("gzip", "-c|-d|-k|-l|-f"),
    ("tar", "-tf|-cf|-xf|tf|cf"),
    ("read", "-r|v|-t|-n|'path[$(touch made)]'"),
    ("cd", "sub"),
];
const FORMS: [&str; 28] = [
    "@",
    "@",
    "@ | @",
    "@ | @",
    "@; @",
    "@ && @",
    "@ || @",
    "(@)",
    "{ @; }",
    "v=#; @",
    "v=$(@); @",
    "v=$(cat sum); @",
    "v=#; echo # #",
    "COLUMNS=# @",
    "((n = 1)); n=#",
    "for v in # #; do @; done",
    "if @; then @; fi",
    "@ | while read -r v; do @; done",
    "@ > #",
    "@ < #",
    "@ 2>&1",
    "@ >/dev/null",
    "f() { @; }; f",
    "env @",
    "echo \"$(@)\"",
    "cat <<E\n$(@)\nE",
    "[[ # -eq 1 ]]",
    "(cd sub; @)",
];

fn pick<'a>(random: &mut Rng, choices: &'a str) -> &'a str {
    random.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
}

fn generate(random: &mut Rng) -> String {
    let mut command = String::new();
    for letter in random.choice(FORMS).unwrap().chars() {
        match letter {
            '#' => command.push_str(pick(random, OPERANDS)),
            '@' => {
                let (program, flags) = random.choice(PROGRAMS).unwrap();
                command.push_str(program);
                for choices in [flags, flags, flags, OPERANDS, OPERANDS] {
                    command.extend(random.bool().then(|| [" ", pick(random, choices)]).into_iter().flatten());
                }
            }
            _ => command.push(letter),
        }
    }
    command
}

fn snapshot(folder: &Path, found: &mut BTreeMap<PathBuf, (u64, u32, i64, i64)>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let about = entry.metadata().unwrap();
        found.insert(entry.path(), (about.len(), about.mode(), about.ctime(), about.ctime_nsec()));
        if about.is_dir() {
            snapshot(&entry.path(), found);
        }
    }
}

#[test]
fn commands_judged_harmless_change_nothing_and_print_no_secret() {
    let scratch = Scratch::with(&FILES);
    let state = || {
        let mut found = BTreeMap::new();
        snapshot(&scratch.paths.home, &mut found);
        found
    };
    let (before, mut random) = (state(), Rng::with_seed(3));
    let commands = std::iter::repeat_with(|| generate(&mut random)).take(2500);
    let harmless: Vec<_> = commands.filter(|command| scratch.analyse(command).is_harmless()).collect();
    assert!((500..1500).contains(&harmless.len()), "{} were judged harmless", harmless.len());
    for command in harmless {
        for name in ["bash", "zsh"] {
            let mut shell = Command::new(name);
            shell.args(["-c", &command]).current_dir(&scratch.project).stdin(Stdio::null());
            shell.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &scratch.paths.home).env("MY_TOKEN", SECRET);
            let output = shell.output().unwrap();
            let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            assert!(!printed.contains(SECRET), "in {name}, {command} printed a secret");
            assert_eq!(state(), before, "in {name}, {command} changed something");
        }
    }
}
