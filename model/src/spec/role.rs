//! The two kinds of member, and the keys that differ between them.

use super::{BumpCounts, Check, Spec, WorkerCounts};
use crate::base::names::expose_names;

/// Whether a member has a vote. A slot keeps its role for good.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// It is part of the quorum.
    #[default]
    Voter,
    /// It registers and serves, and has no vote.
    Worker,
}

expose_names!(Role);

impl Spec {
    /// How many of `role` run at the start, and how many spares it has.
    #[inline]
    pub fn size_of(&self, role: Role) -> (usize, usize) {
        match role {
            Role::Voter => (self.members, self.spares),
            Role::Worker => (self.worker_members, self.worker_spares),
        }
    }

    /// Whether it has a slot for a member of `role`.
    #[inline]
    pub fn has(&self, role: Role) -> bool {
        self.size_of(role) != (0, 0)
    }

    /// The roles that it has, voters first.
    pub(crate) fn roles(&self) -> impl Iterator<Item = Role> {
        Role::ALL.iter().copied().filter(|&it| self.has(it))
    }

    /// The role of a member of which nothing else is said.
    #[doc(hidden)]
    pub fn main_role(&self) -> Role {
        self.roles().next().unwrap_or_default()
    }

    /// With one kind of member, which has no word of its own.
    pub(super) fn without_roles(self) -> Self {
        let plain = Self::reference();
        Self {
            called: plain.called,
            worker_members: plain.worker_members,
            worker_spares: plain.worker_spares,
            worker_called: plain.worker_called,
            worker_join_check: plain.worker_join_check,
            worker_restart_check: plain.worker_restart_check,
            worker_counts: plain.worker_counts,
            lag: plain.lag,
            order: plain.order,
            ..self
        }
    }

    /// The same roles, at the size that `size` gives each. That must be a valid one.
    #[doc(hidden)]
    pub fn with_sizes(&self, size: impl Fn(Role) -> (usize, usize)) -> Self {
        let of = |role| if self.has(role) { size(role) } else { (0, 0) };
        let mut spec = self.clone();
        (spec.members, spec.spares) = of(Role::Voter);
        (spec.worker_members, spec.worker_spares) = of(Role::Worker);
        spec
    }

    #[inline]
    pub(crate) fn join_check_of(&self, role: Role) -> Check {
        let own = self.worker_join_check.filter(|_| role == Role::Worker);
        own.unwrap_or(self.join_check).into()
    }

    #[inline]
    pub(crate) fn restart_check_of(&self, role: Role) -> Check {
        let own = self.worker_restart_check.filter(|_| role == Role::Worker);
        own.unwrap_or(self.restart_check)
    }

    /// Whether the governor counts no member of `role`.
    #[inline]
    pub(crate) fn counts_no(&self, role: Role) -> bool {
        role == Role::Worker && self.worker_counts == WorkerCounts::Nobody
    }

    /// Whether the governor leaves out those of `role` that are not running.
    #[inline]
    pub(crate) fn counts_only_running(&self, role: Role) -> bool {
        match role {
            Role::Voter => self.bump_counts == BumpCounts::Running || self.counts_a_group(),
            Role::Worker => self.worker_counts == WorkerCounts::Running,
        }
    }

    /// Whether the governor counts the expelled of `role`, whose slots are then never freed.
    #[inline]
    pub(crate) fn counts_expelled(&self, role: Role) -> bool {
        role == Role::Voter && self.bump_counts == BumpCounts::All
    }

    /// Whether a member of `role` keeps the cluster version on its disk.
    #[inline]
    pub(crate) fn learns(&self, role: Role) -> bool {
        self.disk_check || self.bump_prepare || self.restart_check_of(role) == Check::Local
    }

    /// What stories call a member of `role`, unless "member" says it all.
    pub(crate) fn word_for(&self, role: Role) -> Option<&str> {
        let own = match role {
            Role::Voter => &self.called,
            Role::Worker => &self.worker_called,
        };
        let own = Some(own.as_str()).filter(|it| !it.is_empty());
        own.or(self.has(Role::Worker).then_some(role.name()))
    }
}
