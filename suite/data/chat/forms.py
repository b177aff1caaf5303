"""The usual forms of a training example, each turned into a list of messages."""

from typing import Any

from suite.core.text import some

Message = dict[str, Any]

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot"), "assistant"),
    **dict.fromkeys(("tool", "observation", "function"), "tool"),
}
_TURN_LISTS = ("messages", "conversations", "conversation")
# The fields of a prompt and of its answer. Alpaca's come first, as they include `input`.
_PAIRS = (
    ("instruction", "output"),
    ("instruction", "response"),
    ("prompt", "completion"),
    ("prompt", "response"),
    ("question", "answer"),
    ("input", "output"),
)


class BadExample(ValueError):
    """An unusable example. The message ends a sentence that starts with its place in the file."""


def conversation_in(record: Any) -> dict[str, Any]:
    """The record's `messages`, and its `tools` if it has any. It ends with an answer.

    A message with a `weight` of 0 is only context: no loss is taken on it.
    """
    if not isinstance(record, dict):
        raise BadExample('is not an object such as {"messages": [...]}')
    fields = _stated(record)
    messages = _messages(fields)
    if fields.get("system") and messages and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": _text(fields["system"], "system")})
    while messages and not is_answer(messages[-1]):  # nothing can be learned from these
        messages.pop()
    if not messages:
        raise BadExample("has no answer to learn from")
    tools = fields.get("tools")
    return {"messages": messages, **({"tools": tools} if isinstance(tools, list) else {})}


def is_answer(message: Message) -> bool:
    """Whether the loss is taken on this message."""
    has_content = message["content"].strip() or message.get("tool_calls")
    return message["role"] == "assistant" and bool(has_content) and message.get("weight") != 0


def _stated(record: dict[str, Any]) -> dict[str, Any]:
    """The fields that are not null, by lower-case name. A table has nulls in unused columns."""
    return {key.strip().lower(): value for key, value in record.items() if value is not None}


def _pair_in(fields: dict[str, Any]) -> tuple[str, str] | None:
    return next((pair for pair in _PAIRS if all(name in fields for name in pair)), None)


def _messages(fields: dict[str, Any]) -> list[Message]:
    if name := next((name for name in _TURN_LISTS if name in fields), None):
        return _turns(fields[name], name)
    if (pair := _pair_in(fields)) is None:
        plain = ". For plain text, use dataset=text with .txt files" if "text" in fields else ""
        raise BadExample(
            f"has the fields {some([name[:40] for name in fields]) or 'none'}, but needs messages, "
            f"conversations, prompt and completion, or instruction and output{plain}"
        )
    prompt, answer = (fields[name] for name in pair)
    if isinstance(prompt, list):
        asked = [{**turn, "weight": 0} for turn in _turns(prompt, pair[0])]
    else:
        details = [fields.get(n, "") for n in ("input", "context") if n != pair[0]]
        texts = [_text(text, pair[0]) for text in (prompt, *details)]
        asked = [*_history(fields), {"role": "user", "content": "\n\n".join(filter(None, texts))}]
    if isinstance(answer, list):
        return asked + _turns(answer, pair[1])
    return [*asked, {"role": "assistant", "content": _text(answer, pair[1])}]


def _history(fields: dict[str, Any]) -> list[Message]:
    """The earlier exchanges that some files in Alpaca's form carry."""
    pairs = fields.get("history") or []
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        raise BadExample("needs a list of [prompt, answer] pairs as its history")
    return [
        {"role": role, "content": _text(text, "history")}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def _turns(turns: Any, name: str) -> list[Message]:
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise BadExample(f'needs a list of {{"role": ..., "content": ...}} as its {name}')
    return [_turn(_stated(turn)) for turn in turns]


def _turn(fields: dict[str, Any]) -> Message:
    """One message with a standard role. Fields such as `tool_calls` stay for the template."""
    speaker = fields.pop("role", None) or fields.pop("from", None)
    if (role := _ROLES.get(str(speaker).strip().lower())) is None:
        found = f"the role {str(speaker)[:40]!r}" if speaker else "no role"
        raise BadExample(f"has a message with {found}; use system, user, assistant or tool")
    content = fields.pop("content", fields.pop("value", "" if "tool_calls" in fields else None))
    if content is None:
        raise BadExample("has a message without content")
    if isinstance(content, list):  # of parts, which may also be pictures or sound
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        content = "".join(_text(part, "message") for part in parts)
    return {**fields, "role": role, "content": _text(content, "message")}


def _text(value: Any, name: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BadExample(f"has something other than text in its {name}")
    return str(value)
