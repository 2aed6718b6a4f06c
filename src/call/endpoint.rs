//! A host and port that a call connects to, and the patterns that name one.

use std::fmt;
use std::net::IpAddr;

/// Stands for every spelling of this machine's own address.
pub const THIS_MACHINE: &str = "localhost";
const WEB_PORTS: [u16; 2] = [80, 443];
const LONGEST_HOST: usize = 253;

/// A package manager needs every host of its registry, so an answer about one holds for the others.
const REGISTRIES: [[&str; 2]; 4] = [
    ["pypi.org", "files.pythonhosted.org"],
    ["index.crates.io", "static.crates.io"],
    ["proxy.golang.org", "sum.golang.org"],
    ["rubygems.org", "index.rubygems.org"],
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Endpoint {
    /// In lower case. An IPv6 address has no brackets.
    host: String,
    pub port: u16,
}

impl Endpoint {
    /// `None` unless the host is a plain name or an address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: plain_host(host)?, port })
    }

    /// Reads `host:port`. The port may be left out if there is a usual one.
    pub fn parse(text: &str, usual_port: Option<u16>) -> Option<Self> {
        let (host, port) = split_port(text)?;
        Self::new(host, port.or(usual_port)?)
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn is_this_machine(&self) -> bool {
        self.host == THIS_MACHINE
    }

    /// The narrowest pattern that covers it, and the rest of its registry.
    pub fn pattern(&self) -> String {
        if self.is_this_machine() || !WEB_PORTS.contains(&self.port) {
            return self.to_string();
        }
        self.bracketed_host()
    }

    /// The same for all the hosts of one registry.
    pub fn representative(&self) -> Self {
        Self { host: first_of_registry(&self.host).to_owned(), port: self.port }
    }

    /// A pattern is `example.com` or `*.example.com`, with a port or for any port.
    pub fn matches(&self, pattern: &str) -> bool {
        let Some((host, port)) = split_port(pattern) else { return false };
        if port.is_some_and(|port| port != self.port) {
            return false;
        }
        if let Some(domain) = host.strip_prefix("*.") {
            return plain_host(domain).is_some_and(|domain| self.host.ends_with(&format!(".{domain}")));
        }
        plain_host(host).is_some_and(|host| first_of_registry(&host) == first_of_registry(&self.host))
    }

    pub fn is_pattern(text: &str) -> bool {
        split_port(text).is_some_and(|(host, _)| plain_host(host.strip_prefix("*.").unwrap_or(host)).is_some())
    }

    fn bracketed_host(&self) -> String {
        if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.bracketed_host(), self.port)
    }
}

/// `None` if what follows the colon is no port.
fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => Some((host, Some(port.parse().ok()?))),
        _ => Some((text, None)),
    }
}

fn plain_host(text: &str) -> Option<String> {
    let host = text.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    if let Ok(address) = host.parse::<IpAddr>() {
        let address = address.to_canonical();
        let is_own = matches!(address.to_string().as_str(), "127.0.0.1" | "::1") || address.is_unspecified();
        return Some(if is_own { THIS_MACHINE.to_owned() } else { address.to_string() });
    }
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    let is_name = (1..=LONGEST_HOST).contains(&host.len()) && host.bytes().all(is_allowed) && !host.starts_with('-');
    is_name.then_some(host)
}

fn first_of_registry(host: &str) -> &str {
    REGISTRIES.iter().find(|hosts| hosts.contains(&host)).map_or(host, |hosts| hosts[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Endpoint {
        Endpoint::parse(text, Some(443)).unwrap()
    }

    #[test]
    fn a_pattern_covers_its_host_and_no_other() {
        assert!(at("API.Example.com.").matches("api.example.com"));
        assert!(at("api.example.com:22").matches("*.example.com"));
        assert!(at("[::1]:5432").matches("127.0.0.1:5432"));
        assert!(at("[2001:db8::1]").matches("[2001:db8::1]"));
        for other in ["example.com", "badexample.com", "example.com.evil.test"] {
            assert!(!at(other).matches("*.example.com"), "{other}");
        }
        assert!(!at("localhost:5433").matches("localhost:5432"));
        assert!(!at("127.0.0.2:5432").matches("localhost:5432"));
    }

    #[test]
    fn the_hosts_of_a_registry_count_as_one() {
        let [index, files] = REGISTRIES[0];
        assert!(at(files).matches(&at(index).pattern()));
        assert_eq!(at(files).representative(), at(index));
        assert!(!at(REGISTRIES[1][0]).matches(index));
    }

    #[test]
    fn only_a_plain_name_is_a_host() {
        for text in ["", "a b", "me@example.com", "example.com/x", "example.com:http", "ex\u{430}mple.com", "-x", "*"] {
            assert!(Endpoint::parse(text, Some(443)).is_none(), "{text}");
        }
    }
}
