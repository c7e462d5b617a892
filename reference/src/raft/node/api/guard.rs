//! Who may call, and how many at once.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONNECTION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::answers::{Failure, discard, problem};
use super::capacity::{Capacity, Share};
use crate::raft::base::address::host_of;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::format::FORMAT_VERSION;
use crate::raft::http::{FORMAT_HEADER, path};
use crate::raft::node::Node;
use crate::raft::peer::wire::{Message, Request as PeerRequest};
use crate::raft::replica::history::registration_in;
use crate::raft::replica::state::is_dismissed;
use crate::raft::security::credential::{Credential, Role};
use crate::raft::security::secret::Secret;

const REVOKED: &str = "is that of a member that was expelled. Issue another, with a new key.";

/// Whoever is at the other end of one connection.
pub(in crate::raft::node) struct Caller {
    address: SocketAddr,
    /// Without TLS it has none, and may do anything.
    credential: OnceLock<Credential>,
    is_known: AtomicBool,
    /// Set once it has asked for anything that clients ask for.
    share: OnceLock<Share>,
}

impl Caller {
    pub(in crate::raft::node) fn at(address: SocketAddr) -> Self {
        let (credential, is_known, share) = Default::default();
        Self {
            address,
            credential,
            is_known,
            share,
        }
    }

    pub(super) fn certify(&self, credential: Credential) {
        self.credential.get_or_init(|| credential);
    }

    /// Fails unless its certificate allows that request now.
    fn check_may_ask(&self, node: &Node, method: &Method, route: &str) -> Result<(), &'static str> {
        let Some(credential) = self.credential.get() else {
            return Ok(());
        };
        let is_a_clients =
            route.starts_with(path::VALUES) || (method == Method::GET && route != path::BACKUP);
        match credential.role {
            _ if credential.time_left().is_zero() => Err("has expired. Issue another."),
            // Its process still has to hear why it is turned away.
            Some(Role::Member) if route == path::PEER => Ok(()),
            _ if route == path::PEER => Err("is not a member's, and may not speak as a peer."),
            _ if node.peers.state.borrow().has_revoked(credential.key) => Err(REVOKED),
            Some(Role::Operator) => Ok(()),
            _ if is_a_clients => Ok(()),
            _ => Err("is not an operator's. Use one from `skewgate certs --operator NAME`."),
        }
    }

    /// Fails unless `message` is from the member that its certificate names, and that may still speak.
    pub(super) fn check_may_say(&self, node: &Node, message: &Message) -> Result<(), Error> {
        let Some(credential) = self.credential.get() else {
            return Ok(());
        };
        let state = node.peers.state.borrow();
        let (sender, proposal) = match message {
            Message::Greeting(sender, _) => (*sender, None),
            Message::Request(sender, _, request) => match &**request {
                PeerRequest::Propose(proposal) => (Some(*sender), Some(proposal)),
                _ => (Some(*sender), None),
            },
        };
        let process = sender.map(|it| it.process);
        let record = process.and_then(|it| state.registry.record(it.id));
        let mut names = (record.map(|it| it.identity.name.clone()).into_iter())
            .chain(proposal.and_then(|it| Some(registration_in(it)?.identity.name)));
        // The answer to a dismissed process is only that it is dismissed.
        let is_told_so = process.is_some_and(|it| is_dismissed(&state.registry, it));
        let problem = if names.any(|it| Some(it) != credential.name) {
            "is another member's."
        } else if state.has_revoked(credential.key) && !is_told_so {
            REVOKED
        } else {
            return Ok(());
        };
        Err(ErrorKind::Unauthorised.error(format!("the certificate of {self} {problem}")))
    }

    pub(in crate::raft::node) fn is_stranger(&self) -> bool {
        !self.is_known.load(Ordering::SeqCst)
    }

    pub(in crate::raft::node) fn count_as_client(&self, capacity: &Capacity) -> Result<(), Error> {
        let share = match self.share.get() {
            Some(_) => Ok(()),
            None => capacity.for_client().map(|it| drop(self.share.set(it))),
        };
        self.is_known.store(share.is_ok(), Ordering::SeqCst);
        share
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.credential.get().and_then(|it| it.name.as_ref()) {
            Some(name) => write!(formatter, "{name} at {}", self.address),
            None => self.address.fmt(formatter),
        }
    }
}

/// Stands outside everything, so that it sees each response as it is sent.
pub(in crate::raft::node) async fn stamp(
    State(node): State<Arc<Node>>,
    Extension(caller): Extension<Arc<Caller>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(FORMAT_HEADER, u16::from(FORMAT_VERSION).into());
    if caller.is_stranger() || (caller.share.get().is_some() && node.capacity.is_crowded()) {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

pub(in crate::raft::node) async fn guard(
    State(node): State<Arc<Node>>,
    Extension(caller): Extension<Arc<Caller>>,
    request: Request,
    next: Next,
) -> Response {
    let (transport, headers) = (&node.peers.transport, request.headers());
    let is_peer = request.uri().path() == path::PEER;
    let refusal = if transport.connector.tls.is_none() && !is_own_host(&node, headers) {
        let message = "a member with no certificate answers only to localhost or a loopback address. Call it by one.";
        Some(problem(
            StatusCode::FORBIDDEN,
            ErrorKind::Unauthorised.name(),
            message,
            None,
        ))
    } else if let Err(problem) = authorise(transport.secret.as_ref(), headers) {
        Some(Failure::from(ErrorKind::Unauthorised.error(problem)).into_response())
    } else if let Err(why) = caller.check_may_ask(&node, request.method(), request.uri().path()) {
        let message = format!("the certificate of {caller} {why}");
        tracing::info!(
            "{} {:?} is refused: {message}",
            request.method(),
            request.uri().path()
        );
        Some(problem(
            StatusCode::FORBIDDEN,
            ErrorKind::Unauthorised.name(),
            message,
            None,
        ))
    } else if is_peer {
        caller.is_known.store(true, Ordering::SeqCst);
        None
    } else {
        caller
            .count_as_client(&node.capacity)
            .err()
            .map(|it| Failure::from(it).into_response())
    };
    let response = match refusal {
        Some(refusal) => {
            discard(request.into_body()).await;
            refusal
        }
        None => next.run(request).await,
    };
    if !is_peer {
        let labels = [("status", response.status().as_u16())];
        node.counters.responses.get_or_create(&labels).inc();
    }
    response
}

/// Any other name could be pointed at loopback by its owner, whose pages could then read values.
fn is_own_host(node: &Node, headers: &HeaderMap) -> bool {
    let host = headers
        .get(HOST)
        .and_then(|it| Authority::try_from(it.as_bytes()).ok());
    host.is_some_and(|host| {
        let name = host.host().trim_matches(['[', ']']);
        let own = ["localhost", host_of(node.address.as_str())];
        own.iter().any(|it| name.eq_ignore_ascii_case(it))
            || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    })
}

fn authorise(secret: Option<&Secret>, headers: &HeaderMap) -> Result<(), &'static str> {
    match (secret, headers.get(AUTHORIZATION)) {
        (Some(secret), Some(offered)) if secret.matches(offered) => Ok(()),
        (Some(_), _) => Err(
            "the shared secret is missing or wrong. Give the one that the cluster's members were started with.",
        ),
        // It could call its peers and never be called back, so it must not be let in.
        (None, Some(_)) => Err(
            "a shared secret was given, but this member has none. Give the same one to every member and client, or to none.",
        ),
        // Any page in a browser on this machine can post to loopback.
        (None, None) if headers.contains_key(ORIGIN) => {
            Err("web pages may not call a member that has no shared secret.")
        }
        (None, None) => Ok(()),
    }
}
