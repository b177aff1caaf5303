"""Exits with 1 when the newest runs are slower than a reference, beyond a tolerance and noise."""

import os
from pathlib import Path

from suite.analysis.regression import DEFAULT_TOLERANCE, Check, check, parse_tolerance
from suite.commands.arguments import Parser
from suite.core.errors import Refusal, suggestion
from suite.outbox.reading import stored_results
from suite.report.check_text import check_text
from suite.report.records import check_records
from suite.report.table import print_json
from suite.store.bundle import bundle_results
from suite.store.filters import Filters, matches, parse_filters
from suite.store.location import Location

# These pick the runs to be checked. Any other filter narrows the reference too.
_OF_CHECKED_RUNS = ("experiment", "system", "sweep_id", "run_id", "status", "seed")


def main(arguments: list[str]) -> int:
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
        print(check_text(outcome))
    return 0 if outcome.passed else 1


def check_store(against: str, tolerance: float, filters: Filters, location: Location) -> Check:
    shared = {key: values for key, values in filters.items() if key not in _OF_CHECKED_RUNS}
    path = Path(os.path.expanduser(against))
    is_bundle = os.path.isfile(path) or path.suffix.lower() == ".zip"
    reference = bundle_results(path) if is_bundle else []
    results = stored_results(shared, location)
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
