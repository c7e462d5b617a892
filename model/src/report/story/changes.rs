//! What one step changed.

use super::Narrator;
use crate::protocol::{Plan, Process, Record, Release, State};

impl Narrator<'_> {
    pub(super) fn changes(&self, before: &State, after: &State) -> Vec<String> {
        self.changed_parts(before, after)
            .map(|(part, old, new)| format!("{part}: {old} -> {new}"))
            .collect()
    }

    /// Each part that differs, with what it was and what it is.
    pub(crate) fn changed_parts(
        &self,
        before: &State,
        after: &State,
    ) -> impl Iterator<Item = (String, String, String)> {
        self.parts(before)
            .into_iter()
            .zip(self.parts(after))
            .filter(|(old, new)| old != new)
            .map(|((part, old), (_, new))| (part, old, new))
    }

    /// Every part of a state, named and in words, in a fixed order.
    pub(crate) fn parts(&self, state: &State) -> Vec<(String, String)> {
        let none = || "none".to_owned();
        let version = |it: Option<Release>| it.map_or_else(none, |it| self.version(it).to_string());
        let series = |it: Option<Release>| it.map_or_else(none, |it| self.series(it));
        let plan = |plan: Option<Plan>| {
            let void = plan.is_some_and(|plan| plan.stale);
            version(plan.map(|plan| plan.target)) + if void { ", void" } else { "" }
        };
        let State {
            cluster_version,
            peak,
            pin,
            floor,
            data_format,
            is_migrating,
            plan: own_plan,
            orphan,
            is_asleep,
            lowered_unasked: _,
            slots,
        } = *state;
        let mut parts = vec![
            ("cluster version".into(), version(Some(cluster_version))),
            ("highest series in the log".into(), series(peak)),
            ("pin".into(), version(pin)),
            ("floor".into(), series(floor)),
            ("data format".into(), series(data_format)),
            (
                "migration".into(),
                if is_migrating {
                    "under way".into()
                } else {
                    none()
                },
            ),
        ];
        for (member, slot) in state.members().zip(slots.iter()) {
            let (record, process, late, [learnt, disk_format]) = slot.parts();
            let process = match process {
                Process::Down => "down".to_owned(),
                Process::Asking(binary) => format!("asking {}", self.binary(binary)),
                Process::Proposed(request) => format!("proposed {}", self.binary(request.binary)),
                Process::Running(binary) => format!("running {}", self.binary(binary)),
            };
            let cut_off = if self.protocol.is_cut_off(state, member) {
                ", cut off"
            } else {
                ""
            };
            let record = match record {
                Record::None => none(),
                Record::Retained(binary) => self.binary(binary),
                Record::Expelled(_) => "expelled".to_owned(),
            };
            let late = late.map_or_else(none, |late| {
                self.binary(late.request.binary) + if late.superseded { ", superseded" } else { "" }
            });
            let name = self.protocol.name(member);
            parts.extend([
                (name.clone(), process + cut_off),
                (format!("{name}'s record"), record),
                (format!("{name}'s late request"), late),
                (format!("{name}'s learnt version"), version(learnt)),
                (format!("{name}'s disk format"), series(disk_format)),
            ]);
        }
        parts.push((
            "governor".into(),
            if is_asleep { "asleep" } else { "awake" }.into(),
        ));
        parts.push(("plan".into(), plan(own_plan)));
        parts.push(("old leader's plan".into(), plan(orphan)));
        parts
    }
}
