//! `--target mongodb`. `.ci/install-mongodb DIR` fetches the executables, and `docs/mongodb.md`
//! has the command that runs what needs them.

use skewgate_model::{Protocol, Run, Trace};

use crate::common::Sandbox;
use crate::{assert_says, installed};

fn conform(versions: &[&str]) -> String {
    let binary = |it: &&str| format!(" --binary '{it}={}'", installed("mongodb", it, "mongod"));
    "conform --target mongodb".to_owned() + &versions.iter().map(binary).collect::<String>()
}

const ALL: [&str; 3] = ["6.0.16", "7.0.34", "8.0.23"];

#[test]
#[cfg(not(feature = "mongodb"))]
fn without_the_driver_it_says_how_to_get_it() {
    let output = Sandbox::new().expect(2, "conform --target mongodb");
    assert_says(&output.stderr, "--features mongodb");
}

#[test]
#[cfg(feature = "mongodb")]
fn executables_that_cannot_be_used_are_named() {
    let mut sandbox = crate::with_script(Sandbox::new(), "shell", "echo 2.3.1");
    for version in ["5.0.9", "6.0.16", "8.0.23"] {
        sandbox = crate::with_script(sandbox, version, &format!("echo db version v{version}"));
    }
    for (binaries, cause) in [
        ("", "was given none"),
        ("--binary 6.0=./absent", "cannot run ./absent"),
        ("--binary 6.0=./shell", "./shell is not MongoDB"),
        ("--binary 7.0=./6.0.16", "is MongoDB 6.0.16, not 7.0"),
        ("--binary 5.0=./5.0.9", "cannot be driven"),
        (
            "--binary 6.0=./6.0.16 --binary 8.0=./8.0.23",
            "needs consecutive majors",
        ),
    ] {
        let output = sandbox.expect(2, &format!("conform --target mongodb {binaries}"));
        assert_says(&output.stderr, cause);
    }
}

#[test]
#[ignore = "needs MongoDB, and --features mongodb"]
fn a_sample_conforms_to_the_profile() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .expect(0, &(conform(&ALL) + " --max-traces 2 --format json"))
        .json();
    assert_eq!(report["specs"][0]["spec"], "mongodb");
    assert!(
        report["transitions_covered"].as_u64() > Some(10),
        "{report}"
    );
    assert_eq!(sandbox.files_in("."), [""; 0]);
}

#[test]
#[ignore = "needs MongoDB, and --features mongodb"]
fn held_to_counting_every_member_it_is_seen_to_leave_one_behind() {
    let spec = "profile = 'mongodb'\nprotocol.bump-counts = 'retained'";
    let protocol = Protocol::new(&spec.parse().unwrap());
    let mut run = Run::new(&protocol);
    for label in [
        "stop(i1)",
        "start(i1, 7.0)",
        "stop(i2)",
        "start(i2, 7.0)",
        "probe-plan-no-target(7.0)",
    ] {
        let steps = Vec::from_iter(protocol.enabled_operations(run.last_state()));
        let step = steps.into_iter().find(|&it| protocol.label(it) == label);
        assert!(run.take(&protocol, step.expect(label)));
    }
    let sandbox = Sandbox::new().with("bump.json", &Trace::encode(&protocol, &run, ""));
    let output = sandbox.expect(1, &(conform(&ALL) + " --trace bump.json"));
    assert_says(&output.stdout, "waits for i3 to reach 7.0");
    assert_says(&output.stdout, "running 6.0, sees 6.0");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs MongoDB, and --features mongodb"]
fn an_interrupt_leaves_nothing_behind() {
    let signal = rustix::process::Signal::INT;
    crate::leftovers::interrupt(&Sandbox::new(), &conform(&ALL), (3, "--replSet"), signal);
}
