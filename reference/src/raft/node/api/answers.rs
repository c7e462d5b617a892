//! Reads the bodies of requests, and writes answers and errors.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::{PEER_MESSAGE_BYTES, too_large};
use crate::raft::http::{IDLE_LIMIT, Problem};

pub(in crate::raft::node) type Answer = Result<Response, Failure>;

/// It may take any time, as long as no `silence` comes between its parts.
pub(in crate::raft::node) async fn read(
    body: Body,
    what: &str,
    limit: usize,
    silence: Duration,
) -> Result<Bytes, Error> {
    let (mut body, mut bytes) = (Limited::new(body, limit), Vec::new());
    loop {
        match timeout(silence, body.frame()).await {
            Ok(None) => return Ok(bytes.into()),
            Ok(Some(Ok(frame))) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
            Ok(Some(Err(error))) if error.is::<LengthLimitError>() => {
                return Err(too_large(what, limit));
            }
            _ => {
                let problem = format!("the {what} did not arrive whole. Send it again.");
                return Err(ErrorKind::Unavailable.error(problem));
            }
        }
    }
}

/// Hanging up on a caller that is still sending would cost it the answer.
pub(in crate::raft::node) async fn discard(body: Body) {
    let mut body = Limited::new(body, PEER_MESSAGE_BYTES);
    while let Ok(Some(Ok(_))) = timeout(IDLE_LIMIT, body.frame()).await {}
}

pub(in crate::raft::node) fn parse<T: DeserializeOwned>(
    body: &[u8],
    example: &str,
) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| {
        ErrorKind::Invalid.error(format!(
            "the request cannot be read: {error}. Send JSON such as {example}."
        ))
    })
}

pub(in crate::raft::node) fn done(result: Result<(), Error>) -> Answer {
    result?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(in crate::raft::node) fn to_json(value: &impl Serialize) -> Response {
    let text = serde_json::to_string(value).expect("these types always serialise");
    ([(CONTENT_TYPE, "application/json")], text + "\n").into_response()
}

pub(in crate::raft::node) fn problem(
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
pub(in crate::raft::node) struct Failure(Error);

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
        let reason = self.0.reason.map(|it| it.name());
        problem(status, kind.name(), &self.0, reason)
    }
}
