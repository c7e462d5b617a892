//! The data that the members share, and migrations that rewrite it as slowly as the suite likes.

use skewgate_reference::{Attempt, Lease, Migrations, Series};
use tokio::sync::watch;

/// What the migrations' own code has done, whatever the registry says of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Data {
    pub(super) format: Option<Series>,
    /// The attempt that last began to rewrite it, unless that has finished.
    pub(super) unfinished: Option<Lease>,
    /// The attempt that the suite lets finish.
    pub(super) released: Option<Lease>,
}

pub(super) type SharedData = watch::Sender<Data>;

pub(super) fn migrations(series: impl Iterator<Item = Series>, data: &SharedData) -> Migrations {
    series.fold(Migrations::new(), |all, series| {
        let data = data.clone();
        all.with(series, move |attempt| rewrite(data.clone(), attempt))
    })
}

async fn rewrite(
    data: SharedData,
    attempt: Attempt,
) -> Result<(), skewgate_reference::MigrationFailure> {
    let lease = Some(attempt.lease());
    data.send_modify(|it| (it.format, it.unfinished) = (Some(attempt.lease().series()), lease));
    data.subscribe().wait_for(|it| it.released == lease).await?;
    data.send_modify(|it| it.unfinished = None);
    Ok(())
}
