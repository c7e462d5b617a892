//! The two levels at which a target can be controlled.

pub(crate) mod operations;
pub(crate) mod steps;

use crate::replay::Driver;
use crate::target::Level;

pub(crate) fn driver(level: Level) -> &'static dyn Driver {
    match level {
        Level::Steps => &steps::Steps,
        Level::Operations => &operations::Operations,
    }
}
