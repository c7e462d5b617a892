//! Lets a test put a member on a simulated machine. Not a stable interface.

use std::sync::Arc;

pub use super::host::{Host, Listener, Stream};
use super::http::transport::Transport;
use super::{Client, Config};

#[doc(hidden)]
impl Config {
    #[must_use]
    pub fn on_host(mut self, host: Arc<dyn Host>) -> Self {
        self.host = host;
        self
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
        self.transport = Transport::new(host, self.transport.secret);
        self
    }
}
