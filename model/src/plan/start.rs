//! Where a cluster stands, by a history or by `skewgate status`, as the start of a rollout.

use std::time::Duration;

use serde::Deserialize;

use crate::audit::{Recorded, standing_at_the_end};
use crate::base::error::InputError;
use crate::base::text::{counted, list, quoted};
use crate::base::version::{Series, Version};
use crate::history::History;
use crate::protocol::Protocol;
use crate::spec::{Bootstrap, Founder, Granularity, MAX_SLOTS, Role, Spec};

/// As `audit` has it by default.
const CLOCK_ERROR: Duration = Duration::from_secs(1);

pub(crate) struct Cluster {
    version: Version,
    pin: Option<Version>,
    pub(crate) floor: Option<Series>,
    members: Vec<Recorded>,
    /// Whether it is only what one member last knew.
    pub(crate) may_be_stale: bool,
}

#[derive(Deserialize)]
struct Status {
    cluster_version: String,
    pin: Option<String>,
    floor: Option<String>,
    members: Vec<StatusMember>,
    quorum: Option<bool>,
}

#[derive(Deserialize)]
struct StatusMember {
    name: String,
    version: String,
    #[serde(default)]
    flagged: bool,
}

impl Cluster {
    /// `text` is a status, or else a history.
    pub(crate) fn read(design: &Spec, text: &str) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Kind {
            event: Option<serde::de::IgnoredAny>,
        }
        match serde_json::from_str::<Kind>(text) {
            Ok(Kind { event: None }) => Self::of_status(design, text),
            _ => Self::of_history(design, text),
        }
    }

    fn of_status(design: &Spec, text: &str) -> Result<Self, InputError> {
        let status: Status = serde_json::from_str(text).map_err(|error| {
            InputError::new(
                format!("this is neither a history nor a cluster's status: {error}"),
                "give what `skewgate status --format json` prints, from a member that has joined",
            )
        })?;
        let member = |it: StatusMember| {
            Ok(Recorded {
                role: design.main_role(),
                version: design.version_named(&it.version)?,
                flagged: it.flagged,
                name: it.name,
            })
        };
        Ok(Self {
            version: design.version_named(&status.cluster_version)?,
            pin: status.pin.map(|it| design.version_named(&it)).transpose()?,
            floor: status.floor.map(|it| it.parse()).transpose()?,
            members: status
                .members
                .into_iter()
                .map(member)
                .collect::<Result<_, InputError>>()?,
            may_be_stale: status.quorum == Some(false),
        })
    }

    fn of_history(design: &Spec, text: &str) -> Result<Self, InputError> {
        let history = History::read(design, text.as_bytes(), CLOCK_ERROR)?;
        let last = history.parts.last().expect("a history has a beginning");
        let standing = standing_at_the_end(design, last);
        Ok(Self {
            version: standing.version,
            pin: standing.pin,
            floor: None,
            members: standing.members,
            may_be_stale: false,
        })
    }

    /// `design` with this cluster's size, releases and version, and with its members in `from`.
    pub(crate) fn in_spec(
        mut self,
        design: &Spec,
        goal: Option<Version>,
    ) -> Result<Spec, InputError> {
        self.members.sort_by_key(|it| it.role);
        let Some(room) = MAX_SLOTS.checked_sub(self.members.len()) else {
            return Err(InputError::new(
                format!(
                    "the cluster has {}, and a check takes up to {MAX_SLOTS}",
                    counted(self.members.len(), "member")
                ),
                "describe a smaller one with `from` under [rollout], with a member for each binary that this one runs",
            ));
        };
        let mut releases =
            Vec::from_iter(self.members.iter().map(|it| it.version.clone()).chain(goal));
        releases.extend(
            design
                .releases
                .iter()
                .filter(|_| !design.has_placeholder_releases())
                .cloned(),
        );
        // A cluster version that has only a series stands for any release of that.
        let as_release = |version: Version| {
            let is_alike = |it: &&Version| {
                design.granularity == Granularity::Series && it.series() == version.series()
            };
            let found = releases
                .iter()
                .find(|it| **it == version)
                .or(releases.iter().find(is_alike));
            found.cloned().unwrap_or(version)
        };
        let (version, pin) = (as_release(self.version), self.pin.map(as_release));
        releases.extend([version.clone()].into_iter().chain(pin.clone()));
        let mut spec = design
            .without_rollout()
            .with_releases(releases.into_iter().collect())?;
        spec.bootstrap = Bootstrap::chosen(version);
        spec.flag_series.extend(
            self.members
                .iter()
                .filter(|it| it.flagged)
                .map(|it| it.version.series()),
        );
        let count = |role| self.members.iter().filter(|it| it.role == role).count();
        (spec.members, spec.worker_members) = (count(Role::Voter), count(Role::Worker));
        spec.spares = design.spares.min(room) * usize::from(spec.members > 0);
        spec.worker_spares = design.worker_spares.min(room - spec.spares);
        let founder = |it: &Recorded| Founder {
            version: it.version.clone(),
            flagged: it.flagged,
            is_lost: false,
        };
        spec.founders = self.members.iter().map(founder).collect();
        spec.names = names_of_slots(&spec, self.members.into_iter().map(|it| it.name));
        if pin.is_some() {
            spec = Spec {
                first_pin: pin,
                ..spec.with_pins()
            };
        }
        spec.checked()
    }
}

/// `members`, with a name for each spare in its place.
fn names_of_slots(spec: &Spec, mut members: impl Iterator<Item = String>) -> Vec<String> {
    let mut names = Vec::new();
    for role in spec.roles() {
        let (count, spares) = spec.size_of(role);
        names.extend(members.by_ref().take(count));
        names.extend((1..=spares).map(|it| format!("new-{role}-{it}")));
    }
    names
}

/// The first members' names, in the order of `from`.
pub(crate) fn founder_names(spec: &Spec) -> Vec<String> {
    let protocol = Protocol::new(&spec.without_rollout());
    protocol
        .initial_state()
        .retained()
        .map(|it| protocol.name(it.0))
        .collect()
}

/// `spec`, in which the first member called `name` is gone for good.
pub(crate) fn with_lost(mut spec: Spec, name: &str) -> Result<Spec, InputError> {
    let names = founder_names(&spec);
    let Some(place) = names.iter().position(|it| it == name.trim()) else {
        return Err(InputError::new(
            format!("--lost names {}, which is not a member", quoted(name)),
            format!("choose from {}", list(names)),
        ));
    };
    let usual = Founder {
        version: spec.bootstrap.version.clone(),
        flagged: false,
        is_lost: false,
    };
    spec.founders.resize(names.len(), usual);
    spec.founders[place].is_lost = true;
    Ok(spec)
}
