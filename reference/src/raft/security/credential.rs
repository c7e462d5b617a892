//! What a certificate says of its holder: who that is, what it may do, and until when.

use std::fmt;
use std::time::{Duration, SystemTime};

use percent_encoding::percent_decode_str;
use ring::digest::{SHA256, digest};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::{CertificateError, Error};

/// How long before a certificate expires that is worth a warning.
const NOTICE: Duration = Duration::from_secs(30 * 24 * 3600);

/// What a holder may do, besides reading and writing values and seeing the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Speak as a peer.
    Member,
    /// Expel, pin, move the lead and back up.
    Operator,
}

impl Role {
    /// Begins the URI, among a certificate's alternative names, that ends with its holder's name.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Member => "urn:skewgate:member:",
            Self::Operator => "urn:skewgate:operator:",
        }
    }
}

/// Of a public key. A signature can be altered and still hold, so the certificate's would not do.
pub(in crate::raft) type Fingerprint = [u8; 32];

#[derive(Clone, Debug)]
pub(in crate::raft) struct Credential {
    pub(in crate::raft) name: Option<String>,
    pub(in crate::raft) role: Option<Role>,
    pub(in crate::raft) key: Fingerprint,
    /// The last second at which every certificate of its chain is valid.
    pub(in crate::raft) expiry: SystemTime,
}

impl Credential {
    /// Of a `chain` that `verifier` accepts now.
    pub(super) fn of(chain: &[CertificateDer], verifier: &dyn ClientCertVerifier) -> Option<Self> {
        /// The first second of the year 9999.
        const FAR_AHEAD: Duration = Duration::from_secs(253_370_764_800);
        let (own, intermediates) = chain.split_first()?;
        // Only a refusal tells when a certificate ends, and then only of the first that has.
        let mut end = UnixTime::since_unix_epoch(FAR_AHEAD);
        while let Err(Error::InvalidCertificate(CertificateError::ExpiredContext {
            not_after,
            ..
        })) = verifier.verify_client_cert(own, intermediates, end)
        {
            end = not_after;
        }
        let own = webpki::EndEntityCert::try_from(own).ok()?;
        let named = |role: Role| {
            let name = own
                .valid_uri_names()
                .find_map(|it| it.strip_prefix(role.prefix()))?;
            Some((
                role,
                percent_decode_str(name).decode_utf8_lossy().into_owned(),
            ))
        };
        let (role, name) = named(Role::Member)
            .or_else(|| named(Role::Operator))
            .unzip();
        Some(Self {
            name: name.or_else(|| own.valid_dns_names().next().map(str::to_owned)),
            role,
            key: digest(&SHA256, &own.subject_public_key_info())
                .as_ref()
                .try_into()
                .ok()?,
            expiry: SystemTime::UNIX_EPOCH + Duration::from_secs(end.as_secs()),
        })
    }

    pub(in crate::raft) fn time_left(&self) -> Duration {
        let left = self.expiry.duration_since(SystemTime::now());
        left.unwrap_or_default()
    }
}

/// A warning, if `whose` certificate ends at `expiry` and that is near.
pub(crate) fn expiry_warning(whose: impl fmt::Display, expiry: SystemTime) -> Option<String> {
    let (now, at) = (SystemTime::now(), humantime::format_rfc3339_seconds(expiry));
    let verb = if expiry < now { "expired" } else { "expires" };
    (expiry < now + NOTICE).then(|| format!("The certificate of {whose} {verb} at {at}. Renew it."))
}
