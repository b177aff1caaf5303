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
    if config.batch_tokens:
        if not spec.batch_tokens:
            raise Refusal(
                f"{spec.model.name} counts its batch in samples. Type batch_size=N instead of batch_tokens."
            )
        spec = replace(spec, recipe=replace(spec.recipe, batch_tokens=config.batch_tokens))
    spec = _over_ranks(spec)
    if accumulate == "auto":
        parts = fewest_parts(spec.divisible_batch, spec.recipe.micro_batch or spec.divisible_batch)
        return replace(spec, accumulate=parts, accumulate_to_fit=True)
    if spec.divisible_batch % accumulate:
        each = " on each device" if spec.ranks > 1 else ""
        raise Refusal(
            f"accumulate={accumulate} must divide the batch of {spec.divisible_batch}{each}."
        )
    return replace(spec, accumulate=accumulate)


def _over_ranks(spec: TrialSpec) -> TrialSpec:
    """Weak scaling gives each device the whole batch; strong scaling shares it out."""
    if spec.scaling == "weak":
        return with_batch_times(spec, spec.ranks)
    if (batch := spec.batch_tokens or spec.batch_size) % spec.ranks:
        raise Refusal(
            f"A batch of {batch} cannot be shared equally among {spec.ranks} devices. Choose a "
            f"multiple of {spec.ranks}, or type scaling=weak to give each device that batch."
        )
    return spec


def with_batch_times(spec: TrialSpec, factor: int) -> TrialSpec:
    """Multiplies the global batch, whether it is counted in samples or in tokens."""
    recipe = replace(spec.recipe, batch_tokens=spec.batch_tokens * factor)
    return replace(spec, batch_size=spec.batch_size * factor, recipe=recipe)


def fewest_parts(batch: int, largest: int) -> int:
    """The fewest equal parts of `batch` that are no larger than `largest`."""
    return batch // next(part for part in range(min(batch, largest), 0, -1) if batch % part == 0)
