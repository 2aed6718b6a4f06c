//! `cube confine` says whether the walls work, and empties the projects' private homes.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};

use super::connect::require_person;
use crate::agent;
use crate::call::Confinable;
use crate::config::{Config, Paths};
use crate::confine::{self, Launcher, Places};
use crate::project::Project;
use crate::text::visible;

const MEGABYTE: u64 = 1_000_000;

/// Try the walls that confined calls run in, or empty the private homes that hold their downloads
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube confine               try each wall, and show the size of the private homes
  cube confine clean         empty this project's private home
  cube confine clean --all   empty those of every project")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Empty this project's private home. Its packages are downloaded again when they are needed
    Clean {
        /// Empty those of every project
        #[arg(long)]
        all: bool,
        /// Do it even if a home holds files that are not downloads
        #[arg(long)]
        force: bool,
    },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let Some(Command::Clean { all, force }) = self.command else {
            let launcher = probe(paths)?;
            let program = launcher.program().display();
            return Ok(writeln!(io::stdout(), "The walls hold, with {program}; {}.", sizes(paths)?)?);
        };
        require_person(paths)?;
        let folder = if all { paths.private_homes() } else { this_projects_folder(paths)? };
        if !force {
            refuse_to_lose_files(&folder, all)?;
        }
        let megabytes = confine::bytes_in(&folder) / MEGABYTE;
        crate::platform::folders::remove(&folder).with_context(|| format!("cannot delete {}", folder.display()))?;
        Ok(writeln!(io::stdout(), "Freed {megabytes} MB.")?)
    }
}

fn refuse_to_lose_files(folder: &Path, holds_all_projects: bool) -> Result<()> {
    let mut projects = vec![folder.to_owned()];
    if holds_all_projects {
        projects = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    }
    if let Some(file) = projects.iter().find_map(|project| confine::first_stray_in(project)) {
        let file = visible(&file.to_string_lossy()).to_string();
        bail!("{file} does not look like a download. Move what you want to keep, and then add --force");
    }
    Ok(())
}

fn this_projects_folder(paths: &Paths) -> Result<PathBuf> {
    Ok(confine::private_folder_of(&Project::of(&env::current_dir()?).root, paths))
}

fn shim() -> Result<PathBuf> {
    Ok(env::current_exe()?.canonicalize()?.with_file_name("cube-hook"))
}

/// It works in the system's temporary folder, so that a check leaves nothing in cube's own.
pub fn probe(paths: &Paths) -> Result<Launcher> {
    confine::probe(&env::temp_dir(), &shim()?, &paths.home)
}

pub fn sizes(paths: &Paths) -> Result<String> {
    let all = confine::bytes_in(&paths.private_homes()) / MEGABYTE;
    let own = confine::bytes_in(&this_projects_folder(paths)?) / MEGABYTE;
    Ok(format!("the private homes take {all} MB, and this project's {own} MB, which `cube confine clean` frees"))
}

/// Which calls of an agent that is started in this checkout could be confined. It tries the walls to find out.
pub fn confinable(paths: &Paths, config: &Config, project: &Project) -> Confinable {
    if !config.confine.enabled {
        return Confinable::NotMeantTo;
    }
    match probe(paths).and_then(|_| shim()) {
        Ok(shim) => {
            let places = Places::new(paths, &config.database(paths), &shim, agent::files(paths));
            places.confinable(&project.worktree, &project.worktree)
        }
        Err(error) => Confinable::Nothing(format!("{error:#}")),
    }
}
