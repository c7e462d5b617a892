//! Lets a caller tell a slow answer from none.
//!
//! A sender cannot see its own progress, since sockets take megabytes that have yet to move. So it
//! asks for a sign of life at some interval. An answer that is not ready by then comes deferred: a
//! space for each interval, then the three digits of its status, then its body. The member's own
//! deadlines end the work if it gets nowhere.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;
use http_body_util::BodyExt;
use hyper::{HeaderMap, StatusCode};
use tokio::time::timeout;

/// On a request: the interval, in milliseconds.
pub(super) const INTERVAL_HEADER: &str = "skewgate-keep-alive";
pub(super) const DEFERRED_HEADER: &str = "skewgate-deferred";
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);

pub(in crate::raft) fn millis_in(headers: &HeaderMap, name: &str) -> Option<Duration> {
    let millis = headers.get(name)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_millis(millis))
}

pub(in crate::raft) async fn defer_slow_answers(request: Request, next: Next) -> Response {
    let Some(interval) = millis_in(request.headers(), INTERVAL_HEADER) else {
        return next.run(request).await;
    };
    let (interval, mut work) = (interval.max(SHORTEST_INTERVAL), Box::pin(next.run(request)));
    if let Ok(response) = timeout(interval, &mut work).await {
        return response;
    }
    let parts = stream::unfold(Some(work), move |work| async move {
        let mut work = work?;
        let Ok(response) = timeout(interval, &mut work).await else {
            return Some((Ok::<_, Infallible>(Bytes::from(" ")), Some(work)));
        };
        let (head, body) = response.into_parts();
        let body = body.collect().await.ok()?.to_bytes();
        Some((
            Ok([head.status.as_str().as_bytes(), &body].concat().into()),
            None,
        ))
    });
    ([(DEFERRED_HEADER, "1")], Body::from_stream(parts)).into_response()
}

/// The status and the body in a deferred answer.
pub(super) fn unwrap(body: &Bytes) -> Option<(StatusCode, Bytes)> {
    let (status, rest) = body.trim_ascii_start().split_at_checked(3)?;
    Some((StatusCode::from_bytes(status).ok()?, body.slice_ref(rest)))
}
