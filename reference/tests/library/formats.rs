//! Versions as text, and commands, outcomes and snapshots as bytes.

use crate::common::{binary, member, pin};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skewgate_reference::{
    Command, DecodeError, Founding, Outcome, Registration, Registry, Series, Version,
};

/// Every kind of command, leaving every part of the registry in use.
fn history() -> Vec<Command> {
    let founding = Founding::new(member(1), binary("25.5.9"))
        .with_member(member(2), binary("25.5.9"))
        .at_cluster_version("25.5.0".parse().unwrap());
    let register = |id, text| Command::Register(Registration::new(member(id), 1, binary(text)));
    vec![
        Command::Bootstrap(founding),
        register(1, "26.0.0-rc1"),
        Command::Expel(2),
        Command::Advance,
        Command::Unpin,
        register(3, "flagged 25.5.9"),
        pin("25.5.1"),
        register(4, "24.1.0"),
    ]
}

fn registry() -> Registry {
    let mut registry = Registry::new();
    for command in history() {
        registry.apply(&command);
    }
    registry
}

/// These files must never change: they stand for what users have stored.
#[test]
fn a_log_and_a_snapshot_of_format_1_still_open() {
    let log = include_str!("../data/format-1-log.jsonl").lines();
    let commands: Vec<_> = log
        .map(|line| Command::decode(line.as_bytes()).unwrap())
        .collect();
    assert_eq!(commands, history());
    let restored = Registry::restore(include_bytes!("../data/format-1-snapshot.json")).unwrap();
    assert_eq!(restored, registry());
    assert_eq!(
        restored.cluster_version().unwrap().to_string(),
        "26.0.0-rc1"
    );
}

#[test]
fn what_is_written_reads_back() {
    let mut registry = Registry::new();
    for command in history() {
        assert_eq!(Registry::restore(&registry.snapshot()).unwrap(), registry);
        assert_eq!(Command::decode(&command.encode()).unwrap(), command);
        let outcome = registry.apply(&command);
        assert_eq!(Outcome::decode(&outcome.encode()).unwrap(), outcome);
    }
}

#[test]
fn what_is_not_understood_is_never_skipped_or_half_read() {
    let newer = Command::decode(br#"{"format":2,"body":{"rename":7}}"#);
    assert_eq!(newer, Err(DecodeError::NewerFormat(2)));
    assert!(Command::decode(br#"{"format":1,"body":{"rename":7}}"#).is_err());

    let snapshot = String::from_utf8(registry().snapshot()).unwrap();
    for damaged in [
        r#"{"format":1}"#.to_owned(),
        String::from_utf8(Command::Advance.encode()).unwrap(),
        snapshot.replace(r#""pin":"25.5.1","#, ""),
        snapshot.replace(r#""pin""#, r#""floor":"1.0","pin""#),
        snapshot.replace(r#""id":3"#, r#""id":1"#),
        snapshot.replace(r#""id":3"#, r#""id":2"#),
        snapshot.replace(r#""expelled":false"#, r#""expelled":true"#),
    ] {
        let result = Registry::restore(damaged.as_bytes());
        assert!(matches!(result, Err(DecodeError::Damaged(_))), "{damaged}");
    }
}

#[test]
fn versions_are_read_as_builds_write_them() {
    let version = |text: &str| text.parse::<Version>();
    assert_eq!(version(" v22.07 "), Ok(Version::new(22, 7, 0)));
    for tailed in [
        "26.2.1rc1",
        "26.2.1-1156-g52dbd9f96",
        "26.2.1-alpha.0",
        "26.2.1+build",
        "26.2.1.0-b537",
        "26.2.1.30001.vendor",
        "26.2.1.Final",
    ] {
        assert_eq!(version(tailed), Ok(Version::new(26, 2, 1)));
        assert_eq!(version(tailed).unwrap().to_string(), tailed);
    }
    for patchless in [
        "26.2rc1",
        "26.2-alpha.0",
        "26.2+build",
        "26.2.dev",
        "26.2.rc3",
        "26.2-rc3",
        "26.2-1156-g52dbd9f96",
    ] {
        assert_eq!(version(patchless), Ok(Version::new(26, 2, 0)));
    }
    for level in [
        "3.7-IV1",
        "3.7-IV2",
        "23.2-14",
        "23.2-upgrading-to-24.1-step-002",
        "3.7-IV-2",
    ] {
        let error = version(level).unwrap_err().to_string();
        assert!(
            error.contains("its levels would all be one version"),
            "{error}"
        );
    }
    // That is how earlier releases stored it.
    assert_eq!(version("3.7.0-IV2"), Ok(Version::new(3, 7, 0)));
    assert!(version("3.10").unwrap() > version("3.9.9").unwrap());
    for bad in [
        "",
        "3",
        "3.5.",
        "3.5.x",
        "24.1O.3",
        &format!("1.0.0-{}", "a".repeat(64)),
        "1.2.3 4",
        "-1.2",
        "1.99999999999999999999",
    ] {
        assert!(version(bad).is_err(), "{bad}");
    }
    assert_eq!("25.5".parse(), Ok(Series::new(25, 5)));
    assert!("25.5.0".parse::<Series>().is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2471),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_version_that_parses_is_stored_exactly(text in "v?[0-9]{1,20}[.][0-9.]{1,4}\\PC{0,2}") {
        if let Ok(version) = text.parse::<Version>() {
            let stored = version.to_string();
            prop_assert_eq!(stored.parse::<Version>().unwrap().to_string(), stored);
        }
    }

    #[test]
    fn a_damaged_snapshot_is_refused_or_still_usable(at in any::<prop::sample::Index>(), byte: u8) {
        let mut bytes = registry().snapshot();
        *at.get_mut(&mut bytes) = byte;
        if let Ok(mut restored) = Registry::restore(&bytes) {
            for command in history() {
                restored.apply(&command);
            }
            prop_assert!(restored.retained().next().is_some());
        }
    }
}
