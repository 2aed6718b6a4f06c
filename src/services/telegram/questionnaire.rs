//! Walks the user through an agent's own questions, one at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::buttons::{Action, Keyboard};
use super::rich::{RichText, prose};
use crate::call::{Question, Request};

const MAX_OPTIONS: usize = 20;
const MAX_QUESTION_UNITS: usize = 1200;
const MAX_OPTION_UNITS: usize = 400;
const MAX_BUTTON_UNITS: usize = 60;
/// For a question that has been answered, and for its answer.
const MAX_ANSWERED_UNITS: usize = 150;

#[derive(Debug, Clone)]
pub struct Questionnaire {
    questions: Vec<Question>,
    answers: Vec<String>,
    /// The options ticked so far, in a question that takes several.
    ticked: BTreeSet<usize>,
}

impl Questionnaire {
    /// Only the agent's own dialog takes answers. A call that cube itself holds takes a yes or no.
    pub fn of(request: &Request) -> Option<Self> {
        let questions = request.call.questions();
        if !request.is_question() || questions.is_empty() {
            return None;
        }
        Some(Self { questions, answers: Vec::new(), ticked: BTreeSet::new() })
    }

    fn current(&self) -> Option<&Question> {
        self.questions.get(self.answers.len())
    }

    /// Answers with this option or, in a question that takes several, ticks or unticks it.
    pub fn pick(&mut self, option: usize) {
        let Some(question) = self.current() else { return };
        if !question.takes_several {
            self.answer(&question.options[option].label.clone());
        } else if self.ticked.contains(&option) {
            self.ticked.remove(&option);
        } else {
            self.ticked.insert(option);
        }
    }

    /// Answers with the ticked options, and with this text if there is any.
    pub fn answer(&mut self, text: &str) {
        let Some(question) = self.current() else { return };
        let ticked = self.ticked.iter().map(|option| question.options[*option].label.as_str());
        let mut parts: Vec<_> = ticked.collect();
        if !text.is_empty() {
            parts.push(text);
        }
        self.answers.push(parts.join(", "));
        self.ticked.clear();
    }

    /// Each question's text with its answer, once all have one.
    pub fn choices(&self) -> Option<BTreeMap<String, String>> {
        if self.current().is_some() {
            return None;
        }
        let texts = self.questions.iter().map(|question| question.text.clone());
        Some(texts.zip(self.answers.clone()).collect())
    }

    pub fn restart(&mut self) {
        self.answers.clear();
    }

    pub fn render(&self, session: &str) -> (RichText, Keyboard) {
        let mut text = RichText::title(&format!("{session} asks"));
        for (question, answer) in self.questions.iter().zip(&self.answers) {
            text = text.line(&question.text, MAX_ANSWERED_UNITS);
            text = text.line(&format!("→ {answer}"), MAX_ANSWERED_UNITS);
        }
        let Some(question) = self.current() else { return (text, Keyboard::default()) };
        text = text.line(&question.text, MAX_QUESTION_UNITS);
        for choice in question.options.iter().take(MAX_OPTIONS) {
            let line = format!("• {}: {}", choice.label, choice.description);
            text = text.line(line.trim_end_matches([':', ' ']), MAX_OPTION_UNITS);
        }
        (text, self.keyboard(question))
    }

    fn keyboard(&self, current: &Question) -> Keyboard {
        let question = self.answers.len();
        let mut keyboard = Keyboard::default();
        for option in 0..current.options.len().min(MAX_OPTIONS) {
            let label = self.button_label(current, option);
            keyboard = keyboard.row(&[(&label, Action::Pick { question, option })]);
        }
        if !self.ticked.is_empty() {
            keyboard = keyboard.row(&[("Done", Action::Done { question })]);
        }
        keyboard.row(&[("Decline", Action::Deny), ("Details", Action::Details)])
    }

    fn button_label(&self, current: &Question, option: usize) -> String {
        let checkbox = if !current.takes_several {
            ""
        } else if self.ticked.contains(&option) {
            "☑ "
        } else {
            "☐ "
        };
        let label = prose(&format!("{checkbox}{}", current.options[option].label), MAX_BUTTON_UNITS);
        if label.trim().is_empty() { "…".into() } else { label }
    }
}
