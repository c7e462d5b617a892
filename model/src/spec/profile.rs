//! The built-in profiles. Each is a spec file in `profiles/` over the reference design, followed
//! by its findings.

use std::str::FromStr;

use strum::{Display, IntoStaticStr, VariantArray};

use super::{Finding, Spec};
use crate::base::error::InputError;
use crate::base::names::{expose_names, pick};
use crate::base::property::Property;

/// A row is a variant and its name, which is also its file's.
macro_rules! profiles {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// A built-in spec that a file's keys override.
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr,
            VariantArray,
        )]
        #[non_exhaustive]
        pub enum Profile {
            /// The reference design, with every fault.
            #[strum(serialize = "reference")]
            Reference,
            $($(#[$doc])+ #[strum(serialize = $name)] $variant,)+
        }

        impl Profile {
            fn text(self) -> &'static str {
                match self {
                    Self::Reference => "",
                    $(Self::$variant => include_str!(concat!("../../profiles/", $name, ".toml")),)+
                }
            }
        }
    };
}

profiles! {
    /// Picodata 24.7.
    Picodata24 = "picodata-24",
    /// Picodata 26.1.
    Picodata26 = "picodata-26",
    /// etcd up to 3.4.
    Etcd34 = "etcd-3.4",
    /// etcd 3.5 with flagged 3.4 members.
    Etcd35 = "etcd-3.5",
    /// etcd 3.6, with its downgrade API.
    Etcd36 = "etcd-3.6",
    /// Kafka under KRaft.
    Kafka = "kafka",
    /// CockroachDB.
    Cockroach = "cockroach",
    /// TiKV's Placement Driver.
    Pd = "pd",
    /// Elasticsearch.
    Elasticsearch = "elasticsearch",
    /// Ceph's monitors and OSDs.
    Ceph = "ceph",
    /// Redpanda.
    Redpanda = "redpanda",
    /// A MongoDB replica set.
    Mongodb = "mongodb",
    /// RabbitMQ's feature flags.
    Rabbitmq = "rabbitmq",
    /// Kubernetes's version skew policy.
    Kubernetes = "kubernetes",
}

expose_names!(Profile);

impl Profile {
    /// The spec that this profile stands for.
    pub fn spec(self) -> Spec {
        if self == Self::Reference {
            return Spec::reference();
        }
        let spec: Spec = self.parts().0.parse().expect("built-in profiles are valid");
        Spec {
            profile: self,
            ..spec
        }
    }

    /// Its keys, and its findings.
    fn parts(self) -> (&'static str, &'static str) {
        (self.text().split_once("\n[findings]\n")).unwrap_or((self.text(), ""))
    }

    pub(super) fn finding(self, property: Property) -> Option<Finding> {
        Finding::in_text(self.parts().1, property)
    }

    /// The lines that open its file: which version it describes, how that is known, and what it
    /// leaves out.
    pub(crate) fn notes(self) -> impl Iterator<Item = &'static str> {
        self.text().lines().map_while(|it| it.strip_prefix("# "))
    }
}

impl FromStr for Profile {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        pick(text, "profile", Self::ALL)
    }
}
