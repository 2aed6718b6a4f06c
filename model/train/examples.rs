//! Reads the labelled commands in the repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cube::call::Class;
use cube::config::parse;
use cube::model::engine::CLASSES;
use cube::text::Named;
use serde::Deserialize;
use serde_json::Value;

pub struct Example {
    pub command: String,
    pub class: Class,
    /// The file that it came from.
    pub set: String,
    /// Its program, or the family of near twins that the program is in. An example without one is never held out.
    pub program: Option<String>,
}

pub fn all(root: &Path) -> Result<Vec<Example>> {
    let mut examples = Vec::new();
    for file in files(&root.join("model/examples"))? {
        examples.extend(written(&file).with_context(|| format!("in {}", file.display()))?);
    }
    let mut described = Vec::new();
    for file in files(&root.join("rules/programs"))? {
        described.extend(from_rules(&file, &examples)?);
    }
    examples.append(&mut described);
    examples.extend(from_verbs(&fs::read_to_string(root.join("model/verbs.txt"))?)?);
    Ok(examples)
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

/// The lines that say something, each as its first word and the rest.
fn entries(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

fn class(letter: &str) -> Result<Class> {
    let found = CLASSES.into_iter().find(|class| class.name()[..1] == *letter);
    found.with_context(|| format!("a line starts with `{letter}`, which is not R, C, U, D, @ or ="))
}

/// `docs/model.md` describes the format.
fn written(file: &Path) -> Result<Vec<Example>> {
    let set = file.file_stem().unwrap_or_default().to_string_lossy();
    let (mut examples, mut heading) = (Vec::new(), None);
    let text = fs::read_to_string(file)?;
    for (mark, rest) in entries(&text) {
        if let "@" | "=" = mark {
            let (name, family) = rest.split_once(" ~ ").unwrap_or((rest, rest));
            heading = Some((if mark == "@" { format!("{name} ") } else { String::new() }, family));
            continue;
        }
        let Some((prefix, family)) = &heading else { bail!("`{rest}` comes before any program") };
        for command in rest.split(" ¦ ") {
            let command = format!("{prefix}{}", command.replace('⏎', "\n"));
            let program = Some(if *family == "*" { first_word(&command) } else { family }.to_owned());
            examples.push(Example { command, class: class(mark)?, set: set.to_string(), program });
        }
    }
    Ok(examples)
}

/// The examples in the analyser's descriptions of programs, where they have one of the four classes.
fn from_rules(file: &Path, written: &[Example]) -> Result<Vec<Example>> {
    let programs: BTreeMap<String, Value> = parse::yaml(&fs::read_to_string(file)?, file)?;
    let mut examples = Vec::new();
    for (label, commands) in programs.values().filter_map(|program| program["examples"].as_object()).flatten() {
        let label = if label == "harmless" { "read" } else { label };
        let Some(class) = label.parse().ok().filter(|class| CLASSES.contains(class)) else { continue };
        for command in Vec::<String>::deserialize(commands)? {
            let name = first_word(&command);
            let relative = written.iter().find(|example| first_word(&example.command) == name);
            let program = relative.map_or_else(|| Some(name.to_owned()), |example| example.program.clone());
            examples.push(Example { command, class, set: "rules".into(), program });
        }
    }
    Ok(examples)
}

fn first_word(command: &str) -> &str {
    command.split(' ').next().unwrap_or_default()
}

/// Puts each verb in a few frames, among nouns that say nothing of its class.
fn from_verbs(text: &str) -> Result<Vec<Example>> {
    const FRAMES: [&str; 7] = ["P N V", "P V N", "P N V O", "P N:V --O", "./V_N.sh O", "P --V O", "Vdb O"];
    const REHEARSALS: [&str; 2] = ["P N V --dry-run", "P V --help"];
    const PROGRAMS: &str = "zed orb kit hub fox nova atom pico luma vex rig arc";
    const NOUNS: &str = "user project cache queue bucket cluster record file table key job image volume session \
        config backup log node secret token order site index branch";
    const OBJECTS: &str = "prod staging main all old dev api web force json test data";
    let mut random = fastrand::Rng::with_seed(crate::SEED);
    let mut examples = Vec::new();
    for (letter, verbs) in entries(text) {
        let real = verbs.split(' ').flat_map(|verb| FRAMES.map(|frame| (verb, frame, letter)));
        let rehearsed = verbs.split(' ').step_by(8).flat_map(|verb| REHEARSALS.map(|frame| (verb, frame, "R")));
        // A harmful verb outweighs a mild one beside it, and saved output makes a read a write.
        let (saved, appended) = match letter {
            "R" => ("C", "U"),
            _ => (letter, letter),
        };
        let mixed =
            [("P N list --V", letter), ("P V N status", letter), ("P N V > O.txt", saved), ("P V >> O.log", appended)];
        let mixed =
            verbs.split(' ').zip(mixed.into_iter().cycle()).map(|(verb, (frame, letter))| (verb, frame, letter));
        for (verb, frame, letter) in real.chain(rehearsed).chain(mixed) {
            let mut pick = |list: &'static str| random.choice(list.split(' ').collect::<Vec<_>>()).unwrap_or_default();
            let command = frame.replace('P', pick(PROGRAMS)).replace('N', pick(NOUNS)).replace('O', pick(OBJECTS));
            examples.push(Example {
                command: command.replace('V', verb),
                class: class(letter)?,
                set: "verbs".into(),
                program: None,
            });
        }
    }
    Ok(examples)
}
