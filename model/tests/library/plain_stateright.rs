//! Stateright's own checkers, as they come, judge the public models.

use skewgate_model::{Protocol, State, StateSpace};
use stateright::{Checker, HasDiscoveries, Model, UniformChooser};

const SMALL: &str = "cluster = { members = 1, releases = ['1.0', '1.1'] }\n";

fn protocol(keys: &str) -> Protocol {
    Protocol::new(&format!("{SMALL}{keys}").parse().unwrap())
}

/// Whether each of breadth first, depth first and simulation finds `property` violated.
fn rejections<M>(model: &M, property: &'static str) -> [bool; 3]
where
    M: Model<State = State, Action: Clone + PartialEq + Send + Sync>
        + Clone
        + Send
        + Sync
        + 'static,
{
    let checker = || {
        let once_found = HasDiscoveries::AnyOf([property].into());
        model.clone().checker().finish_when(once_found)
    };
    let random = checker().target_state_count(300_000);
    [
        checker().spawn_bfs().join().discovery(property),
        checker().spawn_dfs().join().discovery(property),
        random
            .spawn_simulation(1, UniformChooser)
            .join()
            .discovery(property),
    ]
    .map(|it| it.is_some())
}

#[test]
fn each_checker_rejects_a_faulty_design_and_passes_the_reference() {
    for (fault, property) in [
        ("protocol.bump-guard = 'none'", "inside-window"),
        (
            "protocol.bump-counts = 'all'",
            "eventually-bumps (no stall)",
        ),
    ] {
        for (protocol, is_faulty) in [(protocol(fault), true), (protocol(""), false)] {
            assert_eq!(
                rejections(&protocol, property),
                [is_faulty; 3],
                "{property}"
            );
            let space = StateSpace::new(protocol, true);
            assert_eq!(rejections(&space, property), [is_faulty; 3], "{property}");
        }
    }
}

#[test]
#[should_panic(expected = "inside-window")]
fn asserting_the_properties_of_an_unguarded_bump_fails() {
    let space = StateSpace::new(protocol("protocol.bump-guard = 'none'"), true);
    space.checker().spawn_bfs().join().assert_properties();
}
