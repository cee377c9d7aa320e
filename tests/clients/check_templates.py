"""Sends conversations of many shapes to real servers under real chat templates, straight and through the proxy.

Through the proxy, the server's own rendering must hold each message once, and in order. It prints how many requests were
spoilt without the proxy, and how many good ones it changed.

usage: check_templates.py PROGRAM OLLAMA LLAMA_SERVER WEIGHTS TEMPLATE...

A TEMPLATE is a .jinja file for llama-server, a .gotmpl file for Ollama, or the name of one of Ollama's renderers.
"""

import contextlib
import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agents import Json
from local_servers import MODEL, FailedToStart, LocalServer, call, llama_server, ollama
from running import proxy

CHAT, MESSAGES, RESPONSES, OWN = "/v1/chat/completions", "/v1/messages", "/v1/responses", "/api/chat"
# A letter for each message. `t` is a tool's call and its result.
ROLES = {"s": "system", "d": "developer", "u": "user", "a": "assistant", "t": "tool"}
OPENINGS = ["su", "du", "sdu", "ssu", "sduu"]
AFTER_USER = ["us", "sus", "sud", "suss", "susu", "susaus", "suausau"]
AFTER_REPLY = ["uasu", "suasu", "suadu"]
AFTER_RESULT = ["suts", "sutd", "sutsts", "sutsau"]
SHAPES = OPENINGS + AFTER_USER + AFTER_REPLY + AFTER_RESULT
TOOL = {"name": "get", "description": "Gets a word"}
SCHEMA = {"type": "object", "properties": {"word": {"type": "string", "description": "The word"}}}
ARGUMENTS = {"word": "tide"}


def word(index: int) -> str:
    return f"Word{index}Z"


def items(route: str, index: int, role: str) -> list[Json]:
    text, call_id = word(index), f"call{index:05}"
    if role != "tool":
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        return [
            {"type": "message", "role": role, "content": [part]}
            if route == RESPONSES
            else {"role": role, "content": text}
        ]
    if route == MESSAGES:
        use = {"type": "tool_use", "id": call_id, "name": "get", "input": ARGUMENTS}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": text}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    function = {"name": "get", "arguments": ARGUMENTS if route == OWN else json.dumps(ARGUMENTS)}
    if route == RESPONSES:
        return [
            {"type": "function_call", "call_id": call_id, **function},
            {"type": "function_call_output", "call_id": call_id, "output": text},
        ]
    calls = [{"id": call_id, "type": "function", "function": function}]
    return [
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "tool_call_id": call_id, "content": text},
    ]


def request(route: str, shape: str) -> Json:
    body: Json = {
        "model": MODEL,
        "stream": False,
        "max_tokens": 1,
        "max_output_tokens": 1,
        "options": {"num_predict": 1},
    }
    messages = [item for index, letter in enumerate(shape) for item in items(route, index, ROLES[letter])]
    field = {MESSAGES: "system", RESPONSES: "instructions"}.get(route)
    if field and shape.startswith("s"):
        body[field], messages = word(0), messages[1:]
    if "t" in shape:
        function = TOOL | {"parameters": SCHEMA}
        forms = {MESSAGES: TOOL | {"input_schema": SCHEMA}, RESPONSES: function | {"type": "function"}}
        body["tools"] = [forms.get(route, {"type": "function", "function": function})]
    return body | {"input" if route == RESPONSES else "messages": messages}


@dataclass
class Trial:
    server: LocalServer
    proxy_host: str

    def whole_prompt(self, host: str, route: str, shape: str) -> str | None:
        """The server's rendering, if that holds each message once and in order."""
        status, answer = call(host, "POST", route, json.dumps(request(route, shape)).encode())
        # llama-server may fail to parse the reply, which is noise from a model that does not know the template.
        if status != 200 and b"Failed to parse input" not in answer:
            return None
        prompt, words = self.server.last_prompt(), [word(index) for index in range(len(shape))]
        is_whole = all(prompt.count(each) == 1 for each in words) and words == sorted(words, key=prompt.find)
        return prompt if is_whole else None

    def shows(self, route: str, shape: str) -> bool:
        return self.whole_prompt(self.server.host, route, shape) is not None

    def is_sound(self) -> bool:
        """No repair helps a template that spoils a plain conversation."""
        return self.shows(CHAT, "uau") and self.shows(CHAT, "su") == self.shows(CHAT, "suau")

    def outcome(self, route: str, shape: str) -> str:
        has_two_user_turns = "uu" in shape.replace("s", "")
        if ("t" in shape and not self.shows(route, "ut")) or (has_two_user_turns and not self.shows(route, "uu")):
            return "of a kind that the template never takes"
        straight, through = (self.whole_prompt(host, route, shape) for host in (self.server.host, self.proxy_host))
        assert through is not None, f"{route} {shape}: {self.server.last_prompt()}"
        return (
            "spoilt, and cured"
            if straight is None
            else "good, and unchanged"
            if straight == through
            else "good, but changed"
        )


def main(program: str, ollama_program: str, llama_program: str, weights: str, *templates: str) -> None:
    counts = {"Ollama": Counter[str](), "llama-server": Counter[str]()}
    for number, template in enumerate(map(Path, templates)):
        start: contextlib.AbstractContextManager[LocalServer]
        if template.suffix == ".jinja":
            name, routes, start = (
                "llama-server",
                [CHAT, MESSAGES, RESPONSES],
                llama_server(llama_program, Path(weights), template),
            )
        else:
            recipe = {"template": template.read_text()} if template.suffix == ".gotmpl" else {"renderer": template.name}
            name, routes, start = (
                "Ollama",
                [CHAT, MESSAGES, RESPONSES, OWN],
                ollama(ollama_program, Path(weights), recipe),
            )
        try:
            with start as server, proxy(program, f"http://{server.host}") as (url, _):
                trial = Trial(server, url.removeprefix("http://"))
                if not trial.is_sound():
                    print(f"{template.name} spoils a plain conversation", flush=True)
                    continue
                counts[name]["templates"] += 1
                for turn, shape in enumerate(SHAPES, number):
                    route = routes[turn % len(routes)]
                    counts[name][trial.outcome(CHAT if route == MESSAGES and "d" in shape else route, shape)] += 1
        except FailedToStart:
            print(f"{name} does not start with {template.name}", flush=True)
        except AssertionError as error:
            sys.exit(f"{template.name}, {error}")
    for name, count in counts.items():
        print(f"{name}: {dict(count)}")
        assert count["spoilt, and cured"] > 0


if __name__ == "__main__":
    main(*sys.argv[1:])
