"""Checks that the built-in floor is never over a real token count, and prints its median ratio.

usage: check_floor.py PROGRAM UDHR_FOLDER [CORPUS_FOLDER]

The floor of a text is the `held` that `promptpress replay` gives for a request of that text alone.
"""

import base64
import gzip
import html
import importlib.metadata
import json
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import huggingface_hub
import tiktoken
import tokenizers

Counter = Callable[[str], int]
ROOT = Path(__file__).resolve().parents[2]
# The pattern that o200k, Llama 4 and, but for digits and contractions, Tekken split text with.
WORD = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]%s[\p{Ll}\p{Lm}\p{Lo}\p{M}]%s(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
O200K = "|".join(
    [WORD % ("*", "+"), WORD % ("+", "*"), r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"]
)


def byte_pairs(pattern: str, tokens: list[bytes]) -> Counter:
    ranks = {base64.b64decode(token): rank for rank, token in enumerate(tokens)}
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return lambda text: len(encoding.encode_ordinary(text))


def packaged(package: str, path: str) -> bytes:
    return Path(str(importlib.metadata.distribution(package).locate_file(path))).read_bytes()


def from_hub(model: str) -> Counter:
    tokenizer = tokenizers.Tokenizer.from_file(huggingface_hub.hf_hub_download(model, "tokenizer.json"))
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


def counters() -> dict[str, Counter]:
    metadata = subprocess.check_output(["cargo", "metadata", "--all-features", "--format-version=1"], cwd=ROOT)
    crate = next(Path(p["manifest_path"]) for p in json.loads(metadata)["packages"] if p["name"] == "bpe-openai")
    o200k = gzip.decompress((crate.parent / "data/o200k_base.tiktoken.gz").read_bytes())
    tekken = json.loads(packaged("mistral-common", "mistral_common/data/tekken_240911.json"))
    size = tekken["config"]["default_vocab_size"] - tekken["config"]["default_num_special_tokens"]
    return {
        "o200k": byte_pairs(O200K, o200k.split()[::2]),
        "Llama 4": byte_pairs(O200K, packaged("llama-models", "llama_models/llama4/tokenizer.model").split()[::2]),
        "Tekken": byte_pairs(tekken["config"]["pattern"], [t["token_bytes"].encode() for t in tekken["vocab"][:size]]),
        "SmolLM2": from_hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
        "XLM-R": from_hub("FacebookAI/xlm-roberta-base"),
    }


def made_up() -> Iterator[tuple[str, str]]:
    rng = random.Random(1)

    def word() -> str:
        return rng.choice(["the", "order", "user_id", "GET", "null", "it's", "café", "北京", "a", "/var/log", "x86"])

    for _ in range(20):
        rows = [{"id": rng.randrange(10 ** rng.randrange(1, 12)), word(): word(), "ok": True} for _ in range(30)]
        yield "JSON", json.dumps(rows, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5)
        yield "JSON", json.dumps(rows, separators=(",", ":"))
        yield "logs", "".join(f"2026-01-0{n % 9} 10:{n:02}:00 [INFO] {word()} took {n}ms\r\n" for n in range(40))
        bar = rng.choice([" | ", ",", "\t", " │ "])
        yield "tables", "\n".join(bar.join(str(cell).ljust(rng.choice([0, 12])) for cell in r.values()) for r in rows)
    phrases = [
        "ありがとうございました",
        "よろしくお願いします",
        "おはようございます",
        "中华人民共和国",
        "微信公众号",
        "감사합니다",
        "สวัสดีครับ",
    ]
    for phrase in phrases:
        for gap in ("", " ", "\n", "。"):
            yield "set phrases", (phrase + gap) * 200
    for mark in [*"-=_*#.~/+ \n\t0a─═━█·…—ー哈　", "- ", "=-", ". ", "|---", "+---", "* ", "\r\n", "ha", "00 ", "●○"]:
        for width in (3, 16, 80, 4000):
            yield "rule lines", (mark * width + "\n") * max(1, 800 // width)


def samples(udhr: Path, corpus: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(udhr.glob("*.html")):
        paragraphs = re.findall(r"<p>(.*?)</p>", file.read_text(), re.DOTALL)
        yield "prose", html.unescape("\n".join(paragraphs))
    for file in sorted(ROOT.glob("src/**/*.rs")):
        yield "code", file.read_text()
    yield from made_up()
    for file in sorted(corpus.glob("conversations/*.json")):
        texts = [message.get("content") for message in json.loads(file.read_text())["messages"]]
        yield from (("agent traffic", text) for text in texts if isinstance(text, str))


def floors(program: str, texts: list[str]) -> list[int]:
    requests = (json.dumps({"messages": [{"role": "user", "content": text}]}) for text in texts)
    lines = "\n".join(json.dumps({"path": "/api/chat", "request": r, "status": 200, "response": ""}) for r in requests)
    output = subprocess.run([program, "replay", "-"], input=lines, text=True, capture_output=True, check=True)
    return [json.loads(line)["held"] for line in output.stdout.splitlines()]


def main(program: str, udhr: str, corpus: str = "none") -> int:
    rows = [(kind, text) for kind, text in samples(Path(udhr), Path(corpus)) if text]
    if sum(kind == "prose" for kind, _ in rows) < 400:
        sys.exit(f"{udhr} does not hold the translations")
    bounds, faults = floors(program, [text for _, text in rows]), 0
    for name, count in counters().items():
        ratios: dict[str, list[float]] = {}
        for (kind, text), floor in zip(rows, bounds, strict=True):
            tokens = count(text)
            ratios.setdefault(kind, []).append(floor / max(tokens, 1))
            if floor > tokens:
                faults += 1
                print(f"{name}: the floor {floor} is over {tokens} on {kind}: {text[:50]!r}")
        medians = ", ".join(f"{kind} {statistics.median(values):.2f}" for kind, values in ratios.items())
        print(f"{name}: highest {max(map(max, ratios.values())):.2f}; medians: {medians}")
    print(f"{len(rows)} texts, {faults} times over")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
