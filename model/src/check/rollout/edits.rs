//! The small changes to a rollout that `--suggest` tries.

use strum::VariantArray;

use crate::base::version::Version;
use crate::spec::{Gate, Pins, Spec, Task};

/// Each spec that one edit of `spec`'s rollout gives.
pub(in crate::check) fn edits(spec: &Spec) -> Vec<Spec> {
    let with = |edit: &dyn Fn(&mut Spec)| {
        let mut edited = spec.clone();
        edit(&mut edited);
        edited
    };
    let gates = Gate::VARIANTS
        .iter()
        .map(|&gate| with(&|it| it.gate = gate));
    let paces = (1..spec.at_once.min(Spec::MAX_SLOTS))
        .rev()
        .map(|count| with(&|it| it.at_once = count));
    let steps = of_list(spec, &spec.tasks).into_iter().map(|tasks| Spec {
        tasks,
        ..spec.clone()
    });
    let aborts = of_list(spec, &spec.on_abort)
        .into_iter()
        .map(|on_abort| Spec {
            on_abort,
            ..spec.clone()
        });
    let all = gates
        .chain(paces)
        .chain(steps)
        .chain(aborts)
        .chain(with_a_hold(spec));
    all.filter(|it| it != spec)
        .filter_map(|it| it.checked().ok())
        .collect()
}

/// `tasks` with one step put in that may be missing, or with two roles in the other order.
fn of_list(spec: &Spec, tasks: &[Task]) -> Vec<Vec<Task>> {
    let mut lists = Vec::new();
    for place in (0..=tasks.len()).filter(|_| !tasks.is_empty()) {
        let (before, after) = tasks.split_at(place);
        let installed: Option<&Version> = match before.iter().rev().find_map(Task::batch) {
            Some(batch) => Some(&batch.release),
            None => spec
                .founders
                .iter()
                .filter(|it| !it.is_lost)
                .map(|it| &it.version)
                .min(),
        };
        let is_pinned =
            spec.first_pin.is_some() || before.iter().any(|it| matches!(it, Task::Pin(_)));
        let missing = [
            installed.map(|it| spec.task_to_reach(it.clone())),
            is_pinned.then_some(Task::Unpin),
            (place == 0 && spec.founders.iter().any(|it| it.is_lost)).then_some(Task::ExpelLost),
        ];
        let missing = missing
            .into_iter()
            .flatten()
            .filter(|it| !tasks.contains(it));
        lists.extend(missing.map(|it| [before, &[it], after].concat()));
        if let [one, other, rest @ ..] = after
            && let Some((first, second)) = one.batch().zip(other.batch())
            && first.release == second.release
        {
            lists.push([before, &[other.clone(), one.clone()], rest].concat());
        }
    }
    lists
}

/// With the version held until every member has moved.
fn with_a_hold(spec: &Spec) -> Option<Spec> {
    let first = spec.tasks.iter().position(|it| it.batch().is_some())?;
    let moves = spec.tasks[first..]
        .iter()
        .take_while(|it| it.batch().is_some())
        .count();
    let mut held = spec.clone();
    held.tasks.insert(first + moves, Task::Unpin);
    held.tasks
        .insert(first, Task::Pin(spec.bootstrap.version.clone()));
    held.on_abort
        .extend((!spec.on_abort.is_empty()).then_some(Task::Unpin));
    held.pins = if spec.pins.may_lower() {
        Pins::Both
    } else {
        Pins::Hold
    };
    (!spec.tasks.iter().any(|it| matches!(it, Task::Pin(_)))).then_some(held)
}
