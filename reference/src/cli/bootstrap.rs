//! `skewgate bootstrap`.

use std::path::PathBuf;

use super::terminal::print;
use crate::raft::{Error, RaftLog};

const EXAMPLE: &str = "Example:
  skewgate bootstrap --name i1 --data-dir i1

Run it by hand, for one member of each cluster. Keep it out of service files: on a replaced disk it
would found a second cluster.";

/// Prepare the directory of a new cluster's first member, once
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct BootstrapArgs {
    /// The first member's name
    #[arg(long)]
    name: String,
    /// Where it will keep its data; made if it is missing
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
}

impl BootstrapArgs {
    pub(super) fn run(self) -> Result<(), Error> {
        RaftLog::bootstrap(&self.name, &self.data_dir)?;
        print(format!(
            "The directory {} is ready for {}, the founder of a new cluster. Start it with `skewgate node`.\n",
            self.data_dir.display(),
            self.name
        ))
    }
}
