//! Where a command gets the shared secret. Never from an argument, which other users can see.

use std::path::PathBuf;

use super::terminal::read_up_to;
use crate::raft::{Error, Secret};

const VARIABLE: &str = "SKEWGATE_SECRET";

#[derive(clap::Args)]
pub(super) struct SecretArgs {
    /// A file that holds the cluster's shared secret [default: $SKEWGATE_SECRET, or none]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl SecretArgs {
    pub(super) fn read(&self) -> Result<Option<Secret>, Error> {
        let (source, bytes) = match (&self.secret_file, std::env::var_os(VARIABLE)) {
            (Some(path), _) => (
                path.display().to_string(),
                read_up_to(2 * Secret::LONGEST, path)?,
            ),
            (None, Some(text)) => (VARIABLE.to_owned(), text.into_encoded_bytes()),
            (None, None) => return Ok(None),
        };
        let secret = String::from_utf8_lossy(&bytes).parse::<Secret>();
        secret
            .map(Some)
            .map_err(|error| error.kind().error(format!("{source}: {error}")))
    }
}
