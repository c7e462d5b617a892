//! What a member takes from its machine, so that a simulation can stand in for it.

use std::fmt::Debug;
use std::fs::File;
use std::io;
use std::net::SocketAddr;

use futures_util::future::BoxFuture;
use redb::backends::FileBackend;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

/// A connection.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A bound socket.
pub trait Listener: Send + Sync {
    /// Where it is bound.
    fn address(&self) -> io::Result<SocketAddr>;

    /// The next connection, and where it is from.
    fn accept(&self) -> BoxFuture<'_, io::Result<(Box<dyn Stream>, SocketAddr)>>;
}

/// The network, the disk and chance.
pub trait Host: Debug + Send + Sync {
    /// Binds `address`.
    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>>;

    /// Connects to `HOST:PORT`.
    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<Box<dyn Stream>>>;

    /// `HOST:PORT` in a form that can only lead to this machine, or `None` if it leads elsewhere.
    fn on_loopback(&self, address: String) -> BoxFuture<'static, io::Result<Option<String>>> {
        Box::pin(async {
            let socket = resolve(address).await?;
            let is_loopback = socket.ip().to_canonical().is_loopback();
            Ok(is_loopback.then(|| socket.to_string()))
        })
    }

    /// How many files and sockets the process may have open.
    fn descriptors(&self) -> usize {
        #[cfg(unix)]
        if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
            return limit.try_into().unwrap_or(usize::MAX);
        }
        usize::MAX
    }

    /// Takes the time that a sync would, on a disk that does not block.
    fn simulate_sync(&self) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }

    /// Opens the database in `file`, creating it if the file is empty.
    fn database(
        &self,
        builder: &redb::Builder,
        file: File,
    ) -> Result<redb::Database, redb::DatabaseError>;

    /// Whether the disk keeps a caller waiting, so that its work needs a thread of its own.
    fn disk_blocks(&self) -> bool;

    /// A number that no other machine or moment will give.
    fn random(&self) -> u64;
}

#[derive(Debug)]
pub(in crate::raft) struct RealHost;

pub(in crate::raft) async fn resolve(address: String) -> io::Result<SocketAddr> {
    // `localhost` may name both families, and callers most often say 127.0.0.1.
    let socket = tokio::net::lookup_host(address)
        .await?
        .min_by_key(SocketAddr::is_ipv6);
    socket.ok_or_else(|| io::Error::other("the name has no address"))
}

fn without_delay(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

impl Listener for TcpListener {
    fn address(&self) -> io::Result<SocketAddr> {
        self.local_addr()
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<(Box<dyn Stream>, SocketAddr)>> {
        Box::pin(async {
            let (stream, from) = Self::accept(self).await?;
            Ok((without_delay(stream)?, from))
        })
    }
}

impl Host for RealHost {
    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        Box::pin(async move { Ok(Box::new(TcpListener::bind(address).await?) as _) })
    }

    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(async { without_delay(TcpStream::connect(address).await?) })
    }

    fn database(
        &self,
        builder: &redb::Builder,
        file: File,
    ) -> Result<redb::Database, redb::DatabaseError> {
        builder.create_with_backend(FileBackend::new(file))
    }

    fn disk_blocks(&self) -> bool {
        true
    }

    fn random(&self) -> u64 {
        // The standard library keys each hasher from the operating system's randomness.
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
    }
}

/// Does disk work off the async threads. It runs to its end even if the future is dropped.
pub(in crate::raft) async fn on_disk<T: Send + 'static>(
    host: &dyn Host,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, tokio::task::JoinError> {
    if host.disk_blocks() {
        tokio::task::spawn_blocking(work).await
    } else {
        Ok(work())
    }
}
