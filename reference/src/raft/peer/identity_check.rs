//! Whether this process may act for its member, judged from what others know of that member.
//!
//! A member whose directory went back in time has forgotten votes and entries that it promised to
//! keep. It must be stopped before it promises any more.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use super::wire::{Recipient, Report, Sender};
use crate::core::binary::Binary;
use crate::core::command::Registration;
use crate::core::member::Identity;
use crate::core::registry::Registry;
use crate::raft::base::error::Error;
use crate::raft::base::format;
use crate::raft::config::Config;
use crate::raft::replica::entry::Process;
use crate::raft::replica::history::Comparison;
use crate::raft::replica::state::is_dismissed;
use crate::raft::store::directory::{self, Owner, REPLACE};

pub(in crate::raft) struct IdentityCheck {
    pub(in crate::raft) owner: Owner,
    pub(in crate::raft) binary: Binary,
    pub(in crate::raft) run: u64,
    data_dir: PathBuf,
    starts_before: u64,
    starts: AtomicU64,
}

impl IdentityCheck {
    pub(in crate::raft) fn new(config: &Config, owner: Owner, starts: u64) -> Self {
        Self {
            owner,
            binary: config.binary.clone(),
            run: config.host.random(),
            data_dir: config.data_dir.clone(),
            starts_before: starts,
            starts: starts.into(),
        }
    }

    pub(in crate::raft) fn identity(&self) -> Identity {
        Identity::new(self.owner.id, &self.owner.name)
    }

    pub(in crate::raft) fn process(&self) -> Process {
        let (id, starts) = (self.owner.id, self.starts.load(Ordering::SeqCst));
        Process { id, starts }
    }

    pub(in crate::raft) fn sender(&self) -> Sender {
        let (cluster, process) = (self.owner.cluster, self.process());
        Sender { cluster, process }
    }

    /// A start is counted only once the leader has vouched for the directory. So an older copy's
    /// count never catches up, however often it is started.
    pub(in crate::raft) fn set_starts(&self, starts: u64) {
        self.starts.store(starts, Ordering::SeqCst);
    }

    pub(in crate::raft) fn is_vouched_for(&self) -> bool {
        self.process().starts > self.starts_before
    }

    /// `registry` may be any member's, of any age, since a dismissal is for good.
    pub(in crate::raft) fn check_registry(&self, registry: &Registry) -> Result<(), Error> {
        let process = self.process();
        let record = registry.record(process.id);
        let Some(record) = record.filter(|_| is_dismissed(registry, process)) else {
            return Ok(());
        };
        if !record.expelled {
            self.check_incarnation(record.incarnation)?;
        }
        let request = Registration::new(self.identity(), process.starts, self.binary.clone());
        registry
            .dismissal(&request)
            .map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// `high_water` is how far this member's log has ever reached.
    pub(in crate::raft) fn check_report(
        &self,
        report: &Report,
        high_water: u64,
    ) -> Result<(), Error> {
        if let Some(registry) = &report.dismissal {
            let registry = Registry::restore(registry);
            self.check_registry(
                &registry.map_err(|error| format::from_core("the registry", error))?,
            )?;
        }
        self.check_held(report.held, high_water)
    }

    /// `comparison` is with the member at `address`. Nothing can tell which of the two is right.
    pub(in crate::raft) fn check_history(
        &self,
        comparison: Comparison,
        address: &str,
    ) -> Result<(), Error> {
        let problem = match comparison {
            Comparison::Same => return Ok(()),
            Comparison::Parted => format!(
                "has another history than the member at {address}: one of them comes from an older copy, and each may hold writes that the other lacks."
            ),
            Comparison::Unknowable => format!(
                "may have another history than the member at {address}: so many starts and elections lie between them that neither remembers anything of the other's."
            ),
        };
        let advice = format!("To keep this one, stop that member. To keep that one: {REPLACE}");
        Err(directory::refuse(
            &self.data_dir,
            format!("{problem} {advice}"),
        ))
    }

    pub(in crate::raft) fn check_recipient(
        &self,
        recipient: Recipient,
        high_water: u64,
    ) -> Result<(), Error> {
        self.check_incarnation(recipient.incarnation)?;
        self.check_held(recipient.held, high_water)
    }

    fn check_incarnation(&self, recorded: u64) -> Result<(), Error> {
        let starts = self.starts_before;
        self.check_age(recorded > starts, || {
            format!("it was last used for start number {starts}, and the cluster has admitted number {recorded}")
        })
    }

    fn check_held(&self, held: u64, high_water: u64) -> Result<(), Error> {
        self.check_age(held > high_water, || {
            format!("its log ends at entry {high_water}, and the member has held entry {held}")
        })
    }

    fn check_age(&self, is_behind: bool, evidence: impl FnOnce() -> String) -> Result<(), Error> {
        if !is_behind || self.is_vouched_for() {
            return Ok(());
        }
        let (name, evidence) = (&self.owner.name, evidence());
        let problem = format!(
            "is an older copy of {name}'s: {evidence}. Start from the newest one if you have it. If not: {REPLACE}"
        );
        Err(directory::refuse(&self.data_dir, problem))
    }
}
