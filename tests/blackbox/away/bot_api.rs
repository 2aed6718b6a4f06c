//! A Bot API on loopback that keeps Telegram's limits and can fail on cue, with the user's side of the chat.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Value, eventually, eventually_some, json};

pub const TOKEN: &str = "123456789:made-up-token-for-the-TESTS-of-cube";
/// Past 32 bits, as real ones are.
pub const USER: i64 = 5_000_000_001;
pub const STRANGER: i64 = 5_000_000_002;

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    Status(u16, &'static str),
    /// 429, with so many seconds to wait.
    Flood(u64),
    /// The connection drops before the call is made.
    Drop,
    /// The call is made, and the connection drops before the answer.
    DropAnswer,
}

/// A message of the bot's, as last edited.
#[derive(Debug, Clone)]
pub struct Sent {
    pub id: i64,
    pub date: i64,
    pub text: String,
    /// Labels, and callback data.
    pub buttons: Vec<(String, String)>,
    pub parameters: Value,
}

#[derive(Default)]
pub struct State {
    pub sent: Vec<Sent>,
    /// The bodies of `sendDocument`.
    pub files: Vec<String>,
    pub calls: Vec<(String, Instant)>,
    /// While set, polls get nothing.
    pub withholding: bool,
    toasts: Vec<(String, String)>,
    faults: Vec<(&'static str, Fault)>,
    /// Those that no poll has confirmed yet.
    pub updates: Vec<Value>,
    last_id: i64,
    polls: u64,
    listening: bool,
}

type Shared = Arc<(Mutex<State>, Condvar)>;
type Refusal = (u16, &'static str);

pub struct BotApi {
    pub url: String,
    shared: Shared,
}

impl BotApi {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: Shared::default() };
        let shared = api.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || serve(stream, &shared));
            }
        });
        api
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    /// The next calls of the method fail so, in order. A poll that is being held is let go.
    pub fn fail(&self, method: &'static str, faults: &[Fault]) {
        self.state().faults.extend(faults.iter().map(|fault| (method, *fault)));
        self.shared.1.notify_all();
    }

    pub fn recover(&self) {
        self.state().faults.clear();
    }

    pub fn wait_for_listener(&self) {
        eventually("cube holds a poll open", || self.state().listening);
    }

    /// `update` is given the id that it, and any message in it, is to have.
    pub fn push(&self, update: impl FnOnce(i64) -> Value) -> i64 {
        let mut state = self.state();
        state.last_id += 1;
        let mut update = update(state.last_id);
        update["update_id"] = state.last_id.into();
        state.updates.push(update);
        self.shared.1.notify_all();
        state.last_id
    }

    pub fn say(&self, text: &str) {
        self.push(|id| json!({"message": message(id, USER, text)}));
    }

    /// A text that was sent at this date, and only now arrives.
    pub fn say_late(&self, date: i64, text: &str) {
        self.push(|id| {
            let mut message = message(id, USER, text);
            message["date"] = date.into();
            json!({"message": message})
        });
    }

    pub fn reply(&self, to: &Sent, text: &str) {
        self.push(|id| {
            let mut message = message(id, USER, text);
            message["reply_to_message"] = json!({"message_id": to.id});
            json!({"message": message})
        });
    }

    /// Does not wait for the press to be heard.
    pub fn press_as(&self, user: i64, on: &Sent, data: &str) -> i64 {
        let message = message(on.id, USER, "");
        self.push(|id| json!({"callback_query": {"id": id.to_string(), "from": {"id": user}, "message": message, "data": data}}))
    }

    /// Presses a button as the message had it, and returns what the phone then shows.
    #[track_caller]
    pub fn press(&self, on: &Sent, label: &str) -> String {
        self.wait_for_toast(self.press_as(USER, on, on.data(label)))
    }

    #[track_caller]
    pub fn wait_for_toast(&self, press: i64) -> String {
        let find = || self.state().toasts.iter().find(|(id, _)| *id == press.to_string()).cloned();
        eventually_some("the press is answered", find).1
    }

    pub fn all(&self, text: &str) -> Vec<Sent> {
        self.state().sent.iter().filter(|sent| sent.text.contains(text)).cloned().collect()
    }

    /// The newest message with the text.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Sent {
        eventually_some(&format!("the phone shows {text:?}"), || self.all(text).pop())
    }

    /// The message, once it has lost its buttons.
    #[track_caller]
    pub fn wait_until_closed(&self, card: &Sent) -> Sent {
        let find = || self.state().sent.iter().find(|sent| sent.id == card.id && sent.buttons.is_empty()).cloned();
        eventually_some("the buttons are gone", find)
    }

    /// Sends a text, and returns the first new message with `expected` in it.
    #[track_caller]
    pub fn ask(&self, text: &str, expected: &str) -> Sent {
        let known = self.all(expected).len();
        self.say(text);
        eventually_some(&format!("{text:?} is answered"), || self.all(expected).get(known).cloned())
    }
}

impl Drop for BotApi {
    fn drop(&mut self) {
        if thread::panicking()
            && let Ok(state) = self.shared.0.lock()
        {
            state.sent.iter().for_each(|sent| eprintln!("---- message {}\n{:.600}", sent.id, sent.text));
        }
    }
}

impl Sent {
    #[track_caller]
    pub fn data(&self, label: &str) -> &str {
        let button = self.buttons.iter().find(|(known, _)| known.ends_with(label));
        &button.unwrap_or_else(|| panic!("no button {label:?} in {self:?}")).1
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|(label, _)| label.as_str()).collect()
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub fn message(id: i64, user: i64, text: &str) -> Value {
    let from = json!({"id": user, "first_name": "Dev"});
    json!({"message_id": id, "date": now(), "from": from, "chat": {"id": user, "type": "private"}, "text": text})
}

/// By hand, as an HTTP library would not drop a connection on cue.
fn serve(mut stream: TcpStream, shared: &Shared) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())?;
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body).ok()?;
    let (bot, method) = head[0].split(' ').nth(1)?.rsplit_once('/')?;

    let mut state = shared.0.lock().ok()?;
    state.calls.push((method.into(), Instant::now()));
    let fault = state.faults.iter().position(|(failing, _)| *failing == method).map(|at| state.faults.remove(at).1);
    let parameters = serde_json::from_str(&body).unwrap_or(Value::String(body));
    let result = match fault {
        Some(Fault::Drop) => return None,
        Some(Fault::Status(status, description)) => Err((status, description)),
        Some(Fault::Flood(_)) => Err((429, "Too Many Requests")),
        _ if bot != format!("/bot{TOKEN}") => Err((401, "Unauthorized")),
        _ if method == "getUpdates" => poll(state, &shared.1, &parameters),
        _ => state.perform(method, parameters),
    };
    let (status, mut reply) = match result {
        Ok(result) => (200, json!({"ok": true, "result": result})),
        Err((status, description)) => (status, json!({"ok": false, "error_code": status, "description": description})),
    };
    match fault {
        Some(Fault::DropAnswer) => return None,
        Some(Fault::Flood(seconds)) => reply["parameters"] = json!({"retry_after": seconds}),
        _ => {}
    }
    let reply = reply.to_string();
    write!(
        stream,
        "HTTP/1.1 {status} As scripted\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reply}",
        reply.len()
    )
    .ok()
}

fn poll(mut state: MutexGuard<State>, changed: &Condvar, parameters: &Value) -> Result<Value, Refusal> {
    let wait = Duration::from_secs(parameters["timeout"].as_u64().unwrap_or(0));
    state.updates.retain(|update| update["update_id"].as_i64() >= parameters["offset"].as_i64());
    state.polls += 1;
    state.listening = !wait.is_zero();
    let this_poll = state.polls;
    changed.notify_all();
    let idle = |state: &mut State| {
        let must_fail = state.faults.iter().any(|(method, _)| *method == "getUpdates");
        state.polls == this_poll && !must_fail && (state.withholding || state.updates.is_empty())
    };
    let (mut state, _) = changed.wait_timeout_while(state, wait, idle).unwrap();
    if state.polls != this_poll {
        return Err((409, "Conflict: terminated by other getUpdates request"));
    }
    state.listening = false;
    Ok(if state.withholding { json!([]) } else { json!(state.updates) })
}

impl State {
    fn perform(&mut self, method: &str, parameters: Value) -> Result<Value, Refusal> {
        match method {
            "getMe" => return Ok(json!({"id": 123456789, "is_bot": true, "username": "cube_test_bot"})),
            "setMyCommands" => {}
            "sendDocument" => self.files.push(parameters.as_str().unwrap_or_default().into()),
            "answerCallbackQuery" => {
                let field = |name| parameters[name].as_str().unwrap_or_default().to_owned();
                self.toasts.push((field("callback_query_id"), field("text")));
            }
            "sendMessage" => {
                self.last_id += 1;
                let date = now();
                self.sent.push(checked(self.last_id, date, parameters)?);
                return Ok(json!({"message_id": self.last_id, "date": date}));
            }
            "editMessageText" | "editMessageReplyMarkup" => {
                let old = self.sent.iter_mut().find(|sent| parameters["message_id"] == sent.id);
                let old = old.ok_or((400, "Bad Request: message to edit not found"))?;
                let mut parameters = parameters;
                if method == "editMessageReplyMarkup" {
                    parameters["text"] = old.text.clone().into();
                }
                let new = checked(old.id, old.date, parameters)?;
                if (&new.text, &new.buttons) == (&old.text, &old.buttons) {
                    return Err((400, "Bad Request: message is not modified"));
                }
                *old = new;
            }
            _ => return Err((404, "Not Found")),
        }
        Ok(true.into())
    }
}

fn checked(id: i64, date: i64, parameters: Value) -> Result<Sent, Refusal> {
    let text = parameters["text"].as_str().unwrap_or_default().to_owned();
    let length = text.encode_utf16().count() as u64;
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let field = |button: &Value, name| button[name].as_str().unwrap_or_default().to_owned();
    let rows = items(&parameters["reply_markup"]["inline_keyboard"]);
    let buttons: Vec<_> =
        rows.iter().flat_map(items).map(|it| (field(&it, "text"), field(&it, "callback_data"))).collect();
    let end = |entity: &Value| entity["offset"].as_u64().unwrap_or(0) + entity["length"].as_u64().unwrap_or(0);
    let faults = [
        (parameters["chat_id"] != USER, "Bad Request: chat not found"),
        (!(1..=4096).contains(&length), "Bad Request: message is empty or too long"),
        (items(&parameters["entities"]).iter().any(|entity| end(entity) > length), "Bad Request: can't parse entities"),
        (buttons.iter().any(|(label, data)| label.is_empty() || data.len() > 64), "Bad Request: BUTTON_DATA_INVALID"),
    ];
    match faults.into_iter().find(|(broken, _)| *broken) {
        Some((_, description)) => Err((400, description)),
        None => Ok(Sent { id, date, text, buttons, parameters }),
    }
}
