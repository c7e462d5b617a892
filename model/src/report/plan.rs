//! A planned rollout, as a table to append to its spec. All that is not the table is a comment.

use serde_json::{Value, json};

use super::exit::Exit;
use super::results::SavedTraces;
use super::story::Story;
use super::text::{fewest_serving, limit_advice, wrapped};
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::base::text::{counted, list, plain};
use crate::base::version::Version;
use crate::check::{CheckReport, bridge_between};
use crate::plan::start::founder_names;
use crate::plan::{Obstacle, Outcome, Plan, Reasoned, is_fault};
use crate::spec::value::string;
use crate::spec::{KEYS, Role, Spec, Task};

pub(crate) struct PlanReport<'a> {
    pub(crate) name: &'a str,
    /// As its file has it, and with where the cluster stands.
    pub(crate) specs: (&'a Spec, &'a Spec),
    pub(crate) goal: &'a Version,
    pub(crate) may_be_stale: bool,
    pub(crate) outcome: Result<Outcome, Limit>,
}

fn comment(indent: &str, text: &str) -> String {
    let lead = format!("{indent}# ");
    wrapped(&lead, &plain(text)).replace(
        &format!("\n{}", " ".repeat(lead.len())),
        &format!("\n{lead}"),
    )
}

impl PlanReport<'_> {
    pub(crate) fn exit(&self) -> Exit {
        match self.outcome {
            Ok(Outcome::Sound(_)) => Exit::AsExpected,
            Ok(Outcome::Faulty(_) | Outcome::Impossible(_)) => Exit::Unexpected,
            Err(_) => Exit::NoAnswer,
        }
    }

    fn plan(&self) -> Option<&Plan> {
        match &self.outcome {
            Ok(Outcome::Sound(plan) | Outcome::Faulty(plan)) => Some(plan),
            _ => None,
        }
    }

    /// The verdict, in a sentence.
    pub(crate) fn summary(&self) -> String {
        let (spec, goal) = (self.specs.1, self.goal);
        let way = format!("from {} to {goal}", spec.bootstrap.version);
        let broken = |plan: &Plan| {
            list(
                plan.report
                    .properties
                    .iter()
                    .filter(|it| is_fault(it))
                    .map(|it| it.property),
            )
        };
        match &self.outcome {
            Ok(Outcome::Sound(plan)) => {
                let (checked, accepted) = (
                    plan.report.protocol.spec(),
                    list(plan.report.with_verdict(Verdict::Violated)),
                );
                let but = (!accepted.is_empty())
                    .then(|| format!(", but for {accepted}, which [expect] accepts"));
                format!(
                    "A rollout {way}. Every property holds{}, with {} ({}).",
                    but.unwrap_or_default(),
                    checked.describe_size(),
                    checked.describe_faults()
                )
            }
            Ok(Outcome::Faulty(plan)) => format!(
                "No sound rollout {way} was found. The best breaks {}.",
                broken(plan)
            ),
            Ok(Outcome::Impossible(obstacle)) => {
                format!("There is no plan {way}: {}.", self.obstacle(obstacle))
            }
            Err(limit) => format!(
                "No plan {way} was found, and there may be one. The search was {}.",
                limit_advice(*limit, spec)
            ),
        }
    }

    fn obstacle(&self, obstacle: &Obstacle) -> String {
        let spec = self.specs.1;
        match obstacle {
            Obstacle::Floor(series) => format!(
                "the migration to {} has made that series the floor, and no older binary may run",
                spec.series_name(*series)
            ),
            Obstacle::NeverLowers => "this design never lowers the version".to_owned(),
            Obstacle::NoRoute => {
                let [one, other] = [&spec.bootstrap.version, self.goal].map(Version::series);
                let advice = bridge_between(spec, one.min(other), one.max(other));
                format!(
                    "no chain of releases leads there, since a release or a bridge is missing. {advice}"
                )
            }
            Obstacle::Stuck(_) => "no way that was tried can finish".to_owned(),
        }
    }

    /// What else stands in the way, or is worth knowing.
    fn reasons(&self) -> Vec<String> {
        let stuck = |report: &CheckReport| {
            let result = report
                .properties
                .iter()
                .find(|it| it.property == Property::RolloutFinishes)?;
            let story = Story::new(&report.protocol, result.story()?, Some(result.property));
            let why = story
                .conclusion?
                .replace("From here the rollout cannot finish. ", "");
            Some(format!(
                "Tried {}. {why}",
                list(
                    report
                        .protocol
                        .spec()
                        .tasks
                        .iter()
                        .map(|it| format!("`{it}`"))
                )
            ))
        };
        let (spec, mut reasons) = (self.specs.1, Vec::new());
        if let Ok(Outcome::Impossible(Obstacle::Stuck(reports))) = &self.outcome {
            reasons.extend(reports.iter().filter_map(stuck));
        }
        let voters = spec.members
            - spec
                .founders
                .iter()
                .take(spec.members)
                .filter(|it| it.is_lost)
                .count();
        if let Ok(Outcome::Faulty(plan)) = &self.outcome
            && plan
                .report
                .with_verdict(Verdict::Violated)
                .contains(&Property::KeepsQuorum)
            && voters <= 2
        {
            let voters = counted(voters, spec.word_for(Role::Voter).unwrap_or("voter"));
            let spare = if spec.spares == 0 {
                ", and has no spare to add first"
            } else {
                ""
            };
            reasons.push(format!("A cluster of {voters} loses its quorum when one restarts{spare}. Grow it to 3 first."));
        }
        reasons.extend(self.may_be_stale.then(|| {
            "The status is only what one member last knew, since it had no quorum.".to_owned()
        }));
        for result in self.plan().iter().flat_map(|it| &it.report.properties) {
            let finding = spec
                .without_rollout()
                .finding(result.property)
                .filter(|_| is_fault(result));
            reasons.extend(finding.map(|it| {
                format!("The profile knows of {0} ({it}) To accept it, put {0} = \"violated\" under [expect].", result.property)
            }));
            if result.verdict == Verdict::Holds && result.is_unexpected() {
                reasons.push(format!(
                    "Under this rollout {} holds, so take it out of [expect].",
                    result.property
                ));
            }
        }
        reasons
    }

    /// The keys outside `[rollout]` that the file must change for the plan to fit it.
    fn settings(&self) -> Vec<(&'static str, String)> {
        let (given, own) = self.specs;
        let keys = KEYS
            .iter()
            .filter(|it| !it.is_of_rollout() && it.name != "names");
        let changed = keys.filter(|it| (it.value)(given).toml() != (it.value)(own).toml());
        changed
            .map(|it| {
                (
                    it.section,
                    format!("{} = {}", it.in_file(), (it.value)(own).toml()),
                )
            })
            .collect()
    }

    fn no_way_back(plan: &Plan) -> String {
        let spec = plan.report.protocol.spec();
        let short_of = if spec.offers_downgrade() {
            ", short of a plan of its own"
        } else {
            ""
        };
        match plan.draft.on_abort.is_empty() {
            true => format!(
                "After this step has begun, there may be no way back to {}{short_of}.",
                spec.bootstrap.version
            ),
            false => format!(
                "From this step on there is no way back{short_of}, and on-abort no longer applies."
            ),
        }
    }

    fn table(plan: &Plan) -> Vec<String> {
        let spec = plan.report.protocol.spec();
        let mut lines = vec!["[rollout]".to_owned()];
        let mut add_list =
            |key: &str, tasks: &[Task], reasons: &[Reasoned], last_chance: Option<usize>| {
                lines.push(format!("{key} = ["));
                for (place, (task, (_, why))) in tasks.iter().zip(reasons).enumerate() {
                    lines.push(comment("    ", why));
                    lines.extend(
                        (last_chance == Some(place))
                            .then(|| comment("    ", &Self::no_way_back(plan))),
                    );
                    lines.push(format!("    {},", string(&task.to_string())));
                }
                lines.push("]".to_owned());
            };
        add_list(
            "steps",
            &spec.tasks,
            &plan.draft.steps,
            plan.point_of_no_return,
        );
        if !spec.on_abort.is_empty() {
            add_list("on-abort", &spec.on_abort, &plan.draft.on_abort, None);
        }
        lines.extend([
            format!("gate = \"{}\"", spec.gate),
            format!("at-once = {}", spec.at_once),
            format!("crashes = {}", spec.crashes),
        ]);
        if !spec.founders.is_empty() {
            let founders = spec.founders.iter().zip(founder_names(spec));
            lines.push("from = [".to_owned());
            lines.extend(
                founders.map(|(it, name)| {
                    format!("    {},  # {}", string(&it.to_string()), plain(name))
                }),
            );
            lines.push("]".to_owned());
        }
        lines.extend(
            spec.first_pin
                .iter()
                .map(|it| format!("pinned = {}", string(&it.to_string()))),
        );
        lines
    }

    pub(crate) fn replaces_table(&self) -> Option<String> {
        (self.plan().is_some() && self.specs.0.mentions_rollout()).then(|| {
            format!(
                "The plan takes the place of the [rollout] table in {}, so delete that one.",
                self.name
            )
        })
    }

    pub(crate) fn text(&self) -> String {
        let mut notes = [vec![self.summary()], self.reasons()].concat();
        let Some(plan) = self.plan() else {
            return Vec::from_iter(notes.iter().map(|it| comment("", it))).join("\n");
        };
        notes.extend(fewest_serving(&plan.report).map(|it| format!("Serving: {it}.")));
        notes.extend(self.replaces_table());
        let mut lines = Vec::from_iter(notes.iter().map(|it| comment("", it)));
        for settings in self.settings().chunk_by(|one, other| one.0 == other.0) {
            lines.push(format!(
                "# To fit this cluster, the spec needs these under [{}]:",
                settings[0].0
            ));
            lines.extend(settings.iter().map(|it| format!("#   {}", plain(&it.1))));
        }
        lines.extend(Self::table(plan));
        for result in plan.report.properties.iter().filter(|it| is_fault(it)) {
            let story = result
                .story()
                .map(|run| Story::new(&plan.report.protocol, run, Some(result.property)));
            lines.push(format!("\n# {} is {}", result.property, result.verdict));
            lines.extend(story.map(|it| textwrap::indent(&it.to_string(), "#   ")));
        }
        lines.join("\n")
    }

    pub(crate) fn json(&self) -> Value {
        let plan = self.plan();
        let whys = |steps: &[Reasoned]| Value::from_iter(steps.iter().map(|it| it.1.as_str()));
        json!({
            "spec": self.name,
            "from": self.specs.1.bootstrap.version.to_string(),
            "to": self.goal.to_string(),
            "verdict": match self.outcome {
                Ok(Outcome::Sound(_)) => "sound",
                Ok(Outcome::Faulty(_)) => "faulty",
                Ok(Outcome::Impossible(_)) => "no-plan",
                Err(_) => "incomplete",
            },
            "summary": self.summary(),
            "reasons": self.reasons(),
            "rollout": plan.map(|it| super::json::rollout(it.report.protocol.spec())),
            "why": plan.map(|it| json!({ "steps": whys(&it.draft.steps), "on-abort": whys(&it.draft.on_abort) })),
            "no_way_back_from_step": plan.and_then(|it| Some(it.point_of_no_return? + 1)),
            "settings": Value::from_iter(self.settings().into_iter().map(|(section, line)| json!({ "section": section, "line": line }))),
            "toml": plan.map(|_| self.text() + "\n"),
            "check": plan.map(|it| super::json::check(self.name, &it.report, &SavedTraces::new())),
        })
    }
}
