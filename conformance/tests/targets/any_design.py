"""An adapter for a system built to the switches of a spec file: any_design.py LEVEL SPEC."""

import json
import sys

from gate import Binary, Registry, Version

LEVEL = sys.argv[1]
with open(sys.argv[2]) as file:
    pairs = [line.strip().split(" = ", 1) for line in file if " = " in line and line[0] != "#"]
SWITCH = {key: value.strip('"') for key, value in pairs}


class System:
    def hello(self, _):
        return {
            "protocol": 1,
            "level": LEVEL,
            "supports": ["expel", "expel-last", "flag", "settle", "check", "learn", "aim"]
            + ["restart-all"],
            "observes": ["patch", "records", "sees", "reasons"],
        }

    def boot(self, request):
        version = Version.parse(request["version"])
        ends = [(Version.parse(it["from"]), Version.parse(it["to"])) for it in request["bridges"]]
        self.registry = Registry(version, {(a.series, b.series) for a, b in ends})
        self.processes, self.learnt, self.held = {}, {}, {}
        self.revision, self.proposals, self.plan = 0, 0, None
        for name in request["members"]:
            self.admit(name, Binary(version, False))
        return {}

    def fails(self, binary, version):
        if self.registry.fits(binary, version):
            return None
        if binary.version < version:
            return "too-old"
        return "too-new" if SWITCH["upper-bound"] == "true" else None

    def inadmissible(self, name, binary):
        series = sorted(
            {it.version.series for it in {**self.registry.records, name: binary}.values()}
        )
        bounded = len(series) == 1 or (len(series) == 2 and self.registry.follows(*series[::-1]))
        skew = "skew" if SWITCH["skew-check"] == "true" and not bounded else None
        return self.fails(binary, self.registry.version) or skew

    def admit(self, name, binary):
        self.learnt.setdefault(name, self.registry.version)
        self.registry.records[name] = binary
        self.processes[name] = {"binary": binary, "process": "running"}
        self.revision += 1

    def start(self, request):
        name = request["member"]
        binary = Binary(Version.parse(request["version"]), request["flagged"])
        check = SWITCH["join-check" if request["joins"] else "restart-check"]
        if check == "local":
            refusal = self.fails(binary, self.learnt[name]) or self.fence(name)
            if not refusal:
                self.admit(name, binary)
            return {"refused": refusal}
        process = {"binary": binary, "process": "starting", "check": check}
        self.processes[name] = process
        if LEVEL == "steps":
            return {}
        refusal = self.check(request)["refused"] if check == "request" else None
        self.propose()
        return {"refused": refusal} if refusal else self.commit(process)

    def restart_all(self, request):
        self.processes.clear()
        answers = [self.start({**it, "joins": False}) for it in request["members"]]
        return {"refused": next(filter(None, (it["refused"] for it in answers)), None)}

    def fence(self, name):
        return "expelled" if name in self.registry.expelled else None

    def check(self, request):
        name = request["member"]
        refusal = self.inadmissible(name, self.processes[name]["binary"])
        self.processes[name]["check"] = "none"
        if refusal:
            self.stop(request)
        return {"refused": refusal}

    def learn(self, request):
        name = request["member"]
        self.learnt[name] = self.registry.version
        if self.fails(self.processes[name]["binary"], self.registry.version):
            self.stop(request)
        return {}

    def stop(self, request):
        self.processes.pop(request["member"], None)
        return {}

    def expel(self, request):
        refusal = self.registry.expel(request["member"])
        self.revision += not refusal
        return {"refused": refusal}

    def targets(self):
        current, records = self.registry.version, self.registry.records
        running = [self.processes.get(name, {}).get("process") == "running" for name in records]
        if SWITCH["version-source"] == "polled" and not all(running):
            return []
        width = 2 if SWITCH["granularity"] == "series" else 3
        versions = sorted(it.version for it in records.values())
        if SWITCH["bump-target"] == "lowest":
            versions, against = versions[:1], versions[0]
        else:
            against = current
        if any(it[:width] == current[:width] for it in versions):
            return []
        if any(self.fails(it, against) for it in records.values()):
            return []
        return [it for it in versions if SWITCH["lowers"] == "true" or it.series >= current.series]

    def propose(self):
        for name, process in self.processes.items():
            waits = process["process"] == "starting" and process["check"] != "request"
            if waits and process.get("proposal") not in self.held:
                process["proposal"] = self.hold({"member": name, **process})
        if self.plan not in self.held:
            # The highest, where the suite's own plans take the lowest first.
            plan = {"target": max(self.targets(), default=None), "revision": self.revision}
            self.plan = self.hold(plan) if plan["target"] else None

    def hold(self, entry):
        self.proposals += 1
        self.held[self.proposals] = entry
        return self.proposals

    def aim(self, request):
        self.held[self.plan]["target"] = Version.parse(request["version"])
        return {}

    def commit(self, request):
        entry = self.held.pop(request["proposal"])
        if "target" in entry:
            if SWITCH["bump-guard"] == "none" or entry["revision"] == self.revision:
                self.registry.version = entry["target"]
                self.revision += 1
            return {}
        name, binary = entry["member"], entry["binary"]
        refusal = self.fence(name) or (
            entry["check"] == "commit" and self.inadmissible(name, binary)
        )
        if refusal:
            self.stop(entry)
        else:
            self.admit(name, binary)
        return {"refused": refusal or None}

    def lose(self, request):
        del self.held[request["proposal"]]
        return {}

    def settle(self, _):
        self.propose()
        if self.plan:
            self.commit({"proposal": self.plan})
        if SWITCH["restart-check"] == "local":
            for name in set(self.processes) & set(self.registry.records):
                self.learn({"member": name})
        return {}

    def observe(self, _):
        if LEVEL == "steps":
            self.propose()
        members = {name: {"process": "down"} for name in [*self.registry.records, *self.processes]}
        for name, (version, flagged) in self.registry.records.items():
            members[name]["record"] = {"version": str(version), "flagged": flagged}
        for name, process in self.processes.items():
            is_local = SWITCH["restart-check"] == "local"
            sees = self.learnt.get(name) if is_local else self.registry.version
            members[name].update(process=process["process"], proposal=process.get("proposal"))
            members[name]["sees"] = sees and str(sees)
        version = str(self.registry.version)
        return {"cluster_version": version, "members": members, "governor": self.plan}

    def shut_down(self, _):
        return {}


system = System()
for line in sys.stdin:
    request = json.loads(line)
    answer = getattr(system, request["op"].replace("-", "_"))(request)
    if LEVEL == "operations" and request["op"] in ("start", "stop", "expel"):
        system.settle(request)
    print(json.dumps(answer), flush=True)
