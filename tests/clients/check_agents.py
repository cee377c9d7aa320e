"""Runs Claude Code, Codex and opencode through the proxy, as the docs say to, against a stand-in.

The stand-in has each agent run one command, and checks that its result comes back rewritten.

usage: check_agents.py PROMPTPRESS FOLDER     (the folder that has the agents' programs)
"""

import contextlib
import json
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

from agents import ScriptedModel, run_agent
from running import proxy

# The layout of what any program prints is kept, unless it is a known client's answer.
GH = "#!/bin/sh\necho '{ \"answer\" :   42 }'\n"
REWRITTEN = '{"answer":42}'
TOKENS = 90_000
# The stand-in plays a hosted provider, though it is on loopback.
FLAGS = ["--server", "generic", "--profile", "lean", "--refuse-websockets", "--decode-zstd"]


class StandIn(ScriptedModel):
    requests: ClassVar[list[str]] = []
    shell_command: ClassVar[str] = ""

    def do_POST(self) -> None:
        body = self.body().decode()
        self.requests.append(body)
        self.play(json.loads(body), None if '\\"answer' in body else self.shell_command, TOKENS)


def check(program: str, agent: Path, upstream: str) -> None:
    StandIn.requests.clear()
    with tempfile.TemporaryDirectory() as home, proxy(program, upstream, *FLAGS) as (url, log):
        told = run_agent(agent, url, Path(home), upstream)
    told += "".join(log)
    assert any(json.dumps(REWRITTEN)[1:-1] in request for request in StandIn.requests), told
    answered = [line for line in log if "POST" in line]
    assert answered and all(" INFO " in line and 'verdict="clear"' in line for line in answered), told
    print(f"{agent.name}: {len(answered)} requests, {sum(' 426 ' in line for line in log)} WebSockets refused")


@contextlib.contextmanager
def serving(handler: type[StandIn]) -> Iterator[str]:
    """Gives the stand-in's URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, tempfile.TemporaryDirectory() as tools:
        gh = Path(tools, "gh")
        gh.write_text(GH)
        gh.chmod(0o755)
        StandIn.shell_command = f"{gh} api user"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"


def main() -> None:
    program, folder = sys.argv[1:]
    with serving(StandIn) as upstream:
        for agent in ["claude", "codex", "opencode"]:
            check(program, Path(folder, agent), upstream)


if __name__ == "__main__":
    main()
