//! The built-in profiles. Each is a spec file in `profiles/` over the reference design.

use std::str::FromStr;

use strum::{Display, IntoStaticStr, VariantArray};

use super::Spec;
use crate::base::error::InputError;
use crate::base::names::{expose_names, pick};

/// A built-in spec that a file's keys override.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Profile {
    /// The reference design, with every fault.
    Reference,
    /// Picodata 24.7, read from its source.
    #[strum(serialize = "picodata-24")]
    Picodata24,
    /// Picodata 26.1, read from its source.
    #[strum(serialize = "picodata-26")]
    Picodata26,
    /// etcd up to 3.4, read from its source.
    #[strum(serialize = "etcd-3.4")]
    Etcd34,
    /// etcd 3.5 with flagged 3.4 members, read from its source.
    #[strum(serialize = "etcd-3.5")]
    Etcd35,
}

expose_names!(Profile);

impl Profile {
    /// The spec that this profile stands for.
    pub fn spec(self) -> Spec {
        let text = match self {
            Self::Reference => return Spec::reference(),
            Self::Picodata24 => include_str!("../../profiles/picodata-24.toml"),
            Self::Picodata26 => include_str!("../../profiles/picodata-26.toml"),
            Self::Etcd34 => include_str!("../../profiles/etcd-3.4.toml"),
            Self::Etcd35 => include_str!("../../profiles/etcd-3.5.toml"),
        };
        let spec: Spec = text.parse().expect("built-in profiles are valid");
        Spec {
            profile: self,
            ..spec
        }
    }
}

impl FromStr for Profile {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        pick(text, "profile", Self::ALL)
    }
}
