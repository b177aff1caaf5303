"""Predicts the memory, rate, time and rent of a run, a sweep or a job. It needs no GPU."""

import argparse
import json
import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from suite.commands.arguments import Parser
from suite.commands.decision import add_prices, amount_of, read_prices
from suite.config.request import Request, add_request_arguments, read_request
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.core.text import note
from suite.store.location import Location

if TYPE_CHECKING:
    from suite.preflight.estimate import Plan


def main(arguments: list[str]) -> int:
    """Prints the plan, and returns the exit status."""
    parser = Parser("plan", __doc__)
    add_request_arguments(parser)
    job = "predict a job of this size, such as 100M; without hw=, on every known device"
    parser.add_argument("--tokens", metavar="N", help=job)
    parser.add_argument("--samples", metavar="N", help="likewise, in samples")
    add_prices(parser)
    parser.add_store()
    options = parser.read(arguments)
    plan = _plan(options)

    from suite.report.render.terminal import terminal_text
    from suite.report.tables.plan import cell_json, plan_blocks, plan_json

    if options.json:
        # Written cell by cell, so that a large sweep's text is never in memory.
        as_data = partial(cell_json, currency=plan.currency)
        json.dump(plan_json(plan), sys.stdout, indent=1, allow_nan=False, default=as_data)
        print()
    else:
        print(terminal_text(plan_blocks(plan)))
    return 0


def _plan(options: argparse.Namespace) -> "Plan":
    job = amount_of({"tokens": options.tokens, "samples": options.samples}, "--")
    prices, typed = read_prices(options), options.overrides
    request = read_request(typed, multirun=True, config_dir=options.config_dir)

    from suite.preflight.plan import Planner
    from suite.preflight.remembered import remember
    from suite.preflight.shortlist import shortlist

    on_every_device = job is not None and not any(word.startswith("hw=") for word in typed)
    plan = Planner(request, prices, job, on_every_device).plan(_own_runs(request, options.store))
    if not job:
        return plan
    remember(plan)
    folder = ["--config-dir", str(options.config_dir)] if options.config_dir else []
    return replace(plan, shortlist=shortlist(plan.cells, [*typed, *folder]))


def _own_runs(request: Request, store: str | None) -> list[Result]:
    """A plan can do without the default store, but not without one that was named."""
    from suite.outbox.reading import stored_results

    try:
        location = Location.resolve(store)
        if not location.exists:
            if store:
                raise Refusal(f"There is no store at {location}. Check --store, or leave it out.")
            return []
        models = sorted({trial.spec.model.name for trial in request.cells})
        return stored_results({"model": models}, location)
    except Refusal as refusal:
        if store:
            raise
        note(f"Planning without your own runs. {refusal}")
        return []
