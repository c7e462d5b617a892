//! Repeats a replay until its passes rest on a quiet period that no bump has outlasted.

use crate::replay::record::Failure;
use crate::replay::{Forcing, Halt, IsOver, NewTarget, ReplayContext, Replayer, never};

/// The quiet period at least doubles between attempts.
const ATTEMPTS: usize = 6;

/// The result of the first `attempt` during which the quiet period stayed as it was. An attempt is
/// told when it changes, and may then give up.
pub(crate) fn proven<'a, T>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    mut attempt: impl FnMut(IsOver) -> Result<T, Halt>,
) -> Result<T, Halt> {
    for _ in 0..ATTEMPTS {
        let quiet = context.pace.quiet();
        let have_changed = || context.pace.quiet() != quiet;
        let result = attempt(&have_changed)?;
        if !have_changed() {
            time_a_forced_move(context, new_target)?;
        }
        if !have_changed() {
            return Ok(result);
        }
    }
    Err(Halt::Failure(Failure {
        message: format!(
            "{}'s bumps outlasted each longer quiet period, so a wrong one could go unseen: \
             declare one above {} ms, and longer than any bump can take",
            context.declaration.name,
            context.pace.quiet().as_millis()
        ),
        logs: Vec::new(),
        breach: None,
    }))
}

/// "It stayed" is seen after a forced pass. So a governor that is slow to wake, as one that polls
/// is, needs a longer quiet period only if it is slow when forced too.
fn time_a_forced_move<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
) -> Result<(), Halt> {
    let Some((script, took)) = context.pace.take_slow_move() else {
        return Ok(());
    };
    let mut replayer = Replayer::new(context, new_target);
    replayer.forcing = Forcing::AtOnce;
    let replayed = replayer.replay(&script, &never)?;
    if replayed.result.is_err() {
        context.pace.lengthen(took);
    }
    Ok(())
}
