//! Calls a member, and tells a call that never left from one that may have arrived.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, HOST};
use hyper::http::{request, response};
use hyper::{Method, Request, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::timeout;

use super::keep_alive::{self, DEFERRED_HEADER, INTERVAL_HEADER};
use super::{FORMAT_HEADER, IDLE_LIMIT, NOT_FOUND, PATIENCE_HEADER, Problem, SIZE_HEADER};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::{Host, Stream};
use crate::raft::base::limits::PEER_MESSAGE_BYTES;
use crate::raft::security::secret::Secret;
use crate::raft::security::tls::{self, Tls};

#[derive(Clone, Debug)]
pub(in crate::raft) struct Transport {
    client: Client<Connector, Full<Bytes>>,
    pub(in crate::raft) connector: Connector,
    pub(in crate::raft) secret: Option<Secret>,
}

pub(in crate::raft) struct Call {
    pub(in crate::raft) method: Method,
    pub(in crate::raft) path: String,
    pub(in crate::raft) body: Bytes,
}

impl Call {
    pub(in crate::raft) fn new(
        method: Method,
        path: impl Into<String>,
        body: impl Into<Bytes>,
    ) -> Self {
        let (path, body) = (path.into(), body.into());
        Self { method, path, body }
    }

    pub(in crate::raft) fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path, Bytes::new())
    }
}

impl Transport {
    pub(in crate::raft) fn new(connector: Connector, secret: Option<Secret>) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            // This end hangs up first, or a call could cross the server's goodbye.
            .pool_idle_timeout(IDLE_LIMIT / 2)
            .pool_max_idle_per_host((connector.host.descriptors() / 32).min(256))
            .build(connector.clone());
        Self {
            client,
            connector,
            secret,
        }
    }

    /// The response's body, or `None` for a key that has no value. It gives up once the member has
    /// shown no sign of life for `silence`.
    pub(in crate::raft) async fn send(
        &self,
        address: &str,
        call: &Call,
        silence: Duration,
    ) -> Result<Option<Bytes>, Error> {
        let request = Request::builder()
            .header(PATIENCE_HEADER, (silence / 3).as_millis().to_string())
            .header(INTERVAL_HEADER, (silence / 4).as_millis().to_string());
        let (head, body) = self.open(request, address, call, silence).await?;
        read_whole(address, head, body, silence).await
    }

    /// As [`Self::send`], for a body of any length. `take` is given each part, and about how many
    /// bytes there are in all.
    pub(in crate::raft) async fn download(
        &self,
        address: &str,
        call: &Call,
        silence: Duration,
        mut take: impl FnMut(&[u8], u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (head, mut body) = self
            .open(Request::builder(), address, call, silence)
            .await?;
        if !head.status.is_success() {
            return read_whole(address, head, body, silence).await.map(drop);
        }
        let size = head
            .headers
            .get(SIZE_HEADER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        while let Some(frame) = timeout(silence, body.frame())
            .await
            .map_err(|_| took_too_long(address))?
        {
            let frame = frame.map_err(|error| no_answer(address, error))?;
            take(&frame.into_data().unwrap_or_default(), size.unwrap_or(0))?;
        }
        Ok(())
    }

    async fn open(
        &self,
        request: request::Builder,
        address: &str,
        call: &Call,
        silence: Duration,
    ) -> Result<(response::Parts, Incoming), Error> {
        let mut request = request
            .method(&call.method)
            .uri(format!("http://{address}{}", call.path));
        if self.connector.tls.is_none() {
            // That is where it goes, whatever the address calls it.
            request = request.header(HOST, "localhost");
        }
        if let Some(secret) = &self.secret {
            request = request.header(AUTHORIZATION, secret.header());
        }
        let request = request.body(Full::new(call.body.clone()));
        let request = request.map_err(|error| unreachable(address, error))?;
        let too_slow = |_| took_too_long(address);
        let response = timeout(silence, self.client.request(request)).await;
        let response = response.map_err(too_slow)?;
        let (head, body) = response
            .map_err(|it| explain(address, call, &it))?
            .into_parts();
        if !head.headers.contains_key(FORMAT_HEADER) {
            return Err(unreachable(
                address,
                "what answers there is not a Skewgate member",
            ));
        }
        Ok((head, body))
    }
}

async fn read_whole(
    address: &str,
    head: response::Parts,
    body: Incoming,
    silence: Duration,
) -> Result<Option<Bytes>, Error> {
    let too_slow = |_| took_too_long(address);
    let (mut body, mut bytes) = (Limited::new(body, PEER_MESSAGE_BYTES), Vec::new());
    while let Some(frame) = timeout(silence, body.frame()).await.map_err(too_slow)? {
        let frame = frame.map_err(|error| no_answer(address, error))?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    let (status, body) = if head.headers.contains_key(DEFERRED_HEADER) {
        keep_alive::unwrap(&bytes.into()).ok_or_else(|| no_answer(address, "it broke off"))?
    } else {
        (head.status, bytes.into())
    };
    if status.is_success() {
        return Ok(Some(body));
    }
    match serde_json::from_slice::<Problem>(&body) {
        Ok(problem) if problem.error == NOT_FOUND => Ok(None),
        Ok(problem) => Err(ErrorKind::named(&problem.error).error(problem.message)),
        Err(_) => Err(no_answer(address, status)),
    }
}

fn explain(address: &str, call: &Call, error: &hyper_util::client::legacy::Error) -> Error {
    let source = std::error::Error::source(error);
    let cause = source.and_then(|it| it.downcast_ref::<io::Error>()?.get_ref());
    if let Some(own) = cause.and_then(|it| it.downcast_ref::<Error>()) {
        own.clone()
    } else if let Some(refusal) = tls::refusal(address, error, error.is_connect()) {
        refusal
    } else if error.is_connect() {
        unreachable(address, root_cause(error))
    } else if source
        .and_then(|it| it.downcast_ref())
        .is_some_and(hyper::Error::is_parse)
    {
        // An answer that was garbled on its way may be to a request that took effect.
        let failure = if call.method == Method::GET {
            unreachable
        } else {
            no_answer
        };
        failure(
            address,
            "it does not speak plain HTTP. If it uses TLS, give a certificate",
        )
    } else {
        no_answer(address, root_cause(error))
    }
}

pub(in crate::raft) fn took_too_long(address: &str) -> Error {
    no_answer(address, "it took too long")
}

/// `address` is not on loopback, and there are no certificates.
pub(in crate::raft) fn needs_tls(address: &str) -> Error {
    ErrorKind::Invalid.error(format!(
        "{address} is not a loopback address, so it needs TLS: nothing crosses a network in clear. Give certificates, which `skewgate certs` makes, or use 127.0.0.1."
    ))
}

fn unreachable(address: &str, cause: impl std::fmt::Display) -> Error {
    ErrorKind::Unavailable.error(format!("cannot reach {address}: {cause}."))
}

fn no_answer(address: &str, cause: impl std::fmt::Display) -> Error {
    ErrorKind::Undecided.error(format!("{address} gave no answer: {cause}."))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[derive(Clone, Debug)]
pub(in crate::raft) struct Connector {
    pub(in crate::raft) host: Arc<dyn Host>,
    pub(in crate::raft) tls: Option<Tls>,
    /// For the connection, and again for the handshake.
    pub(in crate::raft) patience: Duration,
}

impl Connector {
    async fn connect(self, address: String) -> io::Result<Box<dyn Stream>> {
        let Some(tls) = &self.tls else {
            let local = self.host.on_loopback(address.clone()).await?;
            let local = local.ok_or_else(|| io::Error::other(needs_tls(&address)))?;
            return timeout(self.patience, self.host.connect(local)).await?;
        };
        let stream = timeout(self.patience, self.host.connect(address.clone())).await??;
        timeout(self.patience, tls.connect(&address, stream)).await?
    }
}

impl Connection for Box<dyn Stream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = TokioIo<Box<dyn Stream>>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let address = uri.authority().map(ToString::to_string);
        let connecting = self.clone().connect(address.unwrap_or_default());
        Box::pin(async { Ok(TokioIo::new(connecting.await?)) })
    }
}
