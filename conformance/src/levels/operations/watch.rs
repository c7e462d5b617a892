//! Waits until a target has settled, and holds it to safety at every look.

use std::time::{Duration, Instant};

use skewgate_model::State;

use super::glimpse;
use super::settling::is_observed;
use crate::compare::difference;
use crate::compare::divergence::DivergenceKind;
use crate::compare::view::{AnswerView, Number, View};
use crate::replay::subject::Subject;
use crate::replay::{Forcing, Stop};
use crate::target::Feature;

/// Short, since a member that is about to be refused may serve for only a moment.
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);
/// A target that changes this often after its patience has run out will not settle.
const LATE_CHANGES: usize = 50;
/// More moves than this, after one operation, are a governor's going to and fro. A few may only be
/// answers from members that lag.
const MOST_MOVES: usize = 20;

/// What the model allows after one operation.
pub(super) struct Allowed<'a> {
    pub(super) settled: &'a [View],
    /// The states since the target last fitted, beginning with that one.
    pub(super) way: &'a [State],
}

pub(super) enum Watched {
    /// The first settled view that is allowed, or else the one that patience ran out on.
    Settled(View),
    /// A view that is never allowed, however soon it passes.
    Breach(DivergenceKind, View),
    /// The version had not moved by itself at this view, and forcing the governor put that right.
    Asleep(View),
}

/// Ends the watch early.
enum Interruption {
    Breach(DivergenceKind),
    Stop(Stop),
}

impl From<Stop> for Interruption {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

pub(super) fn settle(
    subject: &mut Subject,
    answer: &AnswerView,
    allowed: &Allowed,
) -> Result<Watched, Stop> {
    let now = Instant::now();
    let mut watch = Watch {
        last: look(subject, answer)?,
        subject,
        answer,
        allowed,
        began: now,
        changed: now,
        late_changes: 0,
        seemed_settled_since: None,
        has_forced: false,
        moves: 0,
        late_move: None,
    };
    match watch.until_settled() {
        Ok(Some(asleep)) if watch.fits() => Ok(Watched::Asleep(asleep)),
        Ok(None) if watch.fits() => {
            watch.correct_the_pace();
            Ok(Watched::Settled(watch.last))
        }
        Ok(_) => Ok(Watched::Settled(watch.last)),
        Err(Interruption::Breach(kind)) => Ok(Watched::Breach(kind, watch.last)),
        Err(Interruption::Stop(stop)) => Err(stop),
    }
}

pub(super) fn look(subject: &mut Subject, answer: &AnswerView) -> Result<View, Stop> {
    if let Some(limit) = subject.context.budget.spent() {
        return Err(Stop::Limit(limit));
    }
    subject.last_seen = subject.target.observe()?;
    Ok(subject.view(&subject.last_seen, answer.clone()))
}

struct Watch<'a, 'b> {
    subject: &'a mut Subject<'b>,
    answer: &'a AnswerView,
    allowed: &'a Allowed<'a>,
    last: View,
    began: Instant,
    /// When the view last changed, or the governor was last forced.
    changed: Instant,
    late_changes: usize,
    /// Set once the present cluster version has been seen through a whole quiet period.
    seemed_settled_since: Option<Instant>,
    has_forced: bool,
    moves: usize,
    /// How long a move took after the target seemed settled, and whether it had been forced.
    late_move: Option<(Duration, bool)>,
}

impl Watch<'_, '_> {
    /// Returns the last view before forcing, if a move that was due had not come by then.
    fn until_settled(&mut self) -> Result<Option<View>, Interruption> {
        self.require_safety()?;
        let forcing = self.subject.forcing;
        let is_asleep =
            self.is_move_due() && forcing != Forcing::AtOnce && !self.moves_by_itself()?;
        let asleep = is_asleep.then(|| self.last.clone());
        if forcing == Forcing::AtOnce && self.is_move_due() {
            self.force()?;
            self.until_moved()?;
        }
        if forcing == Forcing::IfStuck {
            self.until_quiet()?;
            if self.fits() {
                return Ok(None);
            }
        }
        loop {
            let (is_last_chance, version) = (self.is_late(), self.last.cluster_version);
            self.force()?;
            self.until_quiet()?;
            // After a move, the governor gets another pass, in case it would go further.
            let may_move_again = self.has_forced && version != self.last.cluster_version;
            if !may_move_again && (is_last_chance || self.fits()) {
                return Ok(asleep);
            }
            if may_move_again {
                self.seemed_settled_since = None;
            } else {
                std::thread::sleep(BETWEEN_LOOKS);
            }
        }
    }

    fn first_version(&self) -> Option<Number> {
        Some(
            self.subject
                .projection
                .release(self.allowed.way[0].cluster_version()),
        )
    }

    fn is_move_due(&self) -> bool {
        let mut settled = self.allowed.settled.iter();
        settled.all(|it| it.cluster_version != self.first_version())
    }

    fn moves_by_itself(&mut self) -> Result<bool, Interruption> {
        let (has_moved, pace) = (self.until_moved()?, self.subject.context.pace);
        match has_moved {
            true => pace.note_move(self.began.elapsed()),
            false => pace.note_no_move(),
        }
        Ok(has_moved)
    }

    /// Says whether the version came to where it may stay, in the time that a move gets.
    fn until_moved(&mut self) -> Result<bool, Interruption> {
        let mut is_last_chance = false;
        loop {
            if self.has_moved() || is_last_chance {
                return Ok(self.has_moved());
            }
            is_last_chance =
                self.began.elapsed() >= self.subject.context.pace.patience_for_a_move();
            if !is_last_chance {
                std::thread::sleep(BETWEEN_LOOKS);
                self.look()?;
            }
        }
    }

    fn force(&mut self) -> Result<(), Interruption> {
        let context = self.subject.context;
        let may_sleep = |it: &State| {
            context.protocol.sleeps_on_a_target(it) && is_observed(context.protocol, it)
        };
        // What such a governor does when it is left alone is just what is to be seen.
        if context.declaration.supports(Feature::Settle) && !self.allowed.way.iter().any(may_sleep)
        {
            self.subject.target.settle().map_err(Stop::Error)?;
            self.changed = Instant::now();
            if !std::mem::replace(&mut self.has_forced, true) {
                self.seemed_settled_since = None;
            }
        }
        Ok(())
    }

    /// Says whether nothing has changed for the quiet period.
    fn look(&mut self) -> Result<bool, Interruption> {
        // Timed before the look, so that the last one comes after the whole period.
        let has_waited = self.changed.elapsed() >= self.quiet();
        let view = look(self.subject, self.answer)?;
        if view == self.last {
            if has_waited {
                self.seemed_settled_since.get_or_insert(self.changed);
            }
            return Ok(has_waited);
        }
        let has_moved =
            view.cluster_version.is_some() && self.last.cluster_version != view.cluster_version;
        let was_told =
            self.last.cluster_version.is_some() || view.cluster_version != self.first_version();
        (self.last, self.changed) = (view, Instant::now());
        self.require_safety()?;
        if let Some(since) = self.seemed_settled_since.take_if(|_| has_moved && was_told) {
            self.late_move = Some((since.elapsed(), self.has_forced));
        }
        self.moves += usize::from(has_moved && was_told);
        if self.moves > MOST_MOVES && !self.has_moved() {
            return Err(Interruption::Breach(DivergenceKind::ClusterVersion));
        }
        self.late_changes += usize::from(self.is_late());
        if self.late_changes > LATE_CHANGES {
            return Err(Stop::Error("it keeps changing, and never settles".into()).into());
        }
        Ok(false)
    }

    fn correct_the_pace(&mut self) {
        let context = self.subject.context;
        match self.late_move.filter(|_| !self.is_hurried()) {
            Some((took, false)) if context.declaration.supports(Feature::Settle) => {
                let script = &self.subject.script;
                if context.pace.note_slow_move(script.len(), took) {
                    self.subject.slow_move = Some((script.clone(), took));
                }
            }
            Some((took, _)) => context.pace.lengthen(took),
            None => {}
        }
    }

    fn has_moved(&self) -> bool {
        let mut settled = self.allowed.settled.iter();
        settled.any(|it| it.cluster_version == self.last.cluster_version)
    }

    fn require_safety(&self) -> Result<(), Interruption> {
        let breach = glimpse::breach(self.subject, self.allowed.way, &self.last);
        breach.map_or(Ok(()), |it| Err(Interruption::Breach(it)))
    }

    fn until_quiet(&mut self) -> Result<(), Interruption> {
        while !self.look()? {
            let left = self.quiet().saturating_sub(self.changed.elapsed());
            std::thread::sleep(BETWEEN_LOOKS.min(left));
        }
        Ok(())
    }

    fn is_hurried(&self) -> bool {
        self.subject.script.len() < self.subject.hurried
    }

    fn quiet(&self) -> Duration {
        match self.is_hurried() {
            true => Duration::ZERO,
            false => self.subject.context.pace.quiet(),
        }
    }

    fn is_late(&self) -> bool {
        self.began.elapsed() >= self.subject.context.pace.patience()
    }

    fn fits(&self) -> bool {
        let mut settled = self.allowed.settled.iter();
        settled.any(|it| difference(it, &self.last).is_none())
    }
}
