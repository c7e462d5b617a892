//! A run in which one member is started on an old copy of its directory, beside one that was down.

use std::fs;

use fastrand::Rng;

use super::{FIRST, Scenario};
use crate::world::{Sabotage, name};

const SIZE: usize = 3;
const COPIED: usize = 1;

pub fn restore_a_copy(seed: u64, sabotage: Option<Sabotage>) -> Result<String, String> {
    let mut scenario = Scenario::new(seed, Rng::with_seed(seed), SIZE, sabotage);
    let result = scenario.restore_a_copy();
    scenario.journal(result)
}

impl Scenario {
    fn restore_a_copy(&mut self) -> turmoil::Result {
        self.until_all_vote()?;
        let own = self.world.borrow().data_dir(COPIED);
        let (aside, files) = (
            own.with_extension("aside"),
            ["member.json", "store.redb", "receipt"],
        );
        [COPIED, 2].into_iter().for_each(|it| self.crash(it));
        let copies = files.map(|it| fs::read(own.join(it)).unwrap());
        self.start(COPIED, FIRST);
        self.pass(6000)?;

        [0, COPIED].into_iter().for_each(|it| self.crash(it));
        // A disk that is rolled back keeps its files, so that nothing shows.
        let is_in_place = self.is_sabotaged(Sabotage::RolledBackDisk);
        if !is_in_place {
            fs::rename(&own, &aside)?;
            fs::create_dir(&own)?;
        }
        for (file, bytes) in files.iter().zip(copies).skip(is_in_place.into()) {
            fs::write(own.join(file), bytes)?;
        }
        self.world.borrow_mut().slots[COPIED].is_a_copy = true;
        [COPIED, 2].into_iter().for_each(|it| self.start(it, FIRST));
        self.pass(10_000)?;

        self.start(0, FIRST);
        self.pass_until(|it| {
            it.journal
                .contains(&format!("{} exits: Directory", name(COPIED)))
        })?;
        fs::remove_dir_all(&own)?;
        fs::rename(&aside, &own)?;
        self.world.borrow_mut().slots[COPIED].is_a_copy = false;
        self.converge()?;
        self.audit()
    }
}
