//! Writes a [`Spec`] as a file that reads back the same.

use std::fmt::Write;

use super::{Expectation, KEYS, Spec};
use crate::base::property::Property;

impl Spec {
    /// Whether something is expected of `property` that a file could not say, as it is not checked.
    pub(super) fn is_dormant(&self, property: Property) -> bool {
        self.expect
            .get(&property)
            .is_some_and(|&it| it != Expectation::Ignored)
            && !property.is_of_governor()
            && !self.reads().checks(property)
    }

    /// A spec file with every key spelt out, so that it does not depend on its profile.
    pub fn to_toml(&self) -> String {
        let commented = self.write("");
        let lines = commented.lines().filter(|line| !line.starts_with('#'));
        lines
            .filter(|line| !line.is_empty())
            .fold(String::new(), |text, line| text + line + "\n")
    }

    /// As [`Self::to_toml`], with each key explained. A `bootstrap` that nobody chose is only a
    /// comment, so that it follows an edit of `releases`.
    pub fn to_commented_toml(&self) -> String {
        self.write("# ")
    }

    fn write(&self, before_derived: &str) -> String {
        let mut text = format!(
            "# A Skewgate spec. Check it with: skewgate check FILE\n\
             # Every key is optional: one that is left out takes the profile's value.\n\
             profile = \"{}\"\n",
            self.profile
        );
        for line in self.profile.notes() {
            let _ = writeln!(text, "# {line}");
        }
        for section in KEYS.chunk_by(|a, b| a.section == b.section) {
            // Only a comment while it is empty, so that what `plan` prints can be appended.
            let is_unused = section[0].is_of_rollout() && !self.mentions_rollout();
            let before = if is_unused { "# " } else { "" };
            let _ = writeln!(text, "\n{before}[{}]", section[0].section);
            for key in section {
                let (comment, value) = (key.comment().replace('\n', "\n#   "), (key.value)(self));
                let mark = if value.is_derived() {
                    before_derived
                } else {
                    before
                };
                let _ = writeln!(
                    text,
                    "# {comment}\n{mark}{} = {}",
                    key.in_file(),
                    value.toml()
                );
            }
        }
        text.push_str("\n[expect]\n# A property is expected to hold unless it is named here.\n");
        for property in Property::ALL {
            let _ = match self.expect.get(property) {
                Some(verdict) if self.is_dormant(*property) => {
                    writeln!(
                        text,
                        "# {property} = \"{verdict}\"  # This spec does not check it."
                    )
                }
                Some(verdict) => writeln!(text, "{property} = \"{verdict}\""),
                None if self.excuses(*property) => {
                    writeln!(
                        text,
                        "# {property} = \"holds\"  # The profile excuses its violation."
                    )
                }
                None if self.reads().checks(*property) => {
                    writeln!(text, "# {property} = \"violated\"")
                }
                None => Ok(()),
            };
        }
        text
    }
}
