"""Builds and checks a user's own network, and keeps its starting state, for both frameworks."""

import inspect
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any

import numpy as np

from suite.core.errors import Unsupported, suggestion
from suite.core.imports import import_from, is_ours, load, own_folders
from suite.core.observed import Found
from suite.core.own import DEFAULT_RECIPE, refusing_faults
from suite.core.recipe import Recipe
from suite.core.spec import TrialSpec
from suite.data.splits import Array

# Their networks give a score for each class. Other built-in tasks call methods of their own.
SCORING_TASKS = ("image_classification", "causal_lm")
OPTIMIZER_KEYS = (
    *("optimizer", "lr", "lr_rule", "momentum", "beta2", "eps", "nesterov", "weight_decay"),
    *("decay_norm_and_bias", "schedule", "warmup_share", "warmup_start", "decay_factor"),
    *("decay_every_epochs", "decay_at_epochs", "decay_power", "final_lr_share"),
    "trust_coefficient",
)
_NETWORK_KEYS = ("dropout", "bn_momentum", "bn_eps")
_NAMES_FOR_CLASSES = ("classes", "num_classes", "n_classes", "vocab_size", "vocabulary")
_STAND_IN_CLASSES = 10
_ROWS = 2


def known_classes(spec: TrialSpec) -> int | None:
    """The number of classes. None if the data set states none and has not been read yet."""
    if spec.data:
        return spec.data.classes
    is_stated = spec.dataset.synthetic or spec.dataset.kind == "images"
    return spec.dataset.options.get("classes") if is_stated else None


def _classes(spec: TrialSpec) -> int:
    return known_classes(spec) or _STAND_IN_CLASSES


def _reach_own_code(spec: TrialSpec) -> None:
    if spec.model.code and not own_folders():  # not a worker: `suite plan` builds it here
        import_from(spec.model.code.import_folders())


def builder(spec: TrialSpec) -> Callable[..., Any]:
    """Imports the class or function that makes the network, or raises `Unsupported`."""
    _reach_own_code(spec)
    with refusing_faults(Unsupported, f"Cannot import {spec.model.net}"):
        build: Callable[..., Any] = load(spec.model.net)
    if not callable(build):
        raise Unsupported(
            f"{spec.model.net} is no class or function. Name one that makes the network."
        )
    return build


def arguments(spec: TrialSpec) -> dict[str, Any]:
    """The builder's keyword arguments: `architecture`, with marks such as `$classes` filled in.

    A parameter such as `num_classes` or `recipe` gets the trial's value by its name alone.
    """
    offered: dict[str, Any] = dict.fromkeys(_NAMES_FOR_CLASSES, _classes(spec))
    offered |= {"recipe": spec.recipe, **spec.recipe.options}
    offered |= {"image_size": spec.recipe.image_size} if spec.recipe.image_size else {}
    marks = {f"${name}": value for name, value in offered.items()}
    if spec.dataset.kind == "arrays" or "inputs" in spec.dataset.options:
        marks["$inputs"] = (spec.data.details["inputs"]["shape"] or [1])[-1] if spec.data else 1

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(filled, value))
        if isinstance(value, str) and value.startswith("$") and value not in marks:
            raise Unsupported(
                f"model.architecture has {value}, which is unknown. {suggestion(value, marks)}"
            )
        return marks.get(value, value) if isinstance(value, str) else value

    signature = inspect.signature(builder(spec))
    given = {name: value for name, value in offered.items() if name in signature.parameters}
    given |= filled(spec.net_arguments if spec.data else spec.model.architecture)
    try:
        (signature.bind if spec.data or has_pairs(spec) else signature.bind_partial)(**given)
    except TypeError as error:
        raise Unsupported(
            f"{spec.model.net}{signature} does not fit model.architecture: {error}. List its "
            "arguments there, with $classes for the number of classes."
        ) from None
    return given


def has_pairs(spec: TrialSpec) -> bool:
    """Whether batches are (inputs, targets) pairs. Such data adds no arguments for the builder."""
    return spec.model.task in SCORING_TASKS or "loss" in spec.model.options


def construct(spec: TrialSpec, kind: type) -> Any:
    """Builds the network, and checks that a user's is a `kind`. Seed the framework first."""
    seed_host(spec.seed)
    build = builder(spec)
    with refusing_faults(Unsupported, f"Cannot build {spec.model.net}"):
        if is_ours(spec.model.net):
            return build(spec.recipe, _classes(spec), **spec.net_arguments)
        net = build(**arguments(spec))
    if not isinstance(net, kind):
        raise Unsupported(
            f"{spec.model.net} gives a {type(net).__module__}.{type(net).__name__}, not "
            f"{spec.framework}'s {kind.__name__}. Name it under the right framework in nets."
        )
    return net


def check_early(spec: TrialSpec, try_net: Callable[[], int] | None) -> Found:
    """Imports the user's code and tries the network, before the data is read.

    `try_net` gives the number of the network's outputs. If that number does not follow the data's
    classes, it is returned as "outputs", for `check_outputs`.
    """
    _reach_own_code(spec)
    for path in (
        spec.task.batches,
        spec.objective,
        spec.model.options.get("loss"),
        spec.model.options.get("score"),
    ):
        if isinstance(path, str) and ":" in path:
            with refusing_faults(Unsupported, f"Cannot import {path}"):
                load(path)
    if is_ours(spec.model.net):
        return {}
    given = arguments(spec)
    if not try_net or spec.model.task not in SCORING_TASKS:
        return {}
    stated = repr(spec.model.architecture)
    follows = any(
        f"'${name}'" in stated or name in given.keys() - spec.model.architecture.keys()
        for name in _NAMES_FOR_CLASSES
    )
    outputs = try_net()
    return {} if follows else {"outputs": outputs}


def check_outputs(spec: TrialSpec, outputs: int | None) -> None:
    """Raises `Unsupported` if the network has fewer outputs than the data has classes."""
    if outputs and outputs < (classes := known_classes(spec) or 0):
        raise Unsupported(
            f"{spec.model.net} has {outputs:,} outputs, but {spec.dataset.name} has {classes:,} "
            "classes or tokens. Give it an argument num_classes, or write $classes for its own in "
            "model.architecture."
        )


def trial_inputs(spec: TrialSpec) -> Array | None:
    """Two made-up samples to try the network on, or None where only the task can make them.

    Images have their channels last.
    """
    generator, size = np.random.default_rng(0), spec.recipe.image_size
    if spec.model.task == "image_classification":
        return generator.standard_normal((_ROWS, size, size, 3), np.float32)
    if spec.model.task == "causal_lm":
        return generator.integers(2, size=(_ROWS, spec.recipe.options["sequence_length"]))
    if form := spec.data and spec.data.details.get("inputs"):
        return np.full((_ROWS, *form["shape"]), form["least"], form["dtype"])
    return None


def trying(spec: TrialSpec, shape: Iterable[int]) -> AbstractContextManager[None]:
    """A context that turns the network's failure on a batch of `shape` into `Unsupported`."""
    advice = (
        "Mend it; images have 3 channels and a side of recipe.image_size."
        if spec.recipe.image_size
        else "Mend it."
    )
    what = f"{spec.model.net} fails on a batch of shape {tuple(shape)}"
    return refusing_faults(Unsupported, what, advice)


def scores_of(output: Any) -> Any:
    """Unwraps the scores from the tuples, dictionaries and objects that model libraries return."""
    if isinstance(output, Mapping):
        return next(iter(output.values())) if len(output) == 1 else output.get("logits", output)
    return output[0] if isinstance(output, tuple | list) else getattr(output, "logits", output)


def not_a_tensor(spec: TrialSpec, output: Any) -> Unsupported:
    """The error to raise when a network returns something other than one tensor."""
    found = "None" if output is None else f"a {type(output).__name__}"
    if isinstance(output, Mapping):
        found = f"outputs named {', '.join(map(str, output))}"
    other_way = ", or name it 'logits'" if spec.model.task in SCORING_TASKS else ""
    return Unsupported(f"{spec.model.net} returns {found}. Return one tensor{other_way}.")


def check_shape(spec: TrialSpec, inputs: Array, outputs: Array) -> None:
    """Raises `Unsupported` unless the outputs for `trial_inputs` have a shape the task can use."""
    rows = inputs.shape if spec.model.task == "causal_lm" else inputs.shape[:1]
    if spec.model.task in SCORING_TASKS:
        fits, last = outputs.shape[:-1] == rows, known_classes(spec) or "classes"
        advice = "Return a score for each class."
    else:
        fits, last, advice = outputs.shape[:1] == rows, "...", "Return a row for each sample."
    if not fits:
        raise Unsupported(
            f"{spec.model.net} gives the shape {outputs.shape} for {_ROWS} samples, but "
            f"{spec.model.task} needs ({', '.join(map(str, (*rows, last)))}). {advice}"
        )
    if spec.model.task in SCORING_TASKS:
        check_outputs(spec, outputs.shape[-1])


def trying_loss(spec: TrialSpec, outputs: Array) -> AbstractContextManager[None]:
    """A context that turns a failure of the user's loss on `outputs` into `Unsupported`."""
    what = (
        f"{spec.model.options['loss']} fails on {spec.model.net}'s outputs of shape {outputs.shape} "
        f"and targets of shape {trial_targets(spec).shape}"
    )
    return refusing_faults(Unsupported, what, "Write $classes for the number of outputs.")


def trial_targets(spec: TrialSpec) -> Array:
    """Targets for two samples, at the data's largest value, which exposes too few outputs."""
    form = spec.prepared.details["targets"]
    return np.full((_ROWS, *form["shape"]), form["most"], form["dtype"])


def compute_dtype(spec: TrialSpec, counted: str) -> str:
    """The dtype to report, given the one `counted` in matrix products and convolutions.

    A user's network may show none. Then fp32 is assumed, and any other precision is refused.
    """
    if not counted and spec.precision != "fp32":
        raise Unsupported(
            f"{spec.model.net} shows no matrix product or convolution, so precision="
            f"{spec.precision} cannot be confirmed. Type precision=fp32."
        )
    return counted or "float32"


def are_probabilities(scores: Array) -> bool:
    """Whether the scores look like a softmax's output, which the loss's softmax would flatten."""
    return bool(scores.min() >= 0 and np.allclose(scores.sum(-1), 1, atol=0.02))


def starts_by_rule(spec: TrialSpec) -> bool:
    """Whether the suite sets the starting weights, rather than the network's own constructor."""
    return bool(spec.model.init or spec.model.weights_file or is_ours(spec.model.net))


def takes_recipe(spec: TrialSpec) -> bool:
    """Whether the builder receives the recipe, so that keys such as `dropout` can take effect."""
    return is_ours(spec.model.net) or "recipe" in arguments(spec)


def departures(spec: TrialSpec, outputs: int | None) -> Iterator[str]:
    """Yields a note on recipe keys that the network ignores, and on any surplus outputs."""
    if not takes_recipe(spec):
        yield from unused(spec, _NETWORK_KEYS, "the network is built as its own code says")
    if not starts_by_rule(spec):
        yield from unused(spec, ["zero_init"], "the network sets its own starting weights")
    if outputs and outputs > spec.prepared.classes:
        yield (
            f"The network has {outputs:,} outputs for {spec.prepared.classes:,} classes or tokens. "
            "To match them, write $classes in model.architecture."
        )


def unused(spec: TrialSpec, keys: Iterable[str], why: str) -> Iterator[str]:
    """Yields a note that those `keys` not at their default had no effect, and `why`."""
    blank, values = asdict(Recipe(0, 0, 0, 0)), asdict(spec.recipe)
    stated = [k for k in keys if values[k] not in (blank[k], DEFAULT_RECIPE.get(k, blank[k]))]
    if stated:
        yield f"{', '.join(f'recipe.{key}' for key in stated)} had no effect: {why}."


def seed_host(seed: int) -> None:
    """Seeds Python's and NumPy's global generators, which a user's code may draw from."""
    random.seed(seed)
    np.random.seed(seed)


def host_random_state() -> Array:
    """The state of Python's and NumPy's global generators, which users' steps draw from too."""
    (_, words, normal), (_, key, *rest) = random.getstate(), np.random.get_state()
    return np.array([np.nan if normal is None else normal, *words, *key, *rest], np.float64)


def set_host_random_state(state: Array) -> None:
    """Restores both generators from the array that `host_random_state` gave."""
    words = tuple(map(int, state[1:626]))
    random.setstate((3, words, None if np.isnan(state[0]) else float(state[0])))
    key, (position, has_normal, normal) = state[626:-3].astype(np.uint32), state[-3:]
    np.random.set_state(("MT19937", key, int(position), int(has_normal), float(normal)))


class KeptWeights:
    """The starting weights, on disk so that they do not count as the workload's memory."""

    def __init__(self, weights: Iterable[tuple[str, Array]]) -> None:
        self._file, self._names = tempfile.TemporaryFile(), []  # noqa: SIM115
        for name, weight in weights:
            np.save(self._file, weight)
            self._names.append(name)

    def __iter__(self) -> Iterator[tuple[str, Array]]:
        self._file.seek(0)
        return ((name, np.load(self._file)) for name in self._names)
