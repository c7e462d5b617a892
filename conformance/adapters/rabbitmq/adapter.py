"""A Skewgate adapter for real RabbitMQ. See docs/rabbitmq.md.

skewgate conform --profile rabbitmq --budget 15m --adapter-timeout 5m \\
    --adapter 'python3 adapter.py DIR'

DIR has a folder for each release, such as 3.13.7, as .ci/install-rabbitmq makes them.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from broker import Broker, Crashed, Hung
from erlang import Network, node_name

Json = dict[str, Any]

# The stable feature flags that each release adds. The cluster version is the latest release whose
# flags are all enabled.
FLAGS = {
    "3.12": ["restart_streams", "stream_sac_coordinator_unblock_group"],
    "3.13": [
        "message_containers",
        "message_containers_deaths_v2",
        "quorum_queue_non_voters",
        "stream_filtering",
        "stream_update_config_command",
    ],
    "4.1": ["rabbit_exchange_type_local_random", "rabbitmq_4.0.0", "rabbitmq_4.1.0"],
}
# An exit or a failed join is a refusal only with one of these.
REFUSALS = re.compile(
    "incompatible_feature_flags|disabled_required_feature_flag|inconsistent_cluster"
)


def atom(name: str) -> str:
    return f"'{name}'"


def atoms_in(term: str) -> set[str]:
    return set(re.findall(r"[\w.@-]+", term))


class RabbitMQ:
    """Each public method answers the request of its name."""

    def __init__(self, installations: Path) -> None:
        self.installations = installations
        self.brokers: dict[str, Broker] = {}
        self.expelled: set[str] = set()
        self.network: Network | None = None
        self.directory = Path()

    def hello(self, request: Json) -> Json:
        return {
            "protocol": 1,
            "name": "RabbitMQ",
            "level": "operations",
            "supports": ["expel", "bump", "missed-fall", "restart-all"],
            "observes": ["membership", "sees"],
            # Only an operator's command moves the version, and that returns once it has.
            "quiet_ms": 100,
            "patience_ms": 5000,
            "parallel": True,
        }

    def boot(self, request: Json) -> Json:
        installation = [self._installation(it) for it in request["releases"]][-1]
        self.directory = Path(request["dir"])
        self.network = Network(installation / "bin", self.directory)
        first, *others = [self._spawn(it, request["version"]) for it in request["members"]]
        for broker in [first, *others]:
            # A new node that does not start is badly installed, which says nothing of RabbitMQ.
            if not broker.until_it_serves_or_exits():
                raise RuntimeError(broker.explain("did not start"))
        for broker in others:
            if refusal := self._join(broker, first):
                raise RuntimeError(f"{broker.name} could not join: {refusal}")
        return {}

    def start(self, request: Json) -> Json:
        name, peers = request["member"], self._serving()
        broker = self._spawn(name, request["version"])
        refusal = self._refusal(broker)
        if request["joins"] and (refusal := refusal or self._join(broker, peers[0])):
            self.brokers.pop(name).kill()
            shutil.rmtree(broker.home)
        elif not refusal and name in self.expelled and name not in self._members(peers[0]):
            # It has come up as a cluster of its own.
            broker.stop()
            refusal = "expelled"
        return {"refused": refusal}

    def stop(self, request: Json) -> Json:
        self.brokers[request["member"]].stop()
        return {}

    def restart_all(self, request: Json) -> Json:
        # One by one, since after `kill -9` of every node Mnesia can wait for ever.
        for broker in self.brokers.values():
            broker.stop()
        brokers = [self._spawn(it["member"], it["version"]) for it in request["members"]]
        return {"refused": next(filter(None, [self._refusal(it) for it in brokers]), None)}

    def expel(self, request: Json) -> Json:
        name = request["member"]
        # A node cannot be forgotten while it runs.
        self.brokers[name].stop()
        self.expelled.add(name)
        self._serving()[0].must(
            "rabbit_db_cluster:forget_member", f"{atom(node_name(name))}, false"
        )
        return {}

    def bump(self, request: Json) -> Json:
        broker, version = self._serving()[0], request["version"]
        releases = list(FLAGS)
        if releases.index(version) < releases.index(self._version(broker) or version):
            return {"refused": "a flag cannot be disabled"}
        # The newest first, so that none is enabled if some node lacks this release.
        wanted = [flag for it in releases[: releases.index(version) + 1] for flag in FLAGS[it]]
        for flag in reversed(wanted):
            if (value := broker.call("rabbit_feature_flags:enable", atom(flag))) != "ok":
                return {"refused": value}
        return {}

    def observe(self, request: Json) -> Json:
        serving = self._serving()
        belong = self._members(serving[0]) if serving else set()
        members: Json = {it: {"process": "down", "retained": True} for it in belong}
        for broker in serving:
            seen = {"process": "running", "sees": self._version(broker)}
            members.setdefault(broker.name, {}).update(seen)
        version = members[serving[0].name]["sees"] if serving else None
        return {"cluster_version": version, "members": members}

    def shut_down(self, request: Json) -> Json:
        for broker in self.brokers.values():
            broker.kill()
        if self.network:
            self.network.close()
        self.brokers, self.expelled, self.network = {}, set(), None
        return {}

    def _installation(self, release: str) -> Path:
        found = sorted(self.installations.glob(f"{release}.*"))
        if not found or release not in FLAGS:
            raise RuntimeError(
                f"it needs the flags of {release}, and {self.installations}/{release}.*"
            )
        return found[-1]

    def _spawn(self, name: str, release: str) -> Broker:
        assert self.network
        broker = self.brokers.setdefault(name, Broker(name, self.network, self.directory))
        broker.spawn(self._installation(release))
        return broker

    def _refusal(self, broker: Broker) -> str | None:
        if broker.until_it_serves_or_exits():
            return None
        if found := REFUSALS.search(broker.logged()):
            return found[0]
        raise Crashed(broker.explain("exited as it started"))

    def _join(self, broker: Broker, peer: Broker) -> str | None:
        """As `rabbitmqctl` does with stop_app, reset, join_cluster and start_app."""
        broker.must("rabbit:stop")
        broker.must("rabbit_db:reset")
        value = broker.call("rabbit_db_cluster:join", f"{atom(node_name(peer.name))}, disc")
        if value == "ok":
            value = broker.call("rabbit:start")
        if value == "ok":
            return None
        if found := REFUSALS.search(value):
            return found[0]
        if not broker.is_alive():
            raise Crashed(broker.explain("exited as it joined"))
        raise RuntimeError(f"{broker.name} failed to join, with {value}")

    def _serving(self) -> list[Broker]:
        return [it for it in self.brokers.values() if it.name not in self.expelled and it.serves()]

    def _members(self, broker: Broker) -> set[str]:
        nodes = atoms_in(broker.call("rabbit_mnesia:cluster_nodes", "all"))
        return {it.partition("@")[0] for it in nodes}

    def _version(self, broker: Broker) -> str | None:
        def has(release: str) -> bool:
            flags = ", ".join(map(atom, FLAGS[release]))
            return broker.call("rabbit_feature_flags:is_enabled", f"[{flags}]") == "true"

        return next(filter(has, reversed(FLAGS)), None)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} DIR")
    adapter = RabbitMQ(Path(sys.argv[1]).resolve())
    try:
        for line in sys.stdin:
            request = json.loads(line)
            try:
                answer = getattr(adapter, request["op"].replace("-", "_"))(request)
            except Crashed as why:
                answer = {"crashed": str(why)}
            except Hung as why:
                answer = {"hung": str(why)}
            except (RuntimeError, OSError) as why:
                answer = {"error": str(why)}
            print(json.dumps(answer), flush=True)
    finally:
        adapter.shut_down({})


if __name__ == "__main__":
    main()
