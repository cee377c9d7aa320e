"""Sends a request through the proxy to an upstream with TLS: directly, through an office's proxy, and unproven.

usage: check_tls.py PROGRAM

All runs on loopback. The certificate is made here, with openssl.
"""

import contextlib
import json
import os
import select
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from running import proxy

CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get", "arguments": "{}"}}]}
REQUEST = {"messages": [CALL, {"role": "tool", "tool_call_id": "c", "content": '{ "id": 7 }'}]}


class Upstream(BaseHTTPRequestHandler):
    """Answers with the result that it was sent."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = request["messages"][-1]["content"].encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def office(upstream_port: int, asked_for: list[str]) -> type[BaseHTTPRequestHandler]:
    """An office's proxy, whose every tunnel leads to the upstream."""

    class Office(Upstream):
        def do_CONNECT(self) -> None:
            asked_for.append(self.path)
            with socket.create_connection(("127.0.0.1", upstream_port)) as upstream, contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other_end = {self.connection: upstream, upstream: self.connection}
                while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(1 << 16):
                    other_end[ready].sendall(data)

    return Office


def serve(handler: type[BaseHTTPRequestHandler], tls: ssl.SSLContext | None = None) -> int:
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def certificate(path: Path) -> Path:
    """Writes a key and its certificate into one file."""
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "-", "-subj", "/CN=models.test"]
    command += ["-addext", "subjectAltName=DNS:models.test,IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return path


def send(program: str, upstream: str, roots: Path, office_port: int) -> tuple[int, str]:
    environment = {"SSL_CERT_FILE": str(roots), "HTTPS_PROXY": f"http://127.0.0.1:{office_port}"}
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        proxy(program, upstream) as (url, _),
        contextlib.closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as client,
    ):
        client.request("POST", "/v1/chat/completions", json.dumps(REQUEST), {"content-type": "application/json"})
        response = client.getresponse()
        return response.status, response.read().decode()


def main(program: str, folder: Path) -> None:
    own, strangers = certificate(folder / "own.pem"), certificate(folder / "strangers.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own)
    port, tunnels = serve(Upstream, tls), list[str]()
    office_port = serve(office(port, tunnels))
    rewritten = (200, '{"id":7}')

    assert send(program, f"https://127.0.0.1:{port}", own, office_port) == rewritten
    assert tunnels == []
    assert send(program, "https://models.test", own, office_port) == rewritten
    assert tunnels == ["models.test:443"]
    for upstream, roots in [("https://models.test", strangers), ("https://other-name.test", own)]:
        status, message = send(program, upstream, roots, office_port)
        assert status == 502 and "certificate" in message, message
    print("TLS works directly and through a tunnel, and a wrong certificate or name is refused")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
