"""Has Claude Code and opencode outgrow a real Ollama's window, through a proxy with no flags.

A stand-in between the proxy and Ollama has Ollama read each prompt, and then plays the model.

usage: check_outgrow.py PROGRAM AGENTS_FOLDER OLLAMA_URL OLLAMA_LOG
"""

import json
import sys
import tempfile
import threading
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

from agents import ScriptedModel, run_agent
from running import proxy

TURNS = 3
# Some 3,000 tokens.
COMMAND = "seq -f 'Berth %g is free until the next tide.' 1 220"


class Front(ScriptedModel):
    ollama: ClassVar[str]
    sizes: ClassVar[list[int]] = []

    def forward(self, body: bytes) -> tuple[int, bytes]:
        connection = HTTPConnection(self.ollama.removeprefix("http://"))
        connection.request(self.command, self.path, body, {"content-type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()

    def do_POST(self) -> None:
        body = self.body()
        is_prompt = self.path.split("?")[0] in ("/v1/messages", "/v1/chat/completions")
        request = json.loads(body) if is_prompt else {}
        brief = json.dumps(request | {"stream": False, "max_tokens": 1}).encode()
        status, answer = self.forward(brief if is_prompt else body) if self.path.startswith("/") else (403, b"")
        if not is_prompt or status != 200:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(answer)
            return
        usage = json.loads(answer)["usage"]
        size = usage.get("input_tokens") or usage["prompt_tokens"]
        if request.get("tools"):
            self.sizes.append(size)
        self.play(request, COMMAND if len(self.sizes) <= TURNS else None, size)

    do_GET = do_DELETE = do_POST


def main(program: str, folder: str, ollama: str, log_path: str) -> None:
    Front.ollama, logged = ollama, Path(log_path).stat().st_size
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        front = f"http://127.0.0.1:{server.server_port}"
        for agent, flags in {"claude": ["--model", "smol", "--tools", "Bash"], "opencode": []}.items():
            Front.sizes.clear()
            with tempfile.TemporaryDirectory() as home, proxy(program, front) as (url, log):
                run_agent(Path(folder, agent), url, Path(home), front, flags)
            growth = [later - earlier for earlier, later in zip(Front.sizes, Front.sizes[1:], strict=False)]
            assert len(growth) == TURNS and min(growth) > 2000, (Front.sizes, log)
            assert b"truncating input prompt" not in Path(log_path).read_bytes()[logged:], "Ollama cut a prompt"
            print(f"{agent}: prompts of {Front.sizes} tokens, none cut")


if __name__ == "__main__":
    main(*sys.argv[1:])
