//! The explorer without a browser. `web/tests` has the tests that use one.

mod actions;
mod drawing;
mod links;
mod searches;

use super::Scene;
use crate::testing::seeded;

/// A join that is judged before a bump, and applied after it.
const EARLY_JOIN: &str = "members=2&join-check=request&steps=start:i3:24.7.1,check:i3,stop:i1,\
    start:i1:24.8.1,commit:i1,expel:i2,plan:24.8.1,commit-plan,commit:i3";

/// A member joins and leaves for ever, and each time voids the plan in flight.
const STARVED_BUMP: &str = "members=1&bump-guard=revision&steps=stop:i1,start:i1:24.8.1,commit:i1,\
    plan:24.8.1,start:i2:24.8.1,commit:i2,expel:i2,stop:i2,forget:i2,commit-plan";

#[track_caller]
fn scene(link: &str) -> Scene {
    Scene::new(link.parse().unwrap())
}

/// The names of the properties that the whole run breaks.
fn broken(scene: &Scene) -> Vec<&'static str> {
    let broken = scene.broken_after(scene.last());
    broken.iter().map(|it| it.0.name()).collect()
}
