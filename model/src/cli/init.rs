//! `skewgate init`.

use super::Exit;
use super::args::{parse_name, profile_help};
use super::terminal::print;
use crate::base::error::InputError;
use crate::spec::{Profile, Spec};

/// Print a commented spec file to start from
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skewgate init > mine.toml\n  skewgate init --profile etcd-3.5 > mine.toml"
)]
pub struct InitArgs {
    #[arg(long, value_name = "NAME", help = profile_help(), default_value = "reference", value_parser = parse_name::<Profile>)]
    profile: Profile,
}

impl InitArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let spec = match self.profile {
            Profile::Reference => Spec::starter(),
            other => other.spec(),
        };
        print(spec.to_commented_toml().trim_end())?;
        Ok(Exit::AsExpected)
    }
}
