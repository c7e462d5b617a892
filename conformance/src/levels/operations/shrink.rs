//! Shrinks a script of operations until none can be dropped.
//!
//! Dropping alone leaves whatever sets the scene: an earlier upgrade, or a joiner where a founder
//! would do. So the scene is also moved.

use skewgate_model::{Member, Probe, Release, State, Step};

use super::rewrite::rewrite;
use crate::replay::shrink::Shrinker;
use crate::replay::{Halt, ReplayContext};

/// Each pair takes a new cluster.
const SHORT_ENOUGH_FOR_PAIRS: usize = 12;
const SHORT_ENOUGH_FOR_PAIRS_WITH_NO_WAIT: usize = 40;

pub(super) fn shrink(shrinker: &mut Shrinker) -> Result<(), Halt> {
    if shrinker.context().pace.quiet().is_zero() {
        return vary(shrinker, SHORT_ENOUGH_FOR_PAIRS_WITH_NO_WAIT);
    }
    shrinker.screening(|it| vary(it, SHORT_ENOUGH_FOR_PAIRS))?;
    while shrinker.drop_stretches()? {}
    Ok(())
}

fn vary(shrinker: &mut Shrinker, short_enough: usize) -> Result<(), Halt> {
    while adopt_any(shrinker, with_a_quicker_beginning)?
        || adopt_any(shrinker, with_only_the_succession)?
        || adopt_any(shrinker, without_a_member)?
        || shrinker.drop_stretches()?
        || adopt_any(shrinker, with_an_earlier_member)?
        || shrinker.drop_a_pair(short_enough)?
        || adopt_any(shrinker, with_a_plainer_start)?
    {}
    Ok(())
}

fn adopt_any(
    shrinker: &mut Shrinker,
    variations: fn(&ReplayContext, &[Step]) -> Vec<Vec<Step>>,
) -> Result<bool, Halt> {
    for script in variations(shrinker.context(), &shrinker.best().script) {
        if shrinker.adopt(script)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The state before each operation.
fn states(context: &ReplayContext, script: &[Step]) -> Vec<State> {
    let mut steps = script.iter();
    let next = |state: &State| context.driver.next_state(context, state, *steps.next()?);
    let all = std::iter::successors(Some(context.protocol.initial_state()), next);
    all.take(script.len()).collect()
}

/// Each ending of the script, after the quickest way to a state like the one that it begins in.
fn with_a_quicker_beginning(context: &ReplayContext, script: &[Step]) -> Vec<Vec<Step>> {
    let (protocol, states) = (context.protocol, states(context, script));
    let first = protocol.initial_state();
    let from = |at: usize| {
        let (state, ending) = (&states[at], &script[at..]);
        // The members by seniority, and then the slots that the ending has no use for.
        let joined = |it| {
            states[..at]
                .iter()
                .rposition(|earlier| !earlier.is_retained(it))
        };
        let mut order: Vec<Member> = state.members().collect();
        order.sort_by_key(|&it| match state.is_retained(it) {
            true => (0, joined(it)),
            false => (1 + usize::from(named_in(ending).contains(&it)), None),
        });
        let member = |it| {
            state
                .members()
                .nth(order.iter().position(|&own| own == it)?)
        };
        // The cluster version becomes the first, and the rest keep their distance from it.
        let release = |it: Release| {
            let ahead = protocol.series_between(state.cluster_version(), it);
            let is_as_far =
                |&own: &Release| protocol.series_between(first.cluster_version(), own) == ahead;
            let mut of_series = protocol.releases().filter(is_as_far);
            let lowest = of_series.next()?;
            let is_later_patch = ahead == 0 && it > state.cluster_version();
            Some(
                of_series
                    .next()
                    .filter(|_| is_later_patch)
                    .unwrap_or(lowest),
            )
        };
        let beginning = quickest_way(state, order.split_at(first.retained().count()));
        rewrite(context, &[&beginning, ending].concat(), member, release)
    };
    let mut scripts: Vec<_> = (1..states.len())
        .map(from)
        .filter(|it| it.len() < script.len())
        .collect();
    scripts.sort_by_key(Vec::len);
    scripts
}

/// From a new cluster of `founders` at the cluster version of `state`.
fn quickest_way(state: &State, (founders, others): (&[Member], &[Member])) -> Vec<Step> {
    let binary = |member: Member| state.retained().find(|it| it.0 == member).map(|it| it.1);
    let mut way = Vec::from_iter(state.pin().map(Step::Pin));
    way.extend(
        others
            .iter()
            .filter_map(|&it| Some(Step::Start(it, binary(it)?))),
    );
    for &founder in founders {
        match binary(founder) {
            Some(it) if it.release == state.cluster_version() && !it.flagged => {}
            Some(it) => way.extend([Step::Stop(founder), Step::Start(founder, it)]),
            None => way.push(Step::Expel(founder)),
        }
    }
    way.extend(
        state
            .retained()
            .filter(|it| state.is_down(it.0))
            .map(|it| Step::Stop(it.0)),
    );
    way
}

fn named_in(script: &[Step]) -> Vec<Member> {
    let mut members: Vec<_> = script.iter().filter_map(|it| it.member()).collect();
    members.sort();
    members.dedup();
    members
}

/// A predecessor's fault needs a successor, and seldom any other member or an upgrade.
fn with_only_the_succession(context: &ReplayContext, script: &[Step]) -> Vec<Vec<Step>> {
    let Some(Step::Probe(Probe::StartPredecessor(..))) = script.last() else {
        return Vec::new();
    };
    let succession = |(member, binary)| {
        let steps = [
            Step::Stop(member),
            Step::Expel(member),
            Step::Forget(member),
            Step::Start(member, binary),
            Step::Probe(Probe::StartPredecessor(member, binary)),
        ];
        rewrite(context, &steps, Some, Some)
    };
    let founder = context.protocol.initial_state().retained().last();
    Vec::from_iter(founder.map(succession).filter(|it| it.len() < script.len()))
}

fn without_a_member(context: &ReplayContext, script: &[Step]) -> Vec<Vec<Step>> {
    let without = |gone| rewrite(context, script, |it| (it != gone).then_some(it), Some);
    named_in(script).into_iter().rev().map(without).collect()
}

/// One member's part is given to one with an earlier name, in place of that one's own.
fn with_an_earlier_member(context: &ReplayContext, script: &[Step]) -> Vec<Vec<Step>> {
    let first = context.protocol.initial_state();
    let founders = first.retained().count();
    let joiners = named_in(script)
        .into_iter()
        .filter(|it| it.index() >= founders);
    let pairs =
        joiners.flat_map(|from| first.members().take(from.index()).map(move |to| (from, to)));
    let recast = |(from, to): (Member, Member)| {
        // A founder has to stop before it can take a joiner's first start.
        let mut script: Vec<_> = script
            .iter()
            .copied()
            .filter(|it| it.member() != Some(to))
            .collect();
        let entry = script.iter().position(|it| it.member() == Some(from))?;
        script.insert(entry, Step::Stop(to));
        Some(rewrite(
            context,
            &script,
            |it| Some(if it == from { to } else { it }),
            Some,
        ))
    };
    pairs
        .filter_map(recast)
        .filter(|it| it.len() <= script.len())
        .collect()
}

/// One start loses its flag.
fn with_a_plainer_start(context: &ReplayContext, script: &[Step]) -> Vec<Vec<Step>> {
    let unflagged = |(at, step): (usize, &Step)| {
        let mut binary = step.binary().filter(|it| it.flagged)?;
        binary.flagged = false;
        let mut script = script.to_vec();
        script[at] = Step::Start(step.member()?, binary);
        Some(rewrite(context, &script, Some, Some))
    };
    script.iter().enumerate().filter_map(unflagged).collect()
}
