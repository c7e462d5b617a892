//! What an implementation showed where it diverged from a trace.

use serde::{Deserialize, Serialize};

/// Parsed JSON can take many times its size in memory.
const MAX_BYTES: usize = 1 << 20;

/// A divergence as a trace stores it. Nothing can check it again, so it is shown and not compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observed {
    /// What was tested.
    pub target: String,
    /// The kind of divergence.
    pub kind: String,
    /// What that kind means.
    pub meaning: String,
    /// Each subject, with what the model expects and what the target showed.
    pub comparisons: Vec<[String; 3]>,
    /// The quiet period that it took to see this, if that was longer than the target declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quiet_ms: Option<u32>,
}

impl Observed {
    /// JSON as a string, because other ITF readers take only strings in `#meta`.
    pub(crate) fn encode(&self) -> String {
        serde_json::to_string(self).expect("strings can be written as JSON")
    }

    pub(crate) fn decode(text: &str) -> Option<Self> {
        (text.len() <= MAX_BYTES).then(|| serde_json::from_str(text).ok())?
    }
}
