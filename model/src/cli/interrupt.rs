//! Ctrl-C and SIGTERM end the work as a timeout does, so that what is known is still reported.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// From now on, a signal cancels every budget that `LimitArgs` makes. Call it once the input is
/// read, so that a signal still ends a wait for that.
pub fn stop_when_interrupted() {
    FLAG.get_or_init(|| {
        let flag = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag)).expect("these can be caught");
        }
        flag
    });
}

/// Acts as such a signal does, and says whether they are being caught.
pub fn interrupt() -> bool {
    FLAG.get()
        .inspect(|it| it.store(true, Ordering::Relaxed))
        .is_some()
}

/// Whether such a signal has come.
pub fn is_interrupted() -> bool {
    FLAG.get().is_some_and(|it| it.load(Ordering::Relaxed))
}

pub(super) fn flag() -> Option<Arc<AtomicBool>> {
    FLAG.get().cloned()
}
