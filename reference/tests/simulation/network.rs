//! turmoil's sockets, closed in a fixed order, and as slow as their host's link.
//!
//! tokio and hyper drop tasks and pooled connections in an order that no seed decides. Each close
//! sends a message, so that order would change the rest of the run.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use skewgate_reference::raft::testing::{Listener, Stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};
use turmoil::net::{TcpListener, TcpStream};

const CLOSING_PERIOD: Duration = Duration::from_millis(10);
const PACKET_BYTES: usize = 1500;

/// One host's sockets. Those that a crash drops stay open, and silent, until it runs again.
#[derive(Clone, Debug, Default)]
pub struct Network {
    opened: Arc<AtomicU64>,
    dropped: Arc<Mutex<BTreeMap<u64, TcpStream>>>,
    /// If the link is slow: the bytes a second that it takes in, and until when it is busy.
    slowness: Arc<Mutex<Option<(u32, Duration)>>>,
}

impl Network {
    pub fn set_bandwidth(&self, bytes_a_second: Option<u32>) {
        *self.slowness.lock().unwrap() = bytes_a_second.map(|it| (it, Duration::ZERO));
    }

    /// Runs a host's software.
    pub async fn run<T>(self, software: impl Future<Output = T>) -> T {
        let close = async || {
            sleep(CLOSING_PERIOD).await;
            self.dropped.lock().unwrap().clear();
        };
        let result = tokio::select! {
            biased;
            result = software => result,
            never = async { loop { close().await } } => never,
        };
        close().await;
        result
    }

    pub async fn listen(self, address: SocketAddr) -> io::Result<Box<dyn Listener>> {
        Ok(Box::new(Socket(TcpListener::bind(address).await?, self)))
    }

    pub async fn connect(self, address: String) -> io::Result<Box<dyn Stream>> {
        Ok(self.adopt(TcpStream::connect(address).await?))
    }

    fn adopt(&self, stream: TcpStream) -> Box<dyn Stream> {
        Box::new(Connection {
            stream: Some(stream),
            number: self.opened.fetch_add(1, Ordering::SeqCst),
            network: self.clone(),
            pause: None,
        })
    }
}

struct Socket(TcpListener, Network);

impl Listener for Socket {
    fn address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<(Box<dyn Stream>, SocketAddr)>> {
        Box::pin(async {
            let (stream, from) = self.0.accept().await?;
            Ok((self.1.adopt(stream), from))
        })
    }
}

struct Connection {
    stream: Option<TcpStream>,
    number: u64,
    network: Network,
    pause: Option<Pin<Box<Sleep>>>,
}

impl Connection {
    fn stream(self: Pin<&mut Self>) -> Pin<&mut TcpStream> {
        Pin::new(self.get_mut().stream.as_mut().unwrap())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut dropped = self.network.dropped.lock().unwrap();
        dropped.insert(self.number, self.stream.take().unwrap());
    }
}

impl AsyncRead for Connection {
    /// The reader is slowed, since a real sender too is told nothing until its buffers fill.
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if let Some(pause) = &mut self.pause {
            ready!(pause.as_mut().poll(context));
            self.pause = None;
        }
        let slowness = *self.network.slowness.lock().unwrap();
        let Some((bandwidth, busy_until)) = slowness else {
            return self.stream().poll_read(context, buffer);
        };
        let mut packet = [0; PACKET_BYTES];
        let mut packet = ReadBuf::new(&mut packet[..PACKET_BYTES.min(buffer.remaining())]);
        ready!(self.as_mut().stream().poll_read(context, &mut packet))?;
        buffer.put_slice(packet.filled());
        let now = turmoil::sim_elapsed().unwrap();
        let until =
            busy_until.max(now) + Duration::from_secs(packet.filled().len() as u64) / bandwidth;
        *self.network.slowness.lock().unwrap() = Some((bandwidth, until));
        self.pause = Some(Box::pin(sleep(until - now)));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream().poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.stream().poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
