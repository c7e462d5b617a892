//! Talks to a running cluster from outside it.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::address::Address;
use super::error::{Error, ErrorKind};
use super::host::RealHost;
use super::http::transport::{Call, Transport};
use super::http::{ExpelBody, PinBody, path};
use super::limits::{PATIENCE, QUICK_CALL, REQUEST_BYTES, check_key, check_pairs, check_size};
use super::secret::Secret;
use super::status::Status;
use crate::core::version::Version;

/// How long to wait for any endpoint to answer at all. It covers a member that is just starting.
const FIRST_CONTACT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);

/// A client of a running cluster. It tries its endpoints in order until one can serve.
///
/// ```
/// use skewgate_reference::raft::{Client, Config, ErrorKind, RaftLog};
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let directory = tempfile::tempdir()?;
/// # let config = Config::new("i1", directory.path(), "24.7.1".parse()?);
/// # let log = RaftLog::open(config.listen("127.0.0.1:0".parse()?).bootstrap()).await?;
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
    pub(super) transport: Transport,
    timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    None,
    /// Twice is the same as once.
    Repeatable,
    /// A second attempt could land after someone else's write.
    Once,
}

impl Client {
    /// A client of the members at `endpoints`. Any one of a cluster's will do.
    pub fn new(endpoints: impl IntoIterator<Item = Address>) -> Self {
        Self {
            endpoints: endpoints.into_iter().collect(),
            transport: Transport::new(Arc::new(RealHost), None),
            timeout: Duration::from_secs(10),
        }
    }

    /// Sends `secret` with every call.
    #[must_use]
    pub fn secret(mut self, secret: Secret) -> Self {
        self.transport.secret = Some(secret);
        self
    }

    /// How long a request may take in all. It is 10 s unless set, but a request fails after 2 s if
    /// no endpoint answers at all.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The cluster as a member with a quorum sees it, or failing that, what one last knew. Check
    /// [`Status::quorum`].
    pub async fn status(&self) -> Result<Status, Error> {
        let ask = |endpoint| async move {
            let call = Call::get(path::STATUS);
            let body = self
                .request_of(slice::from_ref(endpoint), &call, Effect::None)
                .await?;
            serde_json::from_slice::<Status>(&body.unwrap_or_default()).map_err(|error| {
                ErrorKind::UnknownFormat.error(format!(
                    "the status from {endpoint} cannot be read: {error}. Upgrade this binary."
                ))
            })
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
        let call = Call::new(Method::PUT, path_of(key), value);
        self.request(&call, Effect::Once).await.map(drop)
    }

    /// Sets several keys to text, all or none. As JSON, they may take up to 4 MiB.
    pub async fn put_all(
        &self,
        pairs: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), Error> {
        let pairs: BTreeMap<_, _> = pairs.into_iter().collect();
        self.post(path::VALUES, &pairs, Effect::Once).await
    }

    /// The value of `key`, no older than any write that was acknowledged before the call.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        check_key(key)?;
        let value = self.request(&Call::get(path_of(key)), Effect::None).await?;
        Ok(value.map(Vec::from))
    }

    /// Removes the member `name` for good, unless that would lose the quorum. Its process exits.
    pub async fn expel(&self, name: &str) -> Result<(), Error> {
        let name = name.to_owned();
        self.post(path::EXPEL, &ExpelBody { name }, Effect::Repeatable)
            .await
    }

    /// Submits [`Command::Pin`](crate::Command::Pin).
    pub async fn pin(&self, version: Version) -> Result<(), Error> {
        self.post(path::PIN, &PinBody { version }, Effect::Repeatable)
            .await
    }

    /// Submits [`Command::Unpin`](crate::Command::Unpin).
    pub async fn unpin(&self) -> Result<(), Error> {
        let call = Call::new(Method::POST, path::UNPIN, Bytes::new());
        self.request(&call, Effect::Repeatable).await.map(drop)
    }

    async fn post(&self, path: &str, body: &impl Serialize, effect: Effect) -> Result<(), Error> {
        let body = serde_json::to_vec(body).expect("these types always serialise");
        check_size("request", body.len(), REQUEST_BYTES)?;
        self.request(&Call::new(Method::POST, path, body), effect)
            .await
            .map(drop)
    }

    async fn request(&self, call: &Call, effect: Effect) -> Result<Option<Bytes>, Error> {
        let answer = self.request_of(&self.endpoints, call, effect).await;
        answer.map_err(explain)
    }

    async fn request_of(
        &self,
        endpoints: &[Address],
        call: &Call,
        effect: Effect,
    ) -> Result<Option<Bytes>, Error> {
        let began = Instant::now();
        let time_left = || self.timeout.saturating_sub(began.elapsed());
        let (mut last_contact, mut is_undecided) = (began, false);
        let (probe, mut errors) = (Call::get(path::VERSION), BTreeMap::new());
        loop {
            for (place, endpoint) in endpoints.iter().map(Address::as_str).enumerate() {
                // A frozen member still accepts connections. It must not swallow the request.
                if let Err(error) = self
                    .transport
                    .send(endpoint, &probe, QUICK_CALL.min(time_left()))
                    .await
                {
                    if !error.is_transient() {
                        return Err(error);
                    }
                    errors.entry(place).or_insert(error);
                    continue;
                }
                let error = match self.transport.send(endpoint, call, time_left()).await {
                    Err(error) if error.is_transient() => error,
                    answer => return answer,
                };
                last_contact = Instant::now();
                is_undecided |= error.kind() == ErrorKind::Undecided && effect != Effect::None;
                if is_undecided && effect == Effect::Once {
                    return Err(give_up([&error], true));
                }
                // An attempt that this client cut short says less than an earlier one.
                if !time_left().is_zero() || !errors.contains_key(&place) {
                    errors.insert(place, error);
                }
                // Another attempt could end only as undecided, where this one is known to have failed.
                if time_left() < PATIENCE + PAUSE && place + 1 == endpoints.len() {
                    return Err(give_up(errors.values(), is_undecided));
                }
            }
            if time_left() <= PAUSE || last_contact.elapsed() >= FIRST_CONTACT {
                return Err(give_up(errors.values(), is_undecided));
            }
            sleep(PAUSE).await;
        }
    }
}

fn path_of(key: &str) -> String {
    format!(
        "{}/{}",
        path::VALUES,
        utf8_percent_encode(key, NON_ALPHANUMERIC)
    )
}

fn give_up<'a>(errors: impl IntoIterator<Item = &'a Error>, is_undecided: bool) -> Error {
    let mut causes: Vec<_> = errors.into_iter().map(Error::to_string).collect();
    causes.dedup();
    let causes = causes.join(" ");
    if is_undecided {
        ErrorKind::Undecided.error(causes)
    } else if causes.is_empty() {
        ErrorKind::Invalid.error("there is no endpoint to ask. Give a member's address.")
    } else {
        ErrorKind::Unavailable.error(causes)
    }
}

/// Says what became of a request that was given up on.
fn explain(error: Error) -> Error {
    match error.kind() {
        kind @ ErrorKind::Undecided => kind.error(format!(
            "the request may or may not take effect: {error} Check before you repeat it."
        )),
        kind @ ErrorKind::Unavailable => kind.error(format!(
            "the cluster is unavailable, and nothing was changed: {error}"
        )),
        _ => error,
    }
}
