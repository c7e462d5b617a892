use super::{EARLY_JOIN, STARVED_BUMP, broken, scene};
use crate::explorer::nearest::Goal;
use crate::explorer::verdicts::Verdicts;
use crate::explorer::{Link, Scene};
use crate::{Budget, CheckOptions, Profile, check};

fn nearest(link: &str, goal: Goal) -> (Scene, String) {
    let outcome = scene(link).nearest(goal, &Budget::default()).unwrap();
    (Scene::new(outcome.link), outcome.note.unwrap())
}

#[test]
fn from_the_start_the_nearest_violation_is_the_shortest_counterexample() {
    for profile in Profile::ALL.iter().filter(|it| **it != Profile::Reference) {
        let spec = profile.spec();
        let spec = spec.with_sizes(|role| {
            if role == spec.main_role() {
                (2, 1)
            } else {
                (1, 0)
            }
        });
        let report = check(&spec, &CheckOptions::default());
        let mut lengths = Vec::new();
        for result in &report.properties {
            if let Some(run) = &result.counterexample {
                let shown = Scene::new(Link::to_run(&report.protocol, run));
                assert!(broken(&shown).contains(&result.property.name()));
                lengths.push((shown.last(), shown.loop_start().is_some()));
            }
        }
        let (found, _) = nearest(&Link::new(spec).to_string(), Goal::Violation);
        // A check's loop is not always the shortest that there is, and this one is.
        let (shortest, loops) = lengths.into_iter().min().unwrap();
        assert!(found.last() <= shortest, "{profile}");
        assert!(
            found.last() == shortest || loops || found.loop_start().is_some(),
            "{profile}"
        );
        assert!(!broken(&found).is_empty());
    }
}

#[test]
fn a_search_goes_on_from_the_state_on_show_and_keeps_the_members_names() {
    let (found, note) = nearest(
        "spares=0&expels=false&at=1&steps=stop:i3,stop:i1",
        Goal::Bump,
    );
    assert_eq!(found.link.steps[..2], ["stop:i3", "start:i3:24.8.1"]);
    assert_eq!((found.last(), found.misfit()), (11, None));
    assert_eq!(found.run.last_state().cluster_version().index(), 1);
    assert!(note.contains("Took 10 steps"), "{note}");
}

#[test]
fn a_goal_further_along_the_run_keeps_the_rest_of_it() {
    let (found, _) = nearest(&format!("at=7&{EARLY_JOIN}"), Goal::Bump);
    assert_eq!((found.at(), found.last()), (8, 9));
}

#[test]
fn a_loop_is_found_where_no_one_state_is_wrong() {
    let (found, _) = nearest(&format!("at=1&{STARVED_BUMP}"), Goal::Violation);
    assert_eq!(broken(&found), ["bumps-despite-churn"]);
    assert!(found.loop_start().is_some());
}

#[test]
fn from_inside_a_loop_the_nearest_violation_is_no_further_than_its_end() {
    for at in 3..10 {
        let (found, note) = nearest(&format!("at={at}&{STARVED_BUMP}"), Goal::Violation);
        assert!(
            found.last() <= 10 && note.contains("to the nearest violation"),
            "at {at}: {note}"
        );
        assert_eq!(broken(&found), ["bumps-despite-churn"]);
    }
}

#[test]
fn what_is_broken_already_is_not_found_again() {
    let (found, note) = nearest(EARLY_JOIN, Goal::Violation);
    assert!(
        note.contains("other than inside-window and nobody-stranded"),
        "{note}"
    );
    assert!(broken(&found).contains(&"no-unasked-downgrade"));
}

#[test]
fn only_a_finished_search_says_that_there_is_none() {
    let (same, note) = nearest("members=1&steps=stop:i1", Goal::Violation);
    assert!(note.starts_with("No violation can be reached"), "{note}");
    assert_eq!(same.last(), 1);
    for goal in [Goal::Violation, Goal::Bump] {
        let cut_short = scene("").nearest(goal, &Budget::default().with_max_states(50));
        assert!(cut_short.unwrap().note.unwrap().starts_with("Incomplete"));
    }
}

#[test]
fn nothing_holds_until_the_search_is_over() {
    let (verdicts, spec) = (Verdicts::default(), Profile::Picodata24.spec());
    let options = CheckOptions::default();
    let mut early = String::new();
    let cancelled = verdicts.check(&spec, &options, |panel| {
        early = panel;
        options.budget.cancel();
    });
    for panel in [early, cancelled.verdicts] {
        assert!(
            panel.contains("11 at the shortest") && !panel.contains("holds"),
            "{panel}"
        );
    }
    assert_eq!(verdicts.remembered(&spec), None);

    let small = spec.clone().resized(1, 1).unwrap();
    let finished = verdicts.check(&small, &CheckOptions::default(), drop);
    assert!(finished.verdicts.contains("holds"));
    assert_eq!(verdicts.remembered(&small), Some(finished));
    assert_eq!(verdicts.remembered(&spec), None);
}
