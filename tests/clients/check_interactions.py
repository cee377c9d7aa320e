"""Runs a conversation with tools through Google's SDK and its Interactions API, with the proxy and without it.

usage: check_interactions.py PROGRAM

The upstream is a stand-in. It counts a token for four bytes, and caches what a request shares with the last one.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from google import genai
from running import proxy

SYSTEM = "You look up orders, and answer in few words. " * 600
ORDER = {"id": 7, "items": [{"name": "rope", "count": 2}]}
RESULT = json.dumps(ORDER, indent=2)
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "integer"}}}
TITLED = {"type": "object", "properties": {"order_id": {"title": "Order Id", "type": "integer"}}}
TOOLS = [{"type": "function", "name": name, "parameters": TITLED} for name in ("get_order", "read_file")]
CALLS = [
    {"type": "thought", "signature": "c2lnbmVk"},
    {"type": "function_call", "id": "c1", "name": "get_order", "arguments": {"order_id": 7}},
    {"type": "function_call", "id": "c2", "name": "read_file", "arguments": {"path": "order.json"}},
]
RESULTS = [
    {"type": "function_result", "call_id": "c1", "name": "get_order", "result": [{"type": "text", "text": RESULT}]},
    {"type": "function_result", "call_id": "c2", "name": "read_file", "result": RESULT},
]
ANSWER = [{"type": "model_output", "content": [{"type": "text", "text": "Two ropes."}]}]

received: list[dict[str, Any]] = []


def prompt(request: dict[str, Any]) -> str:
    return json.dumps([request.get(key) for key in ("tools", "system_instruction", "input")], sort_keys=True)


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        shared = os.path.commonprefix([prompt(request), prompt(received[-1])]) if received else ""
        received.append(request)
        usage = {
            "total_input_tokens": len(prompt(request)) // 4,
            "total_cached_tokens": len(shared) // 4,
            "total_output_tokens": 10,
            "total_thought_tokens": 5,
        }
        steps: list[Any] = ANSWER if "function_result" in prompt(request) else CALLS
        head = {"id": f"i{len(received)}", "model": request["model"], "status": "completed"}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        if not request.get("stream"):
            self.wfile.write(json.dumps({**head, "steps": steps, "usage": usage}).encode())
            return
        self.send_event("interaction.created", interaction={**head, "status": "in_progress"})
        for index, step in enumerate(steps):
            self.send_event("step.start", index=index, step=step, event_id=f"e{index}")
            self.send_event("step.stop", index=index)
        self.send_event("interaction.completed", interaction={**head, "usage": usage})
        self.wfile.write(b"event: done\ndata: [DONE]\n\n")

    def send_event(self, kind: str, **members: Any) -> None:
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({**members, 'event_type': kind})}\n\n".encode())

    def log_message(self, *_: Any) -> None:
        pass


def converse(url: str, stream: bool) -> tuple[list[Any], list[dict[str, Any]]]:
    """Gives the steps and event ids that the client got, and the requests that the server got."""
    client: Any = genai.Client(api_key="unused", http_options={"base_url": url})
    received.clear()
    got: list[Any] = []

    def ask(steps: Any, tools: Any = TOOLS, **more: Any) -> list[Any]:
        reply = client.interactions.create(
            model="gemini-3-flash", system_instruction=SYSTEM, tools=tools, input=steps, stream=stream, **more
        )
        if stream:
            starts = [event for event in reply if event.event_type == "step.start"]
            got.extend(event.event_id for event in starts)
        replied = [event.step for event in starts] if stream else reply.steps
        got.extend(step.model_dump() for step in replied)
        return list(replied)

    question = "What is in order 7?"
    asked = {"type": "user_input", "content": [{"type": "text", "text": question}]}
    history = [asked, *ask(question), *RESULTS]
    history += [*ask(history), asked]
    ask(history, tools=TOOLS[::-1])
    ask(RESULTS, previous_interaction_id="i1")
    return got, list(received)


def check(program: str, upstream: str, stream: bool, recording: str) -> None:
    got_alone, expected = converse(upstream, stream)
    with proxy(program, upstream, "--record", recording) as (url, log):
        got, sent = converse(url, stream)
    assert got == got_alone, (got, got_alone)

    stated = sum(len(prompt(request)) // 4 for request in sent)
    assert stated < sum(len(prompt(request)) // 4 for request in expected)
    # Only the titles go, and the layout of a result that is no file's, and whose call is in the request.
    for request in expected:
        for tool in request["tools"]:
            tool["parameters"] = SCHEMA
    for request in expected[1:3]:
        request["input"][4]["result"][0]["text"] = json.dumps(ORDER, separators=(",", ":"))
    assert sent == expected

    warnings = [line for line in log if "WARN" in line]
    assert len(warnings) == 1 and "the order of tools changed at tools[0]" in warnings[0], log
    report = json.loads(subprocess.check_output([program, "report", "--json", recording]))
    usage = report["usage"]
    assert (usage["input"] + usage["cache_read"], usage["output"]) == (stated, 60), usage
    assert usage["cache_read"] > len(SYSTEM) // 4, usage
    assert report["unjudged"] == {"held_history": 1}, report["unjudged"]


def main(program: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for stream in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            check(program, f"http://127.0.0.1:{server.server_port}", stream, f"{folder}/traffic.jsonl")
    print("Interactions passed, plain and streamed")


if __name__ == "__main__":
    main(*sys.argv[1:])
