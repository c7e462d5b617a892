//! A spec as a TLA+ module, and the configuration under which TLC checks it.
//!
//! Only the constants are generated. `protocol.tla` is a second reading of `docs/protocol.md`, and
//! shares nothing with the model, so that each can be held to the other.

mod constants;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::base::error::InputError;
use crate::base::property::{Property, Verdict};
use crate::base::text::shortened;
use crate::protocol::Protocol;
use crate::spec::{Role, Spec};

const PROTOCOL: &str = include_str!("protocol.tla");

pub(crate) struct Export {
    /// Of the module, and so of both files.
    pub(crate) name: String,
    pub(crate) module: String,
    pub(crate) config: String,
}

impl Export {
    /// `source` is a profile's name or a file's path.
    pub(crate) fn new(source: &str, spec: &Spec) -> Result<Self, InputError> {
        let file = Path::new(source)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let name = module_name(file.strip_suffix(".toml").unwrap_or(&file));
        let module = format!(
            "---- MODULE {name} ----\n\
             \\* The version gate protocol, as Skewgate exported it from {}.\n\
             \\* {name}.cfg says how many members there are, and which properties to check.\n\
             EXTENDS FiniteSets, Naturals, TLC\n\n\
             CONSTANTS\n    \
                 Members,   \\* every slot, spares included\n    \
                 Workers,   \\* those that have no vote\n    \
                 Founders,  \\* those that run at the start\n    \
                 None\n\n\
             {}\n{PROTOCOL}",
            constants::string(&shortened(&file)),
            constants::definitions(spec)?,
        );
        Ok(Self {
            name,
            module,
            config: config(spec, spec.properties()),
        })
    }
}

/// An identifier that is no keyword, and does not hide a standard module where files' names have no case.
fn module_name(stem: &str) -> String {
    const MOST_LETTERS: usize = 64;
    let letter = |it: char| if it.is_ascii_alphanumeric() { it } else { '_' };
    let name = String::from_iter(stem.chars().take(MOST_LETTERS).map(letter));
    let is_standard =
        ["finitesets", "naturals", "sequences", "tlc"].contains(&&*name.to_lowercase());
    match name.starts_with(|it: char| it.is_ascii_lowercase()) && !is_standard {
        true => name,
        false => format!("spec_{name}"),
    }
}

/// `bump-guard` as `BumpGuard`.
fn identifier(name: &str) -> String {
    name.split(['-', '.'])
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect()
}

fn config(spec: &Spec, properties: impl IntoIterator<Item = Property>) -> String {
    let initial = Protocol::new(spec).initial_state();
    let members = initial.member_list();
    let workers = members
        .iter()
        .filter(|&&it| initial.role(it) == Role::Worker);
    let mut lines = vec![
        "SPECIFICATION Spec\n\nCONSTANTS".to_owned(),
        format!("    Members = {}", constants::set(members)),
        format!("    Workers = {}", constants::set(workers)),
        format!(
            "    Founders = {}",
            constants::set(initial.retained().map(|it| it.0))
        ),
        "    None = None\n".to_owned(),
    ];
    let named = members.iter().zip(&spec.names);
    lines.extend(
        named.map(|(member, name)| format!("\\* {member} is {}.", constants::string(name))),
    );
    for property in properties {
        let is_of_steps = property.is_liveness() || property == Property::NoUnaskedDowngrade;
        let remark = match spec.expected(property) {
            _ if spec.ignores(property) => "  \\* The spec ignores this one.",
            Verdict::Violated => "  \\* The spec expects this one to be violated.",
            _ => "",
        };
        let keyword = if is_of_steps { "PROPERTY" } else { "INVARIANT" };
        lines.push(format!("{keyword} {}{remark}", identifier(property.name())));
    }
    lines.push("\n\\* This is much faster, but sound only without the liveness properties, which are the last three.".to_owned());
    lines.push("\\* SYMMETRY AnyNames\n".to_owned());
    lines.join("\n")
}
