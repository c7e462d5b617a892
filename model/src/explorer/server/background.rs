//! Long work, streamed to the page as lines of JSON, and cancelled when the page stops listening.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use super::Limits;
use crate::check::CheckOptions;
use crate::names::counted;

const BETWEEN_REPORTS: Duration = Duration::from_millis(100);

/// Runs one search at a time, so that the limit on states bounds memory however many tabs are open.
#[derive(Clone)]
pub(super) struct Lane {
    turn: Arc<Semaphore>,
    limits: Limits,
}

/// Sends a line ahead of the last one.
pub(super) type Interim<'a> = &'a dyn Fn(Value);

impl Lane {
    pub(super) fn new(limits: Limits) -> Self {
        let turn = Arc::new(Semaphore::new(1));
        Self { turn, limits }
    }

    /// Lines of progress, then `work`'s answer.
    pub(super) fn stream(
        &self,
        work: impl FnOnce(&CheckOptions, Interim) -> Value + Send + 'static,
    ) -> Body {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(self.clone().run(work, sender));
        let lines = futures_util::stream::poll_fn(move |context| {
            let line = receiver.poll_recv(context);
            line.map(|line| line.map(|it| Ok::<_, Infallible>(format!("{it}\n"))))
        });
        Body::from_stream(lines)
    }

    async fn run(
        self,
        work: impl FnOnce(&CheckOptions, Interim) -> Value + Send + 'static,
        page: mpsc::UnboundedSender<Value>,
    ) -> Option<()> {
        let waiting = || json!({ "progress": "Waiting for an earlier search", "share": 0 });
        let turn = reporting(self.turn.acquire_owned(), &page, waiting).await?;

        let options = (self.limits)();
        let (budget, interim) = (options.budget.clone(), page.clone());
        let answer = tokio::task::spawn_blocking(move || {
            // The turn lasts until the search has let go of its memory.
            let _turn = turn;
            work(&options, &|line| drop(interim.send(line)))
        });
        let progress = || {
            let (done, known) = budget.progress();
            let progress = format!("{} so far", counted(known, "state"));
            json!({ "progress": progress, "share": done as f64 / known.max(1) as f64 })
        };
        let answer = reporting(answer, &page, progress).await;
        budget.cancel();
        page.send(answer?.ok()?).ok()
    }
}

/// Waits for `future`, or returns `None` once the page has gone.
async fn reporting<T>(
    future: impl Future<Output = T>,
    page: &mpsc::UnboundedSender<Value>,
    report: impl Fn() -> Value,
) -> Option<T> {
    let mut future = std::pin::pin!(future);
    loop {
        match timeout(BETWEEN_REPORTS, &mut future).await {
            Ok(output) => return Some(output),
            Err(_) => page.send(report()).ok()?,
        }
    }
}
