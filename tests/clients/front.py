"""A stand-in before a real server. It has the server read each prompt, and then plays the model, whose own replies are noise."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from http.server import ThreadingHTTPServer

from agents import Json, ScriptedModel
from local_servers import call

PROMPT_ROUTES = ("/v1/chat/completions", "/v1/messages", "/v1/responses")


@contextlib.contextmanager
def front_of(host: str, next_command: Callable[[Json, int], str | None]) -> Iterator[str]:
    """Gives its URL. `next_command` gets each request and its size in tokens, and gives what the agent is to run, if anything."""

    class Front(ScriptedModel):
        def do_POST(self) -> None:
            body = self.body()
            is_prompt = self.command == "POST" and self.path.split("?")[0] in PROMPT_ROUTES
            request = json.loads(body) if is_prompt else {}
            if is_prompt:
                body = json.dumps(request | {"stream": False, "max_tokens": 1, "max_output_tokens": 1}).encode()
            # An agent's calls to other hosts come here as to a proxy, and are refused.
            status, answer = call(host, self.command, self.path, body) if self.path.startswith("/") else (403, b"")
            if not is_prompt or status != 200:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(answer)
                return
            usage = json.loads(answer)["usage"]
            tokens = usage.get("prompt_tokens") or usage["input_tokens"] + usage.get("cache_read_input_tokens", 0)
            self.play(request, next_command(request, tokens), tokens)

        do_GET = do_DELETE = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{front.server_port}"
        front.shutdown()
