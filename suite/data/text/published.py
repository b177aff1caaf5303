"""A published tokenizer, from the Hugging Face hub or a folder."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer
from tokenizers.implementations.byte_level_bpe import ByteLevelBPETokenizer

from suite.core.child import call_in_child
from suite.core.errors import Refusal
from suite.core.guardian import temporary_folder
from suite.core.text import note
from suite.data.files.hub import hub_file
from suite.data.files.json_files import parse_json
from suite.data.text.lines import lines_of
from suite.data.text.store import MAX_VOCABULARY, TOKENIZER_FILE
from suite.tables.text import marked_encoding

MAX_TOKENIZER_BYTES = 256 * 2**20  # the largest published ones have under 40 MB
_WAY_OUT = (
    "Fetch the tokenizer's files elsewhere and add model.options.tokenizer.path=FOLDER, or type "
    "dataset=synthetic, for which a model of your own must state reference.classes."
)
_SELDOM_KNOWN = "a \U00010330 \ua66e"

Find = Callable[[str], Path | None]


def read_published(repo: str | None, folder: Path | None) -> Tokenizer:
    """Loads a tokenizer from `folder`, or else from `repo` on the hub, and checks that it works."""
    source = folder or repo
    if not folder:
        note(f"Fetching the tokenizer of {repo} from Hugging Face")
    try:
        if tokenizer := _from_files(partial(_find, folder or str(repo))):
            _check_works(tokenizer)
            return tokenizer
    except (Refusal, KeyboardInterrupt):
        raise
    except BaseException as error:  # the library raises Exception itself, and Rust's panics
        raise Refusal(f"The tokenizer in {source} is damaged ({error}). Fetch it again.") from None
    raise Refusal(
        f"{source} has no {TOKENIZER_FILE}, vocab.txt, vocab.json with merges.txt, or "
        "spiece.model. Point model.options.tokenizer.path at a folder that has."
    )


def _find(source: Path | str, name: str) -> Path | None:
    file = source / name if isinstance(source, Path) else hub_file(source, name, _WAY_OUT)
    if not (file and file.is_file()):
        return None
    if file.stat().st_size > MAX_TOKENIZER_BYTES:
        raise Refusal(f"{file} is over 256 MB, the limit for a tokenizer. Is it the right file?")
    return file


def _from_files(find: Find) -> Tokenizer | None:
    if whole := find(TOKENIZER_FILE):
        content = whole.read_bytes()
        return Tokenizer.from_str(content.decode(marked_encoding(content)).lstrip("\ufeff"))
    if word_pieces := find("vocab.txt"):
        pieces = _lines(word_pieces)
        is_cased = any(piece.isascii() and piece.isalpha() and piece.istitle() for piece in pieces)
        lowercase = bool(_settings(find).get("do_lower_case", not is_cased))
        ids = {piece: number for number, piece in enumerate(pieces)}
        return Tokenizer.from_str(BertWordPieceTokenizer(ids, lowercase=lowercase).to_str())
    if (vocabulary := find("vocab.json")) and (merges := find("merges.txt")):
        ids = parse_json(str(vocabulary), vocabulary.read_bytes())
        rows = (line.split() for line in _lines(merges) if not line.startswith("#version"))
        pairs = [(first, second) for first, second in filter(None, rows)]
        return Tokenizer.from_str(ByteLevelBPETokenizer(ids, pairs).to_str())
    if sentence_pieces := find("spiece.model"):
        stated = _settings(find)
        settings = {key: stated[key] for key in ("do_lower_case", "keep_accents") if key in stated}
        converted = call_in_child(f"{__name__}:convert_albert", str(sentence_pieces), settings)
        return Tokenizer.from_str(converted)
    return None


def _lines(file: Path) -> list[str]:
    """A file's lines, without empty ones at the end, which would count as a token."""
    with file.open("rb") as stream:
        lines = [line.rstrip() for line in lines_of(str(file), stream)]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _settings(find: Find) -> dict[str, Any]:
    file = find("tokenizer_config.json")
    return dict(parse_json(str(file), file.read_bytes())) if file else {}


def _check_works(tokenizer: Tokenizer) -> None:
    """Raises if the vocabulary's size is out of range, or if rare characters cannot be encoded.

    A tokenizer that lacks its own unknown token would otherwise fail only at the first rare word.
    """
    if not 0 <= max(tokenizer.get_vocab().values(), default=-1) < MAX_VOCABULARY:
        raise ValueError(f"it needs from 1 to {MAX_VOCABULARY:,} tokens")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    Tokenizer.from_str(tokenizer.to_str()).encode(_SELDOM_KNOWN, add_special_tokens=False)


def convert_albert(file: str, settings: dict[str, Any]) -> str:
    """Converts ALBERT's spiece.model into the text of a tokenizer.json.

    It runs in a child process, since transformers loads PyTorch.
    """
    from transformers import AlbertTokenizer

    # Alone in a folder, as the files beside it could name others for transformers to read.
    with temporary_folder() as folder:
        shutil.copyfile(file, Path(folder, "spiece.model"))
        return str(AlbertTokenizer.from_pretrained(folder, **settings).backend_tokenizer.to_str())
