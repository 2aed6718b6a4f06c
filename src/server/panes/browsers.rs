//! The panes that show the audit, and the queries that fill them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::audit::{BrowserPage, BrowserQuery};
use crate::protocol::PaneId;
use crate::server::shared::Shared;
use crate::server::undo;
use crate::ui::browser::Browser;

#[derive(Default)]
struct BrowserPane {
    view: Browser,
    /// What it shows the result of, or is loading. `None` once the audit has changed.
    answered: Option<BrowserQuery>,
    is_loading: bool,
}

#[derive(Default)]
pub struct Browsers(BTreeMap<PaneId, BrowserPane>);

impl Browsers {
    pub fn ids(&self) -> Vec<PaneId> {
        self.0.keys().copied().collect()
    }

    pub fn first(&self) -> Option<PaneId> {
        self.0.keys().next().copied()
    }

    pub fn get_mut(&mut self, id: PaneId) -> Option<&mut Browser> {
        self.0.get_mut(&id).map(|pane| &mut pane.view)
    }

    pub fn mark_outdated(&mut self) {
        for pane in self.0.values_mut() {
            pane.answered = None;
        }
    }

    /// Runs the query of each browser on screen that is out of date, one at a time for each.
    pub fn load(&mut self, shared: &Arc<Shared>, is_shown: impl Fn(PaneId) -> bool) {
        for (id, query) in self.start_loading(is_shown) {
            shared.in_background(
                move |shared| browse(shared, &query),
                move |server, page| {
                    server.panes.browsers_mut().loaded(id, page);
                    server.clients.redraw();
                },
            );
        }
    }

    pub(super) fn add(&mut self, id: PaneId) {
        self.0.insert(id, BrowserPane::default());
    }

    pub(super) fn remove(&mut self, id: PaneId) {
        self.0.remove(&id);
    }

    fn start_loading(&mut self, is_shown: impl Fn(PaneId) -> bool) -> Vec<(PaneId, BrowserQuery)> {
        let mut queries = Vec::new();
        for (&id, pane) in &mut self.0 {
            let query = pane.view.query();
            let is_outdated = pane.answered.as_ref() != Some(&query);
            if is_outdated && !pane.is_loading && is_shown(id) {
                pane.is_loading = true;
                pane.answered = Some(query.clone());
                queries.push((id, query));
            }
        }
        queries
    }

    fn loaded(&mut self, id: PaneId, page: Result<BrowserPage>) {
        let Some(pane) = self.0.get_mut(&id) else { return };
        pane.is_loading = false;
        match page {
            Ok(page) => pane.view.show(page),
            Err(error) => pane.view.fail(format!("{error:#}")),
        }
    }
}

/// A page of the audit, with the diff of the call that is open in it.
fn browse(shared: &Shared, query: &BrowserQuery) -> Result<BrowserPage> {
    let mut page = shared.audit.browse(query)?;
    if let Some(row) = &page.detail {
        page.diff = undo::requests::diff_of(shared, row).unwrap_or_else(|error| format!("{error:#}"));
    }
    Ok(page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_browser_on_screen_is_loaded_and_never_twice_at_once() {
        let mut browsers = Browsers::default();
        browsers.add(1);
        browsers.add(2);
        let start = |browsers: &mut Browsers| browsers.start_loading(|id| id == 2).len();
        assert_eq!(start(&mut browsers), 1);

        browsers.mark_outdated();
        assert_eq!(start(&mut browsers), 0);
        browsers.loaded(2, Err(anyhow::anyhow!("locked")));
        assert_eq!(start(&mut browsers), 1);
        browsers.loaded(2, Err(anyhow::anyhow!("locked")));
        assert_eq!(start(&mut browsers), 0);
    }
}
