"""Exits with 0 only when the newest runs are shown to be as fast as a reference, within a tolerance."""

import os
from pathlib import Path

from suite.analysis.regression import DEFAULT_TOLERANCE, Check, check, parse_tolerance
from suite.commands.arguments import Parser
from suite.commands.decision import read_results
from suite.core.errors import Refusal, suggestion
from suite.report.records import check_records
from suite.report.render.terminal import terminal_text
from suite.report.table import print_json
from suite.report.tables.check import check_blocks
from suite.store.filters import Filters, matches, parse_filters
from suite.store.location import Location
from suite.store.machines import bundle_with_machines

# These pick the runs to be checked. Any other filter narrows the reference too.
_OF_CHECKED_RUNS = (
    *("experiment", "system", "sweep_id", "run_id", "status", "seed", "warning"),
    *("experiment!", "system!", "sweep_id!", "status!"),
)


def main(arguments: list[str]) -> int:
    """Runs `suite check`, and gives its exit status."""
    parser = Parser("check", __doc__)
    parser.add_filters()
    parser.add_argument(
        "--against",
        required=True,
        metavar="BUNDLE_OR_EXPERIMENT",
        help="a file from suite export, or an experiment in the store",
    )
    parser.add_argument(
        "--tolerance", default=DEFAULT_TOLERANCE, help="the loss of speed to allow (default: 5%%)"
    )
    options = parser.read(arguments)
    tolerance, filters = parse_tolerance(options.tolerance), parse_filters(options.filters)
    outcome = check_store(options.against, tolerance, filters, Location.resolve(options.store))
    if options.json:
        cells = check_records(outcome)
        print_json({"passed": outcome.passed, "tolerance": tolerance, "cells": cells})
    else:
        print(terminal_text(check_blocks(outcome)))
    return 0 if outcome.passed else 1


def check_store(against: str, tolerance: float, filters: Filters, location: Location) -> Check:
    """Checks the store's runs against a reference: a bundle's path, or an experiment's name."""
    shared = {key: values for key, values in filters.items() if key not in _OF_CHECKED_RUNS}
    path = Path(os.path.expanduser(against))
    is_bundle = os.path.isfile(path) or path.suffix.lower() == ".zip"
    reference = bundle_with_machines(path) if is_bundle else []
    # The store need not hold a run that is left out of the bundle.
    starts = shared.get("run_id!", [])
    in_store = [s for s in starts if not any(run.run_id.startswith(s) for run in reference)]
    results = read_results(shared | {"run_id!": in_store}, location)
    if not is_bundle and not (reference := [r for r in results if r.experiment == against]):
        names = {result.experiment for result in results}
        raise Refusal(
            f"'{against}' is neither a file nor an experiment with {'matching ' if shared else ''}"
            f"runs in {location}. {suggestion(against, names) if names else ''}".rstrip()
        )
    return check(
        [result for result in results if matches(result, filters)],
        [result for result in reference if matches(result, shared)],
        tolerance,
    )
