"""A version gate in memory, written from docs/protocol.md. It stands in for your system."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

Series = tuple[int, int]
# The reason for a refusal, or None.
Refusal = Optional[str]


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @staticmethod
    def parse(text: str) -> Version:
        """A tail such as -rc1 counts for nothing. A series reads as its patch 0."""
        found = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", text)
        if not found:
            raise ValueError(f"{text!r} is not a version")
        return Version(*(int(part or 0) for part in found.groups()))

    @property
    def series(self) -> Series:
        return (self.major, self.minor)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


class Binary(NamedTuple):
    version: Version
    flagged: bool


@dataclass
class Registry:
    """The replicated state. Each method that changes it is one entry of the log being applied."""

    version: Version
    bridges: set[tuple[Series, Series]]
    pin: Version | None = None
    records: dict[str, Binary] = field(default_factory=dict)
    incarnations: dict[str, int] = field(default_factory=dict)
    expelled: set[str] = field(default_factory=set)
    # They register and are counted like any other member, and have no vote.
    workers: set[str] = field(default_factory=set)

    def follows(self, later: Series, earlier: Series) -> bool:
        return later == (earlier[0], earlier[1] + 1) or (earlier, later) in self.bridges

    def fits(self, binary: Binary, version: Version) -> bool:
        own, cluster = binary.version.series, version.series
        if own < cluster:
            return binary.flagged and self.follows(cluster, own)
        return own == cluster or self.follows(own, cluster)

    def register(self, name: str, incarnation: int, binary: Binary) -> Refusal:
        if name in self.expelled:
            return "expelled"
        if incarnation < self.incarnations.get(name, 0):
            return "superseded"
        if not self.fits(binary, self.version):
            return "too-old" if binary.version < self.version else "too-new"
        records = {**self.records, name: binary}
        series = sorted({it.version.series for it in records.values()})
        if len(series) > 2 or (len(series) == 2 and not self.follows(series[1], series[0])):
            return "skew"
        self.records, self.incarnations[name] = records, incarnation
        return None

    def target(self) -> Version | None:
        """The lowest record, down members' included, capped by the pin."""
        wanted = min((it.version for it in self.records.values()), default=self.version)
        wanted = min(wanted, self.pin or wanted)
        everyone_fits = all(self.fits(it, wanted) for it in self.records.values())
        return wanted if wanted != self.version and everyone_fits else None

    def advance(self) -> None:
        self.version = self.target() or self.version

    def expel(self, name: str) -> Refusal:
        peers = [it for it in self.records if (it in self.workers) == (name in self.workers)]
        if len(peers) == 1:
            return "last-member"
        del self.records[name]
        self.expelled.add(name)
        return None

    def set_pin(self, version: Version) -> Refusal:
        if version != self.version and not self.follows(self.version.series, version.series):
            return "pin-out-of-range"
        self.pin = version
        return None


@dataclass
class Process:
    binary: Binary
    incarnation: int
    is_serving: bool = False
    proposal: int | None = None


class Cluster:
    """Processes and a governor, over a log that applies a proposal only when it is told to."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.processes: dict[str, Process] = {}
        self.starts: dict[str, int] = {}
        self.held: dict[int, Callable[[], Refusal]] = {}
        self.proposals_made = 0
        self.plan: int | None = None

    def start(self, name: str, binary: Binary) -> None:
        self.starts[name] = self.starts.get(name, 0) + 1
        self.processes[name] = Process(binary, self.starts[name])

    def stop(self, name: str) -> None:
        self.processes.pop(name, None)

    def change_leader(self) -> None:
        self.plan = None

    def commit(self, proposal: int) -> Refusal:
        refusal = self.held.pop(proposal)()
        for name, process in list(self.processes.items()):
            if process.proposal == proposal:
                process.is_serving = refusal is None
                if refusal:
                    self.stop(name)
        return refusal

    def lose(self, proposal: int) -> None:
        del self.held[proposal]

    def run_until_idle(self) -> None:
        """Whoever wants something, and has no proposal outstanding, makes one."""
        for name, process in self.processes.items():
            if not process.is_serving and process.proposal not in self.held:
                process.proposal = self.propose(self.registration(name, process))
        if self.plan not in self.held:
            self.plan = self.propose(self.registry.advance) if self.registry.target() else None

    def registration(self, name: str, process: Process) -> Callable[[], Refusal]:
        return lambda: self.registry.register(name, process.incarnation, process.binary)

    def propose(self, entry: Callable[[], Refusal]) -> int:
        self.proposals_made += 1
        self.held[self.proposals_made] = entry
        return self.proposals_made
