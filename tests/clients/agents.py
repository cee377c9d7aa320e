"""Runs Claude Code, Codex and opencode, and plays the model for them and for other clients."""

import json
import os
import subprocess
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from uuid import uuid4

Json = dict[str, Any]

LAST_WORDS = "The stand-in is done."
SHELL_TOOLS = ["Bash", "bash", "exec_command", "run_shell_command"]


def arguments(tool: str, command: str) -> str:
    return json.dumps({"cmd": command} if tool == "exec_command" else {"command": command, "description": "Print"})


def anthropic_events(tool: str | None, command: str, tokens: int) -> list[Json]:
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": uuid4().hex, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": LAST_WORDS}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": arguments(tool, command)}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(tool: str | None, command: str, tokens: int) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    if tool:
        item = {"type": "function_call", "call_id": uuid4().hex, "name": tool, "arguments": arguments(tool, command)}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def chat_events(tool: str | None, command: str, tokens: int) -> list[Json]:
    delta: Json = {"content": LAST_WORDS}
    if tool:
        function = {"name": tool, "arguments": arguments(tool, command)}
        delta = {"tool_calls": [{"index": 0, "id": uuid4().hex, "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if tool else "stop"}
    return [{"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 1}}]


def gemini_events(tool: str | None, command: str, tokens: int) -> list[Json]:
    part: Json = {"text": LAST_WORDS}
    if tool:
        part = {"functionCall": {"name": tool, "args": json.loads(arguments(tool, command))}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    return [{"candidates": [candidate], "usageMetadata": usage}]


class ScriptedModel(BaseHTTPRequestHandler):
    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def play(self, request: Json, command: str | None, tokens: int) -> None:
        """Has the agent run the command, or else ends the conversation."""
        tools = [one for tool in request.get("tools", []) for one in tool.get("functionDeclarations", [tool])]
        declared = [tool.get("function", tool).get("name") for tool in tools]
        tool = next((name for name in declared if name in SHELL_TOOLS and command), None)
        route = self.path.split("?")[0].split("/")[-1].split(":")[-1]
        writers = {"messages": anthropic_events, "responses": responses_events, "streamGenerateContent": gemini_events}
        write = writers.get(route, chat_events)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in write(tool, command or "", tokens):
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
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"smol": {}}}
    (home / "opencode.json").write_text(json.dumps({"model": "local/smol", "provider": {"local": provider}}))
    quiet = [f"OPENCODE_DISABLE_{part}" for part in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"]]
    return ["run", "Go"], dict.fromkeys(quiet, "1")


def run_agent(agent: Path, url: str, home: Path, fence: str, more: Sequence[str] = ()) -> str:
    """Gives what it printed. Whatever else it calls ends at the stand-in `fence`, which refuses it."""
    flags, settings = invocation(agent.name, url, home)
    proxies = {"HTTPS_PROXY": fence, "HTTP_PROXY": fence, "NO_PROXY": "127.0.0.1"}
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **proxies, **settings}
    return run_until_done([str(agent), *flags, *more], home, environment)


def run_until_done(command: list[str], home: Path, environment: dict[str, str]) -> str:
    run = subprocess.run(
        command, cwd=home, env=environment, input="", capture_output=True, text=True, timeout=400, check=False
    )
    assert run.returncode == 0 and LAST_WORDS in run.stdout, f"{command}: {run.stdout}{run.stderr}"
    return run.stdout + run.stderr
