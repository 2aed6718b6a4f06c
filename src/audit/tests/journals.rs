//! A database that moves between a local disk and a network file system.

use std::fs;

use rusqlite::Connection;

use super::*;
use crate::audit::files::Files;
use crate::audit::journal::Journal;

fn on_a_network(path: &Path) -> Audit {
    let mut audit = Audit::new(path);
    audit.store.journal_for = |_| Journal::Rollback;
    audit
}

fn on_a_local_disk(path: &Path) -> Audit {
    let mut audit = Audit::new(path);
    audit.store.journal_for = |_| Journal::WriteAhead;
    audit
}

#[test]
fn a_database_opens_whole_with_either_journal() {
    let folder = tempfile::tempdir().unwrap();
    let local = on_a_local_disk(&folder.path().join("local.db"));
    Recording::bash("ls one").record(&local);
    // As a killed server leaves it: the row is only in the log.
    let moved = Files::of(&folder.path().join("moved.db"));
    fs::copy(local.path(), &moved.database).unwrap();
    fs::copy(Files::of(local.path()).log, &moved.log).unwrap();

    let remote = on_a_network(&moved.database);
    Recording::bash("ls two").record(&remote);
    remote.tidy().unwrap();
    let second_server = on_a_network(&moved.database);
    Recording::bash("ls three").record(&second_server);
    assert_eq!(commands(&remote), ["ls three", "ls two", "ls one"]);
    assert_eq!(commands(&Audit::read_only(&moved.database)), commands(&remote));
    assert!(!moved.log.exists() && !folder.path().join("moved.db-shm").exists());
    assert_eq!(remote.problem(), None);

    drop((remote, second_server));
    let back = on_a_local_disk(&moved.database);
    Recording::bash("ls four").record(&back);
    assert_eq!(commands(&back).len(), 4);
    assert!(moved.log.exists());
}

#[test]
fn a_reader_never_sees_a_commit_that_a_crash_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    let files = Files::of(&folder.path().join("audit.db"));
    Recording::bash("ls kept").record(&on_a_network(&files.database));
    let writer = Connection::open(&files.database).unwrap();
    writer.execute_batch("BEGIN; DELETE FROM calls").unwrap();
    writer.cache_flush().unwrap();

    let crashed = Files::of(&folder.path().join("crashed.db"));
    fs::copy(&files.database, &crashed.database).unwrap();
    fs::copy(&files.rollback_journal, &crashed.rollback_journal).unwrap();
    assert_eq!(commands(&Audit::read_only(&crashed.database)), ["ls kept"]);
}
