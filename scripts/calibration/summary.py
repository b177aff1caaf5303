"""The calibration that ships, and the table of its errors that the manual shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.fitting import fit
from calibration.held_out import CASES, errors_of, memory_ratios, outcomes
from calibration.published import Measurement
from suite.preflight.rate import Calibration

_HEADER = (
    "What is predicted",
    "Predictions",
    "Median error",
    "90th percentile",
    "In the 80% range",
)


def calibrate(rows: Sequence[Measurement]) -> tuple[Calibration, str]:
    """The fit to all the rows with its held-out ranges, and the errors as a Markdown table."""
    held_out = outcomes(rows)
    errors = {case: errors_of(held_out[case]) for case in CASES}
    lines = [_HEADER, ["---"] * len(_HEADER)]
    for case, found in errors.items():
        shares = (found.median, found.ninetieth, found.coverage)
        lines.append([CASES[case], f"{found.predictions:,}", *(f"{share:.0%}" for share in shares)])
    misses = np.abs(np.array(memory_ratios(rows)) - 1)
    shares = np.quantile(misses, [0.5, 0.9])
    lines.append(["Peak memory", str(len(misses)), *(f"{share:.0%}" for share in shares), ""])
    # A plan takes the wider range of a new chip, whether or not the card's chip is new.
    ranges = {case: list(found.range) for case, found in errors.items() if case != "new_card"}
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return replace(fit(rows).calibration, ranges=ranges), table
