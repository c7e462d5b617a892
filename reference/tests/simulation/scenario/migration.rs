//! A run in which nothing goes wrong but one crash, at a chosen moment of a migration.

use fastrand::Rng;

use super::{FIRST, LAST_MINOR, Scenario};
use crate::world::{Order, Release, Sabotage, name, version};

const SIZE: usize = 3;
/// Enough for several batches.
const ROWS: usize = 700;
const MIGRATING: Release = Release {
    minor: LAST_MINOR,
    ..FIRST
};
const OLD: Release = Release {
    minor: LAST_MINOR - 1,
    ..FIRST
};

/// Crashes members so many milliseconds after the bump, and says whether the migration had finished.
pub fn crash_a_migration(millis: u64, sabotage: Option<Sabotage>) -> Result<bool, String> {
    let mut scenario = Scenario::new(0, Rng::with_seed(0), SIZE, sabotage);
    let mut had_finished = false;
    let result = scenario.until_the_bump().and_then(|()| {
        scenario.pass(millis)?;
        had_finished = scenario.world.borrow().migrated.is_some();
        scenario.crash_and_try_to_go_back(millis.is_multiple_of(20))?;
        scenario.converge()?;
        scenario.audit()
    });
    scenario.journal(result).map(|_| had_finished)
}

impl Scenario {
    fn until_the_bump(&mut self) -> turmoil::Result {
        self.world.borrow_mut().migrations = vec![version(LAST_MINOR).series()];
        (0..SIZE).for_each(|slot| self.start(slot, OLD));
        self.until_all_vote()?;
        self.order(Order::Fill(ROWS));
        self.pass_until(|it| it.journal.contains("Fill(700): Ok"))?;
        (0..SIZE).for_each(|slot| self.start(slot, MIGRATING));
        self.pass_until(|it| it.floor.is_some())
    }

    /// The leader, which runs the migration, loses power alone or with everyone. It comes back as the
    /// old binary, flagged, and must not serve.
    fn crash_and_try_to_go_back(&mut self, with_everyone: bool) -> turmoil::Result {
        let runner = self
            .world
            .borrow()
            .migration
            .as_ref()
            .and_then(|it| it.lease);
        let is_runner = |slot: &usize| {
            let owner =
                std::fs::read_to_string(self.world.borrow().data_dir(*slot).join("member.json"));
            runner.is_some_and(|it| owner.unwrap().contains(&it.member().to_string()))
        };
        let victim = (0..SIZE).find(is_runner).unwrap_or(0);
        if with_everyone {
            (0..SIZE).for_each(|slot| self.start(slot, MIGRATING));
        }
        self.start(
            victim,
            Release {
                flagged: true,
                ..OLD
            },
        );
        let refusal = format!("{} exits: below-floor", name(victim));
        self.pass_until(|it| it.journal.contains(&refusal))
    }
}
