"""A data set of kind `text`, tokenised once into the cache, and what all tokenised sets share."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.core.recipe import short_digest
from suite.core.spec import PreparedData, TrialSpec
from suite.core.text import note
from suite.data import cache
from suite.data.originals import read_original, synthetic_data
from suite.data.splits import SPLITS
from suite.data.text.encoder import Encoder
from suite.data.text.store import TokenWriter, cached_lines
from suite.data.text.tokenizer import prepare_tokenizer, tokenizer_digest

_SPLIT_NAMES = {"train": "training", "eval": "evaluation"}


def synthetic_text(spec: TrialSpec, **shapes: Any) -> PreparedData:
    """Describes synthetic tokens. The vocabulary is the tokenizer's unless `reference` states one."""
    if "classes" not in spec.dataset.options:
        shapes["classes"] = prepare_tokenizer(spec.model.options["tokenizer"]).facts["vocabulary"]
    return synthetic_data(spec.dataset, **shapes)


def tokenised(data: PreparedData, entry: cache.CacheEntry, variant: Any) -> PreparedData:
    """Points `data` at its tokens in `entry`.

    `variant`, such as the tokenizer's digest, enters the fingerprint.
    """
    return replace(
        data,
        directory=str(entry.directory),
        fingerprint=f"{data.fingerprint}-{short_digest(variant)[:6]}",
        feed="tokens",
        caveats={**data.caveats, **entry.facts["caveats"]},
    )


def tokenised_corpus(spec: TrialSpec, *, line_ends: bool = False) -> PreparedData:
    """Tokenises the text into the cached stores `train` and `eval`, with a row for every line.

    `line_ends` keeps them: as <eos> at word level, otherwise as the text of a newline. Samples are
    tokens, until the task recounts them. `details` has tokens and lines by split, the tokenizer's
    directory, and the ids of its special tokens and of the unknown one.
    """
    original, data = read_original(spec.dataset)
    tokenizer = prepare_tokenizer(
        spec.model.options["tokenizer"],
        [original.directory / "train.txt"],
        original.facts["digest"],
    )

    def build(directory: Path) -> dict[str, Any]:
        note(f"Tokenising {spec.dataset.name}")
        facts: dict[str, Any] = {"tokens": {}, "caveats": {}}
        for split in SPLITS:
            encoder = Encoder(tokenizer)
            end_word = (
                encoder.tokenizer.token_to_id("<eos>") if tokenizer.facts["word_level"] else None
            )
            end_ids = [end_word] if line_ends and end_word is not None else []
            end_text = "\n" if line_ends else ""
            lines = (line + end_text for line in cached_lines(original.directory / f"{split}.txt"))
            with TokenWriter(directory, split, tokenizer.facts["vocabulary"]) as writer:
                for rows in encoder.encode(lines):
                    writer.add([row + end_ids for row in rows])
            facts["tokens"][split] = writer.tokens
            facts["caveats"] |= encoder.caveats(f"the {_SPLIT_NAMES[split]} text")
        return facts

    identity = original.facts["digest"], tokenizer.directory.name, line_ends
    entry = cache.find_or_build(cache.entry_name(f"{spec.dataset.name}_tokens", *identity), build)
    return replace(
        tokenised(data, entry, tokenizer_digest(tokenizer)),
        classes=tokenizer.facts["vocabulary"],
        train_samples=entry.facts["tokens"]["train"],
        eval_samples=entry.facts["tokens"]["eval"],
        details={
            "tokens": entry.facts["tokens"],
            "lines": original.facts["lines"],
            "tokenizer": str(tokenizer.directory),
            "special": tokenizer.facts["special"],
            "unknown": tokenizer.facts["unknown"],
        },
    )
