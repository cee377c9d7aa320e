"""Has the official Python clients talk through the proxy to a real Ollama, streamed and not.

usage: check_clients.py PROGRAM OLLAMA_URL

The Ollama is the one that .ci/run starts: the model `smol`, with a window of 512 tokens.
"""

import sys
from collections.abc import Callable
from typing import Any

import anthropic
import ollama
import openai
from running import proxy

# Gives the prompt's size as the client sees it, or None if it did not ask for that.
Ask = Callable[[str, Any, bool], int | None]


def with_openai(url: str, messages: Any, stream: bool) -> int | None:
    create = openai.OpenAI(base_url=f"{url}/v1", api_key="unused").chat.completions.create
    if stream:
        # A chunk without choices, such as the usage that the proxy asks for, would fail here.
        ends = [
            chunk.choices[0].finish_reason
            for chunk in create(model="smol", messages=messages, max_tokens=2, stream=True)
        ]
        assert ends[-1], ends
        return None
    usage = create(model="smol", messages=messages, max_tokens=2).usage
    assert usage
    return usage.prompt_tokens


def with_anthropic(url: str, messages: Any, stream: bool) -> int:
    client = anthropic.Anthropic(base_url=url, api_key="unused").messages
    if not stream:
        return client.create(model="smol", messages=messages, max_tokens=2).usage.input_tokens
    with client.stream(model="smol", messages=messages, max_tokens=2) as events:
        return events.get_final_message().usage.input_tokens


def with_ollama(url: str, messages: Any, stream: bool) -> int | None:
    chat, options = ollama.Client(host=url).chat, {"num_predict": 2}
    last = (
        list(chat("smol", messages, options=options, stream=True))[-1]
        if stream
        else chat("smol", messages, options=options)
    )
    assert last.prompt_eval_count
    return last.prompt_eval_count


def main(program: str, upstream: str) -> None:
    clients: list[Ask] = [with_openai, with_anthropic, with_ollama]
    short, long = ([{"role": "user", "content": "The train leaves at noon. " * n}] for n in (3, 150))
    for ask in clients:
        for stream in (False, True):
            with proxy(program, upstream, "--ask-for-usage", "--allow-cuts") as (url, lines):
                assert ask(url, short, stream) == ask(upstream, short, stream)
                assert ask(url, long, stream) in (None, 512)
            log = "".join(lines)
            assert log.count(" 200 in ") == 2 and log.count("the server cut the prompt: it processed 512") == 1, log
            assert log.count("WARN") == 1, log
    print(f"{2 * len(clients)} passed, 0 failed")


if __name__ == "__main__":
    main(*sys.argv[1:])
