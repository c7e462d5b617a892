//! Saved runs, in the Informal Trace Format of Quint and Apalache. See `docs/traces.md`.

mod audited;
mod encode;
mod observed;
mod outline;
mod read;

use std::path::Path;

pub(crate) use audited::Audited;
pub use observed::Observed;
use serde_json::json;

use crate::base::error::InputError;
use crate::base::text_file;
use crate::protocol::Protocol;
use crate::rollout;
use crate::run::Run;
use crate::spec::Spec;

/// Raised whenever an older reader would misread what is written.
const FORMAT_VERSION: u32 = 1;
const FORMAT_KEY: &str = "skewgate-format";
const SPEC_KEY: &str = "skewgate-spec";
const DIVERGENCE_KEY: &str = "skewgate-divergence";
const AUDIT_KEY: &str = "skewgate-audit";
pub(crate) const MAX_FILE_MIB: u64 = 64;
/// Ten times the longest that a cover has.
pub(crate) const MAX_STEPS: usize = 5_000;

/// A run, with the protocol that gives it meaning.
///
/// ```
/// use skewgate_model::{Profile, Protocol, Run, Trace};
///
/// let protocol = Protocol::new(&Profile::Reference.spec());
/// let mut run = Run::new(&protocol);
/// let step = protocol.enabled_steps(run.last_state()).next().unwrap();
/// assert!(run.take(&protocol, step));
///
/// let text = Trace::encode(&protocol, &run, "one step");
/// assert_eq!(Trace::decode(&text)?.run, run);
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// The protocol of the spec that the file carries.
    pub protocol: Protocol,
    /// The steps.
    pub run: Run,
    /// For a divergence, what the implementation showed after the last step.
    pub observed: Option<Observed>,
    pub(crate) audited: Option<Audited>,
}

impl Trace {
    /// A file's text for `run`. It carries the whole spec, so it needs nothing else to be replayed.
    pub fn encode(protocol: &Protocol, run: &Run, description: &str) -> String {
        Self::encode_with(protocol, run, description, None, None)
    }

    pub(crate) fn encode_with(
        protocol: &Protocol,
        run: &Run,
        description: &str,
        observed: Option<&Observed>,
        audited: Option<&Audited>,
    ) -> String {
        let mut head = json!({
            "#meta": {
                "format": "ITF",
                "description": description,
                FORMAT_KEY: FORMAT_VERSION.to_string(),
                SPEC_KEY: protocol.spec().to_toml(),
            },
            "vars": encode::vars(protocol),
        });
        if let Some(observed) = observed {
            head["#meta"][DIVERGENCE_KEY] = observed.encode().into();
        }
        if let Some(audited) = audited {
            head["#meta"][AUDIT_KEY] = audited.encode().into();
        }
        if let Some(start) = run.loop_start() {
            head["loop"] = start.into();
        }
        // One state a line, so that a file can be read, searched and compared as text.
        let states: Vec<String> = encode::states(protocol, run)
            .map(|it| it.to_string())
            .collect();
        let mut text = head.to_string();
        text.pop();
        text + ",\"states\":[\n" + &states.join(",\n") + "\n]}\n"
    }

    /// Reads a file's text, and checks that its spec really takes those steps to those states.
    pub fn decode(text: &str) -> Result<Self, InputError> {
        read::trace(text)
    }

    /// As [`Self::decode`], from a file.
    pub fn load(path: &Path) -> Result<Self, InputError> {
        let text = text_file::read(path, MAX_FILE_MIB)?;
        Self::decode(&text).map_err(|error| error.in_file(path.display()))
    }

    /// The same run under the design alone, with a rollout's moves as the steps that they are made of.
    /// Fails if the rollout begins where no new cluster does.
    pub fn without_rollout(&self) -> Result<Self, InputError> {
        if !self.protocol.spec.has_rollout() {
            return Ok(self.clone());
        }
        let protocol = Protocol::new(&self.protocol.spec.without_rollout());
        if protocol.initial_state() != self.protocol.initial_state() {
            return Err(InputError::new(
                "this trace begins where its rollout's `from` says, and a target begins as a new cluster",
                "step through it with `skewgate explore --trace`, or give `conform` the spec to rehearse",
            ));
        }
        let mut run = Run::new(&protocol);
        for event in self.run.events() {
            for step in rollout::steps_in(&event.before, event.step) {
                assert!(
                    run.take(&protocol, step),
                    "a rollout takes only the protocol's steps"
                );
            }
        }
        Ok(Self {
            protocol,
            run,
            observed: None,
            audited: None,
        })
    }

    /// The same steps under another spec, or an error that names the first that it cannot take.
    /// A loop or a stall stays one only if it breaks a liveness property there too.
    pub fn under(&self, spec: &Spec) -> Result<Self, InputError> {
        let protocol = Protocol::new(spec);
        let states = encode::states(&self.protocol, &self.run);
        let mut run = read::steps(&protocol, states.map(Ok))?;
        let start = self.run.loop_start;
        run.loop_start = start.filter(|&it| protocol.waits_for_ever(&run, it));
        let observed = self
            .observed
            .clone()
            .filter(|_| spec == self.protocol.spec());
        Ok(Self {
            protocol,
            run,
            observed,
            audited: self
                .audited
                .clone()
                .filter(|_| spec == self.protocol.spec()),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{any_spec, random_run, seeded};

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn any_run_reads_back(spec in any_spec(), choices in prop::collection::vec(0..1000usize, 0..40)) {
            let protocol = Protocol::new(&spec);
            let run = random_run(&protocol, &choices);
            let trace = Trace::decode(&Trace::encode(&protocol, &run, "")).unwrap();
            prop_assert_eq!(trace.protocol.spec(), &spec);
            prop_assert_eq!(trace.run, run);
        }
    }
}
