//! Reads a trace by taking its steps again, so that a damaged or edited file is never misread.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::encode::{self, ACTION, PICKS, VARS};
use super::{DIVERGENCE_KEY, FORMAT_KEY, FORMAT_VERSION, MAX_STEPS, Observed, SPEC_KEY, Trace};
use crate::error::InputError;
use crate::names::{counted, grouped};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::spec::Spec;

const WRITE_AGAIN: &str = "use a file written by `skewgate traces` or `--trace-out`, unedited";

fn damaged(message: impl Into<String>) -> InputError {
    InputError::new(message, WRITE_AGAIN)
}

/// Looks at the file's outline alone, since its values take ten times its size in memory.
fn require_modest_length(text: &str) -> Result<(), InputError> {
    let outline = serde_json::from_str::<BTreeMap<String, &RawValue>>(text).unwrap_or_default();
    let states = outline.get("states").map_or("", |it| it.get());
    let states = serde_json::from_str::<Vec<&RawValue>>(states).unwrap_or_default();
    match states.len().saturating_sub(1) {
        ..=MAX_STEPS => Ok(()),
        steps => Err(InputError::new(
            format!("the trace has {}", counted(steps, "step")),
            format!(
                "keep to the first {}, which is the limit",
                grouped(MAX_STEPS)
            ),
        )),
    }
}

pub(super) fn trace(text: &str) -> Result<Trace, InputError> {
    require_modest_length(text)?;
    let file: Value = serde_json::from_str(text)
        .map_err(|error| damaged(format!("this is not valid JSON: {error}")))?;
    let protocol = Protocol::new(&spec(&file["#meta"])?);
    let states = file["states"]
        .as_array()
        .filter(|states| !states.is_empty())
        .ok_or_else(|| damaged("the trace has no states"))?;
    let mut run = steps(&protocol, states)?;
    for (index, (saved, real)) in states
        .iter()
        .zip(encode::states(&protocol, &run))
        .enumerate()
    {
        if let Some(var) = VARS.iter().find(|var| saved[var] != real[var]) {
            return Err(damaged(format!(
                "`{var}` in state {index} is not what the trace's own steps lead to"
            )));
        }
    }
    run.loop_start = loop_start(&file["loop"], &protocol, &run)?;
    let observed = match &file["#meta"][DIVERGENCE_KEY] {
        Value::Null => None,
        saved => {
            let unreadable = || damaged(format!("`{DIVERGENCE_KEY}` is not a divergence"));
            Some(
                saved
                    .as_str()
                    .and_then(Observed::decode)
                    .ok_or_else(unreadable)?,
            )
        }
    };
    Ok(Trace {
        protocol,
        run,
        observed,
    })
}

fn spec(meta: &Value) -> Result<Spec, InputError> {
    let format = meta[FORMAT_KEY]
        .as_str()
        .and_then(|text| text.parse::<u32>().ok());
    match (format, meta[SPEC_KEY].as_str()) {
        (Some(format), _) if format > FORMAT_VERSION => Err(InputError::new(
            format!(
                "the trace is in format {format}, and this Skewgate reads up to {FORMAT_VERSION}"
            ),
            "upgrade Skewgate",
        )),
        (Some(FORMAT_VERSION), Some(text)) => text.parse().map_err(|error: InputError| {
            damaged(format!(
                "the spec in the trace is not valid: {}",
                error.message()
            ))
        }),
        _ => Err(damaged(format!(
            "this is not a Skewgate trace: `#meta` needs `{FORMAT_KEY}` and `{SPEC_KEY}`"
        ))),
    }
}

/// Takes the step that each state after the first names.
pub(super) fn steps(protocol: &Protocol, states: &[Value]) -> Result<Run, InputError> {
    let mut run = Run::new(protocol);
    for (number, state) in states.iter().enumerate().skip(1) {
        let (action, picks) = (&state[ACTION], &state[PICKS]);
        let step = protocol
            .steps
            .iter()
            .chain(&protocol.probes)
            .find(|&&step| action == step.name() && *picks == encode::picks(protocol, step));
        let problem = match step {
            Some(&step) if run.take(protocol, step) => continue,
            Some(&step) => format!("{}, is not enabled at that point", protocol.label(step)),
            None => format!("{action} with {picks}, is not a step of this spec"),
        };
        return Err(InputError::new(
            format!("step {number} of the trace, {problem}"),
            "replay the trace unedited, and under the spec that it carries",
        ));
    }
    Ok(run)
}

fn loop_start(saved: &Value, protocol: &Protocol, run: &Run) -> Result<Option<usize>, InputError> {
    if saved.is_null() {
        return Ok(None);
    }
    let start = saved.as_u64().and_then(|start| start.try_into().ok());
    match start.filter(|&it| protocol.waits_for_ever(run, it)) {
        Some(start) => Ok(Some(start)),
        None => Err(damaged(
            "`loop` does not name a state from which the trace waits for ever",
        )),
    }
}
