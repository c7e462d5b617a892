//! The races that confirm nothing on real nodes would, if the nodes had the fault.
//!
//! `conform --target cluster` runs its own executable as the nodes. So this test is also a build of
//! the binary, in which a restart is judged before it is ordered against the bump, and the
//! version never falls.

mod common;

use std::process::{Command as Process, ExitCode};

use clap::Parser;
use common::{Output, Sandbox};
use serde_json::{Value, json};
use skewgate::cli::ConformArgs;
use skewgate_reference::cli::ClusterCommand;
use skewgate_reference::raft::planted::{FAULT, Fault};
use skewgate_reference::{
    Binary, Command, Identity, Outcome, Reason, Refusal, Registration, Registry,
};

struct RestartCheckedEarly;

impl Fault for RestartCheckedEarly {
    fn screen(
        &self,
        replica: &Registry,
        identity: &Identity,
        binary: &Binary,
    ) -> Result<(), Refusal> {
        let request = Registration::new(identity.clone(), u64::MAX, binary.clone());
        match replica.clone().apply(&Command::Register(request)) {
            Outcome::Refused(refusal) if replica.record(identity.id).is_some() => Err(refusal),
            _ => Ok(()),
        }
    }

    fn apply(&self, registry: &mut Registry, command: &Command) -> Outcome {
        // The governor would follow the old member down, and hide the race within a millisecond.
        if *command == Command::Advance && registry.target() < registry.cluster_version() {
            return Outcome::Unchanged;
        }
        match (registry.apply(command), command) {
            (Outcome::Refused(refusal), Command::Register(request))
                if refusal.reason() == Reason::TooOld
                    && registry.record(request.identity.id).is_some() =>
            {
                registry.force_record(request)
            }
            (outcome, _) => outcome,
        }
    }
}

#[derive(Parser)]
enum Faulty {
    Conform(Box<ConformArgs>),
    #[command(flatten)]
    Cluster(Box<ClusterCommand>),
}

fn main() -> ExitCode {
    if !std::env::args()
        .nth(1)
        .is_some_and(|it| it == "conform" || it == "node")
    {
        a_race_is_confirmed_on_faulty_nodes_and_the_same_one_not_on_sound_ones();
        return ExitCode::SUCCESS;
    }
    FAULT.get_or_init(|| &RestartCheckedEarly);
    match Faulty::parse() {
        Faulty::Conform(command) => command.run().unwrap().into(),
        Faulty::Cluster(command) => command.run(),
    }
}

fn a_race_is_confirmed_on_faulty_nodes_and_the_same_one_not_on_sound_ones() {
    if cfg!(not(unix)) {
        return println!("SKIPPED races on real nodes: they need Unix");
    }
    let spec = "profile = 'etcd-3.4'\ncluster.releases = ['3.3.15', '3.4.16']";
    let sandbox = Sandbox::new().with("etcd.toml", spec);
    let line = "conform etcd.toml --races --target cluster --format json";
    let of_each = |report: &Value, key: &str| {
        Value::from_iter(
            report["races"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it[key].clone()),
        )
    };
    let (faulty, sound) = std::thread::scope(|scope| {
        let sound = scope.spawn(|| sandbox.expect(0, line).json());
        let mut faulty = Process::new(std::env::current_exe().unwrap());
        faulty
            .args(line.split(' '))
            .current_dir(sandbox.path())
            .env("TMPDIR", sandbox.path());
        (Output::of(&mut faulty, 1).json(), sound.join().unwrap())
    });
    assert_eq!(of_each(&faulty, "steps"), of_each(&sound, "steps"));
    assert_eq!(
        faulty["confirmed_violations"],
        json!(["inside-window", "nobody-stranded"])
    );
    assert_eq!(faulty["races"][0]["holds"][0], "hold-plan");
    assert_eq!(faulty["races"][0]["outcome"], "confirmed");
    assert_eq!(sound["confirmed_violations"], json!([]));
    assert_eq!(
        of_each(&sound, "outcome"),
        json!(["not-reproduced", "not-reproduced"])
    );
    println!("test a_race_is_confirmed_on_faulty_nodes_and_the_same_one_not_on_sound_ones ... ok");
}
