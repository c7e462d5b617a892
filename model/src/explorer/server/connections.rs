//! Accepts connections, and hangs up on those that go quiet. `axum::serve` would keep them for ever.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio_io_timeout::TimeoutStream;

/// How long a connection may take to begin its next request, or to read any of an answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn serve(mut listener: impl Listener, routes: Router) -> Infallible {
    loop {
        let mut stream = TimeoutStream::new(listener.accept().await.0);
        stream.set_write_timeout(Some(PATIENCE));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        tokio::spawn(http.serve_connection(
            TokioIo::new(Box::pin(stream)),
            TowerToHyperService::new(routes.clone()),
        ));
    }
}
