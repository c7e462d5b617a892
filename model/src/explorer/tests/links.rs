use proptest::prelude::*;

use super::{EARLY_JOIN, STARVED_BUMP, broken, scene, seeded};
use crate::explorer::{Link, Scene, export, markup};
use crate::{Profile, Spec, Trace};

/// People have kept links like this one, so it never changes.
const FORMAT_1: &str = "v=1&profile=etcd-3.5&members=1&releases=3.4.32-rc1%2Bb.7,+3.5.16,+4.0.0\
    &bootstrap=3.5.16&bridges=3.5+to+4.0&pins=true&inside-window=violated\
    &divergence=%7B%22target%22:%22etcd%22,%22kind%22:%22pin%22,%22meaning%22:%22the+pin+differs%22,\
    %22comparisons%22:%5B%5B%22pin%22,%22none%22,%223.4%22%5D%5D%7D\
    &at=1&steps=stop:i1,start:i1:3.4.32-rc1%2Bb.7:flagged";

#[test]
fn a_link_of_format_1_opens_whole() {
    let spec = "profile = 'etcd-3.5'\n[cluster]\nmembers = 1\nbootstrap = '3.5.16'\n\
        releases = ['3.4.32', '3.5.16', '4.0.0']\nbridges = [{ from = '3.5', to = '4.0' }]\n\
        [protocol]\nreplays-log = false\n[environment]\npins = true\n[expect]\ninside-window = 'violated'";
    let scene = scene(FORMAT_1);
    assert_eq!(scene.link.spec, spec.parse().unwrap());
    assert_eq!((scene.at(), scene.last()), (1, 2));
    let start = scene.protocol.label(scene.event(2).unwrap().step);
    assert_eq!(start, "start(i1, flagged 3.4.32-rc1+b.7)");
    assert_eq!(
        scene.observed().unwrap().comparisons,
        [["pin", "none", "3.4"]]
    );
    let migrated = (FORMAT_1.replace("v=1", "v=3")).replace("&pins=", "&replays-log=false&pins=");
    assert_eq!(scene.link.to_string(), migrated);
}

/// The last step is refused where the log is replayed, as it is in today's profile.
#[test]
fn a_link_of_format_1_keeps_the_design_that_its_profile_had() {
    let run = "profile=etcd-3.5&members=1&steps=stop:i1,start:i1:3.4.32:flagged,plan:3.4.32,\
               commit-plan,learn:i1,stop:i1,start:i1:3.4.32";
    let refusal = |format| {
        scene(&format!("v={format}&{run}"))
            .event(7)
            .unwrap()
            .refusal
    };
    assert_eq!(
        [refusal(1), refusal(2)],
        [None, Some(crate::Refusal::TooOld)]
    );
}

#[test]
fn a_link_and_a_printed_spec_from_before_there_were_roles_keep_their_design() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/b8ef923-init");
    let files = Vec::from_iter(std::fs::read_dir(folder).unwrap());
    assert_eq!(files.len(), 7);
    for file in files {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let then = crate::Spec::from_spelt_out(&text).unwrap();
        assert_ne!(then, then.profile.spec());
        assert_eq!(text.parse::<crate::Spec>().unwrap(), then);
        assert_eq!(
            scene(&format!("v=2&profile={}", then.profile)).link.spec,
            then
        );
    }
}

#[test]
fn a_listed_name_survives_a_link() {
    let spec = "[cluster]\nnumbering = 'listed'\nreleases = ['a, b:flagged', '5% & <more>']";
    let protocol = crate::Protocol::new(&spec.parse().unwrap());
    let run = crate::testing::run_of(
        &protocol,
        "start(i4, 5% & <more>); stop(i1); start(i1, a, b:flagged)",
    );
    assert_eq!(scene(&Link::to_run(&protocol, &run).to_string()).run, run);
}

#[test]
fn every_example_spec_survives_a_link() {
    let files = crate::testing::example_specs().into_iter();
    let mut specs: Vec<_> = files.map(|it| Spec::load(&it, None).unwrap()).collect();
    assert!(specs.len() > 20);
    specs.extend(Profile::ALL.iter().map(|it| it.spec()));
    let relabelled = "profile = 'etcd-3.5'\n[cluster]\nreleases = ['3.4.32', '3.5.16']";
    specs.push(relabelled.parse().unwrap());
    for spec in specs {
        let read: Link = Link::new(spec.clone()).to_string().parse().unwrap();
        assert_eq!(read.spec.to_toml(), spec.to_toml());
    }
}

#[test]
fn a_downloaded_trace_opens_as_the_same_link() {
    for link in [FORMAT_1, EARLY_JOIN, &format!("loop=3&{STARVED_BUMP}")] {
        let mut scene = scene(link);
        let trace = Trace::decode(&export::trace(&scene)).unwrap();
        scene.link.at = scene.last();
        assert_eq!(Link::to_trace(trace), scene.link);
    }
}

#[test]
fn a_bad_link_says_what_is_wrong() {
    let too_long = format!("steps={}", "stop:i1,".repeat(5_001));
    for (link, cause) in [
        ("v=4", "format 4"),
        ("at=3&steps=stop:i1", "at step 3, but has 1 step"),
        ("at=x", "takes a number"),
        ("members=2&members=3", "`members` twice"),
        ("member", "has no value"),
        ("join-chek=none", "unknown key `join-chek`"),
        ("join-check=local", "unknown join-check value"),
        ("members=99", "exceed 10"),
        ("members=1%0Apins=true", "takes a count"),
        ("pins=yes", "takes a boolean"),
        ("releases=1.0,x", "`x` is not a version"),
        ("window=0", "from 1 up"),
        ("releases=[]%0Aspares=3", "is not a version"),
        ("bridges=25.5", "not a bridge"),
        ("divergence=7", "cannot be read"),
        (&too_long, "5,001 steps"),
    ] {
        let error = link.parse::<Link>().unwrap_err();
        assert!(error.message().contains(cause), "{link}: {error}");
    }
}

#[test]
fn a_step_that_does_not_fit_is_named_and_kept() {
    for (steps, says) in [
        (
            "stop:i1,stop:i1,stop:i2",
            "Step 2 of 3, </b><b><code>stop(i1)</code>, is not enabled",
        ),
        ("stop:i1,stop:i1", "i1 is down"),
        ("plan:24.8.1", "there is no target"),
        ("stop:i1,stop:i2,expel:i3", "there is no quorum"),
        ("stop:i9", "stop:i9</code>, is not a step of this spec"),
    ] {
        let scene = scene(&format!("steps={steps}"));
        let notice = markup::misfit(&scene).0;
        assert!(notice.contains(says), "{notice}");
        assert!(scene.link.to_string().ends_with(steps));
    }
    assert_eq!(markup::misfit(&scene(EARLY_JOIN)).0, "");
}

#[test]
fn a_loop_is_shown_only_where_the_model_agrees() {
    let unnamed = scene(STARVED_BUMP);
    assert_eq!(unnamed.loop_start(), Some(3));
    assert_eq!(broken(&unnamed), ["bumps-despite-churn"]);
    assert_eq!(unnamed.broken_after(9), []);

    let mended = scene(&STARVED_BUMP.replace("bump-guard=revision", "loop=3"));
    assert_eq!((mended.last(), mended.loop_start()), (10, None));
    assert_eq!(broken(&mended), [""; 0]);
    assert_eq!(scene("loop=99&steps=stop:i1").loop_start(), None);
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_link_is_refused_or_reads_back_the_same(
        link in prop::sample::select(&[FORMAT_1, EARLY_JOIN, STARVED_BUMP][..]),
        place: prop::sample::Index,
        cut in 0..12usize,
        pasted in "[&=,:%+0-9a-f\"<é]{0,3}",
    ) {
        let start = place.index(link.len());
        let mut text = link.to_owned();
        text.replace_range(start..link.len().min(start + cut), &pasted);
        match text.parse::<Link>() {
            Err(error) => prop_assert!(!error.help().is_empty()),
            Ok(link) => {
                prop_assert_eq!(&link.to_string().parse::<Link>().unwrap(), &link);
                let scene = Scene::new(link);
                prop_assert_eq!(markup::misfit(&scene).0.is_empty(), scene.misfit().is_none());
            }
        }
    }
}
