//! How to start a member.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::address::Address;
use super::error::{Error, ErrorKind};
use super::host::{Host, RealHost};
use super::limits::{LOG_BYTES_KEPT, check_name};
use super::secret::Secret;
use crate::core::binary::Binary;

/// How to start a member. Use the same at every start, changing only the binary.
#[derive(Clone, Debug)]
pub struct Config {
    pub(super) name: String,
    pub(super) data_dir: PathBuf,
    pub(super) binary: Binary,
    pub(super) bootstrap: bool,
    pub(super) join: Vec<Address>,
    pub(super) join_timeout: Duration,
    pub(super) listen: Address,
    pub(super) advertise: Option<Address>,
    pub(super) secret: Option<Secret>,
    pub(super) host: Arc<dyn Host>,
    pub(super) log_bytes_kept: u64,
}

impl Config {
    /// The member `name`, which keeps its data in `data_dir` and is now running `binary`. Add
    /// [`bootstrap`](Self::bootstrap) or [`join`](Self::join).
    pub fn new(name: impl Into<String>, data_dir: impl Into<PathBuf>, binary: Binary) -> Self {
        Self {
            name: name.into(),
            data_dir: data_dir.into(),
            binary,
            bootstrap: false,
            join: Vec::new(),
            join_timeout: Duration::from_secs(30),
            listen: Address::DEFAULT.parse().expect("the default is an address"),
            advertise: None,
            secret: None,
            host: Arc::new(RealHost),
            log_bytes_kept: LOG_BYTES_KEPT,
        }
    }

    /// If the directory is new, founds a cluster with this member alone.
    #[must_use]
    pub fn bootstrap(mut self) -> Self {
        self.bootstrap = true;
        self
    }

    /// If the directory is new, joins the cluster that any of `members` is in.
    #[must_use]
    pub fn join(mut self, members: impl IntoIterator<Item = Address>) -> Self {
        self.join.extend(members);
        self
    }

    /// How long a first start waits for one of those members to answer. It is 30 s unless set.
    #[must_use]
    pub fn join_timeout(mut self, timeout: Duration) -> Self {
        self.join_timeout = timeout;
        self
    }

    /// Where to listen for members and clients. It is `127.0.0.1:7470` unless set, and anything
    /// but loopback needs a [`secret`](Self::secret).
    #[must_use]
    pub fn listen(mut self, address: Address) -> Self {
        self.listen = address;
        self
    }

    /// Where other members reach this one, if that is not where it listens.
    #[must_use]
    pub fn advertise(mut self, address: Address) -> Self {
        self.advertise = Some(address);
        self
    }

    /// Demands `secret` of every call, and sends it with every call.
    #[must_use]
    pub fn secret(mut self, secret: Secret) -> Self {
        self.secret = Some(secret);
        self
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        check_name(&self.name)?;
        let problem = if self.data_dir.as_os_str().is_empty() {
            "the data directory's path is empty. Name a directory.".to_owned()
        } else if self.bootstrap != self.join.is_empty() {
            "a member must either bootstrap or join. Choose one.".to_owned()
        } else if let Some(address) = self
            .advertise
            .iter()
            .chain(&self.join)
            .find(|it| it.is_wildcard())
        {
            format!("nobody can call {address}. Give a member's own host and port.")
        } else {
            return Ok(());
        };
        Err(ErrorKind::Invalid.error(problem))
    }
}
