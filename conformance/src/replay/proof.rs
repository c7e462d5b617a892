//! Repeats a replay until its passes rest on a quiet period that no bump has outlasted.

use skewgate_model::Step;

use crate::replay::record::Failure;
use crate::replay::{Forcing, Halt, IsOver, ReplayContext, Replayed, Replayer, never};

/// The quiet period at least doubles between attempts.
const ATTEMPTS: usize = 6;

/// The result of the first `attempt` during which the quiet period stayed as it was. An attempt is
/// told when it changes, and may then give up.
pub(crate) fn proven<T>(
    context: &ReplayContext,
    mut attempt: impl FnMut(IsOver) -> Result<T, Halt>,
) -> Result<T, Halt> {
    for _ in 0..ATTEMPTS {
        let quiet = context.pace.quiet();
        let have_changed = || context.pace.quiet() != quiet;
        let result = attempt(&have_changed)?;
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

/// Replays `script`, and then once more up to any move that was slow, with the governor forced.
///
/// "It stayed" is seen after a forced pass. So a governor that is slow to wake, as one that polls
/// is, needs a longer quiet period only if it is slow when forced too.
pub(crate) fn replay_and_time(
    replayer: &mut Replayer,
    script: &[Step],
    is_over: IsOver,
) -> Result<Replayed, Halt> {
    let replayed = replayer.replay(script, is_over)?;
    let Some((to_the_move, took)) = &replayed.slow_move else {
        return Ok(replayed);
    };
    let forcing = std::mem::replace(&mut replayer.forcing, Forcing::AtOnce);
    let forced = replayer.replay(to_the_move, &never);
    replayer.forcing = forcing;
    let pace = replayer.context.pace;
    pace.note_timed();
    if forced.as_ref().is_ok_and(|it| it.result.is_ok()) {
        return Ok(replayed);
    }
    pace.lengthen(*took);
    match replayed.result {
        Ok(_) => forced,
        Err(_) => Ok(replayed),
    }
}
