//! `hosts.toml`, which lists the hosts that the user has added.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Table, value};

use crate::config::{Paths, parse, write_atomically};
use crate::platform::random_key;
use crate::protocol::GuestName;

const LONGEST_NAME: usize = 24;
const ID_DIGITS: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    /// As `ssh` takes it.
    pub destination: String,
    /// Where the program is on the host, if not in a usual place.
    pub cube: Option<String>,
    #[serde(default)]
    pub ssh_options: Vec<String>,
}

impl Host {
    pub fn check(&self, name: &str) -> Result<()> {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
        ensure!(
            is_plain && name.len() <= LONGEST_NAME && name.starts_with(|first: char| first.is_ascii_alphanumeric()),
            "`{name}` cannot name a host: use up to {LONGEST_NAME} letters, digits, dots, hyphens and underscores"
        );
        let destination = &self.destination;
        let is_one_word = !destination.is_empty() && !destination.contains(char::is_whitespace);
        ensure!(
            is_one_word && !destination.starts_with('-'),
            "`{destination}` is no destination for ssh; write it like user@example.org, with options apart"
        );
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct HostList(pub BTreeMap<String, Host>);

impl HostList {
    pub fn load(paths: &Paths) -> Result<Self> {
        let file = paths.hosts_file();
        let hosts: BTreeMap<String, Host> = parse::toml(&parse::read(&file)?.unwrap_or_default(), &file)?;
        for (name, host) in &hosts {
            host.check(name).with_context(|| file.display().to_string())?;
        }
        Ok(Self(hosts))
    }

    pub fn get(&self, name: &str) -> Result<&Host> {
        self.0.get(name).with_context(|| format!("there is no host `{name}`; `cube host ls` lists them"))
    }

    /// Parts `HOST:REST`, if that is one of these hosts.
    pub fn split<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.split_once(':').filter(|(host, _)| self.0.contains_key(*host))
    }

    pub fn add(paths: &Paths, name: &str, host: &Host) -> Result<()> {
        let mut table = Table::new();
        table["destination"] = value(&host.destination);
        if let Some(cube) = &host.cube {
            table["cube"] = value(cube);
        }
        if !host.ssh_options.is_empty() {
            table["ssh_options"] = value(Array::from_iter(&host.ssh_options));
        }
        edit(paths, |document| _ = document.insert(name, table.into()))
    }

    pub fn remove(paths: &Paths, name: &str) -> Result<()> {
        edit(paths, |document| _ = document.remove(name))
    }
}

/// The user's comments stay.
fn edit(paths: &Paths, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
    let file = paths.hosts_file();
    let text = parse::read(&file)?.unwrap_or_default();
    let mut document: DocumentMut = text.parse().with_context(|| file.display().to_string())?;
    change(&mut document);
    write_atomically(&file, document.to_string())
}

/// How this machine introduces itself to one host.
pub fn guest_name(paths: &Paths, host: &str) -> Result<GuestName> {
    let file = paths.data.join("link-id");
    let own_id = match parse::read(&file)? {
        Some(id) => id,
        None => {
            let id = random_key();
            write_atomically(&file, &id)?;
            id
        }
    };
    let id = blake3::hash(format!("{own_id} {host}").as_bytes()).to_hex()[..ID_DIGITS].to_owned();
    Ok(GuestName { machine: nix::unistd::gethostname()?.to_string_lossy().into_owned(), id })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_and_an_edit_keeps_the_rest() {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        let fixture = include_str!("../../tests/fixtures/hosts/1.toml");
        write_atomically(&paths.hosts_file(), format!("\u{feff}{}", fixture.replace('\n', "\r\n"))).unwrap();
        let cloud = Host {
            destination: "dev@cloud.example.org".into(),
            cube: Some("~/bin/cube".into()),
            ssh_options: vec!["-p".into(), "2222".into()],
        };
        assert_eq!(HostList::load(&paths).unwrap().0["cloud"], cloud);

        HostList::add(&paths, "second.cloud", &cloud).unwrap();
        HostList::remove(&paths, "cloud").unwrap();
        let hosts = HostList::load(&paths).unwrap();
        assert_eq!(hosts.0.keys().collect::<Vec<_>>(), ["desk", "second.cloud"]);
        assert_eq!(hosts.0["second.cloud"], cloud);
        assert_eq!([hosts.split("desk:a:b"), hosts.split("cloud:a")], [Some(("desk", "a:b")), None]);
        assert!(parse::read(&paths.hosts_file()).unwrap().unwrap().contains("# The machine under the desk."));
    }

    #[test]
    fn a_name_or_a_destination_that_could_mean_something_else_is_refused() {
        let at = |destination: &str| Host { destination: destination.into(), cube: None, ssh_options: Vec::new() };
        for name in ["", "a:b", "a/b", "-a", "é", &"a".repeat(25)] {
            assert!(at("desk").check(name).is_err(), "{name}");
        }
        for destination in ["", "-oProxyCommand=true", "desk -p 22"] {
            assert!(at(destination).check("desk").is_err(), "{destination}");
        }
    }
}
