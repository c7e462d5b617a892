//! A run as orders to a real system: what to do, what to hold meanwhile, and when to let it go.

use std::ops::Range;

use skewgate_model::words::list;
use skewgate_model::{Act, Binary, Event, Member, Property, Protocol, Role, Run, State, Step};

use crate::replay::{ReplayContext, support};
use crate::target::Feature;

/// What a target can be asked to keep from happening.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    Plan,
    Request(Member),
    News(Member),
}

impl Held {
    /// What is held if `step` is enabled and is kept from happening. The rest of the protocol's
    /// work is over before anyone could get in its way.
    pub(super) fn before(step: Step) -> Option<Self> {
        match step {
            Step::CommitPlan => Some(Self::Plan),
            Step::Commit(member) => Some(Self::Request(member)),
            _ => None,
        }
    }

    pub(super) fn feature(self) -> Feature {
        match self {
            Self::Plan => Feature::HoldPlan,
            Self::Request(_) => Feature::HoldRequest,
            Self::News(_) => Feature::HoldNews,
        }
    }
}

/// Why a real system cannot be made to take a step.
#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    Fault,
    Overtakes(Step),
    LosesQuorum,
    TooFewToHold,
}

/// What must be held for `step` to come next, and lead from `before` to `after`. `work` is what the
/// protocol could do in `before` by itself.
pub(super) fn holds_for(
    protocol: &Protocol,
    (before, step, after): (&State, Step, &State),
    work: &[Step],
) -> Result<Vec<Held>, Obstacle> {
    let stops_a_request = matches!(step, Step::Stop(it) if before.running(it).is_none());
    if matches!(step.act(), Act::Fault(_)) || step.is_probe() || stops_a_request {
        return Err(Obstacle::Fault);
    }
    if !most_serve(protocol, after, &[]) {
        return Err(Obstacle::LosesQuorum);
    }
    if matches!(step.act(), Act::Work(_)) && Held::before(step).is_none() {
        return Ok(Vec::new());
    }
    if step != Step::CommitPlan && work.contains(&Step::CommitPlan) && before.voters().count() < 3 {
        return Err(Obstacle::TooFewToHold);
    }
    let others = work.iter().filter(|&&it| it != step);
    others
        .map(|&it| Held::before(it).ok_or(Obstacle::Overtakes(it)))
        .collect()
}

/// A process that only waits may have no vote, so a real quorum is of those that serve.
fn most_serve(protocol: &Protocol, state: &State, without: &[Member]) -> bool {
    let votes = |it: &(Member, _)| protocol.is_reachable(state, it.0) && !without.contains(&it.0);
    let voters = state.serving().filter(|it| state.role(it.0) == Role::Voter);
    !protocol.spec().has(Role::Voter) || 2 * voters.filter(votes).count() > state.voters().count()
}

/// One step that the suite brings about, and those that then follow by themselves.
pub(super) struct Order {
    /// Where they are in the run. The first is an operation, or the commit of what was held.
    pub(super) events: Range<usize>,
    /// To be held from before the first.
    pub(super) holds: Vec<Held>,
}

/// Starts that are all refused, if a property of disks is broken.
pub(super) struct Trial {
    pub(super) property: Property,
    pub(super) member: Member,
    pub(super) binaries: Vec<Binary>,
}

pub(super) struct Schedule<'a> {
    pub(super) run: &'a Run,
    pub(super) orders: Vec<Order>,
    pub(super) trials: Vec<Trial>,
    /// Whether news should be held too, and the target cannot.
    pub(super) lacks_news: bool,
}

impl<'a> Schedule<'a> {
    /// `run` ends in a violation of each of `properties`. An error says what is missing.
    pub(super) fn of(
        protocol: &Protocol,
        run: &'a Run,
        properties: &[Property],
    ) -> Result<Self, String> {
        let events = run.events();
        let (mut orders, mut held) = (Vec::<Order>::new(), Vec::new());
        for (index, event) in events.iter().enumerate() {
            let work = protocol.enabled_work(&event.before);
            let needed = holds_for(protocol, (&event.before, event.step, &event.after), &work);
            for hold in needed.map_err(|it| explain(protocol, index, event.step, it))? {
                let made = events[..index].iter().rposition(|it| makes(it, hold));
                let order =
                    (orders.iter()).position(|it| made.is_some_and(|at| it.events.contains(&at)));
                if let Some(mut order) = order.filter(|_| !held.contains(&hold)) {
                    // The lead may have to move first, so a bump is held from before a member stops.
                    let is_a_stop = |it: &Order| {
                        matches!(
                            events[it.events.clone()],
                            [Event {
                                step: Step::Stop(_),
                                ..
                            }]
                        )
                    };
                    while hold == Held::Plan && order > 0 && is_a_stop(&orders[order - 1]) {
                        order -= 1;
                    }
                    orders[order].holds.push(hold);
                    held.push(hold);
                }
            }
            let is_release = held
                .extract_if(.., |it| Held::before(event.step) == Some(*it))
                .count()
                > 0;
            match orders.last_mut() {
                Some(order) if !is_release && matches!(event.step.act(), Act::Work(_)) => {
                    order.events.end += 1
                }
                _ => orders.push(Order {
                    events: index..index + 1,
                    holds: Vec::new(),
                }),
            }
        }
        let trial = |&property: &Property| {
            let (member, binaries) =
                skewgate_model::turned_away(protocol, run.last_state(), property)?;
            Some(Trial {
                property,
                member,
                binaries,
            })
        };
        let trials = properties.iter().filter_map(trial).collect();
        let mut schedule = Self {
            run,
            orders,
            trials,
            lacks_news: false,
        };
        schedule.hold_news(protocol, properties)?;
        schedule.require_room(protocol)?;
        Ok(schedule)
    }

    /// A member that would exit on hearing the new version must not hear it, or there is nothing to see.
    fn hold_news(&mut self, protocol: &Protocol, properties: &[Property]) -> Result<(), String> {
        let end = self.run.last_state();
        let would_exit = |&it: &Member| {
            protocol
                .step(end, Step::Learn(it))
                .is_some_and(|after| after.state.is_down(it))
        };
        let doomed: Vec<_> = end.members().filter(would_exit).collect();
        let is_needed = properties.contains(&Property::InsideWindow) && !doomed.is_empty();
        let Some(last) = self.orders.last_mut().filter(|_| is_needed) else {
            return Ok(());
        };
        if !most_serve(
            protocol,
            &self.run.events()[last.events.start].before,
            &doomed,
        ) {
            return Err(format!(
                "to be seen, {} must not hear of the bump, and the others would be no quorum",
                list(doomed)
            ));
        }
        last.holds.extend(doomed.into_iter().map(Held::News));
        Ok(())
    }

    fn require_room(&self, protocol: &Protocol) -> Result<(), String> {
        let mut holders = self
            .orders
            .iter()
            .filter(|it| it.holds.contains(&Held::Plan));
        if holders.any(|it| self.leaders(it).is_empty()) {
            return Err(
                "no member stays up while the bump is held, so there is no leader to hold it"
                    .into(),
            );
        }
        let lacks_room = |it: &&Trial| !most_serve(protocol, self.run.last_state(), &[it.member]);
        self.trials.iter().find(lacks_room).map_or(Ok(()), |it| {
            Err(format!(
                "{} must be stopped to try its disk, and the others would be no quorum",
                it.member
            ))
        })
    }

    /// The members that serve from before `order` until the next plan has committed.
    pub(super) fn leaders(&self, order: &Order) -> Vec<Member> {
        let events = &self.run.events()[order.events.start..];
        let commit = events
            .iter()
            .skip(1)
            .position(|it| it.step == Step::CommitPlan);
        let meanwhile = &events[..commit.map_or(events.len(), |it| it + 2)];
        let stays = |&member: &Member| {
            meanwhile
                .iter()
                .all(|it| it.before.serving().any(|own| own.0 == member))
        };
        self.run.last_state().members().filter(stays).collect()
    }

    pub(super) fn features(&self) -> Vec<Feature> {
        let mut features: Vec<_> = self
            .orders
            .iter()
            .flat_map(|it| &it.holds)
            .map(|it| it.feature())
            .collect();
        features.sort();
        features.dedup();
        features
    }

    /// This, if the target can do all that it takes. It is tried even if no news can be held.
    pub(super) fn within_the_reach_of(mut self, context: &ReplayContext) -> Result<Self, String> {
        let target = context.declaration;
        self.lacks_news =
            self.features().contains(&Feature::HoldNews) && !target.supports(Feature::HoldNews);
        for order in self.orders.iter_mut().filter(|_| self.lacks_news) {
            order.holds.retain(|it| !matches!(it, Held::News(_)));
        }
        let mut lacking = self.features();
        lacking.retain(|&it| !target.supports(it));
        let operations = self
            .run
            .events()
            .iter()
            .filter(|it| matches!(it.step.act(), Act::Operation(_)));
        let lacks = |it: &Event| {
            support::lacking(target, context.protocol, (&it.before, it.step, &it.after))
        };
        lacking.extend(operations.filter_map(lacks));
        lacking.dedup();
        match lacking.is_empty() {
            true => Ok(self),
            false => Err(format!(
                "{} does not support {}",
                target.name,
                list(lacking)
            )),
        }
    }
}

/// Whether `event` sets in flight what `hold` would hold.
pub(super) fn makes(event: &Event, hold: Held) -> bool {
    match hold {
        Held::Plan => matches!(event.step, Step::Plan(_) | Step::Bump(_)),
        Held::Request(member) => matches!(event.step, Step::Start(it, _) if it == member),
        Held::News(_) => false,
    }
}

fn explain(protocol: &Protocol, index: usize, step: Step, obstacle: Obstacle) -> String {
    let step = format!("step {}, {},", index + 1, protocol.label(step));
    match obstacle {
        Obstacle::Fault => format!(
            "{step} is about a proposal whose proposer has gone, which only the level of steps can hold"
        ),
        Obstacle::Overtakes(other) => format!(
            "{step} must come before {}, which only the level of steps can hold",
            protocol.label(other)
        ),
        Obstacle::TooFewToHold => format!(
            "{step} must come before a bump, which takes three members to hold: the lead may have to be moved"
        ),
        Obstacle::LosesQuorum => format!(
            "{step} leaves no majority serving, and a real cluster would stop there. More members may help"
        ),
    }
}
