//! Fuzzes shell text and rules, on a machine of a few imaginary files. Nothing is ever run.

use std::path::Path;
use std::sync::LazyLock;

use crate::call::Class;
use crate::config::Paths;
use crate::gate::RuleSet;
use crate::shell::{Context, Entry, Files, Programs, analyse, strip_comments};

const PROJECT: &str = "/home/me/project";

struct FewFiles;

impl FewFiles {
    fn all() -> [(String, Entry); 4] {
        let link = Entry::Link("/home/me/.ssh".into());
        [("a", Entry::File), (".env", Entry::File), ("src", Entry::Folder), ("link", link)]
            .map(|(name, entry)| (name.to_owned(), entry))
    }
}

impl Files for FewFiles {
    fn entry(&self, path: &Path) -> Option<Entry> {
        let inside = Self::all().into_iter().find(|(name, _)| Path::new(PROJECT).join(name) == path);
        if let Some((_, entry)) = inside {
            return Some(entry);
        }
        let holds_project = Path::new(PROJECT).starts_with(path);
        holds_project.then_some(Entry::Folder)
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(String, Entry)>> {
        if folder != Path::new(PROJECT) {
            return Some(Vec::new());
        }
        Some(Self::all().into_iter().take(limit).collect())
    }

    fn read(&self, file: &Path, _: usize) -> Option<String> {
        match self.entry(file)? {
            Entry::File => Some("TOKEN=1\n".into()),
            _ => None,
        }
    }
}

pub fn shell(input: &[u8]) {
    static PROGRAMS: LazyLock<Programs> = LazyLock::new(Programs::default);
    let command = String::from_utf8_lossy(input);
    let paths = Paths::under(Path::new("/home/me"));
    let project = Path::new(PROJECT);
    let context = Context {
        cwd: project,
        project,
        paths: &paths,
        database: None,
        agents: &crate::agent::files(&paths),
        programs: &PROGRAMS,
        files: &FewFiles,
    };
    assert!(strip_comments(&command).len() <= command.len());
    for part in analyse(&command, &context).parts.iter().filter(|part| part.harmless) {
        assert_eq!(part.class, Class::Read);
        assert!(part.findings.is_empty());
        assert!(part.doubt.is_none());
    }
}

pub fn rules(input: &[u8]) {
    match RuleSet::parse(&String::from_utf8_lossy(input), "rules.yaml".as_ref()) {
        Ok(rules) => assert_eq!(rules.tightenings().loosenings(), [""; 0]),
        Err(error) => assert!(format!("{error:#}").contains("rules.yaml"), "{error:#}"),
    }
}
