//! Writes a [`Spec`] as a file that reads back the same.

use std::fmt::{Display, Write};

use super::Spec;
use crate::property::Property;

/// One key of a spec file, with its value in TOML.
pub(super) struct Setting {
    pub(super) section: &'static str,
    pub(super) key: &'static str,
    pub(super) value: String,
    comment: &'static str,
}

fn quoted(value: impl Display) -> String {
    format!("\"{value}\"")
}

fn array(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

impl Spec {
    /// Every key outside `[expect]`. The reader accepts exactly these.
    #[rustfmt::skip]
    pub(super) fn settings(&self) -> Vec<Setting> {
        let in_section = |section| move |key, value, comment| Setting { section, key, value, comment };
        let [cluster, protocol, environment] = ["cluster", "protocol", "environment"].map(in_section);
        let bridges = self.bridges.iter().map(|(from, to)| format!(r#"{{ from = "{from}", to = "{to}" }}"#));
        vec![
            cluster("members", self.members.to_string(),
                "How many run at the start, on the bootstrap release."),
            cluster("spares", self.spares.to_string(),
                "Free slots for joiners. An expelled member's slot is used again."),
            cluster("releases", array(self.releases.iter().map(quoted)),
                "The binaries that anyone may start, at any time."),
            cluster("bootstrap", quoted(&self.bootstrap),
                "The first cluster version: one of the releases. Left out, it is the lowest."),
            cluster("bridges", array(bridges),
                r#"Upgrades other than to the next minor: [{ from = "25.5", to = "26.0" }]"#),
            cluster("next-cluster-version-compatible", array(self.flag_series.iter().map(quoted)),
                r#"Series whose binaries offer the flag, to run in a cluster one series newer: ["3.4"]"#),

            protocol("join-check", quoted(self.join_check),
                "When a new member's binary is judged.\n\
                 commit: as its entry is applied | request: before it is proposed | none"),
            protocol("restart-check", quoted(self.restart_check),
                "When a known member's binary is judged.\n\
                 commit | request | local: against the version on its own disk | none"),
            protocol("upper-bound", self.upper_bound.to_string(),
                "Refuse a binary that is more than one series ahead."),
            protocol("skew-check", self.skew_check.to_string(),
                "Refuse a binary that would bring a third series into the cluster."),
            protocol("fence-incarnations", self.fence_incarnations.to_string(),
                "Refuse a dead process's request once its successor is admitted."),
            protocol("version-source", quoted(self.version_source),
                "What the governor reads.\n\
                 recorded: the replicated records | polled: the running processes"),
            protocol("bump-guard", quoted(self.bump_guard),
                "What protects a bump in flight.\n\
                 commit: it is worked out again when applied | revision: any change voids it | none"),
            protocol("bump-target", quoted(self.bump_target),
                "Whose version the cluster takes: lowest | any"),
            protocol("bump-counts", quoted(self.bump_counts),
                "Who can hold the version back.\n\
                 retained: down members too | running | all: expelled members too"),
            protocol("granularity", quoted(self.granularity),
                "The smallest difference that moves the version: patch | series"),
            protocol("lowers", self.lowers.to_string(),
                "Whether the version can fall to an earlier series."),

            environment("expels", self.expels.to_string(),
                "An operator may expel any member but the last."),
            environment("pins", self.pins.to_string(),
                "An operator may pin the version, or the series before it, and unpin."),
            environment("leader-changes", self.leader_changes.to_string(),
                "A deposed leader's bump may still commit."),
            environment("late-requests", self.late_requests.to_string(),
                "How many requests of dead processes may be in flight at once."),
        ]
    }

    /// A spec file with every key spelt out, so that it does not depend on its profile.
    pub fn to_toml(&self) -> String {
        let commented = self.to_commented_toml();
        let lines = commented.lines().filter(|line| !line.starts_with('#'));
        lines
            .filter(|line| !line.is_empty())
            .fold(String::new(), |text, line| text + line + "\n")
    }

    /// As [`Self::to_toml`], with each key explained.
    pub fn to_commented_toml(&self) -> String {
        let mut text = format!(
            "# A Skewgate spec. Check it with: skewgate check FILE\n\
             # Every key is optional: one that is left out takes the profile's value.\n\
             profile = \"{}\"\n",
            self.profile
        );
        for section in self.settings().chunk_by(|a, b| a.section == b.section) {
            let _ = writeln!(text, "\n[{}]", section[0].section);
            for setting in section {
                let comment = setting.comment.replace('\n', "\n#   ");
                let _ = writeln!(text, "# {comment}\n{} = {}", setting.key, setting.value);
            }
        }
        text.push_str("\n[expect]\n# A property is expected to hold unless it is named here.\n");
        for property in Property::ALL {
            let _ = match self.expect.get(property) {
                Some(verdict) => writeln!(text, "{property} = \"{verdict}\""),
                None => writeln!(text, "# {property} = \"violated\""),
            };
        }
        text
    }
}
