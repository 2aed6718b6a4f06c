//! Keeps bytes under their hash: the contents of files, the targets of links, and the listings of folders.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{OWNER_ONLY, Store};
use crate::config::create_private_folder;
use crate::platform::random_key;
use crate::undo::entry::ContentId;
use crate::undo::stamp::Stamp;

/// A larger file is kept as a file, which the disk may be able to share with the original.
pub const LARGE_BYTES: u64 = 1 << 20;
const MISSING: &str = "its copy is missing from the undo store";
const DAMAGED: &str = "its copy in the undo store is damaged";
/// Stands in the place of a pack's hash, which would take too long to work out.
const PACK_MARK: &[u8] = b"git pack";

/// A content that is ready to be stored. Making one takes no lock.
pub struct Packed {
    pub id: ContentId,
    data: Vec<u8>,
}

impl Packed {
    pub fn new(bytes: &[u8]) -> Self {
        Self { id: ContentId::of(bytes), data: lz4_flex::block::compress_prepend_size(bytes) }
    }

    pub fn bytes(&self) -> usize {
        self.data.len()
    }

    pub fn of_value(value: &impl Serialize) -> Result<Self> {
        Ok(Self::new(&postcard::to_stdvec(value)?))
    }
}

enum Location {
    Database(Vec<u8>),
    File(PathBuf),
}

#[derive(Clone, Copy)]
pub struct Contents<'a>(pub(super) &'a Store);

impl Contents<'_> {
    pub fn has(self, id: ContentId) -> Result<bool> {
        self.0
            .read(|connection| Ok(connection.prepare_cached("SELECT 1 FROM contents WHERE id = ?")?.exists([id.0])?))
    }

    pub fn add(self, contents: &[Packed]) -> Result<()> {
        if contents.is_empty() {
            return Ok(());
        }
        let now = Timestamp::now().as_microsecond();
        self.0.write(|connection| {
            let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?, ?, ?)")?;
            for Packed { id, data } in contents {
                insert.execute(params![id.0, now, data.len() as i64, data])?;
            }
            Ok(())
        })
    }

    pub fn add_one(self, content: Packed) -> Result<ContentId> {
        let id = content.id;
        self.add(&[content])?;
        Ok(id)
    }

    /// `file` is the one at `path`, already open.
    pub fn add_large(self, path: &Path, file: &File) -> Result<ContentId> {
        let id = hash(file)?;
        if self.has(id)? && self.large_file(id).exists() {
            return Ok(id);
        }
        let draft = self.draft()?;
        reflink_copy::reflink_or_copy(path, &draft)?;
        fs::set_permissions(&draft, Permissions::from_mode(OWNER_ONLY))?;

        // The original may have changed since it was hashed.
        let copy = File::open(&draft)?;
        let id = hash(&copy)?;
        copy.sync_all()?;
        self.publish(&draft, id, copy.metadata()?.len())?;
        Ok(id)
    }

    /// Keeps one of git's packs by a hard link, which is safe as git never changes one.
    ///
    /// `None` if it cannot be linked, as from another disk.
    pub fn link_pack(self, path: &Path, stamp: Stamp) -> Result<Option<ContentId>> {
        let identity = [path.as_os_str().as_encoded_bytes(), &stamp.inode.to_le_bytes(), &stamp.size.to_le_bytes()];
        let mut id = ContentId::of(&identity.concat());
        id.0[..PACK_MARK.len()].copy_from_slice(PACK_MARK);
        if self.has(id)? && self.large_file(id).exists() {
            return Ok(Some(id));
        }
        let draft = self.draft()?;
        if fs::hard_link(path, &draft).is_err() {
            return Ok(None);
        }
        // It takes no room for as long as the repository has it too.
        self.publish(&draft, id, 0)?;
        Ok(Some(id))
    }

    pub fn read(self, id: ContentId) -> Result<Vec<u8>> {
        let bytes = match self.locate(id)? {
            Location::Database(data) => lz4_flex::block::decompress_size_prepended(&data).context(DAMAGED)?,
            Location::File(file) => fs::read(file).context(MISSING)?,
        };
        ensure!(ContentId::of(&bytes) == id, DAMAGED);
        Ok(bytes)
    }

    pub fn read_value<T: DeserializeOwned>(self, id: ContentId) -> Result<T> {
        postcard::from_bytes(&self.read(id)?).context(DAMAGED)
    }

    /// Fails unless the store has the content, whole.
    pub fn verify(self, id: ContentId) -> Result<()> {
        let Some(file) = self.open_large(id)? else { return self.read(id).map(drop) };
        ensure!(id.0.starts_with(PACK_MARK) || hash(&file)? == id, DAMAGED);
        Ok(())
    }

    /// `None` for a content that is in the database.
    pub fn open_large(self, id: ContentId) -> Result<Option<File>> {
        match self.locate(id)? {
            Location::Database(_) => Ok(None),
            Location::File(file) => Ok(Some(File::open(file).context(MISSING)?)),
        }
    }

    pub(super) fn large_file(self, id: ContentId) -> PathBuf {
        self.0.large_folder().join(hex::encode(id.0))
    }

    fn locate(self, id: ContentId) -> Result<Location> {
        let row: Option<Option<Vec<u8>>> = self.0.read(|connection| {
            let mut select = connection.prepare_cached("SELECT data FROM contents WHERE id = ?")?;
            Ok(select.query_row([id.0], |row| row.get(0)).optional()?)
        })?;
        Ok(match row.context(MISSING)? {
            Some(data) => Location::Database(data),
            None => Location::File(self.large_file(id)),
        })
    }

    /// A free name, whose file is removed unless it is published. Pruning removes one that a kill has left.
    fn draft(self) -> Result<tempfile::TempPath> {
        let folder = self.0.large_folder();
        create_private_folder(&folder)?;
        Ok(tempfile::TempPath::try_from_path(folder.join(format!("draft-{}", random_key())))?)
    }

    /// The file comes before its row, so that a row never promises what is not there.
    fn publish(self, draft: &Path, id: ContentId, bytes: u64) -> Result<()> {
        fs::rename(draft, self.large_file(id))?;
        let bytes = i64::try_from(bytes)?;
        self.0.write(|connection| {
            let values = params![id.0, Timestamp::now().as_microsecond(), bytes];
            if connection.execute("INSERT OR IGNORE INTO contents VALUES (?, ?, ?, NULL)", values)? == 1 {
                connection.execute("UPDATE state SET large_bytes = large_bytes + ?", [bytes])?;
            }
            Ok(())
        })
    }
}

fn hash(file: &File) -> Result<ContentId> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(file)?;
    Ok(ContentId(hasher.finalize().into()))
}
