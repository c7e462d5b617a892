//! A trace file's parts, still as text. It takes no memory in proportion to the file.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::MAX_STEPS;

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Outline<'a> {
    #[serde(rename = "#meta", default)]
    pub(super) meta: Meta,
    #[serde(borrow, default)]
    pub(super) states: States<'a>,
    #[serde(rename = "loop")]
    pub(super) loop_start: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Meta {
    #[serde(rename = "skewgate-format")]
    pub(super) format: Option<String>,
    #[serde(rename = "skewgate-spec")]
    pub(super) spec: Option<String>,
    #[serde(rename = "skewgate-divergence")]
    pub(super) divergence: Option<String>,
    #[serde(rename = "skewgate-audit")]
    pub(super) audit: Option<String>,
}

#[derive(Default)]
pub(super) struct States<'a> {
    /// Those past the limit are only counted.
    pub(super) kept: Vec<&'a RawValue>,
    pub(super) count: usize,
}

impl<'a, 'de: 'a> Deserialize<'de> for States<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'a, 'de: 'a> Visitor<'de> for States<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of states")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(state) = list.next_element()? {
            self.kept
                .extend((self.count <= MAX_STEPS).then_some::<&RawValue>(state));
            self.count += 1;
        }
        Ok(self)
    }
}
