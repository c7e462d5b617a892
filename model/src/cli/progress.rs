//! Progress on standard error. The bar is shown only on a terminal.

use std::sync::LazyLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::print_note;
use crate::base::budget::Budget;
use crate::base::text::plain;

const REDRAW_EVERY: Duration = Duration::from_millis(100);
const NOTE_EVERY: Duration = Duration::from_secs(30);
const NOTE_AT_MOST_EVERY: Duration = Duration::from_secs(1);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Takes the bar off the terminal while `write` runs.
pub(super) fn without_bar<T>(write: impl FnOnce() -> T) -> T {
    BARS.suspend(write)
}

/// Runs `work`, showing the progress that it reports to `budget`.
pub fn with_progress<T>(label: &str, budget: &Budget, work: impl FnOnce() -> T) -> T {
    with_bar(budget, |_| plain(label), work)
}

/// As [`with_progress`], for long work that ends within `allowed`, if that is given. It also shows
/// the time that is left, and with no terminal, writes a line now and then.
pub fn with_time_left<T>(
    label: &str,
    (budget, allowed): (&Budget, Option<Duration>),
    work: impl FnOnce() -> T,
) -> T {
    let period = allowed.map_or(NOTE_EVERY, |it| {
        (it / 10).clamp(NOTE_AT_MOST_EVERY, NOTE_EVERY)
    });
    let mut next_note = period;
    let message = |bar: &ProgressBar| {
        let ((done, known), elapsed) = (budget.progress(), bar.elapsed());
        let at_this_rate =
            (done > 0).then(|| elapsed.mul_f64(known.saturating_sub(done) as f64 / done as f64));
        let left = [at_this_rate, allowed.map(|it| it.saturating_sub(elapsed))];
        let left = left
            .into_iter()
            .flatten()
            .min()
            .map(|it| Duration::from_secs(it.as_secs()));
        let left = left.map_or(String::new(), |it| {
            format!(", about {} left", humantime::format_duration(it))
        });
        if bar.is_hidden() && elapsed >= next_note {
            next_note = elapsed + period;
            print_note(format_args!(
                "{}: {done} of {known} done{left}",
                plain(label)
            ));
        }
        plain(label) + &left
    };
    with_bar(budget, message, work)
}

fn with_bar<T>(
    budget: &Budget,
    mut message: impl FnMut(&ProgressBar) -> String + Send,
    work: impl FnOnce() -> T,
) -> T {
    let template = "{spinner} [{bar:20}] {human_pos}/{human_len} {elapsed} {wide_msg}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = BARS.add(ProgressBar::new(0).with_style(style.progress_chars("=> ")));
    let (working, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(REDRAW_EVERY) == Err(RecvTimeoutError::Timeout) {
                let (done, known) = budget.progress();
                bar.set_length(known as u64);
                bar.set_position(done as u64);
                bar.set_message(message(&bar));
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
