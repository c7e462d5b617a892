//! The model's versions as the reference's own types, and back.
//!
//! They cross as text, so that the two parsers are compared too. That is slow, so each crosses once.

use skewgate_model::Version;
use skewgate_reference::{Binary, Series};

use crate::target::TargetError;

#[derive(Default)]
pub(super) struct Versions {
    bridges: Vec<(String, String)>,
    known: Vec<Known>,
}

struct Known {
    given: Version,
    binary: Binary,
    /// The binary's version as the reference writes it, and the model reads that.
    shown: Version,
}

impl Versions {
    pub(super) fn use_bridges(&mut self, bridges: &[(String, String)]) {
        if self.bridges != bridges {
            (self.bridges, self.known) = (bridges.to_vec(), Vec::new());
        }
    }

    /// The unflagged binary of `version`. It knows the bridges up to its own series, and none beyond.
    pub(super) fn binary(&mut self, version: &Version) -> Result<Binary, TargetError> {
        if let Some(known) = self.known.iter().find(|it| it.given == *version) {
            return Ok(known.binary.clone());
        }
        let mut binary: Binary = version.to_string().parse()?;
        for (from, to) in &self.bridges {
            let (from, to): (Series, Series) = (from.parse()?, to.parse()?);
            if to <= binary.version().series() {
                binary = binary.with_bridge(from, to)?;
            }
        }
        self.known.push(Known {
            given: version.clone(),
            shown: binary.version().to_string().parse()?,
            binary: binary.clone(),
        });
        Ok(binary)
    }

    pub(super) fn shown(
        &self,
        version: &skewgate_reference::Version,
    ) -> Result<Version, TargetError> {
        let is_it = |it: &&Known| it.shown.number() == version.number();
        match self.known.iter().find(is_it) {
            Some(known) => Ok(known.shown.clone()),
            None => Ok(version.to_string().parse()?),
        }
    }
}
