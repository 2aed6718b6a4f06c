//! The two layers of Landlock: one for the files that a call may read, and one for where it may write and connect.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr,
};
use nix::errno::Errno;

use crate::protocol::Inside;

/// The walls have their own of these.
const OWN_FOLDERS: [&str; 2] = ["/dev", "/proc"];
const NO_LANDLOCK: &str = "this kernel lacks Landlock as Linux 5.19 and later have it";
/// The kernel's number for a rule about a path.
const PATH_BENEATH: libc::c_int = 1;

/// The kernel's form of such a rule.
#[repr(C, packed)]
struct RawRule {
    rights: u64,
    path: RawFd,
}

/// A layer that denies these rights wherever no rule allows them.
struct Layer(RulesetCreated);

impl Layer {
    fn new(rights: BitFlags<AccessFs>) -> io::Result<Self> {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let ruleset = ruleset.handle_access(rights | AccessFs::Refer).and_then(Ruleset::create);
        let mut layer = Self(ruleset.map_err(|_| io::Error::other(NO_LANDLOCK))?);
        // Without this, no file could be moved to another folder.
        layer.allow("/".as_ref(), AccessFs::Refer);
        Ok(layer)
    }

    /// A rule that cannot be added only leaves its path closed.
    fn allow(&mut self, path: &Path, right: AccessFs) {
        if let Ok(descriptor) = PathFd::new(path) {
            _ = (&mut self.0).add_rule(PathBeneath::new(descriptor, right));
        }
    }

    /// Landlock can only allow. So a folder with something closed in it is allowed entry by entry.
    fn allow_reading(&mut self, path: &Path, closed: &[&Path]) {
        let closed_below: Vec<_> = closed.iter().copied().filter(|one| one.starts_with(path) && *one != path).collect();
        if closed_below.is_empty() {
            return self.allow(path, AccessFs::ReadFile);
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            // What a link leads to is judged by its own path.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let inner = entry.path();
            if !is_link && !closed_below.contains(&inner.as_path()) {
                self.allow_reading(&inner, &closed_below);
            }
        }
    }
}

pub fn can_tell_sockets_apart() -> bool {
    Layer::new(AccessFs::ResolveUnix.into()).is_ok()
}

/// Made outside the walls. A rule holds for a file itself, and so also for that file as it is mounted inside.
pub fn readable(inside: &Inside) -> io::Result<OwnedFd> {
    let closed: Vec<_> = inside.closed.iter().map(Path::new).collect();
    let mut layer = Layer::new(AccessFs::ReadFile.into())?;
    layer.allow_reading("/".as_ref(), &closed);
    for path in &inside.reopened {
        layer.allow_reading(path.as_ref(), &closed);
    }
    Option::from(layer.0).ok_or_else(|| io::Error::other(NO_LANDLOCK))
}

/// Adds to [`readable`] the folders that exist only inside the walls, and puts it in force.
///
/// The `landlock` crate cannot take up a ruleset that another process has begun.
pub fn restrict_reading(inside: &Inside, ruleset: &OwnedFd) -> io::Result<()> {
    for path in writable(inside) {
        let path = PathFd::new(path).map_err(io::Error::other)?;
        let rule = RawRule { rights: AccessFs::ReadFile as u64, path: path.as_fd().as_raw_fd() };
        // SAFETY: the rule has the layout that the kernel expects, and outlives the call.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), PATH_BENEATH, &rule, 0)
        })?;
    }
    // SAFETY: the call takes only numbers.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
    Ok(())
}

pub fn restrict_writing(inside: &Inside, tells_sockets_apart: bool) -> io::Result<()> {
    let mut rights = BitFlags::from(AccessFs::WriteFile);
    rights.set(AccessFs::ResolveUnix, tells_sockets_apart);
    let mut layer = Layer::new(rights)?;
    // A read-only mount does not stop a write to a named pipe.
    for path in writable(inside) {
        layer.allow(&path, AccessFs::WriteFile);
    }
    // `> /dev/stderr` opens the file behind a descriptor afresh.
    for descriptor in fs::read_dir("/proc/self/fd")?.flatten().filter(|descriptor| descriptor.path().is_file()) {
        layer.allow(&descriptor.path(), AccessFs::WriteFile);
    }
    for path in inside.sockets.iter().filter(|_| tells_sockets_apart) {
        layer.allow(path.as_ref(), AccessFs::ResolveUnix);
    }
    layer.0.restrict_self().map(drop).map_err(io::Error::other)
}

fn writable(inside: &Inside) -> impl Iterator<Item = PathBuf> {
    inside.writable.iter().cloned().chain(OWN_FOLDERS.map(OsString::from)).map(PathBuf::from)
}
