//! A status, for people.

use comfy_table::Table;
use comfy_table::presets::NOTHING;

use crate::core::version::Version;
use crate::core::window::any_of;
use crate::raft::{MemberStatus, MigrationStatus, Status};

const HEADER: [&str; 11] = [
    "NAME",
    "ADDRESS",
    "VERSION",
    "FLAG",
    "REACHABLE",
    "LEADER",
    "LEARNER",
    "TERM",
    "LOG",
    "APPLIED",
    "DB SIZE",
];

pub(super) fn render(status: &Status) -> String {
    let mut text = String::new();
    if !status.quorum {
        let member = &status.reported_by;
        text += &format!(
            "No quorum has confirmed this. It is what {member} last knew, and may be out of date.\n\n"
        );
    }
    let Some(version) = &status.cluster_version else {
        return text + "Cluster version  not known yet\n";
    };
    let mut window = any_of(&status.window);
    if !status.flagged_window.is_empty() {
        window += &format!(
            ", or {} with --next-cluster-version-compatible",
            any_of(&status.flagged_window)
        );
    }
    let pin = status
        .pin
        .as_ref()
        .map_or("none".to_owned(), ToString::to_string);
    text +=
        &format!("Cluster version  {version}\nWindow           {window}\nPin              {pin}\n");
    if status.floor.is_some() || status.migration.is_some() {
        let floor = status.floor.map_or("none".to_owned(), |it| it.to_string());
        let migration = status
            .migration
            .as_ref()
            .map_or("none pending".to_owned(), progress);
        text += &format!("Floor            {floor}\nMigration        {migration}\n");
    }
    text += &format!("Held back by     {}\n\n", holders(status));
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(HEADER);
    table.add_rows(status.members.iter().map(row));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let warnings = status
        .certificate_warnings
        .iter()
        .map(|it| format!("\n{it}\n"));
    text + &table.trim_fmt() + "\n" + &String::from_iter(warnings)
}

fn progress(migration: &MigrationStatus) -> String {
    let MigrationStatus {
        series,
        runner,
        done,
        total,
        error,
        waits_for,
    } = migration;
    let mut text = match runner {
        Some(runner) => format!("to {series}, on {runner}"),
        None if !waits_for.is_empty() => {
            format!(
                "to {series}, waiting for {} to run with --migration {series}",
                waits_for.join(", ")
            )
        }
        None => format!("to {series}, waiting for a member that runs with --migration {series}"),
    };
    if *total > 0 {
        text += &format!(", {done} of {total} done");
    }
    text + &error
        .as_ref()
        .map(|it| format!(", retried after: {it:?}"))
        .unwrap_or_default()
}

fn holders(status: &Status) -> String {
    let members = status.held_by.iter().filter_map(|name| status.member(name));
    let describe = |member: &MemberStatus| {
        let absence = if member.reachable {
            ""
        } else {
            ", unreachable"
        };
        format!("{} ({}{absence})", member.name, member.version)
    };
    let mut holders: Vec<String> = members.map(describe).collect();
    let is_at_pin = status.pin.is_some() && status.pin == status.cluster_version;
    let is_past_pin = |member: &MemberStatus| Some(&member.version) > status.pin.as_ref();
    if is_at_pin && status.members.iter().any(is_past_pin) {
        holders.push("the pin".to_owned());
    }
    let own_series = status.cluster_version.as_ref().map(Version::series);
    if let Some(migration) = status
        .migration
        .as_ref()
        .filter(|it| it.waits_for.is_empty())
        && status
            .members
            .iter()
            .any(|it| Some(it.version.series()) > own_series)
    {
        holders.push(format!("the migration to {}", migration.series));
    }
    if holders.is_empty() {
        return "nobody".to_owned();
    }
    holders.join(", ")
}

fn row(member: &MemberStatus) -> [String; HEADER.len()] {
    let yes_or_no = |it: bool| if it { "yes" } else { "no" }.to_owned();
    let or_dash = |it: Option<String>| it.unwrap_or_else(|| "-".to_owned());
    let number = |it: Option<u64>| or_dash(it.map(|number| number.to_string()));
    let reachable = match member {
        MemberStatus {
            reachable: true,
            serving: false,
            ..
        } => "not serving".to_owned(),
        _ => yes_or_no(member.reachable),
    };
    [
        member.name.clone(),
        or_dash(member.address.clone()),
        member.version.to_string(),
        yes_or_no(member.flagged),
        reachable,
        yes_or_no(member.leader),
        yes_or_no(member.learner),
        number(member.term),
        number(member.log_index),
        number(member.applied_index),
        or_dash(member.database_size.map(size)),
    ]
}

fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|(unit, _)| bytes as f64 >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}
