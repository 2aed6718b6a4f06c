//! Deletes whole folders.

use std::path::Path;
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;

/// Go makes the folders of its downloads read-only, so each is first made writable.
pub fn remove(folder: &Path) -> io::Result<()> {
    fn unlock(folder: &Dir) -> io::Result<()> {
        for entry in folder.entries()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            folder.set_permissions(entry.file_name(), cap_std::fs::PermissionsExt::from_mode(0o700))?;
            unlock(&entry.open_dir()?)?;
        }
        Ok(())
    }
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            unlock(&Dir::open_ambient_dir(folder, ambient_authority())?)?;
            fs::remove_dir_all(folder)
        }
        result => result,
    }
}
