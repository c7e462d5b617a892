//! Why a line of a history cannot come next.

use super::Narrator;
use crate::audit::Impasse;
use crate::base::text::list;
use crate::history::Kind;
use crate::protocol::{Binary, Member, Probe, Release, State, Step};
use crate::run::Event;
use crate::spec::Lowers;

pub(crate) const NO_QUORUM: &str = "there is no quorum, since too many members are down";

impl Narrator<'_> {
    pub(crate) fn impasse(&self, it: &Impasse) -> String {
        let (state, who) = (
            &it.state,
            it.member.map(|it| self.name(it)).unwrap_or_default(),
        );
        match (it.kind, it.member, it.binary) {
            (Kind::ClusterVersion, _, Some(target)) => self.why_not_moved(state, target.release),
            (Kind::Pin, _, Some(pin)) => {
                let unpinned = State {
                    pin: None,
                    ..*state
                };
                let refused = Event::new(
                    self.protocol,
                    &unpinned,
                    Step::Probe(Probe::PinOutOfRange(pin.release)),
                );
                let why = refused
                    .and_then(|it| self.refused(&it))
                    .map_or(NO_QUORUM.to_owned(), |it| format!("it {it}"));
                format!("{} is pinned, but {why}", self.version(pin.release))
            }
            (kind, Some(member), Some(binary)) => {
                self.why_not_answered(state, kind, member, binary)
            }
            (Kind::Expelled, Some(member), _) if !state.is_retained(member) => {
                format!("{who} is expelled, but it is not a member")
            }
            (Kind::Expelled, Some(member), _)
                if state.retained_of(state.role(member)).count() == 1 =>
            {
                let word = self.protocol.spec.word_for(state.role(member));
                format!(
                    "{who} is expelled, but it is the only {}",
                    word.unwrap_or("member")
                )
            }
            (Kind::Expelled, ..) => format!("{who} is expelled, but {NO_QUORUM}"),
            (Kind::Stopped, ..) => format!("{who} stops, but no line gives it a process"),
            _ if state.pin.is_none() => "the pin is cleared, but no line has set one".to_owned(),
            _ => format!("the pin is cleared, but {NO_QUORUM}"),
        }
    }

    fn why_not_moved(&self, state: &State, target: Release) -> String {
        let (protocol, current) = (self.protocol, state.cluster_version);
        let targets = protocol.targets(state);
        let lags = |it: &(Member, Option<Binary>)| {
            it.1.is_some_and(|it| it.release < target && protocol.differ(it.release, target))
        };
        let laggards = protocol
            .counted(state)
            .filter(lags)
            .filter_map(|(member, it)| {
                Some(format!(
                    "{} is still recorded at {}",
                    self.name(member),
                    self.binary(it?)
                ))
            });
        let (laggards, falls) = (list(laggards), protocol.series_between(current, target) < 0);
        let why = match targets.iter().any(|it| !protocol.differ(it, target)) {
            true if !protocol.has_quorum(state) => NO_QUORUM.to_owned(),
            true if state.is_asleep => {
                "the governor is asleep, and nothing has woken it".to_owned()
            }
            true => "not every member can have stored that first".to_owned(),
            false if target > current && !laggards.is_empty() => laggards,
            false if falls && protocol.spec.lowers == Lowers::Never => {
                "this design never lowers it".to_owned()
            }
            false
                if falls
                    && !protocol.spec.operator_bumps()
                    && state.ceilings().next().is_none() =>
            {
                "no pin or flagged member asks for that".to_owned()
            }
            false if let Some(pin) = state.pin.filter(|&it| it < target) => {
                format!("the pin holds the version at {}", self.version(pin))
            }
            false if targets.is_empty() => self.why_no_move(state, Some(target)),
            false => format!(
                "the governor could only move it to {}",
                list(targets.iter().map(|it| self.version(it)))
            ),
        };
        format!(
            "the cluster version moves from {} to {}, but {why}",
            self.version(current),
            self.version(target)
        )
    }

    /// Takes a new process through its start, to see what the design makes of it.
    fn why_not_answered(
        &self,
        state: &State,
        kind: Kind,
        member: Member,
        binary: Binary,
    ) -> String {
        let (mut state, who, what) = (*state, self.name(member), self.binary(binary));
        let seen = match kind {
            Kind::Refused => format!("{who} is refused as {what}"),
            Kind::Started => format!("{who} starts as {what}"),
            _ => format!("{who} serves as {what}"),
        };
        // A refusal says more than a missing quorum does.
        let mut quorate = self.protocol.clone();
        quorate.tally.iter_mut().for_each(|it| it.has_quorum = true);
        for step in [Step::Stop, Step::LoseLate, Step::Forget]
            .map(|it| it(member))
            .into_iter()
            .chain([
                Step::Start(member, binary),
                Step::Check(member),
                Step::Commit(member),
            ])
        {
            if let Some(event) = Event::new(&quorate, &state, step) {
                if let Some(refused) = self.refused(&event) {
                    return format!("{seen}, but in this design it {refused}");
                }
                state = event.after;
            }
        }
        match state.running(member) {
            _ if state.is_expelled(member) => format!("{seen}, but it was expelled"),
            Some(_) if kind == Kind::Refused => format!(
                "{seen}, but at cluster version {} this design admits it",
                self.version(state.cluster_version)
            ),
            _ => format!("{seen}, but {NO_QUORUM}"),
        }
    }
}
