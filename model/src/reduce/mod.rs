//! Ways to search less. Each is a pure wrapper of the protocol, with its argument beside it.

mod dead_values;
mod folding;
mod looser;
mod partial;
mod reduced;
mod state_space;
mod symmetry;

pub use looser::LooserDesign;
pub(crate) use partial::{Partial, bare};
pub(crate) use reduced::{Edge, Reduced};
pub use state_space::StateSpace;
