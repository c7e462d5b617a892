#!/usr/bin/env python3
"""Turns etcd's own logs into a history for `skewgate audit`.

Give one file for each member, named after it. Both of etcd's log formats are read.
The older one has no time zone, so set TZ to that of the members.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d{1,6})?\d*(Z|[+-]\d\d:?\d\d)?")

# What a line may say, in the words of 3.2 to 3.4 and then in the JSON of 3.4 and later.
PHRASES = {
    "started": [r"etcd Version: (\S+)", r'"starting an etcd server","etcd-version":"(.+?)"'],
    "new": [r": starting member (\w+)", r'"starting local member".*?"local-member-id":"(\w+)"'],
    "known": [
        r": restarting member (\w+)",
        r'"restarting local member".*?"local-member-id":"(\w+)"',
    ],
    "serving": [r"ready to serve client requests"],
    "refused": [
        r"cluster cannot be downgraded",
        r"invalid downgrade",
        r"incompatible with current running cluster",
    ],
    "stopped": [r"received \w+ signal, shutting down", r"received signal; shutting down"],
    "removed": [
        r"removed member (\w+) from cluster",
        r'"removed member".*?"removed-remote-peer-id":"(\w+)"',
    ],
    "founded": [
        r"set the initial cluster version to ([\d.]+)",
        r'"set initial cluster version".*?"cluster-version":"([\d.]+)"',
    ],
    "moved": [
        r"updated the cluster version from ([\d.]+) to ([\d.]+)",
        r'"updated cluster version".*?"from":"([\d.]+)","to":"([\d.]+)"',
    ],
}
PATTERNS = [(kind, re.compile(phrase)) for kind, phrases in PHRASES.items() for phrase in phrases]

# etcd's cluster version until the leader has heard from every member.
UNDECIDED = "3.0"

Event = dict[str, object]


@dataclass
class Line:
    time: datetime
    member: str
    kind: str
    values: tuple[str, ...]


def series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def time_in(text: str) -> datetime | None:
    # A journal puts its own time, in whole seconds, before etcd's.
    stamp = max(TIME.finditer(text), key=lambda it: bool(it[3]), default=None)
    if not stamp:
        return None
    form = "%Y-%m-%d %H:%M:%S.%f" + ("%z" if stamp[4] else "")
    written = f"{stamp[1]} {stamp[2]}{stamp[3] or '.0'}{stamp[4] or ''}"
    return datetime.strptime(written, form).astimezone()


def read(path: Path) -> list[Line]:
    lines: list[Line] = []
    with path.open(encoding="utf-8", errors="replace") as log:
        for number, text in enumerate(log, 1):
            for kind, pattern in PATTERNS:
                if not (found := pattern.search(text)):
                    continue
                if not (time := time_in(text)):
                    sys.exit(
                        f"error: line {number} of {path} has no date and time. Give the log as etcd wrote it."
                    )
                # A clock that is set back must not put one member's lines out of order.
                time = max(time, lines[-1].time) if lines else time
                lines.append(Line(time, path.stem, kind, found.groups()))
    if not lines:
        sys.exit(
            f"error: {path} has none of etcd's lines. Give its log at the level `info`, and not compressed."
        )
    return lines


def without_starts_that_failed(lines: list[Line]) -> list[Line]:
    """A process that dies of the cluster version before it serves is one refusal."""
    start = None
    for line in lines:
        if line.kind == "started":
            start = line
        elif line.kind == "refused" and start:
            start.kind, line.kind, start = "refused", "", None
        elif line.kind == "refused":
            line.kind = "stopped"
        elif line.kind == "serving":
            start = None
    return lines


def begins_with_first_start(lines: list[Line]) -> bool:
    signs = (it.kind for it in lines if it.kind in ("new", "known", "serving", "stopped", "moved"))
    return next(signs, "new") == "new"


@dataclass
class Cluster:
    flagged: list[str]
    version: str | None = None
    binaries: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    serving: set[str] = field(default_factory=set)
    down: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    moves: set[tuple[str, ...]] = field(default_factory=set)

    def binary(self, member: str) -> Event:
        version = self.binaries[member]
        return {"version": version, "flagged": series(version) in self.flagged}

    def begin(self, version: str) -> Event:
        self.version = series(version)
        return {
            "event": "begin",
            "version": version,
            "members": {it: self.binary(it) for it in self.binaries},
        }

    def events(self, line: Line) -> Iterator[Event]:
        member, kind = line.member, line.kind
        if kind in ("started", "refused"):
            self.binaries[member] = line.values[0]
            self.serving.discard(member)
            self.down.discard(member)
        if kind in ("new", "known"):
            self.names[line.values[0]] = member
        elif self.version is None:
            if kind in ("founded", "moved") and series(line.values[-1]) != UNDECIDED:
                yield self.begin(line.values[-1])
            self.serving |= {member} if kind == "serving" else set()
        elif kind == "moved":
            # Each start replays the log, and so tells of old moves again before it serves.
            is_news = member in self.serving or line.values not in self.moves
            self.moves.add(line.values)
            if is_news and series(line.values[0]) == self.version:
                self.version = series(line.values[1])
                yield {"event": "cluster-version", "version": line.values[1]}
        elif kind == "removed" and (removed := line.values[0]) not in self.removed:
            self.removed.add(removed)
            if (name := self.names.get(removed, removed)) in self.binaries:
                yield {"event": "expelled", "member": name}
            elif member in self.serving:
                sys.exit(f"error: no log says who {removed} is. Give its log, as {removed}.log.")
        elif kind == "stopped" and member not in self.down:
            self.down.add(member)
            yield {"event": kind, "member": member}
        elif kind in ("started", "serving", "refused") and member not in self.serving | self.down:
            self.serving |= {member} if kind == "serving" else set()
            yield {"event": kind, "member": member, **self.binary(member)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path, metavar="MEMBER.log")
    parser.add_argument(
        "--begin",
        metavar="VERSION",
        help="what all members ran, if the logs begin after the founding",
    )
    parser.add_argument(
        "--flagged", metavar="SERIES", action="append", default=[], help="it runs with the flag"
    )
    arguments = parser.parse_args()
    try:
        logs = {path.stem: without_starts_that_failed(read(path)) for path in arguments.logs}
    except OSError as error:
        sys.exit(f"error: {error}")
    if len(logs) < len(arguments.logs):
        sys.exit("error: two logs have the same name. Name each after its member.")

    cluster = Cluster(arguments.flagged)
    older = [name for name, log in logs.items() if not begins_with_first_start(log)]
    if older and not arguments.begin:
        sys.exit(
            f"error: the log of {older[0]} begins after its first start. Say what it ran, with --begin VERSION."
        )
    if older:
        cluster.binaries, cluster.serving = dict.fromkeys(older, arguments.begin), set(older)
        print(json.dumps(cluster.begin(arguments.begin)))
    for line in sorted((line for log in logs.values() for line in log), key=lambda it: it.time):
        for event in cluster.events(line):
            print(json.dumps({**event, "time": line.time.isoformat()}))


if __name__ == "__main__":
    main()
