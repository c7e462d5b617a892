//! How much the search keeps, at each of its tries to get past a line.

#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// How many orders of the lines to keep.
    pub(super) orders: usize,
    pub(super) runs: usize,
    /// How many checkpoints to go back by, or `None` for the last level from which nothing was left out.
    pub(super) back: Option<usize>,
    /// Whether it is over soon enough to need no limit on states.
    pub(super) is_quick: bool,
}

impl Effort {
    pub(super) const MODERATE: Self = Self {
        orders: 300,
        runs: 4_000,
        back: Some(6),
        is_quick: true,
    };

    /// It leaves out no run, or else gives up.
    pub(super) const FULL: Self = Self {
        orders: usize::MAX,
        runs: 300_000,
        back: None,
        is_quick: false,
    };

    pub(super) const IN_ORDER: [Self; 5] = [
        Self {
            orders: 1,
            runs: 24,
            back: Some(0),
            is_quick: true,
        },
        Self {
            orders: 16,
            runs: 400,
            back: Some(1),
            is_quick: true,
        },
        Self::MODERATE,
        Self {
            orders: 300,
            runs: 40_000,
            back: Some(0),
            is_quick: false,
        },
        Self::FULL,
    ];

    pub(super) fn is_full(self) -> bool {
        self.back.is_none()
    }
}
