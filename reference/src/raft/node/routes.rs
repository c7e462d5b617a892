//! The routes, the guard in front of them, and the form of their errors.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;

use super::Node;
use crate::core::command::Command;
use crate::raft::error::{Error, ErrorKind};
use crate::raft::format::{self, FORMAT_VERSION};
use crate::raft::http::{
    ExpelBody, FORMAT_HEADER, IDLE_LIMIT, NOT_FOUND, PATIENCE_HEADER, PinBody, Problem, path,
};
use crate::raft::limits::{
    PATIENCE, PEER_MESSAGE_BYTES, QUICK_CALL, REQUEST_BYTES, VALUE_BYTES, too_large,
};
use crate::raft::secret::Secret;

type Member = State<Arc<Node>>;
type Key = Result<Path<String>, PathRejection>;
type Answer = Result<Response, Failure>;

pub(super) fn router(node: Arc<Node>) -> Router {
    let value = format!("{}/{{*key}}", path::VALUES);
    Router::new()
        .route(path::PEER, post(peer))
        .route(path::HEALTH, get(health))
        .route(path::VERSION, get(version))
        .route(path::STATUS, get(status))
        .route(path::VALUES, post(put_all))
        .route(&value, get(get_value).put(put_value))
        .route(path::EXPEL, post(expel))
        .route(path::PIN, post(pin))
        .route(path::UNPIN, post(unpin))
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .layer(from_fn_with_state(node.clone(), guard))
        .with_state(node)
}

async fn guard(State(node): Member, request: Request, next: Next) -> Response {
    let mut response = match authorise(node.secret(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(problem) => {
            // Hanging up on a caller that is still sending would cost it this answer.
            let _ = read(request.into_body(), "request", REQUEST_BYTES).await;
            Failure(ErrorKind::Unauthorised.error(problem)).into_response()
        }
    };
    let format = HeaderValue::from(u16::from(FORMAT_VERSION));
    response.headers_mut().insert(FORMAT_HEADER, format);
    response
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

async fn peer(State(node): Member, body: Body) -> Answer {
    let body = read(body, "message", PEER_MESSAGE_BYTES).await?;
    let message = format::decode("the other member's message", &body)?;
    Ok(node.answer_peer(message).await?.into_response())
}

async fn health(State(node): Member) -> Answer {
    // Quick enough for a load balancer's probe.
    node.confirm(QUICK_CALL / 2).await?;
    Ok(to_json(&json!({ "healthy": true })))
}

async fn version(State(node): Member) -> Response {
    to_json(&node.versions())
}

async fn status(State(node): Member, headers: HeaderMap) -> Response {
    let millis = headers
        .get(PATIENCE_HEADER)
        .and_then(|it| it.to_str().ok()?.parse().ok());
    let patience = millis.map_or(PATIENCE, Duration::from_millis);
    to_json(&node.status(patience.min(PATIENCE)).await)
}

async fn get_value(State(node): Member, uri: Uri, key: Key) -> Answer {
    Ok(match node.get(&text_of(&uri, key)?).await? {
        Some(value) => value.into_response(),
        None => problem(
            StatusCode::NOT_FOUND,
            NOT_FOUND,
            "the key has no value.",
            None,
        ),
    })
}

async fn put_value(State(node): Member, uri: Uri, key: Key, body: Body) -> Answer {
    let value = read(body, "value", VALUE_BYTES).await?;
    done(node.put(vec![(text_of(&uri, key)?, value)]).await)
}

async fn put_all(State(node): Member, body: Body) -> Answer {
    let pairs: BTreeMap<String, String> = read_json(body, r#"{"key": "value"}"#).await?;
    let pairs = pairs.into_iter().map(|(key, value)| (key, value.into()));
    done(node.put(pairs.collect()).await)
}

async fn expel(State(node): Member, body: Body) -> Answer {
    let ExpelBody { name } = read_json(body, r#"{"name": "i2"}"#).await?;
    done(node.expel(&name).await)
}

async fn pin(State(node): Member, body: Body) -> Answer {
    let PinBody { version } = read_json(body, r#"{"version": "24.7.1"}"#).await?;
    done(node.operate(Command::Pin(version)).await)
}

async fn unpin(State(node): Member) -> Answer {
    done(node.operate(Command::Unpin).await)
}

async fn no_route(method: Method, uri: Uri) -> Response {
    let message = format!(
        "there is no {method} {}. Use GET /health, /version, /status or /kv/KEY, PUT /kv/KEY, or POST /kv, /expel, /pin or /unpin.",
        uri.path()
    );
    problem(
        StatusCode::NOT_FOUND,
        ErrorKind::Invalid.name(),
        message,
        None,
    )
}

fn text_of(uri: &Uri, key: Key) -> Result<String, Error> {
    // Otherwise a write to `a?b` would land on `a`.
    if uri.query().is_some() {
        return Err(ErrorKind::Invalid.error("the key has a `?` in it. Write that as %3F."));
    }
    let invalid =
        |_| ErrorKind::Invalid.error("the key is not text. Percent-encode it from UTF-8.");
    Ok(key.map_err(invalid)?.0)
}

async fn read(body: Body, what: &str, limit: usize) -> Result<Bytes, Error> {
    match timeout(IDLE_LIMIT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large(what, limit)),
        _ => Err(ErrorKind::Unavailable
            .error(format!("the {what} did not arrive whole. Send it again."))),
    }
}

async fn read_json<T: DeserializeOwned>(body: Body, example: &str) -> Result<T, Error> {
    serde_json::from_slice(&read(body, "request", REQUEST_BYTES).await?).map_err(|error| {
        ErrorKind::Invalid.error(format!(
            "the request cannot be read: {error}. Send JSON such as {example}."
        ))
    })
}

fn done(result: Result<(), Error>) -> Answer {
    result?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn to_json(value: &impl Serialize) -> Response {
    let text = serde_json::to_string(value).expect("these types always serialise");
    ([(CONTENT_TYPE, "application/json")], text + "\n").into_response()
}

fn problem(
    status: StatusCode,
    error: &str,
    message: impl ToString,
    reason: Option<&str>,
) -> Response {
    let problem = Problem {
        error: error.to_owned(),
        message: message.to_string(),
        reason: reason.map(str::to_owned),
    };
    (status, to_json(&problem)).into_response()
}

/// Keeps axum's traits off the public [`Error`].
struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let kind = self.0.kind();
        let (status, kind) = match kind {
            ErrorKind::Refused | ErrorKind::WouldLoseQuorum => (StatusCode::CONFLICT, kind),
            ErrorKind::Invalid | ErrorKind::UnknownFormat => (StatusCode::BAD_REQUEST, kind),
            ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, kind),
            ErrorKind::Unauthorised => (StatusCode::UNAUTHORIZED, kind),
            ErrorKind::Undecided => (StatusCode::GATEWAY_TIMEOUT, kind),
            ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, kind),
            // This member's own troubles, whose advice would mislead its caller.
            ErrorKind::Directory | ErrorKind::Failed | ErrorKind::Stopped => {
                let stopping = "the member that was asked is stopping. Ask another.";
                return Self(ErrorKind::Unavailable.error(stopping)).into_response();
            }
        };
        let reason = self.0.refusal().map(|refusal| refusal.reason().name());
        problem(status, kind.name(), &self.0, reason)
    }
}
