use super::{EARLY_JOIN, broken, scene};
use crate::explorer::{Scene, markup};
use crate::{Observed, Refusal};

#[track_caller]
fn after(scene: &Scene, action: &str, value: &str) -> Scene {
    Scene::new(scene.act(action, value).unwrap().link)
}

#[test]
fn taking_the_next_step_keeps_the_run_and_any_other_branches() {
    let early = after(&scene(EARLY_JOIN), "go", "2");
    let onwards = early.act("take", "stop:i1").unwrap();
    assert_eq!(
        (onwards.link.at, onwards.link.steps.len(), onwards.note),
        (3, 9, None)
    );

    let branch = early.act("take", "commit:i3").unwrap();
    assert_eq!(
        branch.link.steps,
        ["start:i3:24.7.1", "check:i3", "commit:i3"]
    );
    assert!(branch.note.unwrap().contains("7 later steps"));
    assert!(early.act("take", "commit-plan").is_err());
}

#[test]
fn the_same_race_can_be_tried_under_a_mended_design_and_back() {
    let racy = scene(EARLY_JOIN);
    assert_eq!(broken(&racy), ["inside-window", "nobody-stranded"]);
    let mended = after(&racy, "set", "join-check=commit");
    assert_eq!(mended.misfit(), Some("check:i3"));
    assert_eq!(after(&mended, "set", "join-check=request").link, racy.link);

    let fitted = after(&mended, "fit", "");
    assert_eq!(fitted.event(8).unwrap().refusal, Some(Refusal::TooOld));
    assert_eq!(broken(&fitted), [""; 0]);
}

#[test]
fn a_fitted_run_keeps_its_bump_or_says_that_it_has_lost_it() {
    let race = "stop:i1,start:i1:24.8.1,expel:i2,plan:24.8.1,commit-plan,stop:i1,start:i1:24.7.1";
    let local = scene(&format!("members=2&restart-check=local&steps={race}"));
    assert!(broken(&local).contains(&"inside-window"));
    let fitted = after(&after(&local, "set", "restart-check=commit"), "fit", "");
    assert_eq!(fitted.run.last_state().cluster_version().index(), 1);
    assert_eq!(
        fitted.event(fitted.last()).unwrap().refusal,
        Some(Refusal::TooOld)
    );

    let note = after(&local, "set", "expels=false")
        .act("fit", "")
        .unwrap()
        .note
        .unwrap();
    assert!(note.contains("no longer the same race"), "{note}");
}

#[test]
fn a_value_may_be_pasted_as_a_file_has_it() {
    let spec = scene("releases=4.4,5.0");
    let typed = after(&spec, "set", "bridges=4.4 to 5.0").link;
    let bridge = r#"{ from = "4.4", to = "5.0" }"#;
    for pasted in [
        bridge.to_owned(),
        format!("[{bridge}]"),
        format!("bridges = [{bridge}]"),
    ] {
        assert_eq!(
            after(&spec, "set", &format!("bridges={pasted}")).link,
            typed
        );
    }
}

#[test]
fn another_profile_keeps_the_size_and_so_the_run() {
    let picodata = after(&scene(EARLY_JOIN), "set", "profile=picodata-24");
    assert_eq!(
        picodata.link.spec.describe_origin(),
        "picodata-24, with members=2"
    );
    let reset = after(&picodata, "set", "profile=picodata-24");
    assert_eq!(
        reset.link.spec.describe_origin(),
        "picodata-24, with members=2"
    );
}

#[test]
fn new_releases_keep_the_other_keys_and_the_steps_that_they_can() {
    let etcd = scene("profile=etcd-3.5&members=2&steps=stop:i1");
    let more = after(&etcd, "set", "releases=3.4.32 3.5.16, v3.6");
    let bootstrap = more.link.spec.bootstrap.version.to_string();
    assert_eq!((&bootstrap[..], more.link.steps.len()), ("3.5.16", 1));

    assert!(more.act("set", "releases=1.0, 1.1").is_err());
    let lowest = after(&more, "set", "bootstrap=");
    let cleared = after(&lowest, "set", "next-cluster-version-compatible=");
    let others = after(&cleared, "set", "releases=1.0, 1.1").link;
    assert_eq!(
        others.to_string(),
        "v=3&profile=etcd-3.5&members=2&releases=1.0.0,+1.1.0"
    );
}

#[test]
fn a_divergence_goes_with_its_spec_and_its_steps() {
    let mut link = scene(EARLY_JOIN).link;
    link.observed = Observed::decode(r#"{"target":"t","kind":"k","meaning":"m","comparisons":[]}"#);
    let diverged = after(&Scene::new(link), "go", "1");
    assert!(after(&diverged, "take", "check:i3").observed().is_some());
    assert!(after(&diverged, "take", "stop:i2").observed().is_none());
    assert!(after(&diverged, "set", "pins=true").observed().is_none());
}

#[test]
fn the_steps_on_offer_say_what_would_happen_and_why() {
    for (link, says) in [
        ("", "waits for i1 to differ"),
        ("granularity=series", "waits for i1 to leave series 24.7"),
        (
            "",
            "If judged now, it is refused (too-new): version 24.7.1 allows 24.7 and 24.8",
        ),
        (
            "pins=true&steps=pin:24.7.1",
            "the pin holds the version at 24.7.1",
        ),
        (
            "profile=etcd-3.5&steps=stop:i1",
            "It is refused (too-old): its disk says that version 3.5.16 allows",
        ),
        (
            "profile=etcd-3.5&steps=stop:i1",
            "polls i1, which is not running",
        ),
        ("steps=stop:i1,stop:i2", "No quorum"),
        (
            "members=2&steps=expel:i2,stop:i2,forget:i2,stop:i1,start:i2:24.7.1,stop:i2",
            "Join as 24.9.1</b><small>down → proposed 24.9.1</small><small class=\"refused\">",
        ),
        (
            "members=2&bump-counts=all&steps=expel:i2,stop:i1,start:i1:24.8.1",
            "Stalls: eventually-bumps",
        ),
        (
            &format!("at=7&{EARLY_JOIN}"),
            "target is 24.8.1, and a plan is in flight",
        ),
        (
            &format!("at=8&{EARLY_JOIN}"),
            "Violates inside-window and nobody-stranded",
        ),
    ] {
        let moves = markup::moves(&scene(link)).0;
        assert!(moves.contains(says), "{says}\n{moves}");
    }
}

#[test]
fn an_audit_keeps_its_marks_under_other_expectations_and_is_said_to_lose_them() {
    let mut link = scene("steps=stop:i1").link;
    link.audited = crate::trace::Audited::decode(r#"{"conclusion":"explained","lines":[2]}"#);
    let audited = Scene::new(link);
    assert!(
        after(&audited, "set", "inside-window=ignored")
            .audited()
            .is_some()
    );
    for (action, value) in [("take", "stop:i2"), ("set", "pins=true")] {
        let note = audited.act(action, value).unwrap().note.unwrap();
        assert!(note.contains("its marks are gone"), "{note}");
    }
}
