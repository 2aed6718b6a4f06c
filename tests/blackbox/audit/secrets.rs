//! No secret is stored, and one that an earlier release stored is neither shown nor found.

use std::fs;
use std::os::unix::fs::symlink;

use rusqlite::Connection;

use super::*;

const SECRET: &str = "marmalade";

fn is_in_a_file(folder: &std::path::Path) -> bool {
    fs::read_dir(folder).unwrap().flatten().any(|entry| match fs::read(entry.path()) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).contains(SECRET),
        Err(_) => is_in_a_file(&entry.path()),
    })
}

#[test]
fn no_way_of_writing_a_secret_file_or_passing_a_password_reaches_the_database() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "");
    symlink(".env", sandbox.path("settings")).unwrap();
    let _server = sandbox.serve();
    let agent = sandbox.outside_session("one");
    let edit = json!({"old_string": "marmalade-old", "new_string": "SMTP_LOGIN=marmalade-new"});
    let calls = [
        ("Write", json!({"file_path": ".env", "content": "SMTP_LOGIN=marmalade\n"})),
        ("Write", json!({"file_path": sandbox.path("config/master.key"), "content": SECRET})),
        ("Edit", json!({"file_path": "settings", "old_string": SECRET, "new_string": "A=marmalade2"})),
        ("MultiEdit", json!({"file_path": ".env", "edits": [edit]})),
        ("NotebookEdit", json!({"notebook_path": "~/.secrets/keys.ipynb", "new_source": "login = 'marmalade'"})),
        ("Bash", json!({"command": "echo A=marmalade >> settings", "description": "Set A to marmalade"})),
        ("Bash", json!({"command": "cat > .env <<EOF\nSMTP_LOGIN=marmalade\nEOF"})),
        ("Bash", json!({"command": "printf '%s\\n' marmalade | tee config/master.key"})),
        ("Bash", json!({"command": "sed -i 's/old/marmalade/' .env"})),
        ("Bash", json!({"command": "sh -c \"echo 'A=x&marmalade' > .env\""})),
        ("Bash", json!({"command": "./migrate --password 'a&marmalade'"})),
        ("Bash", json!({"command": "docker run -e DB_PASSWORD='a&marmalade' app"})),
        ("Bash", json!({"command": "echo marmalade | sudo -S true"})),
        ("Bash", json!({"command": "gh secret set NAME --body marmalade"})),
    ];
    for (tool, input) in &calls {
        agent.tool(tool, input.clone()).reply();
    }
    let rows = sandbox.audit();
    assert_eq!(rows.len(), calls.len());
    for row in &rows {
        assert!(!row.to_string().contains(SECRET), "{row}");
    }
    assert_eq!(rows.last().unwrap()["input"]["content"], "SMTP_LOGIN=‹masked›\n");
    assert!(!is_in_a_file(&sandbox.paths.data));
}

#[test]
fn a_secret_that_is_already_stored_is_not_shown_found_or_archived() {
    let sandbox = with_history();
    let earlier_release = Connection::open(database(&sandbox)).unwrap();
    let sql = "UPDATE calls SET tool = ?1, command = ?2, input = ?3, rule = ?4,
               parts = json_replace(parts, '$[0].text', ?2) WHERE id = ?5";
    let commands = ["echo SMTP_LOGIN=marmalade >> .env", "gh secret set NAME --body marmalade"];
    for (id, command) in [(1, commands[0]), (2, commands[1]), (123, commands[0])] {
        let input = json!({"command": command}).to_string();
        earlier_release.execute(sql, ("Bash", command, input, None::<&str>, id)).unwrap();
    }
    for (id, path, rule) in [(3, "/home/dev/app/.env", None), (4, "/home/dev/app/a-link-once", Some("secrets"))] {
        let input = json!({"file_path": path, "content": "SMTP_LOGIN=marmalade"}).to_string();
        earlier_release.execute(sql, ("Write", path, input, rule, id)).unwrap();
    }
    earlier_release.execute("INSERT INTO stale VALUES (1), (2)", []).unwrap();
    drop(earlier_release);

    for format in [&[][..], &["--json"], &["--csv"]] {
        let shown = sandbox.cube(&[&["audit", "--limit", "0"], format].concat()).success();
        assert!(shown.contains("gh secret set") && !shown.contains(SECRET), "{shown}");
    }
    let found = |search: &str| sandbox.cube(&["audit", "--json", "--search", search]).json_lines().len();
    assert_eq!([found("smtp_login"), found("marm"), found("SMTP_LOGIN=m")], [2, 0, 0]);

    sandbox.configure("[audit]\nretention_records = 3\n");
    sandbox.start();
    eventually_equal(|| sandbox.audit().len(), 3);
    assert!(!is_in_a_file(&sandbox.paths.data.join("audit.db.archive")));
    let terminal = sandbox.attach();
    terminal.press("C-Space a");
    terminal.wait_for("SMTP_LOGIN=‹masked›");
}

#[test]
fn letting_a_write_to_a_secret_file_through_covers_no_other_content() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - { name: Keep it, action: deny, changes: .env }\n");
    let agent = sandbox.pane_session("one");
    let decision = |content: &str| {
        let input = json!({"file_path": sandbox.path(".env"), "content": content});
        agent.tool("Write", input).reply().decision().to_owned()
    };
    assert_eq!(decision("API_KEY=one"), "deny");
    let terminal = sandbox.attach();
    super::let_newest_call_through(&terminal);
    let tries = ["API_KEY=two", "API_KEY=‹masked›", "API_KEY=one", "API_KEY=one"];
    assert_eq!(tries.map(decision), ["deny", "deny", "allow", "deny"]);
}
