//! Calls a member, and tells a call that never left from one that may have arrived.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::AUTHORIZATION;
use hyper::{Method, Request, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::timeout;

use super::{FORMAT_HEADER, IDLE_LIMIT, NOT_FOUND, PATIENCE_HEADER, Problem};
use crate::raft::error::{Error, ErrorKind};
use crate::raft::host::{Host, Stream};
use crate::raft::limits::{PEER_MESSAGE_BYTES, QUICK_CALL};
use crate::raft::secret::Secret;

#[derive(Clone, Debug)]
pub(in crate::raft) struct Transport {
    client: Client<Connector, Full<Bytes>>,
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
    pub(in crate::raft) fn new(host: Arc<dyn Host>, secret: Option<Secret>) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            // This end hangs up first, or a call could cross the server's goodbye.
            .pool_idle_timeout(IDLE_LIMIT / 2)
            .build(Connector(host));
        Self { client, secret }
    }

    /// The response's body, or `None` for a key that has no value.
    pub(in crate::raft) async fn send(
        &self,
        address: &str,
        call: &Call,
        limit: Duration,
    ) -> Result<Option<Bytes>, Error> {
        let answer = timeout(limit, self.exchange(address, call, limit)).await;
        answer.unwrap_or_else(|_| Err(no_answer(address, "it took too long")))
    }

    async fn exchange(
        &self,
        address: &str,
        call: &Call,
        limit: Duration,
    ) -> Result<Option<Bytes>, Error> {
        let mut request = Request::builder()
            .method(&call.method)
            .header(PATIENCE_HEADER, (limit / 3).as_millis().to_string())
            .uri(format!("http://{address}{}", call.path));
        if let Some(secret) = &self.secret {
            request = request.header(AUTHORIZATION, secret.header());
        }
        let request = request.body(Full::new(call.body.clone()));
        let request = request.map_err(|error| unreachable(address, error))?;
        let response = self.client.request(request).await.map_err(|error| {
            if error.is_connect() {
                unreachable(address, root_cause(&error))
            } else {
                no_answer(address, root_cause(&error))
            }
        })?;
        let (head, body) = response.into_parts();
        if !head.headers.contains_key(FORMAT_HEADER) {
            return Err(unreachable(
                address,
                "what answers there is not a Skewgate member",
            ));
        }
        let body = Limited::new(body, PEER_MESSAGE_BYTES).collect().await;
        let body = body.map_err(|error| no_answer(address, error))?.to_bytes();
        if head.status.is_success() {
            return Ok(Some(body));
        }
        match serde_json::from_slice::<Problem>(&body) {
            Ok(problem) if problem.error == NOT_FOUND => Ok(None),
            Ok(problem) => Err(ErrorKind::named(&problem.error).error(problem.message)),
            Err(_) => Err(no_answer(address, head.status)),
        }
    }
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
struct Connector(Arc<dyn Host>);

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
        let connecting = self.0.connect(address.unwrap_or_default());
        Box::pin(async { Ok(TokioIo::new(timeout(QUICK_CALL, connecting).await??)) })
    }
}
