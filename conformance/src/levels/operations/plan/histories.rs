//! Scenarios that meet as many situations as they can in few operations, the most telling first.

use fastrand::Rng;
use foldhash::HashSet;
use skewgate_model::{Protocol, State};

use super::history::History;
use super::operator;
use super::situations::{Key, Met};
use crate::levels::operations::event::Taken;
use crate::replay::ReplayContext;

/// A short scenario is quick to shrink. Each is two longer than the last, to reach what takes long.
pub(super) const FIRST_LENGTH: usize = 28;
/// How many ways are followed at once. It pays to search harder for what a slow target gets to.
const WIDTH_AT_FIRST: usize = 64;
const WIDTH_LATER: usize = 24;
const FIRST_SCENARIOS: usize = 6;
const DRAWS_OF_AN_INTENT: usize = 2;

/// The beginning of a scenario.
#[derive(Clone)]
struct Way {
    taken: Vec<Taken>,
    state: State,
    history: History,
    /// By this, and by the scenarios before it.
    met: Met,
    worth: f32,
}

/// Scenarios of at least `operations` in all, unless there is too little to do.
pub(super) fn plan(context: &ReplayContext, operations: usize, mut random: Rng) -> Vec<Vec<Taken>> {
    let (mut scenarios, mut met) = (Vec::<Vec<Taken>>::new(), Met::default());
    while scenarios.iter().map(Vec::len).sum::<usize>() < operations {
        let width = if scenarios.len() < FIRST_SCENARIOS {
            WIDTH_AT_FIRST
        } else {
            WIDTH_LATER
        };
        let mut ways = vec![Way {
            taken: Vec::new(),
            state: context.protocol.initial_state(),
            history: History::default(),
            met,
            worth: 0.0,
        }];
        for _ in 0..FIRST_LENGTH + 2 * scenarios.len() {
            let longer = best_extensions(context, &ways, width, &mut random);
            if longer.is_empty() || context.budget.spent().is_some() {
                break;
            }
            ways = longer;
        }
        let best = ways.swap_remove(0);
        if best.taken.is_empty() {
            break;
        }
        met = best.met;
        scenarios.push(best.taken);
    }
    scenarios
}

/// One round of a beam search. The best comes first.
fn best_extensions(
    context: &ReplayContext,
    ways: &[Way],
    width: usize,
    random: &mut Rng,
) -> Vec<Way> {
    let (protocol, mut keys) = (context.protocol, Vec::<Key>::new());
    let mut candidates = Vec::new();
    for way in ways {
        for mut steps in operator::options(protocol, &way.state, &way.history) {
            for _ in 0..DRAWS_OF_AN_INTENT {
                if let Some(taken) = operator::draw(context, &way.state, &mut steps, random) {
                    way.history.situations(protocol, &taken, &mut keys);
                    candidates.push((way.worth + way.met.worth_of(&mut keys), way, taken));
                }
            }
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut phases = HashSet::default();
    candidates.retain(|(_, _, taken)| phases.insert(phase(protocol, &taken.after)));
    let extend = |(worth, way, taken): (f32, &Way, Taken)| {
        let mut way = way.clone();
        way.history.situations(protocol, &taken, &mut keys);
        way.met.add(&keys);
        way.history.add(protocol, &taken);
        way.taken.push(taken);
        Way {
            state: taken.after,
            worth,
            ..way
        }
    };
    candidates.into_iter().take(width).map(extend).collect()
}

/// How far an upgrade has got. Only one way is kept for each, so that some get to its end, though
/// the operations that lead there may meet nothing new.
fn phase(protocol: &Protocol, state: &State) -> impl std::hash::Hash + Eq + use<> {
    let version = state.cluster_version();
    let behind = state
        .retained()
        .filter(|it| protocol.series_between(version, it.1.release) <= 0);
    (
        protocol.series_between(protocol.initial_state().cluster_version(), version),
        behind.count().min(3),
        state.retained().count(),
        state.serving().count(),
    )
}
