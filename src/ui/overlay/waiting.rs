//! A waiting request, with the texts that were prepared to show it.

use std::sync::Arc;

use serde_json::Value;

use crate::call::{Call, Operation, Preview, Request};
use crate::text::{clip, clip_start, visible};
use crate::ui::diff::SHOWN_FIELDS;

/// This is more than any card can show.
const HEADLINE_COLUMNS: usize = 200;
/// A command's description is left out because it is the agent's own claim, and changes nothing about what runs.
const UNLISTED_SHELL_FIELDS: [&str; 3] = ["command", "description", "timeout"];

#[derive(Debug, Clone)]
pub struct WaitingRequest {
    pub request: Request,
    pub preview: Preview,
    /// A summary of the transcript, once somebody has asked for details.
    pub background: Option<String>,
    pub(super) headline: Headline,
    pub(super) texts: Texts,
}

impl WaitingRequest {
    /// Takes time in proportion to the call's size, so that drawing it does not.
    pub fn new(request: Request, preview: Preview) -> Self {
        let diff = preview.diff.as_deref();
        let texts = Texts::of(&request.call, diff);
        let headline = Headline::of(&request.call, &texts, diff);
        Self { request, preview, background: None, headline, texts }
    }

    /// A plan that an approval lets the agent begin on.
    pub fn is_plan(&self) -> bool {
        self.request.dialog && matches!(self.request.call.operation(), Operation::Plan { .. })
    }

    pub fn is_conversation(&self) -> bool {
        self.request.is_question() || self.is_plan()
    }

    /// A word for what is asked.
    pub fn kind(&self) -> &str {
        if self.request.is_question() {
            "question"
        } else if self.is_plan() {
            "plan"
        } else {
            &self.request.call.tool
        }
    }

    pub fn summary(&self) -> &str {
        &self.texts.summary
    }
}

/// As much of the call as a card could show.
#[derive(Debug, Clone)]
pub struct Headline {
    pub text: String,
    /// There is nothing more to the call than this text.
    pub is_whole_call: bool,
}

impl Headline {
    fn of(call: &Call, texts: &Texts, diff: Option<&str>) -> Self {
        if let Some(question) = call.questions().first() {
            return Self { text: clip(&question.text, HEADLINE_COLUMNS), is_whole_call: false };
        }
        if diff.is_some() {
            return Self { text: clip_start(&texts.summary, HEADLINE_COLUMNS), is_whole_call: false };
        }
        let text = clip(&texts.summary, HEADLINE_COLUMNS);
        let is_whole_call = texts.other_fields.is_empty() && text == visible(&texts.summary);
        Self { text, is_whole_call }
    }
}

/// The texts of a call that are as long as its input, and so are made before it reaches the event loop.
#[derive(Debug, Clone)]
pub struct Texts {
    /// A file that is edited inside the working folder is named from there.
    pub summary: Arc<str>,
    /// The fields of the input that neither the summary nor the diff shows, each as `name: value`.
    pub other_fields: Vec<Arc<str>>,
    /// For a tool with no main field the summary is the whole input, which reads better field by field.
    pub summary_is_input: bool,
    pub input: Arc<str>,
}

impl Texts {
    fn of(call: &Call, diff: Option<&str>) -> Self {
        let summary = call.summary();
        let folder = format!("{}/", call.cwd.display());
        let short_summary = match summary.strip_prefix(&folder) {
            Some(relative_path) if diff.is_some() => relative_path,
            _ => &summary,
        };
        let summary_as_json = serde_json::from_str::<Value>(&summary).ok();
        Self {
            summary: short_summary.into(),
            other_fields: other_fields(call, &summary, diff),
            summary_is_input: call.input.is_object() && summary_as_json.as_ref() == Some(&call.input),
            input: format!("{:#}", call.input).into(),
        }
    }
}

fn other_fields(call: &Call, summary: &str, diff: Option<&str>) -> Vec<Arc<str>> {
    let Some(fields) = call.input.as_object() else { return Vec::new() };
    let is_shell = call.shell_command().is_some();
    let mut listed = Vec::new();
    for (name, value) in fields {
        let is_left_out = if is_shell {
            UNLISTED_SHELL_FIELDS.contains(&name.as_str())
        } else {
            let adds_nothing_to_diff = SHOWN_FIELDS.contains(&name.as_str()) || *value == false;
            let is_summary = *value == *summary;
            (diff.is_some() && adds_nothing_to_diff) || is_summary
        };
        if is_left_out {
            continue;
        }
        let line = match value.as_str() {
            Some(text) => format!("{name}: {text}"),
            None => format!("{name}: {value:#}"),
        };
        listed.push(line.into());
    }
    listed
}
