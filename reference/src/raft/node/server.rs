//! Accepts connections until it is told to finish.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Node;
use super::routes::router;
use crate::raft::host::Listener;
use crate::raft::http::IDLE_LIMIT;
use crate::raft::limits::QUICK_CALL;

/// Serves until `finish` returns. Answers under way then get a moment to go out.
pub(super) async fn serve(
    listener: Box<dyn Listener>,
    node: Arc<Node>,
    finish: impl Future<Output = ()>,
) {
    let service = TowerToHyperService::new(router(node));
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_LIMIT);
    let (graceful, mut connections) = (GracefulShutdown::new(), JoinSet::new());
    let mut finish = pin!(finish);
    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut finish => break,
            accepted = listener.accept() => accepted,
        };
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok(stream) => {
                let connection = builder.serve_connection(TokioIo::new(stream), service.clone());
                connections.spawn(graceful.watch(connection));
            }
            Err(error) => {
                // Most likely it is out of file descriptors, which only time will mend.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    let _ = timeout(QUICK_CALL, graceful.shutdown()).await;
    connections.shutdown().await;
}
