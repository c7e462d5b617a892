//! Tests a system written in Rust against the model, from `cargo test`.

use std::collections::{BTreeMap, BTreeSet};

use skewgate::{
    Answer, Aspect, Boot, Declaration, Feature, Level, Observation, Options, Process, Report,
    Start, Target, TargetError, Version, conform_target,
};

/// The system's design. `skewgate init` explains every key.
const SPEC: &str = r#"
[cluster]
releases = ["1.0.0", "1.1.0", "1.2.0"]

[environment]
expels = false
leader-changes = false
late-requests = 0
"#;

/// Stands in for a system that would run processes, or tasks on a runtime.
#[derive(Default)]
struct Store {
    /// How many minor releases ahead of the cluster a binary may be. The design says one.
    reach: u64,
    version: Option<Version>,
    records: BTreeMap<String, Version>,
    running: BTreeSet<String>,
}

impl Store {
    fn govern(&mut self) {
        self.version = self.records.values().min().cloned();
    }
}

impl Target for Store {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        Ok(Declaration::new("store", Level::Operations)
            .supporting([Feature::RestartAll, Feature::Settle])
            .observing([Aspect::Patch, Aspect::Membership]))
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        let record = |name: &String| (name.clone(), boot.version.clone());
        self.records = boot.members.iter().map(record).collect();
        self.running = boot.members.iter().cloned().collect();
        self.version = Some(boot.version.clone());
        Ok(())
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        let [_, cluster, _] = self.version.as_ref().ok_or("not booted")?.number();
        let [_, own, _] = start.binary.version.number();
        if !(cluster..=cluster + self.reach).contains(&own) {
            return Ok(Answer::Refused("outside the window".into()));
        }
        self.records
            .insert(start.member.into(), start.binary.version.clone());
        self.running.insert(start.member.into());
        self.govern();
        Ok(Answer::NotRefused)
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        self.running.remove(member);
        Ok(())
    }

    fn restart_all(&mut self, members: &[Start]) -> Result<Answer, TargetError> {
        self.running = members.iter().map(|it| it.member.into()).collect();
        Ok(Answer::NotRefused)
    }

    fn settle(&mut self) -> Result<(), TargetError> {
        self.govern();
        Ok(())
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        let mut seen = Observation::default();
        seen.cluster_version = self.version.clone();
        for name in self.records.keys() {
            seen.member(name).retained = true;
        }
        for name in &self.running {
            seen.member(name).process = Process::Running;
        }
        Ok(seen)
    }
}

fn test_with(reach: u64) -> Result<Report, TargetError> {
    let new_store = || Store {
        reach,
        ..Store::default()
    };
    Ok(conform_target(
        &SPEC.parse()?,
        &Options::default(),
        new_store,
    )?)
}

fn main() -> Result<(), TargetError> {
    println!("{}\n\nWith a bug put in:\n{}", test_with(1)?, test_with(2)?);
    Ok(())
}

#[test]
fn the_store_conforms() {
    let report = test_with(1).unwrap();
    assert!(report.conforms() && report.covers_all(), "{report}");
}

#[test]
fn a_store_that_admits_two_series_ahead_does_not() {
    let report = test_with(2).unwrap();
    assert!(!report.conforms());
    assert!(
        report.to_string().contains("refused           not refused"),
        "{report}"
    );
}
