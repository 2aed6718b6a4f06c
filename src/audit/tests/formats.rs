//! Every format that was ever released must still open, with all that it held.

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::json;

use super::*;
use crate::audit::NewGrant;
use crate::audit::schema::LATEST;
use crate::call::{ChangeKind, ChangedPath, Usage};

fn fixture(version: i64) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/databases/{version}.db"))
}

/// Puts something in every table and column that this format has.
fn fill(audit: &Audit, version: i64) {
    for number in 1..=120 {
        Recording { time: minutes_ago(3000 - number), ..Recording::bash(&format!("cat notes/{number}.md")) }
            .record(audit);
    }
    let id = Recording { class: Class::Delete, time: minutes_ago(30), ..Recording::waiting("rm -rf build && ls") }
        .record(audit);
    audit.tidy().unwrap();
    let guess = Guess {
        classification: Class::Delete,
        confidence: 0.75,
        sure: true,
        model: "MiniLM".into(),
        milliseconds: 9.0,
    };
    audit.set_guess(id, &guess).unwrap();
    audit.set_judge(id, "It deletes.", None).unwrap();
    audit.close(id, &denial(), Duration::from_secs(4)).unwrap();
    let input = json!({"file_path": "/home/dev/web/naïve.txt", "content": "TOKEN=made-up\n"});
    let call = Call { tool: "Write".into(), input, cwd: "/home/dev/web".into() };
    let write =
        Recording { call, session: "web", project: "/home/dev/web", class: Class::Create, ..Recording::bash("") };
    audit.set_result(write.decided(Decision::Skipped, Responder::Agent).record(audit), true).unwrap();
    Recording::waiting("make").record(audit);

    let grant = NewGrant {
        scope: Scope::Project,
        session_id: Some("key".into()),
        session: Some("app".into()),
        project: Some("/home/dev/app".into()),
        body: json!({"a": 1}),
        once: false,
        expires: None,
    };
    audit.add_grant(&grant).unwrap();
    audit.trust(Path::new("/home/dev/app/.cube/rules.yaml"), "0123").unwrap();
    audit.set_value("key", Some("value")).unwrap();
    let usage = Usage { conversation: "a".into(), model: "opus".into(), total_cost_usd: Some(1.5), ..Usage::default() };
    audit.record_cost_at(&usage, "app", &"key".into(), Path::new("/home/dev/app"), minutes_ago(10)).unwrap();
    if version >= 2 {
        audit.add_turn("a", "Tidy up.").unwrap();
        audit.store.execute("UPDATE calls SET turn = 1 WHERE id = 122", []).unwrap();
        let session_id = audit.get(122).unwrap().unwrap().session_id;
        let changes = [ChangedPath { path: "naïve.txt".into(), change: ChangeKind::Created }];
        audit.set_changes(122, 7, &session_id, &changes, Some("large.bin is too large to keep")).unwrap();
        audit.mark_undone(&[122]).unwrap();
    }
    if version >= 3 {
        audit.mark_confined(122).unwrap();
    }
    if version >= 4 {
        audit.store.execute("UPDATE calls SET agent = 'codex' WHERE id = 122", []).unwrap();
    }
    if version >= 5 {
        audit.store.execute("UPDATE calls SET answered_from = 'laptop' WHERE id = 121", []).unwrap();
    }
    let tidy_up = "UPDATE calls SET user = 'dev'; UPDATE grants SET created = 0; UPDATE turns SET time = 0";
    audit.store.write(|connection| Ok(connection.execute_batch(tidy_up)?)).unwrap();
}

fn contents(audit: &Audit) -> impl PartialEq + std::fmt::Debug + use<> {
    let found = |search: &str| audit.page(&Filter { search: search.into(), ..Filter::default() }, None, 200).unwrap();
    let history = (["", "notes/11", "not now"].map(found), audit.overview_at(5, &now()).unwrap());
    let others = (audit.grants().unwrap(), audit.trusted().unwrap(), audit.value("key").unwrap());
    (history, others, audit.cost_report_at(&now()).unwrap())
}

fn layout(audit: &Audit) -> String {
    let sql = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
    audit.store.read(|connection| Ok(connection.query_row(sql, [], |row| row.get(0))?)).unwrap()
}

#[test]
fn each_format_opens_with_all_that_it_held() {
    for version in 1..=LATEST {
        let (folder, fresh) = scratch();
        fill(&fresh, version);
        let copy = folder.path().join(format!("{version}.db"));
        fs::write(&copy, fs::read(fixture(version)).unwrap()).unwrap();
        assert_eq!(contents(&Audit::read_only(&copy)), contents(&fresh));
        let audit = Audit::new(copy);
        assert_eq!(contents(&audit), contents(&fresh));
        assert_eq!(layout(&audit), layout(&fresh), "a released migration was edited");
        assert_eq!((audit.cancel_open().unwrap(), Recording::bash("ls").record(&audit)), (1, 124));
    }
}

#[test]
#[ignore = "run once for each new format; it will not overwrite a fixture"]
fn make_the_fixture_of_the_latest_format() {
    let (_folder, audit) = scratch();
    fill(&audit, LATEST);
    let connection = Connection::open(audit.path()).unwrap();
    connection.execute("VACUUM INTO ?", [fixture(LATEST).to_str()]).unwrap();
}
