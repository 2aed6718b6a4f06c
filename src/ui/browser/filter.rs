//! What the browser can filter calls by, and the values that each filter can take.

use crate::audit::{BrowserPage, BrowserQuery, Period, Standing};
use crate::call::{Class, Responder};
use crate::text::Named;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum FilterKind {
    Session,
    Project,
    Tool,
    Class,
    Decision,
    #[strum(serialize = "by")]
    Responder,
    Time,
}

impl FilterKind {
    pub fn key(self) -> char {
        match self {
            Self::Session => 's',
            Self::Project => 'p',
            Self::Tool => 'o',
            Self::Class => 'c',
            Self::Decision => 'd',
            Self::Responder => 'b',
            Self::Time => 't',
        }
    }

    pub fn for_key(key: char) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.key() == key)
    }

    pub fn value(self, query: &BrowserQuery) -> Option<String> {
        let filter = &query.filter;
        match self {
            Self::Session => filter.session.clone(),
            Self::Project => filter.project.as_ref().map(|root| root.display().to_string()),
            Self::Tool => filter.tool.clone(),
            Self::Class => filter.class.map(|class| class.to_string()),
            Self::Decision => filter.decision.map(|standing| standing.name().into()),
            Self::Responder => filter.responder.map(|responder| responder.to_string()),
            Self::Time => query.period.map(|period| period.to_string()),
        }
    }

    pub fn set(self, query: &mut BrowserQuery, value: Option<&str>) {
        let filter = &mut query.filter;
        match self {
            Self::Session => filter.session = value.map(Into::into),
            Self::Project => filter.project = value.map(Into::into),
            Self::Tool => filter.tool = value.map(Into::into),
            Self::Class => filter.class = value.and_then(|name| name.parse().ok()),
            Self::Decision => filter.decision = value.and_then(|name| name.parse().ok()),
            Self::Responder => filter.responder = value.and_then(|name| name.parse().ok()),
            Self::Time => query.period = value.and_then(|name| name.parse().ok()),
        }
    }

    /// Whether its values are any names at all, and not a fixed few.
    pub fn takes_any_name(self) -> bool {
        matches!(self, Self::Session | Self::Project | Self::Tool)
    }

    pub fn choices(self, page: Option<&BrowserPage>) -> Vec<String> {
        let seen = |names: fn(&BrowserPage) -> &Vec<String>| page.map(names).cloned().unwrap_or_default();
        match self {
            Self::Session => seen(|page| &page.sessions),
            Self::Project => seen(|page| &page.projects),
            Self::Tool => seen(|page| &page.tools),
            Self::Class => Class::ALL.iter().map(Class::to_string).collect(),
            Self::Decision => Standing::all().map(|standing| standing.name().into()).collect(),
            Self::Responder => Responder::ALL.iter().map(Responder::to_string).collect(),
            Self::Time => Period::ALL.iter().map(Period::to_string).collect(),
        }
    }
}
