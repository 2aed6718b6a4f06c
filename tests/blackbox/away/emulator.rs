//! The happy path against npm's `telegram-test-api`, which was written with no knowledge of cube.

use std::process::Command;

use super::bot_api::{TOKEN, USER, message};
use super::start_pairing;
use crate::support::*;

/// Takes the package's folder, and prints the port that it serves on.
const SERVE: &str = "const s = new (require(process.argv[1]))({ host: '127.0.0.1', storeTimeout: 600 }); \
    s.config.port = 0; s.start().then(() => console.log(String(s.server.address().port)))";

struct Emulator {
    url: String,
    _node: Running,
}

impl Emulator {
    fn start(sandbox: &Sandbox) -> Self {
        let program = Command::new("node").args(["--print", "process.execPath"]).output().expect("node is missing");
        let mut node = sandbox.command(String::from_utf8_lossy(&program.stdout).trim());
        let node = Running::start(node.args(["--eval", SERVE]).arg(npm_package("telegram-test-api", "4.2.1")), "");
        let port: u16 = eventually_some("the emulator listens", || node.stdout().strip_suffix('\n')?.parse().ok());
        Self { url: format!("http://127.0.0.1:{port}"), _node: node }
    }

    fn post(&self, route: &str, body: Value) -> Value {
        let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
        client.post(format!("{}/{route}", self.url)).send_json(body).unwrap().body_mut().read_json().unwrap()
    }

    fn say(&self, text: &str) {
        let mut message = message(0, USER, text);
        // The emulator dates the bot's messages in milliseconds, so no true date could come after one.
        message["date"].take();
        message["botToken"] = TOKEN.into();
        self.post("sendMessage", message);
    }

    /// The emulator's record of the bot's message with this text.
    #[track_caller]
    fn wait_for(&self, text: &str) -> Value {
        eventually_some(&format!("the emulator has {text:?}"), || {
            let history = self.post("getUpdatesHistory", json!({"token": TOKEN}));
            let shows = |entry: &&Value| entry["message"]["text"].as_str().is_some_and(|shown| shown.contains(text));
            history["result"].as_array()?.iter().find(shows).cloned()
        })
    }

    fn press_first_button(&self, entry: &Value) {
        let data = &entry["message"]["reply_markup"]["inline_keyboard"][0][0]["callback_data"];
        let on = message(entry["messageId"].as_i64().unwrap(), USER, "");
        self.post("sendCallback", json!({"botToken": TOKEN, "from": {"id": USER}, "message": on, "data": data}));
    }
}

#[test]
fn pairing_replying_approving_and_continuing_work() {
    let api = ScriptedApi::start();
    api.script("make files", [Step::bash("touch refused"), Step::bash("touch made"), Step::text("Made one.")]);
    api.script("Continue.", [Step::text("Nothing is left to do.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let phone = Emulator::start(&sandbox);
    sandbox.configure(&format!("[telegram]\napi_url = \"{}\"", phone.url));
    let (setup, code) = start_pairing(&sandbox);
    phone.say(&code);
    setup.finish().success();
    sandbox.open_claude("maker");
    sandbox.send("maker", "make files");

    phone.wait_for("touch refused");
    phone.say("no: not that one");
    assert!(api.wait_for_result("touch refused").text.contains("not that one"));
    phone.press_first_button(&phone.wait_for("touch made"));
    assert_eq!(phone.wait_for("Approved here")["message"]["reply_markup"]["inline_keyboard"], json!([]));
    phone.press_first_button(&phone.wait_for("maker has finished"));
    phone.wait_for("Nothing is left to do.");
    assert!(sandbox.path("made").exists() && !sandbox.path("refused").exists());
}
