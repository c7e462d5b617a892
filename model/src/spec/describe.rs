//! A spec in a few words, so that no verdict is printed without what it covers.

use super::Spec;
use crate::names::{counted, list};

impl Spec {
    /// The cluster's size and releases.
    #[doc(hidden)]
    pub fn describe_cluster(&self) -> String {
        format!("{}; {}", self.describe_size(), self.describe_releases())
    }

    pub(crate) fn describe_size(&self) -> String {
        let members = counted(self.members, "member");
        format!("{members} and {}", counted(self.spares, "spare"))
    }

    pub(crate) fn describe_releases(&self) -> String {
        let mut parts = vec![
            format!("releases {}", list(&self.releases)),
            format!("bootstrap {}", self.bootstrap),
        ];
        if !self.bridges.is_empty() {
            let bridges = self.bridges.iter().map(|(a, b)| format!("{a} to {b}"));
            parts.push(format!("bridges from {}", list(bridges)));
        }
        if !self.flag_series.is_empty() {
            parts.push(format!("the flag on {}", list(&self.flag_series)));
        }
        parts.join("; ")
    }

    /// The bounds to lower for a smaller search: those above the reference's, or failing that
    /// all that can go lower.
    #[cfg(feature = "cli")]
    pub(crate) fn describe_costly_bounds(&self) -> String {
        let bounds = |spec: &Self| {
            [
                ("members", spec.members, 1),
                ("spares", spec.spares, 0),
                ("releases", spec.releases.len(), 1),
                ("late-requests", spec.late_requests, 0),
            ]
        };
        let (mut above_reference, mut above_least) = (Vec::new(), Vec::new());
        for ((key, now, least), (_, usual, _)) in
            bounds(self).into_iter().zip(bounds(&Self::reference()))
        {
            let words = format!("{key} (now {now})");
            above_reference.extend((now > usual).then(|| words.clone()));
            above_least.extend((now > least).then_some(words));
        }
        let mut choices = [above_reference, above_least].into_iter();
        let first = choices.find(|it| !it.is_empty());
        first.map_or("the faults under [environment]".to_owned(), |it| {
            it.join(" or ")
        })
    }

    /// What the environment may do.
    #[doc(hidden)]
    pub fn describe_faults(&self) -> String {
        let late = format!("{} at a time", counted(self.late_requests, "late request"));
        let faults = [
            (true, "crashes, restarts and joins without limit"),
            (self.expels, "expels"),
            (self.pins, "pins"),
            (self.leader_changes, "leader changes"),
            (self.late_requests > 0, &late),
        ];
        let enabled = faults.iter().filter(|(enabled, _)| *enabled);
        let words: Vec<&str> = enabled.map(|(_, words)| *words).collect();
        words.join("; ")
    }

    /// Where the design departs from the reference.
    #[doc(hidden)]
    pub fn describe_design(&self) -> String {
        let departures: Vec<String> = self
            .settings()
            .iter()
            .zip(Self::reference().settings())
            .filter(|(own, reference)| own.section == "protocol" && own.value != reference.value)
            .map(|(own, _)| format!("{}={}", own.key, own.value.plain()))
            .collect();
        if departures.is_empty() {
            "the reference".to_owned()
        } else {
            format!("the reference, but {}", departures.join(", "))
        }
    }
}
