//! Mutual TLS: the certificates, and what is wrong with one that is refused.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::version::TLS13;
use rustls::{AlertDescription, CertificateError, ClientConfig, RootCertStore, ServerConfig};
use tokio::io::AsyncWriteExt;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::credential::{Credential, Role};
use crate::raft::base::address::{Address, host_of};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::Stream;

const FILE_BYTES: u64 = 1 << 20;

/// A member's or a client's certificate and key, and the authority that both ends must be from.
///
/// `skewgate certs` writes such files. A member's own must allow both server and client
/// authentication, and name the member and the host at which it is called. A member reads its files
/// again whenever they change.
#[derive(Clone)]
pub struct Tls(Arc<RwLock<Arc<Parts>>>);

struct Parts {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
    servers: Arc<WebPkiServerVerifier>,
    clients: Arc<dyn ClientCertVerifier>,
    chain: Vec<CertificateDer<'static>>,
    credential: Credential,
    /// The authority's, the certificate's and the key's.
    paths: [PathBuf; 3],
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
            let mut server = ServerConfig::builder_with_provider(provider.clone())
                .with_protocol_versions(&[&TLS13])?
                .with_client_cert_verifier(clients.clone())
                .with_single_cert(chain.clone(), key.clone_key())?;
            let mut client = ClientConfig::builder_with_provider(provider)
                .with_protocol_versions(&[&TLS13])?
                .with_webpki_verifier(servers.clone())
                .with_client_auth_cert(chain.clone(), key)?;
            // A resumed session would go on past its certificate's expiry.
            client.resumption = rustls::client::Resumption::disabled();
            (server.session_storage, server.send_tls13_tickets) =
                (Arc::new(NoServerSessionStorage {}), 0);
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
        let credential = Credential::of(&chain, &*clients);
        Ok(Self(Arc::new(RwLock::new(Arc::new(Parts {
            connector: Arc::new(client).into(),
            acceptor: Arc::new(server).into(),
            servers,
            clients,
            chain,
            credential: credential
                .ok_or_else(|| unusable(path, "cannot be read. Issue another."))?,
            paths: [authority, path, key_path].map(Path::to_owned),
        })))))
    }

    fn parts(&self) -> Arc<Parts> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// When its certificate ends, or an intermediate one if that is sooner.
    pub fn expiry(&self) -> SystemTime {
        self.parts().credential.expiry
    }

    pub(in crate::raft) fn credential(&self) -> Credential {
        self.parts().credential.clone()
    }

    /// What its files hold now, so that a change can be told. It blocks.
    pub(in crate::raft) fn files(&self) -> [Option<Vec<u8>>; 3] {
        self.parts().paths.each_ref().map(|path| {
            let mut bytes = Vec::new();
            let file = std::fs::File::open(path).ok()?;
            file.take(FILE_BYTES)
                .read_to_end(&mut bytes)
                .ok()
                .map(|_| bytes)
        })
    }

    /// Takes up its files as they are now, if they are fit for that member. It blocks.
    pub(in crate::raft) fn renew(&self, member: &str, address: &Address) -> Result<(), Error> {
        let [authority, certificate, key] = &self.parts().paths;
        let renewed = Self::from_pem_files(authority, certificate, key)?;
        renewed.check_serves(member, address)?;
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = renewed.parts();
        Ok(())
    }

    /// Fails unless the others would accept this certificate from `member` at `address`.
    pub(in crate::raft) fn check_serves(
        &self,
        member: &str,
        address: &Address,
    ) -> Result<(), Error> {
        let Parts {
            servers,
            chain,
            credential,
            paths: [_, path, _],
            ..
        } = &*self.parts();
        let name =
            server_name(address.as_str()).map_err(|error| ErrorKind::Invalid.error(error))?;
        let verdict =
            servers.verify_server_cert(&chain[0], &chain[1..], &name, &[], UnixTime::now());
        verdict.map_err(|error| unusable(path, fault_of(&error)))?;
        if (credential.role, credential.name.as_deref()) != (Some(Role::Member), Some(member)) {
            return Err(unusable(
                path,
                format!(
                    "is not a certificate of the member {member}. Issue one with `skewgate certs {member}=HOST`, or with the URI {}{member} among its alternative names.",
                    Role::Member.prefix()
                ),
            ));
        }
        Ok(())
    }

    pub(in crate::raft) async fn connect(
        &self,
        address: &str,
        stream: Box<dyn Stream>,
    ) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(
            self.parts()
                .connector
                .connect(server_name(address)?, stream)
                .await?,
        ))
    }

    /// The connection, and who the caller is.
    pub(in crate::raft) async fn accept(
        &self,
        stream: Box<dyn Stream>,
    ) -> io::Result<(Box<dyn Stream>, Credential)> {
        let parts = self.parts();
        match parts.acceptor.accept(stream).into_fallible().await {
            Ok(stream) => {
                let chain = stream.get_ref().1.peer_certificates().unwrap_or_default();
                let credential = Credential::of(chain, &*parts.clients);
                Ok((
                    Box::new(stream),
                    credential.ok_or(io::ErrorKind::InvalidData)?,
                ))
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
) -> Option<Error> {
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
    let refused = |message: String| Some(ErrorKind::Unauthorised.error(message));
    let own = match error {
        rustls::Error::InvalidCertificate(fault) => {
            // It takes up a renewed one by itself, so asking again may work.
            let kind = match fault {
                CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
                    ErrorKind::Unavailable
                }
                _ => ErrorKind::Unauthorised,
            };
            return Some(kind.error(format!("the certificate of {other} {}", fault_of(error))));
        }
        rustls::Error::NoCertificatesPresented => {
            return refused(format!(
                "{other} gave no certificate. Give it one from the cluster's authority."
            ));
        }
        rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType) if is_opening => {
            return refused(format!(
                "{other} does not speak TLS. Give certificates to every member and client, or to none."
            ));
        }
        rustls::Error::AlertReceived(CertificateExpired) => CertificateError::Expired,
        rustls::Error::AlertReceived(UnknownCA | DecryptError) => CertificateError::UnknownIssuer,
        rustls::Error::AlertReceived(
            alert @ (BadCertificate | CertificateUnknown | UnsupportedCertificate),
        ) => {
            return refused(format!(
                "{other} refuses the certificate that it was shown ({alert:?}). Check its name and its uses."
            ));
        }
        _ => return None,
    };
    refused(format!(
        "{other} says that the certificate that it was shown {}",
        fault_of(&own.into())
    ))
}

impl fmt::Debug for Tls {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Tls")
            .field(&self.parts().paths[1])
            .finish()
    }
}
