//! What would fix a design, as lines to paste, each with what it means in code.

use serde_json::{Value, json};

use super::text::{heading, wrapped};
use crate::base::text::{counted, list};
use crate::check::fixes::{Change, Fixes, MOST_KEYS};

impl Change {
    /// `bump-guard = "commit"`
    pub(crate) fn line(&self) -> String {
        format!("{} = {}", self.key.in_file(), self.value.toml())
    }

    pub(crate) fn meaning(&self) -> &'static str {
        meaning(self.key.name, &self.value.plain()).unwrap_or_default()
    }
}

#[rustfmt::skip]
fn meaning(key: &str, value: &str) -> Option<&'static str> {
    Some(match (key, value) {
        ("workers.join-check" | "workers.restart-check", _) => meaning(key.split_once('.')?.1, value)?,
        ("workers.bump-counts", "retained") => "Let every worker that has not been expelled hold the version back, whether it is up or down.",
        ("workers.bump-counts", "running") => "Leave workers that are down out of the bump.",
        ("workers.bump-counts", "nobody") => "Leave all workers out of the bump.",
        ("workers.lag", _) => "Refuse a worker that is further behind the cluster version than this.",
        ("workers.order", _) => "Upgrade the two roles in this order.",
        ("pins", _) => "Hold the cluster version with a pin, if the system has one.",
        ("rollout.steps", _) => "Take these steps.",
        ("rollout.on-abort", _) => "If the rollout is given up, take these steps.",
        ("rollout.at-once", _) => "Have no more members than this unready at once.",
        ("rollout.gate", "all-serving") => "Take a member only while the others serve, whoever stopped them, as a disruption budget does.",
        ("rollout.gate", "serving") => "Wait only for the members that this step has taken, until they serve.",
        ("rollout.gate", "started") => "Wait only for the members that this step has taken, until they have a process.",
        ("rollout.gate", "none") => "Wait for no member.",
        ("window", _) => "Refuse a binary that is further ahead of the cluster version than this.",
        ("join-check", "commit") => "Judge a joiner's binary in the state machine, as its entry is applied.",
        ("join-check", "request") => "Judge a joiner's binary when its request arrives, before it is proposed.",
        ("join-check", "none") => "Record a joiner without judging its binary.",
        ("restart-check", "commit") => "Have every restart propose its binary, and judge that in the state machine as the entry is applied.",
        ("restart-check", "request") => "Judge a restarting member's binary when its request arrives, before it is proposed.",
        ("restart-check", "local") => "Have a restarting member judge itself against the cluster version on its own disk.",
        ("restart-check", "none") => "Record a restarting member without judging its binary.",
        ("upper-bound", "true") => "Refuse a binary that is further ahead of the cluster version than the window allows.",
        ("upper-bound", "false") => "Accept any binary that is newer than the cluster version.",
        ("skew-check", "true") => "Also compare a starting binary with every other member's record, and refuse it if they are too far apart.",
        ("skew-check", "false") => "Compare a starting binary only with the cluster version.",
        ("fence-incarnations", "true") => "Count each member's starts on its disk, and refuse a request with a lower count than its record's.",
        ("fence-incarnations", "false") => "Accept a dead process's request even after its successor's.",
        ("version-source", "recorded") => "Work out the bump from the replicated records, and ask no member.",
        ("version-source", "polled") => "Work out the bump by asking each member what it runs.",
        ("bump-guard", "commit") => "Work out the new version again in the state machine, as the bump's entry is applied.",
        ("bump-guard", "revision") => "Make the bump a compare-and-set on the registry's revision, so that any change voids it.",
        ("bump-guard", "none") => "Apply a bump as it was planned, whatever has changed since.",
        ("bump-target", "lowest") => "Move the cluster to the lowest member's version.",
        ("bump-target", "any") => "Move the cluster to any member's version, once all have left the present one.",
        ("bump-target", "chosen") => "Move the version only at an operator's command, and refuse one that some member cannot follow.",
        ("bump-target", "unanimous") => "Move the cluster only once every member is of one series.",
        ("bump-counts", "retained") => "Let every member that has not been expelled hold the version back, whether it is up or down.",
        ("bump-counts", "running") => "Leave members that are down out of the bump.",
        ("bump-counts", "all") => "Let expelled members hold the version back too.",
        ("bump-counts", "leader") => "Go by the leader's own binary alone.",
        ("bump-counts", "quorum") => "Bump once a running majority has upgraded.",
        ("bump-wakes", "always") => "Look for a bump after every change to the registry or the leader, or on a timer.",
        ("bump-wakes", _) => "Look for a bump after each of these events.",
        ("granularity", "patch") => "Keep the patch in the cluster version, and move it when that differs.",
        ("granularity", "series") => "Move the cluster version only when the series differs.",
        ("lowers", "true") => "Let the cluster version fall to the lowest member's, or to the pin.",
        ("lowers", "false") => "Never move the cluster version to an earlier series.",
        ("lowers", "pinned") => "Move the cluster version to an earlier series only while an operator's pin is of that series.",
        ("bump-prepare", "true") => "Have every member store a bump's target on its disk before the bump commits.",
        ("bump-prepare", "false") => "Commit a bump in one entry, with nothing stored on members' disks beforehand.",
        ("disk-check", "true") => "At each start, first check the binary against the cluster version on the member's own disk.",
        ("disk-check", "false") => "Do not judge a starting binary by the cluster version on its own disk.",
        ("disk-upgrade", "never") => "Keep a member's disk readable by the earlier series. Rewrite data only in a migration, after the bump.",
        ("disk-upgrade", "start") => "Rewrite a member's disk as soon as a new binary starts.",
        ("disk-upgrade", "admission") => "Rewrite a member's disk only once the cluster has admitted the new binary.",
        ("replays-log", "true") => "Have a start fail on any past cluster version in the log that it is too old for.",
        ("replays-log", "false") => "Judge a binary only by the latest cluster version, and not by each that it replays.",
        ("cuts-off", "true") => "Stop talking to a process that is too old for the cluster version.",
        ("cuts-off", "false") => "Keep talking to a process that is too old, so that it hears the cluster version.",
        ("floor", "bump") => "Raise the floor in the same entry that moves the cluster version to a migrating series.",
        ("floor", "migration") => "Raise the floor when a migration has finished.",
        ("floor", "none") => "Keep no floor.",
        _ => return None,
    })
}

impl Fixes {
    /// What was found, and how far the search went.
    pub(crate) fn summary(&self) -> String {
        let (mended, tried) = (
            list(&self.mended),
            counted(
                self.tried,
                if self.is_of_rollout {
                    "change"
                } else {
                    "design"
                },
            ),
        );
        let reach = match self.is_of_rollout {
            true => "one or two edits of the rollout, or of one key of the design,".to_owned(),
            false => format!("up to {MOST_KEYS} keys"),
        };
        let found = match self.fixes.first() {
            Some(_) if self.is_of_rollout => format!(
                "Each change below was checked: it mends {mended}, and breaks nothing that held. It is among the smallest of {tried} tried."
            ),
            Some(fix) => format!(
                "Each change below was checked: it mends {mended}, and breaks nothing that held. It takes {}, of {tried} tried.",
                counted(fix.len(), "key")
            ),
            None if self.limit_hit.is_some() => {
                format!("No fix for {mended} was found, in {tried}.")
            }
            None => format!(
                "No change of {reach} mends {mended} and breaks nothing, in {tried} tried. To mend fewer, set the others to \"ignored\" among the expected verdicts."
            ),
        };
        match self.limit_hit {
            Some(limit) => format!(
                "{found} The search met a limit ({limit}), so it may have missed others, or smaller ones."
            ),
            None => found,
        }
    }

    pub(crate) fn text(&self) -> String {
        let summary = wrapped("  ", &self.summary());
        let mut text = format!("\n{}\n{summary}", heading("What would fix it"));
        for (number, fix) in (1..).zip(&self.fixes) {
            text += "\n";
            for changes in fix.chunk_by(|one, other| one.key.section == other.key.section) {
                text += &format!("\n  # Fix {number}, under [{}]", changes[0].key.section);
                for change in changes {
                    text += &format!("\n  # {}\n  {}", change.meaning(), change.line());
                }
            }
        }
        text
    }

    pub(crate) fn json(&self) -> Value {
        let change = |it: &Change| json!({ "key": it.key.name, "value": it.value.plain(), "line": it.line(), "meaning": it.meaning() });
        let fixes = self
            .fixes
            .iter()
            .map(|it| Value::from_iter(it.iter().map(change)));
        json!({
            "mends": Value::from_iter(self.mended.iter().map(|it| it.name())),
            "fixes": Value::from_iter(fixes),
            "tried": self.tried,
            "limit": self.limit_hit.map(|it| it.name()),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::check::fixes::changes_to;
    use crate::spec::Spec;

    #[test]
    fn every_value_of_every_switch_has_a_meaning() {
        let spec: Spec =
            "cluster.migrations = ['24.8']\nprotocol.bump-wakes = []\nworkers.members = 1"
                .parse()
                .unwrap();
        let others = changes_to(&spec)
            .into_iter()
            .filter_map(|it| spec.with_all(&[it.pair()]).ok());
        for change in others.flat_map(|it| changes_to(&it)) {
            assert_ne!(change.meaning(), "", "{}", change.line());
        }
    }
}
