"""Random conversations with tools and reasoning, as requests on each of Ollama's routes."""

import json
import random
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
OWN_CHAT, OWN_GENERATE = "/api/chat", "/api/generate"
CHAT, MESSAGES, RESPONSES, COMPLETIONS = "/v1/chat/completions", "/v1/messages", "/v1/responses", "/v1/completions"
PHRASES = [
    "The tide turns at noon. ",
    "泊位是空闲的。",
    "if (a < b && c) { go(); }\n",
    'She said "berth 4817". ',
    "🙂 ",
]
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}, "depth": {"type": "integer"}}}
TOOL = {"name": "look", "description": "Looks something up"}


@dataclass
class Call:
    id: str
    arguments: Json
    result: list[str]


@dataclass
class Step:
    """What the assistant says, and what comes back: the results of its calls, or else the user's next question."""

    thinking: str
    text: str
    calls: list[Call]
    question: str


@dataclass
class Conversation:
    system: str
    question: str
    steps: list[Step]


def random_conversation(dice: random.Random, steps: int) -> Conversation:
    def text(most: int) -> str:
        return "".join(dice.choices(PHRASES, k=dice.randint(1, most))).strip()

    def maybe(most: int) -> str:
        return dice.choice(["", text(most)])

    def step(number: int) -> Step:
        calls = [
            Call(f"c{number}{n}", {"query": text(2), "depth": n}, [text(3) for _ in range(dice.randint(1, 2))])
            for n in range(dice.randrange(3))
        ]
        return Step(maybe(12), maybe(2) if calls else text(3), calls, "" if calls else text(3))

    return Conversation(maybe(4), text(3), [step(number) for number in range(steps)])


def chat_step(step: Step, is_own: bool) -> list[Json]:
    def made(call: Call) -> Json:
        arguments = call.arguments if is_own else json.dumps(call.arguments)
        return {"id": call.id, "type": "function", "function": {"name": TOOL["name"], "arguments": arguments}}

    def result(call: Call) -> Json:
        parts = [{"type": "text", "text": text} for text in call.result]
        is_one_text = is_own or len(parts) == 1
        return {"role": "tool", "tool_call_id": call.id, "content": "".join(call.result) if is_one_text else parts}

    reply = {"role": "assistant", "content": step.text, "tool_calls": [made(call) for call in step.calls]}
    return [reply | {"thinking" if is_own else "reasoning": step.thinking}, *map(result, step.calls)]


def messages_step(step: Step) -> list[Json]:
    texts = {"thinking": step.thinking, "text": step.text}
    blocks: list[Json] = [{"type": kind, kind: text} for kind, text in texts.items() if text]
    blocks += [{"type": "tool_use", "id": c.id, "name": TOOL["name"], "input": c.arguments} for c in step.calls]
    results: list[Json] = [
        {"type": "tool_result", "tool_use_id": c.id, "content": [{"type": "text", "text": text} for text in c.result]}
        for c in step.calls
    ]
    sides = {"assistant": blocks, "user": results}
    return [{"role": role, "content": content} for role, content in sides.items() if content]


def responses_step(step: Step) -> list[Json]:
    thinking = [{"type": "reasoning", "summary": [], "encrypted_content": step.thinking}] if step.thinking else []
    text = [{"role": "assistant", "content": [{"type": "output_text", "text": step.text}]}] if step.text else []
    calls = [
        {"type": "function_call", "call_id": c.id, "name": TOOL["name"], "arguments": json.dumps(c.arguments)}
        for c in step.calls
    ]
    results = [{"type": "function_call_output", "call_id": c.id, "output": "".join(c.result)} for c in step.calls]
    # Agents put a text on either side of its calls.
    said: list[Json] = [*text, *calls] if len(step.text) % 2 else [*calls, *text]
    return [*thinking, *said, *results]


def request(path: str, talk: Conversation, paddings: list[int], reply_limit: int) -> Json:
    """The conversation with one step for each padding after the first. A padding adds so many tokens to its step."""
    items: list[Json] = [{"role": "user", "content": talk.question + " x" * paddings[0]}]
    for step, padding in zip(talk.steps, paddings[1:], strict=False):
        step = Step(step.thinking, step.text + " x" * padding, step.calls, step.question)
        if path == MESSAGES:
            items += messages_step(step)
        elif path == RESPONSES:
            items += responses_step(step)
        else:
            items += chat_step(step, path == OWN_CHAT)
        items += [{"role": "user", "content": step.question}] if step.question else []

    own_limit = {"options": {"num_predict": reply_limit}}
    system = [{"role": "system", "content": talk.system}] if talk.system else []
    chat = {"messages": system + items, "tools": [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]}
    prompt = "\n".join(item["content"] for item in items if isinstance(item.get("content"), str))
    bodies: dict[str, Json] = {
        OWN_CHAT: chat | own_limit,
        OWN_GENERATE: {"system": talk.system, "prompt": prompt} | own_limit,
        CHAT: chat | {"max_tokens": reply_limit},
        COMPLETIONS: {"prompt": prompt, "max_tokens": reply_limit},
        MESSAGES: {
            "system": talk.system,
            "messages": items,
            "tools": [TOOL | {"input_schema": SCHEMA}],
            "max_tokens": reply_limit,
        },
        RESPONSES: {
            "instructions": talk.system,
            "input": items,
            "tools": [TOOL | {"type": "function", "parameters": SCHEMA}, {"type": "web_search"}],
            "max_output_tokens": reply_limit,
        },
    }
    return bodies[path]
