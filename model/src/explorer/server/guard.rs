//! Keeps other sites from using the explorer through the user's browser.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(super) async fn own_page_only(request: Request, next: Next) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // After an upgrade, the same address serves other scripts.
        (CACHE_CONTROL, "no-store"),
    ];
    match objection(request.headers()) {
        Some(reason) => (StatusCode::FORBIDDEN, headers, reason).into_response(),
        None => (headers, next.run(request).await).into_response(),
    }
}

fn objection(headers: &HeaderMap) -> Option<&'static str> {
    let host = headers.get(HOST).and_then(|it| it.to_str().ok());
    let Some(host) = host.filter(|it| is_loopback(it)) else {
        return Some(
            "The explorer answers only to localhost or a loopback address. Open it by one.",
        );
    };
    let is_foreign = headers
        .get(ORIGIN)
        .is_some_and(|it| *it != format!("http://{host}"));
    is_foreign.then_some("The explorer answers only its own page.")
}

/// Any other name could be pointed at loopback by its owner. The port may differ, as in a tunnel.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    })
}
