//! Damaged, locked, full, foreign and vanishing databases.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;

use rusqlite::Connection;

use super::*;

fn files(audit: &Audit) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(audit.path().parent().unwrap()).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    files
}

fn kept(audit: &Audit) -> PathBuf {
    let notice = audit.problem().unwrap();
    notice.split_once("the old one is ").unwrap().1.into()
}

fn refusal(audit: &Audit) -> String {
    let error = Recording::bash("refused").try_record(audit).unwrap_err().to_string();
    assert_eq!(audit.problem().as_ref(), Some(&error));
    error
}

/// Closes the database, as the end of a server does.
fn restart(audit: Audit) -> Audit {
    Audit::new(audit.path())
}

#[test]
fn files_are_private_and_reading_creates_none() {
    let (folder, audit) = scratch();
    let reader = Audit::read_only(audit.path());
    assert!(commands(&reader).is_empty() && reader.grants().unwrap().is_empty());
    assert!(Recording::bash("ls").try_record(&reader).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    Recording::bash("ls").record(&audit);
    audit.tidy().unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(files(&audit).iter().map(|file| mode(file)).collect::<Vec<_>>(), [0o600; 4]);
    assert_eq!((mode(audit.path().parent().unwrap()), commands(&reader)), (0o700, vec!["ls".into()]));

    drop(audit);
    let before = files(&reader);
    assert_eq!((commands(&reader).len(), before.len(), files(&reader)), (1, 2, before));
}

#[test]
fn a_damaged_database_is_kept_and_its_ids_are_not_used_again() {
    for damage_from in [0, 200, 4096] {
        let (_folder, audit) = scratch();
        let old = (0..3).map(|_| Recording::bash("old").record(&audit)).max().unwrap();
        audit.tidy().unwrap();
        let audit = restart(audit);
        let mut bytes = fs::read(audit.path()).unwrap();
        bytes[damage_from..].fill(b'x');
        fs::write(audit.path(), &bytes).unwrap();
        let error = Audit::read_only(audit.path()).get(old).unwrap_err().to_string();
        assert!(error.contains("damaged"), "{error}");

        assert!(Recording::bash("new").record(&audit) > old);
        assert_eq!(commands(&audit), ["new"]);
        assert!(fs::read(kept(&audit)).unwrap() == bytes);
    }
}

#[test]
fn damage_under_a_running_server_is_set_aside_with_its_log() {
    for junk in ["", "not a database, and long enough to be taken for one. ".repeat(40).as_str()] {
        let (_folder, audit) = scratch();
        Recording::bash("old").record(&audit);
        fs::write(audit.path(), junk).unwrap();
        assert_eq!(Recording::bash("new").record(&audit), 2);
        assert_eq!(commands(&Audit::read_only(audit.path())), ["new"]);
        assert_eq!(fs::read_to_string(kept(&audit)).unwrap(), junk);
        assert!(fs::metadata(format!("{}-wal", kept(&audit).display())).unwrap().len() > 0);
    }
}

#[test]
fn damage_that_only_a_reader_meets_is_set_aside_too() {
    let (_folder, audit) = scratch();
    audit.set_value("key", Some("value")).unwrap();
    let audit = restart(audit);
    let sql = "SELECT (rootpage - 1) * 4096 FROM sqlite_schema WHERE name = 'settings'";
    let offset: u32 = Connection::open(audit.path()).unwrap().query_row(sql, [], |row| row.get(0)).unwrap();
    fs::File::options().write(true).open(audit.path()).unwrap().write_all_at(&[b'x'; 4096], offset.into()).unwrap();
    assert!(audit.value("key").unwrap_err().to_string().contains("damaged"));
    Recording::bash("new").record(&audit);
    assert!(kept(&audit).exists() && audit.value("key").unwrap().is_none());
}

#[test]
fn files_taken_from_under_the_server_swallow_no_commit() {
    let remove =
        |suffix: &'static str| move |path: &Path| fs::remove_file(format!("{}{suffix}", path.display())).unwrap();
    let replace = |path: &Path| {
        let (_folder, other) = scratch();
        Recording::bash("other").record(&other);
        fs::copy(restart(other).path(), path.with_extension("copy")).unwrap();
        fs::rename(path.with_extension("copy"), path).unwrap();
    };
    type Mishap<'a> = &'a dyn Fn(&Path);
    let mishaps: [(Mishap, &[&str]); 5] = [
        (&remove(""), &["new"]),
        (&|path| fs::remove_dir_all(path.parent().unwrap()).unwrap(), &["new"]),
        (&remove("-wal"), &["new", "old", "old"]),
        (&remove("-shm"), &["new", "old", "old"]),
        (&replace, &["new", "other"]),
    ];
    for (mishap, expected) in mishaps {
        let (_folder, audit) = scratch();
        for _ in 0..2 {
            Recording::bash("old").record(&audit);
        }
        assert_eq!(commands(&audit).len(), 2);
        mishap(audit.path());
        assert_eq!(Recording::bash("new").record(&audit), 3);
        assert_eq!(commands(&audit), expected);
        assert_eq!(audit.problem().is_some(), !expected.contains(&"old"));
        assert_eq!(commands(&restart(audit)), expected);
    }
}

#[test]
fn a_database_that_is_moved_away_takes_its_last_commits_along() {
    let (folder, audit) = scratch();
    Recording::bash("old").record(&audit);
    fs::rename(audit.path(), folder.path().join("moved.db")).unwrap();
    Recording::bash("new").record(&audit);
    assert_eq!(commands(&Audit::read_only(folder.path().join("moved.db"))), ["old"]);
}

#[test]
fn a_newer_or_foreign_database_is_refused_and_left_alone() {
    for (change, message) in
        [("user_version = 99", "a newer cube wrote it"), ("application_id = 7", "another program's")]
    {
        let (_folder, audit) = scratch();
        Recording::bash("old").record(&audit);
        let audit = restart(audit);
        Connection::open(audit.path()).unwrap().execute_batch(&format!("PRAGMA {change}")).unwrap();
        let bytes = fs::read(audit.path()).unwrap();
        assert!(refusal(&audit).contains(message));
        assert!(Audit::read_only(audit.path()).get(1).unwrap_err().to_string().contains(message));
        assert!(fs::read(restart(audit).path()).unwrap() == bytes);
    }
}

#[test]
fn a_locked_or_full_database_refuses_and_then_recovers() {
    let (_folder, audit) = scratch();
    Recording::bash("before").record(&audit);
    let other = Connection::open(audit.path()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(refusal(&audit).contains("another program has locked it"));
    assert_eq!(commands(&audit), ["before"]);
    other.execute_batch("ROLLBACK").unwrap();

    let limit =
        |pages: u32| audit.store.write(|writer| Ok(writer.pragma_update(None, "max_page_count", pages)?)).unwrap();
    limit(1);
    let error = Recording::bash(&"large ".repeat(9000)).try_record(&audit).unwrap_err().to_string();
    assert!(error.contains("the disk is full"), "{error}");
    audit.tidy().unwrap();
    assert_eq!(audit.problem(), Some(error));
    limit(1 << 20);
    Recording::bash("after").record(&audit);
    assert_eq!((commands(&audit), audit.problem()), (vec!["after".into(), "before".into()], None));
}

#[test]
fn a_place_that_cannot_be_written_refuses_and_then_recovers() {
    // No mode stops root, so this thread reaches files as nobody. For other users the call does nothing.
    #[cfg(target_os = "linux")]
    nix::unistd::setfsuid(65534.into());
    let (_folder, audit) = scratch();
    let folder = audit.path().parent().unwrap().to_owned();
    fs::write(&folder, "in the way").unwrap();
    assert!(refusal(&audit).contains("cannot create"));
    fs::remove_file(&folder).unwrap();
    Recording::bash("before").record(&audit);

    let mut audit = restart(audit);
    for path in &[audit.path().to_owned(), folder] {
        fs::set_permissions(path, PermissionsExt::from_mode(0o500)).unwrap();
        let error = refusal(&audit);
        assert!(error.contains("read-only"), "{error}");
        assert_eq!(commands(&audit).last().unwrap(), "before");
        fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
        Recording::bash("after").record(&audit);
        audit = restart(audit);
    }
}

#[test]
fn a_reader_in_the_middle_of_a_query_does_not_hold_up_the_writer() {
    let (_folder, audit) = scratch();
    Recording::bash("before").record(&audit);
    let seen = audit.store.read(|connection| {
        let before = crate::audit::store::newest_id(connection)?;
        for _ in 0..40 {
            Recording::bash("during").record(&audit);
        }
        audit.tidy()?;
        Ok([before, crate::audit::store::newest_id(connection)?])
    });
    assert_eq!((seen.unwrap(), commands(&audit).len()), ([1, 1], 41));
}
