//! Reads a history's lines, and gives numbers to its names and versions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::fields::{Fields, Named};
use super::{Build, History, Kind, Line, Micros, Part, copies, order};
use crate::base::error::InputError;
use crate::base::text::quoted;
use crate::base::version::{Series, Version};
use crate::spec::{DiskUpgrade, Granularity, Role, Spec};

const MAX_LINE_MIB: u64 = 1;

/// Shows `visit` each line that is not blank, after its number. An error is put on that line.
pub(super) fn for_each_line(
    source: impl Read,
    mut visit: impl FnMut(usize, &[u8]) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let text = decoder.strip_bom(true).utf8_passthru(true).build(source);
    let (mut source, mut bytes) = (BufReader::new(text), Vec::new());
    for number in 1.. {
        bytes.clear();
        let read = (source.by_ref().take((MAX_LINE_MIB << 20) + 1)).read_until(b'\n', &mut bytes);
        let help = "give the path of a readable file";
        if read.map_err(|it| InputError::new(format!("cannot read it: {it}"), help))? == 0 {
            break;
        }
        if bytes.len() as u64 > MAX_LINE_MIB << 20 {
            let message = format!("it is longer than the limit of {MAX_LINE_MIB} MiB");
            return Err(InputError::new(message, "write one event on each line").at_line(number));
        }
        // Of logs that were joined, each may have begun with a byte order mark.
        let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        if !line.trim_ascii().is_empty() {
            visit(number, line.trim_ascii()).map_err(|it| it.at_line(number))?;
        }
    }
    Ok(())
}

impl History {
    pub(crate) fn read(
        design: &Spec,
        source: impl Read,
        clock_error: Duration,
    ) -> Result<Self, InputError> {
        let clock_error = clock_error.as_micros().min(Micros::MAX as u128 / 4) as Micros;
        let (mut drafts, mut events) = (Vec::<Draft>::new(), 0);
        for_each_line(source, |number, bytes| {
            let fields = Fields::parse(bytes)?;
            let (number, kind, time) = (number as u32, fields.kind()?, fields.time()?);
            events += 1;
            match (kind, drafts.last_mut()) {
                (Kind::Begin, _) => {
                    drafts.push(Draft::begin(design, number, &fields, clock_error)?)
                }
                (_, Some(draft)) => draft.add(design, (number, kind, time), &fields)?,
                (_, None) => {
                    let help = r#"a history has `begin` on its first line: {"event": "begin", "version": "24.7.1", "members": {"db-1": "24.7.1"}}"#;
                    return Err(InputError::new(
                        format!("the first event is `{kind}`"),
                        help,
                    ));
                }
            }
            Ok(())
        })?;
        if events == drafts.len() {
            let message = match events {
                0 => "the history is empty",
                _ => "the history has no event after `begin`",
            };
            let help = "there is nothing to audit: check what wrote it";
            return Err(InputError::new(message, help));
        }
        let parts = drafts.into_iter().map(|it| it.finish(design));
        let parts: Vec<Part> = parts.collect::<Result<_, _>>()?;
        let members = parts.iter().flat_map(|part| {
            let named = part.lines.iter().filter_map(|it| it.member);
            let members = HashSet::<_>::from_iter((0..part.founders as u32).chain(named));
            members.into_iter().map(|it| &part.names[it as usize])
        });
        Ok(Self {
            events,
            members: HashSet::<_>::from_iter(members).len(),
            parts,
            sources: Vec::new(),
        })
    }
}

/// A part that is still being read.
struct Draft {
    part: Part,
    founders: Vec<Build>,
    names: HashMap<String, u32>,
    /// Those that some line gives, by name.
    roles: HashMap<u32, Role>,
    versions: BTreeMap<Version, u32>,
}

impl Draft {
    fn begin(
        design: &Spec,
        number: u32,
        fields: &Fields,
        clock_error: Micros,
    ) -> Result<Self, InputError> {
        let version = fields.version(design)?;
        let mut draft = Self {
            part: Part {
                begin: number,
                names: Vec::new(),
                roles: Vec::new(),
                versions: Vec::new(),
                first_version: 0,
                as_logged: HashMap::new(),
                founders: 0,
                lines: Vec::new(),
                clock_error,
            },
            founders: Vec::new(),
            names: HashMap::new(),
            roles: HashMap::new(),
            versions: BTreeMap::new(),
        };
        for (name, binary, role) in fields.founders(design)? {
            let shown = quoted(&name);
            if draft.name(name) as usize != draft.founders.len() {
                let message = format!("{shown} is named twice");
                return Err(InputError::new(message, "keep one of them"));
            }
            let is_downgraded = binary.1 && binary.0.series() < version.series();
            if is_downgraded && design.disk_upgrade != DiskUpgrade::Never {
                return Err(InputError::new(
                    format!(
                        "{shown} begins below the cluster version, and no line says how its disk \
                         came to allow that"
                    ),
                    "begin the history before that member started",
                ));
            }
            draft.give_role(design, draft.founders.len() as u32, role)?;
            let build = draft.build(binary);
            draft.founders.push(build);
        }
        draft.part.founders = draft.founders.len();
        draft.part.first_version = draft.build((version, false)).version;
        Ok(draft)
    }

    fn add(
        &mut self,
        design: &Spec,
        (number, kind, time): (u32, Kind, Option<Micros>),
        fields: &Fields,
    ) -> Result<(), InputError> {
        let has_member = kind.is_of_process() || kind == Kind::Expelled;
        let member = has_member.then(|| fields.name("member")).transpose()?;
        let binary = match kind {
            Kind::Pin | Kind::ClusterVersion => Some((fields.version(design)?, false)),
            _ => kind
                .has_binary()
                .then(|| fields.binary(design))
                .transpose()?,
        };
        let by = (!kind.is_of_process()).then(|| fields.by()).transpose()?;
        let line = Line {
            number,
            kind,
            member: member.map(|it| self.name(it)),
            build: binary.map(|it| self.build(it)),
            time,
            by: by.flatten().map(|it| self.name(it)),
            after: None,
        };
        self.part.lines.push(line);
        (line.member).map_or(Ok(()), |it| {
            self.give_role(design, it, fields.role(design)?)
        })
    }

    fn give_role(
        &mut self,
        design: &Spec,
        member: u32,
        role: Option<Role>,
    ) -> Result<(), InputError> {
        let Some(role) = role else { return Ok(()) };
        let (cause, help) = match (role, self.roles.insert(member, role)) {
            (_, Some(earlier)) if earlier != role => (
                format!("an earlier line makes it a {earlier}"),
                "a member keeps its role, so give one that changes it a new name",
            ),
            (Role::Voter, _) if !design.has(role) => (
                "this design has no voters".to_owned(),
                "leave out its lines, or give the design voters with --set members=1",
            ),
            (Role::Worker, _) if design.bump_prepare => (
                "`bump-prepare` cannot go with workers".to_owned(),
                "leave out its lines, or use another design",
            ),
            _ => return Ok(()),
        };
        let name = quoted(&self.part.names[member as usize]);
        Err(InputError::new(
            format!("{name} is a {role}, but {cause}"),
            help,
        ))
    }

    fn name(&mut self, name: String) -> u32 {
        *self.names.entry(name).or_insert_with_key(|name| {
            self.part.names.push(name.clone());
            self.part.names.len() as u32 - 1
        })
    }

    fn build(&mut self, (version, flagged): Named) -> Build {
        let version = *self.versions.entry(version).or_insert_with_key(|version| {
            self.part.versions.push(version.clone());
            self.part.versions.len() as u32 - 1
        });
        Build { version, flagged }
    }

    fn finish(mut self, design: &Spec) -> Result<Part, InputError> {
        if design.granularity == Granularity::Series {
            self.name_series_by_binaries();
        }
        let mut part = self.part;
        let role = |it| self.roles.get(&it).copied().unwrap_or(design.main_role());
        part.roles = (0..part.names.len() as u32).map(role).collect();
        if !part.roles[..part.founders].contains(&design.main_role()) {
            let help = "name the voters too, or if their logs are not to be had, audit with --set members=0 --set spares=0";
            return Err(
                InputError::new("`begin` names no voter", help).at_line(part.begin as usize)
            );
        }
        order::put_in_order_of_time(&mut part.lines, part.clock_error)?;
        copies::drop_late_copies(&mut part);
        let founders = (0..).zip(self.founders);
        let others = founders.filter(|(_, it)| it.flagged || it.version != part.first_version);
        let servings = Vec::from_iter(others.map(|(member, build)| Line {
            number: part.begin,
            kind: Kind::Serving,
            member: Some(member),
            build: Some(build),
            time: None,
            by: None,
            after: None,
        }));
        part.lines.splice(..0, servings);
        Ok(part)
    }

    /// A design that drops patches logs only a series, where the model keeps some binary's version.
    /// That is a founder's if one is of the series, and else the first that was started.
    fn name_series_by_binaries(&mut self) {
        let (part, mut stand_ins) = (&mut self.part, HashMap::<Series, u32>::new());
        let started = part.lines.iter().filter(|it| it.kind.has_binary());
        for build in (self.founders.iter().copied()).chain(started.filter_map(|it| it.build)) {
            (stand_ins.entry(part.version(build).series())).or_insert(build.version);
        }
        let of_cluster = part.lines.iter_mut().filter(|it| it.member.is_none());
        let versions = of_cluster.filter_map(|it| Some(&mut it.build.as_mut()?.version));
        for version in [&mut part.first_version].into_iter().chain(versions) {
            let series = part.versions[*version as usize].series();
            let logged = std::mem::replace(version, *stand_ins.entry(series).or_insert(*version));
            part.as_logged.insert(*version, logged);
        }
    }
}
