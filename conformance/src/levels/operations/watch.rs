//! Waits until a target has settled.

use std::time::{Duration, Instant};

use crate::compare::difference;
use crate::compare::view::{AnswerView, Number, View};
use crate::replay::Stop;
use crate::replay::subject::Subject;
use crate::target::Feature;

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// A target that changes this often after its patience has run out will not settle.
const LATE_CHANGES: usize = 50;

/// What the model allows after one operation.
pub(super) struct Allowed<'a> {
    pub(super) settled: &'a [View],
    /// The cluster versions that may be seen on the way.
    pub(super) versions: &'a [Number],
}

/// The first settled view that is allowed. Failing that, the one that the target is left in when
/// its patience runs out, or the first with a cluster version that it should never have had.
pub(super) fn settle(
    subject: &mut Subject,
    answer: &AnswerView,
    allowed: &Allowed,
) -> Result<View, Stop> {
    let declaration = subject.context.declaration;
    let mut watch = Watch {
        began: Instant::now(),
        late_changes: 0,
        last: look(subject, answer)?,
        allowed,
    };
    let mut seemed_settled_at = None;
    while !watch.has_strayed() {
        let (is_last_chance, version) = (watch.is_late(subject), watch.last.cluster_version);
        if declaration.supports(Feature::Settle) {
            subject.target.settle()?;
        }
        watch.until_quiet(subject, answer)?;
        // After a move, the governor gets another pass, in case it would go further.
        let may_move_again =
            declaration.supports(Feature::Settle) && version != watch.last.cluster_version;
        if !may_move_again && (is_last_chance || watch.fits()) {
            break;
        }
        if !may_move_again {
            seemed_settled_at = seemed_settled_at.or(watch.last.cluster_version);
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }
    if seemed_settled_at.is_some_and(|it| Some(it) != watch.last.cluster_version) {
        let took = watch.began.elapsed().saturating_sub(declaration.quiet);
        subject.late_bump = subject.late_bump.max(Some(took));
    }
    Ok(watch.last)
}

pub(super) fn look(subject: &mut Subject, answer: &AnswerView) -> Result<View, Stop> {
    if let Some(limit) = subject.context.budget.spent() {
        return Err(Stop::Limit(limit));
    }
    let seen = subject.target.observe()?;
    Ok(subject.view(&seen, answer.clone()))
}

struct Watch<'a> {
    began: Instant,
    late_changes: usize,
    last: View,
    allowed: &'a Allowed<'a>,
}

impl Watch<'_> {
    fn is_late(&self, subject: &Subject) -> bool {
        self.began.elapsed() >= subject.context.declaration.patience()
    }

    fn fits(&self) -> bool {
        let mut settled = self.allowed.settled.iter();
        settled.any(|it| difference(it, &self.last).is_none())
    }

    fn has_strayed(&self) -> bool {
        let version = self.last.cluster_version;
        version.is_some_and(|it| !self.allowed.versions.contains(&it))
    }

    /// Looks until nothing has changed for the quiet period, or the version has strayed.
    fn until_quiet(&mut self, subject: &mut Subject, answer: &AnswerView) -> Result<(), Stop> {
        let quiet = subject.context.declaration.quiet;
        let mut since = Instant::now();
        loop {
            // Timed before the look, so that the last one comes after the whole period.
            let waited = since.elapsed();
            let view = look(subject, answer)?;
            let has_changed = view != self.last;
            self.last = view;
            if has_changed {
                since = Instant::now();
                self.late_changes += usize::from(self.is_late(subject));
            }
            if self.late_changes > LATE_CHANGES {
                return Err(Stop::Error("it keeps changing, and never settles".into()));
            }
            if self.has_strayed() || (!has_changed && waited >= quiet) {
                return Ok(());
            }
            std::thread::sleep(BETWEEN_LOOKS.min(quiet.saturating_sub(since.elapsed())));
        }
    }
}
