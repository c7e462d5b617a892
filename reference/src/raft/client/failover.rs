//! How a client gets one request through: which member it asks, when it asks again, and what it
//! then knows of the request's fate.

use std::collections::BTreeMap;
use std::sync::PoisonError;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep, timeout};

use super::Client;
use crate::raft::base::address::Address;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::timing::Timing;
use crate::raft::http::path;
use crate::raft::http::transport::{Call, took_too_long};

/// How long to wait for any endpoint to answer at all. It covers a member that is just starting.
const FIRST_CONTACT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);
/// How long to go on with no sign of progress, unless a timeout is set.
pub(super) const USUAL_PATIENCE: Duration = Duration::from_secs(10);
/// A member that answered so lately is taken to be awake.
const LATELY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    /// Twice is the same as once.
    Repeatable,
    /// A second attempt could land after someone else's write.
    Once,
}

impl Client {
    pub(super) async fn request(
        &self,
        call: &Call,
        effect: Effect,
        began: Instant,
    ) -> Result<Option<Bytes>, Error> {
        let answer = self.request_of(&self.endpoints, call, effect, began).await;
        answer.map_err(explain)
    }

    pub(super) async fn request_of(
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

pub(super) fn give_up<'a>(
    errors: impl IntoIterator<Item = &'a Error>,
    is_undecided: bool,
) -> Error {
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
pub(super) fn explain(error: Error) -> Error {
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
