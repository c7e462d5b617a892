//! Accepts connections until it is told to finish.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

use super::guard::Caller;
use super::routes::router;
use crate::raft::base::host::{Listener, Stream};
use crate::raft::http::IDLE_LIMIT;
use crate::raft::node::Node;
use crate::raft::peer::is_within;
use crate::raft::security::tls;

const BUFFER_BYTES: usize = 32 << 10;
/// While others wait, how long a new connection has to say something.
const GRACE: Duration = Duration::from_millis(250);
/// A caller with a bad certificate tries many times a second.
const BETWEEN_WARNINGS: Duration = Duration::from_secs(5);

/// The connections that are not yet known to be a peer's or a client's, oldest first.
#[derive(Default)]
struct Strangers(VecDeque<(Weak<Caller>, Instant, AbortHandle)>);

impl Strangers {
    async fn make_room(&mut self, most: usize) {
        loop {
            self.0
                .retain(|it| it.0.upgrade().is_some_and(|it| it.is_stranger()));
            if self.0.len() < most {
                return;
            }
            match self.0.pop_front_if(|it| it.1.elapsed() > GRACE) {
                Some((_, _, connection)) => connection.abort(),
                None => sleep(Duration::from_millis(2)).await,
            }
        }
    }
}

/// Serves until `finish` returns. Answers under way then get a moment to go out.
pub(in crate::raft::node) async fn serve(
    listener: Box<dyn Listener>,
    node: Arc<Node>,
    finish: impl Future<Output = ()>,
) {
    let router = router(node.clone());
    let (graceful, mut connections) = (GracefulShutdown::new(), JoinSet::new());
    let (mut finish, mut strangers) = (pin!(finish), Strangers::default());
    loop {
        let accept = async {
            strangers.make_room(node.capacity.most_strangers()).await;
            let accepted = listener.accept().await;
            if let Err(error) = &accepted {
                // Most likely the program around it has used up the descriptors.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
            accepted
        };
        let accepted = tokio::select! {
            biased;
            () = &mut finish => break,
            accepted = accept => accepted,
        };
        while connections.try_join_next().is_some() {}
        if let Ok((stream, from)) = accepted {
            let caller = Arc::new(Caller::at(from));
            let known = Arc::downgrade(&caller);
            let talk = converse(
                node.clone(),
                router.clone(),
                graceful.watcher(),
                stream,
                caller,
            );
            strangers
                .0
                .push_back((known, Instant::now(), connections.spawn(talk)));
        }
    }
    drop(listener);
    let _ = timeout(node.timing().quick(), graceful.shutdown()).await;
    connections.shutdown().await;
}

async fn converse(
    node: Arc<Node>,
    router: Router,
    shutdown: Watcher,
    stream: Box<dyn Stream>,
    caller: Arc<Caller>,
) {
    let Some((stream, time_left)) = shake_hands(&node, stream, &caller).await else {
        return;
    };
    // A caller that stops reading would keep its place, and its answer's memory, for ever.
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(IDLE_LIMIT));
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(caller.clone());
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_LIMIT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    // How a caller hangs up is its own business.
    let _ = timeout(time_left, shutdown.watch(connection)).await;
}

/// The connection, and how long it may last: no request may outlive its certificate.
async fn shake_hands(
    node: &Node,
    stream: Box<dyn Stream>,
    caller: &Caller,
) -> Option<(Box<dyn Stream>, Duration)> {
    let Some(tls) = &node.peers.transport.connector.tls else {
        return Some((stream, Duration::MAX));
    };
    match timeout(node.timing().slow(), tls.accept(stream))
        .await
        .ok()?
    {
        Ok((stream, credential)) => {
            let time_left = credential.time_left() + GRACE;
            caller.certify(credential);
            Some((stream, time_left))
        }
        Err(error) => {
            let refusal = tls::refusal(&format!("the caller at {caller}"), &error, true)?;
            let warned = &mut node.peers.notes().warned_of_handshake;
            if !is_within(*warned, BETWEEN_WARNINGS) {
                *warned = Some(Instant::now());
                tracing::warn!("{refusal}");
            }
            None
        }
    }
}
