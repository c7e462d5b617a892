//! Versions and series.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// major.minor.patch.
///
/// Parsing takes what build systems produce: `v3.5.12`, `3.5`, `22.07.0`, `26.2.1rc1`,
/// `24.7.0-1156-g52dbd9f96`, `2.27.0.0-b537`, `4.1.100.Final`, `5.1.dev`. The tail, of up to 64
/// characters, is kept for display and ignored in comparisons. So a level such as `3.7-IV2`, whose
/// tail is what tells it from the next, is refused.
///
/// ```
/// use skewgate_reference::Version;
///
/// let candidate: Version = "v25.5.1-rc1".parse()?;
/// assert_eq!(candidate, Version::new(25, 5, 1));
/// assert_eq!(candidate.to_string(), "25.5.1-rc1");
/// # Ok::<(), skewgate_reference::ParseError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    number: [u64; 3],
    tail: Option<Arc<str>>,
}

/// major.minor: the unit that windows are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Series {
    major: u64,
    minor: u64,
}

/// Text that is not a [`Version`], or not a [`Series`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
}

impl ParseError {
    fn new(text: &str, expected: &'static str) -> Self {
        let text = text.chars().take(2 * MAX_TAIL_BYTES).collect();
        Self { text, expected }
    }
}

impl Version {
    /// A version with no tail.
    pub const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self {
            number: [major, minor, patch],
            tail: None,
        }
    }

    /// Major, minor and patch: all that comparisons look at.
    #[inline]
    pub fn number(&self) -> [u64; 3] {
        self.number
    }

    pub(super) fn tail(&self) -> Option<&str> {
        self.tail.as_deref()
    }

    /// Major and minor.
    pub fn series(&self) -> Series {
        Series::new(self.number[0], self.number[1])
    }
}

impl Series {
    /// The series `major.minor`.
    pub const fn new(major: u64, minor: u64) -> Self {
        Self { major, minor }
    }

    pub(crate) fn shares_major_with(self, other: Self) -> bool {
        self.major == other.major
    }

    pub(crate) fn next_minor(self) -> Option<Self> {
        Some(Self::new(self.major, self.minor.checked_add(1)?))
    }

    pub(crate) fn previous_minor(self) -> Option<Self> {
        Some(Self::new(self.major, self.minor.checked_sub(1)?))
    }
}

const MAX_TAIL_BYTES: usize = 64;

/// Takes the digits off the front of `text`.
fn take_number(text: &str) -> Option<(u64, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    Some((text[..digits].parse().ok()?, &text[digits..]))
}

fn take_series(text: &str) -> Option<(Series, &str)> {
    let text = text.trim();
    let (major, rest) = take_number(text.strip_prefix(['v', 'V']).unwrap_or(text))?;
    let (minor, rest) = take_number(rest.strip_prefix('.')?)?;
    Some((Series::new(major, minor), rest))
}

fn parse_version(text: &str) -> Option<Version> {
    let (series, rest) = take_series(text)?;
    let is_a_word = |it: &str| it.len() > 1 && it.starts_with(char::is_alphabetic);
    let (patch, tail) = match rest.strip_prefix('.') {
        Some(after_dot) if is_a_word(after_dot) => (0, rest),
        Some(after_dot) => take_number(after_dot)?,
        // `24.1O.3` is a slip of the finger, and not 24.1 with a tail.
        None if rest.starts_with(char::is_alphabetic) && rest.contains('.') => return None,
        None => (0, rest),
    };
    let fits_a_tail = |byte: u8| byte.is_ascii_alphanumeric() || b"-+._~".contains(&byte);
    let is_tail = tail.len() <= MAX_TAIL_BYTES && tail != "." && tail.bytes().all(fits_a_tail);
    is_tail.then(|| Version {
        tail: (!tail.is_empty()).then(|| tail.into()),
        ..Version::new(series.major, series.minor, patch)
    })
}

/// Whether a number stands where the patch would, as in `3.7-IV2`, `23.2-14` and
/// `23.2-upgrading-to-24.1-step-002`, and is not that of a pre-release or a commit.
fn is_a_level(text: &str) -> bool {
    const PRE_RELEASES: [&str; 10] = [
        "a", "alpha", "b", "beta", "dev", "m", "pre", "preview", "rc", "snapshot",
    ];
    let tail = take_series(text).and_then(|(_, rest)| rest.strip_prefix(['-', '_']));
    tail.is_some_and(|tail| {
        let word = tail
            .split(|it: char| !it.is_ascii_alphabetic())
            .next()
            .unwrap_or_default();
        let commit = tail.rsplit_once("-g").map(|it| it.1);
        tail.ends_with(|it: char| it.is_ascii_digit())
            && !PRE_RELEASES.iter().any(|it| it.eq_ignore_ascii_case(word))
            && !commit.is_some_and(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))
    })
}

/// Whether letters that look like digits stand in the patch, as in `3.5.l6` and `3.5.1O`. OpenSSL's
/// `1.1.1l` has a real tail.
fn has_a_slip(text: &str) -> bool {
    let rest = take_series(text).map_or("", |it| it.1);
    let patch = rest.strip_prefix('.').unwrap_or(rest);
    let patch = patch.split(['.', '-', '+', '~', '_']).next().unwrap_or("");
    let letters = patch.trim_start_matches(|it: char| it.is_ascii_digit());
    let is_a_letter_release = letters.len() < patch.len() && matches!(letters, "l" | "o");
    let fits = |it: char| it.is_ascii_digit() || "lIOo".contains(it);
    !letters.is_empty() && letters.chars().all(fits) && !is_a_letter_release
}

impl FromStr for Version {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const EXPECTED: &str = "a version: write major.minor.patch, such as 24.7.1, \
            with a tail of at most 64 characters";
        const NOT_A_LEVEL: &str = "a version that can be put in order: only major, minor and patch \
            are compared, so its levels would all be one version. Give each level a minor number of \
            its own, such as 1.19 and 1.20; or if the tail is only a label, write the patch before it";
        const NOT_A_SLIP: &str = "a version: write 1 in place of l or I, and 0 in place of O";
        if is_a_level(text) {
            return Err(ParseError::new(text, NOT_A_LEVEL));
        }
        if has_a_slip(text) {
            return Err(ParseError::new(text, NOT_A_SLIP));
        }
        parse_version(text).ok_or_else(|| ParseError::new(text, EXPECTED))
    }
}

impl FromStr for Series {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match take_series(text) {
            Some((series, "")) => Ok(series),
            _ => Err(ParseError::new(
                text,
                "a series: write major.minor, such as 25.5",
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tail = self.tail.as_deref().unwrap_or_default();
        let [major, minor, patch] = self.number;
        formatter.pad(&format!("{major}.{minor}.{patch}{tail}"))
    }
}

impl fmt::Display for Series {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{}.{}", self.major, self.minor))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.number() == other.number()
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
        self.number().cmp(&other.number())
    }
}

impl Hash for Version {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.number().hash(hasher);
    }
}

macro_rules! stored_as_text {
    ($($name:ident by $read:expr),+) => {$(
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = ParseError;

            fn try_from(text: String) -> Result<Self, ParseError> {
                $read(&text)
            }
        }
    )+};
}
stored_as_text!(Version by read_stored, Series by Series::from_str);

/// What an earlier release accepted and stored must still be read.
fn read_stored(text: &str) -> Result<Version, ParseError> {
    parse_version(text).map_or_else(|| text.parse(), Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_refused_unless_it_was_stored() {
        for text in ["3.5.l6", "3.5.1O"] {
            assert!(text.parse::<Version>().is_err());
            assert!(Version::try_from(text.to_owned()).is_ok());
        }
        assert!("1.1.1l".parse::<Version>().is_ok());
    }
}
