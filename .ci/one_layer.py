"""Copies a model with its first layer alone. It counts tokens as before, many times faster, and talks nonsense.

usage: one_layer.py MODEL_FOLDER NEW_FOLDER
"""

import json
import re
import shutil
import struct
import sys
from pathlib import Path


def main(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for file in source.glob("*.json"):
        shutil.copy(file, target)
    config = json.loads((source / "config.json").read_text())
    # A real agent's conversation needs a longer window than the model was trained for.
    changes = {"num_hidden_layers": 1, "max_position_embeddings": 32768}
    (target / "config.json").write_text(json.dumps(config | changes))

    weights = (source / "model.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", weights)[0]
    tensors, data = {}, bytearray()
    for name, tensor in json.loads(weights[8:start]).items():
        if name != "__metadata__" and not re.search(r"\.layers\.[1-9]", name):
            begin, end = tensor["data_offsets"]
            tensors[name] = {**tensor, "data_offsets": [len(data), len(data) + end - begin]}
            data += weights[start + begin : start + end]
    header = json.dumps(tensors).encode()
    (target / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
