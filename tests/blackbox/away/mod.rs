//! While the user is away: the judge, policies, Telegram and stops, against the real server.

mod bot_api;
mod commands;
mod emulator;
mod faults;
#[cfg(target_os = "linux")]
mod hosts;
mod judge;
mod neighbours;
mod pairing;
mod policies;
mod proxies;
mod real_claude;
mod replies;
mod requests;
mod secrets;
mod stops;

use self::bot_api::{BotApi, TOKEN};
use crate::support::*;

const JUDGE_KEY: &str = "a-made-up-key-for-the-judge";

/// Starts `cube telegram setup`, and returns it with the code that it shows.
fn start_pairing(sandbox: &Sandbox) -> (Running, String) {
    let setup = Running::start(&mut sandbox.cube_command(&["telegram", "setup"]), format!("{TOKEN}\n"));
    let code = eventually_some("a code is shown", || {
        Some(setup.stdout().split_once("code: ")?.1.split_once('\n')?.0.to_owned())
    });
    (setup, code)
}

impl Sandbox {
    /// Pairs a new bot and starts the server. `settings` begin inside the `[telegram]` table.
    fn with_phone(self, settings: &str) -> (Self, BotApi) {
        let phone = BotApi::start();
        self.configure(&phone_settings(&phone, settings));
        let (setup, code) = start_pairing(&self);
        phone.say(&format!("/start {code}"));
        setup.finish().success();
        self.start();
        phone.wait_for_listener();
        (self, phone)
    }

    /// Returns once the server has the new settings.
    fn reconfigure(&self, settings: &str) {
        self.configure(settings);
        self.cube(&["policy", "add", "anything, so that the server reads its settings now"]).success();
    }

    fn with_judge_key(self) -> Self {
        self.cube_with_input(&["judge", "key"], JUDGE_KEY).success();
        self
    }

    /// A pane that the server takes for Claude Code, and that shows what it is sent.
    fn agent(&self, name: &str) -> Session<'_> {
        // cube types only once bracketed paste is on, as that is how Claude Code shows that it is ready.
        std::fs::create_dir(self.bin.join(name)).unwrap();
        let stand_in = self.script(&format!("{name}/claude"), "printf '\\033[?2004h'; exec cat");
        self.open_pane(name, &[stand_in.to_str().unwrap()]);
        let agent = self.pane_session(name);
        agent.event("SessionStart", json!({"source": "startup"})).reply();
        agent
    }
}

impl Session<'_> {
    fn prompt(&self, text: &str) {
        self.event("UserPromptSubmit", json!({"prompt": text})).reply();
    }

    fn stop(&self, last_message: &str) {
        self.event("Stop", json!({"last_assistant_message": last_message, "background_tasks": []})).reply();
    }
}

fn phone_settings(phone: &BotApi, more: &str) -> String {
    format!("[telegram]\napi_url = \"{}\"\n{more}", phone.url)
}

/// The judge outwaits any test, so that one may hold its reply back.
fn judge_settings(api: &ScriptedApi) -> String {
    format!("[judge]\nenabled = true\ntimeout_seconds = 300\napi_url = \"{}\"\n", api.url)
}

fn opinion(decision: &str, confidence: f64) -> Step {
    Step::text(&json!({"reason": "as it was scripted", "decision": decision, "confidence": confidence}).to_string())
}

/// Holds a scripted reply back until the test lets it go.
#[derive(Clone, Default)]
struct Latch(std::sync::Arc<std::sync::OnceLock<()>>);

impl Latch {
    fn wait(&self) {
        self.0.wait();
    }

    fn open(&self) {
        _ = self.0.set(());
    }
}
