"""Data sets of kind `chat`. Each becomes train.jsonl and eval.jsonl; a sample is a conversation."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple

from suite.core.errors import Refusal
from suite.core.text import note, some
from suite.data.chat.forms import BadExample, conversation_in
from suite.data.chat.records import records_of
from suite.data.files import tree
from suite.data.text.readers import RECORD_SUFFIXES, VALIDATION_WORDS

HELD_OUT_SHARE = 0.05
MAX_HELD_OUT = 2000
_ABOUT_THE_DATA = ("dataset_info", "dataset_infos", "dataset_dict", "state")
_SPOOL = "spool"


class _Example(NamedTuple):
    """A conversation within the spool file."""

    file: str
    start: int
    digest: bytes  # of its content


def read(source: Path, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Writes the conversations under `source` as train.jsonl and eval.jsonl; returns their facts.

    Files named for validation or test are held out; without any, a share of the examples is.
    """
    with (directory / _SPOOL).open("w+b") as spool:
        found = _spool(source, spool)
        train, held_out = sorted(found["train"]), sorted(found["eval"] or found["test"])
        if not train:
            raise Refusal(
                f"{source} has no training examples. Give one file, or a folder or an archive of "
                f"{', '.join(RECORD_SUFFIXES)} files that are not all named valid or test."
            )
        if held_out:
            note(f"Held out for evaluation: {some(sorted({each.file for each in held_out}))}")
        else:
            train, held_out = _hold_out(train)
            note(f"Held out for evaluation: {len(held_out):,} of the examples")
        digest = hashlib.sha256()
        for split, examples in (("train", train), ("eval", held_out)):
            digest.update(split.encode() + b"".join(each.digest for each in examples))
            with (directory / f"{split}.jsonl").open("wb") as file:
                for example in examples:
                    spool.seek(example.start)
                    file.write(spool.readline())
    (directory / _SPOOL).unlink()
    return {"digest": digest.hexdigest(), "samples": {"train": len(train), "eval": len(held_out)}}


def conversations(directory: Path, split: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields (place in the user's file, conversation) for a split that `read` wrote."""
    with (directory / f"{split}.jsonl").open("rb") as lines:
        yield from map(json.loads, lines)


def _spool(source: Path, spool: BinaryIO) -> dict[str, list[_Example]]:
    """Copies every conversation into the spool file, and lists them by split.

    An archive is read once, in its own order, but the examples must follow the names' order.
    """
    is_lone, found = tree.is_lone_file(source), defaultdict[str, list[_Example]](list)

    def is_data(name: str) -> bool:
        path = PurePosixPath(name.lower())
        return is_lone or (path.suffix in RECORD_SUFFIXES and path.stem not in _ABOUT_THE_DATA)

    for name, stream in tree.open_files(source, is_data):
        examples = found["train" if is_lone else _split_by_name(name)]
        for place, record in records_of(name, stream):
            content = _content(place, record)
            examples.append(_Example(name, spool.tell(), hashlib.sha256(content).digest()[:12]))
            spool.write(b"[%s,%s]\n" % (json.dumps(place).encode(), content))
    return found


def _content(place: str, record: Any) -> bytes:
    try:
        conversation = conversation_in(record)
        return json.dumps(conversation, ensure_ascii=False, default=str).encode()
    except BadExample as error:
        raise Refusal(f"{place}, {error}. Mend or remove it.") from None
    except UnicodeEncodeError:
        raise Refusal(f"{place}, has half of a surrogate pair. Mend or remove it.") from None


def _split_by_name(name: str) -> str:
    """A file's split, by a word of its path, as in valid/a.jsonl or test-00000-of-00001.parquet."""
    words = set(re.split(r"[^a-z]+", name.lower()))
    if "train" in words:
        return "train"
    return "eval" if words & VALIDATION_WORDS else "test" if "test" in words else "train"


def _hold_out(examples: list[_Example]) -> tuple[list[_Example], list[_Example]]:
    """Splits the examples into (training, held out) by a hash of their content.

    That samples a sorted file evenly, and leaves no copy of a held-out example in training.
    """
    digests = sorted({example.digest for example in examples})
    count = min(max(1, round(HELD_OUT_SHARE * len(digests))), MAX_HELD_OUT, len(digests) - 1)
    chosen = set(digests[:count])
    held_out = {each.digest: each for each in examples if each.digest in chosen}
    return [e for e in examples if e.digest not in chosen], [held_out[d] for d in digests[:count]]
