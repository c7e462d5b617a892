//! A member's own certificate: making its key known, taking up a renewal, and warning of its end.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;

use super::Node;
use crate::raft::base::error::Error;
use crate::raft::base::host::on_disk;
use crate::raft::peer::is_within;
use crate::raft::replica::entry::Action;
use crate::raft::security::credential::expiry_warning;
use crate::raft::security::tls::Tls;

const PERIOD: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(3600);

impl Node {
    pub(super) fn tls(&self) -> Option<&Tls> {
        self.peers.transport.connector.tls.as_ref()
    }

    /// Has the cluster record this member's key, so that an expel revokes it.
    pub(super) async fn certify(&self) -> Result<(), Error> {
        let key = self.tls().map(|it| it.credential().key);
        match key.filter(|&it| !self.peers.state.borrow().keys.contains(&(it, self.id()))) {
            Some(key) => self
                .propose_once(self.proposal(Action::Certify(key)))
                .await
                .map(drop),
            None => Ok(()),
        }
    }

    pub(super) async fn watch_certificate(&self) -> Infallible {
        let Some(tls) = self.tls() else {
            return std::future::pending().await;
        };
        let (mut seen, mut warned_at) = (None, None);
        loop {
            let (own, name, address) = (tls.clone(), self.name().to_owned(), self.address.clone());
            let (earlier, before) = (seen.take(), tls.credential());
            let renew = move || {
                let files = Some(own.files());
                let has_changed = files != earlier;
                (files, has_changed.then(|| own.renew(&name, &address)))
            };
            let result;
            (seen, result) = on_disk(&*self.peers.transport.connector.host, renew)
                .await
                .unwrap_or_default();
            let now = tls.credential();
            match result {
                Some(Err(error)) => tracing::warn!("the certificate in use is kept, since {error}"),
                Some(Ok(())) if (now.key, now.expiry) != (before.key, before.expiry) => {
                    tracing::info!("the renewed certificate is in use");
                    warned_at = None;
                }
                _ => {}
            }
            if let Some(warning) = expiry_warning(self.name(), now.expiry)
                && !is_within(warned_at, BETWEEN_WARNINGS)
            {
                tracing::warn!("{warning}");
                warned_at = Some(tokio::time::Instant::now());
            }
            if self.is_admitted() {
                // If it fails, the next round tries again.
                let _ = self.certify().await;
            }
            sleep(PERIOD).await;
        }
    }
}
