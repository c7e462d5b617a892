//! Generators for unit tests, drawn from the one table of keys.

#[path = "../tests/common/mod.rs"]
mod common;

pub(crate) use common::*;
use fastrand::Rng;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::base::budget::Budget;
use crate::protocol::Protocol;
use crate::run::Run;
use crate::search::graph::Graph;
use crate::spec::value::Value;
use crate::spec::{KEYS, Key, Profile, Spec};

/// A value for `key` as it is typed into a form, which may conflict with the rest of `spec`.
pub(crate) fn any_value(key: &Key, spec: &Spec, random: &mut Rng) -> String {
    const RELEASES: [&str; 8] = [
        "1.0, 1.1",
        "1.0.1, 1.0.2",
        "1.9, 2.0",
        "1.0, 1.1, 1.2",
        "1.0, 1.2",
        "1.0, 1.1.0, 1.1.1, 1.2",
        "1.9, 2.0, 2.1",
        "1.0, 1.1, 1.3",
    ];
    let mut series: Vec<_> = spec.releases.iter().map(|it| it.series()).collect();
    series.dedup();
    let mut some = |items: Vec<String>, one_in: u8| {
        let kept = items.into_iter().filter(|_| random.u8(..one_in) == 0);
        Vec::from_iter(kept).join(", ")
    };
    match (key.value)(spec) {
        Value::Series(_) => some(series.iter().map(|&it| spec.series_name(it)).collect(), 4),
        Value::Bridges(_) => {
            let later = |from| series.iter().filter(move |to| from < *to);
            let pairs = series
                .iter()
                .flat_map(|from| later(from).map(move |to| (from, to)));
            let gaps = pairs.filter(|(from, to)| from.next_minor() != Some(**to));
            let named = gaps.map(|(&from, &to)| [from, to].map(|it| spec.series_name(it)));
            some(named.map(|it| it.join(" to ")).collect(), 2)
        }
        Value::Events(_, events) => match some(events, 2) {
            _ if random.u8(..3) > 0 => "always".to_owned(),
            listed => listed,
        },
        Value::Names(_) => random
            .choice(["", "", "db-1", r#"["a, b", "<c>"]"#])
            .unwrap()
            .to_owned(),
        Value::Text(_) => random
            .choice(["", "", "", "data <node>"])
            .unwrap()
            .to_owned(),
        Value::Lines(_) => String::new(),
        Value::Count(_) => random.u8(0..=2).to_string(),
        Value::Switch(_) => random.bool().to_string(),
        Value::Choice(_, options) => random.choice(options).unwrap(),
        Value::Releases(_) => random.choice(RELEASES).unwrap().to_owned(),
        Value::Release(..) if random.bool() => String::new(),
        Value::Release(..) => random.choice(&spec.releases).unwrap().to_string(),
    }
}

/// Any value of every key. Only its random runs are sure to be quick.
pub(crate) fn any_spec() -> impl Strategy<Value = Spec> {
    any::<u64>().no_shrink().prop_map(|seed| {
        let mut random = Rng::with_seed(seed);
        // Most real designs depart from the reference in a few keys, and a fault may need the rest.
        let kept_in_four = random.u8(..3);
        let (has_workers, has_voters) = (random.u8(..3) == 0, random.u8(..4) > 0);
        let spec = KEYS.iter().fold(Profile::Reference.spec(), |spec, key| {
            if (key.is_of_design() && random.u8(..4) < kept_in_four)
                || (key.section == "workers" && !has_workers)
                || key.is_of_rollout()
            {
                return spec;
            }
            let mut draw = || spec.with(key.name, &any_value(key, &spec, &mut random));
            std::iter::repeat_with(&mut draw)
                .find_map(Result::ok)
                .unwrap()
        });
        let without_voters = spec.clone().resized(0, 0).ok();
        without_voters.filter(|_| !has_voters).unwrap_or(spec)
    })
}

/// Seeded values of `strategy`, without end.
pub(crate) fn drawn<S: Strategy>(strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::new(seeded(0));
    std::iter::repeat_with(move || strategy.new_tree(&mut runner).unwrap().current())
}

/// Whether `spec` has at most `most` states before any reduction, and is not trivial.
pub(crate) fn is_within(spec: &Spec, most: usize) -> bool {
    let budget = Budget::default().with_max_states(most);
    let graph = Graph::explore(Protocol::new(spec), &budget, |_, _, _, _| {});
    graph.limit_hit().is_none() && graph.states().len() > 100
}

pub(crate) fn any_spec_within(most: usize) -> impl Strategy<Value = Spec> {
    any_spec().prop_filter("too many states", move |spec| is_within(spec, most))
}

/// Any spec that is quick to search with a few more members too.
pub(crate) fn any_small_spec() -> impl Strategy<Value = Spec> {
    let two_slots = any_spec()
        .prop_map(|spec| spec.with_sizes(|_| (1, usize::from(spec.roles().count() == 1))));
    two_slots.prop_filter("too many states", |spec| is_within(spec, 2_000))
}

/// `count` seeded runs of random steps.
pub(crate) fn random_runs(protocol: &Protocol, count: u64) -> impl Iterator<Item = Run> {
    const STEPS: usize = 200;
    (0..count).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let mut run = Run::new(protocol);
        for _ in 0..STEPS {
            let steps: Vec<_> = protocol.enabled_steps(run.last_state()).collect();
            // Each kind of step is as likely as another, or starts would crowd out the governor.
            let kinds: Vec<_> = steps.chunk_by(|a, b| a.name() == b.name()).collect();
            let kind = random.choice(kinds).unwrap();
            assert!(run.take(protocol, *random.choice(kind).unwrap()));
        }
        run
    })
}
