//! One line of etcd's log, out of whatever wraps it.

use chrono::{DateTime, FixedOffset, NaiveDateTime};

use crate::base::error::InputError;
use crate::history::fields::{Fields, instant, spelling, string};

/// What a line tells of a member or its cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Said {
    Started {
        version: String,
        directory: String,
    },
    /// It opened its data, which is new or was there before.
    Opened {
        is_new: bool,
    },
    /// It was told to make a cluster of itself alone.
    Forced,
    /// It has caught up with the log. Each process says this once.
    Published,
    Ready,
    Refused,
    Stopped,
    Added(String),
    Removed(String),
    /// It is in touch with the member that has this id.
    Met(String),
    /// The cluster version, as it is first set or as a start loads it.
    Version(String),
    Moved {
        from: String,
        to: String,
    },
    DowngradeEnabled(String),
    DowngradeDone,
}

#[derive(Default)]
pub(super) struct Entry {
    pub(super) said: Vec<Said>,
    pub(super) member_id: Option<String>,
    pub(super) cluster_id: Option<String>,
    /// As etcd itself wrote it, if that has a zone.
    pub(super) own_time: Option<DateTime<FixedOffset>>,
    /// The older logger writes local time, with no zone.
    pub(super) local_time: Option<NaiveDateTime>,
    /// As Docker, the kubelet or the journal wrote it.
    pub(super) outer_time: Option<DateTime<FixedOffset>>,
}

impl Fields<'_> {
    fn all(&self, key: &str) -> impl Iterator<Item = String> {
        (self.0.iter().filter(move |it| it.0 == key)).map(|it| spelling(it.1))
    }

    fn first(&self, key: &str) -> Option<String> {
        self.all(key).next()
    }
}

fn object(text: &str) -> Option<Fields<'_>> {
    Fields::parse(text.trim().as_bytes()).ok()
}

/// The first word that is a time with a zone.
fn time_in(text: &str) -> Option<DateTime<FixedOffset>> {
    (text.split_whitespace().filter(|it| it.contains(':'))).find_map(instant)
}

impl Entry {
    /// `None` if etcd did not write it.
    pub(super) fn parse(line: &str) -> Result<Option<Self>, InputError> {
        // Docker's files, and the journal's JSON.
        if let Some(outer) = object(line) {
            for (key, time) in [("log", "time"), ("MESSAGE", "__REALTIME_TIMESTAMP")] {
                if let Some(inner) = outer
                    .0
                    .iter()
                    .find(|it| it.0 == key)
                    .and_then(|it| string(it.1))
                {
                    // The journal gets no prefix from the older logger.
                    let is_bare = key == "MESSAGE";
                    let entry = Self::unwrapped(&inner, is_bare)?;
                    let outer_time = outer.first(time).and_then(|it| instant(&it));
                    return Ok(entry.map(|it| Self { outer_time, ..it }));
                }
            }
        }
        Self::unwrapped(line, false)
    }

    /// Finds where etcd's own text begins. What comes before may hold a time.
    fn unwrapped(line: &str, is_bare: bool) -> Result<Option<Self>, InputError> {
        const LOCAL_TIME: &str = "2027-01-01 03:04:12.986882 I";
        let older = line.split_once(" | ").and_then(|(head, text)| {
            let (before, stamp) =
                head.split_at_checked(head.len().checked_sub(LOCAL_TIME.len())?)?;
            let (time, _) = NaiveDateTime::parse_and_remainder(stamp, "%F %T%.f").ok()?;
            Some((before, time, text))
        });
        let json = line.find("{\"").map(|at| line.split_at(at));
        let zap = json.and_then(|(before, json)| Some((before, object(json)?)));
        if json.is_some_and(|it| it.1.starts_with("{\"level\":")) && zap.is_none() {
            return Err(InputError::new(
                "this line of etcd's is cut short",
                "give the log whole. With journalctl, add --all and --no-pager",
            ));
        }
        let columns = Vec::from_iter(line.splitn(5, '\t'));
        let (before, entry) = if let Some((before, time, text)) = older {
            let local_time = Some(time);
            (
                before,
                Self {
                    local_time,
                    ..Self::in_words(text)
                },
            )
        } else if let Some((before, fields)) = &zap
            && let Some(message) = fields
                .first("msg")
                .filter(|_| fields.first("level").is_some())
        {
            let own_time = fields.first("ts").and_then(|it| instant(&it));
            (
                *before,
                Self {
                    own_time,
                    ..Self::in_fields(&message, fields)
                },
            )
        } else if let [head, _level, _caller, message, ..] = columns[..]
            && let Some(time) = head.rsplit(' ').next().and_then(time_in)
        {
            let fields = columns.get(4).and_then(|it| object(it));
            let entry = Self::in_fields(message, &fields.unwrap_or(Fields(Vec::new())));
            (
                "",
                Self {
                    own_time: Some(time),
                    ..entry
                },
            )
        } else if let Some((before, text)) =
            line.split_once("]: ").filter(|it| it.0.contains("etcd"))
        {
            (before, Self::in_words(text))
        } else if is_bare {
            ("", Self::in_words(line))
        } else {
            return Ok(None);
        };
        let outer_time = time_in(before);
        Ok(Some(Self {
            outer_time,
            ..entry
        }))
    }

    /// A message of zap's, which 3.4 may use and later releases do.
    fn in_fields(message: &str, fields: &Fields) -> Self {
        let field = |key| fields.first(key).unwrap_or_default();
        let said = match message {
            "starting an etcd server" => Some(Said::Started {
                version: field("etcd-version"),
                directory: field("data-dir"),
            }),
            "starting local member" => Some(Said::Opened { is_new: true }),
            "restarting local member" | "forcing restart member" => {
                Some(Said::Opened { is_new: false })
            }
            "published local member to cluster through raft" => Some(Said::Published),
            "ready to serve client requests" => Some(Said::Ready),
            "received signal; shutting down" => Some(Said::Stopped),
            "added member" => Some(Said::Added(field("added-peer-id"))),
            "removed member" => Some(Said::Removed(field("removed-remote-peer-id"))),
            "peer became active" => Some(Said::Met(field("peer-id"))),
            "set initial cluster version" | "set cluster version from store" => {
                Some(Said::Version(field("cluster-version")))
            }
            // 3.4 has the key `from` twice.
            "updated cluster version" => Some(Said::Moved {
                from: field("from"),
                to: (fields.first("to").or(fields.all("from").nth(1))).unwrap_or_default(),
            }),
            "The server is ready to downgrade" => {
                Some(Said::DowngradeEnabled(field("target-version")))
            }
            "the cluster has been downgraded" => Some(Said::DowngradeDone),
            _ => ending(message).or_else(|| ending(&field("error"))),
        };
        let is_forced = field("force-new-cluster") == "true";
        Self {
            said: Vec::from_iter(said.into_iter().chain(is_forced.then_some(Said::Forced))),
            member_id: fields.first("local-member-id"),
            cluster_id: fields.first("cluster-id"),
            ..Self::default()
        }
    }

    /// A message of the older logger's, with or without its package before it.
    fn in_words(text: &str) -> Self {
        let package = text.split_once(": ").filter(|it| !it.0.contains(' '));
        let text = package.map_or(text, |it| it.1).trim();
        let words = Vec::from_iter(text.split(' '));
        let mut entry = Self::default();
        let mut open = |member: &str, cluster: &str, is_new| {
            (entry.member_id, entry.cluster_id) = (Some(member.into()), Some(cluster.into()));
            Said::Opened { is_new }
        };
        entry.said = match words[..] {
            ["etcd", "Version:", version] => vec![Said::Started {
                version: version.into(),
                directory: String::new(),
            }],
            ["starting", "member", id, "in", "cluster", cluster] => vec![open(id, cluster, true)],
            ["restarting", "member", id, "in", "cluster", cluster, ..] => {
                vec![open(id, cluster, false)]
            }
            [
                "forcing",
                "restart",
                "of",
                "member",
                id,
                "in",
                "cluster",
                cluster,
                ..,
            ] => {
                vec![Said::Forced, open(id, cluster, false)]
            }
            ["published", .., "to", "cluster", _] => vec![Said::Published],
            ["ready", "to", "serve", "client", "requests"] => vec![Said::Ready],
            ["received", _, "signal,", "shutting", ..] => vec![Said::Stopped],
            ["added", "member", id, .., "to", "cluster", _] => vec![Said::Added(id.into())],
            ["removed", "member", id, "from", "cluster", _] => vec![Said::Removed(id.into())],
            ["peer", id, "became", "active"] => vec![Said::Met(id.into())],
            ["set", "the", "initial", "cluster", "version", "to", version]
            | [
                "set",
                "the",
                "cluster",
                "version",
                "to",
                version,
                "from",
                "store",
            ] => {
                vec![Said::Version(version.into())]
            }
            [
                "updated",
                "the",
                "cluster",
                "version",
                "from",
                from,
                "to",
                to,
            ] => {
                let (from, to) = (from.into(), to.into());
                vec![Said::Moved { from, to }]
            }
            _ => Vec::from_iter(ending(text)),
        };
        entry
    }
}

/// The errors that end a process.
fn ending(error: &str) -> Option<Said> {
    let refusals = [
        "cluster cannot be downgraded",
        "invalid downgrade",
        "incompatible with current running cluster",
    ];
    match refusals.iter().any(|it| error.starts_with(it)) {
        true => Some(Said::Refused),
        false => {
            (error.starts_with("the member has been permanently removed")).then_some(Said::Stopped)
        }
    }
}
