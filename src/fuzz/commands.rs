//! Shell text and rules, on a machine of a few imaginary files. Nothing is ever run.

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
        inside.map(|(_, entry)| entry).or(Path::new(PROJECT).starts_with(path).then_some(Entry::Folder))
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(String, Entry)>> {
        Some(Self::all().into_iter().filter(|_| folder == Path::new(PROJECT)).take(limit).collect())
    }

    fn read(&self, file: &Path, _: usize) -> Option<String> {
        (self.entry(file)? == Entry::File).then(|| "TOKEN=1\n".into())
    }
}

pub fn shell(input: &[u8]) {
    static PROGRAMS: LazyLock<Programs> = LazyLock::new(Programs::default);
    let (command, paths, project) =
        (String::from_utf8_lossy(input), Paths::under("/home/me".as_ref()), PROJECT.as_ref());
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
        assert!(part.class == Class::Read && part.findings.is_empty() && part.doubt.is_none());
    }
}

pub fn rules(input: &[u8]) {
    match RuleSet::parse(&String::from_utf8_lossy(input), "rules.yaml".as_ref()) {
        Ok(rules) => assert_eq!(rules.tightenings().loosenings(), [""; 0]),
        Err(error) => assert!(format!("{error:#}").contains("rules.yaml"), "{error:#}"),
    }
}
