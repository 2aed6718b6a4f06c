//! Registers the shim in Claude Code's settings, for sessions that cube does not start, and takes it out again.

mod guidance;
mod handlers;
mod original;
mod settings;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use nix::unistd::{AccessFlags, access};
use serde_json::Value;

use self::handlers::Shim;
pub use self::handlers::{hook_table, own_status_line};
use self::original::Original;
use self::settings::Inherited;
use super::Claude;
use super::script::PREFIX_VARIABLE;
use super::wrapping::{INSTALLED_PREFIX, START_UP_VARIABLE, installed_script, is_cubes_prefix, prefix_for};
use crate::agent::{Edit, Guidance, InstallState, Installer};
use crate::config::{Paths, parse, write_atomically};
use crate::project::Project;

impl Installer for Claude {
    fn install_state(&self, paths: &Paths, project: Option<&Path>) -> Result<InstallState> {
        state(paths, project)
    }

    fn installation(&self, paths: &Paths, project: Option<&Path>, guidance: Guidance) -> Result<Vec<Edit>> {
        Target::new(paths, project).installation(guidance)
    }

    fn removal(&self, paths: &Paths, project: Option<&Path>) -> Result<Vec<Edit>> {
        Target::new(paths, project).removal()
    }

    fn apply(&self, paths: &Paths, project: Option<&Path>, edit: &Edit) -> Result<()> {
        Target::new(paths, project).apply(edit)
    }
}

fn state(paths: &Paths, project: Option<&Path>) -> Result<InstallState> {
    let file = Target::new(paths, project).settings;
    let settings = read_settings(&file)?;
    let hooks = settings::installed_hooks(&settings);
    let Some(shim) = first_shim(&hooks) else { return Ok(InstallState::Absent) };

    let again = if project.is_some() { "run `cube install --project` again" } else { "run `cube install` again" };
    let prefix = settings["env"][PREFIX_VARIABLE].as_str();
    let fault = if settings["disableAllHooks"] == true {
        "`disableAllHooks` silences every hook; take it out".to_owned()
    } else if !is_program(Path::new(&shim.program)) {
        format!("{} is gone; {again}", shim.program)
    } else if let Some(prefix) = prefix.filter(|prefix| is_cubes_prefix(prefix) && !is_program(Path::new(prefix))) {
        format!("{prefix} is gone, so no command can run; {again}")
    } else if Path::new(&shim.socket) != paths.socket {
        format!("the hooks call another server, at {}; {again}", shim.socket)
    } else if hooks != shim.hooks() {
        format!("the hooks were edited, or are another release's; {again}")
    } else {
        return Ok(InstallState::Installed { settings: file });
    };
    Ok(InstallState::Broken { settings: file, fault })
}

fn first_shim(hooks: &Value) -> Option<Shim> {
    let events = hooks.as_object()?;
    let mut handlers = events.values().filter_map(|groups| groups[0]["hooks"].as_array()).flatten();
    handlers.find_map(Shim::of_handler)
}

/// The files of the user, or of one project.
struct Target<'a> {
    paths: &'a Paths,
    /// Claude Code's folder.
    folder: PathBuf,
    settings: PathBuf,
    /// The settings that `settings` overrides, strongest first.
    overridden: Vec<PathBuf>,
    memory: PathBuf,
}

/// Takes cube's part out of a file's text, and gives `None` if that leaves nothing.
type Removal = fn(&str) -> Result<Option<String>>;

impl<'a> Target<'a> {
    fn new(paths: &'a Paths, project: Option<&Path>) -> Self {
        let user_settings = paths.claude.join("settings.json");
        let Some(project) = project else {
            return Self {
                paths,
                folder: paths.claude.clone(),
                settings: user_settings,
                overridden: Vec::new(),
                memory: paths.claude.join("CLAUDE.md"),
            };
        };
        // Claude Code reads the main checkout's local settings in all its folders and worktrees.
        let Project { root, worktree } = Project::of(project);
        let project = if root.join(".git").exists() { root } else { worktree };
        let folder = project.join(".claude");
        Self {
            paths,
            // The hooks name paths of this machine, which do not belong in the file that a team shares.
            settings: folder.join("settings.local.json"),
            overridden: vec![folder.join("settings.json"), user_settings],
            memory: project.join("CLAUDE.md"),
            folder,
        }
    }

    fn installation(&self, guidance: Guidance) -> Result<Vec<Edit>> {
        let shim = self.shim()?;
        let inherited = self.inherited()?;
        // A prefix of the user's own stays, and their sessions are then not confined.
        let is_prefix_free = self.values_of(PREFIX_VARIABLE)?.iter().all(|prefix| is_cubes_prefix(prefix));
        let prefix_file = self.prefix();
        let prefix = prefix_for(&prefix_file).filter(|_| is_prefix_free);
        let mut edits = Vec::new();
        // The script is there before the settings name it, and until they no longer do.
        if prefix.is_some() {
            for (file, text) in self.prefix_files(&installed_script(&shim.program, &shim.socket)) {
                edits.push(replacing(file, Some(text))?);
            }
        }
        let add = |text: &str| settings::add(text, &shim, prefix, &inherited);
        edits.push(self.adding(&self.settings, add, settings::remove)?);
        if guidance == Guidance::Included {
            edits.push(self.adding(&self.memory, guidance::add_section, guidance::remove_section)?);
            edits.push(self.adding(&self.command(), guidance::add_command, guidance::remove_command)?);
        }
        edits.retain(|edit| edit.before != edit.after);
        Ok(edits)
    }

    fn removal(&self) -> Result<Vec<Edit>> {
        let mut edits = vec![self.removing(&self.settings, settings::remove)?];
        for (file, _) in self.prefix_files("") {
            edits.push(replacing(file, None)?);
        }
        let guidance: [(&Path, Removal); 2] =
            [(&self.memory, guidance::remove_section), (&self.command(), guidance::remove_command)];
        for (file, remove) in guidance {
            // Guidance was never put in a file that cannot be read, so such a file does not hold up the rest.
            if parse::read(file).is_ok() {
                edits.push(self.removing(file, remove)?);
            }
        }
        edits.retain(|edit| edit.before != edit.after);
        Ok(edits)
    }

    fn apply(&self, edit: &Edit) -> Result<()> {
        let original = Original::of(self.paths, &edit.file);
        let Some(after) = &edit.after else {
            self.remove_file(&edit.file)?;
            return original.forget();
        };
        if edit.file == self.prefix() {
            write_atomically(&edit.file, after)?;
            Ok(fs::set_permissions(&edit.file, fs::Permissions::from_mode(0o700))?)
        } else if let Some(text) = &edit.original {
            original.keep(text, after)?;
            write_atomically(&edit.file, after)
        } else {
            write_atomically(&edit.file, after)?;
            original.forget()
        }
    }

    /// Also removes those of Claude Code's folders that this leaves empty.
    fn remove_file(&self, file: &Path) -> Result<()> {
        fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        let folders_above = file.ancestors().skip(1);
        remove_empty_folders(folders_above.take_while(|folder| folder.starts_with(&self.folder)));
        Ok(())
    }

    fn adding(&self, file: &Path, add: impl Fn(&str) -> Result<String>, remove: Removal) -> Result<Edit> {
        let Edit { before, after: without_cube, private, .. } = self.removing(file, remove)?;
        let after = add(before.as_deref().unwrap_or_default()).with_context(|| left_alone(file))?;
        // A copy of the user's text is needed only if taking cube's part out again would not give it back.
        let after_removal = remove(&after)?;
        let original = if without_cube == after_removal { None } else { without_cube };
        Ok(Edit { file: file.to_owned(), before, after: Some(after), private, original })
    }

    fn removing(&self, file: &Path, remove: Removal) -> Result<Edit> {
        let before = parse::read(file)?;
        let after = match &before {
            Some(text) => self.without_cube(file, text, remove)?,
            None => None,
        };
        let private = before.as_deref().map(settings::values_of_variables).unwrap_or_default();
        Ok(Edit { file: file.to_owned(), before, after, private, original: None })
    }

    /// The text that the file is to have once cube's part is out, or `None` if the file is to go.
    fn without_cube(&self, file: &Path, text: &str, remove: Removal) -> Result<Option<String>> {
        if let Some(original) = Original::of(self.paths, file).text(text) {
            return Ok(Some(original));
        }
        let remaining = remove(text).with_context(|| left_alone(file))?;
        // A link is the user's own work, so it stays even when nothing is left to link to.
        if remaining.is_none() && file.is_symlink() {
            let blank = if file == self.settings { "{}\n" } else { "" };
            return Ok(Some(blank.to_owned()));
        }
        Ok(remaining)
    }

    fn command(&self) -> PathBuf {
        self.folder.join("commands/cube.md")
    }

    fn inherited(&self) -> Result<Inherited> {
        let overridden = self.overridden.iter().map(|file| read_settings(file)).collect::<Result<Vec<_>>>()?;
        let mut status_lines = overridden.iter().map(|settings| &settings["statusLine"]);
        Ok(Inherited {
            status_line: status_lines.find(|line| line["command"].is_string()).cloned(),
            has_start_up_file: !self.values_of(START_UP_VARIABLE)?.is_empty(),
        })
    }

    /// What these settings, those that they override and the environment set a variable to.
    fn values_of(&self, name: &str) -> Result<Vec<String>> {
        let mut values = Vec::from_iter(env::var(name));
        for file in self.overridden.iter().chain([&self.settings]) {
            values.extend(read_settings(file)?["env"][name].as_str().map(str::to_owned));
        }
        values.retain(|value| !value.is_empty());
        Ok(values)
    }

    fn prefix(&self) -> PathBuf {
        self.folder.join(INSTALLED_PREFIX)
    }

    /// The shell prefix names paths of this machine, so in a project git is told to pass over it.
    fn prefix_files(&self, script: &str) -> Vec<(PathBuf, String)> {
        let mut files = vec![(self.prefix(), script.to_owned())];
        if !self.overridden.is_empty() {
            files.push((self.prefix().with_file_name(".gitignore"), "*\n".into()));
        }
        files
    }

    fn shim(&self) -> Result<Shim> {
        let beside = env::current_exe().context("cannot find cube's own program")?.with_file_name("cube-hook");
        ensure!(is_program(&beside), "{} is missing; it is installed beside cube", beside.display());
        // A package manager's link on PATH outlives the versioned folder that it points into.
        let real_file = beside.canonicalize()?;
        let program = shim_on_path(&real_file).unwrap_or(beside);
        Ok(Shim { program: path_for_json(&program)?, socket: path_for_json(&self.paths.socket)? })
    }
}

/// For a file that is cube's alone.
fn replacing(file: PathBuf, after: Option<String>) -> Result<Edit> {
    Ok(Edit { before: parse::read(&file)?, file, after, private: Vec::new(), original: None })
}

/// The first `cube-hook` on PATH that leads to this file.
fn shim_on_path(real_file: &Path) -> Option<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let mut links = env::split_paths(&search_path).map(|folder| folder.join("cube-hook"));
    links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == real_file))
}

fn path_for_json(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("JSON cannot hold the path {}", path.display()))?;
    Ok(text.to_owned())
}

/// Takes the folders innermost first, and stops at the first that cannot be removed, as one that is not empty cannot.
fn remove_empty_folders<'a>(folders: impl Iterator<Item = &'a Path>) {
    for folder in folders {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
}

fn read_settings(file: &Path) -> Result<Value> {
    Ok(super::settings::read(file)?.unwrap_or_default().into())
}

fn left_alone(file: &Path) -> String {
    format!("nothing was changed, because of {}", file.display())
}

fn is_program(file: &Path) -> bool {
    access(file, AccessFlags::X_OK).is_ok()
}
