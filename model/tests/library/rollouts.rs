//! Rollouts: their verdicts, their stories, and how they are read.

use std::collections::BTreeSet;

use fastrand::Rng;
use skewgate_model::{
    Budget, CheckOptions, CheckReport, Graph, Profile, Property, Rollout, Spec, Story, Trace,
    Verdict, check, check_every_size,
};
use stateright::{Checker, Model};

use crate::common::{checked, rollout_specs};

const TWO_RELEASES: &str = "[cluster]\nreleases = ['1.0.0', '1.1.0']\n";

fn example(name: &str) -> CheckReport {
    let path = rollout_specs()
        .into_iter()
        .find(|it| it.ends_with(format!("{name}.toml")));
    check(
        &Spec::load(&path.unwrap(), None).unwrap(),
        &CheckOptions::default(),
    )
}

fn conclusion(report: &CheckReport, property: Property) -> String {
    let result = report
        .properties
        .iter()
        .find(|it| it.property == property)
        .unwrap();
    Story::new(&report.protocol, result.story().unwrap(), Some(property))
        .conclusion
        .unwrap()
}

#[test]
fn each_example_has_its_verdicts_and_each_counterexample_is_saved_whole() {
    for path in rollout_specs() {
        let report = check(&Spec::load(&path, None).unwrap(), &CheckOptions::default());
        assert!(
            report
                .properties
                .iter()
                .any(|it| it.property == Property::RolloutFinishes)
        );
        for result in &report.properties {
            assert_eq!(
                result.verdict,
                result.expected,
                "{} in {}",
                result.property,
                path.display()
            );
            if let Some(run) = &result.counterexample {
                assert_ne!(conclusion(&report, result.property), "");
                let saved = Trace::decode(&Trace::encode(&report.protocol, run, "")).unwrap();
                assert_eq!(
                    (&saved.run, saved.protocol.spec()),
                    (run, report.protocol.spec())
                );
            }
        }
    }
}

#[test]
fn a_story_ends_in_the_runbooks_words() {
    use Property::{KeepsQuorum, RolloutFinishes};
    for (name, property, words) in [
        (
            "ready-when-the-port-opens",
            KeepsQuorum,
            "Step 1 (roll to 1.1.0) stops i2 while i1 is still starting, so 1 of 3 voters serves.",
        ),
        (
            "a-lost-member-holds-the-version",
            RolloutFinishes,
            "step 2 (wait 1.1.0), and waits for 1.1.0 for ever, because i5 is lost and still recorded at 1.0.0.",
        ),
        (
            "a-patch-under-a-forgotten-pin",
            RolloutFinishes,
            "the pin holds the version at 1.0.0",
        ),
        (
            "never-finalized",
            RolloutFinishes,
            "its 1.2.0 is refused (too-new)",
        ),
        (
            "rollback-without-a-hold",
            RolloutFinishes,
            "on-abort step 1 (roll to 1.0.0)",
        ),
        (
            "rollback-meets-a-rewritten-disk",
            RolloutFinishes,
            "its disk is in the format of 1.1",
        ),
    ] {
        let told = conclusion(&example(name), property);
        assert!(told.contains(words), "{name}: {told}");
    }
}

#[test]
fn the_report_gives_the_fewest_that_serve() {
    let fewest = |name| {
        let all = example(name).rollout.unwrap().fewest_serving;
        Vec::from_iter(all.iter().map(|it| (it.without_crashes, it.with_crashes)))
    };
    assert_eq!(fewest("one-at-a-time"), [(2, 1)]);
    assert_eq!(fewest("two-at-a-time-of-five"), [(3, 2)]);
    assert_eq!(fewest("roles-in-the-right-order"), [(2, 1), (1, 0)]);
}

fn any_rollout(random: &mut Rng) -> Option<Spec> {
    let profile = random.choice(Profile::ALL)?.spec();
    let protocol = skewgate_model::Protocol::new(&profile);
    let releases = Vec::from_iter(
        protocol
            .releases()
            .take(3)
            .map(|it| protocol.version(it).to_string()),
    );
    let mut steps = |most| {
        let count = random.usize(..=most);
        let step = |_| {
            let verb = random
                .choice([
                    "roll to",
                    "roll to",
                    "roll voters to",
                    "replace with",
                    "wait",
                    "bump",
                    "pin",
                    "unpin",
                    "expel lost",
                ])
                .unwrap();
            let bare = ["unpin", "expel lost"].contains(&verb);
            format!(
                "{verb} {}",
                if bare {
                    ""
                } else {
                    random.choice(&releases).unwrap()
                }
            )
        };
        Vec::from_iter((0..count).map(step))
    };
    let (steps, on_abort) = (steps(3), steps(1));
    let founders = profile.members() + profile.size_of(skewgate_model::Role::Worker).0;
    let founder = |_| {
        format!(
            "{}{}",
            releases[usize::from(random.u8(..4) == 0)],
            if random.u8(..8) == 0 { " lost" } else { "" }
        )
    };
    let from = Vec::from_iter((0..founders).map(founder));
    let text = format!(
        "profile = '{}'\n[rollout]\nsteps = {steps:?}\non-abort = {on_abort:?}\nfrom = {from:?}\ngate = '{}'\ncrashes = {}",
        Profile::ALL.iter().find(|it| it.spec() == profile)?,
        random.choice(["all-serving", "serving", "started", "none"])?,
        random.u8(..2),
    );
    text.parse().ok().filter(Spec::has_rollout)
}

/// Stateright's own search of the plain model gives safety. A search with no reduction gives the rest.
#[test]
fn the_reduced_search_agrees_with_stateright_on_random_rollouts() {
    let (mut random, mut seen) = (Rng::with_seed(33), BTreeSet::new());
    let is_small = |spec: &Spec| {
        let budget = Budget::default().with_max_states(15_000);
        Graph::explore(Rollout::new(spec).unwrap(), &budget, |_, _, _, _| {})
            .limit_hit()
            .is_none()
    };
    for spec in std::iter::repeat_with(|| any_rollout(&mut random))
        .flatten()
        .filter(is_small)
        .take(150)
    {
        let [reduced, plain] = [
            CheckOptions::default(),
            CheckOptions::default().without_reductions(),
        ]
        .map(|it| check(&spec, &it));
        let found = Rollout::new(&spec).unwrap().checker().spawn_bfs().join();
        for (result, other) in reduced.properties.iter().zip(&plain.properties) {
            let (property, place) = (
                result.property,
                format!("{} in\n{}", result.property, spec.to_toml()),
            );
            let length = |it: &skewgate_model::PropertyReport| {
                it.counterexample.as_ref().map(|it| it.events().len())
            };
            assert_eq!(
                (result.verdict, length(result)),
                (other.verdict, length(other)),
                "{place}"
            );
            if !property.is_liveness() {
                assert_eq!(
                    found.discovery(property.name()).is_some(),
                    result.verdict == Verdict::Violated,
                    "{place}"
                );
            }
            if let Some(run) = result.story() {
                assert!(
                    Story::new(&reduced.protocol, run, Some(property))
                        .conclusion
                        .is_some(),
                    "{place}"
                );
            }
            seen.insert((property, result.verdict));
        }
        assert_eq!(
            reduced.rollout.unwrap().fewest_serving,
            plain.rollout.unwrap().fewest_serving
        );
    }
    for property in [
        Property::InsideWindow,
        Property::KeepsQuorum,
        Property::RolloutFinishes,
    ] {
        assert!(
            [Verdict::Holds, Verdict::Violated]
                .iter()
                .all(|&it| seen.contains(&(property, it))),
            "{property}"
        );
    }
}

#[test]
fn a_search_that_is_cut_short_or_of_every_size_gives_no_pass() {
    let spec: Spec = format!("{TWO_RELEASES}[rollout]\nsteps = ['roll to 1.1.0']")
        .parse()
        .unwrap();
    let mut options = CheckOptions::default();
    assert!(
        check_every_size(&spec, &options)
            .properties
            .iter()
            .all(|it| it.verdict == Verdict::Incomplete)
    );
    options.budget = Budget::default().with_max_states(10);
    assert!(
        check(&spec, &options)
            .properties
            .iter()
            .all(|it| it.verdict == Verdict::Incomplete)
    );
}

#[test]
fn steps_are_read_in_any_letter_case_and_in_the_systems_own_words() {
    let spec = |steps: &str| {
        let design = "cluster = { numbering = 'listed', releases = ['Pacific', 'Reef Two'], called = 'monitor' }\nworkers.members = 1";
        format!("{design}\nrollout.steps = {steps}")
            .parse::<Spec>()
            .unwrap()
    };
    let plain = spec("['roll voters to Reef Two', 'wait Reef Two']");
    assert_eq!(
        spec("[' ROLL  Monitors To reef two', 'Wait REEF TWO']"),
        plain
    );
    assert_eq!(plain.to_toml().parse::<Spec>().unwrap(), plain);
}

#[test]
fn a_step_that_cannot_be_read_or_taken_is_refused_at_its_line_with_the_right_form() {
    for (keys, cause, help) in [
        (
            "steps = ['upgrade 1.1.0']",
            "is not a step",
            "`roll [ROLE] to BINARY`",
        ),
        (
            "steps = ['roll 1.1.0']",
            "is not a step",
            "\"roll to 1.1.0\"",
        ),
        (
            "steps = ['wait for 1.1.0']",
            "is not a step",
            "\"wait 1.1.0\"",
        ),
        (
            "steps = ['roll to 1.2.0']",
            "not one of the releases",
            "1.0.0 and 1.1.0",
        ),
        (
            "steps = ['roll to 1.0.0 flagged']",
            "does not offer the flag",
            "next-cluster-version-compatible",
        ),
        (
            "steps = ['roll workers to 1.1.0']",
            "there are no workers",
            "leave out the role",
        ),
        ("steps = ['unpin']", "has no pins", "pins = true"),
        (
            "steps = ['bump 1.1.0']",
            "moves by itself",
            "\"wait 1.1.0\"",
        ),
        (
            "on-abort = ['roll to 1.0.0']",
            "no rollout to give up",
            "`steps`",
        ),
        ("at-once = 0", "nobody could be taken", "1 or more"),
        (
            "at-once = 2\nsteps = ['replace with 1.1.0']",
            "one member at a time",
            "at-once = 1",
        ),
        ("from = ['1.0.0']", "gives 1 member", "one for each"),
    ] {
        let error = format!("{TWO_RELEASES}[rollout]\n{keys}")
            .parse::<Spec>()
            .unwrap_err();
        assert!(
            error.message().contains(cause) && error.help().contains(help),
            "{error}"
        );
        assert!(error.to_string().contains("\n4 | "), "{error}");
    }
}

#[test]
fn keys_without_steps_are_warned_of_and_a_first_pin_holds_the_version() {
    let idle = checked(&format!("{TWO_RELEASES}[rollout]\ngate = 'none'"));
    assert!(idle.warnings()[0].contains("has no `steps`"));
    let pinned = |steps| {
        checked(&format!(
            "{TWO_RELEASES}[environment]\npins = true\n[rollout]\npinned = '1.0.0'\nsteps = {steps}"
        ))
    };
    assert_eq!(
        pinned("['roll to 1.1.0', 'wait 1.1.0']").with_verdict(Verdict::Violated),
        [Property::RolloutFinishes]
    );
    assert_eq!(
        pinned("['roll to 1.1.0', 'unpin', 'wait 1.1.0']").with_verdict(Verdict::Violated),
        []
    );
}
