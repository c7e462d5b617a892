//! Migrations of the shared data, and the floor that keeps older binaries away from it.

use super::Protocol;
use super::releases::Release;
use super::state::{Member, State};
use crate::spec::Floor;

impl Protocol {
    /// The lowest release of each series that migrates the data, lowest first.
    #[inline]
    #[doc(hidden)]
    pub fn migrations(&self) -> impl Iterator<Item = Release> + use<> {
        self.releases.migrating().iter()
    }

    /// Those that the cluster version has reached. Each stands for its series by its lowest release.
    #[inline]
    fn reached_migrations(&self, state: &State) -> impl Iterator<Item = Release> {
        self.migrations().filter(|&it| it <= state.cluster_version)
    }

    /// A new cluster's data is in the format of its own version already.
    pub(super) fn found_data(&self, state: &mut State) {
        state.data_format = self.reached_migrations(state).last();
        state.floor = state.data_format.filter(|_| self.spec.floor != Floor::None);
    }

    /// The migration that is under way, or else the lowest that is due.
    #[inline]
    pub(crate) fn pending_migration(&self, state: &State) -> Option<Release> {
        match state.is_migrating {
            true => state.data_format,
            false => (self.reached_migrations(state)).find(|&it| Some(it) > state.data_format),
        }
    }

    /// The members that could run the pending migration.
    #[inline]
    #[doc(hidden)]
    pub fn migrators(&self, state: &State) -> impl Iterator<Item = Member> {
        let series = self.pending_migration(state);
        let can_run = move |&member: &Member| {
            let binary = self.heard_running(state, member);
            series
                .zip(binary)
                .is_some_and(|(series, it)| it.release >= series)
        };
        state.retained().map(|it| it.0).filter(can_run)
    }

    /// Call it whenever the cluster version has moved.
    #[inline]
    pub(super) fn raise_floor_with_version(&self, state: &mut State) {
        if self.spec.floor == Floor::Bump {
            state.floor = state.floor.max(self.reached_migrations(state).last());
        }
    }

    #[inline]
    pub(crate) fn is_below_floor(&self, state: &State, release: Release) -> bool {
        state.floor.is_some_and(|floor| release < floor)
    }

    /// The pending migration, if `target` is of a higher series and so has to wait for it.
    #[inline]
    pub(super) fn migration_before(&self, state: &State, target: Release) -> Option<Release> {
        let rises = self.releases.lower_series(state.cluster_version, target);
        self.pending_migration(state).filter(|_| rises)
    }
}
