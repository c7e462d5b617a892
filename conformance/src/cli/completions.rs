//! `skewgate completions`.

use clap_complete::Shell;
use skewgate_model::InputError;
use skewgate_model::cli::{Exit, print};

/// Print a script that completes commands and flags in your shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  source <(skewgate completions bash)
  skewgate completions zsh > ~/.zfunc/_skewgate
  skewgate completions fish > ~/.config/fish/completions/skewgate.fish")]
pub struct CompletionsArgs {
    /// Which shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl CompletionsArgs {
    /// Runs the subcommand, for the command line that `command` describes.
    pub fn run(self, mut command: clap::Command) -> Result<Exit, InputError> {
        // Written straight to standard output, a closed pipe would make it panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "skewgate", &mut script);
        print(String::from_utf8_lossy(&script).trim_end())?;
        Ok(Exit::AsExpected)
    }
}
