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

    /// The next connection.
    fn accept(&self) -> BoxFuture<'_, io::Result<Box<dyn Stream>>>;
}

/// The network, the disk and chance.
pub trait Host: Debug + Send + Sync {
    /// Binds `address`.
    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>>;

    /// Connects to `HOST:PORT`.
    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<Box<dyn Stream>>>;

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
pub(super) struct RealHost;

fn without_delay(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

impl Listener for TcpListener {
    fn address(&self) -> io::Result<SocketAddr> {
        self.local_addr()
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Box<dyn Stream>>> {
        Box::pin(async { without_delay(Self::accept(self).await?.0) })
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
pub(super) async fn on_disk<T: Send + 'static>(
    host: &dyn Host,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, tokio::task::JoinError> {
    if host.disk_blocks() {
        tokio::task::spawn_blocking(work).await
    } else {
        Ok(work())
    }
}
