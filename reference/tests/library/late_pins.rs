//! A pin or an unpin that an embedder's log delivers after it was given up on.

use std::sync::Mutex;
use std::time::Duration;

use skewgate_reference::*;
use tokio::sync::watch;

/// Keeps each proposal for later, and says that its fate is unknown.
struct Stalled(MemoryLog, Mutex<Vec<Command>>);

impl Log for Stalled {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        self.1.lock().unwrap().push(command);
        Err(LogError::Unknown)
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.0.registry()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.0.is_leader()
    }
}

#[tokio::test(start_paused = true)]
async fn it_lands_only_if_no_later_one_was_accepted() {
    let pin = || Command::Pin("1.0.0".parse().unwrap());
    for is_overtaken in [false, true] {
        let log = MemoryLog::new();
        let founding = Founding::new(Identity::new(1, "i1"), "1.0.0".parse().unwrap());
        submit(&log, Command::Bootstrap(founding)).await.unwrap();
        submit(&log, pin()).await.unwrap();
        let stalled = Stalled(log.clone(), Mutex::default());
        let unpin = tokio::time::timeout(Duration::from_secs(1), submit(&stalled, Command::Unpin));
        assert!(unpin.await.is_err());
        if is_overtaken {
            submit(&log, pin()).await.unwrap();
        }
        for late in stalled.1.into_inner().unwrap() {
            log.propose(Command::decode(&late.encode()).unwrap())
                .await
                .unwrap();
        }
        assert_eq!(log.registry().borrow().pin().is_some(), is_overtaken);
    }
}
