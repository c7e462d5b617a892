//! How the suite waits for a target that settles in its own time.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use skewgate::{
    Answer, Boot, Declaration, DivergenceKind, Feature, Level, Observation, Options, Process,
    Report, Start, Target, TargetError, Version, conform_target, conform_target_trace,
};
use skewgate_model::{Trace, Witness};

const QUIET: Duration = Duration::from_millis(1);

/// Its time is counted in looks, so that no test depends on the machine's speed.
#[derive(Clone)]
struct Slow {
    /// The version that it is heading for, given the members' versions, lowest first, and the looks
    /// since the last start. `None` leaves it as it is.
    moves_to: fn(&[&Version], usize) -> Option<Version>,
    /// Whether `settle` is supported, and if so whether it moves the version at once.
    settles: Option<bool>,
    /// At which look a refused member is seen serving.
    refused_serves_at: Option<usize>,
    version: Option<Version>,
    members: BTreeMap<String, (Version, Process)>,
    refused: Option<String>,
    looks: usize,
}

impl Target for Slow {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        Ok(Declaration::new("slow", Level::Operations)
            .supporting(self.settles.map(|_| Feature::Settle))
            .quiet_for(QUIET)
            .patient_for(Duration::from_secs(20)))
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        let member = |name: &String| (name.clone(), (boot.version.clone(), Process::Running));
        self.members = boot.members.iter().map(member).collect();
        (self.version, self.refused) = (Some(boot.version.clone()), None);
        Ok(())
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        (self.looks, self.refused) = (0, None);
        if Some(&start.binary.version) < self.version.as_ref() {
            self.refused = Some(start.member.into());
            return Ok(Answer::Refused("old".into()));
        }
        let process = (start.binary.version.clone(), Process::Running);
        self.members.insert(start.member.into(), process);
        Ok(Answer::NotRefused)
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        self.members.get_mut(member).unwrap().1 = Process::Down;
        Ok(())
    }

    fn settle(&mut self) -> Result<(), TargetError> {
        if self.settles == Some(true) {
            self.version = self.members.values().map(|it| it.0.clone()).min();
        }
        Ok(())
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        self.looks += 1;
        let mut versions: Vec<_> = self.members.values().map(|(version, _)| version).collect();
        versions.sort();
        self.version = (self.moves_to)(&versions, self.looks).or(self.version.take());
        let mut seen = Observation::default();
        seen.cluster_version = self.version.clone();
        for (name, (_, process)) in &self.members {
            seen.member(name).process = *process;
        }
        if let Some(name) = self
            .refused
            .as_ref()
            .filter(|_| self.refused_serves_at == Some(self.looks))
        {
            seen.member(name).process = Process::Running;
        }
        Ok(seen)
    }
}

fn slow(moves_to: fn(&[&Version], usize) -> Option<Version>) -> Slow {
    Slow {
        moves_to,
        settles: None,
        refused_serves_at: None,
        version: None,
        members: BTreeMap::new(),
        refused: None,
        looks: 0,
    }
}

fn at_once(versions: &[&Version], _: usize) -> Option<Version> {
    Some(versions[0].clone())
}

/// A quiet period of 1 ms has room for only three looks.
fn late(versions: &[&Version], looks: usize) -> Option<Version> {
    (looks >= 6).then(|| versions[0].clone())
}

fn test(target: Slow) -> Report {
    let spec = "[cluster]\nspares = 0\nreleases = ['1.0', '1.1']\n[environment]\nexpels = false";
    let mut options = Options::default();
    options.max_traces = NonZeroUsize::new(3);
    conform_target(&spec.parse().unwrap(), &options, || target.clone()).unwrap()
}

fn kinds(report: &Report) -> Vec<DivergenceKind> {
    report.divergences.iter().map(|it| it.kind).collect()
}

#[test]
fn a_bump_that_outlasts_the_quiet_period_lengthens_it() {
    let report = test(slow(late));
    assert!(report.conforms() && report.quiet > QUIET, "{report}");
    crate::assert_says(&report.to_string(), "so this run was made with");
    assert_eq!(test(slow(at_once)).quiet, QUIET);

    let verdicts = skewgate_model::check(report.protocol.spec(), &Default::default());
    let bump = verdicts
        .witnesses
        .into_iter()
        .find(|it| it.0 == Witness::Bump);
    let text = Trace::encode(&report.protocol, &bump.unwrap().1.unwrap(), "");
    let trace = Trace::decode(&text).unwrap();
    let one = conform_target_trace(&trace, &Options::default(), || slow(late)).unwrap();
    assert!(one.conforms() && one.quiet > QUIET, "{one}");
}

#[test]
fn a_wrong_bump_that_is_as_slow_as_the_right_ones_is_caught() {
    // It goes by the majority. Each start cancels a bump that is under way, so only waiting shows it.
    let report = test(slow(|versions, looks| late(&versions[1..], looks)));
    assert!(
        kinds(&report).contains(&DivergenceKind::UnplannedMove),
        "{report}"
    );
}

#[test]
fn a_governor_that_polls_needs_a_longer_period_only_if_it_is_slow_when_forced_too() {
    for is_quick_when_forced in [true, false] {
        let settles = Some(is_quick_when_forced);
        let report = test(Slow {
            settles,
            ..slow(late)
        });
        assert!(report.conforms(), "{report}");
        assert_eq!(report.quiet == QUIET, is_quick_when_forced);
    }
}

#[test]
fn a_wrong_bump_is_caught_though_it_comes_late_and_is_taken_back() {
    let report = test(slow(|versions, looks| {
        Some(versions[if looks == 2 { 2 } else { 0 }].clone())
    }));
    assert_eq!(kinds(&report), [DivergenceKind::UnplannedMove], "{report}");
}

#[test]
fn a_member_that_serves_for_one_look_before_it_is_refused_is_caught() {
    for look in [1, 2] {
        let refused_serves_at = Some(look);
        let report = test(Slow {
            refused_serves_at,
            ..slow(at_once)
        });
        assert_eq!(kinds(&report), [DivergenceKind::OutsideWindow], "{report}");
    }
}

#[test]
fn a_declared_method_that_is_missing_is_named() {
    struct Boastful;
    impl Target for Boastful {
        fn declare(&mut self) -> Result<Declaration, TargetError> {
            Ok(Declaration::new("it", Level::Operations).supporting([Feature::Settle]))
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
