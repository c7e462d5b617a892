//! A real MongoDB replica set on loopback. Its cluster version is the feature compatibility version,
//! which the suite sets as an operator would. `docs/mongodb.md` says how it is driven.

mod executables;
mod member;
mod repairs;
mod set;

use std::path::PathBuf;
use std::time::Duration;

pub(super) use executables::Executables;
use executables::name_of;
use member::{Member, Role, rejection};
use mongodb::bson::{Document, doc};
use skewgate_model::Version;

use super::server::{Server, until};
use crate::target::{
    Answer, Aspect, Boot, Declaration, Feature, Level, Observation, Process, Start, Target,
    TargetError,
};

/// Nothing moves the version but a command, which returns when it is done.
const QUIET: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(15);

/// An exit code does not tell a refusal from a crash, but the log does.
const REFUSALS: [(&str, &str); 3] = [
    ("Wrong mongod version", "its own data is of another version"),
    (
        r#"replication recovery","attr":{"error":{"code":4926900"#,
        "its own log sets a version that it does not know",
    ),
    ("\"msgid\":40088", "its initial sync failed"),
];
/// It had passed its own check, and died of an entry that it then fetched.
const DIED_OF_NEWS: &str = "\"msgid\":34437";
/// `setFeatureCompatibilityVersion` was given a version that the primary does not know.
const UNKNOWN_VERSION: i32 = 4_926_900;
/// The member has a configuration, and is not in it.
const INVALID_CONFIGURATION: i32 = 93;

struct ReplicaSet<'a> {
    executables: &'a Executables,
    directory: PathBuf,
    releases: Vec<Version>,
    members: Vec<Member>,
    ids_used: i32,
    /// The major that was last set. It says whom to wait for, and is never what is observed.
    version: u64,
}

impl<'a> ReplicaSet<'a> {
    fn new(executables: &'a Executables) -> Self {
        Self {
            executables,
            directory: PathBuf::new(),
            releases: Vec::new(),
            members: Vec::new(),
            ids_used: 0,
            version: 0,
        }
    }

    fn position(&self, name: &str) -> Result<usize, TargetError> {
        let position = self.members.iter().position(|it| it.name == name);
        Ok(position.ok_or_else(|| format!("{name} was never started"))?)
    }

    /// Returns the member's place.
    fn spawn(&mut self, name: &str, release: &Version) -> Result<usize, TargetError> {
        let place = self.position(name)?;
        self.members[place].spawn(self.executables.of(release)?, &self.directory)?;
        Ok(place)
    }

    /// Waits until `is_decided` gives an answer, or the member's process ends.
    fn answer(
        &mut self,
        place: usize,
        mut is_decided: impl FnMut(&mut Self) -> Result<Answer, TargetError>,
    ) -> Result<Answer, TargetError> {
        let mut server = self.members[place]
            .server
            .take()
            .ok_or("it was not started")?;
        let mut answer = Answer::NotRefused;
        let exit = server.refusal(
            || is_decided(self).map(|it| answer = it),
            |log| {
                let refusal = REFUSALS.iter().find(|it| log.contains(it.0)).map(|it| it.1);
                refusal.or(log.contains(DIED_OF_NEWS).then_some(DIED_OF_NEWS))
            },
        )?;
        self.members[place].server = Some(server);
        Ok(exit
            .filter(|it| it != DIED_OF_NEWS)
            .map_or(answer, Answer::Refused))
    }

    /// One that is too stale has served, but perhaps for too short a time to be seen.
    fn until_it_serves(&mut self, place: usize) -> Result<Answer, TargetError> {
        self.answer(place, |set| {
            let member = &mut set.members[place];
            match member.serves() || member.is_too_stale() {
                true => Ok(Answer::NotRefused),
                false => Err("it does not serve".into()),
            }
        })
    }

    fn join(&mut self, start: Start) -> Result<Answer, TargetError> {
        self.members.push(Member::new(start.member)?);
        let place = self.spawn(start.member, &start.binary.version)?;
        let host = self.members[place].host();
        until("the joiner to listen", || self.members[place].role())?;
        self.change_members(&host, true)?;
        let answer = self.answer(place, |set| {
            let status = set.primary()?.call(doc! { "replSetGetStatus": 1 })?;
            let members = status.get_array("members")?;
            let mut all = members.iter().filter_map(|it| it.as_document());
            let own = all.find(|it| it.get_str("name").is_ok_and(|name| name == host));
            let complaint = own.and_then(|it| it.get_str("lastHeartbeatMessage").ok());
            // A joiner that is too old stays up, and only the primary says that it is turned away.
            if let Some(complaint) = complaint.filter(|it| it.contains("wire version")) {
                return Ok(Answer::Refused(complaint.to_owned()));
            }
            let has_its_vote = status.get_i32("votingMembersCount")? as usize == members.len();
            match has_its_vote && set.members[place].serves() {
                true => Ok(Answer::NotRefused),
                false => Err("it has no vote yet".into()),
            }
        })?;
        if answer != Answer::NotRefused {
            drop(self.members.remove(place));
            self.change_members(&host, false)?;
            std::fs::remove_dir_all(self.directory.join(start.member))?;
        }
        Ok(answer)
    }

    /// Nothing ends the process of a member that was removed. It is refused once it says that it
    /// is outside, or if it is too old for anyone to tell it so.
    fn come_back(&mut self, place: usize) -> Result<Answer, TargetError> {
        let answer = self.answer(place, |set| {
            let member = &mut set.members[place];
            let status = member.call(doc! { "replSetGetStatus": 1 });
            let is_turned_away = |it: &Document| it.to_string().contains("wire version");
            match status {
                Err(error) if rejection(&error).is_some_and(|it| it.0 == INVALID_CONFIGURATION) => {
                }
                Ok(status) if is_turned_away(&status) => {}
                _ => return Err("it takes itself for a member".into()),
            }
            Ok(Answer::Refused("expelled".to_owned()))
        })?;
        drop(self.members[place].let_go());
        Ok(match answer {
            Answer::NotRefused => Answer::Refused("it died of what it fetched".to_owned()),
            refused => refused,
        })
    }

    fn release_named(&self, name: &str) -> Option<Version> {
        self.releases
            .iter()
            .find(|it| it.name() == Some(name))
            .cloned()
    }
}

impl Target for ReplicaSet<'_> {
    /// Not `missed-fall`: a member applies every version that it missed, or dies before it has stored one.
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        let mut declaration = Declaration::new("MongoDB", Level::Operations)
            .supporting([Feature::Expel, Feature::Bump, Feature::RestartAll])
            .observing([Aspect::Membership, Aspect::Sees])
            .quiet_for(QUIET)
            .patient_for(PATIENCE)
            .in_parallel();
        declaration.is_heavy = true;
        Ok(declaration)
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        (self.directory, self.releases) = (boot.directory()?.to_owned(), boot.releases.clone());
        self.version = self.executables.of(&boot.version)?.major;
        self.members = boot
            .members
            .iter()
            .map(|it| Member::new(it))
            .collect::<Result<_, _>>()?;
        for name in &boot.members {
            self.spawn(name, &boot.version)?;
        }
        let mut members = Vec::new();
        for place in 0..self.members.len() {
            let listens = |set: &mut Self| set.members[place].role().map(|_| Answer::NotRefused);
            self.answer(place, listens)?;
            self.ids_used = place as i32;
            members.push(doc! { "_id": self.ids_used, "host": self.members[place].host() });
        }
        let settings = doc! { "electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 200, "catchUpTimeoutMillis": 500 };
        let configuration = doc! { "_id": "skewgate", "members": members, "settings": settings };
        self.members[0].call(doc! { "replSetInitiate": configuration })?;
        (0..self.members.len()).try_for_each(|it| self.until_it_serves(it).map(drop))?;
        self.catch_up()
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        let answer = if start.joins {
            self.join(start)?
        } else {
            match self.spawn(start.member, &start.binary.version)? {
                place if self.members[place].is_expelled => return self.come_back(place),
                place => self.until_it_serves(place)?,
            }
        };
        self.catch_up()?;
        Ok(answer)
    }

    fn stop(&mut self, name: &str) -> Result<(), TargetError> {
        let place = self.position(name)?;
        let server = self.members[place].let_go();
        server.map_or(Ok(()), Server::stop)
    }

    fn restart_all(&mut self, members: &[Start]) -> Result<Answer, TargetError> {
        Server::stop_all(self.members.iter_mut().filter_map(Member::let_go).collect())?;
        let places = members
            .iter()
            .map(|it| self.spawn(it.member, &it.binary.version));
        for place in places.collect::<Result<Vec<_>, _>>()? {
            if let refused @ Answer::Refused(_) = self.until_it_serves(place)? {
                return Ok(refused);
            }
        }
        self.catch_up().map(|()| Answer::NotRefused)
    }

    fn expel(&mut self, name: &str) -> Result<Answer, TargetError> {
        let place = self.position(name)?;
        // A primary cannot remove itself.
        self.members[place].is_expelled = true;
        self.change_members(&self.members[place].host(), false)?;
        self.catch_up().map(|()| Answer::NotRefused)
    }

    /// Only the primary's binary is checked. One that most members could not follow would cut itself
    /// off half-way, in a state that the model lacks. So the primary is made one of the majority.
    fn bump(&mut self, version: &Version, _: Option<&[String]>) -> Result<Answer, TargetError> {
        let major = self.executables.of(version)?.major;
        let knows_it = |it: &Member| (major..=major + 1).contains(&it.major);
        let following = self
            .in_touch()
            .into_iter()
            .filter(|&it| knows_it(&self.members[it]))
            .count();
        let do_most = 2 * following > self.members.iter().filter(|it| !it.is_expelled).count();
        let left_behind = if do_most {
            self.stop_those_older_than(major)?
        } else {
            Vec::new()
        };
        let primary = self.primary_among(|it| knows_it(it) == do_most)?;
        let mut command = doc! { "setFeatureCompatibilityVersion": name_of(major) };
        if primary.major >= 7 {
            command.insert("confirm", true);
        }
        match primary.call(command) {
            Ok(_) => self.version = major,
            Err(error) => {
                let refusal = rejection(&error)
                    .filter(|it| it.0 == UNKNOWN_VERSION)
                    .map(|it| it.1.to_owned());
                return refusal.map(Answer::Refused).ok_or(error);
            }
        }
        left_behind
            .into_iter()
            .try_for_each(|it| self.start_again(it))?;
        self.catch_up().map(|()| Answer::NotRefused)
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        let mut seen = Observation::default();
        let configuration = until("the members", || self.configuration())?;
        for host in set::hosts(&configuration) {
            let known = self.members.iter().find(|it| it.host() == host);
            seen.member(known.map_or(host, |it| &it.name)).retained = true;
        }
        for place in 0..self.members.len() {
            self.revive(place)?;
            let member = &mut self.members[place];
            if member.is_expelled || !member.is_alive() {
                continue;
            }
            let (name, role, sees) = (member.name.clone(), member.role().ok(), member.sees().ok());
            let (shown, sees) = (
                seen.member(&name),
                sees.and_then(|it| self.release_named(&it)),
            );
            shown.process = match role {
                Some(Role::Primary | Role::Secondary) => Process::Running,
                _ => Process::Starting,
            };
            shown.sees.clone_from(&sees);
            if role == Some(Role::Primary) {
                seen.cluster_version = sees;
            }
        }
        Ok(seen)
    }

    fn shut_down(&mut self) -> Result<(), TargetError> {
        self.members.clear();
        Ok(())
    }
}
