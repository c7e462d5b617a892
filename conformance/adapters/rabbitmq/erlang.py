"""Erlang nodes that find each other through an epmd of their own, on loopback."""

from __future__ import annotations

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

# Reads one expression a line, and prints its value. `rabbitmqctl` would take seconds for each call.
EVALUATOR = """
Loop = fun Loop() ->
    case io:parse_erl_exprs('') of
        {ok, Expressions, _} ->
            {value, Value, _} = erl_eval:exprs(Expressions, []),
            io:format("~0p~n", [Value]),
            Loop();
        _ -> halt()
    end
end, Loop().
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def within(seconds: float, has_happened: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not has_happened():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def node_name(member: str) -> str:
    return f"{member}@localhost"


class Network:
    """An epmd, and a hidden node that makes remote calls."""

    def __init__(self, programs: Path, home: Path) -> None:
        port = free_port()
        cookie = home / ".erlang.cookie"
        cookie.touch(mode=0o600)
        cookie.write_text(secrets.token_hex(16))
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(port),
            "ERL_FLAGS": "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false "
            "-kernel inet_dist_use_interface {127,0,0,1}",
        }
        self.epmd = subprocess.Popen([programs / "epmd"], env=self.environment, stdout=2)

        def listens() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        within(10, listens)
        flags = ["-noshell", "-hidden", "-sname", node_name("adapter"), "-eval", EVALUATOR]
        # Its own log would be taken for an answer.
        flags += ["-kernel", "logger_level", "none"]
        self.caller = subprocess.Popen(
            [programs / "erl", *flags],
            env=self.environment,
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, member: str, function: str, arguments: str = "", seconds: float = 10) -> str:
        """The value of `module:function`, as Erlang prints it."""
        assert self.caller.stdin and self.caller.stdout
        module_and_name = function.replace(":", ", ")
        call = f"'{node_name(member)}', {module_and_name}, [{arguments}], {int(seconds * 1000)}"
        print(f"rpc:call({call}).", file=self.caller.stdin, flush=True)
        if answer := self.caller.stdout.readline():
            return str(answer.strip())
        raise RuntimeError("the node that makes remote calls has ended")

    def close(self) -> None:
        for process in (self.caller, self.epmd):
            process.kill()
            process.wait()
