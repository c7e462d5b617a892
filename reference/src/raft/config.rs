//! How to start a member.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::core::binary::Binary;
use crate::raft::base::address::Address;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::{Host, RealHost};
use crate::raft::base::limits::{LOG_BYTES_KEPT, check_name};
use crate::raft::base::timing::Timing;
use crate::raft::security::secret::Secret;
use crate::raft::security::tls::Tls;

/// How to start a member. Use the same at every start, changing only the binary.
#[derive(Clone, Debug)]
pub struct Config {
    pub(super) name: String,
    pub(super) data_dir: PathBuf,
    pub(super) binary: Binary,
    pub(super) join: Vec<Address>,
    pub(super) join_timeout: Duration,
    pub(super) listen: Address,
    pub(super) advertise: Option<Address>,
    pub(super) secret: Option<Secret>,
    pub(super) tls: Option<Tls>,
    pub(super) history: Option<PathBuf>,
    pub(super) timing: Timing,
    pub(super) host: Arc<dyn Host>,
    pub(super) log_bytes_kept: u64,
}

impl Config {
    /// The member `name`, which keeps its data in `data_dir` and is now running `binary`. The
    /// directory must be that member's, as [`RaftLog::bootstrap`](crate::raft::RaftLog::bootstrap) or an
    /// earlier start left it, or else it must [`join`](Self::join).
    pub fn new(name: impl Into<String>, data_dir: impl Into<PathBuf>, binary: Binary) -> Self {
        Self {
            name: name.into(),
            data_dir: data_dir.into(),
            binary,
            join: Vec::new(),
            join_timeout: Duration::from_secs(30),
            listen: Address::DEFAULT.parse().expect("the default is an address"),
            advertise: None,
            secret: None,
            tls: None,
            history: None,
            timing: Timing::DEFAULT,
            host: Arc::new(RealHost),
            log_bytes_kept: LOG_BYTES_KEPT,
        }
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
    /// but loopback needs [`tls`](Self::tls).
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

    /// Speaks only mutual TLS, with members and clients alike.
    #[must_use]
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// Appends each start, expel, pin and move of the version that this member applies to the file at
    /// `path`, as a history for `skewgate audit`.
    #[must_use]
    pub fn history(mut self, path: impl Into<PathBuf>) -> Self {
        self.history = Some(path.into());
        self
    }

    /// How often a leader calls its followers. It is 200 ms unless set.
    #[must_use]
    pub fn heartbeat_interval(mut self, interval: Duration) -> Self {
        self.timing.heartbeat = interval;
        self
    }

    /// The shortest wait before an election, from which every other wait follows. It is 500 ms unless
    /// set, and should be twice the longest round trip between members, and the same on all.
    #[must_use]
    pub fn election_timeout(mut self, timeout: Duration) -> Self {
        self.timing.election = timeout;
        self
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        check_name(&self.name)?;
        self.timing.check()?;
        match self
            .advertise
            .iter()
            .chain(&self.join)
            .find(|it| it.is_wildcard())
        {
            Some(address) => Err(ErrorKind::Invalid.error(format!(
                "nobody can call {address}. Give a member's own host and port."
            ))),
            None => Ok(()),
        }
    }
}
