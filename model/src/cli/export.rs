//! `skewgate export`.

use std::path::PathBuf;

use super::Exit;
use super::args::{Format, SpecArgs};
use super::files::{cannot_write, has_text, is_free, write_whole};
use super::terminal::print;
use crate::base::error::InputError;
use crate::base::text::plain;
use crate::tla::Export;

/// Write a spec as a TLA+ module, to check with TLC or to extend
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skewgate export mine.toml --out tla
  skewgate export --profile etcd-3.5 --members 2 --out tla")]
pub struct ExportArgs {
    /// The spec file [default: the profile]
    #[arg(value_name = "SPEC")]
    file: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecArgs,
    /// The directory for the .tla and .cfg files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Overwrite files that differ
    #[arg(long)]
    force: bool,
}

impl ExportArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let (source, spec) = self.spec.resolve_design(self.file.as_deref(), Format::Text);
        let Export {
            name,
            module,
            config,
        } = Export::new(&source, &spec?)?;
        let files = [("tla", module), ("cfg", config)]
            .map(|(extension, text)| (self.out.join(format!("{name}.{extension}")), text));
        let changed = Vec::from_iter(files.iter().filter(|(path, text)| !has_text(path, text)));
        if let Some((path, _)) = changed.iter().find(|it| !self.force && !is_free(&it.0)) {
            return Err(InputError::new(
                format!(
                    "{} exists and differs, so nothing was written",
                    path.display()
                ),
                "name another directory with --out, or overwrite it with --force",
            ));
        }
        std::fs::create_dir_all(&self.out).map_err(|it| cannot_write(&self.out, &it))?;
        for (path, text) in changed {
            write_whole(path, text, self.force).map_err(|it| cannot_write(path, &it))?;
        }
        let [module, config] = files.map(|it| plain(it.0.display()));
        print(format!(
            "{module}\n{config}\nTo check them, run this in that directory: java -cp tla2tools.jar tlc2.TLC -workers 2 {name}"
        ))?;
        Ok(Exit::AsExpected)
    }
}
