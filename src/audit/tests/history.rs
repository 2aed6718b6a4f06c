//! Recording, closing, archiving, and the tables beside the history.

use std::fs;

use serde_json::{Value, json};

use rusqlite::StatementStatus;

use super::*;
use crate::audit::NewGrant;
use crate::text::mask::MASK;

#[test]
fn the_first_answer_wins_and_a_new_server_cancels_the_rest() {
    let (_folder, audit) = scratch();
    let [answered, left] = ["make a", "make b"].map(|command| Recording::waiting(command).record(&audit));
    audit.close(answered, &denial(), Duration::from_secs(4)).unwrap();
    let approval = Outcome::new(Decision::Approved, Responder::Telegram, "");
    assert!(audit.close(answered, &approval, Duration::ZERO).is_err());
    assert_eq!((audit.cancel_open().unwrap(), audit.problem()), (1, None));

    let row = audit.get(answered).unwrap().unwrap();
    assert_eq!(
        (row.outcome, row.took, row.call),
        (Some(denial()), Duration::from_secs(4), Recording::bash("make a").call)
    );
    assert_eq!(audit.get(left).unwrap().unwrap().standing().name(), "cancelled");
}

#[test]
fn huge_inputs_are_cut_with_a_note_and_keep_what_matters() {
    let (_folder, audit) = scratch();
    let stored = |tool: &str, input: Value| {
        let call = Call { tool: tool.into(), input, cwd: "/".into() };
        audit.get(Recording { call, ..Recording::bash("") }.record(&audit)).unwrap().unwrap()
    };
    let content = format!("{} ghp_{}{}", "é".repeat(16_375), "Z9".repeat(18), " x".repeat(5 << 20));
    let write = stored("Write", json!({"content": content, "file_path": "/a"}));
    let kept = write.call.field("content").unwrap();
    assert!(write.cut && kept.ends_with(&format!("‹cut: {} bytes in all›", content.len())) && !kept.contains('Z'));
    assert_eq!(write.call.summary(), "/a");

    let long = format!("{}; TOKEN=abc rm x", "echo a ".repeat(20_000));
    let bash = stored("Bash", json!({ "command": long }));
    assert!(!bash.cut && bash.call.summary().ends_with(&format!("TOKEN={MASK} rm x")));

    let wide = stored("mcp__wide", json!({ "items": vec![""; 200_000] }));
    assert!(wide.cut && wide.call.input.to_string().len() < 300_000);
    assert!(stored("mcp__deep", (0..200).fold(json!(1), |inner, _| json!([inner]))).cut);
}

#[test]
fn a_secret_stays_masked_where_a_reason_quotes_it() {
    let (_folder, audit) = scratch();
    let outcome =
        Some(Outcome::new(Decision::Denied, Responder::Rule, "mysql was given `open sesame`, then came reboot"));
    let id = Recording { outcome, ..Recording::bash("TOKEN=reboot mysql -p'open sesame' && reboot") }.record(&audit);
    assert_eq!(audit.get(id).unwrap().unwrap().reason(), format!("mysql was given `{MASK}`, then came reboot"));
}

#[test]
fn the_overview_counts_today_and_follows_late_answers() {
    let (_folder, audit) = scratch();
    for minutes in [916, 914, 61, 59] {
        Recording { time: minutes_ago(minutes), ..Recording::bash("ls") }.record(&audit);
    }
    for seconds in 1..=20 {
        audit.close(Recording::waiting("make").record(&audit), &denial(), Duration::from_secs(seconds)).unwrap();
    }
    Recording::waiting("make slow").decided(Decision::Timeout, Responder::System).record(&audit);
    Recording::waiting("make last").record(&audit);

    let overview = audit.overview_at(2, &now()).unwrap();
    assert_eq!(overview.recent.iter().map(|row| &row.command).collect::<Vec<_>>(), ["make last", "make slow"]);
    assert_eq!((overview.last_hour[Class::Read], overview.last_hour[Class::Exec]), (1, 22));
    assert_eq!(
        [overview.today, overview.approved, overview.denied, overview.timeouts, overview.automatic],
        [25, 3, 20, 1, 3]
    );
    assert_eq!(overview.mean_confidence, Some(14.0 / 25.0));
    assert_eq!(
        (overview.mean_answer, overview.p95_answer),
        (Some(Duration::from_millis(10_500)), Some(Duration::from_secs(19)))
    );
}

#[test]
fn precedents_are_peoples_answers_to_similar_calls() {
    let (_folder, audit) = scratch();
    let edit = |path: &str| Call { tool: "Edit".into(), input: json!({ "file_path": path }), cwd: "/".into() };
    for command in ["git push origin a", "git stash", "make"] {
        Recording::waiting(command).decided(Decision::Denied, Responder::Cli).record(&audit);
    }
    Recording::waiting("git push origin b").decided(Decision::Approved, Responder::Judge).record(&audit);
    for path in ["/a/src/one.rs", "/a/two.rs"] {
        Recording { call: edit(path), ..Recording::waiting("") }
            .decided(Decision::Approved, Responder::Overlay)
            .record(&audit);
    }
    let found = |call| audit.precedents(&call, 5).unwrap().iter().map(|row| row.call.summary()).collect::<Vec<_>>();
    assert_eq!(found(Call::shell("git push origin c", "/")), ["git push origin a", "git stash"]);
    assert_eq!(found(edit("/a/src/three.rs")), ["/a/src/one.rs"]);
}

#[test]
fn a_grant_for_one_call_is_consumed_once() {
    let (_folder, audit) = scratch();
    let grant = NewGrant {
        scope: Scope::Project,
        session_id: None,
        session: None,
        project: Some("/a".into()),
        body: json!({"command": "make"}),
        once: true,
        expires: None,
    };
    let expired = audit.add_grant(&NewGrant { expires: Some(Timestamp::UNIX_EPOCH), ..grant.clone() }).unwrap();
    let id = audit.add_grant(&grant).unwrap();
    assert_eq!(audit.grants().unwrap().iter().map(|stored| &stored.grant).collect::<Vec<_>>(), [&grant]);
    let winners = std::thread::scope(|scope| {
        let tries = [(); 4].map(|()| scope.spawn(|| Audit::new(audit.path()).consume_grant(id).unwrap()));
        tries.into_iter().map(|attempt| attempt.join().unwrap()).filter(|has_won| *has_won).count()
    });
    assert_eq!((winners, audit.consume_grant(expired).unwrap()), (1, false));
    assert!(audit.add_grant(&grant).unwrap() > id);
}

fn archived_ids(audit: &Audit) -> Vec<i64> {
    let files = fs::read_dir(audit.path().with_extension("db.archive")).unwrap();
    let text: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let mut ids: Vec<_> = text.lines().map(|line| line.parse::<Value>().unwrap()["id"].as_i64().unwrap()).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn retention_archives_each_call_once_wherever_it_is_interrupted() {
    for interrupted_at in ["INSERT ON settings", "DELETE ON calls WHEN old.id > 150"] {
        let (_folder, audit) = scratch();
        for _ in 0..300 {
            Recording::bash("ls").record(&audit);
        }
        audit.tidy().unwrap();
        assert_eq!(audit.maintain(0).unwrap(), 0);
        let other = rusqlite::Connection::open(audit.path()).unwrap();
        other
            .execute_batch(&format!(
                "CREATE TRIGGER stop BEFORE {interrupted_at} BEGIN SELECT raise(ABORT, 'stop'); END"
            ))
            .unwrap();
        assert!(audit.maintain(20).is_err());
        other.execute_batch("DROP TRIGGER stop").unwrap();

        audit.maintain(10).unwrap();
        assert_eq!(archived_ids(&audit), (1..=290).collect::<Vec<_>>());
        assert_eq!(audit.stats(&Filter { search: "ls".into(), ..Filter::default() }).unwrap().total, 10);
        assert_eq!(Recording::bash("ls").record(&audit), 301);
    }
}

#[test]
fn retention_prunes_nothing_unarchived_or_waiting() {
    let (_folder, audit) = scratch();
    for call in [Recording::bash("a"), Recording::waiting("b"), Recording::bash("c"), Recording::bash("d")] {
        call.record(&audit);
    }
    let folder = audit.path().with_extension("db.archive");
    fs::write(&folder, "in the way").unwrap();
    assert!(audit.maintain(1).unwrap_err().to_string().contains("cannot archive"));
    assert_eq!(commands(&audit).len(), 4);
    fs::remove_file(folder).unwrap();
    assert_eq!(audit.maintain(1).unwrap(), 1);
    assert_eq!(commands(&audit), ["d", "c", "b"]);
}

#[test]
fn tidying_keeps_the_log_short_while_calls_keep_coming() {
    let (_folder, audit) = scratch();
    for _ in 0..12 {
        for _ in 0..250 {
            Recording::bash("ls").record(&audit);
        }
        audit.tidy().unwrap();
    }
    assert!(fs::metadata(audit.path().with_extension("db-wal")).unwrap().len() < 9 << 20);
}

#[test]
fn recording_a_call_does_not_compile_its_statement_again() {
    let (_folder, audit) = scratch();
    for _ in 0..3 {
        Recording::bash("ls").record(&audit);
    }
    let count = |connection: &rusqlite::Connection| {
        let insert = connection.prepare_cached(crate::audit::record::INSERT)?;
        Ok([StatementStatus::Run, StatementStatus::RePrepare].map(|status| insert.get_status(status)))
    };
    let [runs, compiles] = audit.store.write(count).unwrap();
    assert!(runs >= 3 && compiles == 0, "{runs} runs, {compiles} compiles");
}
