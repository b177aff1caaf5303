"""Turns conversations into tokens, and marks those of the answers.

The supervisor calls `tokenise` in a child process, since transformers loads PyTorch.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from suite.core.errors import Refusal
from suite.data.chat.forms import is_answer
from suite.data.chat.reader import conversations
from suite.data.splits import SPLITS
from suite.data.text.store import TokenWriter, cached_lines

# For a tokenizer without a chat template, as those of most base models are.
_PLAIN_TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}"
    "{% if message.tool_calls %}{{ message.tool_calls | tojson }}{% endif %}"
    "{{ eos_token if message.role == 'assistant' and eos_token else '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
_BATCH = 1000
_STAND_IN = "\ue000"  # a private character, with which no answer starts or ends
# Some templates write today's date, and the tokens must be the same on any day.
_TEMPLATE_DATE = date(2025, 1, 1)

Example = tuple[list[int], list[bool]]  # its tokens, and whether the loss is taken on each
_Span = tuple[int, int]  # of characters
_Item = TypeVar("_Item")


def tokenise(
    folder: str, trusts_code: bool, original: str, directory: str, text_length: int
) -> dict[str, Any]:
    """Writes the stores SPLIT and SPLIT.answers, with a row for each example.

    With a `text_length`, the set is plain text, and is cut into examples of so many tokens.
    """
    tokenizer, digest, highest = load_tokenizer(folder, trusts_code), hashlib.sha256(), 0
    for split in SPLITS:
        if text_length:
            lines = cached_lines(Path(original, f"{split}.txt"))
            examples = text_examples(tokenizer, lines, text_length)
        else:
            examples = chat_examples(tokenizer, conversations(Path(original), split))
        with (
            TokenWriter(Path(directory), split, len(tokenizer)) as tokens,
            TokenWriter(Path(directory), f"{split}.answers", 2) as answers,
        ):
            for batch in _batches(examples):
                ids, marks = zip(*batch, strict=True)
                tokens.add(ids)
                answers.add(marks)
                digest.update(np.concatenate([*ids, *marks]).astype("<i4").tobytes())
                highest = max(highest, *(max(row, default=0) for row in ids))
    template = "none" if text_length else "tokenizer" if tokenizer.chat_template else "plain"
    return {"digest": digest.hexdigest(), "highest_token": highest, "chat_template": template}


def load_tokenizer(folder: str, trusts_code: bool) -> Any:
    """The repository's tokenizer, from files that are already in `folder`."""
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(
            folder, trust_remote_code=trusts_code, local_files_only=True
        )
    except Exception as error:  # each kind of tokenizer fails in its own way
        if "trust_remote_code" in str(error):
            raise Refusal(
                "This model's tokenizer is Python code from its repository. Read that code, and "
                "add model.trust_remote_code=true to let it run."
            ) from None
        cause = " ".join(str(error).split())[:300]
        raise Refusal(f"Cannot load the tokenizer in {folder} ({cause}). Fetch it again.") from None


def text_examples(tokenizer: Any, lines: Iterable[str], length: int) -> Iterator[Example]:
    """The text as one stream of tokens, cut into examples in which every token counts."""
    stream: list[int] = []
    for batch in _batches(f"{line}\n" for line in lines):
        for ids in tokenizer(batch, add_special_tokens=False, verbose=False)["input_ids"]:
            stream += ids
        whole = len(stream) // length * length
        yield from ((stream[at : at + length], [True] * length) for at in range(0, whole, length))
        del stream[:whole]
    if len(stream) > 1:
        yield stream, [True] * len(stream)


def chat_examples(tokenizer: Any, placed: Iterable[tuple[str, Any]]) -> Iterator[Example]:
    """Yields each conversation's tokens, with a flag on those that belong to an answer.

    `placed` holds pairs of (place in the user's file, conversation).
    """
    template = None
    if not tokenizer.chat_template:
        has_start = tokenizer("a")["input_ids"][0] == tokenizer.bos_token_id
        template = "{{ bos_token }}" * has_start + _PLAIN_TEMPLATE
    for batch in _batches(placed):
        rendered = [_rendered(tokenizer, template, *each) for each in batch]
        encoded = tokenizer(
            [text for text, _ in rendered],
            add_special_tokens=False,  # the template has written them
            return_offsets_mapping=tokenizer.is_fast,
            verbose=False,
        )
        for number, (text, spans) in enumerate(rendered):
            ids = encoded["input_ids"][number]
            marks = np.zeros(len(ids), bool)
            for span in spans:
                if tokenizer.is_fast:
                    ends = [end for _, end in encoded["offset_mapping"][number]]
                    first, stop = np.searchsorted(ends, span, side="right")
                else:
                    first, stop = (len(tokenizer.tokenize(text[:edge])) for edge in span)
                marks[first:stop] = True
            yield ids, marks.tolist()


def _rendered(
    tokenizer: Any, template: str | None, place: str, conversation: dict[str, Any]
) -> tuple[str, list[_Span]]:
    """The conversation's text, and where each answer lies in it, with the mark that ends its turn."""
    messages = conversation["messages"]

    def render(turns: list[Any], asks: bool = False) -> str:
        try:
            text: str = tokenizer.apply_chat_template(
                turns,
                tools=conversation.get("tools"),
                chat_template=template,
                add_generation_prompt=asks,
                tokenize=False,
                strftime_now=_TEMPLATE_DATE.strftime,
            )
        except Exception as error:  # a template may raise anything
            raise Refusal(
                f"{place}, does not suit the model's chat template ({str(error)[:200]}). Mend or "
                "remove it."
            ) from None
        return text

    whole, spans = render(messages), []
    for number, message in enumerate(messages):
        if not is_answer(message):
            continue
        before, after = messages[:number], messages[number + 1 :]
        # A template may write a turn differently when others follow it. So the answer is found as
        # the stretch of the whole text that changes when its content does.
        other = render([*before, {**message, "content": _STAND_IN}, *after])
        start = _shared_start(whole, other)
        if before and whole.startswith(prompt := render(before, asks=True)):
            start = min(start, len(prompt))
        if whole.startswith(through := render([*before, message]) if after else whole):
            spans.append((start, len(through)))
        else:
            end = len(whole) - _shared_start(whole[::-1], other[::-1])
            spans.append((start, _end_of_turn(tokenizer, whole, max(start, end))))
    return whole, spans


def _shared_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (characters are what is meant)


def _end_of_turn(tokenizer: Any, whole: str, end_of_content: int) -> int:
    """The position just after the first special token that follows the content, if there is one."""
    marks = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    ends = [at + len(mark) for mark in marks if (at := whole.find(mark, end_of_content)) >= 0]
    return min(ends, default=end_of_content)


def _batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch
