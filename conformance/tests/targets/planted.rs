//! The bugs in `../planted/`, which were written with no knowledge of the suite.

use std::sync::Mutex;

use crate::common::{Sandbox, has_python_for, repository_file};

/// A change to the plan reshuffles it, so the default seed alone is allowed to miss a few.
const MISSES_BY_DEFAULT: usize = 2;
/// The first two scenarios have 58 operations, and the first six 198. Of 30 bugs, they must catch so many.
const EARLY: [(&str, usize); 2] = [("--max-traces 2", 15), ("--max-traces 6", 24)];
const OTHER_SEEDS: [&str; 3] = ["--seed 1", "--seed 2", "--seed 3"];
/// Most of the time goes in waiting for bumps that never come.
const AT_ONCE: usize = 4;

fn measure(file: &str) {
    if !has_python_for(file) {
        return;
    }
    let text = repository_file(&format!("conformance/tests/planted/{file}"));
    let sandbox = Sandbox::new().with(file, &text);
    let conform =
        |bug: &str, flags: &str| format!("conform --adapter 'python3 {file} {bug}' {flags}");
    for seed in OTHER_SEEDS {
        sandbox.expect(0, &conform("", seed));
    }
    let is_caught = |bug, flags| {
        let output = sandbox.command(&conform(bug, flags)).output().unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{bug}: {output:?}"
        );
        !output.status.success()
    };

    let list = sandbox.shell(&format!("python3 {file} --list")).output();
    let bugs = String::from_utf8(list.unwrap().stdout).unwrap();
    assert_eq!(bugs.lines().count(), 30);
    let missed_with = |flags: &'static str| {
        let (left, missed) = (Mutex::new(bugs.lines()), Mutex::new(Vec::new()));
        std::thread::scope(|scope| {
            for _ in 0..AT_ONCE {
                scope.spawn(|| {
                    let bugs = std::iter::from_fn(|| left.lock().unwrap().next());
                    let own = Vec::from_iter(bugs.filter(|it| !is_caught(it, flags)));
                    missed.lock().unwrap().extend(own);
                });
            }
        });
        let missed = missed.into_inner().unwrap();
        println!(
            "{file} {flags}: {} of 30; missed {missed:?}",
            30 - missed.len()
        );
        missed
    };
    for (flags, least) in EARLY {
        assert!(30 - missed_with(flags).len() >= least);
    }
    let missed = missed_with("");
    assert!(missed.len() <= MISSES_BY_DEFAULT);
    for bug in missed {
        assert!(OTHER_SEEDS.iter().any(|it| is_caught(bug, it)), "{bug}");
    }
}

#[test]
#[ignore = "takes minutes; .ci/long runs it"]
fn the_first_set_is_caught() {
    measure("first.py");
}

#[test]
#[ignore = "takes minutes; .ci/long runs it"]
fn the_second_set_is_caught() {
    measure("second.py");
}
