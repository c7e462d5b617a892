//! Where the steps of a run that an audit found come from.

use serde::{Deserialize, Serialize};

/// Parsed JSON can take many times its size in memory.
const MAX_BYTES: usize = 1 << 20;

/// The history is not stored, so this is shown and not checked again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Audited {
    /// For each step, the history's line that shows it, unless it was inferred.
    pub(crate) lines: Vec<Option<u32>>,
    pub(crate) conclusion: String,
}

impl Audited {
    pub(crate) fn encode(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers can be written as JSON")
    }

    pub(crate) fn decode(text: &str) -> Option<Self> {
        (text.len() <= MAX_BYTES).then(|| serde_json::from_str(text).ok())?
    }
}
