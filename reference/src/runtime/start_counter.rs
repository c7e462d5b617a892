//! Where a member counts its own starts.

use std::io;

/// A count of one member's starts, kept with its data.
///
/// It lets the registry tell a dead process's late request from its successor's. That holds only
/// while the count never goes back: a member whose data is lost or restored from a backup needs a
/// new [`Identity`](crate::Identity).
pub trait StartCounter: Send + Sync {
    /// Adds one and returns the new count, which is 1 the first time. The count must be on disk
    /// before this returns, so that no number is given out twice.
    fn count_start(&self) -> impl Future<Output = io::Result<u64>> + Send;

    /// If the count is still `start`, takes one off it, on disk. It is called when that start is
    /// refused as superseded, which it always will be. So an older copy of a member's data is
    /// refused however often it is started.
    fn uncount_start(&self, start: u64) -> impl Future<Output = io::Result<()>> + Send;
}
