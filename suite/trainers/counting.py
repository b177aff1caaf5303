"""Turns FLOP counts by dtype into a trial's figures, in the same way for every framework."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

FP8 = "float8"
_NEGLIGIBLE_SHARE = 0.01


def compute_dtype(flops_by_type: Counter[str]) -> str:
    """The dtypes with over 1% of the FLOPs, joined by "+".

    The threshold is there because a loss may keep a few small products in full precision.
    """
    least = _NEGLIGIBLE_SHARE * flops_by_type.total()
    return "+".join(sorted(dtype for dtype, flops in flops_by_type.items() if flops > least))


class FlopCount:
    """A trial's FLOP counts. Each phase is counted once, and again if tuned kernels skip work."""

    def __init__(
        self,
        count_phase: Callable[[int], tuple[Counter[str], int]],
        as_published: Callable[[], AbstractContextManager[None] | None],
    ) -> None:
        """`count_phase` gives the FLOPs of a few samples by type, and the number of samples."""
        self._count, self._as_published = count_phase, as_published
        self._as_run = cache(count_phase)

    def compute_dtype(self) -> str:
        """The dtypes that the first phase computes in, such as "bfloat16"."""
        return compute_dtype(self._as_run(0)[0])

    def fp8_share(self) -> float:
        """The share of the first phase's FLOPs that run in fp8, from 0 to 1."""
        counts = self._as_run(0)[0]
        return counts[FP8] / (counts.total() or 1)

    def per_sample(self, phase: int = 0) -> tuple[float, float]:
        """Training FLOPs per sample: of the published network, and of the kernels that ran."""
        as_run, samples = self._as_run(phase)
        published = as_run
        if untuned := self._as_published():
            with untuned:
                published = self._count(phase)[0]
        return published.total() / samples, as_run.total() / samples
