"""A model's turn as a stream of events, in each API that a host speaks. A turn without a call ends the conversation."""

import json
from typing import NamedTuple

TASK = "Tidy the greenhouse notes"
LAST_WORDS = f"Finished for now: {TASK}."  # They are also its summary, by which a compacted conversation is known.


class Call(NamedTuple):
    id: str
    tool: str
    input: dict | str
    tokens: int = 10  # How long the model says that the conversation is.


def _tokens(call):
    return call.tokens if call else 10


def anthropic_messages(call):
    tokens = {"input_tokens": _tokens(call), "output_tokens": 10}
    if call:
        block = {"type": "tool_use", "id": call.id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.input)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    opening = {"type": "message", "id": f"msg_{call and call.id}", "role": "assistant", "model": "scripted"}
    return [
        {"type": "message_start", "message": {**opening, "content": [], "usage": tokens}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": tokens},
        {"type": "message_stop"},
    ]


def openai_responses(call):
    if call is None:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    elif isinstance(call.input, str):
        item = {"type": "custom_tool_call", "call_id": call.id, "name": call.tool, "input": call.input}
    else:
        namespace, name = call.tool.split(".")
        item = {"type": "function_call", "call_id": call.id, "namespace": namespace, "name": name}
        item["arguments"] = json.dumps(call.input)
    usage = {"input_tokens": _tokens(call), "output_tokens": 0, "total_tokens": _tokens(call)}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def openai_chat(call):
    delta = {"content": LAST_WORDS}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.input)}
        delta = {"tool_calls": [{"index": 0, "type": "function", "id": call.id, "function": function}]}
    usage = {"prompt_tokens": _tokens(call), "completion_tokens": 1, "total_tokens": _tokens(call) + 1}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"choices": [choice], "usage": usage}]


def gemini_content(call):
    part = {"functionCall": {"id": call.id, "name": call.tool, "args": call.input}} if call else {"text": LAST_WORDS}
    return [{"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}]
