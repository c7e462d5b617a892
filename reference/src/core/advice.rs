//! What a refusal says to an operator.

use std::fmt;

use super::refusal::{Objection, Refusal, Refused, RefusedStart};
use super::version::Series;
use super::window::{Window, any_of};

/// Ends the advice on a bridge, so that a command line can add which flag declares one.
pub(crate) const MUST_DECLARE: &str = "this binary must declare that.";

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let explanation = match &*self.0 {
            Refused::Start(start) => format!("{} {}", start.facts(), start.remedy()),
            Refused::Founder(start) => format!(
                "{} So no cluster was founded. Correct the founders' names and binaries, or the \
                 cluster version that they start at.",
                start.facts()
            ),
            Refused::NotBootstrapped => "there is no cluster yet. Bootstrap it first.".to_owned(),
            Refused::BadFounding => "the founders must be one or more members, each with an id of \
                its own. Correct the list."
                .to_owned(),
            Refused::UnknownMember(id) => {
                format!("no member has id {id}. Look it up among the registry's members.")
            }
            Refused::LastMember(identity) => {
                format!("{identity} is the only member. Add another before expelling it.")
            }
            Refused::PinOutOfRange(pin, window) => format!(
                "{pin} cannot be pinned. Pin {} to keep the cluster version from rising{}.",
                window.cluster_version(),
                match window.preceding() {
                    older if older.is_empty() => String::new(),
                    older => format!(", or a release of {} to lower it", any_of(older)),
                }
            ),
            Refused::PinBelowFloor(pin, window) => format!(
                "{pin} cannot be pinned. {}Pin {} to keep the cluster version from rising.",
                past_return(window, pin.series()).unwrap_or_default(),
                window.cluster_version()
            ),
            Refused::Deposed(series) => format!(
                "the migration to {series} is no longer this process's to run. Leave it to its successor."
            ),
            Refused::AlreadyPinned(pin) => format!(
                "{pin} is pinned already. Replace that pin, since after an unpin the cluster \
                 version may rise at once to the lowest member's."
            ),
            Refused::PinChanged(pin) | Refused::Overtaken(pin, _) => format!(
                "the pin may have been set or cleared since this was asked, and {} is pinned now. \
                 Ask again if you still mean it.",
                pin.as_ref()
                    .map_or("nothing".to_owned(), ToString::to_string)
            ),
        };
        write!(formatter, "refused ({}): {explanation}", self.reason())
    }
}

/// Which migration keeps `series` out, if one does.
fn past_return(window: &Window, series: Series) -> Option<String> {
    let floor = window.floor_above(series)?;
    Some(format!(
        "The migration to {floor} has made that series the floor, since {series} cannot read the data \
         that it writes. "
    ))
}

impl RefusedStart {
    fn facts(&self) -> String {
        let (who, binary) = (&self.request.identity, &self.request.binary);
        let window = format!("{} allows {}", self.window.cluster_version(), self.window);
        let obstacle = match &self.objection {
            Objection::TooOld | Objection::TooNew | Objection::BelowFloor => {
                return format!("{who} cannot run {binary}. Cluster version {window}.");
            }
            Objection::Skew { others } => format!(
                "other members are on {}, and at most two series may meet, one following the other",
                any_of(others)
            ),
            Objection::Expelled => "it was expelled".to_owned(),
            Objection::Superseded { by } => format!(
                "this is its start number {}, and another process was admitted as number {by}",
                self.request.incarnation
            ),
            Objection::NameTaken => "another member has that name".to_owned(),
            Objection::LacksMigration => format!(
                "it lacks the migration to {}, and so may not read what that writes",
                binary.series()
            ),
            Objection::SkippedMigration { series } => format!(
                "its migration to {series} never ran here, and cannot now that the data is in a later format"
            ),
        };
        format!("{who} cannot run {binary}, because {obstacle}. (Cluster version {window}.)")
    }

    fn remedy(&self) -> String {
        let own = self.request.binary.series();
        let cluster = self.window.cluster_version().series();
        let next = any_of(self.window.following());
        let floor = past_return(&self.window, own).unwrap_or_default();
        let start_own_series = format!("{floor}Start a {cluster} binary.");
        match (&self.objection, &self.pin) {
            (Objection::BelowFloor, _) => start_own_series,
            (Objection::TooOld, _) if !self.window.follows(own) => start_own_series,
            (Objection::TooOld, Some(pin)) if pin.series() == own => format!(
                "{pin} is pinned, and the version will fall once no member is too new for it. \
                 Until then, start a {cluster} binary."
            ),
            (Objection::TooOld, pin) => format!(
                "Start a {cluster} binary. To downgrade instead, bring any newer member back to \
                 {cluster}, then {}pin a {own} release or start this one with \
                 next-cluster-version-compatible.",
                if pin.is_some() { "unpin and " } else { "" }
            ),
            (Objection::TooNew, pin) => format!(
                "Upgrade one series at a time: bring every member to {next}, {}and let the cluster \
                 version follow.{}",
                pin.as_ref()
                    .map_or_else(String::new, |pin| format!("unpin {pin}, ")),
                if own.shares_major_with(cluster) {
                    String::new()
                } else {
                    format!(" If {own} directly follows {cluster}, {MUST_DECLARE}")
                }
            ),
            (Objection::Skew { others }, _) => format!(
                "Start a {} binary, or first finish the upgrade or downgrade under way.",
                any_of(others)
            ),
            (Objection::Expelled, _) => {
                "To come back, join as a new member with no data.".to_owned()
            }
            (Objection::Superseded { .. }, _) => "Leave this one stopped. If its data was lost, \
                restored or copied, expel the member and join as a new one."
                .to_owned(),
            (Objection::LacksMigration, _) => format!("Start a {own} binary that declares it."),
            (Objection::SkippedMigration { series }, _) => format!(
                "Start a binary that does not declare {series}. If the data needs that work, make it part of a later migration."
            ),
            (Objection::NameTaken, _) => "Choose another, or expel that member first.".to_owned(),
        }
    }
}
