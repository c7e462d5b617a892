//! Values that are each valid, but make no sense together.

use super::{BumpCounts, Lowers, MAX_SLOTS, Role, Spec};
use crate::base::error::InputError;
use crate::base::property::Property;

impl Spec {
    /// The first conflict, with the two keys that make it.
    pub(super) fn conflict(&self) -> Option<([&'static str; 2], InputError)> {
        let counts_everyone =
            matches!(self.bump_counts, BumpCounts::Retained | BumpCounts::Running);
        let (has_voters, has_workers) = (self.members > 0, self.has(Role::Worker));
        let too_large = self.size_past_limit();
        let conflicts = [
            (
                !has_voters && self.worker_members == 0,
                ["members", "workers.members"],
                "a cluster needs a member",
                "set members to 1 or more",
            ),
            (
                too_large.is_some(),
                match has_workers {
                    true => ["workers.members", "members"],
                    false => ["members", "spares"],
                },
                too_large.as_deref().unwrap_or_default(),
                "lower them: most races need only 2 or 3 members and 1 spare",
            ),
            (
                !has_voters && self.spares > 0,
                ["spares", "members"],
                "a cluster with no voters has no spare for one",
                "set spares = 0 under [cluster]; those for workers go under [workers]",
            ),
            (
                !has_voters && self.counts_a_group(),
                ["bump-counts", "members"],
                "`bump-counts` names a group of voters, but there are none",
                r#"set bump-counts = "retained" under [protocol], or add voters"#,
            ),
            (
                !has_voters && self.counts_no(Role::Worker),
                ["workers.bump-counts", "members"],
                "there are no voters and no worker is counted, so the governor counts nobody",
                r#"set `bump-counts` to "retained" or "running" under [workers], or add voters"#,
            ),
            (
                self.bump_prepare && has_workers,
                ["bump-prepare", "workers.members"],
                "`bump-prepare` cannot go with workers",
                "set bump-prepare = false, or members = 0 and spares = 0 under [workers]",
            ),
            (
                self.operator_bumps() && self.governor_sleeps(),
                ["bump-wakes", "bump-target"],
                r#"`bump-wakes` is a list, but under bump-target = "chosen" an operator bumps, and nothing sleeps"#,
                r#"set bump-wakes = "always", or another `bump-target`"#,
            ),
            (
                self.bump_prepare && self.lowers != Lowers::Never,
                ["bump-prepare", "lowers"],
                "`bump-prepare` describes a version that only rises, but `lowers` lets it fall",
                "set lowers = false, or bump-prepare = false",
            ),
            (
                self.bump_prepare && !counts_everyone,
                ["bump-counts", "bump-prepare"],
                "`bump-prepare` waits for every member, or every running one, but `bump-counts` names others",
                r#"set `bump-counts` to "retained" or "running", or bump-prepare = false"#,
            ),
        ];
        match conflicts.into_iter().find(|it| it.0) {
            Some((_, keys, message, help)) => Some((keys, InputError::new(message, help))),
            None => self.rollout_conflict(),
        }
    }

    fn size_past_limit(&self) -> Option<String> {
        let (members, spares) = (self.members, self.spares);
        let workers = self.worker_members.saturating_add(self.worker_spares);
        (members.saturating_add(spares).saturating_add(workers) > MAX_SLOTS).then(|| match workers {
            0 => format!("members ({members}) and spares ({spares}) exceed {MAX_SLOTS} together"),
            _ => format!(
                "members ({members}), spares ({spares}) and the slots under [workers] ({workers}) exceed {MAX_SLOTS} together"
            ),
        })
    }

    /// Fails unless a check of this spec gives a verdict on `property`.
    pub(crate) fn require_checked(&self, property: Property) -> Result<(), InputError> {
        let (cause, keys) = match property {
            Property::DataReadable => ("no series migrates the data", "`migrations`"),
            Property::KeepsQuorum if self.has_rollout() => {
                ("there are no voters", "`members` under [cluster]")
            }
            _ if property.is_of_rollout() => ("there is no rollout", "`steps` under [rollout]"),
            _ if property.is_of_governor() => (
                "rollout-finishes takes its place",
                "steps = [] under [rollout]",
            ),
            _ => (
                "no key says what a disk remembers",
                r#"`disk-check`, `disk-upgrade`, `replays-log`, `bump-prepare` or restart-check = "local""#,
            ),
        };
        self.reads().checks(property).then_some(()).ok_or_else(|| {
            InputError::new(
                format!("{property} is not checked, because {cause}"),
                format!("leave it out, or set {keys}"),
            )
        })
    }
}
