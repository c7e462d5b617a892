//! A check has to keep its bounds small. A test does not, and some bugs need more room.

use skewgate_model::{InputError, Role, Spec};

use crate::replay::options::Options;
use crate::target::{Declaration, Feature};

/// Beside the placeholders, these cross from 9 to 10, as a patch and as a minor. The long patch
/// overflows a version that is packed into one decimal number.
const MORE_RELEASES: [&str; 5] = ["24.7.102", "24.8.9", "24.8.10", "24.10.1", "24.11.1"];

/// `spec` with room for more members. While its releases are only placeholders, it also gets more
/// of those, and whatever else the target can do.
pub(crate) fn widened(
    spec: &Spec,
    target: &Declaration,
    options: &Options,
) -> Result<Spec, InputError> {
    if options.max_members > Spec::MAX_SLOTS {
        return Err(InputError::new(
            format!("a cluster cannot grow to {} members", options.max_members),
            format!("ask for {} or fewer", Spec::MAX_SLOTS),
        ));
    }
    let mut wide = spec.clone();
    if spec.has_placeholder_releases() {
        let more = MORE_RELEASES.map(|it| it.parse().expect("it is a version"));
        wide = wide.with_more_releases(&more)?;
        if target.supports(Feature::Pin) {
            wide = wide.with_pins();
        }
        if target.supports(Feature::Flag) {
            wide = wide.with_flag();
        }
    }
    // A spec with no spare describes a system that nobody joins.
    let spares = match spec.spares() {
        0 => 0,
        own if target.is_heavy || spec.has(Role::Worker) => own,
        own => own.max(options.max_members.saturating_sub(spec.members())),
    };
    wide.resized(spec.members(), spares)
}
