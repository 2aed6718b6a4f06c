//! Looks again at only the names that an earlier snapshot has, for a tree that has since grown past the limits.

use std::path::Path;

use anyhow::Result;

use super::{Scanner, capture_alone};
use crate::undo::entry::{Entry, Listing, Skip};
use crate::undo::stamp::{Kind, Stamp};
use crate::undo::store::Packed;

pub fn scan_known(scanner: &Scanner, path: &Path, earlier: Option<Entry>) -> Result<Option<Entry>> {
    scanner.check_time()?;
    let contents = scanner.store.contents();
    let Some(stamp) = Stamp::of(path)? else { return Ok(None) };
    if stamp.kind != Kind::Folder {
        return capture_alone(path, stamp, contents, scanner.settings).map(Some);
    }
    let listing = match earlier {
        Some(Entry::Folder { listing, .. }) => listing,
        Some(Entry::Skipped { size: 0, .. }) => return Ok(earlier),
        _ => return Ok(Some(Entry::skipped(Skip::TooLarge))),
    };
    let mut found = Listing::new();
    for (name, inner) in contents.read_value::<Listing>(listing)? {
        if let Some(entry) = scan_known(scanner, &path.join(&name), Some(inner))? {
            found.insert(name, entry);
        }
    }
    Ok(Some(Entry::Folder { mode: stamp.mode, listing: contents.add_one(Packed::of_value(&found)?)? }))
}
