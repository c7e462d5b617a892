//! Where a member listens.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr};
use std::str::FromStr;

use crate::raft::base::error::{Error, ErrorKind};

/// `HOST:PORT`. A bare port means loopback, and `http://` in front is ignored.
///
/// ```
/// use skewgate_reference::raft::Address;
///
/// assert_eq!("7471".parse::<Address>()?.to_string(), "127.0.0.1:7471");
/// assert_eq!("http://[::1]:7471/".parse::<Address>()?.to_string(), "[::1]:7471");
/// # Ok::<(), skewgate_reference::raft::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(String);

impl Address {
    pub(crate) const DEFAULT: &str = "127.0.0.1:7470";

    pub(in crate::raft) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is one to listen on that nobody could call: every interface, or any port.
    pub(in crate::raft) fn is_wildcard(&self) -> bool {
        let socket = self.0.parse::<SocketAddr>();
        self.0.ends_with(":0") || socket.is_ok_and(|it| it.ip().is_unspecified())
    }
}

/// The name or IP address in `HOST:PORT`.
pub(in crate::raft) fn host_of(address: &str) -> &str {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
    host.trim_matches(['[', ']'])
}

fn is_host(host: &str) -> bool {
    let fits_a_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(inner) => inner.parse::<Ipv6Addr>().is_ok(),
        None => host.len() <= 253 && host.bytes().all(fits_a_name),
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bare = text
            .trim()
            .trim_start_matches("http://")
            .trim_end_matches('/');
        let (host, port) = bare.rsplit_once(':').unwrap_or(("", bare));
        let start = &text[..text.floor_char_boundary(100)];
        match port.parse::<u16>() {
            Ok(port) if host.is_empty() => Ok(Self(format!("127.0.0.1:{port}"))),
            Ok(port) if is_host(host) => Ok(Self(format!("{host}:{port}"))),
            _ if bare.starts_with("https://") => Err(ErrorKind::Invalid.error(format!(
                "{start:?} is a URL. Write HOST:PORT, and give certificates for TLS."
            ))),
            _ => Err(ErrorKind::Invalid.error(format!(
                "{start:?} is not an address. Write HOST:PORT, such as {} or [::1]:7470.",
                Self::DEFAULT
            ))),
        }
    }
}

impl From<SocketAddr> for Address {
    fn from(socket: SocketAddr) -> Self {
        Self(socket.to_string())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
