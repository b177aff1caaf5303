"""A data set of kind `parallel_text`, tokenised once into the cache, and the shapes of its batches."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from suite.core.errors import Refusal
from suite.core.spec import Dataset, PreparedData, TrialSpec
from suite.core.text import note
from suite.data import cache
from suite.data.originals import read_original, synthetic_data
from suite.data.parallel import bleu
from suite.data.parallel.pairs import (
    MAX_SENTENCE_TOKENS,
    ORDER_FILE,
    REFERENCES_FILE,
    SIDES,
    random_lengths,
    survey,
)
from suite.data.parallel.plan import groups_for, mean_batch_pairs
from suite.data.parallel.text import languages
from suite.data.splits import save_array
from suite.data.text.corpus import tokenised
from suite.data.text.encoder import Encoder
from suite.data.text.store import TokenStore, TokenWriter, cached_lines
from suite.data.text.tokenizer import prepare_tokenizer, tokenizer_digest

MAX_EVAL_PAIRS = 100_000


def prepare(spec: TrialSpec) -> PreparedData:
    """Tokenises the pairs, or draws synthetic lengths, and groups them into batch shapes."""
    options, dataset = spec.recipe.options, spec.dataset
    if not dataset.synthetic:
        data, surveyed = _tokenised(dataset, options["vocabulary"])
        return _with_batches(spec, data, surveyed)
    _, surveyed = survey(random_lengths(dataset.options["mean_length"], options["max_length"]))
    data = synthetic_data(dataset, classes=options["vocabulary"], train_samples=0)
    return replace(
        _with_batches(spec, data, surveyed), train_samples=dataset.options["train_samples"]
    )


def _tokenised(dataset: Dataset, vocabulary: int) -> tuple[PreparedData, dict[str, Any]]:
    languages(dataset.options)
    if (chosen := str(dataset.options.get("bleu_tokenizer", "auto"))) != "auto":
        bleu.scorer(["Refuses a wrong one before a corpus is read."], chosen)
    original, data = read_original(dataset)
    if data.eval_samples > MAX_EVAL_PAIRS:
        raise Refusal(
            f"{dataset.name} has {data.eval_samples:,} evaluation pairs, and the limit is "
            f"{MAX_EVAL_PAIRS:,}: each evaluation translates them all. A few thousand are usual."
        )
    references = list(cached_lines(original.directory / REFERENCES_FILE))
    if references and not any(references):
        raise Refusal(f"Every reference translation of {dataset.name} is empty. Check its files.")
    chosen = bleu.suitable_tokenizer(references) if chosen == "auto" else chosen
    signature = str(bleu.scorer(references[:1] or [""], chosen).get_signature())
    tokenizer = prepare_tokenizer(
        {"train": "bpe", "vocabulary": vocabulary, "special_tokens": ["</s>"]},
        [original.directory / f"train.{side}.txt" for side in SIDES],
        original.facts["digest"],
    )

    def build(directory: Path) -> dict[str, Any]:
        note(f"Tokenising {dataset.name}")
        return _write_tokens(directory, original.directory, Encoder(tokenizer), vocabulary)

    digest = tokenizer_digest(tokenizer)
    name = cache.entry_name(f"{dataset.name}_pairs", original.facts["digest"], digest)
    entry = cache.find_or_build(name, build)
    return replace(
        tokenised(data, entry, [digest, chosen]),
        classes=vocabulary,  # even where a small corpus cannot fill it: the network keeps its size
        details={
            "tokenizer": str(tokenizer.directory),
            "references": str(original.directory / REFERENCES_FILE),
            "bleu_tokenizer": chosen,
            "observed": {"bleu_signature": signature, "decoding": "greedy"},
        },
    ), entry.facts


def _write_tokens(directory: Path, text: Path, encoder: Encoder, vocabulary: int) -> dict[str, Any]:
    def lengths(name: str) -> Any:
        with TokenWriter(directory, name, vocabulary) as writer:
            for rows in encoder.encode(cached_lines(text / f"{name}.txt")):
                writer.add(rows)
        return TokenStore(directory, name).lengths().astype(np.int32) + 1

    held_out = np.stack([lengths(f"eval.{side}") for side in SIDES])
    if len(too_long := np.flatnonzero(held_out[0] > MAX_SENTENCE_TOKENS)):
        raise Refusal(
            f"Evaluation sentence {too_long[0] + 1:,} has {held_out[0, too_long[0]]:,} tokens, and "
            f"the limit is {MAX_SENTENCE_TOKENS:,}. Cutting it would falsify BLEU, so split it into "
            "sentences in both languages."
        )
    order, facts = survey(np.stack([lengths(f"train.{side}") for side in SIDES]))
    save_array(directory / ORDER_FILE, order)
    caveats = {}
    if len(empty := np.flatnonzero(held_out.min(0) == 1)):
        caveats["empty_sentences"] = (
            f"Evaluation pairs that are empty on one side: {len(empty):,}, the first being number "
            f"{empty[0] + 1:,}. They are scored as they stand. Check that the files are aligned."
        )
    return {**facts, "caveats": caveats}


def _with_batches(spec: TrialSpec, data: PreparedData, surveyed: dict[str, Any]) -> PreparedData:
    most, caveats = spec.recipe.options["max_length"], dict(data.caveats)
    counts, usable = surveyed["counts"][: most + 1], sum(surveyed["counts"])
    causes = {
        "with an empty side (check that the files are aligned)": data.train_samples - usable,
        f"longer than recipe.max_length={most} tokens": usable - sum(counts),
    }
    left_out = " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count > 0)
    if not (pairs := sum(counts)):
        raise Refusal(
            f"No pair of {spec.dataset.name} is left to train on: it has {left_out or 'none'}. Give "
            "it one sentence on each line."
        )
    if left_out:
        caveats["pairs_left_out"] = (
            f"Of {data.train_samples:,} training pairs, these are left out: {left_out}."
        )
    groups = groups_for(counts, spec.recipe.options["shapes"], spec.batch_tokens)
    if (longest := groups[-1].length) > spec.batch_tokens:
        raise Refusal(
            f"batch_tokens={spec.batch_tokens} cannot hold the longest sentence, of {longest} tokens. "
            f"Raise it, or leave such pairs out with recipe.max_length={spec.batch_tokens}."
        )
    mean_lengths = {side: sum(surveyed["tokens"][side][: most + 1]) / pairs for side in SIDES}
    return replace(
        data,
        train_samples=pairs,
        batch_samples=round(mean_batch_pairs(groups)),
        caveats=caveats,
        details={**data.details, "groups": list(map(list, groups)), "mean_lengths": mean_lengths},
    )
