"""From a language model and a data set to packed rows. A sample is one row."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.core.child import call_in_child
from suite.core.errors import Refusal
from suite.core.methods import METHODS
from suite.core.recipe import short_digest
from suite.core.result import DEBUG_SUFFIX
from suite.core.spec import PreparedData, TrialSpec
from suite.core.text import note
from suite.data import cache
from suite.data.chat.decoder_shape import check_for_keras
from suite.data.chat.packing import write_rows
from suite.data.chat.repository import Repository
from suite.data.originals import read_original, synthetic_data

# A repository that stands in for a named model must agree with it in these.
_SHAPE_KEYS = (
    *("model_type", "num_hidden_layers", "hidden_size", "intermediate_size", "vocab_size"),
    *("num_attention_heads", "num_key_value_heads", "num_experts", "num_experts_per_tok"),
)
_POSITION_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len")


def prepare(spec: TrialSpec) -> PreparedData:
    """Prepares a language model's config, packed rows and weights, as far as the trial needs them.

    A named model on synthetic data fetches nothing.

    `details` has `packed` (whether any row holds several examples) and the mean `row`. Where they
    apply, it also has the repository's `folder`, its config as `net_arguments`, the folder of
    `weights` to start from, and the folder of `rows`.
    """
    model = spec.model
    repository = Repository(model.options["repo"], model.options["trust_remote_code"])
    is_debug = model.name.endswith(DEBUG_SUFFIX)
    needs_weights = (
        spec.protocol.name == "full" and METHODS[str(model.method)].is_pretrained and not is_debug
    )
    is_named, details = "model_type" in model.architecture, dict[str, Any]()
    config, identity = model.architecture, list[object]()
    if needs_weights and is_named:
        _check_shapes(spec, repository)
    if needs_weights or not is_named:
        config = repository.config | ({} if is_named else model.architecture)
        details |= {"net_arguments": config, "folder": str(repository.folder)}
    if not is_named:
        identity.append(config)
    if spec.framework == "keras":
        check_for_keras(model, config)
    shapes = config.get("text_config") or config
    _check_length(spec, shapes)
    vocabulary = shapes.get("vocab_size") or shapes.get("padded_vocab_size")
    if not isinstance(vocabulary, int):
        raise Refusal(f"The config.json of {repository.name} has no vocab_size. Is it for text?")
    if spec.dataset.synthetic:
        data = _synthetic(spec, spec.dataset.options["classes"] if is_debug else vocabulary)
    else:
        data = _packed(spec, repository, vocabulary)
    if needs_weights:
        identity.append(repository.weights_digest())
        details["weights"] = str(repository.folder)
    if data.classes != vocabulary:
        details["net_arguments"] = {"vocab_size": data.classes}
    fingerprint = data.fingerprint + (f"-{short_digest(identity)[:6]}" if identity else "")
    return replace(data, fingerprint=fingerprint, details=data.details | details)


def _check_shapes(spec: TrialSpec, repository: Repository) -> None:
    for key in _SHAPE_KEYS:
        ours, theirs = spec.model.architecture.get(key), repository.config.get(key)
        if ours is not None and ours != theirs:
            raise Refusal(
                f"{spec.model.name} has {key}={ours}, but the weights in {repository.name} have "
                f"{theirs}. Type model=hf for another model, or method=pretrain for fresh weights."
            )


def _check_length(spec: TrialSpec, shapes: dict[str, Any]) -> None:
    length = spec.recipe.options["sequence_length"]
    longest = next((shapes[key] for key in _POSITION_KEYS if shapes.get(key)), length)
    if isinstance(longest, int) and 0 < longest < length:
        raise Refusal(
            f"recipe.sequence_length={length} is more than the {longest} positions of "
            f"{spec.model.name}. Type recipe.sequence_length={longest}."
        )


def _synthetic(spec: TrialSpec, vocabulary: int) -> PreparedData:
    """Each row is one example in which every token counts, as in pre-training."""
    length = spec.recipe.options["sequence_length"]
    row = {"tokens": length, "pairs": length**2, "scored": length - 1}
    return synthetic_data(spec.dataset, classes=vocabulary, details={"packed": False, "row": row})


def _packed(spec: TrialSpec, repository: Repository, vocabulary: int) -> PreparedData:
    length, most_eval = (spec.recipe.options[key] for key in ("sequence_length", "eval_examples"))
    original, data = read_original(spec.dataset)
    examples = _tokenised(spec, repository, original)
    if examples.facts["highest_token"] >= vocabulary:
        raise Refusal(
            f"The tokenizer of {repository.name} gives the token {examples.facts['highest_token']}, "
            f"but the model has only {vocabulary:,}. Give the model's own tokenizer."
        )

    def build(directory: Path) -> dict[str, Any]:
        return {
            split: write_rows(examples.directory, directory, split, length, most)
            for split, most in (("train", None), ("eval", most_eval))
        }

    name = cache.entry_name(
        f"{spec.dataset.name}_rows", examples.facts["digest"], length, most_eval
    )
    rows = cache.find_or_build(name, build)
    train, held_out = rows.facts["train"], rows.facts["eval"]
    if not train["rows"] or (held_out["examples"] and not held_out["rows"]):
        raise Refusal(
            f"No {'held-out ' if train['rows'] else ''}example of {spec.dataset.name} reaches its "
            f"answer within recipe.sequence_length={length}. Raise that."
        )
    counts = {key: train[key] + held_out[key] for key in ("examples", "truncated", "left_out")}
    longest = max(train["longest"], held_out["longest"])
    most_in_a_row = max(train["most_in_a_row"], held_out["most_in_a_row"])
    return replace(
        data,
        directory=str(examples.directory),
        fingerprint=f"{data.fingerprint}-{examples.facts['digest'][:6]}",
        feed="tokens",
        classes=vocabulary,
        train_samples=train["rows"],
        eval_samples=held_out["rows"],
        caveats=data.caveats | _long_examples(counts, length, longest),
        details={
            "packed": most_in_a_row > 1,
            "most_in_a_row": most_in_a_row,
            "row": {key: train[key] / train["rows"] for key in ("tokens", "pairs", "scored")},
            "rows": str(rows.directory),
            "eval_examples": held_out["examples"] - held_out["left_out"],
            "folder": str(repository.folder),
            "observed": {
                "chat_template": examples.facts["chat_template"],
                "examples": counts["examples"],
                "examples_truncated": counts["truncated"],
                "examples_left_out": counts["left_out"],
                "padding_share": 1 - train["tokens"] / (train["rows"] * length),
            },
        },
    )


def _tokenised(
    spec: TrialSpec, repository: Repository, original: cache.CacheEntry
) -> cache.CacheEntry:
    text_length = spec.recipe.options["sequence_length"] if spec.dataset.kind == "text" else 0
    source = str(repository.folder), spec.model.options["trust_remote_code"]

    def build(directory: Path) -> dict[str, Any]:
        note(f"Tokenising {spec.dataset.name}")
        paths = str(original.directory), str(directory)
        facts = call_in_child("suite.data.chat.templating:tokenise", *source, *paths, text_length)
        return dict(facts)

    identity = original.facts["digest"], repository.tokenizer_signature(), text_length
    return cache.find_or_build(cache.entry_name(f"{spec.dataset.name}_tokens", *identity), build)


def _long_examples(counts: dict[str, int], length: int, longest: int) -> dict[str, str]:
    if not counts["truncated"] + counts["left_out"]:
        return {}
    return {
        "long_examples": f"Of {counts['examples']:,} examples, {counts['truncated']:,} were cut to "
        f"{length:,} tokens, and {counts['left_out']:,} were left out because no answer begins "
        f"within that length. recipe.sequence_length={longest} would keep them all whole."
    }
