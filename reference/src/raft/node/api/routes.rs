//! The routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::answers::{Answer, discard, done, parse, problem, read, to_json};
use super::capacity::{Share, holding};
use super::guard::{Caller, guard, stamp};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::{
    PEER_MESSAGE_BYTES, REQUEST_BYTES, SMALL_BYTES, VALUE_BYTES, check_name,
};
use crate::raft::http::keep_alive::{defer_slow_answers, millis_in};
use crate::raft::http::{
    ExpelBody, IDLE_LIMIT, LeaderBody, NOT_FOUND, PATIENCE_HEADER, PinBody, SIZE_HEADER, UnpinBody,
    path,
};
use crate::raft::node::Node;
use crate::raft::peer::wire::Message;
use crate::raft::store::archive::Encoder;

type Member = State<Arc<Node>>;
type Who = Extension<Arc<Caller>>;
type Key = Result<Path<String>, PathRejection>;

pub(in crate::raft::node) fn router(node: Arc<Node>) -> Router {
    Router::new()
        .route(path::PEER, post(peer))
        .route(path::HEALTH, get(health))
        .route(path::VERSION, get(version))
        .route(path::STATUS, get(status))
        .route(path::METRICS, get(metrics))
        .route(path::VALUES, post(put_all))
        .route(
            &format!("{}/{{*key}}", path::VALUES),
            get(get_value).put(put_value),
        )
        .route(&format!("{}/{{*name}}", path::MEMBERS), get(holder))
        .route(path::EXPEL, post(expel))
        .route(path::PIN, get(pin_now).post(pin))
        .route(path::UNPIN, post(unpin))
        .route(path::LEADER, post(move_leader))
        .route(path::BACKUP, get(back_up))
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .layer(from_fn_with_state(node.clone(), guard))
        .layer(from_fn(defer_slow_answers))
        .layer(from_fn_with_state(node.clone(), stamp))
        .with_state(node)
}

fn size_of(body: &Body, limit: usize) -> usize {
    let most = body.size_hint().upper();
    most.map_or(limit, |it| it.min(limit as u64) as usize)
}

/// Waits for room for a write, or else turns it away unread.
async fn share_for(node: &Node, body: Body, limit: usize) -> Result<(Share, Body), Error> {
    let share = node
        .capacity
        .for_write(size_of(&body, limit), node.timing().patience());
    match share.await {
        Ok(share) => Ok((share, body)),
        Err(error) => {
            discard(body).await;
            Err(error)
        }
    }
}

async fn peer(State(node): Member, Extension(caller): Who, body: Body) -> Answer {
    // The only large message that a leader is sent is a write.
    let (share, body) =
        if size_of(&body, PEER_MESSAGE_BYTES) > SMALL_BYTES && *node.is_leader.borrow() {
            let (share, body) = share_for(&node, body, PEER_MESSAGE_BYTES).await?;
            (Some(share), body)
        } else {
            (None, body)
        };
    let body = read(body, "message", PEER_MESSAGE_BYTES, node.timing().slow()).await?;
    let message = Message::decode(&body)?;
    drop(body);
    caller.check_may_say(&node, &message)?;
    if matches!(&message, Message::Request(_, _, request) if request.is_forwarded()) {
        caller.count_as_client(&node.capacity)?;
    }
    let answer = async move { node.answer_peer(message).await };
    let answer = match share {
        Some(share) => holding(share, answer).await,
        None => answer.await,
    };
    Ok(answer?.into_response())
}

async fn health(State(node): Member) -> Answer {
    // Quick enough for a load balancer's probe.
    node.confirm(node.timing().quick() / 2).await?;
    Ok(to_json(&json!({ "healthy": true })))
}

async fn version(State(node): Member) -> Response {
    to_json(&node.versions())
}

async fn status(State(node): Member, headers: HeaderMap) -> Response {
    let most = node.timing().patience();
    let patience = millis_in(&headers, PATIENCE_HEADER).map_or(most, |it| it.min(most));
    to_json(&node.status(patience).await)
}

async fn metrics(State(node): Member) -> Answer {
    let headers = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    Ok((headers, node.metrics().await?).into_response())
}

async fn get_value(State(node): Member, uri: Uri, key: Key) -> Answer {
    Ok(match node.get(&text_of(&uri, key)?).await? {
        Some(value) => node.capacity.for_read(value)?.into_response(),
        None => problem(
            StatusCode::NOT_FOUND,
            NOT_FOUND,
            "the key has no value.",
            None,
        ),
    })
}

async fn put_value(State(node): Member, uri: Uri, key: Key, body: Body) -> Answer {
    let (share, body) = share_for(&node, body, VALUE_BYTES).await?;
    let value = read(body, "value", VALUE_BYTES, IDLE_LIMIT).await?;
    done(
        node.put_holding(share, vec![(text_of(&uri, key)?, value)])
            .await,
    )
}

async fn put_all(State(node): Member, body: Body) -> Answer {
    let (share, body) = share_for(&node, body, REQUEST_BYTES).await?;
    let body = read(body, "request", REQUEST_BYTES, IDLE_LIMIT).await?;
    let pairs: BTreeMap<String, String> = parse(&body, r#"{"key": "value"}"#)?;
    drop(body);
    let pairs = pairs.into_iter().map(|(key, value)| (key, value.into()));
    done(node.put_holding(share, pairs.collect()).await)
}

async fn holder(State(node): Member, uri: Uri, name: Key) -> Answer {
    Ok(to_json(&node.holder(&text_of(&uri, name)?, None).await?))
}

async fn pin_now(State(node): Member) -> Answer {
    Ok(to_json(&node.pin_now().await?))
}

async fn read_command(body: Body) -> Result<Bytes, Error> {
    read(body, "request", SMALL_BYTES, IDLE_LIMIT).await
}

/// Only the member that is asked knows who asked.
async fn logged(
    caller: &Caller,
    what: String,
    command: impl Future<Output = Result<(), Error>>,
) -> Answer {
    tracing::info!("{caller} asks to {what}");
    let result = command.await;
    if let Err(error) = &result {
        tracing::info!("{caller} asked to {what}, and is told: {error}");
    }
    done(result)
}

async fn expel(State(node): Member, Extension(caller): Who, body: Body) -> Answer {
    let example = r#"{"name": "i2", "id": 4711}, with the id from GET /members/NAME"#;
    let ExpelBody { name, id } = parse(&read_command(body).await?, example)?;
    check_name(&name)?;
    logged(
        &caller,
        format!("expel {name}"),
        node.expel(&name, Some(id)),
    )
    .await
}

async fn pin(State(node): Member, Extension(caller): Who, body: Body) -> Answer {
    let example = r#"{"version": "24.7.1", "revision": 17}, with the revision from GET /pin"#;
    let PinBody {
        version,
        replace,
        revision,
    } = parse(&read_command(body).await?, example)?;
    logged(
        &caller,
        format!("pin {version}"),
        node.pin(version, replace, Some(revision)),
    )
    .await
}

async fn unpin(State(node): Member, Extension(caller): Who, body: Body) -> Answer {
    let example = r#"{"revision": 17}, with the revision from GET /pin"#;
    let UnpinBody { revision } = parse(&read_command(body).await?, example)?;
    logged(&caller, "unpin".to_owned(), node.unpin(Some(revision))).await
}

async fn move_leader(State(node): Member, Extension(caller): Who, body: Body) -> Answer {
    let LeaderBody { name } = parse(&read_command(body).await?, r#"{"name": "i2"}"#)?;
    check_name(&name)?;
    logged(&caller, format!("let {name} lead"), node.move_leader(&name)).await
}

async fn back_up(State(node): Member, Extension(caller): Who) -> Answer {
    tracing::info!("{caller} asks to back up");
    node.confirm(node.timing().patience()).await?;
    let snapshot = node.peers.store.snapshot().await?;
    let (size, (encoder, first)) = (snapshot.state.size, Encoder::begin(&snapshot.state));
    let rest = stream::try_unfold((snapshot, encoder), |(mut snapshot, mut encoder)| async {
        let bytes = snapshot.next_chunk().await?.map(|it| encoder.rows(&it));
        Ok::<_, Error>(bytes.map(|it| (it, (snapshot, encoder))))
    });
    let body = Body::from_stream(stream::iter([Ok(first)]).chain(rest));
    Ok(([(SIZE_HEADER, size)], body).into_response())
}

async fn no_route(method: Method, uri: Uri) -> Response {
    let message = format!(
        "there is no {method} {}. Use GET /health, /version, /status, /metrics, /pin, /backup, /members/NAME or /kv/KEY, PUT /kv/KEY, or POST /kv, /expel, /pin, /unpin or /leader.",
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
