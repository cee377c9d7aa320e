"""Gives the proxy's errors to each API's official client: a cut, plain and in a stream, and a dead upstream.

usage: check_errors.py PROGRAM NODE_FOLDER

The upstream is a stand-in that always counts 100 tokens. NODE_FOLDER has Ollama's JavaScript client installed.
"""

import binascii
import json
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import anthropic
import boto3
import botocore.config
import botocore.exceptions
import cohere
import ollama
import openai
from google import genai
from google.genai._interactions import APIStatusError
from running import proxy

TEXT = "one more word " * 400
MESSAGES: Any = [{"role": "user", "content": TEXT}]
COUNTS = dict.fromkeys(["prompt_tokens", "input_tokens", "inputTokens", "total_input_tokens"], 100)
USAGE = {**COUNTS, "tokens": {"input_tokens": 100}}
REPLY = {"usage": USAGE, "done": True, "prompt_eval_count": 100, "usageMetadata": {"promptTokenCount": 100}}


def events(*all_data: dict[str, Any]) -> bytes:
    named = (f"event: {data['type']}\n" if "type" in data else "" for data in all_data)
    return "".join(f"{name}data: {json.dumps(data)}\n\n" for name, data in zip(named, all_data, strict=True)).encode()


def frame(kind: str, payload: dict[str, Any]) -> bytes:
    pairs = [(b":event-type", kind.encode()), (b":message-type", b"event")]
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in pairs)
    body = json.dumps(payload).encode()
    start = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    start += struct.pack(">I", binascii.crc32(start)) + headers + body
    return start + struct.pack(">I", binascii.crc32(start))


SSE = "text/event-stream"
STREAMS = {
    "/chat/completions": (SSE, events({"choices": []}, {"choices": [], "usage": USAGE}) + b"data: [DONE]\n\n"),
    "/responses": (SSE, events({"type": "response.completed", "response": {"usage": USAGE}})),
    "/messages": (
        SSE,
        events(
            {"type": "message_start", "message": {"usage": USAGE}},
            {"type": "message_delta", "delta": {}, "usage": USAGE},
            {"type": "message_stop"},
        ),
    ),
    "/api/chat": ("application/x-ndjson", json.dumps(REPLY).encode() + b"\n"),
    "alt=sse": (SSE, events({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 100}})),
    "/interactions": (SSE, events({"event_type": "interaction.completed", "interaction": {"usage": USAGE}})),
    "/v2/chat": (SSE, events({"type": "message-end", "delta": {"usage": USAGE}})),
    "-stream": ("application/vnd.amazon.eventstream", frame("messageStart", {}) + frame("metadata", {"usage": USAGE})),
}


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        kind, body = "application/json", json.dumps(REPLY).encode()
        if request.get("stream") or self.path.endswith(("alt=sse", "-stream")):
            kind, body = next(stream for ending, stream in STREAMS.items() if self.path.endswith(ending))
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


# Each gives what its client makes of the error, and fails if there is none.
def from_openai(url: str, stream: bool, responses: bool = False) -> str:
    client: Any = openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0)
    try:
        if responses:
            list(client.responses.create(model="m", input=MESSAGES, stream=stream))
        else:
            list(client.chat.completions.create(model="m", messages=MESSAGES, stream=stream))
    except openai.APIError as error:
        return f"{error.code} {error.message}"
    raise AssertionError


def from_anthropic(url: str, stream: bool) -> str:
    client: Any = anthropic.Anthropic(base_url=url, api_key="unused", max_retries=0)
    try:
        list(client.messages.create(model="m", max_tokens=1, messages=MESSAGES, stream=stream))
    except anthropic.APIStatusError as error:
        body: Any = error.body
        return f"{body['error']['type']} {body['error']['message']}"
    raise AssertionError


def from_ollama(url: str, stream: bool) -> str:
    client: Any = ollama.Client(host=url)
    try:
        list(client.chat("m", MESSAGES, stream=stream))
    except ollama.ResponseError as error:
        return error.error
    raise AssertionError


def from_ollama_js(url: str, stream: bool, folder: str) -> str:
    script = """const [host, request] = process.argv.slice(1), {Ollama} = require("ollama");
        (async () => { for await (const _ of await new Ollama({host}).chat(JSON.parse(request))); })()
            .catch(error => console.log(error.message))"""
    request = json.dumps({"model": "m", "messages": MESSAGES, "stream": stream})
    return subprocess.check_output(["node", "-e", script, url, request], cwd=folder, text=True)


def from_gemini(url: str, stream: bool) -> str:
    client = genai.Client(api_key="unused", http_options={"base_url": url})
    generate: Any = client.models.generate_content_stream if stream else client.models.generate_content
    try:
        list(generate(model="m", contents=TEXT))
    except genai.errors.APIError as error:
        return f"{error.status} {error.message}"
    raise AssertionError


def from_interactions(url: str, stream: bool) -> str:
    client: Any = genai.Client(api_key="unused", http_options={"base_url": url, "retry_options": {"attempts": 1}})
    try:
        # In a stream, the SDK raises nothing.
        error = [*client.interactions.create(model="m", input=TEXT, stream=stream)][-1].error
    except APIStatusError as raised:
        body: Any = raised.body
        return "{code} {message}".format(**body["error"])
    return f"{error.code} {error.message}"


def from_bedrock(url: str, stream: bool) -> str:
    config = botocore.config.Config(retries={"total_max_attempts": 1})
    session = boto3.Session("unused", "unused", region_name="us-east-1")
    client = session.client("bedrock-runtime", endpoint_url=url, config=config)
    request = {"modelId": "m", "messages": [{"role": "user", "content": [{"text": TEXT}]}]}
    try:
        list(client.converse_stream(**request)["stream"] if stream else client.converse(**request))
    except botocore.exceptions.ClientError as error:
        return "{Code} {Message}".format(**error.response["Error"])
    raise AssertionError


def from_cohere(url: str, stream: bool) -> str:
    client: Any = cohere.ClientV2(api_key="unused", base_url=url)
    request = {"model": "m", "messages": MESSAGES, "request_options": {"max_retries": 0}}
    try:
        return str([*client.chat_stream(**request)][-1].delta.error if stream else client.chat(**request).id)
    except cohere.core.ApiError as error:
        return str(error.body["message"])


def main(program: str, node_folder: str) -> None:
    # What the error starts with for a cut, and for a dead upstream.
    clients: list[tuple[Callable[[str, bool], str], str, str]] = [
        (from_openai, "context_length_exceeded", "bad_gateway"),
        (lambda url, stream: from_openai(url, stream, responses=True), "context_length_exceeded", "bad_gateway"),
        (from_anthropic, "invalid_request_error prompt is too long: ", "api_error promptpress"),
        (from_ollama, "input length (", "promptpress"),
        (lambda url, stream: from_ollama_js(url, stream, node_folder), "input length (", "promptpress"),
        (from_gemini, "INVALID_ARGUMENT The input token count (", "UNAVAILABLE promptpress"),
        (from_interactions, "context_length_exceeded The input token count (", "bad_gateway promptpress"),
        (from_bedrock, "ValidationException Input is too long", "ServiceUnavailableException promptpress"),
        (from_cohere, "too many tokens: ", "promptpress"),
    ]
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with proxy(program, f"http://127.0.0.1:{server.server_port}", "--fail-on-cut") as (url, _log):
        for ask, too_long, _ in clients:
            for stream in (False, True):
                error = ask(url, stream)
                assert error.lower().startswith(too_long.lower()), (ask, stream, error)
        server.shutdown()
        server.server_close()
        for ask, _, dead in clients:
            error = ask(url, False)
            assert error.startswith(dead) and "the upstream failed" in error, (ask, error)
    print(f"{len(clients)} clients passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
