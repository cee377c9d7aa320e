"""Runs Claude Code, Codex and opencode through the proxy and under `run`, as the docs say to, against a stand-in.

The stand-in has each agent run one command, and checks that its result comes back rewritten.

usage: check_agents.py PROMPTPRESS FOLDER     (the folder that has the agents' programs)
"""

import json
import sys
import tempfile
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

from agents import ScriptedModel, run_agent, run_wrapped_agent
from running import proxy

# The layout of what any program prints is kept, unless it is a known client's answer.
GH = "#!/bin/sh\necho '{ \"answer\" :   42 }'\n"
REWRITTEN = '{"answer":42}'
TOKENS = 90_000
FLAGS = ["--profile", "lean", "--refuse-websockets", "--decode-zstd"]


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


def check_wrapped(program: str, agent: Path, upstream: str) -> None:
    StandIn.requests.clear()
    with tempfile.TemporaryDirectory() as home:
        told = run_wrapped_agent([str(Path(program).resolve()), "run", *FLAGS, "--"], agent, upstream, Path(home))
    assert any(json.dumps(REWRITTEN)[1:-1] in request for request in StandIn.requests), told
    assert f"requests to a model: {len(StandIn.requests)}," in told, told
    print(f"{agent.name} under run:", *(line for line in told.splitlines() if "promptpress:" in line), sep="\n  ")


def main() -> None:
    program, folder = sys.argv[1:]
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server, tempfile.TemporaryDirectory() as tools:
        gh = Path(tools, "gh")
        gh.write_text(GH)
        gh.chmod(0o755)
        StandIn.shell_command = f"{gh} api user"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for agent in ["claude", "codex", "opencode"]:
            check(program, Path(folder, agent), f"http://127.0.0.1:{server.server_port}")
            check_wrapped(program, Path(folder, agent), f"http://127.0.0.1:{server.server_port}")


if __name__ == "__main__":
    main()
