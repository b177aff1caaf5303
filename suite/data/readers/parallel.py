"""Line-aligned files, one for each language: line n of one translates line n of the other."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from suite.core.errors import Refusal
from suite.core.text import note, some
from suite.data.files import tree
from suite.data.parallel.text import Pair, languages, write_pairs
from suite.data.text.lines import read_lines

MAX_HELD_OUT, HELD_OUT_EVERY = 1000, 10
_USUAL_NAMES = {
    "train": ("train", "training"),
    "eval": ("val", "valid", "validation", "dev", "eval", "test"),
}


class Files(NamedTuple):
    """The names of two line-aligned files, one for each language. A missing one is empty."""

    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} and {self.target}"


def read(source: Path, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Finds the training and evaluation files, writes their pairs, and returns the facts.

    Without evaluation files, the last tenth of the pairs is held out, up to MAX_HELD_OUT.
    """
    found = _files_by_stem(source, languages(options))
    train = _chosen(found, "train", options.get("train_split"))
    others = {stem: files for stem, files in found.items() if files != train}
    held_out = _chosen(others, "eval", options.get("eval_split"))
    rest = {stem: files for stem, files in others.items() if files != held_out}
    if train is None and len(rest) == 1:
        train = rest.popitem()[1]
    elif train is None and len(found) == 1 and not options.get("eval_split"):
        train, held_out = held_out, None
    if train is None or (rest and held_out is None):
        raise Refusal(
            f"Cannot tell which files in {source} are for {'evaluation' if train else 'training'}. "
            f"Set dataset.{'eval' if train else 'train'}_split to a part of one pair's names: "
            f"{some(found)}."
        )
    train, held_out = _whole(train), held_out and _whole(held_out)
    note(f"Training on {train}; scoring {held_out or 'their last lines'}")
    if rest:
        note(f"Not used: {some(rest)}")
    pairs, last = _aligned(source, train), deque[Pair]()
    if held_out is None:
        return write_pairs(directory, options, {"train": _all_but(last, pairs), "eval": last})
    # The small files first, so that a fault in them shows at once.
    return write_pairs(directory, options, {"eval": _aligned(source, held_out), "train": pairs})


def _word(text: str) -> str:
    """A pattern for `text` between the separators of a file's name."""
    return rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"


def _files_by_stem(path: Path, pair: Pair) -> dict[str, Files]:
    """The pairs of files, by their name with `*` for the language. A missing file is "".

    The last language in a name is the file's own, as in europarl.de-en.de.
    """
    if tree.is_lone_file(path):
        raise Refusal(f"{path} is one file. Point dataset.path at the folder with both languages.")
    marks = [language.removesuffix(".gz") for language in pair]
    either = re.compile("|".join(f"({_word(mark)})" for mark in marks), re.IGNORECASE)
    names: dict[str, list[str]] = defaultdict(lambda: ["", ""])
    for name in tree.list_names(path, either.search):
        *_, last = either.finditer(name)
        stem, side = f"{name[: last.start()]}*{name[last.end() :]}".lower(), int(last[1] is None)
        if names[stem][side] not in ("", name):
            raise Refusal(f"{path} holds both {names[stem][side]} and {name}. Remove one.")
        if names[stem][side]:
            raise Refusal(f"{path} holds {name} twice, perhaps once as .gz. Remove one.")
        names[stem][side] = name
    if not any(all(both) for both in names.values()):
        raise Refusal(
            f"{path} has no two files whose names differ only in '{marks[0]}' and '{marks[1]}', such "
            f"as train.{marks[0]} and train.{marks[1]}. Check dataset.source and dataset.target."
        )
    usual = re.compile("|".join(_word(word) for words in _USUAL_NAMES.values() for word in words))
    return {
        stem: Files(*both)
        for stem, both in sorted(names.items())
        if all(both) or usual.search(stem)  # a README.en is no half of a pair
    }


def _chosen(found: dict[str, Files], split: str, wanted: object) -> Files | None:
    for word in [str(wanted).lower()] if wanted else _USUAL_NAMES[split]:
        named = {stem: files for stem, files in found.items() if re.search(_word(word), stem)}
        # In train-data/val.en the file's own name decides.
        inner = {s: f for s, f in named.items() if re.search(_word(word), s.rpartition("/")[2])}
        if len(fitting := inner or named) > 1:
            raise Refusal(
                f"Several pairs of files are named '{word}': {some(fitting)}. Set "
                f"dataset.{split}_split to more of one pair's names, or join them."
            )
        if fitting:
            return next(iter(fitting.values()))
    if wanted:
        raise Refusal(
            f"No files fit dataset.{split}_split={wanted}. To choose from: {some(found) or 'none'}."
        )
    return None


def _whole(files: Files) -> Files:
    if not all(files):
        raise Refusal(f"{''.join(files)} has no counterpart in the other language. Add that file.")
    return files


def _lines(path: Path, name: str) -> Iterator[str]:
    for _, lines in read_lines(path, name.__eq__):
        yield from lines


def _aligned(path: Path, files: Files) -> Iterator[Pair]:
    """Yields the two files' lines in pairs, and refuses files of unequal length.

    A line that is empty in both files is skipped, as are empty lines at the end of one.
    """
    counts, is_uneven, skipped, pairs = [0, 0], False, 0, 0
    for source, target in zip_longest(*(_lines(path, name) for name in files)):
        counts[0] += source is not None
        counts[1] += target is not None
        if not (source or "").strip() and not (target or "").strip():
            skipped += 1
        elif source is None or target is None:
            is_uneven = True
        else:
            pairs += 1
            yield source, target
    if is_uneven:
        raise Refusal(
            f"{files.source} has {counts[0]:,} lines, but {files.target} has {counts[1]:,}. Line n of "
            "one must translate line n of the other, so look for a lost, split or title line."
        )
    if not pairs:
        raise Refusal(f"{files} are empty. Put one sentence on each line.")
    if skipped:
        note(f"Lines that are empty in both {files}, and skipped: {skipped:,}")


def _all_but(last: deque[Pair], pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Yields all pairs but the last tenth, up to MAX_HELD_OUT, which it leaves in `last`."""
    for count, pair in enumerate(pairs, 1):
        last.append(pair)
        if len(last) > min(MAX_HELD_OUT, count // HELD_OUT_EVERY):
            yield last.popleft()
