//! How the suite waits for a target that settles in its own time.

use std::collections::BTreeMap;
use std::time::Duration;

use skewgate::{
    Answer, Boot, Declaration, DivergenceKind, Level, Observation, Options, Process, Report, Start,
    Target, TargetError, Version, conform_target, conform_target_trace,
};
use skewgate_model::{Trace, Witness};

/// Its time is counted in looks, so that no test depends on the machine's speed.
struct Slow {
    /// The version to show, given the members' versions and the looks since the last operation.
    shows: fn(&[&Version], usize) -> Version,
    quiet: Duration,
    members: BTreeMap<String, (Version, Process)>,
    looks: usize,
}

impl Target for Slow {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        Ok(Declaration::new("slow", Level::Operations)
            .quiet_for(self.quiet)
            .patient_for(Duration::from_secs(20)))
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        let member = |name: &String| (name.clone(), (boot.version.clone(), Process::Running));
        self.members = boot.members.iter().map(member).collect();
        Ok(())
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        let lowest = self.members.values().map(|(version, _)| version).min();
        if Some(&start.binary.version) < lowest {
            return Ok(Answer::Refused("old".into()));
        }
        let process = (start.binary.version.clone(), Process::Running);
        self.members.insert(start.member.into(), process);
        self.looks = 0;
        Ok(Answer::NotRefused)
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        self.members.get_mut(member).unwrap().1 = Process::Down;
        Ok(())
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        self.looks += 1;
        let mut versions: Vec<_> = self.members.values().map(|(version, _)| version).collect();
        versions.sort();
        let mut seen = Observation::default();
        seen.cluster_version = Some((self.shows)(&versions, self.looks));
        for (name, (_, process)) in &self.members {
            seen.member(name).process = *process;
        }
        Ok(seen)
    }
}

fn slow(shows: fn(&[&Version], usize) -> Version) -> Slow {
    Slow {
        shows,
        quiet: Duration::from_millis(5),
        members: BTreeMap::new(),
        looks: 0,
    }
}

fn test(shows: fn(&[&Version], usize) -> Version) -> Report {
    let spec = "[cluster]\nspares = 0\nreleases = ['1.0', '1.1']\n[environment]\nexpels = false";
    conform_target(&spec.parse().unwrap(), &Options::default(), || slow(shows)).unwrap()
}

#[test]
fn a_bump_that_comes_after_the_quiet_period_is_waited_for_and_warned_of() {
    let late = |versions: &[&Version], looks| match looks {
        0..10 => "1.0".parse().unwrap(),
        _ => versions[0].clone(),
    };
    let report = test(late);
    assert!(report.conforms() && report.covers_all(), "{report}");
    crate::assert_says(&report.to_string(), "declare a longer quiet period");
    assert_eq!(test(|versions, _| versions[0].clone()).warnings, [""; 0]);

    let mut verdicts = skewgate_model::check(report.protocol.spec(), &Default::default());
    let bump = verdicts
        .witnesses
        .drain(..)
        .find(|it| it.0 == Witness::Bump);
    let text = Trace::encode(&report.protocol, &bump.unwrap().1.unwrap(), "");
    let trace = Trace::decode(&text).unwrap();
    let one = conform_target_trace(&trace, &Options::default(), || slow(late)).unwrap();
    assert_eq!((one.conforms(), one.warnings.len()), (true, 1), "{one}");
}

#[test]
fn a_wrong_bump_is_caught_though_it_comes_late_and_is_taken_back() {
    let report = test(|versions, looks| versions[if looks == 2 { 2 } else { 0 }].clone());
    let kinds: Vec<_> = report.divergences.iter().map(|it| it.kind).collect();
    assert_eq!(kinds, [DivergenceKind::UnplannedMove], "{report}");
}

#[test]
fn a_declared_method_that_is_missing_is_named() {
    struct Boastful;
    impl Target for Boastful {
        fn declare(&mut self) -> Result<Declaration, TargetError> {
            Ok(Declaration::new("it", Level::Operations).supporting([skewgate::Feature::Settle]))
        }
        fn boot(&mut self, _: &Boot) -> Result<(), TargetError> {
            Ok(())
        }
        fn start(&mut self, _: Start) -> Result<Answer, TargetError> {
            Ok(Answer::NotRefused)
        }
        fn stop(&mut self, _: &str) -> Result<(), TargetError> {
            Ok(())
        }
        fn observe(&mut self) -> Result<Observation, TargetError> {
            Ok(Observation::default())
        }
    }
    let spec = "[cluster]\nspares = 0\nreleases = ['1.0']".parse().unwrap();
    let report = conform_target(&spec, &Options::default(), || Boastful).unwrap();
    assert!(!report.conforms());
    crate::assert_says(&report.to_string(), "calls for `Target::settle`");
}
