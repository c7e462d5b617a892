"""A version gate in memory, with its Skewgate adapter and thirty bugs that can be planted in it.

python3 first.py          the sound gate: the protocol's reference design
python3 first.py NAME     the same gate with one bug
python3 first.py --list   the bugs' names
"""

import json
import re
import sys
from collections import Counter, namedtuple

BUGS = {
    # State that goes stale.
    "rollback-stays-counted": (
        "The leader's count of upgraded members does not fall when one rolls back, so a later "
        "upgrade bumps too soon. From the protocol."
    ),
    "canary-haunts-skew-check": (
        "A series stays in the skew check's census when its count falls to zero, so an aborted "
        "canary blocks a flagged older binary. From the protocol."
    ),
    "followers-miss-expels": (
        "Only the leader drops an expelled member from its cache, so a follower that takes over "
        "still counts it. After cockroachdb/cockroach#66468."
    ),
    "new-leader-awaits-reports": (
        "A new leader moves nothing until it has heard from every member, even one that is down "
        "with a record that would do. After redpanda-data/redpanda#8902."
    ),
    "new-leader-forgets-the-down": (
        "A new leader builds its table from the members that answer, and bumps past one that is "
        "down. From the protocol."
    ),
    "joiner-never-learns-pin": (
        "The snapshot sent to a joiner omits the pin, so it acts as if there were none when it "
        "comes to lead. After redpanda-data/redpanda#30510."
    ),
    "first-queued-report-wins": (
        "Reports that queue up during a pin are inserted only if absent, so the leader misses a "
        "member's second change of binary. After redpanda-data/redpanda#29824."
    ),
    # A bump that comes only when forced.
    "expelled-leader-takes-wake-up": (
        "Expelling the leader wakes the outgoing governor, and its successor takes no pass. "
        "From the protocol."
    ),
    "expel-of-down-member-is-silent": (
        "Expelling a member that is down takes a short cut that does not wake the governor. "
        "After tikv/pd#3196."
    ),
    "second-upgrade-deduplicated": (
        "An automatic bump to a series that was reached before is dropped as a duplicate, so the "
        "upgrade after a downgrade has to be forced. From the protocol."
    ),
    # Counting.
    "restart-counts-twice": (
        "Every start on the next series adds to the count of upgraded members, even that of a "
        "member already counted. From the protocol."
    ),
    "refused-joiner-awaited": (
        "The leader lists a joiner before judging it, and after a refusal goes on waiting for "
        "its version. From the protocol."
    ),
    "expelled-stays-counted": (
        "Expelling an upgraded member shrinks the cluster but not the count of upgraded members. "
        "From the protocol."
    ),
    "only-voters-counted": (
        "The governor reads the list of voters, which holds the five oldest members, and so "
        "overlooks a sixth and a seventh. From the protocol."
    ),
    "quorum-of-peers-suffices": (
        "The leader bumps once it and a quorum's worth of peers are upgraded, which is everyone "
        "only in clusters of up to four. From the protocol."
    ),
    "last-member-counts-processes": (
        "The guard against expelling the last member counts expelled members whose processes "
        "live on. From the protocol."
    ),
    # What a restart of the whole cluster loses.
    "pin-not-flushed": (
        "A pin reaches the disk only with the registry's next write, and is lost if the whole "
        "cluster restarts first. From the protocol."
    ),
    "cleared-pin-returns": (
        "Saving skips an empty pin instead of deleting the key, so a cleared pin is back after "
        "the whole cluster restarts. After cockroachdb/cockroach#68335."
    ),
    "tombstones-not-saved": (
        "The list of expelled members is only in memory, so one can come back after the whole "
        "cluster restarts. From the protocol."
    ),
    "flag-not-saved": (
        "Records are saved without their flag, which a member that stays down through a restart "
        "of the whole cluster then lacks. From the protocol."
    ),
    "bump-not-saved": (
        "The disk keeps the founding version, so after a restart of the whole cluster members "
        "are judged against that. After redpanda-data/redpanda#28718."
    ),
    # Versions as text.
    "pin-compared-as-text": (
        "The governor compares the pin with the lowest version as text, so a pin at 3.9 does not "
        "hold back 3.10. After ClickHouse/clickhouse-operator#260."
    ),
    "patch-compared-as-text": (
        "The governor parses the series but leaves the patch as text, so it takes 3.5.10 to be "
        "below 3.5.9. After ClickHouse/clickhouse-operator#260."
    ),
    # Admission.
    "serves-on-stale-version": (
        "A member that slept through a change of version checks its window against the one on "
        "its own disk, and serves briefly before it is turned away. From the protocol."
    ),
    "refused-start-stamps-data": (
        "A binary stamps the data directory before it is refused as too new, and the member's "
        "older binary then will not open it. After etcd-io/etcd#6883."
    ),
    "skew-counts-own-old-record": (
        "The skew check includes the record that the start would replace, so a lone canary "
        "cannot go straight to a flagged older binary. From the protocol."
    ),
    # Pins, flags and downgrades.
    "same-version-keeps-flag": (
        "A restart on the same version skips the write of its record, so a change of flag alone "
        "is lost. From the protocol."
    ),
    "downgrade-overlooks-the-down": (
        "Before it lowers the series the governor checks only running members, and strands one "
        "that is down on a newer binary. From the protocol."
    ),
    "finished-downgrade-clears-pin": (
        "The pin that asked for a downgrade is cleared once every member has come down to its "
        "series. From the protocol."
    ),
    "followers-ignore-downgrade": (
        "A running follower discards a cluster version of a lower series as an out-of-date "
        "message. From the protocol."
    ),
}

VOTERS = 5

planted = None


def bug(name):
    assert name in BUGS, name
    return name == planted


class Version(namedtuple("Version", "major minor patch")):
    @staticmethod
    def parse(text):
        """A tail such as -rc1 counts for nothing. A series reads as its patch 0."""
        found = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", text)
        if not found:
            raise ValueError(f"{text!r} is not a version")
        return Version(*(int(part or 0) for part in found.groups()))

    @property
    def series(self):
        return (self.major, self.minor)

    def __str__(self):
        return f"{self.major}.{self.minor}.{self.patch}"


Binary = namedtuple("Binary", "version flagged")


class Registry:
    """The replicated state. It lives in memory for as long as any process does."""

    def __init__(self, version, bridges):
        self.bridges = bridges
        self.disk = {"version": version, "records": {}, "expelled": set()}
        self.load()

    def load(self):
        self.version = self.disk["version"]
        self.pin = self.disk.get("pin")
        self.records = dict(self.disk["records"])
        self.expelled = set(self.disk["expelled"])
        self.census = Counter(it.version.series for it in self.records.values())

    def save(self):
        self.disk["records"] = {
            name: it._replace(flagged=False) if bug("flag-not-saved") else it
            for name, it in self.records.items()
        }
        if not bug("bump-not-saved"):
            self.disk["version"] = self.version
        if self.pin or not bug("cleared-pin-returns"):
            self.disk["pin"] = self.pin
        if not bug("tombstones-not-saved"):
            self.disk["expelled"] = set(self.expelled)

    def follows(self, later, earlier):
        return later == (earlier[0], earlier[1] + 1) or (earlier, later) in self.bridges

    def fits(self, binary, version):
        own, cluster = binary.version.series, version.series
        if own < cluster:
            return binary.flagged and self.follows(cluster, own)
        return own == cluster or self.follows(own, cluster)

    def judge(self, name, binary):
        """The reason to refuse this start, or None."""
        if name in self.expelled:
            return "expelled"
        if not self.fits(binary, self.version):
            return "too-old" if binary.version < self.version else "too-new"
        census = self.census.copy()
        if name in self.records and not bug("skew-counts-own-old-record"):
            own = self.records[name].version.series
            census[own] -= 1
            if not census[own]:
                del census[own]
        series = sorted({*census, binary.version.series})
        if len(series) > 2 or (len(series) == 2 and not self.follows(series[1], series[0])):
            return "skew"
        return None

    def uncount(self, record):
        series = record.version.series
        self.census[series] -= 1
        if not self.census[series] and not bug("canary-haunts-skew-check"):
            del self.census[series]

    def record(self, name, binary):
        old = self.records.get(name)
        if old:
            if bug("same-version-keeps-flag") and old.version == binary.version:
                return
            self.uncount(old)
        self.records[name] = binary
        self.census[binary.version.series] += 1
        self.save()

    def expel(self, name):
        self.uncount(self.records.pop(name))
        self.expelled.add(name)
        self.save()

    def set_version(self, version):
        if version.series != self.version.series:
            self.census = +self.census
        self.version = version
        self.save()

    def set_pin(self, pin):
        self.pin = pin
        if not (pin and bug("pin-not-flushed")):
            self.save()


class Process:
    """A serving member, with its own cache of the registry."""

    def __init__(self, registry):
        self.sees = registry.version
        self.pin = registry.pin
        self.records = dict(registry.records)


class Governor:
    """The leader's task. It starts from the leader's cache, and lasts for one term."""

    def __init__(self, cluster, leader):
        self.cluster, self.registry, self.leader = cluster, cluster.registry, leader
        cache = cluster.processes.get(leader, self.registry)
        self.table, self.pin = dict(cache.records), cache.pin
        self.queued = {}  # Reports that came during a pin.
        self.awaited = set()  # Members whose version it does not know.
        down = set(self.table) - set(cluster.processes)
        if bug("new-leader-awaits-reports"):
            self.awaited = down
        if bug("new-leader-forgets-the-down"):
            self.table = {name: it for name, it in self.table.items() if name not in down}
        self.recount()

    def members(self):
        return {**self.table, **self.queued}

    def is_upgraded(self, record):
        return record is not None and record.version.series > self.registry.version.series

    def recount(self):
        self.upgraded = sum(map(self.is_upgraded, self.members().values()))

    def on_record(self, name, record):
        self.awaited.discard(name)
        if name in self.queued and bug("first-queued-report-wins"):
            return
        was, now = self.is_upgraded(self.members().get(name)), self.is_upgraded(record)
        if now and (not was or bug("restart-counts-twice")):
            self.upgraded += 1
        if was and not now and not bug("rollback-stays-counted"):
            self.upgraded -= 1
        (self.queued if self.pin else self.table)[name] = record

    def on_expel(self, name):
        if self.is_upgraded(self.members().get(name)) and not bug("expelled-stays-counted"):
            self.upgraded -= 1
        self.table.pop(name, None)
        self.queued.pop(name, None)
        self.awaited.discard(name)

    def on_pin(self, pin):
        self.table, self.queued, self.pin = self.members(), {}, pin

    def counted(self):
        members = self.members()
        if bug("only-voters-counted"):
            return dict(list(members.items())[:VOTERS])
        needed = len(members)
        if bug("quorum-of-peers-suffices") and self.is_upgraded(members.get(self.leader)):
            quorum = len(members) // 2 + 1
            needed = min(needed, 1 + quorum)
        if self.upgraded >= needed:
            # The upgrade is complete, so only upgraded members are left to look at.
            return {name: it for name, it in members.items() if self.is_upgraded(it)} or members
        return members

    def target(self):
        """The lowest record, down members' included, capped by the pin."""
        counted, current = self.counted(), self.registry.version
        if self.awaited or not counted:
            return None
        order = (lambda it: (it.series, str(it.patch))) if bug("patch-compared-as-text") else None
        wanted = min((it.version for it in counted.values()), key=order)
        if self.pin:
            wanted = min(wanted, self.pin, key=str if bug("pin-compared-as-text") else None)
        if bug("downgrade-overlooks-the-down") and wanted.series < current.series:
            counted = {name: it for name, it in counted.items() if name in self.cluster.processes}
        everyone_fits = all(self.registry.fits(it, wanted) for it in counted.values())
        return wanted if wanted != current and everyone_fits else None


class Cluster:
    """Processes, their data directories and a leader, around one registry."""

    def __init__(self, registry):
        self.registry = registry
        self.processes = {}  # Longest running first.
        self.learnt = {}  # On each member's disk: the cluster version it last saw.
        self.stamps = {}  # On each member's disk: the series that last opened it.
        self.unadmitted = set()  # Serving, though the registry has refused them.
        self.reached = {registry.version.series}  # The history of the cluster version.
        self.is_downgrading = False
        self.governor = Governor(self, None)

    def elect(self):
        """If there is no leader, the member that has run longest leads. True on a change."""
        eligible = [name for name in self.processes if name in self.registry.records]
        leader = eligible[0] if eligible else None
        if leader == self.governor.leader:
            return False
        self.governor = Governor(self, leader)
        return True

    def take_pass(self, forced=False):
        target = self.governor.target()
        if target and (forced or not self.is_duplicate(target)):
            self.set_version(target)
        pin = self.registry.pin
        if bug("finished-downgrade-clears-pin") and self.is_downgrading:
            if all(it.version.series == pin.series for it in self.registry.records.values()):
                self.set_pin(None)

    def is_duplicate(self, target):
        rises = target.series > self.registry.version.series
        return bug("second-upgrade-deduplicated") and rises and target.series in self.reached

    def set_version(self, version):
        old = self.registry.version
        self.registry.set_version(version)
        self.reached.add(version.series)
        if version.series != old.series:
            self.governor.recount()
        for name, process in self.processes.items():
            is_lower = version.series < process.sees.series
            if is_lower and name != self.governor.leader and bug("followers-ignore-downgrade"):
                continue
            process.sees = self.learnt[name] = version

    def admit(self, name, binary):
        """Starts a process. Returns the reason why it was refused, or None."""
        registry, series = self.registry, binary.version.series
        joins = name not in registry.records and name not in registry.expelled
        refusal = registry.judge(name, binary)
        if bug("refused-start-stamps-data") and name in registry.records:
            stamp = self.stamps[name]
            if refusal == "too-new":
                self.stamps[name] = max(stamp, series)
            elif stamp > series and not registry.follows(stamp, series):
                refusal = refusal or "too-old"
        if bug("serves-on-stale-version") and refusal in ("too-old", "too-new") and not joins:
            if registry.fits(binary, self.learnt[name]):
                self.processes[name] = Process(registry)
                self.processes[name].sees = self.learnt[name]
                self.unadmitted.add(name)
                return None
        if refusal:
            if joins and bug("refused-joiner-awaited"):
                self.governor.awaited.add(name)
            return refusal
        registry.record(name, binary)
        self.learnt[name], self.stamps[name] = registry.version, series
        self.processes[name] = Process(registry)
        if joins and bug("joiner-never-learns-pin"):
            self.processes[name].pin = None
        for process in self.processes.values():
            process.records[name] = registry.records[name]
        self.governor.on_record(name, registry.records[name])
        return None

    def start(self, name, binary):
        refusal = self.admit(name, binary)
        if not refusal:
            self.elect()
            self.take_pass()
        return refusal

    def start_together(self, binaries):
        """A cold start, from nothing but what is on disk."""
        self.processes.clear()
        self.registry.load()
        self.is_downgrading = self.is_downgrading and self.registry.pin is not None
        self.governor = Governor(self, None)
        refusals = [self.admit(name, binary) for name, binary in binaries]
        self.elect()
        self.take_pass()
        return next(filter(None, refusals), None)

    def stop(self, name):
        self.processes.pop(name, None)
        if self.elect():
            self.take_pass()

    def drop_unadmitted(self):
        while self.unadmitted:
            self.stop(self.unadmitted.pop())

    def expel(self, name):
        members = set(self.registry.records)
        if bug("last-member-counts-processes"):
            members |= set(self.processes)
        if len(members) == 1:
            return "last-member"
        self.registry.expel(name)
        for other, process in self.processes.items():
            if other == self.governor.leader or not bug("followers-miss-expels"):
                process.records.pop(name, None)
        self.governor.on_expel(name)
        if self.elect() and bug("expelled-leader-takes-wake-up"):
            return None
        if name in self.processes or not bug("expel-of-down-member-is-silent"):
            self.take_pass()
        return None

    def set_pin(self, pin):
        """Sets the pin, or with None clears it."""
        current = self.registry.version
        if pin and pin != current and not self.registry.follows(current.series, pin.series):
            return "pin-out-of-range"
        self.is_downgrading = pin is not None and pin.series < current.series
        self.registry.set_pin(pin)
        for process in self.processes.values():
            process.pin = pin
        self.governor.on_pin(pin)
        self.take_pass()
        return None


def binary_of(request):
    return Binary(Version.parse(request["version"]), request["flagged"])


class Adapter:
    """Each method but the first answers the request of its name."""

    cluster = None

    def answer(self, request):
        if self.cluster and request["op"] != "observe":
            self.cluster.drop_unadmitted()
        return getattr(self, request["op"].replace("-", "_"))(request)

    def hello(self, request):
        return {
            "protocol": 1,
            "name": "gate.py",
            "level": "operations",
            "supports": ["expel", "expel-last", "pin", "flag", "restart-all", "settle"],
            "observes": ["patch", "pin", "records", "sees", "reasons"],
            "patience_ms": 20,
            "parallel": True,
        }

    def boot(self, request):
        version = Version.parse(request["version"])
        bridges = {
            (Version.parse(it["from"]).series, Version.parse(it["to"]).series)
            for it in request["bridges"]
        }
        self.cluster = Cluster(Registry(version, bridges))
        self.cluster.start_together([(it, Binary(version, False)) for it in request["members"]])
        return {}

    def start(self, request):
        return {"refused": self.cluster.start(request["member"], binary_of(request))}

    def stop(self, request):
        self.cluster.stop(request["member"])
        return {}

    def restart_all(self, request):
        binaries = [(it["member"], binary_of(it)) for it in request["members"]]
        return {"refused": self.cluster.start_together(binaries)}

    def expel(self, request):
        return {"refused": self.cluster.expel(request["member"])}

    def pin(self, request):
        return {"refused": self.cluster.set_pin(Version.parse(request["version"]))}

    def unpin(self, request):
        self.cluster.set_pin(None)
        return {}

    def settle(self, request):
        self.cluster.take_pass(forced=True)
        return {}

    def observe(self, request):
        registry = self.cluster.registry
        members = {}
        for name, (version, flagged) in registry.records.items():
            record = {"version": str(version), "flagged": flagged}
            members[name] = {"process": "down", "record": record}
        for name, process in self.cluster.processes.items():
            members.setdefault(name, {}).update(process="running", sees=str(process.sees))
        return {
            "cluster_version": str(registry.version),
            "pin": registry.pin and str(registry.pin),
            "members": members,
        }

    def shut_down(self, request):
        self.cluster = None
        return {}


def main():
    global planted
    arguments = sys.argv[1:]
    if arguments == ["--list"]:
        print("\n".join(BUGS))
        return
    if len(arguments) > 1 or (arguments and arguments[0] not in BUGS):
        sys.exit(f"usage: {sys.argv[0]} [--list | NAME]")
    planted = arguments[0] if arguments else None
    adapter = Adapter()
    for line in sys.stdin:
        print(json.dumps(adapter.answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
