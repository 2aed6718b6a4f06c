//! The store's upkeep and its format. `tests/blackbox/undo` tries what an undo does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::*;
use crate::call::{Action, Call, Class, Responder, Verdict};

struct Rig {
    _folder: TempDir,
    project: PathBuf,
    undo: Undo,
    settings: UndoSettings,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let project = home.join("project");
        fs::create_dir(&project).unwrap();
        let undo = Undo::new(Paths::under(&home), Box::new(|_, _, _| {}));
        Self { _folder: folder, project, undo, settings: UndoSettings::default() }
    }

    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.project).env_clear();
        shell.env("HOME", &self.undo.paths.home).env("PATH", env!("PATH"));
        assert!(shell.status().unwrap().success());
    }

    /// Runs a script as a call, whose step gets this id.
    fn call(&self, id: StepId, script: &str) {
        let verdict = Verdict {
            action: Action::Pass,
            class: Class::Exec,
            confidence: 1.0,
            reason: String::new(),
            rule: None,
            responder: Responder::Agent,
            needs_person: false,
            advice_if_denied: None,
            stays_with_agent: false,
            confinement: None,
            parts: Vec::new(),
            effects: Vec::new(),
        };
        let intent = Intent::of(&Call::shell(script, &self.project), &verdict, &self.project).unwrap();
        self.undo.begin(id, &self.undo.before(&intent, &self.settings), author(id)).unwrap();
        self.shell(script);
        self.undo.end("conversation", Ending::Call(&id.to_string())).unwrap();
        self.undo.compare(&self.project, &self.settings).unwrap();
    }

    /// Returns whether the step was still kept.
    fn put_back(&self, id: StepId) -> bool {
        let undoing = self.undo.prepare(&[id], &self.settings).unwrap();
        assert!(undoing.items().iter().all(|item| item.obstacle.is_none()), "{:?}", undoing.items());
        undoing.get_ready().unwrap();
        undoing.begin(author(0)).unwrap();
        undoing.carry_out().unwrap();
        undoing.includes(id)
    }

    fn prune_in(&self, days: i64) {
        store::prune(&self.undo.store, &self.settings, Timestamp::now() + SignedDuration::from_hours(24 * days))
            .unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }
}

fn author(call: RequestId) -> Author {
    Author { call, session_id: "session".into(), conversation: "conversation".into(), call_id: Some(call.to_string()) }
}

#[test]
fn a_full_store_drops_its_oldest_steps_and_gives_the_disk_back() {
    let mut rig = Rig::new();
    rig.settings.max_store_mb = 10;
    rig.shell("echo small > small.txt");
    for id in 1..=12 {
        // One is kept as a file, and the other in the database.
        rig.call(id, "head -c 1100000 /dev/urandom > large; head -c 400000 /dev/urandom > medium");
        rig.undo.prune_if_full(&rig.settings).unwrap();
        assert!(rig.undo.bytes().unwrap() <= rig.settings.max_store_bytes());
    }
    rig.prune_in(0);

    let files = ignore::WalkBuilder::new(rig.undo.store.folder()).build().flatten();
    let on_disk: u64 = files.map(|file| file.metadata().unwrap().len()).sum();
    assert!(on_disk <= rig.settings.max_store_bytes(), "{on_disk}");
    assert!(rig.put_back(12) && rig.put_back(11) && !rig.put_back(1));
}

#[test]
fn what_a_scan_remembers_is_stored_again_once_it_has_been_pruned() {
    let rig = Rig::new();
    rig.shell("mkdir src; echo kept > src/a.txt");
    let file = rig.project.join("src/a.txt");
    while !stamp::Stamp::of(&file).unwrap().unwrap().is_settled(Timestamp::now()) {
        std::thread::yield_now();
    }
    rig.call(1, "touch other");
    rig.prune_in(13);
    assert!(rig.undo.store.steps().get(1).unwrap().is_some());
    rig.prune_in(15);
    assert!(rig.undo.store.steps().get(1).unwrap().is_none());
    assert!(!rig.undo.store.contents().has(entry::ContentId::of(b"kept\n")).unwrap());

    rig.call(2, "rm -r src");
    assert!(rig.put_back(2));
    assert_eq!(rig.read("src/a.txt"), "kept\n");
}

#[test]
fn a_damaged_copy_is_found_before_anything_is_touched() {
    let rig = Rig::new();
    rig.shell("head -c 2000000 /dev/urandom > large");
    rig.call(1, "rm large");
    for copy in fs::read_dir(rig.undo.store.folder().join("large")).unwrap() {
        fs::write(copy.unwrap().path(), "something else").unwrap();
    }

    let items = rig.undo.prepare(&[1], &rig.settings).unwrap().items();
    assert_eq!(items[0].line(), "cannot    large: its copy in the undo store is damaged");
}

#[test]
fn a_file_that_changes_after_the_plan_is_not_overwritten() {
    let rig = Rig::new();
    rig.shell("echo one > a.txt");
    rig.call(1, "echo agent > a.txt");
    let undoing = rig.undo.prepare(&[1], &rig.settings).unwrap();
    undoing.begin(author(2)).unwrap();
    rig.shell("echo the user > a.txt");

    assert!(format!("{:#}", undoing.carry_out().unwrap_err()).ends_with("it changed while the undo ran"));
    assert_eq!(rig.read("a.txt"), "the user\n");
    assert_eq!(fs::read_dir(&rig.project).unwrap().count(), 1);
}

const FIXTURE_BEFORE: &str =
    "git init -q --template= -b main; git config user.name dev; git config user.email dev@example.com
    export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
    mkdir -p src/empty node_modules; echo one > src/a.txt; ln -s a.txt src/link; chmod 640 src/a.txt
    git add src; git commit -qm Start; git branch side";
const FIXTURE_CALL: &str = "git rm -qr src/a.txt src/link; rmdir src/empty; echo new > new.txt; git branch -qD side";

fn fixture(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/undo/{version}.db"))
}

/// A step names its files by their whole paths, so its project is moved to where the test runs.
fn move_step(step: &mut Step, to: &Path) {
    let from = step.project.clone();
    let relocate = |path: &mut PathBuf| *path = to.join(path.strip_prefix(&from).unwrap()).components().collect();
    relocate(&mut step.project);
    for root in &mut step.before.roots {
        relocate(&mut root.path);
    }
    for repository in &mut step.before.repositories {
        relocate(&mut repository.checkout);
        relocate(&mut repository.own_folder);
        relocate(&mut repository.common_folder);
    }
    let comparison = step.comparison.as_mut().unwrap();
    for subject in comparison.changes.iter_mut().map(|change| &mut change.subject).chain(&mut comparison.checked_out) {
        let (step::Subject::Path(path) | step::Subject::Git { checkout: path, .. }) = subject;
        relocate(path);
    }
}

#[test]
fn each_format_opens_and_can_still_be_undone() {
    for version in 1..=store::LATEST_FORMAT {
        let rig = Rig::new();
        fs::create_dir_all(rig.undo.store.folder()).unwrap();
        fs::copy(fixture(version), rig.undo.store.folder().join("undo.db")).unwrap();
        rig.undo.store.steps().update(1, |step| move_step(step, &rig.project)).unwrap().unwrap();
        rig.shell(&format!("umask 022; {FIXTURE_BEFORE}; {FIXTURE_CALL}"));

        let diff = rig.undo.diff(1, &|_, text| text.to_owned()).unwrap().unwrap();
        assert!(diff.contains("deleted file mode 100640") && diff.contains("git: branch side was deleted"), "{diff}");
        assert!(rig.put_back(1));
        assert_eq!(rig.read("src/link"), "one\n");
        rig.shell("test -d src/empty; test ! -e new.txt; git diff --cached --quiet side");
        assert_eq!(rig.undo.take_notices("conversation").unwrap(), ["Something was undone."]);
    }
}

#[test]
#[ignore = "run once for each new format; it will not overwrite a fixture"]
fn make_the_fixture_of_the_latest_format() {
    let rig = Rig::new();
    rig.shell(&format!("umask 022; {FIXTURE_BEFORE}"));
    rig.call(1, &format!("umask 022; {FIXTURE_CALL}"));
    rig.undo.leave_notice("conversation", "Something was undone.").unwrap();
    rig.undo.store.steps().update(1, |step| move_step(step, Path::new("/home/dev/project"))).unwrap();
    let connection = rusqlite::Connection::open(rig.undo.store.folder().join("undo.db")).unwrap();
    connection.execute("VACUUM INTO ?", [fixture(store::LATEST_FORMAT).to_str()]).unwrap();
}
