//! Chooses how SQLite protects a commit, by the kind of file system that the database is on.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use nix::sys::statfs::{Statfs, statfs};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Journal {
    /// The write-ahead log. It is the faster, but its index is memory that all users of the file must share.
    WriteAhead,
    /// It needs only locks, which a network file system carries between machines.
    Rollback,
}

impl Journal {
    pub fn suited_to(database: &Path) -> Self {
        let is_remote = statfs(database).is_ok_and(|file_system| is_on_a_network(&file_system));
        if is_remote { Self::Rollback } else { Self::WriteAhead }
    }

    /// What the file's header says. Closing a file drops the process's locks on it, so a writer must not call this.
    pub fn in_use(database: &Path) -> Self {
        const VERSION_OFFSET: usize = 18;
        const ROLLBACK_VERSION: u8 = 1;
        let mut header = [0; VERSION_OFFSET + 1];
        let is_read = File::open(database).and_then(|mut file| file.read_exact(&mut header)).is_ok();
        if is_read && header[VERSION_OFFSET] == ROLLBACK_VERSION { Self::Rollback } else { Self::WriteAhead }
    }

    /// How long a lock is waited for. With a rollback journal, a commit has to wait for every query too.
    pub fn busy_timeout(self) -> Duration {
        match self {
            Self::WriteAhead => Duration::from_secs(1),
            Self::Rollback => Duration::from_secs(10),
        }
    }
}

#[cfg(target_os = "linux")]
fn is_on_a_network(file_system: &Statfs) -> bool {
    /// Each with its number in `statfs`. FUSE does not say what it serves, and is often SSH or a cloud's storage.
    const NETWORKED: [(&str, u32); 16] = [
        ("NFS", 0x6969),
        ("SMB", 0x517b),
        ("CIFS", 0xff53_4d42),
        ("SMB2", 0xfe53_4d42),
        ("OpenAFS", 0x5346_414f),
        ("kAFS", 0x6b41_4653),
        ("Coda", 0x7375_7245),
        ("Ceph", 0x00c3_6400),
        ("9P", 0x0102_1997),
        ("Lustre", 0x0bd0_0bd0),
        ("GPFS", 0x4750_4653),
        ("BeeGFS", 0x1983_0326),
        ("GFS2", 0x0116_1970),
        ("OCFS2", 0x7461_636f),
        ("VirtualBox", 0x786f_4256),
        ("FUSE", 0x6573_5546),
    ];
    let kind = file_system.filesystem_type().0 as u32;
    NETWORKED.iter().any(|(_, number)| *number == kind)
}

#[cfg(not(target_os = "linux"))]
fn is_on_a_network(file_system: &Statfs) -> bool {
    let kind = file_system.filesystem_type_name();
    matches!(kind, "nfs" | "smbfs" | "afpfs" | "webdav" | "afs" | "virtiofs") || kind.contains("fuse")
}
