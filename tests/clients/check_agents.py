"""Runs Claude Code, Codex and opencode through the proxy, as docs/proxy.md says to, against a stand-in.

The stand-in has each agent run one command, and checks that its result comes back rewritten.

usage: check_agents.py PROMPTPRESS FOLDER     (the folder that has the agents' programs)
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar

from running import proxy

Json = dict[str, Any]

COMMAND = "echo '{ \"answer\" :   42 }'"
REWRITTEN = '{"answer":42}'
LAST_WORDS = "The stand-in is done."
TOKENS = 90_000
SHELL_CALLS: dict[str, Json] = {
    "Bash": {"command": COMMAND},
    "bash": {"command": COMMAND, "description": "Print"},
    "exec_command": {"cmd": COMMAND},
}


def anthropic_events(tool: str | None) -> list[Json]:
    usage = {"input_tokens": TOKENS, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": LAST_WORDS}
    if tool:
        block = {"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(SHELL_CALLS[tool])}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(tool: str | None) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    if tool:
        item = {"type": "function_call", "call_id": "c1", "name": tool, "arguments": json.dumps(SHELL_CALLS[tool])}
    usage = {"input_tokens": TOKENS, "output_tokens": 1, "total_tokens": TOKENS + 1}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def chat_events(tool: str | None) -> list[Json]:
    delta: Json = {"content": LAST_WORDS}
    if tool:
        function = {"name": tool, "arguments": json.dumps(SHELL_CALLS[tool])}
        delta = {"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if tool else "stop"}
    return [{"choices": [choice], "usage": {"prompt_tokens": TOKENS, "completion_tokens": 1}}]


class StandIn(BaseHTTPRequestHandler):
    requests: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.requests.append(body)
        declared = [tool.get("function", tool).get("name") for tool in json.loads(body).get("tools", [])]
        has_result = '\\"answer' in body
        tool = next((name for name in declared if name in SHELL_CALLS and not has_result), None)
        route = self.path.split("?")[0].split("/")[-1]
        events = {"messages": anthropic_events, "responses": responses_events}.get(route, chat_events)(tool)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if route == "completions":
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: Any) -> None:
        pass


def invocation(agent: str, url: str, home: Path) -> tuple[list[str], dict[str, str]]:
    """The recipe, and what keeps the agent from asking a person or calling its maker."""
    if agent == "claude":
        settings = {"ANTHROPIC_BASE_URL": url, "ENABLE_TOOL_SEARCH": "true", "ANTHROPIC_API_KEY": "none"}
        return ["-p", "Go", "--allowedTools", "Bash"], settings | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    if agent == "codex":
        quiet = ["-c", "analytics.enabled=false", "-c", "features.plugins=false", "--skip-git-repo-check"]
        run = ["exec", "--model", "gpt-5.5", "--sandbox", "danger-full-access", *quiet]
        return [*run, "-c", f"openai_base_url={url}/v1", "Go"], {"CODEX_API_KEY": "none"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"qwen3": {}}}
    (home / "opencode.json").write_text(json.dumps({"model": "local/qwen3", "provider": {"local": provider}}))
    quiet = [f"OPENCODE_DISABLE_{part}" for part in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"]]
    return ["run", "Go"], dict.fromkeys(quiet, "1")


def check(program: str, agent: Path, upstream: str) -> None:
    StandIn.requests.clear()
    flags = ["--profile", "lean", "--refuse-websockets", "--decode-zstd"]
    with tempfile.TemporaryDirectory() as home, proxy(program, upstream, *flags) as (url, log):
        arguments, settings = invocation(agent.name, url, Path(home))
        # Whatever else it calls ends at the stand-in, which refuses it.
        fence = {"HTTPS_PROXY": upstream, "HTTP_PROXY": upstream, "NO_PROXY": "127.0.0.1"}
        environment = {"PATH": os.environ["PATH"], "HOME": home, **fence, **settings}
        run = subprocess.run(
            [agent, *arguments],
            cwd=home,
            env=environment,
            input="",
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
    told = f"{agent.name}: {run.stdout}{run.stderr}{''.join(log)}"
    assert run.returncode == 0 and LAST_WORDS in run.stdout, told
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
