//! What a profile says of each of its own violations.

use toml::de::DeTable;

use super::entry::entries;
use super::{KEYS, Spec};
use crate::base::names::expose_names;
use crate::base::property::Property;

/// How a profile's violation stands to the real system.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// Real binaries were made to do it.
    Observed,
    /// It follows from the system's source.
    Read,
    /// The system does it by design.
    Intended,
    /// The system does not do it, for a reason that no key can give.
    OutsideTheModel,
}

expose_names!(Evidence);

impl Evidence {
    pub(crate) fn words(self) -> String {
        self.name().replace('-', " ")
    }
}

/// A violation that a profile is known to have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How that is known.
    pub evidence: Evidence,
    /// What the system does, in a sentence or two.
    pub note: String,
}

impl Finding {
    /// What `text` says of `property`, in a line such as `inside-window.read = "..."`.
    pub(super) fn in_text(text: &str, property: Property) -> Option<Self> {
        let table = DeTable::parse(text)
            .expect("built-in profiles are valid")
            .into_inner();
        let entry = entries(&table)
            .ok()?
            .into_iter()
            .find(|it| it.key() == property.name())?;
        let entry = entry.table("").ok()?.pop()?;
        Some(Self {
            evidence: entry.key_among("evidence", Evidence::ALL).ok()?,
            note: entry.text().ok()?.to_owned(),
        })
    }

    /// Whether it is no fault of the system's.
    pub fn is_excuse(&self) -> bool {
        matches!(
            self.evidence,
            Evidence::Intended | Evidence::OutsideTheModel
        )
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.evidence.words(), self.note)
    }
}

impl Spec {
    /// What its profile says of a violation of `property`, as long as the design is the profile's.
    /// It says nothing of a rollout, whose faults are its owner's.
    pub fn finding(&self, property: Property) -> Option<Finding> {
        (self.profile.finding(property))
            .filter(|_| !self.has_rollout() && self.is_its_profiles_design())
    }

    /// Whether a violation of `property` does not fail a run, since the profile accounts for it and
    /// `[expect]` is silent.
    pub fn excuses(&self, property: Property) -> bool {
        !self.expect.contains_key(&property)
            && self.finding(property).is_some_and(|it| it.is_excuse())
    }

    /// Its size and releases may differ. A fault or a feature that the profile lacks may be the
    /// cause of another violation, of which the profile knows nothing.
    fn is_its_profiles_design(&self) -> bool {
        let own = self.profile.spec();
        let mut design = KEYS
            .iter()
            .filter(|it| own.is_designed_by(it) || self.is_designed_by(it));
        let extras = |it: &Self| {
            [
                it.expels,
                it.leader_changes,
                it.late_requests > 0,
                it.pins.may_hold(),
                it.pins.may_lower(),
                it.has_migrations(),
                !it.flag_series.is_empty(),
            ]
        };
        design.all(|key| (key.value)(self) == (key.value)(&own))
            && self.roles().all(|it| own.has(it))
            && extras(self)
                .into_iter()
                .zip(extras(&own))
                .all(|(now, then)| then || !now)
    }
}
