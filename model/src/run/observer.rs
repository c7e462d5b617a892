//! The protocol as one who operates and watches a real system meets it. It serves conformance.

use super::probes;
use crate::protocol::{Act, Binary, Member, Probe, Protocol, Refusal, Release, State, Step};
use crate::rollout::Runbook;

#[doc(hidden)]
impl Protocol {
    /// Those of [`Self::enabled_steps`] that a running system takes by itself.
    pub fn enabled_work(&self, state: &State) -> Vec<Step> {
        let (mut steps, is_work) = (Vec::new(), |it: Step| matches!(it.act(), Act::Work(_)));
        self.for_each_effect(state, &state.member_list(), is_work, |it, _| steps.push(it));
        steps
    }

    /// Those of [`Self::enabled_steps`] and [`Self::enabled_probes`] that an operator takes.
    pub fn enabled_operations(&self, state: &State) -> Vec<Step> {
        let is_operation = |it: Step| matches!(it.act(), Act::Operation(_));
        let (mut steps, members) = (Vec::new(), &state.member_list());
        self.for_each_effect(state, members, is_operation, |it, _| steps.push(it));
        steps.extend(self.enabled_probes_among(state, is_operation));
        steps
    }

    /// The [`Step::Probe`]s that apply in `state`, whatever run led there.
    pub fn enabled_probes(&self, state: &State) -> impl Iterator<Item = Step> {
        self.enabled_probes_among(state, |_| true).into_iter()
    }

    /// Those of them that are wanted. The rest are not worked out.
    #[inline]
    pub fn enabled_probes_among(
        &self,
        state: &State,
        is_wanted: impl Fn(Step) -> bool,
    ) -> Vec<Step> {
        let mut enabled = Vec::new();
        probes::for_each(
            self,
            #[inline(always)]
            |probe| {
                if !matches!(probe, Probe::StartPredecessor(..))
                    && is_wanted(Step::Probe(probe))
                    && probes::effect(self, state, probe).is_some()
                {
                    enabled.push(Step::Probe(probe));
                }
            },
        );
        enabled
    }

    /// The starts of whoever had the slot of `successor` before it.
    pub fn starts_of_predecessor(&self, successor: Member) -> impl Iterator<Item = Step> {
        self.steps.iter().filter_map(move |step| match *step {
            Step::Start(member, binary) if member == successor => {
                Some(Step::Probe(Probe::StartPredecessor(member, binary)))
            }
            _ => None,
        })
    }

    /// Every step, probe and move of a rollout that could ever be enabled.
    pub(crate) fn steps_and_probes(&self) -> Vec<Step> {
        let mut all = self.steps.clone();
        probes::for_each(self, |probe| all.push(Step::Probe(probe)));
        all.extend(Runbook::of(self).into_iter().flat_map(Runbook::cues));
        all
    }

    /// Whether a target may answer `probe` with `reason`, in place of the model's own.
    pub fn may_refuse_as(&self, state: &State, probe: Probe, reason: &str) -> bool {
        let named = Refusal::ALL.iter().find(|it| it.name() == reason);
        named.is_some_and(|&it| probes::also_allows(self, state, probe, it))
    }

    /// Whether the version could move, if only the governor were woken.
    pub fn sleeps_on_a_target(&self, state: &State) -> bool {
        state.is_asleep && self.has_quorum(state) && !self.targets(state).is_empty()
    }

    /// The cluster version as `member` knows it, if the model says. It does not once a prepared
    /// target has taken that version's place, nor of a member that is cut off and keeps none.
    #[inline]
    pub fn sees(&self, state: &State, member: Member) -> Option<Release> {
        match state.learnt(member) {
            Some(learnt) if self.spec.bump_prepare && learnt > state.cluster_version => None,
            None if self.is_cut_off(state, member) => None,
            learnt => learnt.or(Some(state.cluster_version)),
        }
    }

    /// Whether `step` leads to where a member that replays each move of an operator's would differ
    /// from the model's. That one skips to the latest version, and stores it even as it exits.
    pub fn meets_a_missed_fall(&self, state: &State, step: Step) -> bool {
        let way = |release| self.series_between(state.cluster_version, release).signum();
        let is_met_by = |(member, record): (Member, Binary)| {
            let Some(learnt) = state.learnt(member) else {
                return false;
            };
            let has_exited =
                self.fails_against(state.role(member), record, learnt) == Some(Refusal::TooNew);
            match step {
                // A second move that it misses, where one of the two is a fall.
                Step::Bump(target) if way(target) != 0 => {
                    has_exited || way(learnt) > 0 || (way(learnt) < 0 && way(target) < 0)
                }
                Step::Start(starter, binary) if starter == member => {
                    has_exited && self.series_between(learnt, binary.release) == 0
                }
                _ => false,
            }
        };
        self.spec.operator_bumps() && !self.spec.bump_prepare && state.retained().any(is_met_by)
    }
}
