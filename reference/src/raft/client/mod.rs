//! Talks to a running cluster from outside it.

mod failover;

use std::collections::BTreeMap;
use std::path::Path;
use std::slice;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use self::failover::{Effect, USUAL_PATIENCE, explain, give_up};
use crate::core::version::Version;
use crate::raft::base::address::Address;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::RealHost;
use crate::raft::base::limits::{REQUEST_BYTES, check_key, check_name, check_pairs, check_size};
use crate::raft::base::timing::Timing;
use crate::raft::http::transport::{Call, Connector, Transport};
use crate::raft::http::{ExpelBody, Holder, PinBody, PinNow, UnpinBody, path};
use crate::raft::report::status::Status;
use crate::raft::security::secret::Secret;
use crate::raft::security::tls::Tls;
use crate::raft::store::backup::Draft;

/// A client of a running cluster. It tries its endpoints in order until one can serve.
///
/// ```
/// use skewgate_reference::raft::{Client, Config, ErrorKind, RaftLog};
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let directory = tempfile::tempdir()?;
/// # RaftLog::bootstrap("i1", directory.path())?;
/// # let config = Config::new("i1", directory.path(), "24.7.1".parse()?);
/// # let log = RaftLog::open(config.listen("127.0.0.1:0".parse()?)).await?;
/// # log.admit().await?;
/// # let address = log.address().to_string();
/// let client = Client::new([address.parse()?]);
/// client.put("greeting", "hello").await?;
/// assert_eq!(client.get("greeting").await?, Some(b"hello".to_vec()));
/// assert_eq!(client.expel("i1").await.unwrap_err().kind(), ErrorKind::Refused);
/// # log.shut_down().await;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Client {
    endpoints: Vec<Address>,
    pub(in crate::raft) transport: Transport,
    timeout: Option<Duration>,
    last_answer: Arc<Mutex<Option<(Address, Instant)>>>,
}

impl Client {
    /// A client of the members at `endpoints`. Any one of a cluster's will do.
    pub fn new(endpoints: impl IntoIterator<Item = Address>) -> Self {
        let (host, patience) = (Arc::new(RealHost), Timing::DEFAULT.quick());
        Self {
            endpoints: endpoints.into_iter().collect(),
            transport: Transport::new(
                Connector {
                    host,
                    tls: None,
                    patience,
                },
                None,
            ),
            timeout: None,
            last_answer: Arc::default(),
        }
    }

    /// Sends `secret` with every call.
    #[must_use]
    pub fn secret(mut self, secret: Secret) -> Self {
        self.transport.secret = Some(secret);
        self
    }

    /// Speaks only mutual TLS. Without it, a client calls nothing beyond loopback.
    #[must_use]
    pub fn tls(mut self, tls: Tls) -> Self {
        let (tls, patience) = (Some(tls), Timing::DEFAULT.slow());
        let connector = Connector {
            tls,
            patience,
            ..self.transport.connector
        };
        self.transport = Transport::new(connector, self.transport.secret);
        self
    }

    /// How long a request may take in all. Unless it is set, one goes on while a member is getting
    /// somewhere with it, and otherwise for 10 s. Either way it fails after 2 s if no endpoint
    /// answers at all.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// The cluster as a member with a quorum sees it, or failing that, what one last knew. Check
    /// [`Status::quorum`].
    pub async fn status(&self) -> Result<Status, Error> {
        let ask = |endpoint| async move {
            let call = Call::get(path::STATUS);
            let endpoints = slice::from_ref(endpoint);
            let body = self.request_of(endpoints, &call, Effect::None, Instant::now());
            parse::<Status>(&format!("the status from {endpoint}"), body.await?)
        };
        let mut answers: FuturesUnordered<_> = self.endpoints.iter().map(ask).collect();
        let (mut unconfirmed, mut errors) = (None, Vec::new());
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(status) if status.quorum => return Ok(status),
                Ok(status) => unconfirmed = unconfirmed.or(Some(status)),
                Err(error) => errors.push(error),
            }
        }
        let lasting = errors.iter().find(|error| !error.is_transient()).cloned();
        unconfirmed.ok_or_else(|| explain(lasting.unwrap_or_else(|| give_up(&errors, false))))
    }

    /// Sets `key`, of up to 1,024 bytes, to `value`, of up to 1 MiB. Success means that a quorum
    /// has it on disk. After [`ErrorKind::Undecided`] it may or may not take effect.
    pub async fn put(&self, key: &str, value: impl Into<Vec<u8>>) -> Result<(), Error> {
        let value = Bytes::from(value.into());
        check_pairs(&[(key.to_owned(), &value)])?;
        let call = Call::new(Method::PUT, path_of(path::VALUES, key), value);
        self.request(&call, Effect::Once, Instant::now())
            .await
            .map(drop)
    }

    /// Sets several keys to text, all or none. As JSON, they may take up to 4 MiB.
    pub async fn put_all(
        &self,
        pairs: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), Error> {
        let pairs: BTreeMap<_, _> = pairs.into_iter().collect();
        self.post(path::VALUES, &pairs, Effect::Once, Instant::now())
            .await
    }

    /// The value of `key`, no older than any write that was acknowledged before the call.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        check_key(key)?;
        let call = Call::get(path_of(path::VALUES, key));
        let value = self.request(&call, Effect::None, Instant::now()).await?;
        Ok(value.map(Vec::from))
    }

    /// Writes the new file `out`, whole or not at all, with every write that was acknowledged before
    /// the call. `progress` is told how many bytes are written, and about how many there will be.
    /// It writes on the caller's thread.
    pub async fn back_up(
        &self,
        out: impl AsRef<Path>,
        progress: impl Fn(u64, u64) + Sync,
    ) -> Result<(), Error> {
        let download = async {
            let mut errors = Vec::new();
            for endpoint in &self.endpoints {
                let (mut draft, call) = (
                    Draft::new(out.as_ref(), &progress)?,
                    Call::get(path::BACKUP),
                );
                // That waits for a member that is starting, and for a quorum.
                let (health, endpoints) = (Call::get(path::HEALTH), slice::from_ref(endpoint));
                let steps = async {
                    self.request_of(endpoints, &health, Effect::None, Instant::now())
                        .await?;
                    let write = |bytes: &[u8], size| draft.write(bytes, size);
                    self.transport
                        .download(endpoint.as_str(), &call, USUAL_PATIENCE, write)
                        .await?;
                    draft.finish()
                };
                match steps.await {
                    Err(error) if error.is_transient() => errors.push(error),
                    result => return result,
                }
            }
            Err(explain(give_up(&errors, false)))
        };
        let too_long =
            |_| ErrorKind::Unavailable.error("the backup took too long. Allow more time.");
        let limit = self.timeout.unwrap_or(Duration::MAX);
        tokio::time::timeout(limit, download)
            .await
            .map_err(too_long)?
    }

    /// Removes the member that now has `name` for good, unless that would lose the quorum. Its
    /// process exits. However late this lands, it spares a later member of that name.
    pub async fn expel(&self, name: &str) -> Result<(), Error> {
        check_name(name)?;
        let began = Instant::now();
        let holder = self
            .look_up::<Holder>(path_of(path::MEMBERS, name), began)
            .await?;
        let (name, id) = (name.to_owned(), holder.id);
        self.post(
            path::EXPEL,
            &ExpelBody { name, id },
            Effect::Repeatable,
            began,
        )
        .await
    }

    /// Submits [`Command::Pin`](crate::Command::Pin). Like [`Self::replace_pin`] and [`Self::unpin`],
    /// it never undoes one of the three that was acknowledged after it began.
    pub async fn pin(&self, version: Version) -> Result<(), Error> {
        self.set_pin(version, false).await
    }

    /// As [`Self::pin`], in place of any pin that is set. The version cannot rise between the two.
    pub async fn replace_pin(&self, version: Version) -> Result<(), Error> {
        self.set_pin(version, true).await
    }

    async fn set_pin(&self, version: Version, replace: bool) -> Result<(), Error> {
        let began = Instant::now();
        let revision = self.pin_revision(began).await?;
        let body = PinBody {
            version,
            replace,
            revision,
        };
        self.post(path::PIN, &body, Effect::Repeatable, began).await
    }

    /// Submits [`Command::Unpin`](crate::Command::Unpin).
    pub async fn unpin(&self) -> Result<(), Error> {
        let began = Instant::now();
        let revision = self.pin_revision(began).await?;
        self.post(
            path::UNPIN,
            &UnpinBody { revision },
            Effect::Repeatable,
            began,
        )
        .await
    }

    async fn pin_revision(&self, began: Instant) -> Result<u64, Error> {
        let pin = self.look_up::<PinNow>(path::PIN.to_owned(), began).await?;
        Ok(pin.revision)
    }

    /// What a command is meant for.
    async fn look_up<T: DeserializeOwned>(&self, path: String, began: Instant) -> Result<T, Error> {
        let body = self.request(&Call::get(path), Effect::None, began).await?;
        parse("the member's answer", body)
    }

    async fn post(
        &self,
        path: &str,
        body: &impl Serialize,
        effect: Effect,
        began: Instant,
    ) -> Result<(), Error> {
        let body = serde_json::to_vec(body).expect("these types always serialise");
        check_size("request", body.len(), REQUEST_BYTES)?;
        self.request(&Call::new(Method::POST, path, body), effect, began)
            .await
            .map(drop)
    }
}

fn path_of(route: &str, name: &str) -> String {
    format!("{route}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

fn parse<T: DeserializeOwned>(what: &str, body: Option<Bytes>) -> Result<T, Error> {
    serde_json::from_slice(&body.unwrap_or_default()).map_err(|error| {
        ErrorKind::UnknownFormat.error(format!(
            "{what} cannot be read: {error}. Use the build of Skewgate that the members run."
        ))
    })
}
