//! The roles of a client's arguments: where its request goes, and whether it changes anything there.

use super::{Access, CommandAnalyser, Invocation, Reading, Step, git};
use crate::call::Class;
use crate::shell::programs::vocabulary::Role;
use crate::shell::value::Value;

const FILE_SCHEME: &str = "file:";

pub fn check_address(step: &mut Step, address: &Value) {
    match address.text.split_at_checked(FILE_SCHEME.len()) {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case(FILE_SCHEME) => {
            step.read(&address.with_text(path), &Reading::default());
        }
        _ => step.mention(address, Access::OnlyReads),
    }
}

/// Reads a file for a program that also takes `scheme:…` for an address, or `|command` for a command.
pub fn read_file_or_address(command: &mut CommandAnalyser, value: &Value, reading: &Reading) {
    command.step.read(value, reading);
    let first_name = value.text.split('/').next().unwrap_or_default();
    let is_no_file = first_name.contains(':') || value.text.starts_with(['|', '@']);
    // Each line of a playlist is such a name too.
    let lowercase = value.text.to_lowercase();
    let is_playlist = lowercase.ends_with(".m3u") || lowercase.ends_with(".pls");
    if is_no_file || is_playlist || value.is_open() {
        command.refuse(value);
    }
}

/// Checks an argument that is a name or a path, unless it spells out another host.
pub fn check_local(command: &mut CommandAnalyser, value: &Value) {
    if value.is_open() || names_a_host(&value.text) {
        command.step.part.raise(Class::Read, format!("may talk to another host ({})", value.shown()));
    } else {
        command.mention(value);
    }
}

pub fn names_a_host(text: &str) -> bool {
    let first_name = text.split('/').next().unwrap_or_default();
    // In a PostgreSQL connection string, `hostaddr` and `service` lead elsewhere too.
    let is_connection_string = text.contains('=') && (text.contains("host") || text.contains("service"));
    text.contains("://") || first_name.contains([':', '@']) || is_connection_string
}

/// Checks that an argument keeps a client with the host, the registry or the request that it uses anyway.
/// `stays_close` is given the text in lower case.
pub fn check_stays_close(step: &mut Step, value: &Value, stays_close: fn(&str) -> bool) {
    if value.is_open() || !stays_close(&value.text.to_lowercase()) {
        step.mention(value, Access::OnlyReads);
        step.part.raise(Class::Read, format!("{} may lead to another host, or to code", value.shown()));
    }
}

pub fn is_this_machine(host: &str) -> bool {
    let is_one_socket = host.starts_with('/') && !host.contains(',');
    matches!(host, "localhost" | "127.0.0.1" | "::1") || is_one_socket
}

pub fn is_harmless_header(header: &str) -> bool {
    header.starts_with("accept:") || header.starts_with("x-github-api-version:")
}

/// Whether the text is an address on GitHub, or a short name such as `owner/repository`.
pub fn is_on_github(repository: &str) -> bool {
    let path = repository.trim_start_matches("https://");
    if path.starts_with("github.com/") {
        return true;
    }
    let starts_with_host = path.split_once('/').is_some_and(|(first, rest)| first.contains('.') || rest.contains('/'));
    !path.contains([':', '@']) && !starts_with_host
}

/// Whether the text is a package's plain name, and not an address, a file or a repository.
pub fn is_in_usual_registry(package: &str) -> bool {
    let is_address = package.contains([':', '%']);
    let is_file = package.starts_with(['.', '/']) || package.ends_with(".rb");
    let is_repository = package.contains('/') && !package.starts_with('@');
    !is_address && !is_file && !is_repository
}

pub fn check_method(step: &mut Step, call: &Invocation, method: &Value) {
    let discards = match method.text.to_uppercase().as_str() {
        "GET" | "HEAD" => return,
        "DELETE" => true,
        _ => call.values(Role::Field).any(|field| field.is("force=true")),
    };
    let class = if discards { Class::Delete } else { Class::Update };
    step.part.raise(class, format!("sends a {} request", method.shown()));
    if !discards {
        return;
    }
    for path in call.values(Role::Local) {
        if let Some((_, branch)) = path.text.split_once("/git/refs/") {
            git::check_deleted_branch(step, branch);
        }
    }
}

/// A field makes a request a POST, unless the method is given. `name=@file` sends a file.
pub fn check_field(command: &mut CommandAnalyser, field: &Value) {
    let may_send_file = field.is_open() || field.text.contains("=@");
    if !command.call.has_role(Role::Method) || may_send_file {
        command.step.mention(field, Access::OnlyReads);
        let reason = format!("`{}` sends data", command.title());
        command.step.part.raise(Class::Update, reason);
    }
}

pub fn check_graphql(step: &mut Step, query: &Value) {
    let is_hidden = query.is_open() || query.text.contains("=@");
    if is_hidden || query.text.contains("mutation") {
        step.mention(query, Access::OnlyReads);
        step.part.raise(Class::Update, "may send a mutation");
    }
}
