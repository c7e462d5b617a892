//! What an implementation showed where it diverged from a trace.

use serde_json::{Value, json};

/// A divergence as a trace stores it. Nothing can check it again, so it is only ever shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observed {
    /// What was tested.
    pub target: String,
    /// The kind of divergence.
    pub kind: String,
    /// What that kind means.
    pub meaning: String,
    /// Each subject, with what the model expects and what the target showed.
    pub comparisons: Vec<[String; 3]>,
}

impl Observed {
    /// JSON as a string, because other ITF readers take only strings in `#meta`.
    pub(crate) fn encode(&self) -> String {
        let Self {
            target,
            kind,
            meaning,
            comparisons,
        } = self;
        json!({ "target": target, "kind": kind, "meaning": meaning, "comparisons": comparisons })
            .to_string()
    }

    pub(crate) fn decode(text: &str) -> Option<Self> {
        let mut saved: Value = serde_json::from_str(text).ok()?;
        let comparisons = serde_json::from_value(saved.get_mut("comparisons")?.take()).ok()?;
        let text = |key| Some(saved.get(key)?.as_str()?.to_owned());
        Some(Self {
            target: text("target")?,
            kind: text("kind")?,
            meaning: text("meaning")?,
            comparisons,
        })
    }
}
