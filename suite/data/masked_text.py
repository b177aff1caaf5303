"""From a data set of kind `text` to the sequences that a masked language model trains on."""

import math
from dataclasses import replace

from suite.core.errors import Refusal
from suite.core.spec import PreparedData, TrialSpec
from suite.data.text.corpus import synthetic_text, tokenised_corpus
from suite.data.text.store import load_tokenizer
from suite.data.text.wordpieces import SYNTHETIC_MARKS, marks_of

_RARE_WORD = "<unk>"  # as WikiText writes it


def prepare(spec: TrialSpec) -> PreparedData:
    """Tokenises the text, and counts its sequences: cut end to end, so none needs padding."""
    length = spec.recipe.options["sequence_length"]
    between_marks = length - 2
    if spec.dataset.synthetic:
        details = {
            "marks": SYNTHETIC_MARKS,
            "special_ids": list(SYNTHETIC_MARKS.values()),
            "placeholders": [],
        }
        return synthetic_text(spec, details=details)

    data = tokenised_corpus(spec)
    tokens, special = data.details["tokens"], data.details["special"]
    for split, name in (("train", "training"), ("eval", "evaluation")):
        if tokens[split] < between_marks and (split == "train" or spec.protocol.name == "full"):
            raise Refusal(
                f"The {name} text has {tokens[split]:,} tokens, too few for one sequence of {length}. "
                "Give more text, or shorten recipe.sequence_length in every phase."
            )
    rare_word = load_tokenizer(data.details["tokenizer"]).encode(
        _RARE_WORD, add_special_tokens=False
    )
    placeholders = [rare_word.ids, [data.details["unknown"]]]
    return replace(
        data,
        train_samples=math.ceil(tokens["train"] / between_marks),
        eval_samples=math.ceil(tokens["eval"] / between_marks),
        details={
            "marks": marks_of(special),
            "special_ids": sorted(special.values()),
            "placeholders": [ids for ids in placeholders if ids and None not in ids],
        },
    )
