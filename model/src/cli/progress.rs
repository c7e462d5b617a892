//! A progress bar on standard error, shown only on a terminal.

use std::sync::LazyLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::base::budget::Budget;
use crate::base::text::plain;

const REDRAW_EVERY: Duration = Duration::from_millis(100);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Takes the bar off the terminal while `write` runs.
pub(super) fn without_bar<T>(write: impl FnOnce() -> T) -> T {
    BARS.suspend(write)
}

/// Runs `work`, showing the progress that it reports to `budget`.
pub fn with_progress<T>(label: &str, budget: &Budget, work: impl FnOnce() -> T) -> T {
    let template = "{spinner} [{bar:20}] {human_pos}/{human_len} {elapsed} {wide_msg}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(0)
        .with_style(style.progress_chars("=> "))
        .with_message(plain(label));
    let bar = BARS.add(bar);
    let (working, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(REDRAW_EVERY) == Err(RecvTimeoutError::Timeout) {
                let (done, known) = budget.progress();
                bar.set_length(known as u64);
                bar.set_position(done as u64);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
