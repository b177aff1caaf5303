"""Data sets of kind `text`. Each becomes train.txt and eval.txt; a sample is a word or a line end."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple

from suite.core.errors import Refusal
from suite.core.text import note, some
from suite.data.files import tree
from suite.data.splits import SPLITS
from suite.data.text.lines import read_lines

HELD_OUT_SHARE = 0.05
MAX_HELD_OUT_BYTES = 2**20
_WIKITEXT_FILE = re.compile(r"(?:wiki\.)?(train|valid)\.(tokens|raw|txt)")
_TEXT_SUFFIXES = (".txt", ".text", ".tokens", ".raw", ".md")
_ABOUT_THE_DATA = ("readme", "license", "licence")
VALIDATION_WORDS = {"valid", "validation", "val", "dev", "eval"}
_SPOOL = "spool"
RECORD_SUFFIXES = (".jsonl", ".json", ".ndjson", ".parquet")
_CHAT_START = re.compile(
    rb'(?is)PAR1|[^\w{]{0,20}\{\s*".{0,2000}?(?<=")(messages|conversations?|prompt|instruction|question)"\s*:'
)


class _Piece(NamedTuple):
    """One of the user's files, as clean UTF-8 within the spool file."""

    name: str
    start: int
    stop: int


def wikitext(source: Path, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Writes WikiText's training and validation files into `directory`, and returns their facts."""

    def match(name: str) -> re.Match[str] | None:
        return _WIKITEXT_FILE.fullmatch(PurePosixPath(name).name.lower())

    pieces = _spool(
        source,
        match,
        directory,
        lambda name: "train" if "train" in PurePosixPath(name).name.lower() else "eval",
    )
    for split, file in (("train", "wiki.train.tokens"), ("eval", "wiki.valid.tokens")):
        if not pieces[split]:
            raise Refusal(
                f"{source} has no {file}. Point dataset.path at WikiText's folder or archive, or "
                "type dataset=text for text of your own."
            )
        if len(pieces[split]) > 1:
            names = " and ".join(piece.name for piece in pieces[split])
            raise Refusal(f"{source} holds both {names}. Point dataset.path at one copy alone.")
    facts = _write_splits(source, directory, pieces["train"], pieces["eval"])
    if pieces["train"][0].name.lower().endswith(".raw"):
        facts["unofficial"] = "it is the raw variant, which keeps the rare words"
    return facts


def plain(source: Path, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Writes a user's text files into `directory`, in name order, and returns their facts.

    Files named for validation or test are held out; without any, the end of the text is.
    """
    lone, passed_over = tree.is_lone_file(source), []

    def is_text(name: str) -> bool:
        path = PurePosixPath(name.lower())
        if lone or (path.suffix in _TEXT_SUFFIXES and path.stem not in _ABOUT_THE_DATA):
            return True
        passed_over.append(name)
        return False

    _refuse_chat_data(source)
    pieces = _spool(source, is_text, directory, (lambda _: "train") if lone else _split_by_name)
    train, held_out = pieces["train"], pieces["eval"] or pieces["test"]
    if not train:
        raise Refusal(
            f"{source} has no training text. Give one text file, or a folder or an archive of "
            f"{', '.join(_TEXT_SUFFIXES)} files that are not all named valid or test."
        )
    if twice := [name for name, n in Counter(p.name for p in train + held_out).items() if n > 1]:
        raise Refusal(f"{source} holds both {twice[0]} and {twice[0]}.gz. Remove one.")
    if pieces["eval"]:
        passed_over += [piece.name for piece in pieces["test"]]
    if passed_over:
        note(f"Not used: {some(passed_over)}")
    how = some([piece.name for piece in held_out]) or "the end of the text"
    note(f"Held out for evaluation: {how}")
    return _write_splits(source, directory, train, held_out)


def _refuse_chat_data(source: Path) -> None:
    """Refuses a source whose first file of records looks like conversations.

    As prose, its braces and keys would be learned, and the loss taken on its prompts.
    """
    is_lone = tree.is_lone_file(source)
    for name, stream in tree.open_files(
        source, lambda n: is_lone or n.lower().endswith(RECORD_SUFFIXES)
    ):
        with tree.damage_refused(name):
            start = stream.read(4096).replace(b"\0", b"")  # whatever its encoding
        if _CHAT_START.match(start):
            raise Refusal(
                f"{name} holds records such as conversations, and not plain text. Type dataset=chat, "
                "with a language model such as model=smollm2_135m."
            )
        return


def _split_by_name(name: str) -> str:
    """A file's split, by its folder or a part of its name: val/a.txt, a.valid.txt, a_test.txt."""
    *folders, file = name.lower().split("/")
    dotted = file.split(".")[:-1]
    words = {*folders, *dotted, re.split(r"[-_]", dotted[-1])[-1]}
    return "eval" if words & VALIDATION_WORDS else "test" if "test" in words else "train"


def _spool(
    source: Path, wanted: tree.Wanted, directory: Path, split_of: Callable[[str], str]
) -> dict[str, list[_Piece]]:
    """Copies the wanted files into the spool file, and lists them by split.

    An archive is read once, in its own order, but the text must follow the names' order.
    """
    pieces = defaultdict(list)
    with (directory / _SPOOL).open("wb") as spool:
        for name, lines in read_lines(source, wanted):
            start = spool.tell()
            spool.writelines(f"{line}\n".encode() for line in lines)
            pieces[split_of(name)].append(_Piece(name, start, spool.tell()))
    return pieces


def _lines_in_name_order(spool: BinaryIO, pieces: list[_Piece]) -> Iterator[bytes]:
    for piece in sorted(pieces):
        left = piece.stop - spool.seek(piece.start)
        while left:
            line = spool.readline()
            left -= len(line)
            yield line


def _assigned(
    spool: BinaryIO, train: list[_Piece], held_out: list[_Piece]
) -> Iterator[tuple[str, bytes]]:
    """Yields (split, line). Without held-out files, the text's last lines go to evaluation."""
    left = sum(piece.stop - piece.start for piece in train)
    tail = 0 if held_out else min(MAX_HELD_OUT_BYTES, left * HELD_OUT_SHARE)
    for line in _lines_in_name_order(spool, train):
        left -= len(line)
        yield "eval" if left < tail else "train", line
    yield from (("eval", line) for line in _lines_in_name_order(spool, held_out))


def _write_splits(
    source: Path, directory: Path, train: list[_Piece], held_out: list[_Piece]
) -> dict[str, Any]:
    words, lines = dict.fromkeys(SPLITS, 0), dict.fromkeys(SPLITS, 0)
    digest = hashlib.sha256()
    with (
        (directory / _SPOOL).open("rb") as spool,
        (directory / "train.txt").open("wb") as train_file,
        (directory / "eval.txt").open("wb") as eval_file,
    ):
        for split, line in _assigned(spool, train, held_out):
            (train_file if split == "train" else eval_file).write(line)
            digest.update(line)
            words[split] += len(line.split())
            lines[split] += 1
    (directory / _SPOOL).unlink()
    for split, purpose in (("train", "train on"), ("eval", "evaluate on")):
        if not words[split]:
            raise Refusal(
                f"{source} leaves no words to {purpose}. It needs text in several lines, or a "
                "train.txt and a valid.txt that both hold some."
            )
    digest.update(str(lines).encode())
    samples = {split: words[split] + lines[split] for split in words}
    return {"digest": digest.hexdigest(), "samples": samples, "lines": lines}
