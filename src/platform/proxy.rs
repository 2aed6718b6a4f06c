//! Picks the proxy for an address from the environment.
//!
//! `ureq` by itself puts `ALL_PROXY` first, and if that is SOCKS, which this build does not speak, uses no proxy at all.

use std::env;

use ureq::{Proxy, ProxyProtocol};

/// The first HTTP proxy among the variables, the scheme's own first. Hosts in `NO_PROXY` are reached without it.
pub fn for_address(url: &str) -> Option<Proxy> {
    choose(url, |name| env::var(name).ok())
}

/// As [`for_address`], in another process's environment.
pub fn choose(url: &str, variable: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    let names = if url.starts_with("http://") {
        ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy"]
    } else {
        ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "HTTP_PROXY", "http_proxy"]
    };
    let mut proxies = names.into_iter().filter_map(|name| Proxy::new(&variable(name)?).ok());
    let proxy = proxies.find(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))?;

    // Only the builder takes exceptions.
    let mut builder = Proxy::builder(proxy.protocol()).host(proxy.host()).port(proxy.port());
    if let Some(username) = proxy.username() {
        builder = builder.username(username);
    }
    if let Some(password) = proxy.password() {
        builder = builder.password(password);
    }
    let exceptions = variable("NO_PROXY").or_else(|| variable("no_proxy")).unwrap_or_default();
    for exception in exceptions.split(',').map(str::trim).filter(|exception| !exception.is_empty()) {
        builder = builder.no_proxy(exception);
    }
    builder.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chosen_proxy_keeps_its_password_and_its_exceptions() {
        let variable = |name: &str| match name {
            "ALL_PROXY" => Some("http://general.test".into()),
            "https_proxy" => Some("http://me:p%40ss@secure.test:3128".into()),
            "no_proxy" => Some("localhost, .inside.test".into()),
            _ => None,
        };
        let proxy = choose("https://api.test", variable).unwrap();
        assert_eq!((proxy.host(), proxy.port(), proxy.password()), ("secure.test", 3128, Some("p@ss")));
        assert!(proxy.is_no_proxy(&"https://api.inside.test".parse().unwrap()));
        assert!(!proxy.is_no_proxy(&"https://api.test".parse().unwrap()));
        assert_eq!(choose("http://api.test", variable).unwrap().host(), "general.test");
    }
}
