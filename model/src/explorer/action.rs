//! What a click or a key does to a link.

use super::link::Link;
use super::scene::Scene;
use crate::base::error::InputError;
use crate::base::text::{counted, list, quoted};
use crate::base::version::Version;
use crate::protocol::Step;
use crate::run::Run;

/// A new link, and what the user should know of the way there.
pub(super) struct Outcome {
    pub(super) link: Link,
    pub(super) note: Option<String>,
}

impl From<Link> for Outcome {
    fn from(link: Link) -> Self {
        Self { link, note: None }
    }
}

/// Nothing is lost by an action, because the browser's history has the link before it.
const UNDO: &str = "The browser's Back button undoes this.";

fn unknown(what: &str) -> InputError {
    let help = "reload the page: it may come from another version of Skewgate";
    InputError::new(format!("the server does not know {}", quoted(what)), help)
}

impl Scene {
    /// `action` and `value` are a control's `data-do` and `data-with`.
    pub(super) fn act(&self, action: &str, value: &str) -> Result<Outcome, InputError> {
        match action {
            "show" => Ok(self.link.clone().into()),
            "go" => Ok(self.go(value.parse().map_err(|_| unknown(value))?)),
            "take" => self.take(value),
            "set" => self.set(value),
            "fit" => self.fit(),
            "clear" => Ok(Link::new(self.link.spec.clone()).into()),
            _ => Err(unknown(action)),
        }
        .map(|it| self.noting_lost_marks(it))
    }

    pub(super) fn noting_lost_marks(&self, mut outcome: Outcome) -> Outcome {
        let (old, new) = (&self.link, &outcome.link);
        let whose = match () {
            _ if old.audited.is_some() && new.audited.is_none() => "audit's",
            _ if old.observed.is_some() && new.observed.is_none() => "divergence's",
            _ => return outcome,
        };
        let rest = outcome.note.unwrap_or(UNDO.to_owned());
        outcome.note = Some(format!(
            "This is no longer the {whose} own run, so its marks are gone. {rest}"
        ));
        outcome
    }

    fn go(&self, steps: usize) -> Outcome {
        let mut link = self.link.clone();
        link.at = steps.min(self.last());
        link.into()
    }

    fn take(&self, name: &str) -> Result<Outcome, InputError> {
        let mut run = self.run_up_to(self.at());
        let step = self.step_named(name);
        if self
            .event(self.next_number())
            .is_some_and(|it| Some(it.step) == step)
        {
            return Ok(self.go(self.next_number()));
        }
        if !step.is_some_and(|it| run.take(&self.protocol, it)) {
            let message = format!("{} cannot be taken here", quoted(name));
            return Err(InputError::new(message, "choose one of the steps shown"));
        }
        self.follow(&run)
    }

    /// Goes on as `run` does, which begins with the steps taken so far.
    pub(super) fn follow(&self, run: &Run) -> Result<Outcome, InputError> {
        let link = Link::to_run(&self.protocol, run).within_limit()?;
        if self.link.steps.starts_with(&link.steps) && link.loop_start.is_none() {
            return Ok(self.go(link.at));
        }
        let later = self.link.steps.len() - self.at();
        let note = (!link.steps.starts_with(&self.link.steps)).then(|| {
            format!(
                "Branched off, leaving {}. {UNDO}",
                counted(later, "later step")
            )
        });
        Ok(Outcome { link, note })
    }

    /// Each line is `key=value`. The steps stay, to show what the changes do to them, unless the
    /// releases are all new.
    fn set(&self, lines: &str) -> Result<Outcome, InputError> {
        let change = |line: &str| {
            let (key, value) = line.split_once('=').ok_or_else(|| unknown(line))?;
            Ok((key.to_owned(), value.to_owned()))
        };
        let changes = lines
            .split('\n')
            .map(change)
            .collect::<Result<Vec<_>, InputError>>()?;
        let spec = match &changes[..] {
            [(key, value)] => self.link.spec.with(key, value),
            several => self.link.spec.with_all(several),
        }?;
        let old = Vec::from_iter(self.link.spec.releases.iter().map(Version::to_string));
        let is_old = |release: &Version| old.contains(&release.to_string());
        let keeps_run = self.link.steps.is_empty() || spec.releases.iter().any(is_old);
        let undone = self.link.spec.changes_to_profile();
        let notes = [
            (changes[0].0 == "profile" && !undone.is_empty())
                .then(|| format!("The profile has replaced your {}. ", list(&undone))),
            (!keeps_run).then(|| "These are other releases, so the run starts afresh. ".to_owned()),
        ];
        let note = String::from_iter(notes.into_iter().flatten());
        Ok(Outcome {
            link: if keeps_run {
                self.link.clone().under(spec)
            } else {
                Link::new(spec)
            },
            note: (!note.is_empty()).then(|| note + UNDO),
        })
    }

    /// The same race under this spec, with the checks and commits that this design needs for it.
    fn fit(&self) -> Result<Outcome, InputError> {
        const MOST_STEPS_PUT_IN_AT_ONCE: usize = 12;
        let steps = Vec::from_iter(self.link.steps.iter().filter_map(|it| self.step_named(it)));
        let (mut run, left_out) = self
            .protocol
            .adapt(steps.iter().copied(), MOST_STEPS_PUT_IN_AT_ONCE);
        // A start that the old design settled at once has still to be judged.
        for member in run.last_state().members() {
            if matches!(
                steps.iter().rfind(|it| it.member() == Some(member)),
                Some(Step::Start(..))
            ) {
                [Step::Check(member), Step::Commit(member)]
                    .into_iter()
                    .for_each(|it| _ = run.take(&self.protocol, it));
            }
        }
        let kept = steps.len() - left_out.len();
        let [put_in, dropped] =
            [run.events().len(), self.link.steps.len()].map(|it| counted(it - kept, "step"));
        let loses_bump = left_out.iter().any(|it| {
            matches!(
                it,
                Step::Plan(_) | Step::Bump(_) | Step::CommitPlan | Step::CommitOrphan
            )
        });
        let lost = if loses_bump {
            " A bump could not happen here, so this is no longer the same race."
        } else {
            ""
        };
        Ok(Outcome {
            link: Link::to_run(&self.protocol, &run).within_limit()?,
            note: Some(format!(
                "Put in {put_in}, and left out {dropped}.{lost} Only the verdicts say whether the design is sound. {UNDO}"
            )),
        })
    }
}
