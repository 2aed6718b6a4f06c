//! Keeps each folder of `src/` to the imports that `docs/architecture.md` allows it.
//!
//! Test code is not held to the table, as it joins real parts.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// Any folder may import these, and each of them may import only those before it.
const FOUNDATIONS: [&str; 4] = ["text", "project", "config", "platform"];

/// Each folder, with the others that it may import. It may name only rows above it, so there can be no cycle.
const FOLDERS: &[(&str, &[&str])] = &[
    ("call", &[]),
    ("terminal", &[]),
    ("mux", &[]),
    ("workspace", &[]),
    ("shell", &["call"]),
    ("gate", &["call", "shell"]),
    ("protocol", &["call"]),
    ("broker", &["call", "protocol"]),
    ("remote", &["call", "protocol"]),
    ("audit", &["call", "shell"]),
    ("model", &["call", "shell"]),
    ("undo", &["call"]),
    ("confine", &["call", "shell", "protocol"]),
    ("rulebook", &["call", "shell", "gate", "audit"]),
    ("release", &["call", "audit", "confine"]),
    ("agent", &["call", "shell", "gate", "protocol", "release"]),
    ("services", &["call", "shell", "gate", "protocol", "audit", "rulebook", "release", "agent"]),
    ("ui", &["call", "protocol", "mux", "terminal", "audit", "model"]),
];

/// These join the rest, and may import whatever comes before them.
const WIRING: [&str; 2] = ["server", "cli"];

/// The same for the folders of `services/`.
const SERVICES: &[(&str, &[&str])] = &[
    ("api", &[]),
    ("common", &["api"]),
    ("judge", &["api", "common"]),
    ("telegram", &["api", "common", "judge"]),
    ("http", &["api", "common"]),
    ("away", &["api", "common", "judge", "telegram"]),
];

struct Source {
    /// From `src/`.
    path: PathBuf,
    /// Without comments and tests.
    code: String,
}

impl Source {
    /// The name of the folder or file at this depth of its path.
    fn folder(&self, depth: usize) -> String {
        let name = self.path.iter().nth(depth).unwrap_or_default();
        name.to_string_lossy().trim_end_matches(".rs").to_owned()
    }

    /// The first group of each match.
    fn find(&self, pattern: &Regex) -> BTreeSet<String> {
        pattern.captures_iter(&self.code).map(|found| found[1].to_owned()).collect()
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Vec::new();
    for module in declared_modules(&top.join("lib.rs")) {
        collect(&top, &module, &mut sources);
    }
    sources
});

static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?m)^(?:#\[.*path = "(\w+)\.rs".*\n)?(?:pub(?:\(\w+\))? )?mod (\w+);"#));

static COMMENT_OR_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"^\s*//.*$";
    let test_module = r"^#\[cfg\((?:test|any\(test, fuzzing\))\)\]\n.*mod \w+(?:;| \{(?s:.*?)^\})";
    regex(&format!("(?m){comment}|{test_module}"))
});

/// Follows `mod` lines as the compiler does outside tests.
fn collect(top: &Path, file: &Path, sources: &mut Vec<Source>) {
    sources.push(Source { path: file.strip_prefix(top).unwrap().to_owned(), code: code_of(file) });
    for module in declared_modules(file) {
        collect(top, &module, sources);
    }
}

fn declared_modules(file: &Path) -> Vec<PathBuf> {
    let owns_its_folder = file.ends_with("mod.rs") || file.ends_with("lib.rs");
    let folder = if owns_its_folder { file.parent().unwrap().to_owned() } else { file.with_extension("") };
    let locate = |found: regex::Captures| {
        let name = found.get(1).or(found.get(2)).unwrap().as_str();
        let single = folder.join(name).with_extension("rs");
        if single.exists() { single } else { folder.join(name).join("mod.rs") }
    };
    DECLARATION.captures_iter(&code_of(file)).map(locate).collect()
}

fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    COMMENT_OR_TESTS.replace_all(&text, "").into_owned()
}

fn allowed_for(folder: &str) -> Vec<&'static str> {
    let listed = FOLDERS.iter().map(|(name, _)| *name);
    let in_order = FOUNDATIONS.into_iter().chain(listed).chain(WIRING);
    match FOLDERS.iter().find(|(name, _)| *name == folder) {
        Some((_, allowed)) => [&FOUNDATIONS, *allowed].concat(),
        None if FOUNDATIONS.contains(&folder) || WIRING.contains(&folder) => {
            in_order.take_while(|name| *name != folder).collect()
        }
        None => panic!("src/{folder} has no row in the table"),
    }
}

#[test]
fn each_folder_imports_only_what_its_row_allows() {
    let import = regex(r"\bcrate::(\w+|\{|\*)");
    let mut faults = BTreeSet::new();
    for source in SOURCES.iter() {
        let folder = source.folder(0);
        let allowed = allowed_for(&folder);
        for imported in source.find(&import) {
            if imported != folder && !allowed.contains(&imported.as_str()) {
                faults.insert(format!("{} imports {imported}", source.path.display()));
            }
        }
    }
    assert_eq!(faults, BTreeSet::new());
}

#[test]
fn no_path_climbs_out_of_its_folder() {
    for source in SOURCES.iter() {
        let depth = source.path.iter().count() - usize::from(source.path.ends_with("mod.rs"));
        let climb = "super::".repeat(depth);
        let outer_code = source.code.lines().filter(|line| line.starts_with("use ") || line.starts_with("pub use "));
        assert!(!outer_code.collect::<String>().contains(&climb), "{}", source.path.display());
    }
}

#[test]
fn a_row_names_only_the_rows_above_it() {
    for table in [FOLDERS, SERVICES] {
        for (row, (folder, allowed)) in table.iter().enumerate() {
            for name in *allowed {
                assert!(table[..row].iter().any(|(above, _)| above == name), "{folder} may not import {name}");
            }
        }
    }
}

#[test]
fn services_import_each_other_one_way() {
    let import = regex(r"\bcrate::services::([a-z_]+|\{)");
    for source in SOURCES.iter().filter(|source| source.folder(0) == "services" && source.folder(1) != "mod") {
        let service = source.folder(1);
        let (_, allowed) = SERVICES.iter().find(|(name, _)| *name == service).expect("the service has a row");
        for imported in source.find(&import) {
            assert!(imported == service || allowed.contains(&imported.as_str()), "{service} imports {imported}");
        }
    }
}

#[test]
fn the_interface_makes_no_queries() {
    let import = regex(r"crate::(?:audit|model)::(?:\{[^}]*)?\b(Audit|Model)\b");
    for source in SOURCES.iter().filter(|source| source.folder(0) == "ui") {
        let handles = source.find(&import);
        assert_eq!(handles, BTreeSet::new(), "{}", source.path.display());
    }
}

#[test]
fn only_its_own_folder_names_an_agent_or_the_emulator() {
    let import = regex(r"\bagent::(?:\{[^}]*)?\b(claude)\b");
    for source in SOURCES.iter() {
        let agents = source.find(&import);
        assert!(agents.is_empty() || source.folder(0) == "agent", "{}", source.path.display());
        assert!(!source.code.contains("vt100::") || source.folder(0) == "terminal", "{}", source.path.display());
    }
}
