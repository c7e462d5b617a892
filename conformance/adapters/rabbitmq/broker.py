"""One RabbitMQ node: its directory, its process and its log."""

from __future__ import annotations

import subprocess
from pathlib import Path

from erlang import Network, free_port, node_name, within

# Far longer than anything takes that ends at all.
PATIENCE = 60

# No client can reach it.
CONFIGURATION = """
listeners.tcp = none
distribution.listener.interface = 127.0.0.1
log.console = true
log.console.use_colors = off
log.file = false
"""
IN_3_12 = {
    "rabbit_db:reset": "rabbit_mnesia:reset",
    "rabbit_db_cluster:join": "rabbit_mnesia:join_cluster",
    "rabbit_db_cluster:forget_member": "rabbit_mnesia:forget_cluster_node",
}


class Crashed(Exception):
    """The system's own fault, which the suite reports as a divergence."""


class Hung(Exception):
    """The same."""


class Broker:
    def __init__(self, name: str, network: Network, directory: Path) -> None:
        self.name, self.network = name, network
        self.home, self.log = directory / name, directory / f"{name}.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.log_start = 0

    def spawn(self, installation: Path) -> None:
        self.home.mkdir(exist_ok=True)
        (self.home / "rabbitmq.conf").write_text(CONFIGURATION)
        environment = self.network.environment | {
            "PATH": f"{installation / 'bin'}:{self.network.environment['PATH']}",
            "RABBITMQ_NODENAME": node_name(self.name),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(self.home / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.home / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.home),
            "RABBITMQ_LOG_BASE": str(self.home),
            # The script then becomes the node, and does not stay on as its parent.
            "RUNNING_UNDER_SYSTEMD": "true",
        }
        with self.log.open("ab") as log:
            self.log_start = log.tell()
            self.process = subprocess.Popen(
                [installation / "lib/rabbitmq/sbin/rabbitmq-server"],
                env=environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def is_alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def serves(self) -> bool:
        # It runs a moment before its boot has ended, and dies if it is stopped in between.
        has_booted = self.is_alive() and self.call("init:get_status") == "{started,started}"
        return has_booted and self.call("rabbit:is_running") == "true"

    def call(self, function: str, arguments: str = "") -> str:
        value = self.network.call(self.name, function, arguments, PATIENCE)
        if value == "{badrpc,timeout}":
            raise Hung(self.explain(f"did not finish {function} in {PATIENCE} s"))
        if "{undef," in value and function in IN_3_12:
            return self.call(IN_3_12[function], arguments)
        return value

    def must(self, function: str, arguments: str = "") -> None:
        if (value := self.call(function, arguments)) != "ok":
            raise RuntimeError(f"{function} on {self.name} gave {value}")

    def until_it_serves_or_exits(self) -> bool:
        if not within(PATIENCE, lambda: self.serves() or not self.is_alive()):
            raise Hung(self.explain(f"neither served nor exited in {PATIENCE} s"))
        return self.is_alive()

    def logged(self) -> str:
        """Since its latest start."""
        return self.log.read_bytes()[self.log_start :].decode(errors="replace")

    def explain(self, what: str) -> str:
        lines = [it for it in self.logged().splitlines() if it.strip()]
        errors = [it.partition("> ")[2].strip() for it in lines if "[error]" in it]
        errors = list(filter(None, errors))
        return f"{self.name} {what}. It last logged: {(errors or lines or ['nothing'])[-1]}"

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            if not within(PATIENCE, lambda: not self.is_alive()):
                raise Hung(self.explain(f"did not stop in {PATIENCE} s"))

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
