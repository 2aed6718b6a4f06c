//! What a request needs in order to be named, and answered, from another machine.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::RequestId;

/// A request of another host has a negative id here, which is never shown or stored.
pub fn is_remote(id: RequestId) -> bool {
    id < 0
}

/// A call as people and scripts name it: `412`, or `desk:412` on another host. As JSON the first is a number.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RequestName {
    pub host: Option<String>,
    pub id: RequestId,
}

impl RequestName {
    /// Empty for this one.
    pub fn host(&self) -> &str {
        self.host.as_deref().unwrap_or_default()
    }
}

impl std::fmt::Display for RequestName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.host {
            Some(host) => write!(formatter, "{host}:{}", self.id),
            None => write!(formatter, "{}", self.id),
        }
    }
}

impl std::str::FromStr for RequestName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, number) = text.split_once(':').map_or((None, text), |(host, number)| (Some(host.into()), number));
        let id = number.parse().ok().filter(|id| !is_remote(*id));
        Ok(Self { host, id: id.ok_or("an id is a number such as 412, or desk:412 on another host")? })
    }
}

impl Serialize for RequestName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.host.is_some() { serializer.collect_str(self) } else { self.id.serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for RequestName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
    }
}

/// With its id, this tells a request from any other, and from itself on the other side of the walls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub(super) asked_at: Timestamp,
    pub(super) is_confined: bool,
}

impl Stamp {
    /// No request has it.
    pub const UNSHOWN: Self = Self { asked_at: Timestamp::UNIX_EPOCH, is_confined: false };
}

/// Another machine that gives an answer, and the request as it was shown there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Guest {
    pub machine: String,
    pub stamp: Stamp,
}
