//! The mildest runs, and what a profile says of its own violations.

use std::collections::{HashSet, VecDeque};

use skewgate_model::{
    CheckOptions, CheckReport, Mishap, Profile, Property, Protocol, Spec, State, Step, Verdict,
    check,
};

use crate::common::{example_specs, role_specs};

fn mildly(spec: &Spec) -> CheckReport {
    let mut options = CheckOptions::default();
    options.mildest = true;
    check(spec, &options)
}

/// A reading of its own, which knows a rollback only by the record.
fn has(protocol: &Protocol, (before, step, after): (&State, Step, &State), mishap: Mishap) -> bool {
    let record = |member| before.retained().find(|it| it.0 == member);
    let serves = |&it: &_| after.running(it).is_some() && !protocol.is_cut_off(after, it);
    match (mishap, step) {
        (Mishap::QuorumLoss, _) => {
            (1..).contains(&after.voters().count())
                && 2 * after.voters().filter(serves).count() <= after.voters().count()
        }
        (Mishap::Join, Step::Start(member, _)) => record(member).is_none(),
        (Mishap::Rollback, Step::Start(member, it)) => {
            record(member).is_some_and(|was| it.release < was.1.release)
        }
        (Mishap::Expel, Step::Expel(_))
        | (Mishap::LateRequest, Step::CommitLate(_))
        | (Mishap::LeaderChange, Step::LeaderChange) => true,
        _ => false,
    }
}

/// With no reduction. It gives up, and says no, past some states.
fn can_break(protocol: &Protocol, property: Property, without: &[Mishap]) -> bool {
    let (mut seen, mut queue) = (HashSet::new(), VecDeque::from([protocol.initial_state()]));
    while let Some(before) = queue.pop_front().filter(|_| seen.len() < 50_000) {
        if protocol.violates(&before, property) {
            return true;
        }
        for step in protocol.enabled_steps(&before) {
            let after = protocol.step(&before, step).unwrap().state;
            let is_mild = without
                .iter()
                .all(|&it| !has(protocol, (&before, step, &after), it));
            queue.extend((is_mild && seen.insert(after)).then_some(after));
        }
    }
    false
}

#[test]
fn a_run_lacks_what_it_avoids_and_no_run_lacks_what_it_needs_too() {
    let mut needs = 0;
    for path in [example_specs(), role_specs()].concat() {
        let spec = Spec::load(&path, None).unwrap();
        let is_plain = spec.to_toml().contains("disk-upgrade = \"never\"");
        let report = mildly(&spec);
        for result in report
            .properties
            .iter()
            .filter(|it| it.verdict == Verdict::Violated)
        {
            let (protocol, mildest) = (&report.protocol, result.mildest.as_ref().unwrap());
            let place = format!("{} in {}", result.property, path.display());
            for event in mildest.run.events() {
                let edge = (&event.before, event.step, &event.after);
                assert!(
                    !mildest.avoids.iter().any(|&it| has(protocol, edge, it)),
                    "{place}"
                );
            }
            if result.property.is_liveness() {
                // Reading a trace checks that its loop or its stall is one.
                let text = skewgate_model::Trace::encode(protocol, &mildest.run, "");
                assert!(
                    skewgate_model::Trace::decode(&text)
                        .unwrap()
                        .run
                        .loop_start()
                        .is_some()
                );
                continue;
            }
            assert!(
                protocol.violates(mildest.run.last_state(), result.property),
                "{place}"
            );
            let has_late = mildest.needs.contains(&Mishap::LateRequest);
            for &needed in mildest
                .needs
                .iter()
                .filter(|&&it| it != Mishap::Rollback || (is_plain && !has_late))
            {
                let without = [&mildest.avoids[..], &[needed]].concat();
                assert!(
                    !can_break(protocol, result.property, &without),
                    "{needed}, {place}"
                );
                needs += 1;
            }
        }
    }
    assert!(needs > 20);
}

#[test]
fn the_races_of_three_systems_need_only_a_rollback() {
    for profile in [Profile::Picodata24, Profile::Pd, Profile::Etcd36] {
        let report = mildly(&profile.spec());
        let mildest = report.properties[0].mildest.as_ref().unwrap();
        assert_eq!(mildest.needs, [Mishap::Rollback]);
        assert!(mildest.avoids.contains(&Mishap::Expel));
        assert!(can_break(
            &report.protocol,
            Property::InsideWindow,
            &mildest.avoids
        ));
    }
}

#[test]
fn a_profile_has_a_finding_for_each_of_its_violations_and_for_nothing_else() {
    for profile in Profile::ALL {
        let report = check(&profile.spec(), &CheckOptions::default());
        for result in &report.properties {
            let is_violated = result.verdict == Verdict::Violated;
            assert_eq!(
                result.finding.is_some(),
                is_violated,
                "{} in {profile}",
                result.property
            );
            assert_eq!(result.is_unexpected(), is_violated && !result.is_excused);
        }
    }
}

#[test]
fn an_excuse_lasts_only_while_the_design_is_the_profiles_and_nothing_is_expected() {
    for (more, is_excused) in [
        ("", true),
        ("cluster.members = 2\nenvironment.expels = false", true),
        ("expect.bumps-despite-churn = 'holds'", false),
        ("protocol.bump-guard = 'revision'", false),
        ("environment.leader-changes = true", false),
        ("workers.members = 1", false),
    ] {
        let spec: Spec = format!("profile = 'rabbitmq'\n{more}").parse().unwrap();
        assert_eq!(
            spec.excuses(Property::BumpsDespiteChurn),
            is_excused,
            "{more}"
        );
    }
}
