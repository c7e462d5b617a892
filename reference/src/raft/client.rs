//! Talks to a running cluster from outside it.

use std::collections::BTreeMap;
use std::slice;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::address::Address;
use super::error::{Error, ErrorKind, cannot_replace_pin};
use super::host::RealHost;
use super::http::transport::{Call, Connector, Transport, took_too_long};
use super::http::{ExpelBody, Holder, PinBody, PinNow, UnpinBody, path};
use super::limits::{REQUEST_BYTES, check_key, check_name, check_pairs, check_size};
use super::secret::Secret;
use super::status::Status;
use super::timing::Timing;
use super::tls::Tls;
use crate::core::version::Version;

/// How long to wait for any endpoint to answer at all. It covers a member that is just starting.
const FIRST_CONTACT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);
/// How long to go on with no sign of progress, unless a timeout is set.
const USUAL_PATIENCE: Duration = Duration::from_secs(10);
/// A member that answered so lately is taken to be awake.
const LATELY: Duration = Duration::from_millis(50);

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
    timeout: Option<Duration>,
    last_answer: Arc<Mutex<Option<(Address, Instant)>>>,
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

    /// Removes the member that now has `name` for good, unless that would lose the quorum. Its
    /// process exits. However late this lands, it spares a later member of that name.
    pub async fn expel(&self, name: &str) -> Result<(), Error> {
        check_name(name)?;
        let began = Instant::now();
        let holder = self
            .look_up::<Holder>(path_of(path::MEMBERS, name), began)
            .await?;
        let (name, id) = (name.to_owned(), holder.map(|it| it.id));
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
        if replace && revision.is_none() {
            return Err(cannot_replace_pin("the member that was asked"));
        }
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

    async fn pin_revision(&self, began: Instant) -> Result<Option<u64>, Error> {
        let pin = self.look_up::<PinNow>(path::PIN.to_owned(), began).await?;
        Ok(pin.map(|it| it.revision))
    }

    /// What a command is meant for, or `None` from a member of 28e879e, which has no such route.
    async fn look_up<T: DeserializeOwned>(
        &self,
        path: String,
        began: Instant,
    ) -> Result<Option<T>, Error> {
        match self.request(&Call::get(path), Effect::None, began).await {
            Err(error) if error.to_string().starts_with("there is no GET ") => Ok(None),
            body => parse("the member's answer", body?).map(Some),
        }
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

    async fn request(
        &self,
        call: &Call,
        effect: Effect,
        began: Instant,
    ) -> Result<Option<Bytes>, Error> {
        let answer = self.request_of(&self.endpoints, call, effect, began).await;
        answer.map_err(explain)
    }

    async fn request_of(
        &self,
        endpoints: &[Address],
        call: &Call,
        effect: Effect,
        began: Instant,
    ) -> Result<Option<Bytes>, Error> {
        let patience = self.timeout.unwrap_or(USUAL_PATIENCE);
        let time_left = || patience.saturating_sub(began.elapsed());
        let (mut last_contact, mut is_undecided) = (Instant::now(), false);
        let mut errors = BTreeMap::new();
        loop {
            let mut rejection = None;
            for (place, endpoint) in endpoints.iter().enumerate() {
                if let Err(error) = self.probe(endpoint, time_left()).await {
                    if error.is_transient() {
                        errors.entry(place).or_insert(error);
                    } else {
                        // One member's certificate may be at fault where the next one's is not.
                        rejection = rejection.or(Some(error));
                    }
                    continue;
                }
                let error = match self.send(endpoint, call, time_left()).await {
                    Err(error) if error.is_transient() => error,
                    // A member of 28e879e cannot tie a command to what it is for, so it is passed over.
                    Err(error) if error.to_string().contains("cannot be read: unknown field") => {
                        ErrorKind::Unavailable.error(format!("{endpoint} runs an earlier release."))
                    }
                    Err(error) if is_undecided && error.kind() != ErrorKind::Refused => {
                        return Err(give_up(errors.values().chain([&error]), true));
                    }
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
                let is_last = place + 1 == endpoints.len();
                if self.timeout.is_some()
                    && is_last
                    && time_left() < Timing::DEFAULT.patience() + PAUSE
                {
                    return Err(give_up(errors.values(), is_undecided));
                }
            }
            if let Some(rejection) = rejection.filter(|_| !is_undecided) {
                return Err(rejection);
            }
            if time_left() <= PAUSE || last_contact.elapsed() >= FIRST_CONTACT {
                return Err(give_up(errors.values(), is_undecided));
            }
            sleep(PAUSE).await;
        }
    }

    /// A frozen member still accepts connections. It must not swallow a request.
    async fn probe(&self, endpoint: &Address, time_left: Duration) -> Result<(), Error> {
        let last = self
            .last_answer
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        if last.is_some_and(|(it, moment)| it == *endpoint && moment.elapsed() < LATELY) {
            return Ok(());
        }
        let silence = self.transport.connector.patience.min(time_left);
        let call = Call::get(path::VERSION);
        self.transport
            .send(endpoint.as_str(), &call, silence)
            .await
            .map(drop)
    }

    async fn send(
        &self,
        endpoint: &Address,
        call: &Call,
        time_left: Duration,
    ) -> Result<Option<Bytes>, Error> {
        let address = endpoint.as_str();
        let answer = match self.timeout {
            None => self.transport.send(address, call, USUAL_PATIENCE).await?,
            Some(_) => timeout(time_left, self.transport.send(address, call, time_left))
                .await
                .map_err(|_| took_too_long(address))??,
        };
        let mut last = self
            .last_answer
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *last = Some((endpoint.clone(), Instant::now()));
        Ok(answer)
    }
}

fn path_of(route: &str, name: &str) -> String {
    format!("{route}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

fn parse<T: DeserializeOwned>(what: &str, body: Option<Bytes>) -> Result<T, Error> {
    serde_json::from_slice(&body.unwrap_or_default()).map_err(|error| {
        ErrorKind::UnknownFormat.error(format!(
            "{what} cannot be read: {error}. Upgrade this binary."
        ))
    })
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
