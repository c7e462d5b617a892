"""An adapter for a system built to the switches of a spec file: any_design.py LEVEL SPEC.

It is written from docs/protocol.md and docs/adapters.md, and shares no code with the model.
"""

import json
import sys
from collections import namedtuple

LEVEL = sys.argv[1]
SWITCH, prefix = {}, ""
with open(sys.argv[2]) as file:
    for line in file:
        if line[0] == "[":
            prefix = "workers." if "workers" in line else ""
        elif " = " in line and not line.startswith(("#", "bridges")):
            key, value = line.strip().split(" = ", 1)
            SWITCH[prefix + key] = json.loads(value)
IS_LISTED = SWITCH["numbering"] == "listed"
IS_CHOSEN = SWITCH["bump-target"] == "chosen"
PREPARES = SWITCH["bump-prepare"]
SLEEPS = SWITCH["bump-wakes"] != "always"
HAS_GROUPS = SWITCH["bump-counts"] in ("leader", "quorum")
TAKES_PASSES = LEVEL == "steps" and (SLEEPS or HAS_GROUPS) and not IS_CHOSEN

# A version is (major, minor, patch), and its first two are its series.
Binary = namedtuple("Binary", "version flagged")


class System:
    def hello(self, _):
        supports = ["expel", "expel-last", "pin", "flag", "restart-all", "settle", "bump"]
        supports += ["missed-fall", "check", "learn", "aim", "prepare", "migrate", "workers"]
        supports += ["pass"] * TAKES_PASSES
        observes = ["patch", "pin", "records", "sees", "reasons", "migrations"]
        return {"protocol": 1, "level": LEVEL, "supports": supports, "observes": observes}

    def parse(self, text):
        if IS_LISTED:
            return (0, self.names.index(text), 0)
        return (*map(int, text.split(".")), 0)[:3]

    def show(self, version):
        return version and (self.names[version[1]] if IS_LISTED else ".".join(map(str, version)))

    def boot(self, request):
        self.names = request["releases"]
        ends = [(self.parse(it["from"]), self.parse(it["to"])) for it in request["bridges"]]
        self.bridges = {(start[:2], end[:2]) for start, end in ends}
        self.version = self.peak = self.parse(request["version"])
        self.migrations = [self.parse(it) for it in request["migrations"]]
        self.data, self.is_migrating = max(self.reached(), default=()), False
        self.floor = self.data if SWITCH["floor"] != "none" else ()
        self.records, self.expelled, self.pinned = {}, {}, None
        self.processes, self.learnt, self.formats, self.held = {}, {}, {}, {}
        self.revision, self.proposals, self.plan = 0, 0, None
        self.is_awake, self.workers = True, set(request["workers"])
        for name in request["members"]:
            self.learnt[name] = self.version
            self.admit(name, Binary(self.version, False))
        self.is_awake = not SLEEPS
        return {}

    def reached(self):
        return [it for it in self.migrations if it[:2] <= self.version[:2]]

    def due(self):
        return [it for it in self.reached() if it > self.data]

    def below_floor(self, version):
        return "below-floor" if version[:2] < self.floor[:2] else None

    def migrate(self, _):
        self.data, self.is_migrating = self.due()[0], True
        return {}

    def finish_migration(self, _):
        self.is_migrating, self.is_awake = False, True
        if SWITCH["floor"] == "migration":
            self.floor = self.data
        return {}

    def followers(self, series):
        return {(series[0], series[1] + 1)} | {to for start, to in self.bridges if start == series}

    def switch(self, key, name):
        own = SWITCH["workers." + key] if name in self.workers else "same"
        return SWITCH[key] if own == "same" else own

    def learns(self, name):
        return SWITCH["disk-check"] or PREPARES or self.switch("restart-check", name) == "local"

    def voters(self, names):
        return [it for it in names if it not in self.workers]

    def reaches(self, earlier, later, most=SWITCH["window"]):
        if most == "any":
            return later >= earlier
        reached = {earlier}
        for _ in range(most):
            reached = reached.union(*map(self.followers, reached))
        return later in reached

    def is_too_old(self, name, binary, version):
        own, cluster = binary.version[:2], version[:2]
        if name in self.workers and self.reaches(own, cluster, SWITCH["workers.lag"]):
            return False
        return own < cluster and not (binary.flagged and cluster in self.followers(own))

    def fails(self, name, binary, version):
        own, cluster = binary.version[:2], version[:2]
        if own < cluster:
            return "too-old" if self.is_too_old(name, binary, version) else None
        return "too-new" if SWITCH["upper-bound"] and not self.reaches(cluster, own) else None

    def inadmissible(self, name, binary):
        records = {**self.records, name: binary}
        voters = {records[it].version[:2] for it in self.voters(records)}
        workers = {records[it].version[:2] for it in records if it in self.workers}
        series = voters | workers if SWITCH["workers.lag"] == 0 else voters
        is_bounded = all(self.reaches(a, b) for a in series for b in series if a < b)
        is_bounded &= SWITCH["window"] != 1 or len(series) <= 2
        orders = {"voters-first": (voters, workers), "workers-first": (workers, voters)}
        first, second = orders.get(SWITCH["workers.order"], ((), ()))
        is_bounded &= all(a >= b for a in first for b in second)
        skew = "skew" if SWITCH["skew-check"] and not is_bounded else None
        return self.fails(name, binary, self.version) or self.below_floor(binary.version) or skew

    def objection(self, name, binary):
        has_learnt = self.learns(name) and name in self.learnt
        learnt = has_learnt and self.fails(name, binary, self.learnt[name])
        below_format = binary.version[:2] < self.formats.get(name, ())
        dies_on_replay = SWITCH["replays-log"] and self.is_too_old(name, binary, self.peak)
        return learnt or ("too-old" if below_format or dies_on_replay else None)

    def changed(self, event):
        self.revision += 1
        self.wake(event)

    def wake(self, event):
        self.is_awake |= event in SWITCH["bump-wakes"]

    def admit(self, name, binary):
        self.records[name] = binary
        self.processes[name] = {"binary": binary, "process": "running"}
        if SWITCH["disk-upgrade"] != "never":
            self.formats[name] = binary.version[:2]
        self.changed("register")

    def running(self):
        """The retained members that serve and are not cut off, with their binaries."""
        return {
            name: process["binary"]
            for name, process in self.processes.items()
            if process["process"] == "running"
            and name in self.records
            and not (SWITCH["cuts-off"] and self.is_too_old(name, process["binary"], self.version))
        }

    def start(self, request):
        name = request["member"]
        binary = Binary(self.parse(request["version"]), request["flagged"])
        if request.get("role") == "worker":
            self.workers.add(name)
        check = self.switch("join-check" if request["joins"] else "restart-check", name)
        refusal = self.objection(name, binary)
        if refusal:
            return {"refused": refusal}
        if SWITCH["disk-upgrade"] == "start" and not request["joins"]:
            self.formats[name] = binary.version[:2]
        if check == "local":
            if not self.fence(name):
                self.admit(name, binary)
            return {"refused": self.fence(name)}
        process = {"binary": binary, "process": "starting", "check": check}
        self.processes[name] = process
        if LEVEL == "steps":
            return {}
        refusal = self.check(request)["refused"] if check == "request" else None
        self.propose_requests()
        return {"refused": refusal} if refusal else self.commit(process)

    def restart_all(self, request):
        self.processes.clear()
        answers = [self.start({**it, "joins": False}) for it in request["members"]]
        return {"refused": next(filter(None, (it["refused"] for it in answers)), None)}

    def fence(self, name):
        return "expelled" if name in self.expelled else None

    def check(self, request):
        name = request["member"]
        refusal = self.inadmissible(name, self.processes[name]["binary"])
        self.processes[name]["check"] = "none"
        if refusal:
            self.stop(request)
        return {"refused": refusal}

    def hear(self, name):
        self.learnt[name] = max(self.learnt.get(name, ()) if PREPARES else (), self.version)

    def learn(self, request):
        name = request["member"]
        self.hear(name)
        if self.fails(name, self.processes[name]["binary"], self.version):
            self.stop(request)
        return {}

    def stop(self, request):
        if self.processes.pop(request["member"], {}).get("process") == "running":
            self.wake("stop")
        return {}

    def expel(self, request):
        is_worker = request["member"] in self.workers
        if sum((it in self.workers) == is_worker for it in self.records) == 1:
            return {"refused": "last-member"}
        self.expelled[request["member"]] = self.records.pop(request["member"])
        self.changed("expel")
        return {}

    def pin(self, request):
        version = self.parse(request["version"])
        if self.below_floor(version):
            return {"refused": "below-floor"}
        if version != self.version and self.version[:2] not in self.followers(version[:2]):
            return {"refused": "pin-out-of-range"}
        self.pinned = version
        self.changed("pin")
        return {}

    def unpin(self, _):
        self.pinned = None
        self.changed("pin")
        return {}

    def own_group(self):
        """Whom it counts if the suite does not say: those that have been up the longest."""
        running, retained = self.voters(self.running()), self.voters(self.records)
        if not HAS_GROUPS:
            return running if SWITCH["bump-counts"] == "running" else retained
        size = 1 if SWITCH["bump-counts"] == "leader" else len(retained) // 2 + 1
        return running[:size] if len(running) >= size else []

    def targets(self, counts=None):
        read = self.running() if SWITCH["version-source"] == "polled" else self.records
        names = self.voters(self.own_group() if counts is None else counts)
        if HAS_GROUPS and not names:
            return []
        pools = {"retained": self.records, "running": self.running(), "nobody": ()}
        names += [it for it in pools[SWITCH["workers.bump-counts"]] if it in self.workers]
        binaries = [read.get(name) for name in names]
        if not binaries or None in binaries:
            return []
        width = 2 if SWITCH["granularity"] == "series" else 3
        versions = sorted(it.version for it in binaries)
        if IS_CHOSEN:
            versions = [it for it in map(self.parse, self.names) if it[:2] <= versions[0][:2]]
        elif SWITCH["bump-target"] == "lowest":
            versions = versions[:1]
        elif SWITCH["bump-target"] == "unanimous":
            versions = versions[:1] if versions[0][:2] == versions[-1][:2] else []
        elif any(it[:width] == self.version[:width] for it in versions):
            return []
        return [
            target
            for target in (min(it, self.pinned or it) for it in versions)
            for against in [self.version if SWITCH["bump-target"] == "any" else target]
            if not any(self.fails(name, read[name], against) for name in names)
            and target[:width] != self.version[:width]
            and (self.may_fall_to(target) or target[:2] >= self.version[:2])
            and not self.below_floor(target)
            and not ((self.is_migrating or self.due()) and target[:2] > self.version[:2])
        ]

    def may_fall_to(self, target):
        if SWITCH["lowers"] == "pinned":
            return self.pinned and self.pinned[:2] == target[:2]
        return SWITCH["lowers"]

    def propose_requests(self):
        for name, process in self.processes.items():
            waits = process["process"] == "starting" and process["check"] != "request"
            if waits and process.get("proposal") not in self.held:
                process["proposal"] = self.hold({"member": name, **process})

    def propose(self, target):
        self.plan = self.hold({"target": target, "revision": self.revision}) if target else None

    def pass_(self, request):
        if self.plan not in self.held and self.is_awake and not IS_CHOSEN:
            self.is_awake = not SLEEPS
            # The highest, where the suite's own plans take the lowest first.
            self.propose(max(self.targets(request.get("counts")), default=None))
        return {}

    def bump(self, request):
        target = self.parse(request["version"])
        if target not in self.targets(request["counts"]):
            return {"refused": "it is not supported by everyone"}
        self.propose(target)
        return {}

    def hold(self, entry):
        self.proposals += 1
        self.held[self.proposals] = entry
        return self.proposals

    def aim(self, request):
        self.held[self.plan]["target"] = self.parse(request["version"])
        return {}

    def unprepared(self, target):
        awaited = self.running() if SWITCH["bump-counts"] == "running" else self.records
        return [it for it in awaited if PREPARES and self.learnt[it][:2] < target[:2]]

    def prepare(self, request):
        name, target = request["member"], self.held[request["proposal"]]["target"]
        refusal = self.fails(name, self.processes[name]["binary"], target)
        if not refusal:
            self.learnt[name] = target
        return {"refused": refusal}

    def targets_of_any_group(self):
        if not HAS_GROUPS:
            return self.targets()
        groups = [[]]
        for name in self.voters(self.running()):
            groups += [[*it, name] for it in groups]
        if SWITCH["bump-counts"] == "leader":
            groups = [it for it in groups if len(it) == 1]
        else:
            groups = [it for it in groups if 2 * len(it) > len(self.voters(self.records))]
        return [target for it in groups for target in self.targets(it)]

    def commit_plan(self, proposal):
        target, revision = self.held[proposal]["target"], self.held[proposal]["revision"]
        if self.unprepared(target):
            return {"refused": "not every store has it"}
        del self.held[proposal]
        if SWITCH["bump-guard"] == "revision" and revision != self.revision:
            target = None
        elif SWITCH["bump-guard"] == "commit" and target not in self.targets_of_any_group():
            others = [] if IS_CHOSEN or PREPARES else self.targets_of_any_group()
            target = min(others, default=None)
        if target and target != self.version:
            self.version, self.peak = target, max(self.peak, target)
            if SWITCH["floor"] == "bump":
                self.floor = max([self.floor, *self.reached()])
            self.revision += 1
        return {}

    def commit(self, request):
        if "target" in self.held[request["proposal"]]:
            return self.commit_plan(request["proposal"])
        entry = self.held.pop(request["proposal"])
        name, binary = entry["member"], entry["binary"]
        refusal = self.fence(name) or (
            entry["check"] == "commit" and self.inadmissible(name, binary)
        )
        if refusal:
            self.stop(entry)
            return {"refused": refusal}
        if SWITCH["disk-check"] or PREPARES or name not in self.learnt:
            self.hear(name)
        self.admit(name, binary)
        return {"refused": None}

    def lose(self, request):
        del self.held[request["proposal"]]
        return {}

    def run_the_plan(self):
        for name in self.unprepared(self.held[self.plan]["target"]):
            request = {"member": name, "proposal": self.plan}
            if name in self.running() and self.prepare(request)["refused"]:
                return self.lose(request)
        return self.commit_plan(self.plan)

    def settle(self, _):
        for _ in range(3):
            self.pass_({})
            if self.plan in self.held:
                self.run_the_plan()
            for name in self.running():
                if self.learns(name) and self.learnt[name] != self.version:
                    self.learn({"member": name})
            while self.due() and any(it.version >= self.due()[0] for it in self.running().values()):
                self.finish_migration(self.migrate({}))
        return {}

    def observe(self, _):
        if LEVEL == "steps":
            self.propose_requests()
            if not TAKES_PASSES:
                self.pass_({})
        members = {name: {"process": "down"} for name in [*self.records, *self.processes]}
        for name, (version, flagged) in self.records.items():
            members[name]["record"] = {"version": self.show(version), "flagged": flagged}
        for name, process in self.processes.items():
            members[name].update(process=process["process"], proposal=process.get("proposal"))
            sees = self.learnt.get(name) if self.learns(name) else self.version
            members[name]["sees"] = self.show(sees)
        return {
            "cluster_version": self.show(self.version),
            "pin": self.show(self.pinned),
            "floor": self.show(self.floor or None),
            "data_format": self.show(self.data or None),
            "migrating": self.is_migrating,
            "members": members,
            "governor": self.plan if self.plan in self.held else None,
        }

    def shut_down(self, _):
        return {}


system = System()
for line in sys.stdin:
    request = json.loads(line)
    method = {"pass": "pass_"}.get(request["op"], request["op"].replace("-", "_"))
    answer = getattr(system, method)(request)
    if LEVEL == "operations" and method in ("start", "stop", "expel", "pin", "unpin", "bump"):
        system.settle(request)
    print(json.dumps(answer), flush=True)
