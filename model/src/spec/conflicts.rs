//! Values that are each valid, but make no sense together.

use super::{BumpCounts, Spec};
use crate::base::error::InputError;
use crate::base::property::Property;

impl Spec {
    /// The first conflict, with the two keys that make it.
    pub(super) fn conflict(&self) -> Option<([&'static str; 2], InputError)> {
        let counts_everyone =
            matches!(self.bump_counts, BumpCounts::Retained | BumpCounts::Running);
        let conflicts = [
            (
                self.operator_bumps() && self.governor_sleeps(),
                ["bump-wakes", "bump-target"],
                r#"`bump-wakes` is a list, but under bump-target = "chosen" an operator bumps, and nothing sleeps"#,
                r#"set bump-wakes = "always", or another `bump-target`"#,
            ),
            (
                self.bump_prepare && self.lowers,
                ["bump-prepare", "lowers"],
                "`bump-prepare` describes a version that only rises, but `lowers` is true",
                "set lowers = false, or bump-prepare = false",
            ),
            (
                self.bump_prepare && !counts_everyone,
                ["bump-counts", "bump-prepare"],
                "`bump-prepare` waits for every member, or every running one, but `bump-counts` names others",
                r#"set `bump-counts` to "retained" or "running", or bump-prepare = false"#,
            ),
        ];
        let (_, keys, message, help) = conflicts.into_iter().find(|it| it.0)?;
        Some((keys, InputError::new(message, help)))
    }

    /// Fails unless a check of this spec gives a verdict on `property`.
    pub(crate) fn require_checked(&self, property: Property) -> Result<(), InputError> {
        let (cause, keys) = match property {
            Property::DataReadable => ("no series migrates the data", "`migrations`"),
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
