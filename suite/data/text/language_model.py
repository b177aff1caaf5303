"""Prepares text for predicting the next token. A sample is `sequence_length` tokens."""

import math
from dataclasses import replace

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.data.text.corpus import synthetic_text, tokenised_corpus


def prepare(spec: TrialSpec) -> PreparedData:
    """Tokenises the text with its line ends and counts its sequences, or gives synthetic data."""
    length, longest = (
        spec.recipe.options["sequence_length"],
        spec.model.architecture.get("positions"),
    )
    if longest and length > longest:
        raise Refusal(
            f"recipe.sequence_length={length} is more than the {longest} positions of "
            f"{spec.model.name}. Shorten it, or raise model.architecture.positions."
        )
    if spec.dataset.synthetic:
        return synthetic_text(spec)
    data = tokenised_corpus(spec, line_ends=True)
    if data.train_samples <= length:
        raise Refusal(
            f"The training text has {data.train_samples:,} tokens, too few for one sequence of "
            f"{length:,}. Give more text, or lower recipe.sequence_length."
        )
    return replace(
        data,
        train_samples=math.ceil(data.train_samples / length),
        eval_samples=math.ceil(data.eval_samples / length),
    )
