"""The global batch, and how it is divided among devices and accumulated parts."""

from dataclasses import replace

from suite.config.schema import Config
from suite.core.errors import Refusal
from suite.core.spec import BatchSearch, TrialSpec


def with_batch_settings(spec: TrialSpec, config: Config) -> TrialSpec:
    """Gives `spec`, which holds its recipe's batch, the batch and the parts that were asked for."""
    batch_size, accumulate = config.batch_size, config.accumulate
    search = BatchSearch(**config.batch_search.stated())
    if search.largest < search.smallest:
        raise Refusal(f"batch_search.largest must be at least the smallest, {search.smallest}.")
    if spec.batch_tokens and batch_size is not None:
        raise Refusal(
            f"{spec.model.name} counts its batch in tokens. Type batch_tokens=N instead of batch_size."
        )
    if batch_size == "auto":
        if accumulate not in ("auto", 1):
            raise Refusal("batch_size=auto searches without accumulation. Leave accumulate out.")
        if config.batch_tokens is not None:
            raise Refusal("batch_size=auto counts in samples. Leave batch_tokens out.")
        return replace(spec, batch_search=search)
    spec = replace(spec, batch_size=batch_size or spec.batch_size)
    spec = _over_ranks(_with_batch_tokens(spec, config.batch_tokens))
    if accumulate == "auto":
        return replace(spec, accumulate=_recipe_parts(spec), accumulate_to_fit=True)
    if spec.divisible_batch % accumulate:
        each = " on each device" if spec.ranks > 1 else ""
        raise Refusal(
            f"accumulate={accumulate} must divide the batch of {spec.divisible_batch}{each}."
        )
    return replace(spec, accumulate=accumulate)


def _with_batch_tokens(spec: TrialSpec, tokens: int | None) -> TrialSpec:
    if tokens is None:
        return spec
    if not spec.batch_tokens:
        raise Refusal(
            f"{spec.model.name} counts its batch in samples. Type batch_size=N instead of batch_tokens."
        )
    return replace(spec, recipe=replace(spec.recipe, batch_tokens=tokens))


def _over_ranks(spec: TrialSpec) -> TrialSpec:
    """Weak scaling gives each device the whole batch; strong scaling shares it out."""
    if spec.scaling == "weak":
        recipe = replace(spec.recipe, batch_tokens=spec.batch_tokens * spec.ranks)
        return replace(spec, batch_size=spec.batch_size * spec.ranks, recipe=recipe)
    if (batch := spec.batch_tokens or spec.batch_size) % spec.ranks:
        raise Refusal(
            f"A batch of {batch} cannot be shared equally among {spec.ranks} devices. Choose a "
            f"multiple of {spec.ranks}, or type scaling=weak to give each device that batch."
        )
    return spec


def _recipe_parts(spec: TrialSpec) -> int:
    """The fewest equal parts that are no larger than the recipe's micro-batch."""
    batch = spec.divisible_batch
    largest = min(batch, spec.recipe.micro_batch or batch)
    return batch // next(part for part in range(largest, 0, -1) if batch % part == 0)
