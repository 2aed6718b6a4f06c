//! Cross-validation by program, in which neither a head nor its threshold has seen the rows that it is scored on.

use std::collections::BTreeSet;

use cube::call::Class;
use cube::model::engine::{Head, Input, hash, likeliest, sure_from};

use crate::examples::Example;
use crate::fit::fit;

const FOLDS: u32 = 5;
/// Nine in ten is the promise. The rest is margin for commands that are less like the examples.
const RIGHT_WHEN_SURE: f32 = 0.975;

pub const HEADING: &str = "                      commands   right    sure  right when sure";

pub struct Study<'a> {
    pub examples: &'a [Example],
    pub inputs: &'a [Input],
    pub buckets: usize,
}

pub struct Scores<'a> {
    /// The threshold that all the held-out guesses together suggest.
    pub sure_from: f32,
    marks: Vec<Mark<'a>>,
}

struct Mark<'a> {
    example: &'a Example,
    right: bool,
    sure: bool,
}

fn fold(example: &Example) -> Option<u32> {
    example.program.as_ref().map(|program| hash(program) % FOLDS)
}

impl<'a> Study<'a> {
    pub fn size(&self) -> String {
        let programs: Vec<_> = self.examples.iter().filter_map(|example| example.program.as_ref()).collect();
        let (scored, distinct) = (programs.len(), BTreeSet::from_iter(programs).len());
        format!("{scored} commands of {distinct} programs, and {} made from verbs", self.examples.len() - scored)
    }

    pub fn fit_without(&self, folds: &[u32]) -> Head {
        let kept = self.rows().filter(|(example, _)| fold(example).is_none_or(|fold| !folds.contains(&fold)));
        fit(&kept.map(|(example, input)| (input, example.class)).collect::<Vec<_>>(), self.buckets)
    }

    pub fn cross_validate(&self) -> Scores<'a> {
        // A head that lacks two folds guesses on each, towards the threshold for the other.
        let mut evidence = vec![Vec::new(); FOLDS as usize];
        for (a, b) in (0..FOLDS).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let head = self.fit_without(&[a, b]);
            evidence[a as usize].extend(self.guesses(&head, b).map(|(_, guess)| guess));
            evidence[b as usize].extend(self.guesses(&head, a).map(|(_, guess)| guess));
        }
        let (mut marks, mut all) = (Vec::new(), Vec::new());
        for (fold, evidence) in (0..).zip(evidence) {
            let threshold = sure_from(evidence, RIGHT_WHEN_SURE);
            for (example, (confidence, right)) in self.guesses(&self.fit_without(&[fold]), fold) {
                marks.push(Mark { example, right, sure: confidence >= threshold });
                all.push((confidence, right));
            }
        }
        Scores { sure_from: sure_from(all, RIGHT_WHEN_SURE), marks }
    }

    fn rows(&self) -> impl Iterator<Item = (&'a Example, &'a Input)> {
        self.examples.iter().zip(self.inputs)
    }

    /// Each example of a fold, with the head's confidence and whether it was right.
    fn guesses(&self, head: &Head, held_out: u32) -> impl Iterator<Item = (&'a Example, (f32, bool))> {
        self.rows().filter(move |(example, _)| fold(example) == Some(held_out)).map(|(example, input)| {
            let (class, confidence) = likeliest(&head.weigh(input).0);
            let confidence = if input.may_delete && class != Class::Delete { 0.0 } else { confidence };
            (example, (confidence, class == example.class))
        })
    }
}

impl Scores<'_> {
    pub fn row(&self, name: &str, wanted: impl Fn(&Example) -> bool) -> String {
        let count =
            |test: fn(&Mark) -> bool| self.marks.iter().filter(|mark| wanted(mark.example) && test(mark)).count();
        let percent = |part, whole| format!("{:.1}%", 100.0 * part as f32 / whole as f32);
        let (all, sure) = (count(|_| true), count(|mark| mark.sure));
        let (right, right_when_sure) = (count(|mark| mark.right), count(|mark| mark.sure && mark.right));
        format!(
            "{name:<22}{all:>8}{:>8}{:>8}{:>17}",
            percent(right, all),
            percent(sure, all),
            percent(right_when_sure, sure)
        )
    }
}
