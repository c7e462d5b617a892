//! Versions and series, as people write them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::error::InputError;
use super::text::{is_not_text, quoted};

const MAX_TAIL_BYTES: usize = 64;
const MAX_NAME_CHARACTERS: usize = 64;

/// The help for releases that major.minor.patch cannot tell apart or put in order.
pub(crate) const OR_LISTED: &str =
    "for levels or names, set numbering = \"listed\" under [cluster], and list them oldest first";

/// major.minor.patch. A tail such as `-rc1` is kept for display and ignored in comparisons.
///
/// Under `numbering = "listed"` a release is a [name](Self::name) instead. Those come only from a
/// spec, since their order does.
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
    number: [u64; 3],
    spelling: Option<Arc<Spelling>>,
}

#[derive(Debug)]
enum Spelling {
    Tail(String),
    Name(String),
}

/// major.minor, or a listed release. Only its spec can name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Series {
    major: u64,
    minor: u64,
}

impl Version {
    /// The release called `name`, at `place` in a list. It is a series of its own, and the next
    /// minor of the one before it.
    pub(crate) fn listed(place: usize, name: &str) -> Result<Self, InputError> {
        let name = name.trim();
        let is_short = (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count());
        if !is_short || name.contains(is_not_text) {
            return Err(InputError::new(
                format!("{} cannot name a release", quoted(name)),
                format!("use from 1 to {MAX_NAME_CHARACTERS} visible characters, on one line"),
            ));
        }
        Ok(Self {
            number: [0, place as u64, 0],
            spelling: Some(Arc::new(Spelling::Name(name.to_owned()))),
        })
    }

    /// Major, minor and patch. For a listed release they are 0, its place in the list, and 0.
    #[inline]
    pub fn number(&self) -> [u64; 3] {
        self.number
    }

    /// What it is called, if it is a listed release.
    #[inline]
    pub fn name(&self) -> Option<&str> {
        match self.spelling.as_deref()? {
            Spelling::Name(name) => Some(name),
            Spelling::Tail(_) => None,
        }
    }

    pub(crate) fn series(&self) -> Series {
        Series {
            major: self.number[0],
            minor: self.number[1],
        }
    }
}

impl Series {
    pub(crate) fn next_minor(self) -> Option<Self> {
        let minor = self.minor.checked_add(1)?;
        Some(Self { minor, ..self })
    }

    /// How many next minors lead from `earlier` to this, if any do.
    pub(crate) fn minors_after(self, earlier: Self) -> Option<u64> {
        (self.minor.checked_sub(earlier.minor)).filter(|_| self.major == earlier.major)
    }

    /// "24.7"
    pub(crate) fn dotted(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }
}

impl FromStr for Version {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let invalid = || {
            InputError::new(
                format!("{} is not a version", quoted(text)),
                format!(
                    "write major.minor.patch, such as \"24.7.1\" or \"3.6.0-rc1\"; {OR_LISTED}"
                ),
            )
        };
        let bare = text.trim();
        let bare = bare.strip_prefix(['v', 'V']).unwrap_or(bare);
        let (major, rest) = take_number(bare, "").ok_or_else(invalid)?;
        let (minor, rest) = take_number(rest, ".").ok_or_else(invalid)?;
        let (patch, tail) = match take_number(rest, ".") {
            Some(with_patch) => with_patch,
            None if may_follow_a_minor(rest) => (0, rest),
            None => return Err(invalid()),
        };
        let number = [major, minor, patch];
        let is_tail = |c: char| c.is_ascii_alphanumeric() || "-+._~".contains(c);
        if !tail.chars().all(is_tail) || tail == "." {
            return Err(invalid());
        }
        if is_a_mistyped_number(tail, tail.len() < rest.len()) {
            return Err(InputError::new(
                format!(
                    "{} is not a version: it has a letter that looks like a digit",
                    quoted(text)
                ),
                "write 1 in place of l or I, and 0 in place of O",
            ));
        }
        if tail.len() > MAX_TAIL_BYTES {
            return Err(InputError::new(
                format!(
                    "what follows {major}.{minor}.{patch} is longer than {MAX_TAIL_BYTES} characters"
                ),
                "shorten it: only major, minor and patch are compared",
            ));
        }
        let spelling = (!tail.is_empty()).then(|| Arc::new(Spelling::Tail(tail.to_owned())));
        Ok(Self { number, spelling })
    }
}

/// Takes `separator` and then digits off the front of `text`.
fn take_number<'a>(text: &'a str, separator: &str) -> Option<(u64, &'a str)> {
    let text = text.strip_prefix(separator)?;
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// `5.1.dev` has a tail. `3.5.x` is a pattern, and `24.1O.3` a slip of the finger.
fn may_follow_a_minor(tail: &str) -> bool {
    match tail.strip_prefix('.') {
        Some(word) => word.len() > 1 && word.starts_with(char::is_alphabetic),
        None => !(tail.starts_with(char::is_alphabetic) && tail.contains('.')),
    }
}

/// As in `3.5.l6` and `3.5.1O`. OpenSSL's `1.1.1l` is a real tail.
fn is_a_mistyped_number(tail: &str, has_patch: bool) -> bool {
    let word = if has_patch {
        tail
    } else {
        tail.trim_start_matches('.')
    };
    let word = word
        .split(['.', '-', '+', '~', '_'])
        .next()
        .unwrap_or_default();
    let is_lookalike = |it: char| "lIOo".contains(it);
    word.starts_with(is_lookalike)
        && word
            .chars()
            .all(|it| is_lookalike(it) || it.is_ascii_digit())
        && !(has_patch && matches!(word, "l" | "o"))
}

impl FromStr for Series {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.parse::<Version>() {
            Ok(version) if version.spelling.is_none() && text.matches('.').count() == 1 => {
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
        self.cmp(other).is_eq()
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
        (self.number, self.name()).cmp(&(other.number, other.name()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.number;
        match self.spelling.as_deref() {
            Some(Spelling::Name(name)) => formatter.write_str(name),
            Some(Spelling::Tail(tail)) => write!(formatter, "{major}.{minor}.{patch}{tail}"),
            None => write!(formatter, "{major}.{minor}.{patch}"),
        }
    }
}
