"""Has Claude Code and opencode outgrow a real Ollama's window, through a proxy with no flags.

usage: check_outgrow.py PROGRAM AGENTS_FOLDER OLLAMA_URL OLLAMA_LOG
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from agents import Json, run_agent
from front import front_of
from running import proxy

TURNS = 3
# Some 3,000 tokens.
COMMAND = "seq -f 'Berth %g is free until the next tide.' 1 220"


def prompt_sizes(program: str, agent: Path, flags: list[str], ollama: str) -> tuple[list[int], list[str]]:
    """Gives the proxy's log too."""
    sizes: list[int] = []

    def next_command(request: Json, tokens: int) -> str | None:
        if request.get("tools"):
            sizes.append(tokens)
        return COMMAND if len(sizes) <= TURNS else None

    with (
        front_of(ollama.removeprefix("http://"), next_command) as front,
        tempfile.TemporaryDirectory() as home,
        proxy(program, front) as (url, log),
    ):
        run_agent(agent, url, Path(home), front, flags)
    return sizes, log


def main(program: str, folder: str, ollama: str, log_path: str) -> None:
    logged = Path(log_path).stat().st_size
    for agent, flags in {"claude": ["--model", "smol", "--tools", "Bash"], "opencode": []}.items():
        sizes, log = prompt_sizes(program, Path(folder, agent), flags, ollama)
        growth = [later - earlier for earlier, later in pairwise(sizes)]
        assert len(growth) == TURNS and min(growth) > 2000, (sizes, log)
        assert b"truncating input prompt" not in Path(log_path).read_bytes()[logged:], "Ollama cut a prompt"
        print(f"{agent}: prompts of {sizes} tokens, none cut")


if __name__ == "__main__":
    main(*sys.argv[1:])
