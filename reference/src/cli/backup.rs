//! `skewgate backup` and `skewgate restore`.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::node::signal;
use super::requests::ClientArgs;
use super::terminal::print;
use crate::raft::{Error, ErrorKind, RaftLog};

/// Copy a cluster's data to a file, from a running cluster or from one stopped member
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skewgate backup --out monday.backup --endpoint 7471
  skewgate backup --out rescued.backup --data-dir i3")]
pub struct BackupArgs {
    /// The file to write, which must be new
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Read this stopped member's directory, and leave it unchanged
    #[arg(long, value_name = "DIR", conflicts_with = "endpoint")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClientArgs,
}

impl BackupArgs {
    pub(super) async fn run(self) -> Result<(), Error> {
        let style = ProgressStyle::with_template("[{bar:30}] {bytes}/{total_bytes} {eta}");
        let bar = ProgressBar::new(0).with_style(style.expect("it is valid").progress_chars("=> "));
        let progress = |written, size| {
            bar.set_length(size);
            bar.set_position(written);
        };
        let result = match &self.data_dir {
            Some(directory) => RaftLog::back_up(directory, &self.out, progress),
            None => {
                let (client, signal) = (self.cluster.client()?, signal()?);
                // Dropping it removes what it has written.
                tokio::select! {
                    result = client.back_up(&self.out, progress) => result,
                    () = signal => Err(ErrorKind::Stopped.error("it was interrupted, and nothing is kept.")),
                }
            }
        };
        bar.finish_and_clear();
        result?;
        print(format!("The backup is in {}.\n", self.out.display()))
    }
}

/// Prepare the first member of a new cluster that has a backup's data
#[derive(clap::Args)]
#[command(after_help = "Example:
  skewgate restore monday.backup --name i1 --data-dir i1

Start that member with `skewgate node`, and join the others to it with empty directories.")]
pub struct RestoreArgs {
    /// What `skewgate backup` wrote
    file: PathBuf,
    /// The first member's name
    #[arg(long)]
    name: String,
    /// Where it will keep its data; it must be empty or missing
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
}

impl RestoreArgs {
    pub(super) fn run(self) -> Result<(), Error> {
        RaftLog::restore(&self.file, &self.name, &self.data_dir)?;
        print(format!(
            "The directory {} is ready for {}, the founder of a new cluster with the backup's data. Start it with `skewgate node`.\n",
            self.data_dir.display(),
            self.name
        ))
    }
}
