//! Who may call, and what others may read.

pub(crate) mod credential;
pub(crate) mod private_files;
pub(super) mod secret;
pub(super) mod tls;
