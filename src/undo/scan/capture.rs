//! The second pass of a scan, which stores whatever the first found to be new.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Node, Scanner};
use crate::config::UndoSettings;
use crate::undo::entry::{Entry, Listing, Skip};
use crate::undo::git;
use crate::undo::stamp::{Kind, Stamp};
use crate::undo::store::{Contents, LARGE_BYTES, Packed};

/// Files are stored this many to a transaction.
const BATCH: usize = 32;

pub fn capture(scanner: &Scanner, path: &Path, node: &mut Node) -> Result<()> {
    let is_absent = node.stamp == Stamp::default();
    if node.entry.is_some() || is_absent {
        return Ok(());
    }
    let contents = scanner.store.contents();
    if node.stamp.kind != Kind::Folder {
        node.entry = Some(capture_alone(path, node.stamp, contents, scanner.settings)?);
        return Ok(());
    }

    let new_children = node.children.iter_mut().filter(|child| child.entry.is_none());
    let (folders, mut files): (Vec<_>, Vec<_>) = new_children.partition(|child| child.stamp.kind == Kind::Folder);
    files.par_chunks_mut(BATCH).try_for_each(|batch| capture_files(scanner, path, batch))?;
    folders.into_par_iter().try_for_each(|child| capture(scanner, &path.join(&child.name), child))?;

    let entries = node.children.iter().filter_map(|child| Some((child.name.clone(), child.entry?)));
    let listing = contents.add_one(Packed::of_value(&entries.collect::<Listing>())?)?;
    node.entry = Some(Entry::Folder { mode: node.stamp.mode, listing });
    Ok(())
}

/// Stores one file or link. Of a folder it takes only the mode.
pub fn capture_alone(path: &Path, stamp: Stamp, contents: Contents, settings: &UndoSettings) -> Result<Entry> {
    let mut packed = Vec::new();
    let entry = read(path, stamp, contents, settings, &mut packed)?;
    contents.add(&packed)?;
    Ok(entry)
}

fn capture_files(scanner: &Scanner, folder: &Path, files: &mut [&mut Node]) -> Result<()> {
    let contents = scanner.store.contents();
    let mut packed = Vec::new();
    let mut entries = Vec::new();
    for file in files.iter() {
        scanner.check_time()?;
        entries.push(read(&folder.join(&file.name), file.stamp, contents, scanner.settings, &mut packed)?);
    }
    contents.add(&packed)?;
    // A node may name a content only once that is in the store.
    for (file, entry) in files.iter_mut().zip(entries) {
        file.entry = Some(entry);
    }
    Ok(())
}

/// A small content is added to `packed`, for the caller to store.
fn read(
    path: &Path,
    stamp: Stamp,
    contents: Contents,
    settings: &UndoSettings,
    packed: &mut Vec<Packed>,
) -> Result<Entry> {
    let mut keep = |bytes: &[u8]| {
        let content = Packed::new(bytes);
        let id = content.id;
        packed.push(content);
        id
    };
    let Stamp { mode, size, modified, .. } = stamp;
    let skipped = |why| Ok(Entry::Skipped { why, size, modified });
    let gone = Ok(Entry::skipped(Skip::Special));
    match stamp.kind {
        Kind::File => {}
        Kind::Folder => return Ok(Entry::bare_folder(mode)),
        Kind::Other => return gone,
        Kind::Link => {
            let Ok(target) = fs::read_link(path) else { return gone };
            return Ok(Entry::Link { target: keep(target.as_os_str().as_bytes()) });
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
    Ok(Entry::File { mode, size: bytes.len() as u64, content: keep(&bytes) })
}
