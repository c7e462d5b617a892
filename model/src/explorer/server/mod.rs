//! The explorer over HTTP. The routes serve the page alone, and are not a stable interface.

mod api;
mod background;
mod connections;
mod guard;

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};

use super::verdicts::Verdicts;
use super::{Link, assets, markup};
use crate::check::CheckOptions;
use background::Lane;

/// Gives the limits of one search, whose time starts at the call.
pub(crate) type Limits = Arc<dyn Fn() -> CheckOptions + Send + Sync>;

struct Explorer {
    /// What an address with no link shows.
    start: Link,
    verdicts: Verdicts,
    checks: Lane,
    /// Apart from the checks, so that a search need not wait for the verdicts.
    searches: Lane,
}

/// Serves until the process ends.
pub(crate) fn serve(
    listener: std::net::TcpListener,
    start: Link,
    limits: Limits,
) -> std::io::Result<()> {
    let explorer = Explorer {
        start,
        verdicts: Verdicts::default(),
        checks: Lane::new(limits.clone()),
        searches: Lane::new(limits),
    };
    let page = || async { Html(markup::pages::explorer().into_string()) };
    let routes = Router::new()
        .route("/", get(page))
        .route("/assets/{name}", get(asset))
        .route("/api/view", post(api::view))
        .route("/api/verdicts", post(api::verdicts))
        .route("/api/nearest", post(api::nearest))
        .route("/api/fixes", post(api::fixes))
        .route("/api/open", post(api::open))
        .route("/api/download", post(api::download))
        .layer(axum::middleware::from_fn(guard::own_page_only))
        .with_state(Arc::new(explorer));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        match connections::serve(tokio::net::TcpListener::from_std(listener)?, routes).await {}
    })
}

async fn asset(Path(name): Path<String>) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    match assets::get(&name) {
        Some(text) => ([(CONTENT_TYPE, media_type)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
