"""What the product does at the limit of the device's memory."""

from acceptance.bench import Bench, warning
from acceptance.verdicts import require
from acceptance.workloads import THREE_STEPS, synthetic

# Uncompiled in fp16, ResNet-50 keeps about 43 MB for each image.
_IMAGES_PER_GB = 24


def _filling(bench: Bench, share: float) -> int:
    """The batch of ResNet-50 that takes about this share of the card's memory."""
    return max(1, round(share * bench.machine.memory_gb * _IMAGES_PER_GB / 16)) * 16


def _too_large(bench: Bench) -> list[str]:
    """A batch that does not fit, though a part of it does. A rehearsal limits the host's memory."""
    gpu = ["model=resnet50", f"batch_size={_filling(bench, 1.35)}"]
    cpu = ["model=resnet50", "recipe.image_size=128", "batch_size=64", "memory_limit_gb=2.4"]
    return [*bench.sized(gpu, cpu), "dataset=synthetic", *THREE_STEPS, "protocol.steps=2"]


def out_of_memory(bench: Bench) -> str:
    """A batch that may not be split ends as `out_of_memory`, and not as a crash."""
    result = bench.trial(*_too_large(bench), "accumulate=1", ends=["out_of_memory"])
    return f"a batch of {result['batch_size']:,} is reported as out_of_memory"


def split_batch(bench: Bench) -> str:
    """By default the same batch is split until it fits, and the result says so."""
    result = bench.trial(*_too_large(bench))
    require(result["accumulate"] > 1, "the batch fitted whole, so nothing was split")
    require(warning(result, "accumulated"), "the result does not say that the batch was split")
    return f"a batch of {result['batch_size']:,} ran in {result['accumulate']} parts"


def batch_auto(bench: Bench) -> str:
    """The search runs into the card's memory, and the trial takes a batch that fitted."""
    smallest, largest = bench.sized((_filling(bench, 0.33), _filling(bench, 4)), (8, 16))
    result = bench.trial(
        *synthetic(bench, bench.sized("resnet50", "resnet9_small")),
        *(*THREE_STEPS, "batch_size=auto", f"batch_search.probe_s={bench.sized(2, 0.2)}"),
        *(f"batch_search.smallest={smallest}", f"batch_search.largest={largest}"),
    )
    search, chosen = result["observed"]["batch_search"], result["batch_size"]
    limit = bench.sized("memory", "batch_search.largest")
    require(search["limited_by"] == limit, f"{search['limited_by']} ended the search, not {limit}")
    require(search["throughput"].get(str(chosen)), f"it chose {chosen}, which no probe had run")
    return f"it chose {chosen:,}; the largest was {search['largest']:,}, limited by {limit}"
