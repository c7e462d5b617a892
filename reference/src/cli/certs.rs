//! `skewgate certs`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, SanType,
};
use rustls::pki_types::ServerName;

use super::terminal::{print, read_up_to};
use crate::raft::security::credential::Role;
use crate::raft::security::private_files;
use crate::raft::{Error, ErrorKind, Tls};

const AUTHORITY: &str = "ca";
const AUTHORITY_LIFE: Duration = Duration::from_secs(20 * 365 * 24 * 3600);
/// Certificates begin this long ago, since clocks differ.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);

const EXAMPLE: &str = "Example:
  skewgate certs --dir tls i1=10.0.0.1 i2=10.0.0.2,db2.example.com app --operator admin

It writes ca.pem and ca.key unless they are there, and NAME.pem and NAME.key for each holder.
It replaces no file. Give each holder its own two and ca.pem, and keep ca.key off the members.";

/// Write a certificate authority, and certificates for members, operators and clients
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct CertsArgs {
    /// NAME=HOST,HOST for a member that is called at those hosts, or NAME alone for a client, which
    /// may only read and write values and see the status
    #[arg(required_unless_present = "operator", value_name = "HOLDER")]
    holders: Vec<Holder>,
    /// A client that may also expel, pin, move the lead and back up. May be repeated
    #[arg(long, value_name = "NAME", value_parser = parse_operator)]
    operator: Vec<Holder>,
    /// Where to write them; made if it is missing
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
    /// How long the holders' certificates last, up to 10y
    #[arg(long, value_name = "TIME", default_value = "2y", value_parser = parse_life)]
    valid_for: Duration,
}

fn parse_life(text: &str) -> Result<Duration, String> {
    let life = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let fits = !life.is_zero() && life < AUTHORITY_LIFE * 11 / 20;
    fits.then_some(life)
        .ok_or("write a time of up to 10y".to_owned())
}

#[derive(Clone)]
struct Holder {
    name: String,
    hosts: Vec<String>,
    role: Option<Role>,
}

fn parse_operator(text: &str) -> Result<Holder, String> {
    let (holder, role) = (text.parse::<Holder>()?, Some(Role::Operator));
    match holder.role {
        None => Ok(Holder { role, ..holder }),
        Some(_) => Err("an operator has a name, and no hosts".to_owned()),
    }
}

impl FromStr for Holder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, hosts) = text
            .split_once('=')
            .map_or((text, None), |it| (it.0, Some(it.1)));
        let hosts = hosts.iter().flat_map(|it| it.split(','));
        let hosts: Vec<_> = hosts
            .map(|it| it.trim_matches(['[', ']']).to_owned())
            .collect();
        if name.eq_ignore_ascii_case(AUTHORITY) || ServerName::try_from(name).is_err() {
            return Err(format!(
                "a holder's name is made like a host's, and is not {AUTHORITY}"
            ));
        }
        if let Some(host) = hosts
            .iter()
            .find(|it| ServerName::try_from(it.as_str()).is_err())
        {
            return Err(format!(
                "{host:?} is not a host. Write a DNS name or an IP address, with no port"
            ));
        }
        Ok(Self {
            name: name.to_owned(),
            role: (!hosts.is_empty()).then_some(Role::Member),
            hosts,
        })
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Failed.error(format!("cannot make a certificate: {cause}."))
}

fn params(name: &str, hosts: Vec<String>, life: Duration) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(hosts).map_err(failed)?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (SystemTime::now() - CLOCK_SKEW).into();
    params.not_after = (SystemTime::now() + life).into();
    Ok(params)
}

impl CertsArgs {
    pub(super) fn run(mut self) -> Result<(), Error> {
        self.holders.append(&mut self.operator);
        let mut names = BTreeSet::new();
        for Holder { name, .. } in &self.holders {
            if !names.insert(name) || self.files(name).iter().any(|it| it.exists()) {
                return Err(ErrorKind::Invalid.error(format!(
                    "{name} would have two certificates in {}. To renew one, first move its files away.",
                    self.dir.display()
                )));
            }
        }
        let issuer = self.authority()?;
        self.holders
            .iter()
            .try_for_each(|it| self.issue(it, &issuer))
    }

    /// The certificate and the key.
    fn files(&self, name: &str) -> [PathBuf; 2] {
        ["pem", "key"].map(|kind| self.dir.join(format!("{name}.{kind}")))
    }

    fn authority(&self) -> Result<Issuer<'static, KeyPair>, Error> {
        let mut params = params("Skewgate authority", Vec::new(), AUTHORITY_LIFE)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let files = self.files(AUTHORITY);
        let key = if files.iter().any(|it| it.exists()) {
            let key = KeyPair::from_pem(&String::from_utf8_lossy(&read_up_to(1 << 16, &files[1])?));
            key.map_err(|_| self.foreign_authority())?
        } else {
            let key = KeyPair::generate().map_err(failed)?;
            self.write(
                AUTHORITY,
                &params.self_signed(&key).map_err(failed)?.pem(),
                &key,
            )?;
            key
        };
        Ok(Issuer::new(params, key))
    }

    fn foreign_authority(&self) -> Error {
        ErrorKind::Invalid.error(format!(
            "the authority in {} is not one that this command wrote. Issue certificates with the tool that made it, or choose another directory.",
            self.dir.display()
        ))
    }

    fn issue(
        &self,
        Holder { name, hosts, role }: &Holder,
        issuer: &Issuer<KeyPair>,
    ) -> Result<(), Error> {
        let is_member = *role == Some(Role::Member);
        // A client's name is for the members' logs. It is not allowed to serve under it.
        let names = if is_member {
            hosts.clone()
        } else {
            vec![name.clone()]
        };
        let mut params = params(name, names, self.valid_for)?;
        if let Some(role) = role {
            let uri = format!("{}{name}", role.prefix())
                .try_into()
                .map_err(failed)?;
            params.subject_alt_names.push(SanType::URI(uri));
        }
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        params
            .extended_key_usages
            .extend(is_member.then_some(ExtendedKeyUsagePurpose::ServerAuth));
        let key = KeyPair::generate().map_err(failed)?;
        self.write(
            name,
            &params.signed_by(&key, issuer).map_err(failed)?.pem(),
            &key,
        )?;
        let ([authority, _], [certificate, key]) = (self.files(AUTHORITY), self.files(name));
        if Tls::from_pem_files(&authority, &certificate, &key).is_err() {
            // They are of no use, so one that stays does no harm.
            let _ = [certificate, key].map(std::fs::remove_file);
            return Err(self.foreign_authority());
        }
        let [authority, certificate, key] = [&authority, &certificate, &key].map(|it| it.display());
        print(format!(
            "{name}: --tls-ca {authority} --tls-cert {certificate} --tls-key {key}\n"
        ))
    }

    fn write(&self, name: &str, certificate: &str, key: &KeyPair) -> Result<(), Error> {
        let steps = || -> std::io::Result<()> {
            private_files::create_directory(&self.dir)?;
            for (path, text) in self
                .files(name)
                .iter()
                .zip([certificate, &key.serialize_pem()])
            {
                let mut file = private_files::options()
                    .write(true)
                    .create_new(true)
                    .open(path)?;
                file.write_all(text.as_bytes())?;
                file.sync_all()?;
            }
            Ok(())
        };
        steps().map_err(|error| {
            ErrorKind::Invalid.error(format!(
                "cannot write to {}: {error}. Name a directory that this user can write to.",
                self.dir.display()
            ))
        })
    }
}
