//! Follows a download into the file that it is saved to, so that running that file counts as running the download.

use super::{CommandAnalyser, Step};
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Taint, Value};
use crate::shell::world;

impl CommandAnalyser<'_, '_> {
    /// Notes the files that this command fills with a download, and whether it prints from one.
    pub fn follow_saved_downloads(&mut self) {
        let (call, step) = (self.call, &*self.step);
        let taint = &mut self.outcome.output.taint;
        if call.has(Trait::Verifies) {
            // Code whose checksum or signature was looked at is not just whatever the host sent.
            step.world.downloads.borrow_mut().clear();
        } else if call.has(Trait::Downloads) && call.values(Role::Url).next().is_some() {
            call.values(Role::Output).for_each(|file| step.save_download(file, taint));
            if call.effects.contains(&Effect::Create) {
                let folder = call.flag(&["P", "output-dir"]).flatten().map_or(".", |folder| &folder.text);
                for address in call.values(Role::Url).filter_map(|address| address.literal()?.split('?').next()) {
                    step.save_download(&Value::known(format!("{folder}/{}", world::file_name(address))), taint);
                }
            }
        } else if self.name == "tee" && self.input.is_hole() && call.flag(&["a", "append"]).is_none() {
            call.values(Role::Write).for_each(|file| step.save_download(file, &self.input.taint));
        } else {
            call.values(Role::Read).for_each(|file| taint.absorb(&step.contents(file).taint));
        }
    }
}

impl Step<'_> {
    /// A path that is not known, such as `"$tmp"`, goes by how it is written.
    fn identify(&self, file: &Value) -> Option<String> {
        match self.absolute(file) {
            Some(path) => Some(self.world.place(&path).real).filter(|path| !path.starts_with("/dev/") && !file.is("-")),
            None => Some(file.written.as_deref()?.replace(['"', '{', '}'], "")),
        }
    }

    pub fn save_download(&self, file: &Value, source: &Taint) {
        if !source.downloads.is_empty()
            && let Some(file) = self.identify(file)
        {
            self.world.downloads.borrow_mut().insert(file, source.clone());
        }
    }

    pub fn forget_download(&self, replaced: &Value) {
        if !self.world.downloads.borrow().is_empty()
            && let Some(file) = self.identify(replaced)
        {
            self.world.downloads.borrow_mut().remove(&file);
        }
    }

    /// Unknown text, with the addresses that this command line has filled the file from.
    pub fn contents(&self, file: &Value) -> Value {
        let saved = self.world.downloads.borrow();
        let source = if saved.is_empty() { None } else { self.identify(file).and_then(|file| saved.get(&file)) };
        Value { taint: source.cloned().unwrap_or_default(), ..Value::unknown() }
    }

    /// The file is run as shell text.
    pub fn run_file(&mut self, file: &Value) {
        let code = self.contents(file);
        self.part.runs_downloads_in(&code);
    }
}
