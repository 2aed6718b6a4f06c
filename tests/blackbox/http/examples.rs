//! Other people's clients: the manual's curl and Python, and schemathesis.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Client, example};
use crate::support::Sandbox;

const REQUIREMENTS: &str = include_str!("requirements.txt");
const SIGNER: &str = include_str!("sign_answers.py");

/// These tools take their time, and each is bounded by its work.
#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{:?} failed:\n{stdout}{stderr}", command.get_program());
    stdout
}

/// A program of the virtual environment, which is made on first use.
fn python_tool(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let installed = folder.join("installed.txt");
    if fs::read_to_string(&installed).unwrap_or_default() != REQUIREMENTS {
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder));
        run(Command::new(folder.join("bin/pip")).args(["install", "--quiet"]).args(REQUIREMENTS.lines()));
        fs::write(installed, REQUIREMENTS).unwrap();
    }
    folder.join("bin").join(name)
}

/// The manual gives what a line prints in a comment at its end.
fn promised(code: &str) -> String {
    let comments: String = code.lines().filter_map(|line| Some(format!("{}\n", line.split_once("  # ")?.1))).collect();
    assert!(!comments.is_empty());
    comments
}

#[test]
fn the_manuals_examples_print_what_it_says() {
    let sandbox = Sandbox::new();
    let _client = Client::start(&sandbox, "");
    let (bash, python) = (example("bash"), example("python"));
    assert_eq!(run(sandbox.command("bash").args(["-euo", "pipefail", "-c", &bash])), promised(&bash));
    assert_eq!(run(sandbox.command(python_tool("python")).args(["-c", &python])), promised(&python));
}

#[test]
fn the_python_passes_ruff_and_mypy() {
    let sandbox = Sandbox::new();
    let files = [sandbox.write("example.py", example("python")), sandbox.write("sign_answers.py", SIGNER)];
    run(sandbox.command(python_tool("ruff")).arg("check").args(&files));
    run(sandbox.command(python_tool("ruff")).args(["format", "--diff"]).args(&files));
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mypy");
    run(sandbox.command(python_tool("mypy")).args(["--strict", "--cache-dir"]).arg(cache).args(&files));
}

#[test]
fn schemathesis_finds_no_server_error_and_no_undescribed_reply() {
    let sandbox = Sandbox::new();
    // The short life of a request ends any wait for it.
    let client = Client::start(&sandbox, "requests_per_minute = 0\n[permissions]\nttl_seconds = 1\n");
    let mut schemathesis = sandbox.command(python_tool("schemathesis"));
    schemathesis
        .env("SCHEMATHESIS_HOOKS", sandbox.write("sign_answers.py", SIGNER))
        .env("ANSWER_KEY", &client.key)
        .args(["run", &format!("http://{}/openapi.json", client.address)])
        .args(["--header", &format!("Authorization: Bearer {}", client.token)])
        .args(["--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"])
        .args(["--checks", "content_type_conformance,unsupported_method"])
        // The stream never ends.
        .args(["--exclude-path", "/api/hooks/stream", "--phases", "examples,coverage,fuzzing"])
        .args(["--seed", "1", "--max-examples", "40", "--suppress-health-check", "all", "--request-timeout", "60"]);
    let report = run(&mut schemathesis);
    assert!(report.contains("Tested: 8"), "{report}");
    assert!(sandbox.paths.state.join("http-signatures.json").exists(), "no answer got past the guard:\n{report}");
    assert!(sandbox.audit().len() > 10 && !sandbox.log().contains("panic"));
}
