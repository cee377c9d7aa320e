"""Has Anthropic's and OpenAI's clients hold a conversation with tool calls through `proxy --mark-cache`.

The stand-in caches as Claude does: it writes at each marker, and reads the longest prefix that it has written.

usage: check_markers.py PROGRAM
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, ClassVar

import anthropic
import openai
from running import proxy

Json = dict[str, Any]

TURNS = 5
SYSTEM = "A ship that draws too much waits for the tide. " * 200
SCHEMA = {"type": "object", "properties": {"berth": {"type": "integer"}}}


class StandIn(BaseHTTPRequestHandler):
    written: ClassVar[set[str]] = set()

    def counts(self, request: Json) -> tuple[int, int]:
        """The tokens that are read from the cache, and those of the whole prompt."""
        prefix, read, marked = "", 0, []
        for content in [request.get("system", []), *(message.get("content") or [] for message in request["messages"])]:
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                is_marked = block.pop("cache_control", None)
                prefix += json.dumps(block, sort_keys=True)
                marked += [prefix] if is_marked else []
        read = max((len(prefix) for prefix in marked if prefix in self.written), default=0)
        self.written.update(marked)
        return read // 4, len(prefix) // 4

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        (read, size), turn = self.counts(request), len(request["messages"])
        words = {"type": "text", "text": f"I will look at berth {turn}."}
        if self.path == "/v1/messages":
            use = {"type": "tool_use", "id": f"c{turn}", "name": "look", "input": {"berth": turn}}
            usage = {"input_tokens": size - read, "cache_read_input_tokens": read, "output_tokens": 9}
            reply: Json = {"type": "message", "role": "assistant", "content": [words, use], "usage": usage}
        else:
            call = {"id": f"c{turn}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
            message = {"role": "assistant", "content": words["text"], "tool_calls": [call]}
            counts = {"prompt_tokens": size, "prompt_tokens_details": {"cached_tokens": read}}
            reply = {"choices": [{"message": message}], "usage": counts}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: Any) -> None:
        pass


def by_anthropic(url: str) -> list[int]:
    create: Any = anthropic.Anthropic(base_url=url, api_key="unused").messages.create
    messages: list[Json] = [{"role": "user", "content": "Find a berth."}]
    tools, reads = [{"name": "look", "input_schema": SCHEMA}], []
    for _ in range(TURNS):
        reply = create(model="claude-x", max_tokens=99, system=SYSTEM, tools=tools, messages=messages)
        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "It is taken."}
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
        reads.append(reply.usage.cache_read_input_tokens)
    return reads


def by_openai(url: str) -> list[int]:
    create: Any = openai.OpenAI(base_url=f"{url}/v1", api_key="unused").chat.completions.create
    messages: list[Json] = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Find two berths."}]
    tools, reads = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}], []
    for _ in range(TURNS):
        reply = create(model="anthropic/claude-x", tools=tools, messages=messages)
        message = reply.choices[0].message
        messages += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "It is taken."}]
        reads.append(reply.usage.prompt_tokens_details.cached_tokens)
    return reads


def main(program: str) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for converse in (by_anthropic, by_openai):
            StandIn.written.clear()
            with proxy(program, f"http://127.0.0.1:{server.server_port}", "--mark-cache") as (url, _):
                reads = converse(url)
            assert len(SYSTEM) // 4 < reads[2] < reads[3] < reads[4], reads
            print(f"{converse.__name__}: read {reads}")


if __name__ == "__main__":
    main(*sys.argv[1:])
