//! Long random walks, for as long as was asked.

use std::time::{Duration, Instant};

use crate::replay::Forcing;
use crate::replay::batch::{Batch, Script};
use crate::replay::options::Options;
use crate::replay::record::Report;

/// Between rounds, what is known of each walk is merged, so that memory does not grow with time.
const WALKS_IN_A_ROUND: usize = 32;

/// Stops at the first divergence. A walk depends on the seed and its number alone.
pub(crate) fn soak(
    batch: &mut Batch<Script>,
    options: &Options,
    duration: Duration,
    report: &mut Report,
) {
    let (context, seed) = (
        batch.context,
        options.seed.unwrap_or_else(|| fastrand::u32(..).into()),
    );
    (report.soak_seed, report.is_sample) = (Some(seed), true);
    let walk = |number: usize| {
        let mut random =
            fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ number as u64);
        let steps = context.driver.walk(context, &mut random.fork());
        (
            number,
            (steps, Forcing::for_scenario(number, context.declaration)),
        )
    };
    batch.until_proven(|batch, is_void| {
        let (began, diverged) = (Instant::now(), batch.divergence_flag());
        let is_over = || {
            let seconds = |it: Duration| it.as_secs() as usize;
            context
                .budget
                .report(seconds(began.elapsed()), seconds(duration));
            began.elapsed() >= duration || is_void() || diverged()
        };
        let mut numbers = options.share(1..);
        while !is_over() && !batch.has_halted() {
            let round = numbers.by_ref().take(WALKS_IN_A_ROUND);
            batch.replay(options, round.map(walk), Script::clone, &is_over);
            batch.compact();
        }
    });
}
