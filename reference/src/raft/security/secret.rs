//! The secret that a cluster's members and clients share.

use std::fmt;
use std::str::FromStr;

use hyper::header::HeaderValue;
use subtle::ConstantTimeEq;

use crate::raft::base::error::{Error, ErrorKind};

/// Sent with every call as `Authorization: Bearer SECRET`. On loopback, where no certificate is
/// needed, it keeps the machine's other users out.
///
/// Parse it from up to 1,024 printable ASCII characters. Space around them is ignored.
#[derive(Clone)]
pub struct Secret(HeaderValue);

impl Secret {
    pub(crate) const LONGEST: usize = 1024;

    pub(in crate::raft) fn header(&self) -> &HeaderValue {
        &self.0
    }

    /// The time taken tells nothing of the secret but its length.
    pub(in crate::raft) fn matches(&self, offered: &HeaderValue) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

impl FromStr for Secret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let is_printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let fits = is_printable && (1..=Self::LONGEST).contains(&text.len());
        match HeaderValue::try_from(format!("Bearer {text}")) {
            Ok(header) if fits => Ok(Self(header)),
            _ => Err(ErrorKind::Invalid.error(format!(
                "the secret must be one line of 1 to {} printable ASCII characters. Make one with \
                 `openssl rand -hex 32`.",
                Self::LONGEST
            ))),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
