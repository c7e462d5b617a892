//! Mutual TLS: the certificates, and what is wrong with one that is refused.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::{AlertDescription, CertificateError, ClientConfig, RootCertStore, ServerConfig};
use tokio::io::AsyncWriteExt;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::raft::base::address::{Address, host_of};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::Stream;

const FILE_BYTES: u64 = 1 << 20;

/// A member's or a client's certificate and key, and the authority that both ends must be from.
///
/// `skewgate certs` writes such files. A member's own must allow both server and client
/// authentication, and name the host at which it is called.
#[derive(Clone)]
pub struct Tls(Arc<Parts>);

struct Parts {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
    servers: Arc<WebPkiServerVerifier>,
    chain: Vec<CertificateDer<'static>>,
    path: PathBuf,
}

fn unusable(path: &Path, problem: impl fmt::Display) -> Error {
    ErrorKind::Invalid.error(format!("{} {problem}", path.display()))
}

fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<T>, Error> {
    let mut text = String::new();
    let read =
        std::fs::File::open(path).and_then(|it| it.take(FILE_BYTES + 1).read_to_string(&mut text));
    read.map_err(|error| unusable(path, format!("cannot be read: {error}. Name a PEM file.")))?;
    let items = T::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    match items.collect::<Result<Vec<_>, _>>() {
        Ok(items) if !items.is_empty() && text.len() as u64 <= FILE_BYTES => Ok(items),
        _ => Err(unusable(
            path,
            format!("holds no {what} that can be read. Name a PEM file of up to 1 MiB that does."),
        )),
    }
}

impl Tls {
    /// Reads PEM files, and checks the certificate against the authority and the key. `certificate`
    /// may go on with intermediate ones, and `authority` may hold several.
    pub fn from_pem_files(
        authority: impl AsRef<Path>,
        certificate: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, Error> {
        let (authority, path, key_path) = (authority.as_ref(), certificate.as_ref(), key.as_ref());
        let no_authority = |error: &dyn fmt::Display| {
            unusable(
                authority,
                format!("is not an authority's certificate: {error}. Name the cluster's."),
            )
        };
        let mut roots = RootCertStore::empty();
        for root in read_pem(authority, "certificate")? {
            roots.add(root).map_err(|error| no_authority(&error))?;
        }
        let chain = read_pem::<CertificateDer>(path, "certificate")?;
        let key = read_pem::<PrivateKeyDer>(key_path, "unencrypted private key")?.remove(0);

        #[allow(
            deprecated,
            reason = "ring has no post-quantum exchange, but builds wherever Rust does"
        )]
        let (roots, provider) = (
            Arc::new(roots),
            Arc::new(rustls::crypto::ring::default_provider()),
        );
        let servers = WebPkiServerVerifier::builder_with_provider(roots.clone(), provider.clone());
        let servers = servers.build().map_err(|error| no_authority(&error))?;
        let clients = WebPkiClientVerifier::builder_with_provider(roots, provider.clone());
        let clients = clients.build().map_err(|error| no_authority(&error))?;
        let verdict = clients.verify_client_cert(&chain[0], &chain[1..], UnixTime::now());
        verdict.map_err(|error| unusable(path, fault_of(&error)))?;

        let configure = || -> Result<_, rustls::Error> {
            let server = ServerConfig::builder_with_provider(provider.clone())
                .with_safe_default_protocol_versions()?
                .with_client_cert_verifier(clients)
                .with_single_cert(chain.clone(), key.clone_key())?;
            let mut client = ClientConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()?
                .with_webpki_verifier(servers.clone())
                .with_client_auth_cert(chain.clone(), key)?;
            // A resumed session would go on past its certificate's expiry.
            client.resumption = rustls::client::Resumption::disabled();
            Ok((server, client))
        };
        let (server, client) = configure().map_err(|error| {
            unusable(
                key_path,
                format!(
                    "is not the key of {}: {error}. Name the one that was made with it.",
                    path.display()
                ),
            )
        })?;
        Ok(Self(Arc::new(Parts {
            connector: Arc::new(client).into(),
            acceptor: Arc::new(server).into(),
            servers,
            chain,
            path: path.to_owned(),
        })))
    }

    /// Fails unless callers would accept this certificate from a member at `address`.
    pub(in crate::raft) fn check_serves(&self, address: &Address) -> Result<(), Error> {
        let Parts {
            servers,
            chain,
            path,
            ..
        } = &*self.0;
        let name =
            server_name(address.as_str()).map_err(|error| ErrorKind::Invalid.error(error))?;
        let verdict =
            servers.verify_server_cert(&chain[0], &chain[1..], &name, &[], UnixTime::now());
        verdict
            .map(drop)
            .map_err(|error| unusable(path, fault_of(&error)))
    }

    pub(in crate::raft) async fn connect(
        &self,
        address: &str,
        stream: Box<dyn Stream>,
    ) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(
            self.0
                .connector
                .connect(server_name(address)?, stream)
                .await?,
        ))
    }

    /// The connection, and the first name in the caller's certificate.
    pub(in crate::raft) async fn accept(
        &self,
        stream: Box<dyn Stream>,
    ) -> io::Result<(Box<dyn Stream>, Option<String>)> {
        match self.0.acceptor.accept(stream).into_fallible().await {
            Ok(stream) => {
                let chain = stream.get_ref().1.peer_certificates().unwrap_or_default();
                let own = chain
                    .first()
                    .and_then(|it| webpki::EndEntityCert::try_from(it).ok());
                let name = own.and_then(|it| Some(it.valid_dns_names().next()?.to_owned()));
                Ok((Box::new(stream), name))
            }
            Err((error, mut stream)) => {
                // Hanging up on a caller that is still sending would cost it the reason.
                let _ = stream.shutdown().await;
                let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
                Err(error)
            }
        }
    }
}

fn server_name(address: &str) -> io::Result<ServerName<'static>> {
    let host = host_of(address);
    ServerName::try_from(host.to_owned()).map_err(|_| {
        io::Error::other(format!(
            "no certificate can name {host}. Use a DNS name or an IP address."
        ))
    })
}

/// Goes on from the certificate's name.
fn fault_of(error: &rustls::Error) -> String {
    use CertificateError::*;
    let rustls::Error::InvalidCertificate(fault) = error else {
        return format!("cannot be used: {error}. Issue another.");
    };
    match fault {
        Expired | ExpiredContext { .. } => "has expired. Issue another, or check the clock.".to_owned(),
        NotValidYet | NotValidYetContext { .. } => "is not valid yet. Check the clock.".to_owned(),
        UnknownIssuer | BadSignature => {
            "is from a foreign authority, not the one that was given. Use one authority for every member and client.".to_owned()
        }
        NotValidForName | NotValidForNameContext { .. } => {
            format!("is for the wrong name ({fault}). Use a host that it names, or issue another.")
        }
        InvalidPurpose | InvalidPurposeContext { .. } => {
            format!("is for another use ({fault}). A member's must allow both server and client authentication.")
        }
        _ => format!("is not valid ({fault}). Issue another."),
    }
}

/// Why the handshake with `other` failed, if `error` came from one. Nothing has been asked then. A
/// caller hears that its certificate is refused only after its own part is over.
pub(in crate::raft) fn refusal(
    other: &str,
    error: &(dyn std::error::Error + 'static),
    is_opening: bool,
) -> Option<String> {
    use AlertDescription::*;
    let inner = error
        .downcast_ref::<io::Error>()
        .and_then(io::Error::get_ref);
    let Some(error) = error.downcast_ref::<rustls::Error>() else {
        return refusal(
            other,
            inner.map(|it| it as _).or(error.source())?,
            is_opening,
        );
    };
    let own = match error {
        rustls::Error::InvalidCertificate(_) => {
            return Some(format!("the certificate of {other} {}", fault_of(error)));
        }
        rustls::Error::NoCertificatesPresented => {
            return Some(format!(
                "{other} gave no certificate. Give it one from the cluster's authority."
            ));
        }
        rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType) if is_opening => {
            return Some(format!(
                "{other} does not speak TLS. Give certificates to every member and client, or to none."
            ));
        }
        rustls::Error::AlertReceived(CertificateExpired) => CertificateError::Expired,
        rustls::Error::AlertReceived(UnknownCA | DecryptError) => CertificateError::UnknownIssuer,
        rustls::Error::AlertReceived(
            alert @ (BadCertificate | CertificateUnknown | UnsupportedCertificate),
        ) => {
            return Some(format!(
                "{other} refuses the certificate that it was shown ({alert:?}). Check its name and its uses."
            ));
        }
        _ => return None,
    };
    Some(format!(
        "{other} says that the certificate that it was shown {}",
        fault_of(&own.into())
    ))
}

impl fmt::Debug for Tls {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Tls").field(&self.0.path).finish()
    }
}
