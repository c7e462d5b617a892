//! A definition in TLA+ for each of a spec's keys.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::identifier;
use crate::base::error::InputError;
use crate::base::version::{Series, Version};
use crate::spec::value::{ALWAYS, Value};
use crate::spec::{KEYS, Key, Spec, Topic};

/// TLC's integers have 32 bits.
const HIGHEST: u64 = i32::MAX as u64;

impl Key {
    /// The configuration has the members, and `numbering` only decides what the series are.
    pub(super) fn has_definition(&self) -> bool {
        self.topic != Topic::Cluster && !self.is_of_rollout() && self.name != "numbering"
    }
}

/// TLC stores a string as bytes, so the rest of Unicode is spelt out, as is a backtick, which its
/// parser pairs with a quote. No two texts come out alike.
pub(super) fn string(text: &str) -> String {
    let escape = |it: char| match it {
        '"' => "\\\"".to_owned(),
        ' '..='~' if !['\\', '`'].contains(&it) => it.to_string(),
        _ => format!("\\{}", it.escape_unicode()),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

fn joined(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(separator)
}

pub(super) fn set(items: impl IntoIterator<Item: Display>) -> String {
    format!("{{{}}}", joined(items, ", "))
}

fn expression(key: &Key, spec: &Spec) -> Result<String, InputError> {
    let strings = |items: &[String]| Vec::from_iter(items.iter().map(|it| string(it)));
    Ok(match (key.value)(spec) {
        Value::Choice(word, _) if ["window", "workers.lag"].contains(&key.name) => {
            match word.parse() {
                Err(_) => "None".to_owned(),
                Ok(..HIGHEST) => word,
                Ok(_) => {
                    let name = key.in_file();
                    return Err(InputError::new(
                        format!("a {name} of {word} is more than TLC can count"),
                        format!(r#"write {name} = "any""#),
                    ));
                }
            }
        }
        Value::Count(count) => count.to_string(),
        Value::Switch(on) => on.to_string().to_uppercase(),
        Value::Choice(word, _) | Value::Release(word, _) | Value::Text(word) => string(&word),
        Value::Names(items) | Value::Lines(items) | Value::Releases(items) => {
            format!("<<{}>>", strings(&items).join(", "))
        }
        Value::Series(items) | Value::Events(Some(items), _) => set(strings(&items)),
        Value::Events(None, _) => set([string(ALWAYS)]),
        Value::Bridges(bridges) => set(bridges
            .iter()
            .map(|(from, to)| format!("[from |-> {}, to |-> {}]", string(from), string(to)))),
    })
}

/// What the releases' numbers say, since TLA+ cannot read them.
fn series(spec: &Spec) -> String {
    let ends = spec.bridges.iter().flat_map(|&(from, to)| [from, to]);
    let all = Vec::from_iter(BTreeSet::from_iter(
        spec.releases.iter().map(Version::series).chain(ends),
    ));
    let name = |it: Series| string(&spec.series_name(it));
    let owners = spec
        .releases
        .iter()
        .map(|it| format!("{} :> {}", string(&it.to_string()), name(it.series())));
    let minors = all.iter().zip(&all[1..]).filter_map(|(&from, &to)| {
        let steps = to.minors_after(from)?.min(HIGHEST);
        Some(format!(
            "[from |-> {}, to |-> {}, steps |-> {steps}]",
            name(from),
            name(to)
        ))
    });
    format!(
        "\\* The series that the spec names, oldest first, and that of each release.\n\
         Series == <<{}>>\n\
         SeriesOf ==\n    {}\n\n\
         \\* How many next minors lead from one series to the next that is named, if any do.\n\
         Minors ==\n    {{{}}}\n",
        joined(all.iter().map(|&it| name(it)), ", "),
        joined(owners, " @@\n    "),
        joined(minors, ",\n     "),
    )
}

pub(super) fn definitions(spec: &Spec) -> Result<String, InputError> {
    let mut text = String::new();
    let sections = KEYS.chunk_by(|one, other| one.section == other.section);
    for keys in sections.filter(|it| !it[0].is_of_rollout()) {
        text += &format!("\\* The keys of [{}].\n", keys[0].section);
        for key in keys.iter().filter(|it| it.has_definition()) {
            text += &format!("{} == {}\n", identifier(key.name), expression(key, spec)?);
        }
        text += "\n";
    }
    Ok(text + &series(spec))
}
