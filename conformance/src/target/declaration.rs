//! What a target can do, what it can show, and how finely.

use std::collections::BTreeSet;
use std::time::Duration;

use skewgate_model::{Property, Protocol, State};
use strum::{Display, IntoStaticStr, VariantArray};

/// A longer quiet period or patience, read from outside, is taken for a slip.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Gives an enum's list and names, which strum derives, to callers who do not import strum.
macro_rules! expose_names {
    ($name:ident) => {
        impl $name {
            /// Every variant, in the order that reports list them.
            pub const ALL: &'static [Self] = <Self as VariantArray>::VARIANTS;

            /// The name used in the adapter protocol and in reports.
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}

/// How finely the suite controls a system.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Level {
    /// The system holds each proposal until the suite commits or loses it, so races are forced.
    Steps,
    /// The system is unmodified. The suite operates it, lets it settle, and observes.
    Operations,
}

expose_names!(Level);

/// Something that a target may be able to do. What needs one that it lacks is skipped, and
/// counted.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Feature {
    /// Remove a member.
    Expel,
    /// Be asked to remove the only member.
    ExpelLast,
    /// Pin and unpin.
    Pin,
    /// Start a binary with `next-cluster-version-compatible`.
    Flag,
    /// Run members that have no vote. A spec with `[workers]` needs it.
    Workers,
    /// Move the cluster version when an operator asks. `bump-target = "chosen"` needs it.
    Bump,
    /// Operations: be asked for what takes a member to skip a fall of an operator's, or to have
    /// stored one that it exited on hearing of.
    MissedFall,
    /// Operations: end every process at once, and start the members again.
    RestartAll,
    /// Operations: force a pass of the governor.
    Settle,
    /// Races: let the governor decide, and keep its bump from taking effect.
    HoldPlan,
    /// Races: let a start pass its check, and keep it from being recorded.
    HoldRequest,
    /// Races: keep a member from hearing of the cluster, so that it can be seen before it exits.
    HoldNews,
    /// Steps: commit a request whose process has stopped.
    LateRequest,
    /// Steps: replace the governor, and keep its proposal.
    LeaderChange,
    /// Steps: hold a process before its check. A spec with a `request` check needs it.
    Check,
    /// Steps: hold back the cluster version from a process. Any spec in which members learn needs it.
    Learn,
    /// Steps: let the suite choose among the governor's targets, under `bump-target = "any"`.
    Aim,
    /// Steps: the governor looks for a target only when the suite says so. A governor that sleeps,
    /// or that counts a group, needs it.
    Pass,
    /// Steps: take a plan's target to one member at a time. `bump-prepare` needs it.
    Prepare,
    /// Steps: begin and finish a migration only when the suite says so. `migrations` needs it.
    Migrate,
}

expose_names!(Feature);

impl Feature {
    /// Whether a spec turns it on. A target that then lacks it has not been held to that spec.
    pub(crate) fn is_in_specs(self) -> bool {
        match self {
            Self::Expel | Self::Pin | Self::Flag | Self::LateRequest | Self::LeaderChange => true,
            Self::Bump | Self::Check | Self::Learn | Self::Aim | Self::Pass | Self::Prepare => true,
            Self::Migrate | Self::Workers => true,
            Self::ExpelLast | Self::MissedFall | Self::RestartAll | Self::Settle => false,
            Self::HoldPlan | Self::HoldRequest | Self::HoldNews => false,
        }
    }
}

/// Something that a target may be able to show. Every target shows the series of the cluster
/// version, who is running, and whether a request was refused.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Aspect {
    /// The patch number of the cluster version, wherever that is shown, and of the pin.
    Patch,
    /// The pin.
    Pin,
    /// Who is retained.
    Membership,
    /// Who is retained, and the binary that each last registered.
    Records,
    /// The cluster version that each running process sees.
    Sees,
    /// Why a request was refused.
    Reasons,
    /// The floor, the data format, and whether a migration is under way.
    Migrations,
}

expose_names!(Aspect);

impl Aspect {
    /// Those that there is anything to see of, where some spec `has_migrations` or none has.
    pub(crate) fn in_play(has_migrations: bool) -> impl Iterator<Item = Self> {
        let all = Self::ALL.iter().copied();
        all.filter(move |&it| it != Self::Migrations || has_migrations)
    }
}

/// What a target can do and show. Only that is tried and compared, and the report names the rest.
///
/// ```
/// use std::time::Duration;
/// use skewgate::{Aspect, Declaration, Feature, Level};
///
/// let declaration = Declaration::new("my-store", Level::Operations)
///     .supporting([Feature::Expel])
///     .observing([Aspect::Membership])
///     .quiet_for(Duration::from_millis(500));
/// assert!(!declaration.supports(Feature::Pin));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub(crate) name: String,
    pub(crate) level: Level,
    features: BTreeSet<Feature>,
    aspects: BTreeSet<Aspect>,
    pub(crate) quiet: Duration,
    patience: Option<Duration>,
    pub(crate) is_parallel: bool,
    /// Whether a step takes it microseconds, as it does only the reference.
    pub(crate) is_quick: bool,
    /// Whether it is given a listed release's number in place of its name, as Skewgate's own are.
    pub(crate) takes_numbers: bool,
    /// Whether an operation takes it seconds, and a member hundreds of megabytes. It then gets few
    /// histories, and no more members than the spec has.
    pub(crate) is_heavy: bool,
}

impl Declaration {
    /// A target with no optional feature or aspect, of which one runs at a time.
    pub fn new(name: impl Into<String>, level: Level) -> Self {
        Self {
            name: name.into(),
            level,
            features: BTreeSet::new(),
            aspects: BTreeSet::new(),
            quiet: Duration::ZERO,
            patience: None,
            is_parallel: false,
            is_quick: false,
            takes_numbers: false,
            is_heavy: false,
        }
    }

    /// Adds to what it can do.
    #[must_use]
    pub fn supporting(mut self, features: impl IntoIterator<Item = Feature>) -> Self {
        self.features.extend(features);
        self
    }

    /// Adds to what it can show.
    #[must_use]
    pub fn observing(mut self, aspects: impl IntoIterator<Item = Aspect>) -> Self {
        self.aspects.extend(aspects);
        if self.observes(Aspect::Records) {
            self.aspects.insert(Aspect::Membership);
        }
        self
    }

    /// Operations: how long the cluster must stay as it is to count as settled. It must exceed the
    /// longest that a bump can take, and the suite lengthens it if it sees one take longer.
    /// Without [`Feature::Settle`] it is required.
    #[must_use]
    pub fn quiet_for(mut self, quiet: Duration) -> Self {
        self.quiet = quiet;
        self
    }

    /// Operations: how long to wait for a state that the model allows before calling it a
    /// divergence. It is five quiet periods unless set.
    #[must_use]
    pub fn patient_for(mut self, patience: Duration) -> Self {
        self.patience = Some(patience);
        self
    }

    /// Several of these targets may run at once, one a thread, without meeting.
    #[must_use]
    pub fn in_parallel(mut self) -> Self {
        self.is_parallel = true;
        self
    }

    /// The name used in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How finely the suite controls it.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Whether it can do this.
    pub fn supports(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether it shows this.
    pub fn observes(&self, aspect: Aspect) -> bool {
        self.aspects.contains(&aspect)
    }

    /// Whether it shows enough of migrations for the way in which `state` breaks `property`.
    pub(crate) fn could_show(
        &self,
        protocol: &Protocol,
        state: &State,
        property: Property,
    ) -> bool {
        let is_in_window = |(member, binary)| protocol.fits(state, member, binary);
        let takes_the_data = property == Property::DataReadable
            || (property == Property::NobodyStranded && state.retained().all(is_in_window));
        !takes_the_data || self.observes(Aspect::Migrations)
    }

    pub(crate) fn patience(&self) -> Duration {
        self.patience.unwrap_or(self.quiet.saturating_mul(5))
    }
}
