//! What a click or a key does to a link.

use super::link::Link;
use super::scene::Scene;
use crate::base::error::InputError;
use crate::base::text::{counted, quoted};
use crate::base::version::Version;
use crate::protocol::Run;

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
            "set" => self.set(value.split_once('=').ok_or_else(|| unknown(value))?),
            "fit" => Ok(self.leave_out_misfits()),
            "clear" => Ok(Link::new(self.link.spec.clone()).into()),
            _ => Err(unknown(action)),
        }
    }

    fn go(&self, steps: usize) -> Outcome {
        let mut link = self.link.clone();
        link.at = steps.min(self.last());
        link.into()
    }

    fn take(&self, name: &str) -> Result<Outcome, InputError> {
        let mut run = self.run_up_to(self.at());
        let step = self.step_named(name);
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

    /// The steps stay, to show what the change does to them, unless the releases are all new.
    fn set(&self, (key, value): (&str, &str)) -> Result<Outcome, InputError> {
        let spec = self.link.spec.with(key, value)?;
        let old = Vec::from_iter(self.link.spec.releases.iter().map(Version::to_string));
        let is_old = |release: &Version| old.contains(&release.to_string());
        if self.link.steps.is_empty() || spec.releases.iter().any(is_old) {
            return Ok(self.link.clone().under(spec).into());
        }
        Ok(Outcome {
            link: Link::new(spec),
            note: Some(format!(
                "These are other releases, so the run starts afresh. {UNDO}"
            )),
        })
    }

    fn leave_out_misfits(&self) -> Outcome {
        let mut run = Run::new(&self.protocol);
        let steps = self.link.steps.iter().filter_map(|it| self.step_named(it));
        let taken = steps.filter(|&it| run.take(&self.protocol, it)).count();
        let left_out = counted(self.link.steps.len() - taken, "step");
        Outcome {
            link: Link::to_run(&self.protocol, &run),
            note: Some(format!("Left out {left_out}. {UNDO}")),
        }
    }
}
