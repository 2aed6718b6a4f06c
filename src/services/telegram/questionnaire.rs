//! Walks the user through an agent's own questions, one at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::buttons::{Action, Keyboard};
use super::rich::{Rich, prose};
use crate::call::{Question, Request};

const MAX_OPTIONS: usize = 20;

#[derive(Debug, Clone)]
pub struct Interview {
    questions: Vec<Question>,
    answers: Vec<String>,
    /// The options ticked so far, in a question that takes several.
    ticked: BTreeSet<usize>,
}

impl Interview {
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

    pub fn pick(&mut self, option: usize) {
        let Some(question) = self.current() else { return };
        if !question.takes_several {
            self.answer(&question.options[option].label.clone());
        } else if !self.ticked.remove(&option) {
            self.ticked.insert(option);
        }
    }

    /// Answers with the ticked options, and with this text if there is any.
    pub fn answer(&mut self, text: &str) {
        let Some(question) = self.current() else { return };
        let ticked = self.ticked.iter().map(|option| question.options[*option].label.as_str());
        let parts: Vec<_> = ticked.chain(Some(text).filter(|text| !text.is_empty())).collect();
        self.answers.push(parts.join(", "));
        self.ticked.clear();
    }

    /// Each question's text with its answer, once all have one.
    pub fn choices(&self) -> Option<BTreeMap<String, String>> {
        let texts = self.questions.iter().map(|question| question.text.clone());
        self.current().is_none().then(|| texts.zip(self.answers.clone()).collect())
    }

    pub fn restart(&mut self) {
        self.answers.clear();
    }

    pub fn render(&self, session: &str) -> (Rich, Keyboard) {
        let mut text = Rich::title(&format!("{session} asks"));
        for (question, answer) in self.questions.iter().zip(&self.answers) {
            text = text.line(&question.text, 150).line(&format!("→ {answer}"), 150);
        }
        let mut keyboard = Keyboard::default();
        let Some(question) = self.current() else { return (text, keyboard) };
        let number = self.answers.len();
        text = text.line(&question.text, 1200);
        for (option, choice) in question.options.iter().enumerate().take(MAX_OPTIONS) {
            text = text.line(format!("• {}: {}", choice.label, choice.description).trim_end_matches([':', ' ']), 400);
            let tick = match (question.takes_several, self.ticked.contains(&option)) {
                (false, _) => "",
                (true, false) => "☐ ",
                (true, true) => "☑ ",
            };
            let label = prose(&format!("{tick}{}", choice.label), 60);
            let label = if label.trim().is_empty() { "…" } else { &label };
            keyboard = keyboard.row(&[(label, Action::Pick { question: number, option })]);
        }
        if !self.ticked.is_empty() {
            keyboard = keyboard.row(&[("Done", Action::Done { question: number })]);
        }
        (text, keyboard.row(&[("Decline", Action::Deny), ("Details", Action::Details)]))
    }
}
