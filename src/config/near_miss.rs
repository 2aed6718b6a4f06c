//! Notices a file that was meant as one of cube's, under a name that cube does not read.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

/// What people, and editors that add `.txt`, end a settings file with. A backup's ending is not among them.
const ENDINGS: &[&str] = &["toml", "tml", "yaml", "yml", "json", "jsonc", "ini", "conf", "cfg", "txt"];

/// Fails if a file beside `file` has nearly its name, or one of `other_stems` with an ending of a settings file.
pub fn refuse_near_misses(file: &Path, other_stems: &[&str]) -> Result<()> {
    let Some(folder) = file.parent() else { return Ok(()) };
    let Some(wanted) = file.file_name() else { return Ok(()) };
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let exists = file.exists();
    let Ok(entries) = fs::read_dir(folder) else { return Ok(()) };

    for entry in entries.flatten() {
        let name = entry.file_name();
        // A file system that ignores letter case finds the file under any spelling.
        let is_the_file = name == wanted || (exists && name.eq_ignore_ascii_case(wanted));
        if is_the_file || !is_near_miss(&name.to_string_lossy(), &stem, other_stems) {
            continue;
        }
        let misnamed = entry.path();
        if misnamed.is_file() {
            let format = if file.extension().is_some_and(|ending| ending == "toml") { "TOML" } else { "YAML" };
            bail!(
                "{} is not read; move what it holds to {}, as {format}",
                misnamed.display(),
                wanted.to_string_lossy()
            );
        }
    }
    Ok(())
}

/// Whether a name is one of the stems, in any letter case, followed by nothing but [`ENDINGS`].
fn is_near_miss(name: &str, stem: &str, other_stems: &[&str]) -> bool {
    let name = name.to_lowercase();
    let mut pieces = name.trim().split('.');
    let has_stem = pieces.next().is_some_and(|found| found == stem || other_stems.contains(&found));
    has_stem && pieces.all(|ending| ENDINGS.contains(&ending))
}

#[cfg(test)]
mod tests {
    use crate::config::{Config, Paths, write_atomically};

    fn load_beside(name: &str) -> anyhow::Result<Config> {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        write_atomically(&paths.config.join(name), "").unwrap();
        Config::load(&paths)
    }

    #[test]
    fn settings_under_another_name_are_reported_and_a_backup_is_not() {
        for name in ["config.yaml", "config.toml.txt", "cube.toml", "settings.json", "config"] {
            let error = load_beside(name).unwrap_err().to_string();
            assert!(error.ends_with(&format!("{name} is not read; move what it holds to config.toml, as TOML")));
        }
        for name in ["config.toml.bak", "config.toml~", ".config.toml.swp", "config.old.toml", "rules.yaml"] {
            assert_eq!(load_beside(name).unwrap(), Config::default());
        }
    }
}
