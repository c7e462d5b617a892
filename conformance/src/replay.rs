//! Takes one run through the implementation, comparing after every step.

use skewgate_model::{Event, Probe, Protocol, Refusal, ReleaseSet, Run, State, Step};
use tokio::runtime::{Builder, Runtime};

use crate::divergence::{Comparison, Divergence, DivergenceKind};
use crate::reference::fault::Fault;
use crate::reference::{Binaries, Cluster, Held};
use crate::view::{Answer, View};

/// Replays runs, one at a time, each against a new cluster.
pub(crate) struct Replayer<'a> {
    protocol: &'a Protocol,
    binaries: Binaries,
    fault: Option<&'a dyn Fault>,
    runtime: Runtime,
}

/// The first disagreement in a run.
pub(crate) struct Mismatch {
    pub(crate) kind: DivergenceKind,
    /// How many steps were taken, the diverging one included.
    pub(crate) steps: usize,
    expected: View,
    actual: View,
}

impl Mismatch {
    pub(crate) fn into_divergence(self, mut run: Run, traces: usize) -> Divergence {
        run.truncate(self.steps);
        Divergence {
            kind: self.kind,
            comparisons: Comparison::all(run.last_state(), &self.expected, &self.actual),
            run,
            traces,
        }
    }
}

impl<'a> Replayer<'a> {
    pub(crate) fn new(protocol: &'a Protocol, fault: Option<&'a dyn Fault>) -> Self {
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .expect("a runtime with no I/O needs nothing from the system");
        Self {
            protocol,
            binaries: Binaries::new(protocol),
            fault,
            runtime,
        }
    }

    pub(crate) fn protocol(&self) -> &'a Protocol {
        self.protocol
    }

    pub(crate) fn replay(&self, run: &Run) -> Option<Box<Mismatch>> {
        let replayed = self.runtime.block_on(async {
            let initial = self.protocol.initial_state();
            let mut replay = Replay {
                protocol: self.protocol,
                cluster: Cluster::boot(&self.binaries, self.fault, &initial).await,
                steps: 0,
                parked_for: None,
            };
            replay.compare(&initial, None, Answer::NotRefused)?;
            for event in run.events() {
                replay.take(event).await?;
            }
            Ok(())
        });
        replayed.err()
    }
}

struct Replay<'a> {
    protocol: &'a Protocol,
    cluster: Cluster<'a>,
    steps: usize,
    /// The model's targets when the governor's parked proposal was made.
    parked_for: Option<ReleaseSet>,
}

impl Replay<'_> {
    async fn take(&mut self, event: &Event) -> Result<(), Box<Mismatch>> {
        self.steps += 1;
        let answer = self.perform(event).await;

        // A plan stands for a proposal made just now, so one made for other targets is turned away.
        let targets = self.protocol.targets(&event.after);
        if self.parked_for.is_some_and(|then| then != targets) {
            self.cluster.lose(Held::Parked).await;
        }
        self.compare(&event.after, event.refusal, answer)?;

        // Effects are compared, not proposals: one that the model would not make must do nothing.
        if targets.is_empty() && self.cluster.has_parked() {
            self.cluster.commit(Held::Parked).await;
            let compared = self.compare(&event.after, event.refusal, answer);
            compared.map_err(|mut mismatch| {
                mismatch.kind = DivergenceKind::UnplannedMove;
                mismatch
            })?;
        }
        self.parked_for = self.cluster.has_parked().then_some(targets);
        Ok(())
    }

    async fn perform(&mut self, event: &Event) -> Answer {
        let cluster = &mut self.cluster;
        match event.step {
            Step::Commit(member) => return cluster.commit(Held::Request(member)).await,
            Step::CommitLate(member) => return cluster.commit(Held::Late(member)).await,
            Step::CommitPlan => return cluster.commit(Held::Plan).await,
            Step::CommitOrphan => return cluster.commit(Held::Orphan).await,
            Step::Expel(member) | Step::Probe(Probe::ExpelLast(member)) => {
                return cluster.expel(member).await;
            }
            Step::Pin(version) | Step::Probe(Probe::PinOutOfRange(version)) => {
                return cluster.pin(version).await;
            }
            Step::Unpin => return cluster.unpin().await,
            Step::Probe(Probe::StartExpelled(member, binary)) => {
                cluster.start(member, binary).await;
                return cluster.commit(Held::Request(member)).await;
            }
            Step::Start(member, binary) => cluster.start(member, binary).await,
            Step::Stop(member) => {
                let leaves_request =
                    event.after.has_late_request(member) && !event.before.has_late_request(member);
                cluster.stop(member, leaves_request).await;
            }
            Step::Forget(member) => cluster.forget(member),
            Step::Plan(_) => cluster.plan(),
            Step::LeaderChange => cluster.change_leader().await,
            Step::LoseLate(member) => cluster.lose(Held::Late(member)).await,
            Step::LoseOrphan => cluster.lose(Held::Orphan).await,
            Step::Probe(Probe::LoseRequest(member)) => cluster.lose(Held::Request(member)).await,
            Step::Probe(Probe::LoseProposal) => cluster.lose(Held::Parked).await,
            step => unreachable!("specs with `{}` steps are turned away", step.name()),
        }
        Answer::NotRefused
    }

    fn compare(
        &self,
        state: &State,
        refusal: Option<Refusal>,
        answer: Answer,
    ) -> Result<(), Box<Mismatch>> {
        let expected = View::expected(self.protocol, state, refusal);
        let actual = self.cluster.view(answer);
        match DivergenceKind::between(&expected, &actual) {
            None => Ok(()),
            Some(kind) => Err(Box::new(Mismatch {
                kind,
                steps: self.steps,
                expected,
                actual,
            })),
        }
    }
}
