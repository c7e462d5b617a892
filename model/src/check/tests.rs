//! The reduced search against one of the plain protocol, which shares none of its shortcuts.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;

use super::proofs::{Claim, Proofs};
use super::*;
use crate::base::property::Verdict;
use crate::property::liveness::VersionMoves;
use crate::protocol::State;
use crate::reduce::{Edge, LooserDesign};
use crate::run::Run;
use crate::search::fair_cycle::{self, Finding};
use crate::search::graph::Graph;
use crate::spec::Profile;
use crate::testing::{any_spec, any_spec_within, drawn, is_within, led_by, random_runs, seeded};

/// A verdict, and for safety or a stall the length of a shortest run.
fn plain_verdict(graph: &Graph<Protocol>, property: Property) -> (Verdict, Option<usize>) {
    let protocol = graph.model();
    let mut states = (0..).zip(graph.states());
    if let Some((id, _)) = states.find(|(_, it)| protocol.violates(it, property)) {
        return (Verdict::Violated, Some(graph.path_to(id).len()));
    }
    let wait = VersionMoves { protocol, property };
    match fair_cycle::search(graph, &wait, &Budget::default()) {
        Finding::Violated(lasso) => (
            Verdict::Violated,
            lasso.cycle.is_empty().then_some(lasso.stem.len()),
        ),
        Finding::Holds { waiting_states: 0 }
            if property.is_liveness() && property.applies_to(protocol.spec()) =>
        {
            (Verdict::Untested, None)
        }
        Finding::Holds { .. } => (Verdict::Holds, None),
        Finding::Incomplete => unreachable!("there is no limit"),
    }
}

fn reduced(spec: &Spec, symmetry: bool, folding: bool) -> Reduced {
    let space = StateSpace::smallest(Protocol::new(spec), symmetry);
    Reduced { space, folding }
}

type PlainVerdicts = [(Verdict, Option<usize>)];

fn assert_same_verdicts(report: &CheckReport, verdicts: &PlainVerdicts, place: &str) {
    for (result, verdict) in report.properties.iter().zip(verdicts) {
        let run = result.counterexample.as_ref();
        let length = run
            .filter(|_| result.ends_in_fault())
            .map(|it| it.events().len());
        assert_eq!(
            (result.verdict, length),
            *verdict,
            "{} with {place}",
            result.property
        );
        if let Some((run, start)) = run.zip(run.and_then(Run::loop_start)) {
            let cycle = &run.events()[start..];
            assert!((report.protocol).never_moves_on(run.last_state(), cycle, result.property));
        }
    }
}

/// A real counterexample would hide a false proof, so the looser designs are also asked alone.
/// Gives those that proved something.
fn assert_proofs_are_true(
    spec: &Spec,
    verdicts: &PlainVerdicts,
    shown: &BTreeSet<Witness>,
) -> Vec<(LooserDesign, bool)> {
    const MOST_STATES: usize = 10_000;
    let (options, place) = (CheckOptions::default(), spec.to_toml());
    let (mut proofs, mut provers) = (Proofs::new(spec, &options), Vec::new());
    for (property, &(verdict, length)) in spec.properties().zip(verdicts) {
        let claims = [Claim::Holds(property), Claim::NeverStalls(property)];
        proofs.pursue(&claims[..1], MOST_STATES, || false);
        if let Some(proof) = proofs.of(claims[0]) {
            assert_ne!(verdict, Verdict::Violated, "{property} in {place}");
            let is_tested = property.is_liveness() && property.applies_to(spec);
            assert!(
                !(is_tested && proof.is_vacuous) || verdict == Verdict::Untested,
                "{property} in {place}"
            );
            provers.extend(proof.design.map(|it| (it, property.is_liveness())));
        }
        assert!(
            proofs.of(claims[1]).is_none() || length.is_none(),
            "{property} in {place}"
        );
    }
    assert!(
        !proofs.ruled_out.iter().any(|it| shown.contains(it)),
        "{place}"
    );
    provers
}

/// Gives the looser designs that proved something, and whether that was liveness.
fn assert_agrees_with_the_plain_search(
    spec: &Spec,
    reductions: &[(bool, bool)],
) -> Vec<(LooserDesign, bool)> {
    let (protocol, mut shown, mut fired) = (Protocol::new(spec), BTreeSet::new(), BTreeSet::new());
    let plain = Graph::explore(
        protocol.clone(),
        &Budget::default(),
        |_, from, &step, &to| {
            let refusal = protocol.step(from, step).unwrap().refusal;
            let edge = Edge { step, refusal, to };
            shown.extend(
                Witness::ALL
                    .iter()
                    .filter(|it| it.is_shown_by(&protocol, from, &edge)),
            );
            fired.insert(step.name());
        },
    );
    let verdicts = Vec::from_iter(spec.properties().map(|it| plain_verdict(&plain, it)));
    for &(symmetry, folding) in reductions {
        let report = check(
            spec,
            &CheckOptions {
                symmetry,
                folding,
                first_states: usize::MAX,
                ..CheckOptions::default()
            },
        );
        let place = format!("symmetry {symmetry}, folding {folding}\n{}", spec.to_toml());
        assert_same_verdicts(&report, &verdicts, &place);

        let model = reduced(spec, symmetry, folding);
        let expected =
            HashSet::<State>::from_iter(plain.states().iter().map(|it| model.representative(*it)));
        let searched = Graph::explore(model, &Budget::default(), |_, _, _, _| {});
        let searched = HashSet::from_iter(searched.states().iter().copied());
        assert!(searched.is_subset(&expected), "{place}");
        // A member that a fall has just left with a version to learn needs a step of its own to be
        // down, and that step clears the mark of the fall.
        let has_fallen = searched.iter().any(|it| it.lowered_unasked);
        for mut missed in expected.difference(&searched).copied() {
            assert!(
                std::mem::take(&mut missed.lowered_unasked) && has_fallen,
                "{place}"
            );
            assert!(searched.contains(&missed), "{place}");
        }
        if !report.is_exhaustive {
            // It stops once every property is violated, and has then seen only part.
            assert_eq!(report.with_verdict(Verdict::Violated).len(), verdicts.len());
            continue;
        }
        assert_eq!(report.states, searched.len(), "{place}");

        let witnesses = report.witnesses.iter().filter(|it| it.1.is_some());
        assert_eq!(shown, witnesses.map(|it| it.0).collect(), "{place}");
        let steps = report.steps_fired.iter().filter(|it| it.1 > 0);
        assert_eq!(fired, steps.map(|it| it.0).collect(), "{place}");
    }

    let in_haste = CheckOptions {
        first_states: 1,
        ..CheckOptions::default()
    };
    assert_same_verdicts(&check(spec, &in_haste), &verdicts, &spec.to_toml());
    assert_proofs_are_true(spec, &verdicts, &shown)
}

/// Also that each looser design had its part in that.
fn assert_all_agree(specs: impl Iterator<Item = Spec>) {
    let (mut random, mut provers) = (fastrand::Rng::with_seed(0), BTreeSet::new());
    for spec in specs {
        let other = (random.bool(), random.bool());
        provers.extend(assert_agrees_with_the_plain_search(
            &spec,
            &[(true, true), other],
        ));
    }
    for &design in LooserDesign::ALL {
        assert!(
            provers.contains(&(design, false)),
            "{design} proved no safety"
        );
    }
    assert!(
        provers.contains(&(LooserDesign::NoChecks, true)),
        "no liveness was proved"
    );
}

fn of_three_members(most_states: usize) -> impl Iterator<Item = Spec> {
    let resized = drawn(any_spec()).map(|it| led_by(&it, 3, it.spares.min(1)));
    resized.filter(move |it| is_within(it, most_states))
}

#[test]
fn each_profile_agrees_with_the_plain_search() {
    for profile in Profile::ALL {
        let spec = profile.spec();
        let spec = led_by(&spec, 1, usize::from(spec.roles().count() == 1));
        assert_agrees_with_the_plain_search(
            &spec,
            &[(true, true), (true, false), (false, true), (false, false)],
        );
    }
}

#[test]
fn any_spec_agrees_with_the_plain_search() {
    assert_all_agree(drawn(any_spec_within(30_000)).take(200));
}

#[test]
fn three_members_agree_with_the_plain_search() {
    assert_all_agree(of_three_members(50_000).take(60));
}

#[test]
#[ignore = "is long: .ci/long runs it"]
fn larger_specs_agree_with_the_plain_search() {
    assert_all_agree(
        drawn(any_spec_within(300_000))
            .take(600)
            .chain(of_three_members(1_000_000).take(200)),
    );
}

proptest! {
    #![proptest_config(seeded(60))]

    /// For clusters too large to search plainly: wherever a real step leads, the folded model gets
    /// there too, from where the step was taken.
    #[test]
    fn folding_follows_each_real_step_of_a_larger_cluster(spec in any_spec()) {
        let model = reduced(&led_by(&spec, 3, 1), true, true);
        for run in random_runs(model.protocol(), 2) {
            let mut so_far = Run::new(model.protocol());
            for event in run.events() {
                let from_here = Reduced { space: model.space.after(so_far.clone()), folding: true };
                let budget = Budget::default().with_max_states(200_000);
                let mut wanted = model.representative(event.after);
                // As in the plain search's test, the mark of a fall may come a step earlier.
                let falls = std::mem::take(&mut wanted.lowered_unasked);
                let mut graph = Graph::begin(from_here, &budget);
                let has_fallen = |states: &[State]| states.iter().any(|it| it.lowered_unasked);
                while graph.id_of(&wanted).is_none() || (falls && !has_fallen(graph.states())) {
                    prop_assert!(graph.grow(&budget, |_, _, _, _| {}), "{:?}", event);
                }
                prop_assert!(so_far.take(model.protocol(), event.step));
            }
        }
    }
}
