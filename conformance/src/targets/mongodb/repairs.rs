//! What an operator does about the ways in which a member fails by chance, which the model leaves
//! to its `stop`.

use super::ReplicaSet;
use super::executables::name_of;
use crate::target::TargetError;
use crate::targets::server::Server;

/// A member that is cut off was seen to crash of this, some seconds later (6.0.16).
const UNCAUGHT: &str = "DBException::toString(): IncompatibleServerVersion";

impl ReplicaSet<'_> {
    /// Starts a member again, as its supervisor would, if it has crashed of being cut off. In the
    /// model that is a `stop` and a `start`, which any member may take, and which change nothing.
    pub(super) fn revive(&mut self, place: usize) -> Result<(), TargetError> {
        let member = &mut self.members[place];
        if member.is_expelled || member.is_alive() || member.major >= self.version {
            return Ok(());
        }
        let log = member.server.as_ref().map(Server::log).transpose()?;
        match log.is_some_and(|it| it.contains(UNCAUGHT)) {
            true => self.start_again(place),
            false => Ok(()),
        }
    }

    /// Has a member copy the data afresh if the others, having all joined while it was down, lack
    /// the entries that it missed.
    pub(super) fn resync_if_too_stale(&mut self, place: usize) -> Result<(), TargetError> {
        let member = &mut self.members[place];
        if !member.is_too_stale() {
            return Ok(());
        }
        drop(member.let_go());
        std::fs::remove_dir_all(self.directory.join(&member.name))?;
        self.start_again(place)
    }

    /// A member that is too old for a bump is cut off by it, unless it fetches the entry first and
    /// dies of that. So it is kept down meanwhile. Returns the places of those that were stopped.
    pub(super) fn stop_those_older_than(&mut self, major: u64) -> Result<Vec<usize>, TargetError> {
        let mut places = self.in_touch();
        places.retain(|&it| self.members[it].major < major);
        let servers = places.iter().filter_map(|&it| self.members[it].let_go());
        Server::stop_all(servers.collect())?;
        Ok(places)
    }

    pub(super) fn start_again(&mut self, place: usize) -> Result<(), TargetError> {
        let member = &self.members[place];
        let release = self.release_named(&name_of(member.major));
        self.spawn(
            &member.name.clone(),
            &release.ok_or("its release is unknown")?,
        )?;
        self.until_it_serves(place).map(drop)
    }
}
