"""From `model.options.tokenizer` to a tokenizer in the cache.

Its settings are {repo, path} for a published one, where a path wins, or
{train: words | bpe | wordpiece, vocabulary, special_tokens, lowercase} to learn one.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from suite.core.errors import Refusal, suggestion
from suite.core.text import note
from suite.data import cache
from suite.data.files import tree
from suite.data.text.store import MAX_VOCABULARY, TOKENIZER_FILE, load_tokenizer

if TYPE_CHECKING:
    from tokenizers import Tokenizer

KEY = "model.options.tokenizer"
_SETTINGS = ("repo", "path", "train", "vocabulary", "special_tokens", "lowercase")
_SMALLEST_VOCABULARY = {"words": 8, "bpe": 264, "wordpiece": 64}
_PUBLISHED_FILES = (
    TOKENIZER_FILE,
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "spiece.model",
    "tokenizer_config.json",
)
# In the shipped configs, these kinds lower-case (BERT's and ALBERT's) and the others do not.
# Stored fingerprints depend on this list, so it must not change.
_USUALLY_LOWERCASE = ("WordPiece", "Unigram")


def prepare_tokenizer(
    settings: dict[str, Any], texts: Sequence[Path] = (), texts_digest: str = ""
) -> cache.CacheEntry:
    """Fetches or learns a tokenizer, and returns its cache entry for `store.load_tokenizer`.

    `texts` are files of the cache to learn from.

    Its facts: name, digest (of the vocabulary alone; see `tokenizer_digest`), vocabulary (the
    size), special (token -> id), unknown (id or None), word_level and published.
    """
    _check(settings)
    folder = _folder(settings)
    method = None if folder else settings.get("train")
    name = (
        f"the {method} tokenizer learned from the training text"
        if method
        else f"the tokenizer of {folder or settings['repo']}"
    )

    def build(directory: Path) -> dict[str, Any]:
        from suite.data.text import published, trained

        if method:
            note(f"Learning a {method} tokenizer")
            tokenizer = trained.METHODS[method](
                texts,
                settings["vocabulary"],
                list(settings.get("special_tokens", [])),
                bool(settings.get("lowercase")),
            )
        else:
            tokenizer = published.read_published(settings.get("repo"), folder)
        (directory / TOKENIZER_FILE).write_bytes(tokenizer.to_str().encode())
        return {"name": name, "published": not method, **_facts(tokenizer)}

    identity = [settings, texts_digest] if method else [name, folder and _signatures(folder)]
    entry = cache.find_or_build(cache.entry_name("tokenizer", *identity), build)
    # With `train` set, `lowercase` is a setting for learning. A user who gives a path instead has
    # only inherited it from the model's file, so it is not checked against their tokenizer.
    if "lowercase" in settings and not settings.get("train"):
        _check_case(entry, settings["lowercase"])
    return entry


def tokenizer_digest(entry: cache.CacheEntry) -> str:
    """Names a tokenizer in a data fingerprint, by its vocabulary and whether it lower-cases.

    The usual case setting of its kind adds nothing, so that stored runs still pool with new ones.
    The setting is read from the tokenizer, because the facts of older cache entries lack it.
    """
    tokenizer, digest = load_tokenizer(entry.directory), str(entry.facts["digest"])
    lowercase = _lowercases(tokenizer)
    if lowercase == (type(tokenizer.model).__name__ in _USUALLY_LOWERCASE):
        return digest
    return f"{digest}-{'uncased' if lowercase else 'cased'}"


def _lowercases(tokenizer: "Tokenizer") -> bool:
    return tokenizer.normalizer is not None and "a" in tokenizer.normalizer.normalize_str("A")


def _check_case(published: cache.CacheEntry, lowercase: bool) -> None:
    if lowercase != _lowercases(load_tokenizer(published.directory)):
        raise Refusal(
            f"{KEY}.lowercase={str(lowercase).lower()} cannot change {published.facts['name']}, "
            "whose own files decide that. Leave the key out, or choose another tokenizer."
        )


def _check(settings: dict[str, Any]) -> None:
    for key in settings.keys() - set(_SETTINGS):
        raise Refusal(f"There is no key '{KEY}.{key}'. {suggestion(key, _SETTINGS)}")
    method, size = settings.get("train"), settings.get("vocabulary")
    if method is None:
        if not (settings.get("repo") or settings.get("path")):
            raise Refusal(f"{KEY} needs a repo, a path, or a method to train.")
    elif method not in list(_SMALLEST_VOCABULARY):
        raise Refusal(
            f"{KEY}.train={method} is not valid. {suggestion(str(method), _SMALLEST_VOCABULARY)}"
        )
    elif type(size) is not int or not _SMALLEST_VOCABULARY[method] <= size <= MAX_VOCABULARY:
        raise Refusal(
            f"{KEY}.vocabulary={size} must be a whole number from "
            f"{_SMALLEST_VOCABULARY[method]} to {MAX_VOCABULARY:,}."
        )


def _folder(settings: dict[str, Any]) -> Path | None:
    if not settings.get("path"):
        return None
    path = Path(os.path.expanduser(str(settings["path"]))).resolve()
    if not path.exists():
        raise Refusal(f"{KEY}.path={path} does not exist. Give the tokenizer's folder.")
    if path.is_file() and path.name not in _PUBLISHED_FILES:
        raise Refusal(
            f"{KEY}.path={path} is not a tokenizer's file by its name. Give a folder with "
            f"some of: {', '.join(_PUBLISHED_FILES)}."
        )
    return path if path.is_dir() else path.parent


def _signatures(folder: Path) -> list[str]:
    return [tree.signature(folder / name) for name in _PUBLISHED_FILES if (folder / name).is_file()]


def _facts(tokenizer: "Tokenizer") -> dict[str, Any]:
    model, ids = json.loads(tokenizer.to_str())["model"], tokenizer.get_vocab()
    added = tokenizer.get_added_tokens_decoder()
    return {
        # Of the ids alone: the file's layout changes with the library's version.
        "digest": hashlib.sha256(json.dumps(ids, sort_keys=True).encode()).hexdigest(),
        "vocabulary": max(ids.values()) + 1,
        "special": {token.content: id_ for id_, token in added.items() if token.special},
        "unknown": model.get("unk_id", ids.get(model.get("unk_token"))),
        "word_level": model["type"] == "WordLevel",
    }
