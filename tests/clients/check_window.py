"""Has the official Python clients outgrow a real Ollama's window, through `proxy --grow-window`.

usage: check_window.py PROGRAM OLLAMA_URL OLLAMA_LOG

The Ollama is the one that .ci/run starts: the model `smol`, with a window of 512 tokens.
"""

import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import anthropic
import ollama
import openai
from running import OllamaLog, proxy, unload

LARGEST = 4096
SENTENCE = "The train leaves the station at noon. "
# Takes a URL, a model, messages and whether to stream. Gives the prompt's size and the reply's model.
Ask = Callable[[str, str, Any, bool], tuple[int | None, str | None]]


def api_chat(url: str, model: str, messages: Any, stream: bool) -> tuple[int | None, str | None]:
    chat, options = ollama.Client(host=url).chat, {"num_predict": 1}
    last = (
        [*chat(model, messages, options=options, stream=True)][-1] if stream else chat(model, messages, options=options)
    )
    return last.prompt_eval_count, last.model


def api_generate(url: str, model: str, messages: Any, stream: bool) -> tuple[int | None, str | None]:
    generate, options = ollama.Client(host=url).generate, {"num_predict": 1}
    prompt = "".join(message["content"] for message in messages)
    last = (
        [*generate(model, prompt, options=options, stream=True)][-1]
        if stream
        else generate(model, prompt, options=options)
    )
    return last.prompt_eval_count, last.model


def v1_chat(url: str, model: str, messages: Any, stream: bool) -> tuple[int | None, str | None]:
    create = openai.OpenAI(base_url=f"{url}/v1", api_key="unused").chat.completions.create
    last: Any
    if stream:
        last = [
            *create(model=model, messages=messages, max_tokens=1, stream=True, stream_options={"include_usage": True})
        ][-1]
    else:
        last = create(model=model, messages=messages, max_tokens=1)
    return last.usage.prompt_tokens, last.model


def v1_responses(url: str, model: str, messages: Any, stream: bool) -> tuple[int | None, str | None]:
    create: Any = openai.OpenAI(base_url=f"{url}/v1", api_key="unused").responses.create
    reply = create(model=model, input=messages, max_output_tokens=1, stream=stream)
    last = [*reply][-1].response if stream else reply
    return last.usage.input_tokens, last.model


def v1_messages(url: str, model: str, messages: Any, stream: bool) -> tuple[int | None, str | None]:
    client = anthropic.Anthropic(base_url=url, api_key="unused").messages
    last: Any
    if stream:
        with client.stream(model=model, messages=messages, max_tokens=1) as events:
            last = events.get_final_message()
    else:
        last = client.create(model=model, messages=messages, max_tokens=1)
    return last.usage.input_tokens, last.model


ASKS: list[Ask] = [api_chat, v1_chat, v1_responses, v1_messages, api_generate]
ROUTES = [(ask, stream) for ask in ASKS for stream in (False, True)]


def conversation(turns: int, sentences: int = 24) -> list[dict[str, str]]:
    roles = ["user", "assistant"] * turns
    return [{"role": role, "content": f"Turn {n}. {SENTENCE * sentences}"} for n, role in enumerate(roles[:-1])]


def is_too_long(ask: Ask, url: str, stream: bool) -> bool:
    try:
        ask(url, "smol", conversation(20), stream)
    except ollama.ResponseError as error:
        return error.status_code == 400 and "longer than the context length" in error.error
    except anthropic.BadRequestError as error:
        return "prompt is too long" in error.message
    except openai.APIError as error:
        return error.code == "context_length_exceeded"
    return False


def check_documents(program: str, upstream: str) -> None:
    """OpenAI's client asks for base64, unless it is told otherwise."""
    short, long = [SENTENCE, SENTENCE * 3], [SENTENCE, SENTENCE * 100]
    unload(upstream, "smol")
    with proxy(program, upstream, "--grow-window", str(LARGEST)) as (url, _):
        alone, through = (openai.OpenAI(base_url=f"{base}/v1", api_key="unused").embeddings for base in (upstream, url))
        formats: list[Any] = [{}, {"encoding_format": "float", "dimensions": 8}]
        for fields in formats:
            expected = alone.with_raw_response.create(model="smol", input=short, **fields).content
            assert through.with_raw_response.create(model="smol", input=short, **fields).content == expected
        tokens = through.create(model="smol", input=long).usage.prompt_tokens
        assert tokens == ollama.Client(host=url).embed("smol", long).prompt_eval_count
        assert tokens > 1.5 * alone.create(model="smol", input=long).usage.prompt_tokens


def main(program: str, upstream: str, log_path: str) -> None:
    server, log = ollama.Client(host=upstream), OllamaLog(log_path)
    server.create("smol-wide", from_="smol", parameters={"num_ctx": 2 * LARGEST})
    sizes = [1, 2, 3, 5]
    expected = {
        (ask, turns): ask(upstream, "smol-wide", conversation(turns), False)[0] for ask in ASKS for turns in sizes
    }
    assert (expected[api_chat, sizes[-1]] or 0) > 3 * 512
    log.loads()

    def check(url: str, ask: Ask, turns: int, stream: bool) -> None:
        assert ask(url, "smol", conversation(turns), stream) == (expected[ask, turns], "smol"), (ask, turns, stream)

    for ask, stream in ROUTES:
        unload(upstream, "smol")
        with proxy(program, upstream, "--grow-window", str(LARGEST)) as (url, _):
            for turns in sizes:
                check(url, ask, turns, stream)
            assert is_too_long(ask, url, stream), (ask, stream)
        loads = log.loads()
        assert loads == [512, LARGEST], (ask, stream, loads)

    unload(upstream, "smol")
    with proxy(program, upstream, "--grow-window", str(LARGEST)) as (url, _), ThreadPoolExecutor(8) as pool:
        jobs = [
            pool.submit(check, url, ask, sizes[n % len(sizes)], stream) for n, (ask, stream) in enumerate(ROUTES * 2)
        ]
        for job in jobs:
            job.result()
    loads = log.loads()
    assert loads in ([512, LARGEST], [LARGEST]), loads

    check_documents(program, upstream)

    server.delete("smol-wide")
    removed = subprocess.run([program, "derived", "--url", upstream, "--remove"], capture_output=True, check=True)
    assert removed.stdout and [model.model for model in server.list().models] == ["smol:latest"]
    print(f"{len(ROUTES)} routes passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
