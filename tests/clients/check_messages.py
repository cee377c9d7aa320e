"""Runs Claude Code and Codex under `run`, against a real Ollama and a real llama-server whose templates spoil messages.

Each server's own rendering must hold every system and developer message that the agent sent, in its place. Over the
conversation, the server must read little more than what was new.

usage: check_messages.py PROGRAM AGENTS_FOLDER OLLAMA LLAMA_SERVER WEIGHTS [FLAG...]

WEIGHTS is a GGUF file among Ollama's blobs. The flags go to `run`. With any, the figures are only printed.
"""

import contextlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agents import Json, run_until_done
from front import front_of
from local_servers import MODEL, LocalServer, llama_server, ollama

TURNS = 6
QUESTION = "Which berths are free?"
COMMAND = "seq -f 'Berth %g is free until the next tide.' 1 20"
OLLAMAS_WINDOW = 4096
MAX_READ_PER_NEW = 1.05
BILLING_LINE = "x-anthropic-billing-header:"
# Like most of Ollama's templates, it moves system messages to the top, and knows no `developer`.
HOISTING = """<|im_start|>system
{{ .System }}{{ range .Tools }}{{ . }}{{ end }}<|im_end|>
{{ range .Messages }}{{ if or (eq .Role "user") (eq .Role "assistant") (eq .Role "tool") }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""


@dataclass
class Turn:
    prompt: str
    tokens: int
    # By the server, in this turn and all before it.
    tokens_read: int


@contextlib.contextmanager
def observing(server: LocalServer) -> Iterator[tuple[str, list[Turn]]]:
    """Gives a URL for the server, and the turns that are taken there."""
    turns: list[Turn] = []

    def next_command(_: Json, tokens: int) -> str | None:
        turns.append(Turn(server.last_prompt(), tokens, server.tokens_read()))
        return COMMAND if len(turns) <= TURNS else None

    with front_of(server.host, next_command) as url:
        yield url, turns


def converse(run: list[str], folder: str, agent: str, url: str) -> tuple[Json, str]:
    """Gives the agent's last request as it wrote it, and all that was printed. Any other call of its ends at the stand-in."""
    if agent == "claude":
        command = ["claude", "-p", QUESTION, "--model", MODEL, "--tools", "Bash", "--allowedTools", "Bash"]
        settings = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
    else:
        quiet = ["-c", "analytics.enabled=false", "-c", "features.plugins=false", "--skip-git-repo-check"]
        command = ["codex", "exec", "--model", MODEL, "--sandbox", "danger-full-access", *quiet, QUESTION]
        settings = {"OPENAI_BASE_URL": f"{url}/v1", "CODEX_API_KEY": "none"}
    with tempfile.TemporaryDirectory() as home:
        proxies = {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1"}
        environment = {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": home, **proxies, **settings}
        recording = Path(home, "recording.jsonl")
        printed = run_until_done([*run, "--record", str(recording), "--", *command], Path(home), environment)
        return json.loads(json.loads(recording.read_text().splitlines()[-1])["request"]), printed


def texts_of(content: str | list[Json] | None) -> list[str]:
    blocks = [{"text": content}] if isinstance(content, str) else content or []
    return [block["text"] for block in blocks if block.get("text") and not block["text"].startswith(BILLING_LINE)]


def out_of_place(request: Json, prompt: str) -> tuple[int, int]:
    """How many of the request's texts the prompt lacks behind the text before, and how many there are."""
    texts = texts_of(request.get("system") or request.get("instructions"))
    for message in request.get("messages") or request["input"]:
        texts += texts_of(message.get("content"))
    # llama-server shows its prompt as it decodes the tokens, which drops some blanks.
    rest, missing = "".join(prompt.split()), 0
    for text in texts:
        _, found, after = rest.partition("".join(text.split()))
        rest, missing = (after, missing) if found else (rest, missing + 1)
    return missing, len(texts)


def main(program: str, folder: str, ollama_program: str, llama_program: str, weights: str, *flags: str) -> None:
    servers: dict[str, Callable[[], contextlib.AbstractContextManager[LocalServer]]] = {
        "Ollama, hoisting": lambda: ollama(ollama_program, Path(weights), {"template": HOISTING}),
        "Ollama, qwen3-coder": lambda: ollama(
            ollama_program, Path(weights), {"renderer": "qwen3-coder", "parser": "qwen3-coder"}
        ),
        "llama-server, hoisting": lambda: llama_server(
            llama_program, Path(weights), Path(__file__).with_name("hoisting.jinja")
        ),
    }
    for name, start in servers.items():
        for agent in ("claude", "codex"):
            with start() as server, observing(server) as (url, turns):
                request, printed = converse([os.path.abspath(program), "run", *flags], folder, agent, url)
            first, *_, last = turns
            read, new = last.tokens_read - first.tokens_read, last.tokens - first.tokens
            missing, texts = out_of_place(request, last.prompt)
            figures = f"{name}, {agent}: {missing} of {texts} texts lost or moved, the first prompt has {first.tokens} tokens, then {read} read for {new} new"
            print(figures, flush=True)
            if not flags:
                assert len(turns) == TURNS + 1 and missing == 0 and BILLING_LINE not in last.prompt, figures
                assert 0 < read <= MAX_READ_PER_NEW * new, figures
                assert "not judged: 0" in printed, printed
                prevented = re.search(r"Gained: (\d+) cuts? prevented \(measured\)", printed)
                too_long = sum(turn.tokens > OLLAMAS_WINDOW for turn in turns) if name.startswith("Ollama") else 0
                assert (int(prevented[1]) if prevented else 0) == too_long, printed
                print(*(f"  {line}" for line in printed.splitlines() if re.search("Gained:|Cost:", line)), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
