#!/usr/bin/env python3
"""Writes the program's built-in prices from LiteLLM's list, and dates them today.

usage: renew_prices.py LIST SOURCE

LIST is LiteLLM's model_prices_and_context_window.json. SOURCE names its version, such as "LiteLLM 1.115.1".
"""

import datetime
import json
import re
import sys
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "src/cli/prices/table.json"
OWN_PROVIDERS = {"anthropic", "openai", "gemini", "vertex_ai-language-models"}
OWN_MODEL = re.compile(r"(gemini/)?(claude|gpt|o\d|codex|gemini)[^/]*")
# Bedrock charges more in one region, and the list keeps retired models only there.
BEDROCK_MODEL = re.compile(r"([a-z]+\.)?anthropic\.claude-[^/]*")
# The keys that src/cli/prices/list.rs reads.
KEY = re.compile(
    r"(input_cost_per_token|output_cost_per_token|cache_read_input_token_cost"
    r"|cache_creation_input_token_cost(_above_1hr|_above_12hr)?)(_above_\d+k_tokens)?"
    r"|input_cost_per_token_(priority|flex|batches)|provider_specific_entry"
)


def is_wanted(name: str, entry: dict[str, Any]) -> bool:
    is_own = entry.get("litellm_provider") in OWN_PROVIDERS and OWN_MODEL.fullmatch(name)
    has_price = entry.get("mode") in ("chat", "responses") and entry.get("input_cost_per_token")
    return bool(has_price and (is_own or BEDROCK_MODEL.fullmatch(name)))


def main(list_file: str, source: str) -> None:
    listed = json.loads(Path(list_file).read_text(encoding="utf-8"))
    models = {
        name.removeprefix("gemini/"): {key: entry[key] for key in sorted(entry) if KEY.fullmatch(key)}
        for name, entry in sorted(listed.items())
        if is_wanted(name, entry)
    }
    if not models:
        sys.exit(f"{list_file} has no price of a Claude, GPT or Gemini model")
    about = {"date": datetime.date.today().isoformat(), "source": source}
    entries = [("about", about), *sorted(models.items())]
    lines = (f"{json.dumps(name)}:{json.dumps(entry, separators=(',', ':'))}" for name, entry in entries)
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"{len(models)} models")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
