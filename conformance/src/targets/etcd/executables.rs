//! The etcd executables that were given, and what each says of itself.

use std::path::{Path, PathBuf};
use std::process::Command;

use skewgate_model::words::list;
use skewgate_model::{InputError, Profile, Spec, Version};

use crate::targets::given::{Given, series};

pub(super) const FLAG: &str = "--next-cluster-version-compatible";
/// 3.4.31 takes the flag too, but can neither join a newer cluster with it nor lower the version.
const FIRST_WITH_A_WORKING_FLAG: [u64; 3] = [3, 4, 32];
/// Earlier releases have no HTTP gateway for every call that is needed.
const OLDEST: [u64; 2] = [3, 2];

pub(crate) struct Executable {
    pub(super) version: Version,
    path: PathBuf,
    pub(super) has_flag: bool,
}

impl Executable {
    fn inspect(given: &Given) -> Result<Self, InputError> {
        let path = given.path.display();
        let version = given.version_of(command(&given.path), ["etcd", "etcd", "etcd Version:"])?;
        if series(&version) < OLDEST {
            let problem = format!("{path} is etcd {version}, which is too old to be driven");
            return Err(InputError::new(problem, "use 3.2 or later"));
        }
        Ok(Self {
            has_flag: version.number() >= FIRST_WITH_A_WORKING_FLAG
                && given
                    .output_of(command(&given.path), "--help", "etcd")?
                    .contains(FLAG),
            version,
            path: given.path.clone(),
        })
    }

    pub(super) fn command(&self) -> Command {
        command(&self.path)
    }
}

/// etcd takes any flag from its environment too, where it could point at someone's real cluster.
fn command(path: &Path) -> Command {
    let mut command = Command::new(path);
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("ETCD_") && name != "ETCD_UNSUPPORTED_ARCH" {
            command.env_remove(name);
        }
    }
    command
}

/// Ascending, distinct and never empty.
pub(crate) struct Executables(Vec<Executable>);

impl Executables {
    pub(crate) fn inspect(given: &[Given]) -> Result<Self, InputError> {
        let mut all: Vec<_> = given
            .iter()
            .map(Executable::inspect)
            .collect::<Result<_, _>>()?;
        all.sort_by(|a, b| a.version.cmp(&b.version));
        if let Some(pair) = all.windows(2).find(|it| it[0].version == it[1].version) {
            let problem = format!("etcd {} is given twice", pair[0].version);
            return Err(InputError::new(
                problem,
                "give one --binary for each release",
            ));
        }
        if all.is_empty() {
            return Err(InputError::new(
                "--target etcd has no executables to run",
                "give --binary VERSION=PATH for each release, such as --binary 3.4.16=/usr/bin/etcd",
            ));
        }
        Ok(Self(all))
    }

    pub(super) fn any_has_flag(&self) -> bool {
        self.0.iter().any(|it| it.has_flag)
    }

    pub(crate) fn profile(&self) -> Profile {
        match self.0.iter().map(|it| series(&it.version)).max() {
            Some([3, 5]) => Profile::Etcd35,
            Some(newest) if newest > [3, 5] => Profile::Etcd36,
            _ => Profile::Etcd34,
        }
    }

    /// `spec`, with these as its releases.
    pub(crate) fn fit(&self, spec: Spec) -> Result<Spec, InputError> {
        if self
            .0
            .iter()
            .all(|it| series(&it.version) == series(&self.0[0].version))
        {
            return Err(InputError::new(
                "the etcd executables are all of one series, so there is no upgrade to test",
                "give a --binary for the series before or after it too",
            ));
        }
        let spec = spec.with_releases(self.0.iter().map(|it| it.version.clone()).collect())?;
        // With none that has it, what needs the flag is skipped. With some, it would be half tested.
        let lacks_flag = |it: &&Executable| spec.offers_flag(&it.version) && !it.has_flag;
        match self
            .0
            .iter()
            .find(lacks_flag)
            .filter(|_| self.any_has_flag())
        {
            Some(it) => Err(it.without_flag()),
            None => Ok(spec),
        }
    }

    /// The executable of this version, or else the latest of its series.
    pub(crate) fn of(&self, version: &Version) -> Result<&Executable, InputError> {
        let exact = self.0.iter().find(|it| it.version == *version);
        let alike = || {
            self.0
                .iter()
                .rfind(|it| series(&it.version) == series(version))
        };
        exact.or_else(alike).ok_or_else(|| {
            let given = list(self.0.iter().map(|it| &it.version));
            InputError::new(
                format!("the trace starts {version}, and the etcd executables are {given}"),
                "add a --binary of that series, or make the trace from a spec with these releases",
            )
        })
    }
}

impl Executable {
    pub(super) fn without_flag(&self) -> InputError {
        InputError::new(
            format!(
                "the spec starts etcd {} with {FLAG}, which it does not have",
                self.version
            ),
            "use 3.4.32 or a later patch of 3.4, or take the series out of the spec's \
             `next-cluster-version-compatible`",
        )
    }
}
