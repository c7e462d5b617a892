//! Holds the model and the TLA+ module to each other.

use std::collections::{BTreeSet, HashSet};
use std::process::Command;
use std::sync::Mutex;

use super::*;
use crate::base::budget::Budget;
use crate::check::fixes::changes_to;
use crate::check::{CheckOptions, check};
use crate::protocol::{State, Step};
use crate::search::graph::Graph;
use crate::spec::value::Value;
use crate::spec::{KEYS, Profile};
use crate::testing::{any_spec, drawn, is_within};

fn code() -> String {
    let lines = PROTOCOL.lines().filter(|it| !it.starts_with("(*"));
    Vec::from_iter(lines.filter_map(|it| it.split("\\*").next())).join("\n")
}

#[test]
fn the_module_reads_every_key_and_knows_every_value() {
    let (code, spec) = (code(), Profile::Reference.spec());
    let (assumptions, rules) = code.split_once("VARIABLES").unwrap();
    let words = HashSet::<&str>::from_iter(rules.split(|it: char| !it.is_alphanumeric()));
    for key in KEYS.iter().filter(|it| it.has_definition()) {
        let name = identifier(key.name);
        assert!(words.contains(&*name), "protocol.tla does not read {name}");
        if let Value::Choice(_, offered) | Value::Events(_, offered) = (key.value)(&spec)
            && !["window", "workers.lag"].contains(&key.name)
        {
            let known = assumptions
                .lines()
                .find(|it| it.starts_with(&format!("ASSUME {name} ")));
            for value in offered {
                assert!(
                    known.unwrap().contains(&format!("{value:?}")),
                    "protocol.tla lacks {name} = {value}"
                );
            }
        }
    }
}

fn of_designs() -> impl Iterator<Item = Property> {
    Property::ALL
        .iter()
        .copied()
        .filter(|it| !it.is_of_rollout())
}

#[test]
fn the_module_defines_every_step_and_property_under_its_own_name() {
    let spec: Spec = "cluster.migrations = ['24.8']".parse().unwrap();
    let steps = Protocol::new(&spec).steps.into_iter().map(Step::name);
    for name in steps.chain(of_designs().map(Property::name)) {
        let defines = |line: &str| line.split([' ', '(']).next() == Some(&identifier(name));
        assert!(PROTOCOL.lines().any(defines), "protocol.tla lacks {name}");
    }
}

/// How many states TLC finds, or `None` if it finds one of `properties` violated.
fn tlc(export: &Export, spec: &Spec, properties: &[Property]) -> Option<usize> {
    let jar = std::env::var_os("SKEWGATE_TLC")
        .expect("SKEWGATE_TLC names tla2tools.jar: run .ci/install-tlc");
    let jar = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(jar);
    let directory = tempfile::tempdir().unwrap();
    let file = |extension| {
        directory
            .path()
            .join(format!("{}.{extension}", export.name))
    };
    std::fs::write(file("tla"), &export.module).unwrap();
    std::fs::write(file("cfg"), config(spec, properties.iter().copied())).unwrap();
    let mut java = Command::new("java");
    // A run is too short for the optimizing compiler to pay, and TLC unpacks its own modules into tmpdir.
    java.args([
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-Xmx512m",
        "-Djava.io.tmpdir=.",
        "-cp",
    ])
    .arg(jar);
    let output = java
        .args(["tlc2.TLC", "-nowarning", &export.name])
        .current_dir(&directory)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    match output.status.code() {
        Some(0) if said.contains("No error has been found") => {
            let (before, _) = said.rsplit_once(" distinct states found").unwrap();
            Some(before.rsplit(' ').next().unwrap().parse().unwrap())
        }
        Some(12 | 13) if said.contains("violated") => None,
        _ => panic!("TLC gave no verdict:\n{said}\n{}", export.module),
    }
}

fn violated(spec: &Spec) -> Vec<Property> {
    check(spec, &CheckOptions::default()).with_verdict(Verdict::Violated)
}

/// With no reduction. The module needs no mark on a state to see a step, so that is left out.
fn states(spec: &Spec) -> usize {
    let graph = Graph::explore(Protocol::new(spec), &Budget::default(), |_, _, _, _| {});
    HashSet::<State>::from_iter(graph.states().iter().map(|&it| State {
        lowered_unasked: false,
        ..it
    }))
    .len()
}

/// Where TLC and `check` differ on `spec`. One run that passes shows that each of its properties holds.
fn differences(spec: &Spec) -> Vec<String> {
    let (export, violated, ours) = (
        Export::new("mine.toml", spec).unwrap(),
        violated(spec),
        states(spec),
    );
    let holding = Vec::from_iter(spec.properties().filter(|it| !violated.contains(it)));
    let missed = violated
        .iter()
        .filter(|&&it| tlc(&export, spec, &[it]).is_some());
    let mut found = Vec::from_iter(missed.map(|it| format!("only `check` finds {it} violated")));
    let unreduced = check(spec, &CheckOptions::default().without_reductions());
    if unreduced.is_exhaustive && !violated.contains(&Property::NoUnaskedDowngrade) {
        assert_eq!(unreduced.states, ours, "{}", spec.to_toml());
    }
    match tlc(&export, spec, &holding) {
        Some(theirs) => found.extend(
            (theirs != ours).then(|| format!("TLC has {theirs} states, and the model {ours}")),
        ),
        None => found.push(format!("only TLC finds one of {holding:?} violated")),
    }
    found
        .into_iter()
        .map(|it| format!("{it}, in:\n{}", spec.to_toml()))
        .collect()
}

fn assert_agree(specs: &[Spec]) {
    let (left, found) = (Mutex::new(specs.iter()), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..CheckOptions::default().threads.get() {
            scope.spawn(|| {
                while let Some(spec) = { left.lock().unwrap().next() } {
                    let differences = differences(spec);
                    found.lock().unwrap().extend(differences);
                }
            });
        }
    });
    let violations: usize = specs.iter().map(|it| violated(it).len()).sum();
    let verdicts: usize = specs.iter().map(|it| it.properties().count()).sum();
    let states: usize = specs.iter().map(states).sum();
    println!(
        "{} specs, {states} states, {verdicts} verdicts, of which {violations} are `violated`",
        specs.len()
    );
    assert_eq!(found.into_inner().unwrap().join("\n"), "");
}

fn small_specs(most_states: usize) -> impl Iterator<Item = Spec> {
    drawn(any_spec()).filter(move |it| is_within(it, most_states))
}

/// Each key's value, each verdict, and each kind of step that is taken.
fn traits(spec: &Spec) -> BTreeSet<String> {
    let report = check(spec, &CheckOptions::default());
    let values = KEYS.iter().map(|key| match (key.value)(spec) {
        value @ (Value::Count(_) | Value::Switch(_) | Value::Choice(..)) => {
            format!("{} = {}", key.name, value.plain())
        }
        value => format!(
            "{} is set: {}",
            key.name,
            value != (key.value)(&Profile::Reference.spec())
        ),
    });
    let verdicts = report
        .properties
        .iter()
        .map(|it| format!("{} {}", it.property, it.verdict));
    let steps = report
        .steps_fired
        .iter()
        .filter(|it| it.1 > 0)
        .map(|it| it.0.to_owned());
    values.chain(verdicts).chain(steps).collect()
}

#[test]
#[ignore = "needs Java and TLC: see docs/tla.md"]
fn tlc_agrees_on_a_sample_that_has_every_value_verdict_and_step() {
    let pool = Vec::from_iter(small_specs(1_500).take(150).map(|it| (traits(&it), it)));
    let mut wanted = BTreeSet::from_iter(pool.iter().flat_map(|it| &it.0).cloned());
    for property in of_designs() {
        assert!(
            wanted.contains(&format!("{property} holds"))
                && wanted.contains(&format!("{property} violated")),
            "{property}"
        );
    }
    for change in changes_to(&"cluster.migrations = ['24.8']".parse().unwrap()) {
        let is_switch = matches!(change.value, Value::Switch(_) | Value::Choice(..));
        let (key, value) = change.pair();
        assert!(
            !is_switch || wanted.contains(&format!("{key} = {value}")),
            "{key} = {value}"
        );
    }
    let mut sample = Vec::new();
    while !wanted.is_empty() {
        let (traits, spec) = pool
            .iter()
            .max_by_key(|it| it.0.intersection(&wanted).count())
            .unwrap();
        wanted.retain(|it| !traits.contains(it));
        sample.push(spec.clone());
    }
    assert_agree(&sample);
}

#[test]
#[ignore = "needs Java and TLC, and is long: see docs/tla.md"]
fn many_specs_get_the_same_verdicts_from_both() {
    let count = std::env::var("SKEWGATE_SPECS").map_or(500, |it| it.parse().unwrap());
    assert_agree(&Vec::from_iter(small_specs(1_500).take(count)));
}

#[test]
#[ignore = "needs Java and TLC: see docs/tla.md"]
fn tlc_agrees_whatever_the_names() {
    let spec = r#"[cluster]
        members = 1
        spares = 0
        names = ['(* é']
        numbering = "listed"
        releases = ['"a" *) \* ====', '日', '本', '\u{65e5}']
        next-cluster-version-compatible = ['日']"#;
    let spec: Spec = spec.parse().unwrap();
    let marks = (' '..='~').filter(|it| !it.is_alphanumeric());
    let marked = ["a".to_owned(), format!("a{}", String::from_iter(marks))];
    let marked = spec.clone().with_listed_releases(&marked).unwrap();
    let export = Export::new("`.toml", &marked).unwrap();
    assert_eq!(tlc(&export, &marked, &[]), Some(states(&marked)));
    for name in [
        "TLC.toml",
        "tlc.toml",
        "MODULE",
        "3.5 (* \"é\"\n====.toml",
        "plan.toml",
    ] {
        let export = Export::new(name, &spec).unwrap();
        assert_eq!(tlc(&export, &spec, &[]), Some(states(&spec)), "{name}");
    }
}

#[test]
#[ignore = "needs Java and TLC: see docs/tla.md"]
fn tlc_agrees_with_the_manual_on_a_rule_of_ones_own() {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/tla.md")).unwrap();
    let rule = page
        .split("```tla\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let spec: Spec =
        "cluster = { members = 1, releases = ['1.0', '1.1'] }\nprotocol.bump-guard = 'none'\n\
        environment.leader-changes = false"
            .parse()
            .unwrap();
    let mut export = Export::new("mine", &spec).unwrap();
    assert_eq!(tlc(&export, &spec, &[Property::InsideWindow]), None);
    let first_line = rule
        .lines()
        .find(|it| !it.starts_with("\\*"))
        .unwrap()
        .split(" ==")
        .next()
        .unwrap();
    let old = export
        .module
        .split_inclusive('\n')
        .skip_while(|it| !it.starts_with(&format!("{first_line} ==")));
    let old = String::from_iter(old.take_while(|it| *it != "\n"));
    export.module = export.module.replace(&old, rule);
    assert!(tlc(&export, &spec, &[Property::InsideWindow]).is_some_and(|it| it != states(&spec)));
}
