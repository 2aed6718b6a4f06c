//! The HTTP proxy through which a confined call reaches other hosts, and the user's own ports.
//!
//! A name is looked up only once it is allowed, since a lookup can carry data out too. The proxy then connects to the
//! very address that it has checked.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use futures_util::future::BoxFuture;
use http_body_util::{Either, Empty, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::environment::Variables;
use crate::call::{Endpoint, THIS_MACHINE};
use crate::platform::{self, listening};
use crate::protocol::wrapper::Environment;

/// Each takes two of the server's descriptors.
const MOST_CONNECTIONS: usize = 64;
const HTTP_PORT: u16 = 80;

/// Says whether the call may connect there. It may take as long as a person does. The error says why not.
pub type Permit = Box<dyn Fn(Endpoint) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

type Reply = Response<Either<Incoming, Full<Bytes>>>;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub struct Proxy {
    permit: Permit,
    /// The agent's variables, which may name a proxy of the user's.
    variables: Variables,
}

/// The user's own proxy.
struct Upstream {
    stream: TcpStream,
    authorization: Option<HeaderValue>,
}

enum Route {
    Direct(TcpStream),
    Through(Upstream),
}

impl Proxy {
    pub fn new(permit: Permit, environment: &Environment) -> Self {
        Self { permit, variables: Variables::new(environment) }
    }

    /// Runs until it is dropped.
    pub async fn serve(self, listener: TcpListener) {
        let proxy = Arc::new(self);
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                continue;
            };
            _ = stream.set_nodelay(true);
            let proxy = proxy.clone();
            let place = Arc::new(place);
            let service = service_fn(move |request| proxy.clone().answer(request, place.clone()));
            tokio::spawn(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(TokioIo::new(stream), service)
                    .with_upgrades(),
            );
        }
    }

    /// `place` is held for as long as the connection is in use.
    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        place: impl Send + 'static,
    ) -> Result<Reply, Infallible> {
        let is_tunnel = request.method() == Method::CONNECT;
        let Some(endpoint) = endpoint_of(request.uri(), is_tunnel) else {
            return Ok(refusal(
                StatusCode::BAD_REQUEST,
                "the proxy takes CONNECT, or an http:// address with a plain host",
            ));
        };
        let route = match self.route(&endpoint, if is_tunnel { "https" } else { "http" }).await {
            Ok(route) => route,
            Err(error) if error.is::<Refused>() => return Ok(refusal(StatusCode::FORBIDDEN, &error.to_string())),
            Err(error) => return Ok(refusal(StatusCode::BAD_GATEWAY, &format!("{error:#}"))),
        };
        let reply =
            if is_tunnel { tunnel(request, route, &endpoint, place).await } else { relay(request, route).await };
        Ok(reply.unwrap_or_else(|error| refusal(StatusCode::BAD_GATEWAY, &format!("{error:#}"))))
    }

    async fn route(&self, endpoint: &Endpoint, scheme: &str) -> Result<Route> {
        let literal = endpoint.host().parse::<IpAddr>().ok();
        ensure!(!literal.is_some_and(is_link_local), Refused(LINK_LOCAL.into()));
        let is_local = endpoint.is_this_machine() || literal.is_some_and(|address| address.is_loopback());
        // A client that waits for the session's own server to start knocks at the user's port meanwhile.
        if is_local && listening::listeners().is_some_and(|all| all.iter().all(|one| one.port() != endpoint.port)) {
            bail!("nothing listens on port {}", endpoint.port);
        }
        (self.permit)(endpoint.clone()).await.map_err(Refused)?;
        if !is_local && let Some(upstream) = self.upstream(endpoint, scheme).await? {
            return Ok(Route::Through(upstream));
        }

        let addresses = addresses_of(endpoint).await?;
        ensure!(!addresses.iter().any(|address| is_link_local(address.ip())), Refused(LINK_LOCAL.into()));
        let leads_here = !is_local && literal.is_none() && addresses.iter().any(|address| is_own(address.ip()));
        if leads_here {
            let own_port = Endpoint::new(THIS_MACHINE, endpoint.port).context("this machine has a name")?;
            (self.permit)(own_port).await.map_err(Refused)?;
        }
        let stream =
            TcpStream::connect(&addresses[..]).await.with_context(|| format!("cannot connect to {endpoint}"))?;
        stream.set_nodelay(true)?;
        Ok(Route::Direct(stream))
    }

    async fn upstream(&self, endpoint: &Endpoint, scheme: &str) -> Result<Option<Upstream>> {
        let address = format!("{scheme}://{endpoint}");
        let Some(proxy) = platform::proxy::choose(&address, |name| self.variables.text(name)) else { return Ok(None) };
        if proxy.is_no_proxy(&address.parse()?) {
            return Ok(None);
        }
        let stream = TcpStream::connect((proxy.host().trim_matches(['[', ']']), proxy.port())).await;
        let login = proxy.username().map(|user| format!("{user}:{}", proxy.password().unwrap_or_default()));
        let authorization =
            login.map(|login| format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(login)));
        Ok(Some(Upstream {
            stream: stream.context("cannot connect to the user's proxy")?,
            authorization: authorization.map(HeaderValue::try_from).transpose()?,
        }))
    }
}

const LINK_LOCAL: &str =
    "a link-local address, such as a cloud's metadata service, is never reached from inside the walls";

#[derive(Debug)]
struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

fn endpoint_of(address: &Uri, is_tunnel: bool) -> Option<Endpoint> {
    let usual_port = (!is_tunnel && address.scheme_str() == Some("http")).then_some(HTTP_PORT);
    if !is_tunnel && usual_port.is_none() {
        return None;
    }
    Endpoint::new(address.host()?, address.port_u16().or(usual_port)?)
}

async fn addresses_of(endpoint: &Endpoint) -> Result<Vec<SocketAddr>> {
    if endpoint.is_this_machine() {
        return Ok(vec![(Ipv4Addr::LOCALHOST, endpoint.port).into(), (Ipv6Addr::LOCALHOST, endpoint.port).into()]);
    }
    let found = tokio::net::lookup_host((endpoint.host(), endpoint.port)).await;
    Ok(found.with_context(|| format!("cannot look up {}", endpoint.host()))?.collect())
}

fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// Only an address of this machine can be bound. Nothing is sent.
fn is_own(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified() || UdpSocket::bind((address, 0)).is_ok()
}

async fn tunnel(
    request: Request<Incoming>,
    route: Route,
    endpoint: &Endpoint,
    place: impl Send + 'static,
) -> Result<Reply> {
    let mut far: Box<dyn Stream> = match route {
        Route::Direct(stream) => Box::new(stream),
        Route::Through(Upstream { stream, authorization }) => {
            let mut onward =
                Request::connect(endpoint.to_string()).header(HOST, endpoint.to_string()).body(Empty::<Bytes>::new())?;
            onward.headers_mut().extend(authorization.map(|value| (PROXY_AUTHORIZATION, value)));
            let reply = exchange(stream, onward).await?;
            ensure!(reply.status().is_success(), "the user's proxy answered {}", reply.status());
            Box::new(TokioIo::new(hyper::upgrade::on(reply).await?))
        }
    };
    tokio::spawn(async move {
        if let Ok(near) = hyper::upgrade::on(request).await {
            _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
        }
        drop(place);
    });
    Ok(Response::new(Either::Right(Full::default())))
}

/// Each request gets a connection of its own, so none can follow another to a host that was not checked.
async fn relay(mut request: Request<Incoming>, route: Route) -> Result<Reply> {
    let authority = request.uri().authority().context("the address has no host")?.as_str();
    let host = HeaderValue::try_from(authority.rsplit('@').next().unwrap_or(authority))?;
    let headers = request.headers_mut();
    headers.insert(HOST, host);
    for name in ["proxy-authorization", "proxy-connection", "upgrade"] {
        headers.remove(name);
    }
    let stream = match route {
        Route::Direct(stream) => {
            *request.uri_mut() = request.uri().path_and_query().map_or("/", |path| path.as_str()).parse()?;
            stream
        }
        Route::Through(Upstream { stream, authorization }) => {
            // An echo of the request would show the password of the user's proxy.
            ensure!(request.method() != Method::TRACE, "TRACE is not passed on");
            request.headers_mut().extend(authorization.map(|value| (PROXY_AUTHORIZATION, value)));
            stream
        }
    };
    Ok(exchange(stream, request).await?.map(Either::Left))
}

async fn exchange<B>(stream: TcpStream, request: Request<B>) -> Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
{
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender.send_request(request).await?)
}

fn refusal(status: StatusCode, why: &str) -> Reply {
    let mut reply = Response::new(Either::Right(Full::from(format!("cube: {why}\n"))));
    *reply.status_mut() = status;
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_judged_however_it_is_written() {
        let address = |text: &str| text.parse::<IpAddr>().unwrap();
        assert!(["169.254.0.9", "::ffff:169.254.0.9", "fe80::9"].map(address).into_iter().all(is_link_local));
        assert!(["127.0.0.9", "::1", "0.0.0.0", "::ffff:127.0.0.1"].map(address).into_iter().all(is_own));
        assert!(!is_own(address("192.0.2.9")) && !is_link_local(address("192.0.2.9")));
    }
}
