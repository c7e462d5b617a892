"""A version gate in memory, behind a Skewgate adapter, with 30 bugs that can be switched on.

python3 second.py          sound: the reference design of docs/protocol.md
python3 second.py NAME     with exactly one bug
python3 second.py --list   the names, one a line
"""

import json
import re
import sys
from collections import namedtuple

BUGS = {
    # State that goes stale.
    "returning-leader-merges-table": (
        "A member that leads again loads the records over the table it saved last time, and so "
        "counts one that was expelled in between. After tikv/pd#4941."
    ),
    "sleeper-misses-unpin": (
        "Catching up copies only the keys that are set, so a member that was down for an unpin "
        "obeys the old pin when it comes to lead. From the protocol."
    ),
    "unpin-applies-withheld-target": (
        "The governor remembers the version that a pin held back and sets it at the unpin, even "
        "if a member has rolled back since. From the protocol."
    ),
    "too-new-verdict-cached": (
        "The leader caches the releases it found too new, and goes on refusing them after the "
        "cluster version has risen. From the protocol."
    ),
    "expelled-answers-roll-call": (
        "A new leader adds every process that answers to its table, including an expelled one "
        "that lives on. From the protocol."
    ),
    "broadcast-stops-at-the-down": (
        "The loop that announces a new cluster version ends at the first member that is down, "
        "so those after it keep the old one. From the protocol."
    ),
    # Counting, and what a refusal leaves behind.
    "joiner-inherits-row": (
        "A joiner takes over the row that an expel freed in the leader's table, with the old "
        "member's version still in it. From the protocol."
    ),
    "two-down-halt-governor": (
        "The governor's health check allows for one member down, as suits three, and so halts a "
        "cluster of five or more that still has a quorum. From the protocol."
    ),
    "joins-not-counted": (
        "The size that guards the last member falls with each expel but does not rise with a "
        "join until it is recounted from disk, so a safe expel is refused. From the protocol."
    ),
    "refused-expel-leaves-tombstone": (
        "The tombstone is written before the last-member guard runs, so that member is refused "
        "as expelled at its next start. From the protocol."
    ),
    "skew-refusal-keeps-record": (
        "A restart's record is written before the skew check, and is not put back when the check "
        "fails. From the protocol."
    ),
    # A restart of the whole cluster.
    "pin-revalidated-on-load": (
        "A saved pin is checked on loading as if it were new, and is dropped if the cluster "
        "version has since fallen below it. After cockroachdb/cockroach#68335."
    ),
    "expelled-rows-reloaded": (
        "The first governor after a restart of the whole cluster counts every saved record, "
        "including those marked expelled. After etcd-io/etcd#13196."
    ),
    "recovered-governor-is-deaf": (
        "The first governor after a restart of the whole cluster subscribes to no events, so it "
        "moves the version only when forced. From the protocol."
    ),
    # Versions as text and as numbers.
    "skew-sorts-as-text": (
        "The skew check sorts series as text, and so finds that 3.9 and 3.10 do not follow each "
        "other. After alibaba/nacos#14978."
    ),
    "patch-overflows-into-minor": (
        "The governor ranks records by a number with one digit for the patch, so 3.4.12 comes "
        "out above 3.5.0. From the protocol."
    ),
    "pin-saved-as-decimal": (
        "The pin's series is saved as a decimal number, so 3.10 reads back as 3.1 after a "
        "restart of the whole cluster. From the protocol."
    ),
    # A move that comes only when forced.
    "blocked-downgrade-not-retried": (
        "A governor whose downgrade is blocked by a newer member waits for the pin to change, "
        "and sleeps through that member's rollback or expel. From the protocol."
    ),
    "join-wakes-nobody": (
        "A join does not wake the governor, as it can never raise the lowest version, so the "
        "fall that an older joiner calls for has to be forced. From the protocol."
    ),
    "pin-watch-dies-with-leader": (
        "Only the leader that accepted a pin watches it, so an unpin after a change of leader "
        "wakes nobody. After redpanda-data/redpanda#8758."
    ),
    # Admission.
    "rollback-skips-window": (
        "A return to the binary that a member ran just before its present one skips the window "
        "check, even once the upgrade is final. After elastic/elasticsearch#72911."
    ),
    "expelled-while-down-serves": (
        "A member expelled while it was down trusts the membership on its own disk, and serves "
        "briefly before it is turned away. After etcd-io/etcd#7512."
    ),
    "skew-overlooks-the-down": (
        "The skew check reads only running members, so a canary that is down does not keep out "
        "a flagged older binary. From the protocol."
    ),
    "window-follows-lowest-record": (
        "The window is taken from the lowest record instead of the cluster version, so a pin no "
        "longer allows a rollback once every member has upgraded. From the protocol."
    ),
    # Pins, flags and downgrades.
    "replay-trips-on-old-version": (
        "A start checks its binary against each cluster version in its log, so after a downgrade "
        "the older release is refused without its flag. After etcd-io/etcd#11716."
    ),
    "downgrade-shuts-out-newer": (
        "While a pin that asked for a downgrade stands, no series above it is admitted, so a "
        "member cannot restart on the binary it had. After etcd-io/etcd#11385."
    ),
    "old-flag-still-admits": (
        "The window check also accepts the flag in the member's previous record, so one that "
        "ran flagged can start an older binary unflagged. From the protocol."
    ),
    "pin-is-also-a-floor": (
        "The governor keeps a pinned cluster in the pin's series, so a flagged older member does "
        "not lower it. From the protocol."
    ),
    "refused-pin-lingers": (
        "The leader takes a pin into its own memory before the registry judges it, and its "
        "governor obeys one that was refused. From the protocol."
    ),
    "pin-range-from-leader-binary": (
        "A pin below the cluster version is checked against the leader's own release, so an "
        "upgraded leader refuses a downgrade. From the protocol."
    ),
}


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
    """The replicated state, as it is in memory."""

    def __init__(self, version):
        self.version = version
        self.pin = None
        self.pin_lowers = False
        self.records = {}
        self.expelled = {}
        self.size = 0

    def copy(self):
        other = Registry(self.version)
        other.pin, other.pin_lowers = self.pin, self.pin_lowers
        other.records, other.expelled = dict(self.records), dict(self.expelled)
        other.size = len(self.records)
        return other


class Data:
    """A member's own directory, which outlives its processes."""

    def __init__(self):
        self.log = []  # The cluster versions it has applied.
        self.pin = None
        self.table = {}  # Saved when it stops as leader.
        self.previous = None  # The binary before its present one.
        self.knows_expelled = False


class Process:
    def __init__(self, binary):
        self.binary = binary
        self.sees = None
        self.pin = None


class Governor:
    """What a leader holds in memory for its term."""

    def __init__(self, leader, table):
        self.leader = leader
        self.table = table
        self.events = {"member", "pin"}  # What wakes it.
        self.free_rows = []
        self.too_new = set()
        self.withheld = None
        self.blocked = False


class Cluster:
    def __init__(self, bug, names, version, bridges):
        self.bug = bug
        self.bridges = bridges
        self.registry = Registry(version)
        self.data = {name: Data() for name in names}
        self.processes = {}
        self.unchecked = set()  # Serving with no verdict yet.
        self.governor = None
        for name in names:
            self.registry.records[name] = Binary(version, False)
            self.serve(name, Binary(version, False))
        self.registry.size = len(names)
        self.save()
        self.elect()

    def has(self, bug):
        assert bug in BUGS, bug
        return self.bug == bug

    # The window.

    def follows(self, later, earlier):
        return later == (earlier[0], earlier[1] + 1) or (earlier, later) in self.bridges

    def fits(self, binary, version):
        own, cluster = binary.version.series, version.series
        if own < cluster:
            return binary.flagged and self.follows(cluster, own)
        return own == cluster or self.follows(own, cluster)

    # The disk.

    def save(self):
        self.saved = self.registry.copy()
        pin = self.saved.pin
        if pin and self.has("pin-saved-as-decimal"):
            series = float(f"{pin.major}.{pin.minor}")
            self.saved.pin = Version.parse(f"{series}.{pin.patch}")

    def load(self):
        registry = self.registry = self.saved.copy()
        if registry.pin and self.has("pin-revalidated-on-load"):
            if not self.pin_in_range(registry.pin):
                registry.pin = None

    # Admission.

    def judge(self, name, binary):
        if name in self.registry.expelled:
            return "expelled"
        return self.check_window(name, binary) or self.check_skew(name, binary)

    def check_window(self, name, binary):
        registry, data = self.registry, self.data.get(name, Data())
        version, record = registry.version, registry.records.get(name)
        too_new = self.governor.too_new if self.governor else set()
        if self.has("rollback-skips-window") and binary == data.previous:
            return None
        if self.has("too-new-verdict-cached") and binary.version in too_new:
            return "too-new"
        if self.has("window-follows-lowest-record"):
            version = min(it.version for it in registry.records.values())
        if self.has("old-flag-still-admits") and record and record.flagged:
            binary = binary._replace(flagged=True)
        if not self.fits(binary, version):
            if binary.version < version:
                return "too-old"
            too_new.add(binary.version)
            return "too-new"
        if self.has("replay-trips-on-old-version"):
            if any(binary.version < it and not self.fits(binary, it) for it in data.log):
                return "too-old"
        if self.has("downgrade-shuts-out-newer") and registry.pin and registry.pin_lowers:
            if binary.version.series > registry.pin.series:
                return "too-new"
        return None

    def check_skew(self, name, binary):
        records = self.registry.records
        if self.has("skew-refusal-keeps-record") and name in records:
            records[name] = binary
        if self.has("skew-overlooks-the-down"):
            records = {key: it for key, it in records.items() if key in self.processes}
        series = sorted({it.version.series for it in {**records, name: binary}.values()})
        if self.has("skew-sorts-as-text"):
            series.sort(key=lambda it: f"{it[0]}.{it[1]}")
        if len(series) > 2 or (len(series) == 2 and not self.follows(series[1], series[0])):
            return "skew"
        return None

    def admit(self, name, binary):
        """Judges one start, and records and serves it unless it is refused."""
        registry = self.registry
        record = registry.records.get(name)
        refusal = self.judge(name, binary)
        if refusal == "expelled" and not self.data[name].knows_expelled:
            self.data[name].knows_expelled = True
            if self.has("expelled-while-down-serves"):
                self.serve(name, binary)
                self.unchecked.add(name)
                return None
        if refusal:
            return refusal
        data = self.data.setdefault(name, Data())
        if record != binary:
            data.previous = record
        if not record and not self.has("joins-not-counted"):
            registry.size += 1
        registry.records[name] = binary
        self.save()
        self.serve(name, binary)
        if self.governor:
            rows = self.governor.free_rows
            row = rows.pop() if rows and not record else None
            self.governor.table[name] = row if row and self.has("joiner-inherits-row") else binary
        return None

    def serve(self, name, binary):
        """Starts the process, which catches up with the registry."""
        self.processes[name] = Process(binary)
        self.tell_version(name)
        pin = self.registry.pin
        if self.has("sleeper-misses-unpin"):
            pin = pin or self.data[name].pin
        self.tell_pin(name, pin)

    def tell_version(self, name):
        version, log = self.registry.version, self.data[name].log
        self.processes[name].sees = version
        if version not in log[-1:]:
            log.append(version)

    def tell_pin(self, name, pin):
        self.processes[name].pin = self.data[name].pin = pin

    def fence(self):
        while self.unchecked:
            self.processes.pop(self.unchecked.pop(), None)

    # The leader and its governor.

    def elect(self, recovering=False):
        """A leader that has stopped or been expelled gives way to the oldest running member."""
        registry = self.registry
        running = [name for name in registry.records if name in self.processes]
        if self.governor and self.governor.leader in running:
            return
        self.governor = None
        if not running:
            return
        leader, table = running[0], {}
        if self.has("returning-leader-merges-table"):
            table.update(self.data[leader].table)
        if self.has("expelled-answers-roll-call"):
            table.update({name: it.binary for name, it in self.processes.items()})
        if self.has("expelled-rows-reloaded") and recovering:
            table.update(registry.expelled)
        self.governor = Governor(leader, {**table, **registry.records})
        if self.has("recovered-governor-is-deaf") and recovering:
            self.governor.events.clear()
        if self.has("pin-watch-dies-with-leader") and registry.pin:
            self.governor.events.discard("pin")
        self.take_pass()

    def wake(self, event):
        governor = self.governor
        if not governor or event not in governor.events:
            return
        if self.has("blocked-downgrade-not-retried") and governor.blocked and event != "pin":
            return
        self.take_pass()

    def take_pass(self):
        """Moves to the lowest record, down members' included, capped by the pin."""
        governor, registry = self.governor, self.registry
        if not governor:
            return
        if self.has("two-down-halt-governor"):
            if sum(name not in self.processes for name in registry.records) > 1:
                return
        versions = [it.version for it in governor.table.values()]
        wanted = min(versions)
        if self.has("patch-overflows-into-minor"):
            wanted = min(versions, key=lambda it: it.major * 1000 + it.minor * 10 + it.patch)
        pin = self.processes[governor.leader].pin
        if pin and pin < wanted:
            governor.withheld, wanted = wanted, pin
        if self.has("pin-is-also-a-floor") and pin and wanted.series < pin.series:
            return
        everyone_fits = all(self.fits(it, wanted) for it in governor.table.values())
        governor.blocked = not everyone_fits
        if everyone_fits:
            self.set_version(wanted)

    def set_version(self, version):
        registry = self.registry
        if version == registry.version:
            return
        registry.version = version
        self.save()
        for name in [*registry.expelled, *registry.records]:
            if name in self.processes:
                self.tell_version(name)
            elif self.has("broadcast-stops-at-the-down") and name in registry.records:
                break

    # Operations.

    def start(self, name, binary):
        self.stop(name)
        joins = name not in self.data
        refusal = self.admit(name, binary)
        self.elect()
        if not refusal and not (joins and self.has("join-wakes-nobody")):
            self.wake("member")
        return refusal

    def stop(self, name):
        if self.governor and self.governor.leader == name:
            self.data[name].table = dict(self.governor.table)
        self.processes.pop(name, None)
        self.elect()

    def restart_all(self, binaries):
        self.processes, self.governor = {}, None
        self.load()
        refusals = [self.admit(name, binary) for name, binary in binaries]
        self.elect(recovering=True)
        return next(filter(None, refusals), None)

    def expel(self, name):
        registry = self.registry
        if name not in registry.records:
            return None
        if registry.size == 1:
            if self.has("refused-expel-leaves-tombstone"):
                registry.expelled[name] = registry.records[name]
                self.save()
            return "last-member"
        registry.expelled[name] = registry.records.pop(name)
        registry.size -= 1
        self.save()
        self.data[name].knows_expelled = name in self.processes
        if self.governor:
            self.governor.free_rows.append(self.governor.table.pop(name))
        self.elect()
        self.wake("member")
        return None

    def pin_in_range(self, pin):
        version = self.registry.version
        if pin == version:
            return True
        if self.has("pin-range-from-leader-binary") and self.governor:
            version = self.processes[self.governor.leader].binary.version
        return self.follows(version.series, pin.series)

    def pin(self, pin):
        if self.has("refused-pin-lingers") and self.governor:
            self.processes[self.governor.leader].pin = pin
        if not self.pin_in_range(pin):
            return "pin-out-of-range"
        self.write_pin(pin)
        if self.has("pin-watch-dies-with-leader") and self.governor:
            self.governor.events.add("pin")
        self.wake("pin")
        return None

    def unpin(self):
        self.write_pin(None)
        withheld = None
        if self.governor:
            withheld, self.governor.withheld = self.governor.withheld, None
        if withheld and self.has("unpin-applies-withheld-target"):
            self.set_version(withheld)
        else:
            self.wake("pin")

    def write_pin(self, pin):
        registry = self.registry
        registry.pin = pin
        registry.pin_lowers = bool(pin) and pin.series < registry.version.series
        self.save()
        for name in self.processes:
            self.tell_pin(name, pin)


def binary_of(request):
    return Binary(Version.parse(request["version"]), request["flagged"])


class Adapter:
    """Each method but `answer` answers the request of its name."""

    def __init__(self, bug=None):
        self.bug = bug
        self.cluster = None

    def answer(self, request):
        if self.cluster and request["op"] != "observe":
            self.cluster.fence()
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
        bridges = {
            (Version.parse(it["from"]).series, Version.parse(it["to"]).series)
            for it in request["bridges"]
        }
        version = Version.parse(request["version"])
        self.cluster = Cluster(self.bug, request["members"], version, bridges)
        return {}

    def start(self, request):
        return {"refused": self.cluster.start(request["member"], binary_of(request))}

    def stop(self, request):
        self.cluster.stop(request["member"])
        return {}

    def restart_all(self, request):
        binaries = [(it["member"], binary_of(it)) for it in request["members"]]
        return {"refused": self.cluster.restart_all(binaries)}

    def expel(self, request):
        return {"refused": self.cluster.expel(request["member"])}

    def pin(self, request):
        return {"refused": self.cluster.pin(Version.parse(request["version"]))}

    def unpin(self, request):
        self.cluster.unpin()
        return {}

    def settle(self, request):
        self.cluster.take_pass()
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
    arguments = sys.argv[1:]
    if arguments == ["--list"]:
        print("\n".join(BUGS))
        return
    if len(arguments) > 1 or (arguments and arguments[0] not in BUGS):
        sys.exit(f"usage: {sys.argv[0]} [--list | NAME]")
    adapter = Adapter(*arguments)
    # Standard output is for answers alone.
    for line in sys.stdin:
        print(json.dumps(adapter.answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
