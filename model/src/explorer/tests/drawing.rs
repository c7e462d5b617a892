use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{EARLY_JOIN, STARVED_BUMP, scene, seeded};
use crate::explorer::{Link, Scene, export, markup};
use crate::{Observed, Property, Protocol, Run, Step};

/// The text of each element that has `class`, in the downloaded diagram. That must be XML.
fn drawn(scene: &Scene, class: &str) -> Vec<String> {
    let svg = export::diagram(scene);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let elements = document.descendants().filter(|node| {
        let classes = node.attribute("class").unwrap_or_default();
        classes.split(' ').any(|it| it == class)
    });
    let text = |node: roxmltree::Node| {
        let texts = node.descendants().filter(|it| it.is_text());
        texts.filter_map(|it| it.text()).collect()
    };
    elements.map(text).collect()
}

#[test]
fn only_a_proposal_that_races_a_bump_or_a_plan_is_marked() {
    let races = |link: &str| drawn(&scene(link), "racing");
    let swapped = EARLY_JOIN.replace("commit-plan,commit:i3", "commit:i3,commit-plan");
    assert_eq!(races(EARLY_JOIN), ["crosses the bump"]);
    for link in [
        &swapped,
        &format!("bump-guard=none&{swapped}"),
        STARVED_BUMP,
    ] {
        assert_eq!(races(link), ["overtakes the plan:"]);
    }
    assert_eq!(
        races(&EARLY_JOIN.replace("plan:24.8.1,commit-plan,", "")),
        [""; 0]
    );
}

#[test]
fn several_proposals_that_cross_one_bump_share_a_label() {
    let steps =
        "start:i2:24.7.1,start:i3:24.7.1,stop:i1,start:i1:24.8.1,commit:i1,plan:24.8.1,commit-plan";
    let mut races = drawn(
        &scene(&format!("members=1&spares=2&steps={steps}")),
        "racing",
    );
    races.sort();
    assert_eq!(races, ["", "crosses the bump"]);
}

#[test]
fn the_diagram_has_its_lanes_and_shows_a_loop_or_a_stall() {
    let looping = scene(STARVED_BUMP);
    assert_eq!(
        drawn(&looping, "lane-name"),
        ["i1", "i2", "governor", "registry"]
    );
    assert_eq!(drawn(&looping, "loop"), ["↻ Steps 4 to 10 repeat for ever"]);
    assert!(drawn(&looping, "caption")[0].contains("bump-guard=revision"));
    assert!(!export::diagram(&looping).contains("var("));

    let stalled =
        scene("members=2&bump-counts=all&steps=expel:i2,stop:i1,start:i1:24.8.1,commit:i1");
    assert_eq!(drawn(&stalled, "loop"), [""; 0]);
    assert!(drawn(&stalled, "ending")[0].starts_with("Stall"));
}

#[test]
fn text_from_outside_stays_text() {
    let text = || "</style></script><img src=x>&\"\u{1b}\u{ffff}".to_owned();
    let mut link = scene(EARLY_JOIN).link;
    link.observed = Some(Observed {
        quiet_ms: None,
        target: text(),
        kind: text(),
        meaning: text(),
        comparisons: vec![[text(), text(), text() + "!"]],
    });
    let diverged = Scene::new(link.clone());
    assert!(drawn(&diverged, "ending")[0].contains("<img src=x>&"));
    link.steps.push(text());
    for page in [
        export::page(&diverged, &text(), ""),
        markup::misfit(&Scene::new(link)).0,
    ] {
        assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img"));
    }
}

#[test]
fn the_picture_shows_what_disks_remember_and_who_is_cut_off() {
    let steps = "stop:i1,start:i1:7.0,stop:i2,start:i2:7.0,plan:7.0,commit-plan";
    let scene = scene(&format!(
        "profile=mongodb&disk-upgrade=start&replays-log=true&steps={steps}"
    ));
    let [first, last] = [0, 6].map(|it| markup::frame(&scene, it).0);
    for words in ["version on disk", "disk format", "highest in the log"] {
        assert!(first.contains(&format!(">{words}</span>")), "{words}");
    }
    assert!(last.contains(">cut off</small>") && !first.contains("cut off"));
}

fn any_walk() -> impl Strategy<Value = Scene> {
    let specs = &[
        "members=2&pins=true&late-requests=2",
        "members=2&join-check=none&restart-check=none&bump-guard=none&bump-counts=running",
        "members=1&bump-guard=revision",
        "profile=etcd-3.5&members=2&leader-changes=true",
        "profile=cockroach&members=2&leader-changes=true",
        "profile=mongodb&disk-upgrade=start",
    ][..];
    (select(specs), prop::collection::vec(any::<Index>(), 0..60)).prop_map(|(spec, choices)| {
        let protocol = Protocol::new(&scene(spec).link.spec);
        let mut run = Run::new(&protocol);
        for choice in choices {
            let state = *run.last_state();
            let steps = protocol
                .enabled_steps(&state)
                .chain(protocol.enabled_probes(&state));
            assert!(run.take(&protocol, *choice.get(&steps.collect::<Vec<_>>())));
        }
        Scene::new(Link::to_run(&protocol, &run))
    })
}

/// proptest prints the input that fails.
impl std::fmt::Debug for Scene {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.link)
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_picture_shows_a_breach_exactly_when_the_model_has_one(scene in any_walk()) {
        for steps in 0..=scene.last() {
            let state = scene.state_after(steps);
            let mut properties = [Property::InsideWindow, Property::NobodyStranded].into_iter();
            let is_breached = properties.any(|it| scene.protocol.violates(&state, it));
            prop_assert_eq!(markup::frame(&scene, steps).0.contains("breach"), is_breached);
        }
    }

    #[test]
    fn every_enabled_step_is_on_offer_once(scene in any_walk()) {
        let offered = markup::moves(&scene).0.matches("data-do=\"take\"").count();
        prop_assert_eq!(offered, scene.protocol.enabled_steps(scene.run.last_state()).count());
    }

    #[test]
    fn each_proposal_is_drawn_as_applied_lost_or_in_flight(scene in any_walk()) {
        let state = scene.run.last_state();
        let requests = state.members().flat_map(|it| [state.is_proposed(it), state.has_late_request(it)]);
        let in_flight = requests.chain([state.plan.is_some(), state.orphan.is_some()]);
        let pending = drawn(&scene, "pending").len();
        prop_assert_eq!(pending, in_flight.filter(|&it| it).count());

        let commits = scene.run.events().iter().filter(|it| {
            matches!(it.step, Step::Commit(_) | Step::CommitLate(_) | Step::CommitPlan | Step::CommitOrphan)
        });
        let applied = drawn(&scene, "flight").len() - pending - drawn(&scene, "cross").len();
        prop_assert_eq!(applied, commits.count());
    }
}

#[test]
fn long_names_get_headings_of_their_own() {
    let names =
        "kafka-controller-pool-0,kafka-controller-pool-1,storage-a-in-zone-1,storage-b-in-zone-1";
    assert_eq!(
        drawn(&scene(&format!("names={names}")), "lane-name")[..4],
        [
            "kafka-c…-pool-0",
            "kafka-c…-pool-1",
            "storage…-zone-1 (i3)",
            "storage…-zone-1 (i4)"
        ]
    );
}

#[test]
fn a_refusal_by_a_disk_is_drawn_at_its_member() {
    let refused = scene("restart-check=local&steps=stop:i1,start:i1:24.9.1");
    assert_eq!(drawn(&refused, "remark"), ["refused by its disk"]);
}

#[test]
fn a_bump_in_two_phases_may_commit_only_if_it_would() {
    let prepared = "members=1&lowers=false&bump-prepare=true&steps=stop:i1,start:i1:24.8.1,commit:i1,plan:24.8.1,prepare:i1";
    for (link, says) in [
        (prepared.to_owned(), "the bump may commit"),
        (format!("{prepared},stop:i1"), "without a quorum"),
        (
            format!("bump-guard=revision&{prepared},stop:i1,start:i1:24.8.1,commit:i1"),
            "is void",
        ),
        (
            format!("pins=true&{prepared},pin:24.7.1"),
            "no longer a target",
        ),
    ] {
        let scene = scene(&link);
        let frame = markup::frame(&scene, scene.last()).0;
        assert!(frame.contains(says), "{frame}");
        assert_eq!(frame.contains("may commit"), link == prepared);
    }
}

#[test]
fn an_expel_does_not_end_a_members_being_cut_off() {
    let scene = scene(
        "profile=mongodb&steps=stop:i1,start:i1:7.0,stop:i2,start:i2:7.0,plan:7.0,commit-plan,expel:i3",
    );
    let frame = markup::frame(&scene, 7).0;
    assert!(
        frame.contains("no longer talk to i3") && !frame.contains("cut off →"),
        "{frame}"
    );
}
