"""Checks that a new program still takes an old one's commands, flags and stored files, and keeps its JSON keys.

usage: check_commands.py OLD_PROGRAM NEW_PROGRAM
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXCHANGES = HERE / "exchanges.jsonl"
SETTINGS = ["--config", str(HERE / "settings-1.json")]


def run(program: str, arguments: list[str], given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *arguments], input=given, capture_output=True, text=True, check=True)


def commands(program: str) -> set[str]:
    listing = run(program, ["--help"]).stdout.split("Commands:")[1].split("Options:")[0]
    return set(re.findall(r"(?m)^  (\w+)", listing)) - {"help"}


def flags(program: str, command: str) -> set[str]:
    """Each flag, and each flag with a value that its help lists."""
    found = set()
    for entry in re.split(r"(?m)^ +(?:-\w, )?(?=--)", run(program, [command, "--help"]).stdout)[1:]:
        flag = entry.split()[0]
        found.add(flag)
        for values in re.findall(r"\[possible values: ([^]]*)\]", entry):
            found.update(f"{flag} {value.strip()}" for value in values.split(","))
    return found


def differences(old: object, new: object, place: str) -> Iterator[str]:
    """Where `new` lacks or changes something of `old`. It may have more keys, and reword a message."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{place}.{key} is gone"
            elif key != "message":
                yield from differences(value, new[key], f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (was, now) in enumerate(zip(old, new, strict=True)):
            yield from differences(was, now, f"{place}[{index}]")
    elif old != new:
        yield f"{place} was {old!r}, and is {new!r}"


def outputs(program: str, settings: list[str]) -> dict[str, object]:
    lines = EXCHANGES.read_text().splitlines()
    rewritten = run(program, ["rewrite", "--report", *settings], json.loads(lines[0])["request"])
    verdicts = run(program, ["replay", str(EXCHANGES), *settings]).stdout.splitlines()
    return {
        "rewrite": rewritten.stdout,
        "rewrite --report": json.loads(rewritten.stderr),
        "replay": [json.loads(verdict) for verdict in verdicts],
        "report --json": json.loads(run(program, ["report", "--json", "-", *settings], lines[0]).stdout),
    }


def main(old: str, new: str) -> int:
    faults = [f"the command {command} is gone" for command in commands(old) - commands(new)]
    compared = 0
    for command in commands(old) & commands(new):
        released = flags(old, command)
        compared += len(released)
        faults += [f"{command} {flag} is gone" for flag in released - flags(new, command)]
    for name, settings in [("defaults", []), ("stored settings", SETTINGS)]:
        faults += differences(outputs(old, settings), outputs(new, settings), name)
    print(*faults, f"{compared} flags and values, and the JSON of 3 commands: {len(faults)} differences", sep="\n")
    return 1 if faults or not compared else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
