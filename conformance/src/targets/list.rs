//! The one list of targets that the command line can name.

use std::path::Path;

use skewgate_model::{InputError, Profile, Spec, Version};

use super::adapter::{Adapter, Patience};
use super::etcd::{Etcd, Executables};
use super::given::Given;
use super::reference::Reference;
use crate::target::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum BuiltIn {
    /// The reference library's start-up and governor tasks, step by step
    #[default]
    Reference,
    /// Real `skewgate node` processes
    Cluster,
    /// Real etcd processes
    Etcd,
    /// Real MongoDB replica sets, if built with the feature `mongodb`
    Mongodb,
}

impl BuiltIn {
    pub(crate) fn open(self, binaries: &[Given]) -> Result<Box<dyn System>, InputError> {
        Ok(match self {
            Self::Reference => Box::new(TheReference),
            #[cfg(feature = "cli")]
            Self::Cluster => Box::new(super::cluster::OwnNodes::find()?),
            #[cfg(not(feature = "cli"))]
            Self::Cluster => {
                return Err(InputError::new(
                    "this build of Skewgate cannot run as a node",
                    "in a clone, run: cargo install --locked --path conformance",
                ));
            }
            Self::Etcd => Box::new(Executables::inspect(binaries)?),
            #[cfg(feature = "mongodb")]
            Self::Mongodb => Box::new(super::mongodb::Executables::inspect(binaries)?),
            #[cfg(not(feature = "mongodb"))]
            Self::Mongodb => {
                return Err(InputError::new(
                    "this build of Skewgate has no MongoDB driver, which is slow to compile",
                    "in a clone, run: cargo install --locked --path conformance --features mongodb",
                ));
            }
        })
    }
}

/// Makes the targets of one system, and says which specs suit it.
pub(crate) trait System: Sync {
    /// `scratch` is a directory that is removed when the run ends.
    fn new_target<'a>(&'a self, scratch: &'a Path) -> Box<dyn Target + 'a>;

    /// The profile that describes it, if that is not the reference design.
    fn profile(&self) -> Option<Profile> {
        None
    }

    /// Whether the default specs may take it over a bridge, at the level of operations.
    fn crosses_bridges(&self) -> bool {
        false
    }

    /// `spec` over the releases that it has.
    fn fit(&self, spec: Spec) -> Result<Spec, InputError> {
        Ok(spec)
    }

    /// Fails if it cannot start this release.
    fn require_release(&self, _: &Version) -> Result<(), InputError> {
        Ok(())
    }
}

struct TheReference;

impl System for TheReference {
    fn new_target<'a>(&'a self, _: &'a Path) -> Box<dyn Target + 'a> {
        Box::new(Reference::new(None))
    }
}

impl System for Executables {
    fn new_target<'a>(&'a self, _: &'a Path) -> Box<dyn Target + 'a> {
        Box::new(Etcd::new(self))
    }

    fn profile(&self) -> Option<Profile> {
        Some(Executables::profile(self))
    }

    fn fit(&self, spec: Spec) -> Result<Spec, InputError> {
        Executables::fit(self, spec)
    }

    fn require_release(&self, version: &Version) -> Result<(), InputError> {
        self.of(version).map(drop)
    }
}

/// A user's own system, behind a shell command.
pub(crate) struct Adapted(pub(crate) String, pub(crate) Patience);

impl System for Adapted {
    fn new_target<'a>(&'a self, scratch: &'a Path) -> Box<dyn Target + 'a> {
        Box::new(Adapter::new(&self.0, self.1, scratch))
    }
}
