"""A Skewgate adapter for gate.py, and the template for your own. See docs/adapters.md.

skewgate conform --adapter 'python3 adapter.py operations'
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
            # A system that cannot be told to `settle` gives "quiet_ms" instead.
            "supports": ["expel", "expel-last", "pin", "flag", "settle"],
            "observes": ["patch", "pin", "records", "sees", "reasons"],
            "parallel": True,
        }

    def boot(self, request: Json) -> Json:
        version = Version.parse(request["version"])
        bridges = {
            (Version.parse(it["from"]).series, Version.parse(it["to"]).series)
            for it in request["bridges"]
        }
        self.cluster = Cluster(Registry(version, bridges))
        for name in request["members"]:
            self.cluster.start(name, Binary(version, flagged=False))
            self.wait_for_admission(name)
        return {}

    def start(self, request: Json) -> Json:
        binary = Binary(Version.parse(request["version"]), request["flagged"])
        self.cluster.start(request["member"], binary)
        return self.after_start(request["member"])

    def after_start(self, name: str) -> Json:
        return {"refused": self.wait_for_admission(name)}

    def wait_for_admission(self, name: str) -> str | None:
        self.cluster.run_until_idle()
        proposal = self.cluster.processes[name].proposal
        return None if proposal is None else self.cluster.commit(proposal)

    def stop(self, request: Json) -> Json:
        self.cluster.stop(request["member"])
        return {}

    def expel(self, request: Json) -> Json:
        return {"refused": self.cluster.registry.expel(request["member"])}

    def pin(self, request: Json) -> Json:
        return {"refused": self.cluster.registry.set_pin(Version.parse(request["version"]))}

    def unpin(self, request: Json) -> Json:
        self.cluster.registry.pin = None
        return {}

    def settle(self, request: Json) -> Json:
        self.cluster.run_until_idle()
        if self.cluster.plan is not None:
            self.cluster.commit(self.cluster.plan)
        return {}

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


class Steps(Operations):
    """What a system adds to let the suite hold its proposals, and so force every race."""

    def hello(self, request: Json) -> Json:
        supports = ["expel", "expel-last", "pin", "flag", "late-request", "leader-change"]
        return {**super().hello(request), "level": "steps", "supports": supports}

    def after_start(self, name: str) -> Json:
        return {}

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
    levels = {"operations": Operations, "steps": Steps}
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
