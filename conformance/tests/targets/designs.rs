//! Systems that are not built to the reference design conform to their own spec, and to no other.

use skewgate_model::Spec;

use crate::common::Sandbox;
use crate::python::template;
use crate::{assert_covers_all, divergences};

const REVISION: &str = "[protocol]\nbump-guard = 'revision'\n\
                        [environment]\nleader-changes = false\nlate-requests = 0";

/// A sandbox with `own.toml`, which `any_design.py` is built to.
pub fn built_to(spec: &str, members: usize) -> Option<Sandbox> {
    let spec = spec.parse::<Spec>().unwrap().resized(members, 1).unwrap();
    let sandbox = template(&[])?.with("own.toml", &spec.to_toml());
    Some(sandbox.with("any_design.py", include_str!("any_design.py")))
}

pub fn adapter(level: &str) -> String {
    format!("--adapter 'python3 any_design.py {level} own.toml'")
}

#[test]
fn early_checks_polls_and_every_guard_can_be_stepped_through() {
    for spec in [
        "profile = 'etcd-3.4'",
        "profile = 'etcd-3.5'",
        "profile = 'picodata-26'",
        REVISION,
    ] {
        let Some(sandbox) = built_to(spec, 1) else {
            return;
        };
        let line = format!("conform own.toml {} --format json", adapter("steps"));
        assert_covers_all(&sandbox.expect(0, &line).json());
    }
}

#[test]
fn an_expelled_member_is_refused_for_its_version_only_if_that_would_fail() {
    let Some(sandbox) = built_to("profile = 'picodata-24'", 3) else {
        return;
    };
    let blames_version =
        include_str!("any_design.py").replace("return \"expelled\"", "return \"too-old\"");
    let sandbox = sandbox.with("any_design.py", &blames_version);
    let line = format!("conform own.toml {} --format json", adapter("operations"));
    let report = sandbox.expect(1, &line).json();
    let kinds: Vec<_> = divergences(&report).into_iter().map(|it| it.0).collect();
    assert_eq!(kinds, ["wrong-reason"]);
}

#[test]
fn an_etcd_like_system_conforms_to_its_profile_and_not_to_the_reference() {
    let Some(sandbox) = built_to("profile = 'etcd-3.4'", 3) else {
        return;
    };
    let line = format!("conform {} --format json", adapter("operations"));
    assert_covers_all(&sandbox.expect(0, &format!("{line} own.toml")).json());

    let report = sandbox.expect(1, &format!("{line} upgrades.toml")).json();
    let kinds: Vec<_> = divergences(&report).into_iter().map(|it| it.0).collect();
    // It turns an expelled member away for its version before it learns of the expel.
    assert_eq!(
        kinds,
        ["wrongly-accepted", "wrong-reason", "governor-silent"]
    );
}

#[test]
fn any_outcome_that_the_model_allows_passes_and_only_the_one_seen_is_covered() {
    let Some(sandbox) = built_to("profile = 'picodata-26'", 3) else {
        return;
    };
    let line = format!("conform own.toml {} --format json", adapter("operations"));
    let report = sandbox.expect(0, &line).json();
    assert!(report["transitions_covered"].as_u64() > Some(30));

    // Bumping to the highest member strands the others, which the lowest would not have done.
    let sandbox = sandbox.with(
        "lowest.toml",
        "profile = 'picodata-26'\n[protocol]\nbump-target = 'lowest'",
    );
    let report = sandbox
        .expect(1, &line.replacen("own.toml", "lowest.toml", 1))
        .json();
    assert!(!divergences(&report).is_empty());
}
