//! Remakes `screenshots/` from the running program, with real Claude Code playing scripts: `make screenshots`.

mod picture;
#[allow(dead_code, unused_imports, reason = "the black-box tests use the rest")]
#[path = "../blackbox/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use support::*;

const CART: &str = "\
use crate::Item;

/// The price of a cart, in cents.
pub fn total(items: &[Item], percent_off: u64) -> u64 {
    let sum: u64 = items.iter().map(|item| item.cents).sum();
    sum - sum / 100 * percent_off
}

pub fn is_empty(items: &[Item]) -> bool {
    items.is_empty()
}
";
const FAULT: &str = "    sum - sum / 100 * percent_off";
const MEND: &str = "    // Multiply first: dividing first drops the cents.\n    let discount = sum * percent_off.min(100) / 100;\n    sum - discount";

fn main() {
    let api = ScriptedApi::start();
    let sandbox = shop(&api);
    let start = |name, prompt, steps: Vec<Step>| {
        api.script(prompt, steps);
        sandbox.cube(&["new", "--detach", "--name", name, "--prompt", prompt]).success();
    };
    let say_and_run = |text, command| Step::text(text).and_tool("Bash", json!({"command": command}));

    let release = vec![
        Step::bash("git log --oneline -5"),
        Step::bash("git tag v1.4.0"),
        // The project has no remote, so this could do nothing even if it ran.
        Step::bash("git push --force origin main"),
        Step::text("I tagged v1.4.0. The force-push was blocked, so I have left main as it is."),
    ];
    start("release", "Tag the release and push it", release);
    sandbox.approve(&sandbox.wait_for_request("git tag"));
    sandbox.wait_for_state("release", "done");

    let thinking = Step::text("Here is the outline.").after(Duration::from_secs(600));
    let docs = vec![Step::bash("apidoc render --out docs/api"), Step::bash("grep -rn 'pub fn' src | wc -l"), thinking];
    start("docs", "Write the API reference", docs);
    sandbox.approve(&sandbox.wait_for_request("apidoc"));
    api.wait_for_result("pub fn");

    let cart = sandbox.path("src/cart.rs");
    let checkout = vec![
        say_and_run("I'll look for the discount.", "grep -rn percent_off src"),
        Step::tool("Read", json!({"file_path": cart})),
        Step::text("`total` divides before it multiplies, so the cents of the sum get no discount.")
            .and_tool("Edit", json!({"file_path": cart, "old_string": FAULT, "new_string": MEND})),
        say_and_run("The cached totals were made by the old code, so they must go.", "rm -r cache/totals"),
        Step::text("Discounts are now exact to the cent."),
    ];
    start("checkout", "Discounts are a few cents off. Find out why and fix it", checkout);

    let terminal = Terminal::run(&sandbox.cube_command(&[]), 132, 34);
    terminal.wait_for("checkout");
    terminal.press("C-Space 2");
    terminal.enter_overlay("UPDATE");
    shoot(&terminal, "overlay", "allow similar");
    terminal.press("a");
    terminal.wait_until_answerable("Would remove");
    shoot(&terminal, "main", "they must go");
    terminal.answer("Would remove", "a");
    terminal.wait_for("exact to the cent");

    terminal.press("C-Space u");
    terminal.wait_for("@ Call");
    shoot(&terminal, "undo", "go back to before this");
    terminal.press("q");

    terminal.press("C-Space g");
    terminal.wait_for("c comment");
    terminal.press("/");
    terminal.type_line("let discount");
    terminal.press("c");
    terminal.type_line("Add a test for a discount of more than 100 percent.");
    shoot(&terminal, "review", "1 comment to send");
    terminal.press("q");
    terminal.wait_until_gone("1 comment to send");

    terminal.press("C-Space ?");
    shoot(&terminal, "help", "zoom the pane");
    terminal.press("q C-Space $");
    shoot(&terminal, "costs", "Costs");
    terminal.press("Esc C-Space N");
    terminal.type_text("\tsearch\tAdd fuzzy search to the catalogue\tsearch");
    shoot(&terminal, "new-session", "catalogue");

    terminal.press("Esc C-Space %");
    terminal.type_line("git --no-pager diff");
    terminal.wait_for("@@");
    terminal.press("C-Space \"");
    terminal.type_line("cube check 'ls src && rm -r cache'");
    shoot(&terminal, "splits", "rm -r cache");

    terminal.press("C-Space a");
    shoot(&terminal, "audit", "git log --oneline");
    terminal.click(terminal.wait_for("git push --force"));
    terminal.press("Enter");
    terminal.wait_until_gone("git log --oneline");
    shoot(&terminal, "audit-detail", "git push --force");
    drop((terminal, sandbox));
    shoot_a_busy_day(&api);
    #[cfg(target_os = "linux")]
    shoot_three_hosts(&api);
}

/// A request from another host, while a third is out of reach.
#[cfg(target_os = "linux")]
fn shoot_three_hosts(api: &ScriptedApi) {
    let [desk, cloud] = [(); 2].map(|()| Sandbox::new().with_claude(api));
    let servers = [&desk, &cloud].map(Sshd::start);
    let wire = Wire::to(servers[1].port);
    let here = Sandbox::new().with_claude(api).with_env("COLORTERM", "truecolor");
    servers[0].add_to(&here, "desk", servers[0].port);
    servers[1].add_to(&here, "cloud", wire.port);
    let work = || Step::text("Done.").after(Duration::from_secs(600));
    for (host, project, name, step, state) in [
        (&here, "site", "landing", work(), "working"),
        (&cloud, "models", "training", work(), "working"),
        (&desk, "api", "quotas", work(), "working"),
        (
            &desk,
            "api",
            "login",
            Step::text("The old sessions must go.").and_tool("Bash", json!({"command": "rm -r sessions"})),
            "needs you",
        ),
    ] {
        host.shell(&format!(
            "git init -qb main ~/{project}; mkdir -p ~/{project}/sessions; echo 1 > ~/{project}/sessions/a"
        ));
        let (folder, prompt) = (host.path(format!("~/{project}")), format!("Take up the {name} task"));
        host.trust_in_claude(&folder);
        api.script(&prompt, [step]);
        host.cube(&["new", "--detach", "--cwd", folder.to_str().unwrap(), "--name", name, "--prompt", &prompt])
            .success();
        host.wait_for_state(name, state);
    }
    here.wait_for_state("cloud:training", "working");
    wire.set_down(true);

    let terminal = Terminal::run(here.cube_command(&[]).current_dir(here.path("~/site")), 132, 34);
    terminal.wait_for("rm -r sessions");
    terminal.press("C-Space Space");
    shoot(&terminal, "hosts", "The old sessions must go.");
}

/// Ten sessions in three projects, in a large terminal and a small one.
fn shoot_a_busy_day(api: &ScriptedApi) {
    let sandbox = Sandbox::new().with_claude(api).with_env("COLORTERM", "truecolor");
    let option = |label, description| json!({"label": label, "description": description});
    let options = [
        option("Cards", "Through the gateway that the shop already uses"),
        option("Invoice", "To be paid within 30 days"),
        option("Wallets", "Apple Pay and Google Pay"),
    ];
    let question = json!({"question": "Which ways to pay should the checkout offer?", "header": "Payment", "multiSelect": true, "options": options});
    let ask = Step::tool("AskUserQuestion", json!({"questions": [question]}));
    let work = || Step::text("Done.").after(Duration::from_secs(600));
    let sessions = [
        ("shop", "checkout", ask, "needs you"),
        ("shop", "discounts", Step::text("Discounts are now exact to the cent. Shall I commit that?"), "done"),
        ("shop", "search", work(), "working"),
        ("shop", "release", Step::bash("git tag v1.4.0"), "needs you"),
        ("api", "login", Step::text("The login test passes again: the clock was not frozen."), "done"),
        ("api", "quotas", work(), "working"),
        ("api", "openapi", work(), "working"),
        ("site", "landing", Step::text("The landing page has its new header."), "done"),
        ("site", "blog", work(), "working"),
        ("site", "i18n", work(), "working"),
    ];
    for project in ["shop", "api", "site"] {
        sandbox.shell(&format!("git init -qb main ~/{project}; git -C ~/{project} commit -q --allow-empty -m Start"));
        sandbox.trust_in_claude(&sandbox.path(format!("~/{project}")));
    }
    for (project, name, step, state) in sessions {
        let prompt = format!("Carry on with the {name} task");
        api.script(&prompt, [step]);
        let folder = sandbox.path(format!("~/{project}"));
        sandbox
            .cube(&["new", "--detach", "--cwd", folder.to_str().unwrap(), "--worktree", name, "--prompt", &prompt])
            .success();
        sandbox.wait_for_state(name, state);
    }

    let terminal = Terminal::run(sandbox.cube_command(&[]).current_dir(sandbox.path("~/api")), 200, 50);
    shoot(&terminal, "workspaces", "go there");
    terminal.resize(80, 24);
    terminal.press("C-q");
    terminal.wait_for("1-9 answer");
    terminal.press("1 3");
    shoot(&terminal, "question", "[x] Wallets");
    terminal.press("Esc Esc");
    shoot(&terminal, "small", "Ctrl-q answer");
    let inbox = Terminal::run(&sandbox.cube_command(&["inbox"]), 80, 24);
    inbox.wait_for("1-9 answer");
    inbox.press("j j");
    shoot(&inbox, "inbox", "r reply");
}

fn shop(api: &ScriptedApi) -> Sandbox {
    let sandbox = Sandbox::new().with_claude(api).with_env("COLORTERM", "truecolor");
    #[cfg(feature = "model")]
    let sandbox = sandbox.with_config("[model]").with_model_fetched();
    // A program that cube does not know, so that the model is loaded.
    sandbox.script("apidoc", "echo 14 pages");
    sandbox.write("src/cart.rs", CART);
    sandbox.write(".gitignore", "/cache\n");
    (0..48).for_each(|cart| {
        drop(sandbox.write(format!("cache/totals/{cart}.json"), "{\"item\": \"tea\", \"cents\": 450}\n".repeat(300)))
    });
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "--quiet", "--message", "Add the cart"]);
    sandbox
}

fn shoot(terminal: &Terminal, name: &str, once_showing: &str) {
    terminal.wait_for(once_showing);
    // For what is still being drawn.
    thread::sleep(Duration::from_secs(1));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("screenshots");
    fs::create_dir_all(&folder).unwrap();
    let file = folder.join(name).with_extension("png");
    Running::start(Command::new("rsvg-convert").arg("--output").arg(&file), terminal.inspect(picture::svg))
        .finish()
        .success();
    println!("{}", file.display());
}
