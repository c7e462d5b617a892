//! The `mongod` executables that were given. Each is a listed release, named by its series.

use std::path::{Path, PathBuf};
use std::process::Command;

use skewgate_model::words::list;
use skewgate_model::{InputError, Profile, Spec, Version};

use super::ReplicaSet;
use crate::target::Target;
use crate::targets::given::{Given, series};
use crate::targets::list::System;

/// The command that sets the version, and the logs' codes, are known from here on.
const OLDEST: u64 = 6;

pub(super) struct Executable {
    pub(super) major: u64,
    pub(super) path: PathBuf,
}

/// "7.0": the release, and the feature compatibility version that it brings.
pub(super) fn name_of(major: u64) -> String {
    format!("{major}.0")
}

/// One for each of some consecutive majors, ascending.
pub(in crate::targets) struct Executables(Vec<Executable>);

impl Executables {
    pub(in crate::targets) fn inspect(given: &[Given]) -> Result<Self, InputError> {
        let inspect = |given: &Given| {
            let about = ["MongoDB", "mongod", "db version "];
            let version = given.version_of(Command::new(&given.path), about)?;
            match series(&version) {
                [major, 0] if major >= OLDEST => Ok(Executable {
                    major,
                    path: given.path.clone(),
                }),
                _ => Err(InputError::new(
                    format!(
                        "{} is MongoDB {version}, which cannot be driven",
                        given.path.display()
                    ),
                    format!("use major releases from {OLDEST}.0 on, and no rapid ones"),
                )),
            }
        };
        let mut all: Vec<_> = given.iter().map(inspect).collect::<Result<_, _>>()?;
        all.sort_by_key(|it| it.major);
        if all.len() < 2 || all.windows(2).any(|it| it[0].major + 1 != it[1].major) {
            let given = list(all.iter().map(|it| name_of(it.major)));
            return Err(InputError::new(
                format!(
                    "--target mongodb needs consecutive majors, and was given {}",
                    if all.is_empty() { "none" } else { &given }
                ),
                "give --binary VERSION=PATH once for each of two or three, such as --binary 7.0=/usr/bin/mongod",
            ));
        }
        Ok(Self(all))
    }

    pub(super) fn of(&self, release: &Version) -> Result<&Executable, InputError> {
        let is_it = |it: &&Executable| release.name() == Some(&name_of(it.major));
        self.0.iter().find(is_it).ok_or_else(|| {
            InputError::new(
                format!(
                    "the trace starts {release}, and the executables are {}",
                    list(self.names())
                ),
                "add a --binary of that release, or make the trace from the profile `mongodb`",
            )
        })
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|it| name_of(it.major)).collect()
    }
}

impl System for Executables {
    fn new_target<'a>(&'a self, _: &'a Path) -> Box<dyn Target + 'a> {
        Box::new(ReplicaSet::new(self))
    }

    fn profile(&self) -> Option<Profile> {
        Some(Profile::Mongodb)
    }

    fn fit(&self, spec: Spec) -> Result<Spec, InputError> {
        spec.with_listed_releases(&self.names())
    }

    fn require_release(&self, version: &Version) -> Result<(), InputError> {
        self.of(version).map(drop)
    }
}
