//! Keeps the store within its age and size: the oldest steps go first, and then whatever only they needed.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Store;
use crate::call::StepId;
use crate::config::UndoSettings;
use crate::undo::entry::{ContentId, Entry, Listing};
use crate::undo::step::{Step, entry_of};

/// A full store is cut to this share of its limit, so that it is not pruned again at once.
const FILL_PERCENT: u64 = 80;
/// No step names a session's first snapshot until its first write, so a content that is this new may still be wanted.
const SPARE_FOR: SignedDuration = SignedDuration::from_hours(24);
/// What a content takes besides its data: its id, once in its row and once in the index.
const ROW_BYTES: u64 = 100;

struct Stored {
    added: i64,
    bytes: u64,
    is_large: bool,
}

/// The contents that the steps so far need.
struct Needed<'a> {
    store: &'a Store,
    stored: &'a HashMap<ContentId, Stored>,
    /// In the order in which they were first needed.
    ids: Vec<ContentId>,
    seen: HashSet<ContentId>,
    /// A file may have the same bytes as a listing, so these are noted apart.
    opened_listings: HashSet<ContentId>,
    bytes: u64,
}

impl Needed<'_> {
    fn add_step(&mut self, step: &Step) -> Result<()> {
        let values = step.changes().iter().flat_map(|change| [&change.before, &change.after]);
        let changed = values.filter_map(entry_of).filter(|entry| !entry.is_folder());
        let roots = step.before.roots.iter().filter_map(|root| root.entry);
        for entry in changed.chain(roots) {
            self.add_entry(entry)?;
        }
        for repository in &step.before.repositories {
            self.add(repository.refs);
            self.add(repository.index);
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: Entry) -> Result<()> {
        let Some(id) = entry.content().filter(|id| self.stored.contains_key(id)) else { return Ok(()) };
        self.add(id);
        if entry.is_folder() && self.opened_listings.insert(id) {
            for inner in self.store.contents().read_value::<Listing>(id)?.into_values() {
                self.add_entry(inner)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, id: ContentId) {
        if let Some(stored) = self.stored.get(&id)
            && self.seen.insert(id)
        {
            self.ids.push(id);
            self.bytes += stored.bytes + ROW_BYTES;
        }
    }
}

pub fn prune(store: &Store, settings: &UndoSettings, now: Timestamp) -> Result<()> {
    let _alone = store.lock_alone("prune.lock")?;
    let stored = stored_contents(store)?;
    let oldest = now.saturating_sub(SignedDuration::from_hours(24 * i64::from(settings.keep_days)))?.as_microsecond();
    let room = settings.max_store_bytes() / 100 * FILL_PERCENT;
    let steps = steps_newest_first(store)?;

    let mut needed = Needed {
        store,
        stored: &stored,
        ids: Vec::new(),
        seen: HashSet::new(),
        opened_listings: HashSet::new(),
        bytes: 0,
    };
    let mut kept_steps = 0;
    let mut kept_contents = 0;
    for &(id, began, body_bytes) in &steps {
        let Some(step) = store.steps().get(id)?.filter(|_| began >= oldest) else { break };
        needed.add_step(&step)?;
        needed.bytes += body_bytes.unsigned_abs();
        // The newest step stays, whatever it takes.
        if needed.bytes > room && kept_steps > 0 {
            break;
        }
        kept_steps += 1;
        kept_contents = needed.ids.len();
    }

    let mut kept: HashSet<ContentId> = needed.ids[..kept_contents].iter().copied().collect();
    let has_room_to_spare = store.bytes()? <= room;
    if has_room_to_spare {
        let lately = (now - SPARE_FOR).as_microsecond();
        kept.extend(stored.iter().filter(|(_, content)| content.added > lately).map(|(id, _)| *id));
    }
    let large: Vec<_> = stored.iter().filter(|(id, content)| content.is_large && kept.contains(id)).collect();
    let large_bytes = i64::try_from(large.iter().map(|(_, content)| content.bytes).sum::<u64>())?;

    store.write(|connection| {
        for (id, ..) in &steps[kept_steps..] {
            connection.prepare_cached("DELETE FROM steps WHERE id = ?")?.execute([id])?;
        }
        for id in stored.keys().filter(|id| !kept.contains(id)) {
            connection.prepare_cached("DELETE FROM contents WHERE id = ?")?.execute([id.0])?;
        }
        if kept.len() < stored.len() {
            connection.execute("UPDATE state SET epoch = random()", [])?;
        }
        connection.execute("UPDATE state SET large_bytes = ?", [large_bytes])?;
        connection.execute("DELETE FROM notices WHERE added < ?", [oldest])?;
        Ok(())
    })?;
    remove_other_files(store, large.into_iter().map(|(id, _)| *id))?;
    give_back_space(store)
}

fn stored_contents(store: &Store) -> Result<HashMap<ContentId, Stored>> {
    let rows: Vec<([u8; 32], i64, i64, bool)> = store.read(|connection| {
        let mut select = connection.prepare("SELECT id, added, bytes, typeof(data) = 'null' FROM contents")?;
        Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    })?;
    let mut stored = HashMap::with_capacity(rows.len());
    for (id, added, bytes, is_large) in rows {
        let id = ContentId(id);
        let bytes = if is_large { own_bytes(store, id) } else { bytes.unsigned_abs() };
        stored.insert(id, Stored { added, bytes, is_large });
    }
    Ok(stored)
}

/// A pack starts to count once its repository has let go of it.
fn own_bytes(store: &Store, id: ContentId) -> u64 {
    match fs::metadata(store.contents().large_file(id)) {
        Ok(metadata) if metadata.nlink() == 1 => metadata.len(),
        _ => 0,
    }
}

/// The id, the start and the size of each step.
fn steps_newest_first(store: &Store) -> Result<Vec<(StepId, i64, i64)>> {
    store.read(|connection| {
        let mut select = connection.prepare("SELECT id, began, length(body) FROM steps ORDER BY began DESC")?;
        Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    })
}

fn remove_other_files(store: &Store, kept: impl Iterator<Item = ContentId>) -> Result<()> {
    let kept: HashSet<_> = kept.map(|id| store.contents().large_file(id)).collect();
    let Ok(files) = fs::read_dir(store.large_folder()) else { return Ok(()) };
    for file in files {
        let path = file?.path();
        if !kept.contains(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn give_back_space(store: &Store) -> Result<()> {
    store.read(|connection| {
        // It frees one page for each row that is read.
        connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    })
}
