"""A Skewgate adapter for gate.py, and the template for your own. See docs/adapters.md.

skewgate conform --adapter 'python3 adapter.py operations'
skewgate conform --adapter 'python3 adapter.py operations' --races
skewgate conform --adapter 'python3 adapter.py steps'
"""

from __future__ import annotations

import json
import sys
from typing import Any

from gate import Binary, Cluster, Registry, Version

Json = dict[str, Any]


class Operations:
    """All that an unmodified system needs. Each method answers the request of its name."""

    cluster: Cluster

    def hello(self, request: Json) -> Json:
        return {
            "protocol": 1,
            "name": "gate.py",
            "level": "operations",
            "supports": ["expel", "expel-last", "pin", "flag", "workers", "restart-all", "settle"],
            "observes": ["patch", "pin", "records", "sees", "reasons"],
            # A system that works in the background adds "quiet_ms": longer than a bump can take.
            "patience_ms": 20,
            "parallel": True,
        }

    def boot(self, request: Json) -> Json:
        version = Version.parse(request["version"])
        bridges = {
            (Version.parse(it["from"]).series, Version.parse(it["to"]).series)
            for it in request["bridges"]
        }
        self.cluster = Cluster(Registry(version, bridges, workers=set(request["workers"])))
        for name in request["members"]:
            self.cluster.start(name, Binary(version, flagged=False))
            self.wait_for_admission(name)
        return {}

    def start(self, request: Json) -> Json:
        if request["role"] == "worker":
            self.cluster.registry.workers.add(request["member"])
        binary = Binary(Version.parse(request["version"]), request["flagged"])
        self.cluster.start(request["member"], binary)
        return self.after_start(request["member"])

    def after_start(self, name: str) -> Json:
        refusal = self.wait_for_admission(name)
        self.wake_governor()
        return {"refused": refusal}

    def wait_for_admission(self, name: str) -> str | None:
        self.cluster.run_until_idle()
        proposal = self.cluster.processes[name].proposal
        return None if proposal is None else self.cluster.commit(proposal)

    def stop(self, request: Json) -> Json:
        self.cluster.stop(request["member"])
        return {}

    def restart_all(self, request: Json) -> Json:
        for name in list(self.cluster.processes):
            self.cluster.stop(name)
        for it in request["members"]:
            self.cluster.start(it["member"], Binary(Version.parse(it["version"]), it["flagged"]))
        refusals = [self.wait_for_admission(it["member"]) for it in request["members"]]
        self.wake_governor()
        return {"refused": next(filter(None, refusals), None)}

    def expel(self, request: Json) -> Json:
        refusal = self.cluster.registry.expel(request["member"])
        self.wake_governor()
        return {"refused": refusal}

    def pin(self, request: Json) -> Json:
        refusal = self.cluster.registry.set_pin(Version.parse(request["version"]))
        self.wake_governor()
        return {"refused": refusal}

    def unpin(self, request: Json) -> Json:
        self.cluster.registry.pin = None
        self.wake_governor()
        return {}

    def settle(self, request: Json) -> Json:
        self.wake_governor()
        return {}

    def wake_governor(self) -> None:
        """Stands in for your system's own task, which must move the version without being told."""
        self.cluster.run_until_idle()
        if self.cluster.plan is not None:
            self.cluster.commit(self.cluster.plan)

    def observe(self, request: Json) -> Json:
        registry = self.cluster.registry
        members: Json = {}
        for name, (version, flagged) in registry.records.items():
            record = {"version": str(version), "flagged": flagged}
            members[name] = {"process": "down", "record": record}
        for name, process in self.cluster.processes.items():
            member = members.setdefault(name, {})
            if process.is_serving:
                member.update(process="running", sees=str(registry.version))
            else:
                member.update(process="starting", proposal=process.proposal)
        return {
            "cluster_version": str(registry.version),
            "pin": registry.pin and str(registry.pin),
            "members": members,
        }

    def shut_down(self, request: Json) -> Json:
        return {}


class Holds(Operations):
    """What a system adds for `conform --races`. A real one does this in a proxy between members."""

    holds_plan = False
    held_requests: frozenset[str] = frozenset()

    def hello(self, request: Json) -> Json:
        answer = super().hello(request)
        return {**answer, "supports": [*answer["supports"], "hold-plan", "hold-request"]}

    def hold(self, request: Json) -> Json:
        if request["what"] == "plan":
            self.holds_plan = True
        else:
            self.held_requests |= {request["member"]}
        return {}

    def release(self, request: Json) -> Json:
        if request["what"] == "plan":
            self.holds_plan = False
        else:
            self.held_requests -= {request["member"]}
            super().wait_for_admission(request["member"])
        return self.settle(request)

    def after_start(self, name: str) -> Json:
        return {} if name in self.held_requests else super().after_start(name)

    def wake_governor(self) -> None:
        if self.holds_plan:
            self.cluster.run_until_idle()
        else:
            super().wake_governor()

    def observe(self, request: Json) -> Json:
        if not (self.holds_plan or self.held_requests):
            return super().observe(request)
        self.cluster.run_until_idle()
        return {**super().observe(request), "governor": self.cluster.plan}


class Steps(Operations):
    """What a system adds to let the suite hold its proposals, and so force every race."""

    def hello(self, request: Json) -> Json:
        supports = [
            "expel",
            "expel-last",
            "pin",
            "flag",
            "workers",
            "late-request",
            "leader-change",
        ]
        return {**super().hello(request), "level": "steps", "supports": supports}

    def after_start(self, name: str) -> Json:
        return {}

    def wake_governor(self) -> None:
        """Its proposal waits for the suite."""

    def commit(self, request: Json) -> Json:
        return {"refused": self.cluster.commit(request["proposal"])}

    def lose(self, request: Json) -> Json:
        self.cluster.lose(request["proposal"])
        return {}

    def change_leader(self, request: Json) -> Json:
        self.cluster.change_leader()
        return {}

    def observe(self, request: Json) -> Json:
        self.cluster.run_until_idle()
        return {**super().observe(request), "governor": self.cluster.plan}


def main() -> None:
    levels = {"operations": Holds, "steps": Steps}
    level = sys.argv[1] if len(sys.argv) > 1 else "operations"
    if level not in levels:
        sys.exit(f"usage: {sys.argv[0]} [operations|steps]")
    adapter = levels[level]()
    # Standard output is for answers alone. Logs go to standard error.
    for line in sys.stdin:
        request = json.loads(line)
        answer = getattr(adapter, request["op"].replace("-", "_"))(request)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
