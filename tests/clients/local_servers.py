"""A real Ollama and a real llama-server, each on a free loopback port. Each tells what its model was given."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path

from agents import Json

MODEL = "smol"
WINDOW = 32768
START_SECONDS = 60


class FailedToStart(Exception):
    """Holds the server's log."""


def call(host: str, method: str, path: str, body: bytes = b"") -> tuple[int, bytes]:
    with contextlib.closing(HTTPConnection(host)) as connection:
        connection.request(method, path, body or None, {"content-type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()


class LocalServer(ABC):
    def __init__(self, home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.host = f"127.0.0.1:{free.getsockname()[1]}"
        self.home, self.log = home, home / "log"

    def call(self, method: str, path: str, body: bytes = b"") -> tuple[int, bytes]:
        return call(self.host, method, path, body)

    @contextlib.contextmanager
    def running(self, command: list[str], settings: dict[str, str], ready_path: str) -> Iterator[None]:
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), **settings}
        with self.log.open("w") as log:
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not self.answers(ready_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise FailedToStart(self.log.read_text())
                time.sleep(0.05)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def answers(self, path: str) -> bool:
        try:
            return self.call("GET", path)[0] == 200
        except OSError:
            return False

    @abstractmethod
    def last_prompt(self) -> str:
        """As the chat template made it."""

    @abstractmethod
    def tokens_read(self) -> int:
        """Of all prompts so far, without those that came from the cache."""


class Ollama(LocalServer):
    def logged(self, pattern: str) -> list[str]:
        return re.findall(pattern, self.log.read_text(errors="replace"))

    def last_prompt(self) -> str:
        prompt = self.logged(r'msg="completion request" prompt=(".*"|\S+)')[-1]
        # The log quotes only a text that needs it.
        return str(json.loads(prompt)) if prompt.startswith('"') else prompt

    def tokens_read(self) -> int:
        return sum(map(int, self.logged(r"loading cache slot.* remaining=(\d+)")))


class LlamaServer(LocalServer):
    def last_prompt(self) -> str:
        return str(json.loads(self.call("GET", "/slots")[1])[0]["prompt"])

    def tokens_read(self) -> int:
        metrics = self.call("GET", "/metrics")[1].decode()
        return int(float(re.findall(r"^llamacpp:prompt_tokens_total (\S+)", metrics, re.MULTILINE)[0]))


@contextlib.contextmanager
def ollama(program: str, weights: Path, recipe: Json) -> Iterator[Ollama]:
    """`recipe` has the model's `template` or `renderer`. The window is Ollama's own, of 4,096 tokens."""
    with tempfile.TemporaryDirectory() as home:
        server = Ollama(Path(home))
        settings = {"OLLAMA_HOST": server.host, "OLLAMA_NO_CLOUD": "1", "OLLAMA_DEBUG": "2"}
        with server.running([program, "serve"], settings, "/api/version"):
            digest = weights.name.replace("-", ":")
            assert server.call("POST", f"/api/blobs/{digest}", weights.read_bytes())[0] == 201
            made = {"model": MODEL, "files": {"model.gguf": digest}, "stream": False, **recipe}
            status, answer = server.call("POST", "/api/create", json.dumps(made).encode())
            assert status == 200, answer
            yield server


@contextlib.contextmanager
def llama_server(program: str, weights: Path, template: Path) -> Iterator[LlamaServer]:
    with tempfile.TemporaryDirectory() as home:
        server = LlamaServer(Path(home))
        host, port = server.host.split(":")
        files = ["--model", str(weights), "--chat-template-file", str(template)]
        flags = f"--host {host} --port {port} --ctx-size {WINDOW} --parallel 1 --fit off --offline --jinja --metrics"
        with server.running([program, *files, *flags.split()], {"LLAMA_SERVER_SLOTS_DEBUG": "1"}, "/health"):
            yield server
