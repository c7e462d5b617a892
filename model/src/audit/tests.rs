//! Runs of the model, with their hidden steps dropped, as histories.

use std::cell::Cell;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::check::{CheckOptions, check};
use crate::history::History;
use crate::protocol::Step;
use crate::run::Event;
use crate::testing::{any_spec, example_specs, led_by, random_runs, seeded};

/// A history with a violation needs the search that leaves out no run, which can be long.
fn brief() -> Budget {
    Budget::default().with_max_states(50_000)
}

/// What a system would log of `events`. It leaves out some `started` and `stopped` lines that it may.
fn lines_of(protocol: &Protocol, events: &[Event], random: &mut Rng) -> Vec<Value> {
    let (first, [starts_kept, stops_kept]) =
        (protocol.initial_state(), [(); 2].map(|()| random.u8(..=2)));
    let version = |it| protocol.version(it).to_string();
    let members = Value::from_iter(first.retained().map(|(member, it)| {
        (
            member.to_string(),
            json!({ "version": version(it.release), "role": first.role(member).name() }),
        )
    }));
    let mut lines = vec![
        json!({ "event": "begin", "version": version(first.cluster_version), "members": members }),
    ];
    for (
        index,
        Event {
            before,
            step,
            after,
            refusal,
        },
    ) in events.iter().enumerate()
    {
        let about = |event, member: Member, it: Binary| json!({ "event": event, "member": member.to_string(), "role": first.role(member).name(), "version": version(it.release), "flagged": it.flagged });
        let later = || {
            events[index + 1..]
                .iter()
                .filter(|it| it.step.member() == step.member())
        };
        let is_answer = |it: &Event| {
            matches!(it.step, Step::Commit(_))
                || (matches!(it.step, Step::Check(_)) && it.refusal.is_some())
        };
        let is_answered = || {
            later()
                .find(|it| is_answer(it) || matches!(it.step, Step::Stop(_)))
                .is_some_and(is_answer)
        };
        // With no `stopped`, the next answer for this binary would be the dead process's.
        let may_go_unlogged = |member| {
            let unanswered = before
                .started(member)
                .filter(|_| before.running(member).is_none());
            let next = later().find_map(|it| match it.step {
                Step::Start(_, binary) => Some(binary),
                _ => None,
            });
            next.is_some() && next != unanswered
        };
        lines.extend(match *step {
            Step::Start(member, it) if refusal.is_some() => Some(about("refused", member, it)),
            Step::Start(member, it) if after.running(member).is_some() => {
                Some(about("serving", member, it))
            }
            Step::Start(member, it) => (random.u8(..2) < starts_kept || !is_answered())
                .then(|| about("started", member, it)),
            Step::Check(member) | Step::Commit(member) if refusal.is_some() => before
                .started(member)
                .map(|it| about("refused", member, it)),
            Step::Commit(member) => after.running(member).map(|it| about("serving", member, it)),
            Step::Stop(member) => (random.u8(..2) < stops_kept || !may_go_unlogged(member))
                .then(|| json!({ "event": "stopped", "member": member.to_string() })),
            Step::Expel(member) => {
                Some(json!({ "event": "expelled", "member": member.to_string() }))
            }
            Step::Pin(it) => Some(json!({ "event": "pin", "version": version(it) })),
            Step::Unpin => Some(json!({ "event": "unpin" })),
            _ => (before.cluster_version != after.cluster_version).then(
                || json!({ "event": "cluster-version", "version": version(after.cluster_version) }),
            ),
        });
    }
    lines
}

/// Gives each line a time that is off by less than half the error, and sorts them by it.
fn blur(lines: &mut [Value], random: &mut Rng) {
    let mut latest = std::collections::HashMap::new();
    for (index, line) in (0..).zip(&mut lines[1..]) {
        let own = latest.entry(line["member"].to_string()).or_insert(0);
        *own = (index * 400 + random.i64(..=990).rem_euclid(990)).max(*own);
        line["time"] = chrono::DateTime::from_timestamp_millis(*own)
            .unwrap()
            .to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
            .into();
    }
    lines[1..].sort_by_key(|it| it["time"].to_string());
}

fn text(lines: &[Value]) -> String {
    lines.iter().map(|it| format!("{it}\n")).collect()
}

fn audited(design: &Spec, lines: &[Value], budget: &Budget) -> Audit {
    let history = History::read(design, text(lines).as_bytes(), Duration::from_secs(1)).unwrap();
    audit(design, &history.parts[0], budget)
}

/// Whether the lines show a violation under any design.
fn is_seen_alone(design: &Spec, lines: &[Value]) -> bool {
    let history = History::read(design, text(lines).as_bytes(), Duration::from_secs(1)).unwrap();
    let script = &Script::new(&history.parts[0]);
    let question = Question {
        design: &lenient(design),
        script,
        is_lenient: true,
        properties: &properties(design),
        stages: script.lines.len() as Stage,
        budget: &brief(),
    };
    matches!(judge(question), Ok((Finding::Violated(_), _)))
}

/// Fails on a wrong finding, and returns how many of the histories were of safe runs.
fn audit_its_runs(spec: &Spec, runs: u64) -> usize {
    let (protocol, mut of_safe_runs) = (Protocol::new(spec), 0);
    let breaks = |event: &Event| {
        let mut seen = spec
            .properties()
            .filter(|it| it.concern().is_some_and(|it| it != Concern::Disks));
        seen.any(|it| protocol.violates(&event.after, it))
    };
    for (seed, run) in (0..).zip(random_runs(&protocol, runs)) {
        let (events, mut random) = (run.events(), Rng::with_seed(seed));
        let sound = events.iter().position(breaks).unwrap_or(events.len());
        for end in [sound, events.len()] {
            let mut lines = lines_of(&protocol, &events[..end], &mut random);
            if lines.len() < 2 {
                continue;
            }
            if seed % 2 == 1 {
                blur(&mut lines, &mut random);
            }
            let budget = if end > sound {
                brief()
            } else {
                Budget::default()
            };
            let audit = audited(spec, &lines, &budget);
            let place = || format!("{}\n{}", spec.to_toml(), text(&lines));
            match &audit.finding {
                Finding::Explained => {
                    assert!(!is_seen_alone(spec, &lines), "{}", place());
                    // The model itself takes the run, step by step, and finds it safe.
                    let Whole {
                        protocol,
                        run,
                        left_out,
                        ..
                    } = audit
                        .story
                        .trace
                        .as_ref()
                        .unwrap_or_else(|| panic!("{}", place()));
                    assert_eq!(*left_out, [0, 0], "{}", place());
                    let is_safe = |it: &Event| {
                        properties(spec)
                            .iter()
                            .all(|&property| !protocol.violates(&it.after, property))
                    };
                    assert!(run.events().iter().all(is_safe), "{}", place());
                }
                Finding::Violated { .. } | Finding::Unfinished { .. } => {
                    assert!(end > sound, "{}", place())
                }
                Finding::Unexplained(it) => panic!("line {}, in:\n{}", it.line, place()),
            }
            if let Some(Whole { protocol, run, .. }) = &audit.story.trace {
                assert_eq!(
                    crate::Trace::decode(&crate::Trace::encode(protocol, run, ""))
                        .unwrap()
                        .run,
                    *run
                );
            }
            of_safe_runs += usize::from(end == sound);
        }
    }
    of_safe_runs
}

#[test]
fn every_safe_run_of_any_design_is_explained_and_no_run_is_unexplained() {
    let specs = std::env::var("SKEWGATE_SPECS").map_or(40, |it| it.parse().unwrap());
    let safe_runs = Cell::new(0);
    proptest!(seeded(specs), |(spec in any_spec(), members in 1..=3usize)| {
        let count = audit_its_runs(&led_by(&spec, members, 1), 4);
        safe_runs.set(safe_runs.get() + count);
    });
    println!("{} histories of safe runs are explained", safe_runs.get());
    assert!(safe_runs.get() > specs as usize);
}

fn stored(name: &str, clock_error: Duration) -> Finding {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/histories");
    let file = |extension| folder.join(name).with_extension(extension);
    let design = Spec::load(&file("toml"), None).unwrap();
    let lines = File::open(file("jsonl")).unwrap();
    let history = History::read(&design, lines, clock_error).unwrap();
    audit(&design, &history.parts[0], &Budget::default()).finding
}

#[test]
fn a_history_with_too_many_runs_to_try_them_all_is_still_explained() {
    for name in ["rare-run", "several-steps"] {
        assert!(
            matches!(stored(name, Duration::ZERO), Finding::Explained),
            "{name}"
        );
    }
}

#[test]
fn the_search_ends_though_the_order_that_got_furthest_comes_to_nothing() {
    let finding = stored("dead-end", Duration::from_secs(1));
    assert!(matches!(finding, Finding::Violated { .. }));
}

#[test]
fn a_run_that_leaves_the_window_is_a_violation_of_its_own_design_and_none_of_the_references() {
    let mut runs = 0;
    for path in example_specs() {
        let spec = Spec::load(&path, None).unwrap();
        let options = CheckOptions {
            properties: vec![Property::InsideWindow],
            ..CheckOptions::default()
        };
        if spec.expected(Property::InsideWindow) != crate::Verdict::Violated {
            continue;
        }
        let report = check(&spec, &options);
        let events = report.properties[0]
            .counterexample
            .as_ref()
            .unwrap()
            .events();
        let lines = lines_of(&report.protocol, events, &mut Rng::with_seed(runs));
        let keys = crate::spec::KEYS
            .iter()
            .filter(|it| it.section == "protocol" && it.name != "window");
        let reference = keys.map(|it| {
            (
                it.name.to_owned(),
                (it.value)(&crate::Profile::Reference.spec()).plain(),
            )
        });
        let reference = spec.with_all(&Vec::from_iter(reference)).unwrap();
        let place = format!("{}\n{}", path.display(), text(&lines));
        assert!(
            matches!(
                audited(&spec, &lines, &brief()).finding,
                Finding::Violated { .. }
            ),
            "{place}"
        );
        assert!(
            matches!(
                audited(&reference, &lines, &brief()).finding,
                Finding::Unexplained(_)
            ),
            "{place}"
        );
        assert!(is_seen_alone(&reference, &lines), "{place}");
        runs += 1;
    }
    assert!(runs > 10);
}
