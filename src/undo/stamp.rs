//! What `stat` says of a file, which shows without reading it that it has not changed.

use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::stat::{FileStat, fstat, fstatat};

const NANOSECONDS: i64 = 1_000_000_000;
/// The longest that a file system's clock stands still, if it counts fractions of a second and if it does not.
const FINE_TICK: Duration = Duration::from_millis(50);
const COARSE_TICK: Duration = Duration::from_secs(2);
const PERMISSION_BITS: u32 = 0o7777;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    File,
    Link,
    Folder,
    #[default]
    Other,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp {
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    /// In nanoseconds since 1970.
    pub modified: i64,
    /// When the inode last changed. Unlike `modified`, no program can set it back.
    changed: i64,
    pub inode: u64,
}

impl Stamp {
    /// `None` if nothing is there. A link is not followed.
    pub fn of(path: &Path) -> nix::Result<Option<Self>> {
        Self::in_folder(AT_FDCWD, path)
    }

    pub fn in_folder(folder: impl AsFd, name: &Path) -> nix::Result<Option<Self>> {
        match fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
            Ok(stat) => Ok(Some(Self::from_stat(&stat))),
            Err(Errno::ENOENT | Errno::ENOTDIR) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn of_open(file: impl AsFd) -> nix::Result<Self> {
        Ok(Self::from_stat(&fstat(file)?))
    }

    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    fn from_stat(stat: &FileStat) -> Self {
        let kind = match stat.st_mode & libc::S_IFMT {
            libc::S_IFREG => Kind::File,
            libc::S_IFLNK => Kind::Link,
            libc::S_IFDIR => Kind::Folder,
            _ => Kind::Other,
        };
        let time = |seconds: i64, nanoseconds: i64| seconds.saturating_mul(NANOSECONDS).saturating_add(nanoseconds);
        Self {
            kind,
            mode: u32::from(stat.st_mode) & PERMISSION_BITS,
            size: stat.st_size.unsigned_abs(),
            modified: time(stat.st_mtime, stat.st_mtime_nsec),
            changed: time(stat.st_ctime, stat.st_ctime_nsec),
            inode: stat.st_ino,
        }
    }

    /// Whether any change after `now` must give another stamp. Two writes in one tick of the clock get the same.
    pub fn is_settled(&self, now: Timestamp) -> bool {
        let tick = if self.changed % NANOSECONDS == 0 { COARSE_TICK } else { FINE_TICK };
        i128::from(self.changed) < (now - tick).as_nanosecond()
    }

    /// Leaves out the inode's own time, which also moves when another hard link to the file is replaced.
    pub fn has_same_contents(&self, other: &Self) -> bool {
        (self.kind, self.inode, self.size, self.modified) == (other.kind, other.inode, other.size, other.modified)
    }
}
