"""From a data set of kind `questions` to the windows that a model trains on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.core.text import note
from suite.data import cache
from suite.data.bert_names import check_fits
from suite.data.originals import read_original
from suite.data.squad.store import MARKERS
from suite.data.squad.windows import Sizes, write_windows
from suite.data.text.corpus import synthetic_text, tokenised
from suite.data.text.tokenizer import prepare_tokenizer, tokenizer_digest
from suite.data.text.wordpieces import SYNTHETIC_MARKS, marks_of, tokenizer_settings
from suite.data.weights import prepare_weights


def prepare(spec: TrialSpec) -> PreparedData:
    """Tokenises the questions into cached windows. A training sample is one window.

    It also checks that any pretrained weights fit the model and its tokenizer.
    """
    sizes = Sizes(*(spec.recipe.options[key] for key in Sizes._fields))
    if sizes.question_length + MARKERS >= sizes.sequence_length:
        raise Refusal(
            f"recipe.question_length={sizes.question_length} leaves no room for the paragraph in "
            f"recipe.sequence_length={sizes.sequence_length}. Shorten the one, or lengthen the other."
        )
    if spec.dataset.synthetic:
        return _synthetic(spec, sizes.sequence_length)

    original, data = read_original(spec.dataset)
    tokenizer = prepare_tokenizer(tokenizer_settings(spec))
    marks = marks_of(tokenizer.facts["special"])
    if pretrained := spec.model.pretrained:
        check_fits(
            prepare_weights(pretrained), tokenizer.facts["vocabulary"], spec.model.architecture
        )

    def build(directory: Path) -> dict[str, Any]:
        note(f"Tokenising {spec.dataset.name}")
        return write_windows(original.directory, directory, tokenizer, sizes)

    identity = original.facts["digest"], tokenizer.directory.name, sizes
    entry = cache.find_or_build(cache.entry_name(f"{spec.dataset.name}_windows", *identity), build)
    counts = entry.facts["counts"]
    return replace(
        tokenised(data, entry, tokenizer_digest(tokenizer)),
        classes=tokenizer.facts["vocabulary"],
        train_samples=counts["train"]["windows"],
        details={
            "marks": marks,
            "lengths": {split: [c["shortest"], c["longest"]] for split, c in counts.items()},
            "mean_length": round(counts["train"]["tokens"] / counts["train"]["windows"]),
        },
    )


def _synthetic(spec: TrialSpec, length: int) -> PreparedData:
    """Every window is full, as in the benchmarks that pad them all."""
    details = {
        "marks": SYNTHETIC_MARKS,
        "lengths": {"train": [length, length], "eval": [length, length]},
        "mean_length": length,
    }
    return synthetic_text(spec, details=details)
