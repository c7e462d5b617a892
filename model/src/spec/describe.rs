//! A spec in a few words, so that no verdict is printed without what it covers.

use super::{KEYS, Key, Pins, Role, Spec, Task};
use crate::base::text::{counted, list};

impl Spec {
    /// The cluster's size and releases.
    pub fn describe_cluster(&self) -> String {
        format!("{}; {}", self.describe_size(), self.describe_releases())
    }

    pub(crate) fn describe_size(&self) -> String {
        let of_role = |role| {
            let (members, spares) = self.size_of(role);
            let members = counted(members, self.word_for(role).unwrap_or("member"));
            format!("{members} and {}", counted(spares, "spare"))
        };
        Vec::from_iter(self.roles().map(of_role)).join(", ")
    }

    pub(crate) fn describe_releases(&self) -> String {
        let mut parts = vec![
            format!("releases {}", list(&self.releases)),
            format!("bootstrap {}", self.bootstrap.version),
        ];
        if !self.bridges.is_empty() {
            let bridges = self
                .bridges()
                .into_iter()
                .map(|(a, b)| format!("{a} to {b}"));
            parts.push(format!("bridges from {}", list(bridges)));
        }
        if !self.flag_series.is_empty() {
            let flagged = self.flag_series.iter().map(|&it| self.series_name(it));
            parts.push(format!("the flag on {}", list(flagged)));
        }
        if self.has_migrations() {
            let migrating = self.migrations.iter().map(|&it| self.series_name(it));
            parts.push(format!("migrations to {}", list(migrating)));
        }
        parts.join("; ")
    }

    /// The bounds to lower for a smaller search. Members cost the most, so they always come first.
    /// Others are named if they are above the reference's, or once there is only one member.
    #[cfg(feature = "cli")]
    pub(crate) fn describe_costly_bounds(&self) -> String {
        let usual = Self::reference();
        let floor = |least, usual| if self.members > 1 { usual } else { least };
        let bounds = [
            ("members", self.members, 1),
            ("workers.members", self.worker_members, 1),
            ("workers.spares", self.worker_spares, 0),
            (
                "rollout.crashes",
                self.crashes,
                if self.has_rollout() { 0 } else { usize::MAX },
            ),
            ("spares", self.spares, floor(0, usual.spares)),
            (
                "releases",
                self.releases.len(),
                floor(1, usual.releases.len()),
            ),
            (
                "late-requests",
                self.late_requests,
                floor(0, usual.late_requests),
            ),
        ];
        let costly = bounds.iter().filter(|(_, now, floor)| now > floor);
        let words: Vec<_> = costly
            .map(|(key, now, _)| format!("{key} (now {now})"))
            .collect();
        match words.is_empty() {
            true => "the faults under [environment]".to_owned(),
            false => words.join(" or "),
        }
    }

    /// What the environment may do.
    pub fn describe_faults(&self) -> String {
        let late = format!("{} at a time", counted(self.late_requests, "late request"));
        let crashes = match self.crashes {
            0 => "no crash".to_owned(),
            1 => "1 crash".to_owned(),
            count => format!("up to {count} crashes"),
        };
        let is_free = !self.has_rollout();
        let faults = [
            (is_free, "crashes, restarts and joins without limit"),
            (is_free && self.expels, "expels"),
            (is_free && self.pins == Pins::Both, "pins"),
            (is_free && self.pins == Pins::Hold, "pins that hold"),
            (is_free && self.pins == Pins::Lower, "pins that lower"),
            (!is_free, &crashes),
            (!self.on_abort.is_empty(), "an abort"),
            (self.leader_changes, "leader changes"),
            (self.late_requests > 0, &late),
        ];
        let enabled = faults.iter().filter(|(enabled, _)| *enabled);
        let words: Vec<&str> = enabled.map(|(_, words)| *words).collect();
        words.join("; ")
    }

    /// Its steps and its gate, if it has a rollout.
    pub fn describe_rollout(&self) -> Option<String> {
        let numbered = |tasks: &[Task]| {
            Vec::from_iter(
                (1..)
                    .zip(tasks)
                    .map(|(number, it)| format!("{number}. {it}")),
            )
            .join(", ")
        };
        let abort =
            (!self.on_abort.is_empty()).then(|| format!("; on abort {}", numbered(&self.on_abort)));
        self.has_rollout().then(|| {
            format!(
                "{}{}; gate {}, {} at once",
                numbered(&self.tasks),
                abort.unwrap_or_default(),
                self.gate,
                self.at_once
            )
        })
    }

    /// Whether `key` has a part in this design.
    pub(crate) fn is_designed_by(&self, key: &Key) -> bool {
        key.is_of_design() && (key.section != "workers" || self.has(Role::Worker))
    }

    /// Where the design departs from the reference.
    pub fn describe_design(&self) -> String {
        let reference = Self::reference();
        let departures: Vec<String> = (KEYS.iter())
            .filter(|key| self.is_designed_by(key) && (key.value)(self) != (key.value)(&reference))
            .map(|key| format!("{}={}", key.name, (key.value)(self).plain()))
            .collect();
        if departures.is_empty() {
            "the reference".to_owned()
        } else {
            format!("the reference, but {}", departures.join(", "))
        }
    }
}
