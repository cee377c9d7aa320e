"""The processes under test: the proxy, on a free loopback port, and the Ollama that .ci/run starts."""

import contextlib
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import ollama


@contextlib.contextmanager
def proxy(program: str, upstream: str, *flags: str) -> Iterator[tuple[str, list[str]]]:
    """Gives its URL, and the lines of its log, which are whole once it has ended."""
    command = [program, "proxy", "--upstream", upstream, "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        url, log = process.stderr.readline().split()[-1], list[str]()
        reader = threading.Thread(target=log.extend, args=[process.stderr])
        reader.start()
        try:
            yield url, log
        finally:
            process.terminate()
            reader.join()
    assert process.returncode == 0, log


class OllamaLog:
    def __init__(self, path: str) -> None:
        self.path, self.read = Path(path), Path(path).stat().st_size

    def news(self) -> str:
        """What was logged since the last call of this or of `loads`."""
        new = self.path.read_bytes()[self.read :]
        self.read += len(new)
        return new.decode(errors="replace")

    def loads(self, allows_cuts: bool = False) -> list[int]:
        """The windows that were loaded since then."""
        text = self.news()
        # A probe that does not fit is logged as "truncating input messages". Only counts show that no request lost any.
        assert allows_cuts or "truncating input prompt" not in text, "Ollama cut a prompt"
        return [int(size) for size in re.findall(r"Operation:commit .*? KvSize:(\d+)", text)]


def unload(url: str, model: str) -> None:
    """Ollama answers before the model has gone, and the proxy would keep the window that it finds."""
    server = ollama.Client(host=url)
    server.generate(model, keep_alive=0)
    deadline = time.monotonic() + 60
    while server.ps().models:
        assert time.monotonic() < deadline, "the model stays loaded"
        time.sleep(0.05)
