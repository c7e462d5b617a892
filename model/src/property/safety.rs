//! The conditions of the safety properties.
//!
//! Those that can be seen from outside are stated over a [`Snapshot`], so that the model's states, a
//! real system and its logs are all judged by one rule.

use crate::base::property::Property;
use crate::protocol::{Binary, Member, Protocol, Release, Skew, State, Step};
use crate::spec::Role;

/// A cluster at one moment, as far as it is known. Each member comes with a binary.
#[doc(hidden)]
pub struct Snapshot<Serving, Records, RoleOf> {
    pub cluster_version: Option<Release>,
    /// As the lowest release of its series.
    pub floor: Option<Release>,
    /// As the lowest release of its series.
    pub data_format: Option<Release>,
    /// The retained members that are running.
    pub serving: Serving,
    /// The retained members, as they are recorded.
    pub records: Records,
    pub role_of: RoleOf,
}

/// How a snapshot breaks a property: by whom, and against which version or series.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach<Who> {
    OutsideWindow((Who, Binary), Release),
    BelowFloor((Who, Binary), Release),
    Unreadable((Who, Binary), Release),
    Skew(Skew),
}

impl<Who, Serving, Records, RoleOf> Snapshot<Serving, Records, RoleOf>
where
    RoleOf: Fn(&Who) -> Role,
    Serving: Iterator<Item = (Who, Binary)> + Clone,
    Records: Iterator<Item = (Who, Binary)> + Clone,
{
    /// How this shows that `property` is broken, if it does.
    #[inline(always)]
    pub fn breach(&self, protocol: &Protocol, property: Property) -> Option<Breach<Who>> {
        let (mut serving, mut records) = (self.serving.clone(), self.records.clone());
        let is_outside = |version| {
            move |(who, binary): &(Who, Binary)| {
                !(protocol.releases).in_window((self.role_of)(who), *binary, version)
            }
        };
        let is_below = |series| move |(_, binary): &(Who, Binary)| binary.release < series;
        match property {
            Property::InsideWindow => {
                let version = self.cluster_version?;
                Some(Breach::OutsideWindow(
                    serving.find(is_outside(version))?,
                    version,
                ))
            }
            Property::NobodyStranded => {
                let outside = |it| {
                    Some(Breach::OutsideWindow(
                        records.clone().find(is_outside(it))?,
                        it,
                    ))
                };
                let below = |it| Some(Breach::BelowFloor(records.clone().find(is_below(it))?, it));
                (self.cluster_version.and_then(outside)).or_else(|| self.floor.and_then(below))
            }
            Property::BoundedSkew => {
                let releases = records.map(|(who, it)| ((self.role_of)(&who), it.release));
                protocol.releases.skew(releases).map(Breach::Skew)
            }
            Property::DataReadable => {
                let format = self.data_format?;
                let older = serving
                    .find(is_below(format))
                    .or_else(|| records.find(is_below(format)));
                Some(Breach::Unreadable(older?, format))
            }
            // These are about a step, a disk or an endless run.
            Property::NoUnaskedDowngrade
            | Property::CanRestart
            | Property::CanRollBack
            | Property::EventuallyBumps
            | Property::BumpsDespiteChurn
            | Property::EventuallyLowers
            | Property::KeepsQuorum
            | Property::RolloutFinishes => None,
        }
    }
}

/// How `state` is seen to break `property`, if it is.
#[inline(always)]
pub(crate) fn breach(
    protocol: &Protocol,
    state: &State,
    property: Property,
) -> Option<Breach<Member>> {
    let snapshot = Snapshot {
        cluster_version: Some(state.cluster_version),
        floor: state.floor,
        data_format: state.data_format,
        serving: state.serving(),
        records: state.retained(),
        role_of: |&it: &Member| state.role(it),
    };
    snapshot.breach(protocol, property)
}

/// The first retained member whose disk accepts no binary that the registry would.
pub(crate) fn locked_out(protocol: &Protocol, state: &State) -> Option<Member> {
    let mut retained = state.retained().map(|(member, _)| member);
    retained.find(|&member| {
        welcome_binaries(protocol, state, member)
            .all(|it| protocol.objection(state, member, it).is_some())
    })
}

/// Those on offer that are in `member`'s window, and not below the floor.
pub(crate) fn welcome_binaries(
    protocol: &Protocol,
    state: &State,
    member: Member,
) -> impl Iterator<Item = Binary> {
    (protocol.releases.binaries().iter().copied()).filter(move |&it| {
        protocol.fits(state, member, it) && !protocol.is_below_floor(state, it.release)
    })
}

/// The first member that is up to date and could not go back to the cluster version, though a pin
/// or a flag is there to let it.
pub(crate) fn past_return(protocol: &Protocol, state: &State) -> Option<Member> {
    let version = state.cluster_version;
    (state.ceilings()).find(|&it| protocol.releases.same_series(it, version))?;
    let mut serving = state.serving().map(|(member, _)| member);
    serving.find(|&member| {
        (protocol.objection(state, member, version.unflagged())).is_some()
            && protocol.effect(state, Step::Learn(member)).is_none()
    })
}

/// If `state` breaks a property of disks, whose disk that is, and the binaries that it refuses and
/// should not.
#[doc(hidden)]
pub fn turned_away(
    protocol: &Protocol,
    state: &State,
    property: Property,
) -> Option<(Member, Vec<Binary>)> {
    match property {
        Property::CanRestart => {
            let member = locked_out(protocol, state)?;
            Some((member, welcome_binaries(protocol, state, member).collect()))
        }
        Property::CanRollBack => Some((
            past_return(protocol, state)?,
            vec![state.cluster_version.unflagged()],
        )),
        _ => None,
    }
}
