//! Where a command gets its certificates and the shared secret. No secret is ever an argument,
//! which other users can see.

use std::path::PathBuf;

use super::terminal::read_up_to;
use crate::raft::{Error, Secret, Tls};

const VARIABLE: &str = "SKEWGATE_SECRET";

#[derive(clap::Args)]
pub(super) struct Credentials {
    /// A file that holds the cluster's shared secret [default: $SKEWGATE_SECRET, or none]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// The cluster's certificate authority, in PEM. TLS is needed beyond loopback
    #[arg(long, value_name = "FILE", requires_all = ["tls_cert", "tls_key"])]
    tls_ca: Option<PathBuf>,
    /// This end's certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_ca")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_ca")]
    tls_key: Option<PathBuf>,
}

impl Credentials {
    pub(super) fn tls(&self) -> Result<Option<Tls>, Error> {
        match (&self.tls_ca, &self.tls_cert, &self.tls_key) {
            (Some(ca), Some(certificate), Some(key)) => {
                Tls::from_pem_files(ca, certificate, key).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn secret(&self) -> Result<Option<Secret>, Error> {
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
