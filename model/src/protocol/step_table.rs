//! What is derived from a table of steps.

use super::releases::{Binary, Release, Releases};
use super::state::Member;

/// The arguments that steps are to be tried with.
pub(crate) struct Choices<'a> {
    pub(crate) members: &'a [Member],
    pub(crate) releases: &'a Releases,
}

/// Something that a step can be about.
pub(super) trait Argument: Copy {
    fn choices(choices: &Choices) -> impl Iterator<Item = Self>;

    fn as_member(&mut self) -> Option<&mut Member> {
        None
    }

    fn as_binary(self) -> Option<Binary> {
        None
    }

    fn as_release(self) -> Option<Release> {
        None
    }
}

impl Argument for Member {
    fn choices(choices: &Choices) -> impl Iterator<Item = Self> {
        choices.members.iter().copied()
    }

    fn as_member(&mut self) -> Option<&mut Member> {
        Some(self)
    }
}

impl Argument for Binary {
    fn choices(choices: &Choices) -> impl Iterator<Item = Self> {
        choices.releases.binaries().iter().copied()
    }

    fn as_binary(self) -> Option<Binary> {
        Some(self)
    }

    fn as_release(self) -> Option<Release> {
        Some(self.release)
    }
}

impl Argument for Release {
    fn choices(choices: &Choices) -> impl Iterator<Item = Self> {
        choices.releases.all()
    }

    fn as_release(self) -> Option<Release> {
        Some(self)
    }
}

/// A row is a variant with its arguments, its name, its fairness and its act.
macro_rules! steps {
    ($(#[$doc:meta])+ $enum:ident {$(
        $(#[$row_doc:meta])+
        $row:ident $(($($argument:ident: $type:ty),+))? = $name:expr, $fairness:ident, $act:expr;
    )+}) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$row_doc])+ $row $(($($type),+))?,)+
        }

        // Few rows use all their arguments, and probes need less than steps.
        #[allow(unused_variables, dead_code)]
        impl $enum {
            pub(crate) const ROWS: usize = [$(stringify!($row)),+].len();

            /// Its place in the table.
            pub(crate) fn row(self) -> usize {
                enum Row { $($row),+ }
                match self { $(Self::$row { .. } => Row::$row as usize,)+ }
            }

            /// The name used in traces and reports.
            pub fn name(self) -> &'static str {
                match self { $(Self::$row $(($($argument),+))? => $name,)+ }
            }

            /// What it is to a running system.
            #[inline(always)]
            pub fn act(self) -> Act {
                match self { $(Self::$row $(($($argument),+))? => $act,)+ }
            }

            pub(crate) fn fairness(self) -> Fairness {
                match self { $(Self::$row { .. } => Fairness::$fairness,)+ }
            }

            /// The member that it is about, if any.
            #[inline]
            pub fn member(mut self) -> Option<Member> {
                self.member_mut().copied()
            }

            #[inline]
            pub(crate) fn member_mut(&mut self) -> Option<&mut Member> {
                match self {
                    $(Self::$row $(($($argument),+))? => None $($(.or($argument.as_member()))+)?,)+
                }
            }

            /// The binary that it starts, if any.
            pub fn binary(self) -> Option<Binary> {
                match self {
                    $(Self::$row $(($($argument),+))? => None $($(.or($argument.as_binary()))+)?,)+
                }
            }

            /// The version that it starts, plans or pins, if any.
            pub fn release(self) -> Option<Release> {
                match self {
                    $(Self::$row $(($($argument),+))? => None $($(.or($argument.as_release()))+)?,)+
                }
            }

            /// Shows `visit` every row with every choice of its arguments, in the table's order.
            #[inline(always)]
            pub(crate) fn for_each(choices: &Choices, mut visit: impl FnMut(Self)) {
                $(steps!(
                    @loops choices [$($($argument: $type),+)?]
                    visit(Self::$row $(($($argument),+))?)
                );)+
            }
        }
    };
    (@loops $choices:ident [] $body:expr) => { $body };
    (@loops $choices:ident [$argument:ident: $type:ty $(, $rest:ident: $rest_type:ty)*] $body:expr) => {
        for $argument in <$type as Argument>::choices($choices) {
            steps!(@loops $choices [$($rest: $rest_type),*] $body)
        }
    };
}
pub(super) use steps;
