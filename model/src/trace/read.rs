//! Reads a trace by taking its steps again, so that a damaged or edited file is never misread.

use serde_json::Value;
use serde_json::value::RawValue;

use super::encode::{self, ACTION, PICKS};
use super::outline::{Meta, Outline};
use super::{
    AUDIT_KEY, Audited, DIVERGENCE_KEY, FORMAT_KEY, FORMAT_VERSION, MAX_STEPS, Observed, SPEC_KEY,
    Trace,
};
use crate::base::error::InputError;
use crate::base::text::{counted, grouped, shortened};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::spec::Spec;

/// Many times what the largest cluster's state takes, however it is laid out.
const MAX_STATE_KIB: usize = 256;
const WRITE_AGAIN: &str = "use a file written by `skewgate traces` or `--trace-out`, unedited";

fn damaged(message: impl Into<String>) -> InputError {
    InputError::new(message, WRITE_AGAIN)
}

fn unreadable(error: serde_json::Error) -> InputError {
    let place = format!(" at line {} column {}", error.line(), error.column());
    let cause = shortened(error.to_string().trim_end_matches(&place));
    damaged(match error.is_data() {
        true => format!("this is not a Skewgate trace: {cause}{place}"),
        false => format!("this is not valid JSON: {cause}{place}"),
    })
}

/// A parsed value takes many times its size in memory, so only one small state is held at a time.
fn state(index: usize, text: &RawValue) -> Result<Value, InputError> {
    if text.get().len() > MAX_STATE_KIB << 10 {
        let message = format!("state {index} is larger than the limit of {MAX_STATE_KIB} KiB");
        return Err(damaged(message));
    }
    serde_json::from_str(text.get()).map_err(|error| damaged(format!("in state {index}: {error}")))
}

pub(super) fn trace(text: &str) -> Result<Trace, InputError> {
    let file: Outline = serde_json::from_str(text).map_err(unreadable)?;
    let protocol = Protocol::new(&spec(&file.meta)?);
    match file.states.count.checked_sub(1) {
        None => return Err(damaged("the trace has no states")),
        Some(..=MAX_STEPS) => {}
        Some(steps) => {
            return Err(InputError::new(
                format!("the trace has {}", counted(steps, "step")),
                format!(
                    "keep to the first {}, which is the limit",
                    grouped(MAX_STEPS)
                ),
            ));
        }
    }
    let states = || {
        (0..)
            .zip(&file.states.kept)
            .map(|(index, it)| state(index, it))
    };
    let mut run = steps(&protocol, states())?;
    for (index, (saved, real)) in states().zip(encode::states(&protocol, &run)).enumerate() {
        let saved = saved?;
        if let Some(var) = encode::vars(&protocol)
            .iter()
            .find(|var| saved[var] != real[var])
        {
            return Err(damaged(format!(
                "`{var}` in state {index} is not what the trace's own steps lead to"
            )));
        }
    }
    let start = file.loop_start.map(|it| loop_start(it, &protocol, &run));
    run.loop_start = start.transpose()?;
    let not_a_divergence = || damaged(format!("`{DIVERGENCE_KEY}` is not a divergence"));
    let observed =
        (file.meta.divergence).map(|it| Observed::decode(&it).ok_or_else(not_a_divergence));
    let not_an_audit = || damaged(format!("`{AUDIT_KEY}` is not the result of an audit"));
    let audited = (file.meta.audit).map(|it| Audited::decode(&it).ok_or_else(not_an_audit));
    Ok(Trace {
        protocol,
        run,
        observed: observed.transpose()?,
        audited: audited.transpose()?,
    })
}

fn spec(meta: &Meta) -> Result<Spec, InputError> {
    let format = meta.format.as_ref().and_then(|it| it.parse::<u32>().ok());
    match (format, &meta.spec) {
        (Some(format), _) if format > FORMAT_VERSION => Err(InputError::new(
            format!(
                "the trace is in format {format}, and this Skewgate reads up to {FORMAT_VERSION}"
            ),
            "upgrade Skewgate",
        )),
        (Some(FORMAT_VERSION), Some(text)) => Spec::from_spelt_out(text).map_err(|error| {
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
pub(super) fn steps(
    protocol: &Protocol,
    states: impl Iterator<Item = Result<Value, InputError>>,
) -> Result<Run, InputError> {
    let (mut run, steps) = (Run::new(protocol), protocol.steps_and_probes());
    for (number, state) in states.enumerate() {
        let state = state?;
        if number == 0 {
            continue;
        }
        let (action, picks) = (&state[ACTION], &state[PICKS]);
        let step = (steps.iter())
            .find(|&&step| action == step.name() && *picks == encode::picks(protocol, step));
        let problem = match step {
            Some(&step) if run.take(protocol, step) => continue,
            Some(&step) => format!("{}, is not enabled at that point", protocol.label(step)),
            None => {
                let [action, picks] = [action, picks].map(|it| shortened(&it.to_string()));
                format!("{action} with {picks}, is not a step of this spec")
            }
        };
        return Err(InputError::new(
            format!("step {number} of the trace, {problem}"),
            "replay the trace unedited, and under the spec that it carries",
        ));
    }
    Ok(run)
}

fn loop_start(saved: &RawValue, protocol: &Protocol, run: &Run) -> Result<usize, InputError> {
    let start = saved.get().parse().ok();
    start
        .filter(|&it| protocol.waits_for_ever(run, it))
        .ok_or_else(|| damaged("`loop` does not name a state from which the trace waits for ever"))
}
