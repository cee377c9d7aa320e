"""Writes starting inputs for the fuzz targets, from the test vectors and any recorded exchanges.

usage: seed.py OUT_FOLDER [FOLDER_OF_EXCHANGES]
"""

import base64
import hashlib
import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# In the order of `Format::ALL`.
PATHS = ["/chat/completions", "/responses", "/messages", "Content", "/converse", "/api/chat", "/v2/chat"]


def main(out: str, exchanges: str = "none") -> None:
    def write(target: str, data: bytes) -> None:
        folder = Path(out, target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)

    def request(path: str, body: str, response: bytes) -> None:
        index = next((index for index, part in enumerate(PATHS) if part in path), 0)
        for profile in range(3):
            write("request", bytes([index + profile * len(PATHS)]) + body.encode())
        write("response", bytes([index, 35]) + response)
        write("settings", b"{}\0" + path.encode() + b"\0authorization\0AWS4-x")
        calls = [b"\0", b"\1" + body.encode(), b"\2content-type: text/event-stream", b"\3" + response, b"\4", b"\5"]
        write("capi", b"\xfe".join([b'{"profile":"dense-2","ask_for_usage":true}', path.encode(), *calls]))

    for file in ROOT.glob("tests/vectors/*.jsonl"):
        for vector in map(json.loads, file.read_bytes().splitlines()):
            if vector["op"] == "rewrite":
                request(vector["path"], vector["input"], b'data: {"usage":{"prompt_tokens":9}}\n\ndata: [DONE]\n\n')
            elif vector["op"] == "compact":
                write("result", vector["input"].encode())
                write("result", (vector["input"] + '\0bash\0{"command":"gh api a/b | jq .c"}').encode())
            else:
                write("schema", (vector["input"] + "\0" + vector.get("description", "\n  A\n    b\n")).encode())
    for settings in re.findall(r"```json\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.DOTALL):
        write("settings", settings.encode())
    for file in Path(exchanges).glob("**/*.json"):
        exchange = json.loads(file.read_text())
        response = (exchange.get("response") or "").encode() + base64.b64decode(exchange.get("response_base64", ""))
        request(exchange["path"], exchange["request"], response)


if __name__ == "__main__":
    main(*sys.argv[1:])
