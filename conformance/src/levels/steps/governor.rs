//! Takes a target's governor through the model's plans.
//!
//! It may run freely, so that its proposal is parked until the model plans. Or it may look only when
//! it is asked to: by a pass, or by an operator.

use skewgate_model::{Event, Group, Member, Probe, Proposal, Refusal, Release, State, Step};

use super::replay::Replay;
use crate::replay::support;
use crate::target::{Answer, Feature, TargetError};

impl Replay<'_, '_> {
    fn takes_passes(&self) -> bool {
        self.subject.context.declaration.supports(Feature::Pass)
    }

    /// Whom the governor is told to count, if it counts a group.
    fn names(&self, group: Option<&Group>) -> Option<Vec<String>> {
        let members = group.iter().flat_map(|it| &it.members);
        let names = members.map(|it| self.subject.name(it.0).to_owned());
        let counts_a_group = self.subject.context.protocol.spec().counts_a_group();
        counts_a_group.then(|| names.collect())
    }

    fn pass(&mut self, state: &State, group: Option<&Group>) -> Result<(), TargetError> {
        let counts = self.names(group);
        self.subject.target.pass(counts.as_deref())?;
        self.observe(state).map(drop)
    }

    pub(super) fn put_in_flight(
        &mut self,
        state: &State,
        target: Release,
    ) -> Result<(), TargetError> {
        let context = self.subject.context;
        let group = support::group_for(context.protocol, state, target);
        if self.takes_passes() {
            self.pass(state, group.as_ref())?;
        } else if context.protocol.spec().plans_go_stale() {
            self.lose(Proposal::Unplanned)?;
            self.observe(state)?;
        }
        if self.parked.is_some() && group.is_some_and(|it| support::has_choice(&it)) {
            self.subject.target.aim(&context.version(target))?;
        }
        self.adopt_the_parked();
        Ok(())
    }

    fn adopt_the_parked(&mut self) {
        self.plan = self.release(Proposal::Unplanned);
        self.is_silent = self.plan.is_none();
    }

    pub(super) fn bump(&mut self, event: &Event, target: Release) -> Result<Answer, TargetError> {
        let (context, is_in_vain) = (self.subject.context, event.step.is_probe());
        let mut groups = context.protocol.groups(&event.before).into_iter();
        let counts = self.names(
            groups
                .find(|it| it.targets.contains(target) != is_in_vain)
                .as_ref(),
        );
        let answer = (self.subject.target).bump(&context.version(target), counts.as_deref())?;
        if is_in_vain {
            // It may judge the request only as that commits, so the effect is what is compared.
            return Ok(Answer::Refused(Refusal::NoTarget.name().to_owned()));
        }
        self.observe(&event.before)?;
        self.adopt_the_parked();
        Ok(answer)
    }

    pub(super) fn held_plan(&self) -> Result<u64, TargetError> {
        Ok(self.plan.ok_or("its governor holds no proposal")?)
    }

    pub(super) fn prepare(&mut self, event: &Event, member: Member) -> Result<Answer, TargetError> {
        let (name, plan) = (self.subject.name(member).to_owned(), self.held_plan()?);
        let answer = self.subject.target.prepare(&name, plan)?;
        if !Proposal::Plan.is_in(&event.after) {
            self.lose(Proposal::Plan)?;
        }
        Ok(answer)
    }

    /// Loses what the governor proposes. It must then propose again.
    pub(super) fn lose_proposal(&mut self, state: &State) -> Result<(), TargetError> {
        if self.takes_passes() {
            let group = self.subject.context.protocol.groups(state).pop();
            self.pass(state, group.as_ref())?;
            self.lose(Proposal::Unplanned)?;
            self.pass(state, group.as_ref())?;
            self.is_silent = self.parked.is_none();
        }
        self.lose(Proposal::Unplanned)
    }

    /// Whether a proposal is parked that the model would not make after `event`. A governor that
    /// takes passes is first given its chance to make one.
    pub(super) fn proposes_in_vain(&mut self, event: &Event) -> Result<bool, TargetError> {
        let (protocol, state) = (self.subject.context.protocol, &event.after);
        let spec = protocol.spec();
        let looks_now = match event.step {
            Step::Probe(Probe::BumpInVain(_)) => return Ok(self.parked.is_some()),
            Step::Sleep => true,
            _ => !spec.governor_sleeps() && !Proposal::Plan.is_in(state),
        };
        if self.takes_passes() && looks_now && !protocol.surely_targets(state, |_| true) {
            let mut groups = protocol.groups(state).into_iter();
            self.pass(state, groups.find(|it| it.targets.is_empty()).as_ref())?;
            return Ok(self.parked.is_some());
        }
        Ok(self
            .parked
            .is_some_and(|(_, now)| now.is_empty() || spec.operator_bumps()))
    }
}
