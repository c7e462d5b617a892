//! The steps that move members, `roll` and `replace`, and the gate that paces them.

use super::{Progress, Runbook};
use crate::protocol::{Binary, Cue, Member, Members, Record, Release, State};
use crate::spec::{Batch, Gate, Role, Spec};

pub(super) fn binary(batch: &Batch<Release>) -> Binary {
    Binary {
        release: batch.release,
        flagged: batch.flagged,
    }
}

/// The members, as one such step sees them.
pub(crate) struct Fleet<'a> {
    spec: &'a Spec,
    progress: &'a Progress,
    state: &'a State,
    batch: Batch<Release>,
    /// Those that the gate waits for.
    pub(crate) unready: Members,
}

impl<'a> Runbook<'a> {
    pub(crate) fn fleet(
        self,
        progress: &'a Progress,
        state: &'a State,
        batch: Batch<Release>,
    ) -> Fleet<'a> {
        let mut fleet = Fleet {
            spec: &self.0.spec,
            progress,
            state,
            batch,
            unready: Members::new(),
        };
        fleet.unready = state.members().filter(|&it| fleet.is_unready(it)).collect();
        fleet
    }
}

impl Fleet<'_> {
    fn names(&self, role: Role) -> bool {
        self.batch.role.is_none_or(|it| it == role)
    }

    fn has_binary(&self, member: Member) -> bool {
        self.progress.installed(member) == Some(binary(&self.batch))
    }

    fn belongs(&self, member: Member) -> bool {
        self.state.is_retained(member) || self.progress.installed(member).is_some()
    }

    fn is_old(&self, member: Member) -> bool {
        self.state.is_retained(member) && !self.has_binary(member)
    }

    /// A process that is cut off passes for running, as it would pass a probe.
    fn is_unready(&self, member: Member) -> bool {
        let is_running = self.state.running(member).is_some();
        let is_taken = || self.names(self.state.role(member)) && self.has_binary(member);
        match self.spec.gate {
            Gate::AllServing => !is_running && self.belongs(member),
            Gate::Serving => !is_running && is_taken(),
            Gate::Started => self.state.is_down(member) && is_taken(),
            Gate::None => false,
        }
    }

    fn others_unready(&self, member: Member) -> usize {
        self.unready.iter().filter(|&&it| it != member).count()
    }

    /// Offers each of `members` that may be taken, and says whether the step is done.
    pub(super) fn roll(&self, members: &[Member], mut offer: impl FnMut(Cue)) -> bool {
        let is_left = |it: Member| {
            self.names(self.state.role(it))
                && self.progress.installed(it).is_some()
                && !self.has_binary(it)
        };
        for &member in members {
            if is_left(member) && self.others_unready(member) < self.spec.at_once {
                offer(Cue::Take(member, self.progress.stage));
            }
        }
        self.unready.is_empty() && !self.state.members().any(is_left)
    }

    /// Offers each of `members` that may be added or removed, and says whether the step is done.
    pub(super) fn replace(&self, members: &[Member], mut offer: impl FnMut(Cue)) -> bool {
        let (state, stage, mut is_done) =
            (self.state, self.progress.stage, self.unready.is_empty());
        for role in self.spec.roles().filter(|&it| self.names(it)) {
            let (at_first, spares) = self.spec.size_of(role);
            let of_role = || state.members().filter(|&it| state.role(it) == role);
            let belong = of_role().filter(|&it| self.belongs(it)).count();
            let has_old = of_role().any(|it| self.is_old(it));
            let may_add =
                self.unready.is_empty() && (belong < at_first || (belong == at_first && has_old));
            let has_enough = belong > at_first || (belong == at_first && spares == 0);
            for &member in members.iter().filter(|&&it| state.role(it) == role) {
                if may_add && state.record(member) == Record::None && !self.belongs(member) {
                    offer(Cue::Add(member, stage));
                }
                if self.is_old(member)
                    && self.others_unready(member) == 0
                    && (has_enough || self.progress.is_lost(state, member))
                {
                    offer(Cue::Remove(member, stage));
                }
            }
            is_done &= belong == at_first && !has_old;
        }
        is_done
    }
}
