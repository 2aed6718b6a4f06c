//! Turns a call's policy and variables into the plan that the wrapper carries out.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::environment::Variables;
use super::lists::LISTS;
use super::policy::{Exposure, Policy};
use super::session::SessionSpace;
use super::{Job, Launcher, Places};
use crate::call::Access;
use crate::protocol::wrapper::{Inside, Plan};

pub struct Planner<'a> {
    pub job: &'a Job<'a>,
    pub places: &'a Places,
    pub launcher: &'a Launcher,
    pub space: &'a SessionSpace,
}

impl Planner<'_> {
    pub fn plan(&self, mut policy: Policy, mut variables: Variables) -> Result<Plan> {
        let walls = self.job.walls;
        variables.drop_secrets(&|name| self.keeps_secret_variable(name));
        self.point_to_private_folders(&mut policy, &mut variables)?;
        if walls.access == Access::WorkWithGit {
            // Such a call leaves nothing running, and that would cut git's housekeeping short.
            variables.add_git_setting("gc.autoDetach", "false");
            variables.add_git_setting("maintenance.autoDetach", "false");
        }
        policy.sockets.extend(LISTS.sockets.paths(&self.places.home));
        policy.sockets.extend(walls.openings.sockets.iter().cloned());

        let lies_in_closed = |path: &&PathBuf| path.ancestors().any(|above| policy.closed.contains(above));
        let inside = Inside {
            environment: variables.into_environment(),
            closed: words(&policy.closed),
            reopened: words(policy.reopened.iter().filter(lies_in_closed)),
            writable: words(policy.writable()),
            sockets: words(&policy.sockets),
            needs_a_socket: !walls.openings.sockets.is_empty(),
            may_linger: walls.access == Access::Work,
        };
        let has_network = !self.is_read();
        let folder = self.job.redemption.folder.as_ref();
        Ok(Plan {
            launcher: self.launcher.command(&policy, has_network, &self.places.shim, folder),
            namespace: self.space.namespace(self.launcher)?,
            has_network,
            inside,
        })
    }

    fn is_read(&self) -> bool {
        self.job.walls.access == Access::Read
    }

    /// An honest read must find each variable that it names as it really is. The gate asks before one prints a secret.
    fn is_read_that_names(&self, variable: &str) -> bool {
        self.is_read() && self.job.redemption.script.contains(variable)
    }

    fn keeps_secret_variable(&self, name: &str) -> bool {
        let is_opened = self.job.walls.openings.env.iter().any(|opened| opened == name);
        is_opened || (self.job.is_excepted)(name) || self.is_read_that_names(name)
    }

    fn point_to_private_folders(&self, policy: &mut Policy, variables: &mut Variables) -> Result<()> {
        if !self.is_read_that_names("TMPDIR") {
            let folder = self.launcher.temporary_folder(policy, &self.space.temporary(self.places)?, self.is_read());
            variables.set("TMPPREFIX", folder.join("zsh"));
            variables.set("TMPDIR", folder);
        }
        if let (Launcher::Seatbelt, Exposure::Private(store)) = (self.launcher, policy.exposure(&self.places.home)) {
            variables.set("HOME", store);
        }
        Ok(())
    }
}

fn words<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<OsString> {
    paths.into_iter().map(OsString::from).collect()
}
