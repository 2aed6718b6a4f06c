//! A model on loopback that gives prepared replies, in the protocols of Codex, Gemini CLI and OpenCode.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::*;

const INPUT_TOKENS: u64 = 1000;
const OUTPUT_TOKENS: u64 = 50;
pub const TOKENS_OF_A_REPLY: u64 = INPUT_TOKENS + OUTPUT_TOKENS;

#[derive(Debug, Clone)]
pub enum Reply {
    Text(&'static str),
    /// With a string as its input, it is a call of one of Codex's free-form tools.
    Call(&'static str, Value),
    Error,
}

#[derive(Default)]
struct State {
    replies: VecDeque<Reply>,
    /// The last request that carried a conversation on.
    heard: String,
}

pub struct Model {
    pub url: String,
    server: Arc<tiny_http::Server>,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let model = Self { url: format!("http://{}", server.server_addr()), server, state: Arc::default() };
        let (server, state) = (model.server.clone(), model.state.clone());
        thread::spawn(move || server.incoming_requests().for_each(|request| serve(request, &state)));
        model
    }

    /// Replaces what it has yet to say. After these it says "ok".
    pub fn will(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().replies = replies.into_iter().collect();
    }

    pub fn has_heard(&self, text: &str) -> bool {
        self.state.lock().unwrap().heard.contains(text)
    }

    pub fn replies_left(&self) -> usize {
        self.state.lock().unwrap().replies.len()
    }

    #[track_caller]
    pub fn hears(&self, text: &str) {
        eventually(&format!("the model hears {text:?}"), || self.has_heard(text));
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
        if thread::panicking() {
            let heard = &self.state.lock().unwrap().heard;
            eprintln!(
                "---- the model last heard\n{}",
                &heard[heard.ceil_char_boundary(heard.len().saturating_sub(1500))..]
            );
        }
    }
}

fn serve(mut request: tiny_http::Request, state: &Mutex<State>) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let (events, conversation): (fn(&Reply) -> Vec<Value>, _) = match request.url().split('?').next().unwrap() {
        path if path.ends_with("/responses") => (for_codex, &body["input"]),
        path if path.ends_with(":streamGenerateContent") => (for_gemini, &body["contents"]),
        path if path.ends_with("/chat/completions") => (for_opencode, &body["messages"]),
        _ => return respond(request, 404, "application/json", "{}"),
    };
    // An agent also asks for titles and the like.
    let is_aside =
        if body["input"].is_null() { body["tools"][0].is_null() } else { body["text"]["format"].is_object() };
    let mut state = state.lock().unwrap();
    let reply = if is_aside { None } else { state.replies.pop_front() };
    if !is_aside {
        state.heard = conversation.to_string();
    }
    drop(state);
    match reply.unwrap_or(Reply::Text("ok")) {
        Reply::Error => respond(request, 400, "application/json", r#"{"error":{"code":400,"message":"as scripted"}}"#),
        reply => {
            let stream: String = events(&reply).iter().map(|event| format!("data: {event}\n\n")).collect();
            respond(request, 200, "text/event-stream", &stream);
        }
    }
}

/// By hand, to close the connection: one that is kept alive can hold up tiny_http's pool.
fn respond(request: tiny_http::Request, status: u16, kind: &str, body: &str) {
    let head = format!("Connection: close\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n", body.len());
    let mut writer = request.into_writer();
    _ = write!(writer, "HTTP/1.1 {status} Scripted\r\n{head}\r\n{body}").and_then(|()| writer.flush());
}

fn new_id(prefix: &str) -> String {
    static LAST: AtomicU64 = AtomicU64::new(0);
    format!("{prefix}_{:024}", LAST.fetch_add(1, Ordering::Relaxed))
}

fn for_codex(reply: &Reply) -> Vec<Value> {
    let item = match reply {
        Reply::Call(name, input) if input.is_string() => {
            json!({"type": "custom_tool_call", "call_id": new_id("call"), "name": name, "input": input})
        }
        Reply::Call(name, input) => {
            json!({"type": "function_call", "call_id": new_id("call"), "name": name, "arguments": input.to_string()})
        }
        Reply::Text(text) => {
            let content = json!([{"type": "output_text", "text": text}]);
            json!({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content})
        }
        Reply::Error => unreachable!("an error is no stream"),
    };
    let id = new_id("resp");
    let usage =
        json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS_OF_A_REPLY});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn for_gemini(reply: &Reply) -> Vec<Value> {
    let part = match reply {
        Reply::Call(name, input) => json!({"functionCall": {"id": new_id("call"), "name": name, "args": input}}),
        Reply::Text(text) => json!({"text": text}),
        Reply::Error => unreachable!("an error is no stream"),
    };
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"});
    let usage = json!({"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": TOKENS_OF_A_REPLY});
    vec![json!({"candidates": [candidate], "usageMetadata": usage})]
}

fn for_opencode(reply: &Reply) -> Vec<Value> {
    let (delta, reason) = match reply {
        Reply::Call(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": new_id("call"), "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        Reply::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Reply::Error => unreachable!("an error is no stream"),
    };
    let usage =
        json!({"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS_OF_A_REPLY});
    vec![
        json!({"choices": [{"index": 0, "delta": delta}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}),
    ]
}
