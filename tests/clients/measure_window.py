"""Measures the delay that the growing window adds to the warm turns of recorded conversations, on a real Ollama.

Each turn is minified first, and gets a reply of one token. Ollama reads it once, so that it has the prompt in its cache.
Then it goes by turns straight to Ollama and through a proxy. There are several proxies, and each sees each turn once.
The first turn is not counted, since the proxies know nothing yet.

It fails if more than one turn in three needs a probe. Times are only shown.

usage: measure_window.py PROGRAM OLLAMA_URL OLLAMA_LOG RECORDING...

The Ollama is the one that .ci/run starts, with the model `smol`.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import ollama
from running import OllamaLog, proxy, unload

PROXIES = 7
LIMIT = 32768
Request = tuple[str, dict[str, Any]]


@dataclass
class Timing:
    straight: float
    through: float
    was_probed: bool


def requests_in(program: str, recording: str) -> list[Request]:
    requests = []
    for line in Path(recording).read_bytes().splitlines():
        row = json.loads(line)
        command = [program, "rewrite", "--path", row["path"]]
        minified = subprocess.run(command, input=row["request"].encode(), capture_output=True, check=True).stdout
        body = json.loads(minified) | {"stream": False, "max_tokens": 1, "max_output_tokens": 1}
        requests.append((row["path"], body))
    return requests


def milliseconds(url: str, request: Request, model: str) -> float:
    path, body = request
    text, connection = json.dumps(body | {"model": model}), HTTPConnection(url.removeprefix("http://"))
    start = time.perf_counter()
    connection.request("POST", path, text, {"content-type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer
    return 1000 * (time.perf_counter() - start)


def measure(program: str, upstream: str, log: OllamaLog, requests: list[Request]) -> list[Timing]:
    timings = []
    with contextlib.ExitStack() as stack:
        urls = [stack.enter_context(proxy(program, upstream))[0] for _ in range(PROXIES)]
        for url in urls:
            milliseconds(url, requests[0], "smol")
        for request in requests[1:]:
            milliseconds(upstream, request, "smol-wide")
            for url in urls:
                straight = milliseconds(upstream, request, "smol-wide")
                log.news()
                through = milliseconds(url, request, "smol")
                timings.append(Timing(straight, through, '"/api/chat"' in log.news()))
    return timings


def main(program: str, upstream: str, log_path: str, *recordings: str) -> None:
    server, log = ollama.Client(host=upstream), OllamaLog(log_path)
    server.create("smol-wide", from_="smol", parameters={"num_ctx": LIMIT})
    unload(upstream, "smol")
    for recording in recordings:
        timings = measure(program, upstream, log, requests_in(program, recording))
        for was_probed in (False, True):
            some = [timing for timing in timings if timing.was_probed == was_probed]
            if some:
                straight = statistics.median(timing.straight for timing in some)
                added = statistics.median(timing.through - timing.straight for timing in some)
                print(
                    f"{Path(recording).stem}: {len(some) / PROXIES:g} turns {'with' if was_probed else 'without'} a"
                    f" probe take {straight:.0f} ms straight, and {added:.0f} ms more ({1 + added / straight:.2f} times)"
                )
        assert 3 * sum(timing.was_probed for timing in timings) <= len(timings)
    server.delete("smol-wide")
    subprocess.run([program, "derived", "--url", upstream, "--remove"], capture_output=True, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
