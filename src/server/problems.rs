//! What is wrong now, by the part of the server that found it.

use std::collections::BTreeMap;

use crate::protocol::Component;
use crate::text::visible;

/// A problem, or `None` for a part that has none.
pub type Report = (Component, Option<String>);

pub fn report<T>(component: Component, result: anyhow::Result<T>) -> Report {
    (component, result.err().map(|error| format!("{error:#}")))
}

#[derive(Default)]
pub struct Problems(BTreeMap<Component, String>);

impl Problems {
    /// Says whether this is news. Only news is logged.
    pub fn update(&mut self, (component, problem): Report) -> bool {
        if self.0.get(&component) == problem.as_ref() {
            return false;
        }
        match problem {
            Some(problem) => {
                tracing::warn!("{}", visible(&problem));
                self.0.insert(component, problem);
            }
            None => _ = self.0.remove(&component),
        }
        true
    }

    pub fn list(&self) -> Vec<String> {
        self.0.values().cloned().collect()
    }

    pub fn by_component(&self) -> &BTreeMap<Component, String> {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_has_one_problem_until_it_is_cleared() {
        let mut problems = Problems::default();
        assert!(problems.update((Component::Rules, Some("first".into()))));
        assert!(!problems.update((Component::Rules, Some("first".into()))));
        assert!(problems.update((Component::Rules, Some("second".into()))));
        assert!(!problems.update((Component::Theme, None)));
        assert_eq!(problems.list(), ["second"]);
        assert!(problems.update((Component::Rules, None)));
        assert!(problems.list().is_empty());
    }
}
