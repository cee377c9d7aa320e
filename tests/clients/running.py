"""The proxy as a process of its own, on a free loopback port."""

import contextlib
import subprocess
import threading
from collections.abc import Iterator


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
