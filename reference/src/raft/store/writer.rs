//! The one writer of the file. Whatever is queued during one commit goes into the next, so many
//! writes share a sync, and readers find it in memory meanwhile.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use redb::{Database, Durability, WriteTransaction};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::log::Tail;
use super::machine::{resize, stored_size};
use super::{FACTS, Failure, Store, VALUES, fact, set_fact};
use crate::raft::base::error::Error;
use crate::raft::replica::state::State;

/// What keeping one pair in memory costs, beyond its bytes.
const PAIR_OVERHEAD: usize = 128;

/// Under load, what has been applied is written only this often, since the log has it already.
const BETWEEN_STATES: Duration = Duration::from_millis(100);

/// Runs once the commit is made.
pub(super) type Then = Box<dyn FnOnce() + Send>;
type Job = Box<dyn FnOnce(&WriteTransaction) -> Result<Then, Failure> + Send>;
pub(super) type Values = BTreeMap<String, Bytes>;

#[derive(Default)]
pub(super) struct Backlog {
    jobs: Vec<Job>,
    needs_sync: bool,
    /// Whether any job is more than an append, and so may rely on the state.
    needs_state: bool,
    state_written: Option<Instant>,
    /// When the commit that is under way began.
    writing_since: Option<Instant>,
    /// Nothing may be committed after a failure, or the log would have a gap.
    has_failed: bool,
    pub(super) tail: Tail,
    pub(super) election_ends: Option<Instant>,
    /// What has been applied and is in no commit yet.
    state: Option<State>,
    values: Values,
    bytes: usize,
    /// The values in the commit that is under way.
    committing: Arc<Values>,
}

struct Batch {
    jobs: Vec<Job>,
    needs_sync: bool,
    state: Option<State>,
    values: Arc<Values>,
}

impl Backlog {
    /// The value of `key`, if the file may not have it yet.
    pub(super) fn value(&self, key: &str) -> Option<Bytes> {
        let value = self.values.get(key).or_else(|| self.committing.get(key));
        value.cloned()
    }

    pub(super) fn values(&self) -> Values {
        let values = self.committing.iter().chain(&self.values);
        values
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }

    /// Returns about how many bytes now wait for a commit.
    pub(super) fn add_applied(&mut self, state: State, values: Values) -> usize {
        let sizes = values
            .iter()
            .map(|(key, value)| key.len() + value.len() + PAIR_OVERHEAD);
        self.bytes += sizes.sum::<usize>();
        self.values.extend(values);
        self.state = Some(state);
        self.bytes
    }

    fn next_batch(&mut self) -> Option<Batch> {
        self.committing = Arc::default();
        self.writing_since = (!self.jobs.is_empty()).then(Instant::now);
        self.writing_since?;
        let is_due = self
            .state_written
            .is_none_or(|it| it.elapsed() >= BETWEEN_STATES);
        let needs_state = std::mem::take(&mut self.needs_state);
        let state = self.state.take_if(|_| needs_state || is_due);
        if state.is_some() {
            self.committing = Arc::new(std::mem::take(&mut self.values));
            (self.bytes, self.state_written) = (0, Some(Instant::now()));
        }
        Some(Batch {
            jobs: std::mem::take(&mut self.jobs),
            needs_sync: std::mem::take(&mut self.needs_sync),
            state,
            values: self.committing.clone(),
        })
    }
}

/// What a job asks of its commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Needs {
    /// All that has been applied, and no sync.
    State,
    Sync,
    StateAndSync,
}

impl Store {
    pub(super) fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.0
            .backlog
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts `job` behind all before it. If the store fails, it is dropped.
    pub(super) fn enqueue(
        &self,
        needs: Needs,
        job: impl FnOnce(&WriteTransaction) -> Result<Then, Failure> + Send + 'static,
    ) {
        let mut backlog = self.backlog();
        if backlog.has_failed {
            return;
        }
        backlog.jobs.push(Box::new(job));
        backlog.needs_sync |= needs != Needs::State;
        backlog.needs_state |= needs != Needs::Sync;
        if backlog.writing_since.is_none() {
            backlog.writing_since = Some(Instant::now());
            tokio::spawn(self.clone().write_backlog());
        }
    }

    /// As [`Self::enqueue`], and waits for the commit.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        needs: Needs,
        work: impl FnOnce(&WriteTransaction) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        self.enqueue(needs, move |change| {
            let result = work(change)?;
            Ok(Box::new(move || drop(answer.send(result))))
        });
        match answered.await {
            Ok(result) => Ok(result),
            Err(_) => Err(self.0.stop.wait().await),
        }
    }

    /// Returns once all that has been appended or applied is on disk.
    pub(in crate::raft) async fn flush(&self) -> Result<(), Error> {
        self.write(Needs::StateAndSync, |_| Ok(())).await
    }

    /// How long the commit that is under way has taken so far.
    pub(in crate::raft) fn stall(&self) -> Duration {
        self.backlog()
            .writing_since
            .map_or(Duration::ZERO, |it| it.elapsed())
    }

    async fn write_backlog(self) {
        loop {
            let Some(batch) = self.backlog().next_batch() else {
                return;
            };
            let (store, began, needs_sync) = (self.clone(), Instant::now(), batch.needs_sync);
            if needs_sync {
                self.0.host.simulate_sync().await;
            }
            let Ok(thens) = self
                .run(move |database| store.commit(database, batch))
                .await
            else {
                let mut backlog = self.backlog();
                (backlog.has_failed, backlog.jobs) = (true, Vec::new());
                return;
            };
            if needs_sync {
                self.0.counters.syncs.observe(began.elapsed().as_secs_f64());
            }
            thens.into_iter().for_each(|then| then());
        }
    }

    fn commit(&self, database: &Database, batch: Batch) -> Result<Vec<Then>, Failure> {
        let mut change = database.begin_write()?;
        // These go first, since a job may replace them with a snapshot.
        if let Some(mut state) = batch.state {
            state.size = stored_size(&change.open_table(FACTS)?)?;
            let mut values = change.open_table(VALUES)?;
            for (key, value) in batch.values.iter() {
                let old = values.insert(&**key, &**value)?.map(|it| it.value().len());
                resize(&mut state.size, key, value, old);
            }
            set_fact(&change, fact::STATE, &state.pack())?;
        }
        let thens = batch.jobs.into_iter().map(|job| job(&change));
        let thens = thens.collect::<Result<_, _>>()?;
        if batch.needs_sync {
            let syncs = self.0.receipt.next();
            set_fact(&change, fact::SYNCS, &syncs)?;
            change.commit()?;
            self.0.receipt.record(syncs)?;
        } else {
            change.set_durability(Durability::None)?;
            change.commit()?;
        }
        Ok(thens)
    }
}
