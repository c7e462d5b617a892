//! Makes a diverging script as short as it can, by trying shorter ones on the target.

use std::collections::HashSet;

use skewgate_model::Step;

use crate::replay::allowance::Work;
use crate::replay::errors::Errors;
use crate::replay::{Halt, Mismatch, ReplayContext, Replayer};

/// Each try takes a heavy target a quarter of a minute or more.
const TRIES_ON_A_HEAVY_TARGET: usize = 8;

/// Keeps in `best` the shortest script found so far that diverges in one way.
pub(crate) struct Shrinker<'a, 'b> {
    replayer: &'b mut Replayer<'a>,
    best: &'b mut Mismatch,
    errors: &'b Errors,
    tried: HashSet<Vec<Step>>,
    /// Whether a script is first tried in a hurry, and given up if that shows nothing.
    screens: bool,
    tries_left: usize,
}

impl<'a, 'b> Shrinker<'a, 'b> {
    pub(crate) fn new(
        replayer: &'b mut Replayer<'a>,
        best: &'b mut Mismatch,
        errors: &'b Errors,
    ) -> Self {
        Self {
            tries_left: match replayer.context.declaration.is_heavy {
                true => TRIES_ON_A_HEAVY_TARGET,
                false => usize::MAX,
            },
            replayer,
            best,
            errors,
            tried: HashSet::new(),
            screens: false,
        }
    }

    /// Most scripts pass, so `shrink` takes far less time if they are screened. It may miss some,
    /// which are free to be tried again afterwards.
    pub(crate) fn screening(
        &mut self,
        shrink: impl FnOnce(&mut Self) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let tried = self.tried.clone();
        self.screens = true;
        let result = shrink(self);
        (self.screens, self.tried) = (false, tried);
        result
    }

    pub(crate) fn best(&self) -> &Mismatch {
        self.best
    }

    pub(crate) fn context(&self) -> &'a ReplayContext<'a> {
        self.replayer.context
    }

    pub(crate) fn len(&self) -> usize {
        self.best.script.len()
    }

    /// `scripts` must come shortest first. They reach what dropping steps cannot, such as a run
    /// that does the same with fewer members.
    pub(crate) fn try_each(
        &mut self,
        scripts: impl Iterator<Item = Vec<Step>>,
    ) -> Result<(), Halt> {
        for script in scripts {
            if script.len() >= self.len() || self.adopt(script)? {
                break;
            }
        }
        Ok(())
    }

    /// Says whether anything could be dropped.
    pub(crate) fn drop_stretches(&mut self) -> Result<bool, Halt> {
        let before = self.len();
        let mut width = before / 2;
        while width > 0 {
            let mut start = 0;
            while start < self.len() {
                if !self.adopt_without(|index| (start..start + width).contains(&index))? {
                    start += width;
                }
            }
            width /= 2;
        }
        Ok(self.len() < before)
    }

    /// Steps that undo each other, such as a pin and its unpin, can only go together. That takes
    /// a replay for each pair, so it waits until the script is no longer than `short_enough`.
    pub(crate) fn drop_a_pair(&mut self, short_enough: usize) -> Result<bool, Halt> {
        let len = self.len();
        if len > short_enough {
            return Ok(false);
        }
        for pair in (0..len).flat_map(|first| (first + 1..len).map(move |it| [first, it])) {
            if self.adopt_without(|index| pair.contains(&index))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn adopt_without(&mut self, is_dropped: impl Fn(usize) -> bool) -> Result<bool, Halt> {
        let steps = self.best.script.iter().enumerate();
        let kept = steps.filter_map(|(index, &step)| (!is_dropped(index)).then_some(step));
        // A step that depended on a dropped one goes too.
        self.adopt(self.replayer.context.takeable(kept))
    }

    /// Keeps `script`, which is no longer than the best, if it diverges in the same way.
    pub(crate) fn adopt(&mut self, script: Vec<Step>) -> Result<bool, Halt> {
        // One that only stops short has been seen to pass.
        if self.best.script.starts_with(&script) || !self.tried.insert(script.clone()) {
            return Ok(false);
        }
        let Some(tries_left) = self.tries_left.checked_sub(1) else {
            return Ok(false);
        };
        self.tries_left = tries_left;
        if self.screens && self.divergence(&script, true)?.is_none() {
            return Ok(false);
        }
        let same = self.divergence(&script, false)?;
        Ok(same.map(|it| *self.best = *it).is_some())
    }

    fn divergence(
        &mut self,
        script: &[Step],
        hurries: bool,
    ) -> Result<Option<Box<Mismatch>>, Halt> {
        (self.replayer.hurries, self.replayer.forcing) = (hurries, self.best.forcing);
        let allowance = &self.context().pace.allowance;
        if !allowance.has_time_to_shrink(Work::Scenario(script.len())) {
            return Ok(None);
        }
        let replayed = self
            .replayer
            .replay(script, &|| !allowance.has_time_to_shrink(Work::Step));
        let found = self
            .errors
            .tolerate(replayed)?
            .and_then(|it| it.result.err());
        Ok(found.filter(|it| it.kind == self.best.kind))
    }
}
