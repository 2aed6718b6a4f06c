//! The roles of a client's arguments: where its request goes, and whether it changes anything there.

use super::{CommandAnalyser, Reading};
use crate::call::Class;
use crate::shell::programs::vocabulary::Role;
use crate::shell::value::Value;

impl CommandAnalyser<'_, '_> {
    pub fn check_address(&mut self, value: &Value) {
        match value.text.get(..5).filter(|scheme| scheme.eq_ignore_ascii_case("file:")) {
            Some(scheme) => self.step.read(&value.with_text(&value.text[scheme.len()..]), &Reading::default()),
            None => self.step.mention(value, false),
        }
    }

    /// A file for a program that also takes `scheme:…` for an address, or `|command` for a command.
    pub fn read_file_or_address(&mut self, value: &Value, reading: &Reading) {
        self.step.read(value, reading);
        let first_name = value.text.split('/').next().unwrap_or_default();
        // Each line of a playlist is such a name too.
        let is_playlist = [".m3u", ".pls"].iter().any(|ending| value.text.to_lowercase().ends_with(ending));
        if is_playlist || first_name.contains(':') || value.text.starts_with(['|', '@']) || value.is_open() {
            self.refuse(value);
        }
    }

    pub fn check_host(&mut self, role: Role, value: &Value) {
        if role != Role::Local {
            if !stays_close(role, value) {
                self.step.mention(value, false);
                self.step.part.raise(Class::Read, format!("{} may lead to another host, or to code", value.shown()));
            }
        } else if value.is_open() || names_a_host(&value.text) {
            self.step.part.raise(Class::Read, format!("may talk to another host ({})", value.shown()));
        } else {
            self.step.mention(value, !self.only_reads());
        }
    }

    pub fn check_method(&mut self, method: &Value) {
        let call = self.call;
        let discards = match method.text.to_uppercase().as_str() {
            "GET" | "HEAD" => return,
            "DELETE" => true,
            _ => call.values(Role::Field).any(|field| field.is("force=true")),
        };
        let class = if discards { Class::Delete } else { Class::Update };
        self.step.part.raise(class, format!("sends a {} request", method.shown()));
        let branches = call.values(Role::Local).filter_map(|path| path.text.split_once("/git/refs/"));
        branches.filter(|_| discards).for_each(|(_, branch)| self.check_branch(&Value::known(branch)));
    }

    /// A field makes a request a POST, unless the method is given. `name=@file` sends a file.
    pub fn check_field(&mut self, field: &Value) {
        if self.call.values(Role::Method).next().is_none() || field.is_open() || field.text.contains("=@") {
            self.step.mention(field, false);
            self.step.part.raise(Class::Update, format!("`{}` sends data", self.title()));
        }
    }

    pub fn check_graphql(&mut self, query: &Value) {
        if query.is_open() || query.text.contains("mutation") || query.text.contains("=@") {
            self.step.mention(query, false);
            self.step.part.raise(Class::Update, "may send a mutation");
        }
    }
}

/// Whether an argument keeps a client with the host, the registry or the request that it uses anyway.
fn stays_close(role: Role, value: &Value) -> bool {
    let text = value.text.to_lowercase();
    !value.is_open()
        && match role {
            Role::Host => {
                matches!(text.as_str(), "localhost" | "127.0.0.1" | "::1")
                    || text.starts_with('/') && !text.contains(',')
            }
            Role::Header => text.starts_with("accept:") || text.starts_with("x-github-api-version:"),
            Role::Repository => {
                let path = text.trim_start_matches("https://");
                path.starts_with("github.com/")
                    || !path.contains([':', '@'])
                        && path.split_once('/').is_none_or(|(first, rest)| !first.contains('.') && !rest.contains('/'))
            }
            _ => {
                !text.contains([':', '%'])
                    && !text.starts_with(['.', '/'])
                    && !text.ends_with(".rb")
                    && (text.starts_with('@') || !text.contains('/'))
            }
        }
}

fn names_a_host(text: &str) -> bool {
    text.contains("://")
        || text.split('/').next().is_some_and(|start| start.contains([':', '@']))
        // A PostgreSQL connection string, in which `hostaddr` and `service` lead elsewhere too.
        || ["host", "service"].iter().any(|key| text.contains(key)) && text.contains('=')
}
