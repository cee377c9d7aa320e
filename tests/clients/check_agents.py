"""Runs Claude Code, Codex and opencode through the proxy, as docs/proxy.md says to, against a stand-in.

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

from agents import ScriptedModel, run_agent
from running import proxy

COMMAND = "echo '{ \"answer\" :   42 }'"
REWRITTEN = '{"answer":42}'
TOKENS = 90_000


class StandIn(ScriptedModel):
    requests: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        body = self.body().decode()
        self.requests.append(body)
        self.play(json.loads(body), None if '\\"answer' in body else COMMAND, TOKENS)


def check(program: str, agent: Path, upstream: str) -> None:
    StandIn.requests.clear()
    flags = ["--profile", "lean", "--refuse-websockets", "--decode-zstd"]
    with tempfile.TemporaryDirectory() as home, proxy(program, upstream, *flags) as (url, log):
        told = run_agent(agent, url, Path(home), upstream)
    told += "".join(log)
    assert any(json.dumps(REWRITTEN)[1:-1] in request for request in StandIn.requests), told
    answered = [line for line in log if "POST" in line]
    assert answered and all(" INFO " in line and 'verdict="clear"' in line for line in answered), told
    print(f"{agent.name}: {len(answered)} requests, {sum(' 426 ' in line for line in log)} WebSockets refused")


def main() -> None:
    program, folder = sys.argv[1:]
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for agent in ["claude", "codex", "opencode"]:
            check(program, Path(folder, agent), f"http://127.0.0.1:{server.server_port}")


if __name__ == "__main__":
    main()
