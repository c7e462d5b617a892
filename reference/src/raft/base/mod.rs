//! What every other part needs: addresses, limits, timing, errors, the machine and the stored format.

pub(super) mod address;
pub(super) mod error;
pub(super) mod format;
pub(super) mod host;
pub(crate) mod limits;
pub(super) mod stop;
pub(crate) mod timing;
