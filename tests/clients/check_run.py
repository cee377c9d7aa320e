"""Runs Claude Code, Codex, opencode, Gemini CLI and aider under `run`, as docs/run.md says to, against a stand-in.

The stand-in is the office's proxy too, and refuses each tunnel. So no request leaves the machine.

usage: check_run.py PROMPTPRESS FOLDER...     (the folders that have the agents' programs)
"""

import base64
import json
import os
import sys
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from agents import LAST_WORDS, Json, run_until_done
from check_agents import REWRITTEN, TOKENS, StandIn, serving

ACCOUNT = "account"
CODEX = ["codex", "exec", "--model", "gpt-5.5", "--sandbox", "danger-full-access", "--skip-git-repo-check", "Go"]
CODEX_CONFIG = 'chatgpt_base_url = "{url}/backend-api/"\n[analytics]\nenabled = false\n[features]\nplugins = false\n'
AIDER = ["aider", "--message", "Go", "--no-git", "--no-check-update", "--no-analytics", "--no-show-model-warnings"]
OPENCODE_PARTS = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"]


class AnyProvider(StandIn):
    """It also plays ChatGPT's accounts, and Ollama's own API."""

    def answer(self, body: Json) -> None:
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() + b"\n")

    def do_GET(self) -> None:
        if not self.path.endswith("/accounts/check"):
            return self.send_error(404)
        routing = {"workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}
        self.answer({"accounts": [{"id": ACCOUNT, **routing}]})

    def do_POST(self) -> None:
        route = self.path.split("?")[0]
        if route == "/api/chat":
            self.requests.append(self.body().decode())
            message = {"role": "assistant", "content": LAST_WORDS}
            self.answer({"model": "m", "message": message, "done": True, "prompt_eval_count": TOKENS, "eval_count": 1})
        elif route.endswith(("/messages", "/responses", "/chat/completions", ":streamGenerateContent")):
            super().do_POST()
        else:
            self.send_error(404)


@dataclass
class Recipe:
    """`{url}` in a variable or a file stands for the stand-in."""

    flags: list[str]
    command: list[str]
    variables: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    # What must come back of the command that the stand-in has the agent run.
    result: str = REWRITTEN


def chatgpt_sign_in() -> str:
    """Codex's auth.json, with a token that is made up."""
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": ACCOUNT}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "none", "account_id": ACCOUNT}
    return json.dumps({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()})


def recipes() -> list[Recipe]:
    claude = {"ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    codex = {".codex/config.toml": CODEX_CONFIG}
    opencode = {f"OPENCODE_DISABLE_{part}": "1" for part in OPENCODE_PARTS}
    own = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "{env:OPENAI_BASE_URL}"}, "models": {"m": {}}}
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}

    def aider(provider: str, model: str, variable: str, url: str) -> Recipe:
        keys = {f"{name}_API_KEY": "none" for name in ["OPENAI", "ANTHROPIC", "GEMINI"]}
        variables = {variable: url, "LITELLM_LOCAL_MODEL_COST_MAP": "True", **keys}
        flags = ["--provider", provider] if provider else []
        return Recipe(flags, [*AIDER, "--model", model], variables, result="")

    return [
        Recipe(
            ["--server", "generic"],
            ["claude", "-p", "Go", "--allowedTools", "Bash"],
            {"ANTHROPIC_BASE_URL": "{url}", **claude},
        ),
        Recipe(["--provider", "openai"], CODEX, {"OPENAI_BASE_URL": "{url}/v1", "CODEX_API_KEY": "none"}, codex),
        Recipe(
            ["--provider", "chatgpt"],
            CODEX,
            {"OPENAI_BASE_URL": "{url}/backend-api/codex"},
            {".codex/auth.json": chatgpt_sign_in(), **codex},
        ),
        Recipe(["--provider", "ollama"], CODEX, {"OLLAMA_HOST": "{url}"}, codex),
        Recipe(
            ["--provider", "anthropic"],
            ["opencode", "run", "--model", "anthropic/claude-sonnet-4-6", "Go"],
            {"ANTHROPIC_BASE_URL": "{url}/v1", "ANTHROPIC_API_KEY": "none", **opencode},
        ),
        Recipe(
            [],
            ["opencode", "run", "Go"],
            {"OPENAI_BASE_URL": "{url}/v1", **opencode},
            {"opencode.json": json.dumps({"model": "local/m", "provider": {"local": own}})},
        ),
        Recipe(
            ["--provider", "gemini"],
            ["gemini", "--model", "gemini-2.5-pro", "--yolo", "--skip-trust", "--prompt", "Go"],
            {"GOOGLE_GEMINI_BASE_URL": "{url}", "GEMINI_API_KEY": "none"},
            {".gemini/settings.json": json.dumps(gemini)},
            # It puts a label before the output, whose JSON then stays as it is.
            result='"answer"',
        ),
        aider("", "openai/m", "OPENAI_API_BASE", "{url}/v1"),
        # Here the variable that aider reads is made from the other one.
        aider("gemini", "gemini/gemini-2.5-pro", "GOOGLE_GEMINI_BASE_URL", "{url}"),
        aider("ollama", "ollama_chat/m", "OLLAMA_HOST", "{url}"),
    ]


def check(program: str, recipe: Recipe, path: str, url: str) -> None:
    StandIn.requests.clear()
    with tempfile.TemporaryDirectory() as home:
        for name, text in recipe.files.items():
            Path(home, name).parent.mkdir(exist_ok=True)
            Path(home, name).write_text(text.replace("{url}", url))
        variables = {name: value.replace("{url}", url) for name, value in recipe.variables.items()}
        environment = {"PATH": path, "HOME": home, "HTTPS_PROXY": url, "HTTP_PROXY": url, **variables}
        command = [program, "run", "--profile", "lean", *recipe.flags, "--", *recipe.command]
        told = run_until_done(command, Path(home), environment)
    assert any(json.dumps(recipe.result)[1:-1] in request for request in StandIn.requests), told
    assert f"requests to a model: {len(StandIn.requests)}, failed: 0." in told, told
    assert f"requests to {url}: " in told, told
    print(*recipe.flags, recipe.command[0])
    print(*(f"  {line}" for line in told.splitlines() if "promptpress:" in line), sep="\n")


def main() -> None:
    program, *folders = (str(Path(argument).absolute()) for argument in sys.argv[1:])
    with serving(AnyProvider) as url:
        for recipe in recipes():
            check(program, recipe, os.pathsep.join([*folders, os.environ["PATH"]]), url)


if __name__ == "__main__":
    main()
