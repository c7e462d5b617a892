//! Versions and series, as people write them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use super::error::InputError;
use super::text::quoted;

const MAX_TAIL_BYTES: usize = 64;

/// major.minor.patch. A tail such as `-rc1` is kept for display and ignored in comparisons.
///
/// ```
/// use skewgate_model::Version;
///
/// let version: Version = "v3.10.0-rc1".parse()?;
/// assert!(version == "3.10".parse()? && version > "3.9".parse()?);
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Version {
    number: semver::Version,
    tail: String,
}

/// major.minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Series {
    major: u64,
    minor: u64,
}

impl Version {
    /// Major, minor and patch: all that comparisons look at.
    pub fn number(&self) -> [u64; 3] {
        [self.number.major, self.number.minor, self.number.patch]
    }

    pub(crate) fn series(&self) -> Series {
        Series {
            major: self.number.major,
            minor: self.number.minor,
        }
    }
}

impl Series {
    pub(crate) fn next_minor(self) -> Option<Self> {
        let minor = self.minor.checked_add(1)?;
        Some(Self { minor, ..self })
    }
}

impl FromStr for Version {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let invalid = || {
            InputError::new(
                format!("{} is not a version", quoted(text)),
                "write major.minor.patch, such as \"24.7.1\" or \"3.6.0-rc1\"",
            )
        };
        let bare = text.trim();
        let bare = bare.strip_prefix(['v', 'V']).unwrap_or(bare);
        let tail = bare.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let parts: Vec<u64> = bare[..bare.len() - tail.len()]
            .split('.')
            .map(|part| part.parse().map_err(|_| invalid()))
            .collect::<Result<_, _>>()?;
        let number = match parts[..] {
            // `24.1O.3` is a slip of the finger, and not 24.1 with a tail.
            [_, _] if tail.starts_with(char::is_alphabetic) && tail.contains('.') => {
                return Err(invalid());
            }
            [major, minor] => semver::Version::new(major, minor, 0),
            [major, minor, patch] => semver::Version::new(major, minor, patch),
            _ => return Err(invalid()),
        };
        let is_tail = |c: char| c.is_ascii_alphanumeric() || "-+._~".contains(c);
        if !tail.chars().all(is_tail) {
            return Err(invalid());
        }
        if tail.len() > MAX_TAIL_BYTES {
            return Err(InputError::new(
                format!("what follows {number} is longer than {MAX_TAIL_BYTES} characters"),
                "shorten it: only major, minor and patch are compared",
            ));
        }
        let tail = tail.to_owned();
        Ok(Self { number, tail })
    }
}

impl FromStr for Series {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.parse::<Version>() {
            Ok(version) if version.tail.is_empty() && text.matches('.').count() == 1 => {
                Ok(version.series())
            }
            _ => Err(InputError::new(
                format!("{} is not a series", quoted(text)),
                "write major.minor, such as \"25.5\"",
            )),
        }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Version {}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.number.cmp(&other.number)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.number, self.tail)
    }
}

impl fmt::Display for Series {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}
