//! The second pass of a scan, which stores whatever the first found to be new.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Node, Scanner};
use crate::config::UndoSettings;
use crate::undo::entry::{ContentId, Entry, Listing, Skip};
use crate::undo::git;
use crate::undo::stamp::{Kind, Stamp};
use crate::undo::store::{Contents, LARGE_BYTES, Packed};

/// Contents are stored this many to a transaction, or this many bytes. Each transaction rewrites pages all over the
/// store's index, and holds up other sessions while it lasts.
const BATCH_CONTENTS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

/// The contents that nodes already name, and that have yet to be stored.
struct Batch<'a> {
    contents: Contents<'a>,
    /// With their size.
    waiting: Mutex<(Vec<Packed>, usize)>,
    has_failed: AtomicBool,
}

impl Batch<'_> {
    fn add(&self, content: Packed) -> Result<ContentId> {
        let id = content.id;
        let mut waiting = self.waiting.lock();
        let (contents, bytes) = &mut *waiting;
        *bytes += content.bytes();
        contents.push(content);
        let is_full = contents.len() >= BATCH_CONTENTS || *bytes >= BATCH_BYTES;
        drop(waiting);
        if is_full {
            self.flush()?;
        }
        Ok(id)
    }

    fn flush(&self) -> Result<()> {
        let (contents, _) = std::mem::take(&mut *self.waiting.lock());
        self.contents.add(&contents).inspect_err(|_| self.has_failed.store(true, Relaxed))
    }
}

pub fn capture(scanner: &Scanner, path: &Path, node: &mut Node) -> Result<()> {
    let is_absent = node.stamp == Stamp::default();
    if is_absent {
        return Ok(());
    }
    let batch = Batch { contents: scanner.store.contents(), waiting: Mutex::default(), has_failed: false.into() };
    let captured = capture_node(scanner, &batch, path, node);
    // Even if time has run out, what was read need not be read again.
    let flushed = batch.flush();
    if batch.has_failed.into_inner() {
        // No node may go on naming a content that is not in the store.
        *node = Node::default();
    }
    captured.and(flushed)
}

fn capture_node(scanner: &Scanner, batch: &Batch, path: &Path, node: &mut Node) -> Result<()> {
    if node.entry.is_some() {
        return Ok(());
    }
    scanner.check_time()?;
    if node.stamp.kind != Kind::Folder {
        node.entry = Some(read(path, node.stamp, batch.contents, scanner.settings, |content| batch.add(content))?);
        return Ok(());
    }

    let new_children = node.children.par_iter_mut().filter(|child| child.entry.is_none());
    new_children.try_for_each(|child| capture_node(scanner, batch, &path.join(&child.name), child))?;

    let entries = node.children.iter().filter_map(|child| Some((child.name.clone(), child.entry?)));
    let listing = batch.add(Packed::of_value(&entries.collect::<Listing>())?)?;
    node.entry = Some(Entry::Folder { mode: node.stamp.mode, listing });
    Ok(())
}

/// Stores one file or link. Of a folder it takes only the mode.
pub fn capture_alone(path: &Path, stamp: Stamp, contents: Contents, settings: &UndoSettings) -> Result<Entry> {
    read(path, stamp, contents, settings, |content| contents.add_one(content))
}

/// A small content is handed to `store`.
fn read(
    path: &Path,
    stamp: Stamp,
    contents: Contents,
    settings: &UndoSettings,
    store: impl Fn(Packed) -> Result<ContentId>,
) -> Result<Entry> {
    let keep = |bytes: &[u8]| store(Packed::new(bytes));
    let Stamp { mode, size, modified, .. } = stamp;
    let skipped = |why| Ok(Entry::Skipped { why, size, modified });
    let gone = Ok(Entry::skipped(Skip::Special));
    match stamp.kind {
        Kind::File => {}
        Kind::Folder => return Ok(Entry::bare_folder(mode)),
        Kind::Other => return gone,
        Kind::Link => {
            let Ok(target) = fs::read_link(path) else { return gone };
            return Ok(Entry::Link { target: keep(target.as_os_str().as_bytes())? });
        }
    }

    if size > LARGE_BYTES
        && git::is_pack(path)
        && let Some(content) = contents.link_pack(path, stamp)?
    {
        return Ok(Entry::File { mode, size, content });
    }
    if size > settings.max_file_bytes() {
        return skipped(Skip::TooLarge);
    }
    // Something else may have taken the file's place, such as a link or a pipe.
    let file = match File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path) {
        Ok(file) if Stamp::of_open(&file)?.kind == Kind::File => file,
        Ok(_) => return gone,
        Err(error) if error.kind() == ErrorKind::NotFound || error.raw_os_error() == Some(libc::ELOOP) => return gone,
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidFilename) => {
            return skipped(Skip::Unreadable);
        }
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    if size > LARGE_BYTES {
        let content = contents.add_large(path, &file).with_context(|| format!("cannot copy {}", path.display()))?;
        return Ok(Entry::File { mode, size, content });
    }

    let mut bytes = Vec::with_capacity(usize::try_from(size)? + 1);
    let mut limited = file.take(settings.max_file_bytes() + 1);
    if limited.read_to_end(&mut bytes).is_err() {
        return skipped(Skip::Unreadable);
    }
    let has_outgrown_limit = limited.limit() == 0;
    if has_outgrown_limit {
        return skipped(Skip::TooLarge);
    }
    Ok(Entry::File { mode, size: bytes.len() as u64, content: keep(&bytes)? })
}
