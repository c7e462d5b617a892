//! Lets a test put a member on a simulated machine. Not a stable interface.

use std::sync::Arc;

pub use crate::raft::base::host::{Host, Listener, Stream};
use crate::raft::http::transport::{Connector, Transport};
use crate::raft::{Client, Config, Error};

#[doc(hidden)]
impl Config {
    #[must_use]
    pub fn on_host(mut self, host: Arc<dyn Host>) -> Self {
        self.host = host;
        self
    }

    /// As `RaftLog::bootstrap`, on its host.
    pub fn bootstrap_on_host(&self) -> Result<(), Error> {
        crate::raft::node::bootstrap(&*self.host, &self.name, &self.data_dir)
    }

    #[must_use]
    pub fn log_bytes_kept(mut self, bytes: u64) -> Self {
        self.log_bytes_kept = bytes;
        self
    }
}

#[doc(hidden)]
impl Client {
    #[must_use]
    pub fn on_host(mut self, host: Arc<dyn Host>) -> Self {
        let connector = Connector {
            host,
            ..self.transport.connector
        };
        self.transport = Transport::new(connector, self.transport.secret);
        self
    }
}
