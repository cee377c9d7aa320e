"""Sends the same random conversations to a real Ollama with and without the proxy, which must be no worse.

- What Ollama reads whole alone, it reads whole through the proxy, and it loads the model no more often.
- What it would have cut is read whole, for one more load, or is refused if it is over the limit.

Each turn is padded to a few tokens under or over a window, or is left as it is.

usage: check_harmless.py PROGRAM OLLAMA_URL OLLAMA_LOG [SEED [CONVERSATIONS]]

The Ollama is the one that .ci/run starts: the model `smol`, with a window of 512 tokens.
"""

import itertools
import json
import random
import re
import subprocess
import sys
from dataclasses import dataclass
from http.client import HTTPConnection

import conversations
import ollama
from conversations import CHAT, COMPLETIONS, MESSAGES, OWN_CHAT, OWN_GENERATE, RESPONSES, Json
from running import OllamaLog, proxy, unload

DEFAULT, LIMIT, WIDE = 512, 2048, 8192
TURNS = 5
REPLY = 1
# A probe's own two messages may make the window grow so many tokens early.
PROBE_FRAME = 32
PATHS = [CHAT, MESSAGES, RESPONSES, OWN_CHAT, COMPLETIONS, OWN_GENERATE]
# The first is the model's own template. Their number and that of the paths have no common factor, so all pairs come.
RENDERERS = ["", "qwen3-coder", "glm-4.7", "qwen3.5", "gemma4", "lfm2", "nemotron-3-nano"]


@dataclass
class Turn:
    body: Json
    # The prompt's whole size.
    tokens: int


@dataclass
class Session:
    model: str
    path: str
    turns: list[Turn]


def count(url: str, path: str, body: Json) -> int | str:
    """How many tokens Ollama read, or else the error."""
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", path, json.dumps(body), {"content-type": "application/json"})
    text = connection.getresponse().read().decode()
    counts = re.findall(r'"(?:prompt_eval_count|prompt_tokens|input_tokens)":(\d+)', text)
    return int(counts[-1]) if counts else text


def plan(dice: random.Random, upstream: str, model: str, path: str) -> Session:
    """Has Ollama count each turn in a window that holds any."""
    talk, paddings, turns = conversations.random_conversation(dice, TURNS), list[int](), list[Turn]()
    stream: Json = {"stream": dice.random() < 0.5}
    if stream["stream"] and path in (CHAT, COMPLETIONS):
        stream |= {"stream_options": {"include_usage": True}}

    def measured(padding: int) -> Turn:
        body = conversations.request(path, talk, [*paddings, padding], REPLY) | stream
        tokens = count(upstream, path, body | {"model": f"{model}-wide"})
        assert isinstance(tokens, int), tokens
        return Turn(body | {"model": model}, tokens)

    under, over = dice.choice([1, 2, 9, 40]), dice.choice([1, 2, 9, 40])
    aims = [0, DEFAULT - PROBE_FRAME - under, DEFAULT + over, LIMIT - under, LIMIT + over]
    for aim in aims[: dice.choice([2, TURNS, TURNS, TURNS])]:
        turn = measured(0)
        padding = max(0, aim - turn.tokens)
        turns.append(measured(padding) if padding else turn)
        # The last turn but one is at the limit already, so the last one takes its place.
        if aim != LIMIT - under:
            paddings.append(padding)
    return Session(model, path, turns)


def check(program: str, upstream: str, log: OllamaLog, session: Session) -> None:
    def send(url: str) -> tuple[list[int | str], list[int]]:
        unload(upstream, session.model)
        log.loads(allows_cuts=True)
        counts = [count(url, session.path, turn.body) for turn in session.turns]
        return counts, log.loads(allows_cuts=url == upstream)

    alone, loads_alone = send(upstream)
    with proxy(program, upstream, "--grow-window", str(LIMIT)) as (url, _):
        through, loads = send(url)
    sizes = [turn.tokens for turn in session.turns]
    story = f"{session.model} on {session.path}: of {sizes} it read {alone} alone, and {through} through the proxy"
    for size, got_alone, got in zip(sizes, alone, through, strict=True):
        assert got_alone == size or size > DEFAULT, story
        assert got == size if size <= LIMIT else "can't grow past" in str(got), story
    may_grow = max(sizes) + REPLY + PROBE_FRAME > DEFAULT
    assert loads_alone == [DEFAULT] and 1 <= len(loads) <= 1 + may_grow, (
        f"{story}; it loaded {loads_alone}, and {loads}"
    )
    subprocess.run([program, "derived", "--url", upstream, "--remove"], capture_output=True, check=True)


def main(program: str, upstream: str, log_path: str, seed: str = "1", sessions: str = "7") -> None:
    dice, server = random.Random(int(seed)), ollama.Client(host=upstream)
    models = [f"smol-{renderer or 'plain'}" for renderer in RENDERERS]
    for model, renderer in zip(models, RENDERERS, strict=True):
        fields = {"from": "smol", "renderer": renderer, "parser": renderer, "stream": False}
        assert "success" in str(count(upstream, "/api/create", fields | {"model": model}))
        server.create(f"{model}-wide", from_=model, parameters={"num_ctx": WIDE})
    pairs = zip(itertools.cycle(dice.sample(models, len(models))), itertools.cycle(PATHS))
    planned = [plan(dice, upstream, *pair) for pair in itertools.islice(pairs, int(sessions))]

    log = OllamaLog(log_path)
    for session in planned:
        check(program, upstream, log, session)
    for model in models:
        server.delete(model)
        server.delete(f"{model}-wide")
    sizes = [turn.tokens for session in planned for turn in session.turns]
    fitting, refused = sum(size <= DEFAULT for size in sizes), sum(size > LIMIT for size in sizes)
    assert fitting and refused and fitting + refused < len(sizes), sizes
    print(f"seed {seed}: of {len(sizes)} turns, {fitting} fit as they are, {refused} were refused, and the rest grew")


if __name__ == "__main__":
    main(*sys.argv[1:])
