//! Long work, streamed to the page as lines of JSON, and cancelled when the page stops listening.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Limits;
use crate::base::budget::Budget;
use crate::base::text::counted;
use crate::check::CheckOptions;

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

    /// Lines of progress, then `work`'s answer. Or at once, one line that says to ask again: a
    /// browser has few connections, and tabs that waited on them would leave none for stepping.
    pub(super) fn stream(
        &self,
        work: impl FnOnce(&CheckOptions, Interim) -> Value + Send + 'static,
    ) -> Body {
        let Ok(turn) = self.turn.clone().try_acquire_owned() else {
            let progress = "Waiting for a search in this tab or another to end";
            return format!(
                "{}\n",
                json!({ "progress": progress, "share": 0, "busy": true })
            )
            .into();
        };
        let (page, mut lines) = mpsc::unbounded_channel();
        let options = (self.limits)();
        let (budget, interim) = (options.budget.clone(), page.clone());
        let answer = tokio::task::spawn_blocking(move || {
            // The turn lasts until the search has let go of its memory.
            let _turn = turn;
            work(&options, &|line| drop(interim.send(line)))
        });
        tokio::spawn(async move {
            report(answer, &budget, &page).await;
            budget.cancel();
        });
        Body::from_stream(futures_util::stream::poll_fn(move |context| {
            let line = lines.poll_recv(context);
            line.map(|line| line.map(|it| Ok::<_, Infallible>(format!("{it}\n"))))
        }))
    }
}

/// Sends progress and then the answer, or stops with `None` once the page has gone.
async fn report(
    mut answer: JoinHandle<Value>,
    budget: &Budget,
    page: &mpsc::UnboundedSender<Value>,
) -> Option<()> {
    loop {
        if let Ok(answer) = timeout(BETWEEN_REPORTS, &mut answer).await {
            return page.send(answer.ok()?).ok();
        }
        let (done, known) = budget.progress();
        let progress = format!("{} so far", counted(known, "state"));
        let share = done as f64 / known.max(1) as f64;
        page.send(json!({ "progress": progress, "share": share }))
            .ok()?;
    }
}
