"""Cost per finished training, and buying against renting."""

import argparse
import re

from suite.commands.arguments import Parser
from suite.commands.decision import (
    add_terms,
    no_runs,
    note_unused_quotes,
    read_filters,
    read_results,
    read_terms,
)
from suite.core.errors import Refusal
from suite.cost.costs import MOST_WORK, Job, costs_of, stated_cost
from suite.report.records import costs_json
from suite.report.render.terminal import terminal_text
from suite.report.table import print_json
from suite.report.tables.costs import cost_blocks
from suite.tables.numbers import parse_number

_EXAMPLE = "suite cost --buy 26280 --busy-kw 1 --idle-kw 0.2 --rent 2.30"
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}


def main(arguments: list[str]) -> int:
    parser = Parser("cost", f"{__doc__} Without any run: {_EXAMPLE}")
    parser.add_filters()
    add_terms(parser)
    parser.add_argument("--samples", metavar="N", help="project a job of this size, such as 115M")
    parser.add_argument("--tokens", metavar="N", help="likewise, such as 3e9")
    parser.add_argument(
        "--rent-instead", metavar="HW", help="rent this hw or system, at its measured speed"
    )
    options = parser.read(arguments)
    terms, job, rented = read_terms(options), _job(options), options.rent_instead
    if rented and "rented_speed" in terms.flags:
        raise Refusal("--rent-instead measures the speed that --rented-speed states. Give one.")
    filters, location = read_filters(options)
    asks_for_runs = filters or options.store or job or rented
    results = []
    if asks_for_runs or not terms.describe_a_machine:
        results = read_results(filters, location)
    if results:
        costs = costs_of(results, terms, job, rented)
        note_unused_quotes(terms.prices, results)
    elif asks_for_runs or not (terms.flags or terms.prices.assumptions):
        raise Refusal(f"{no_runs(filters, location)}\nOr state a case: {_EXAMPLE}")
    else:
        costs = [stated_cost(terms)]
    if options.json:
        print_json(costs_json(costs, job, rented))
    else:
        print(terminal_text(cost_blocks(costs, job, rented)))
    return 0


def _job(options: argparse.Namespace) -> Job | None:
    units = [unit for unit in ("samples", "tokens") if getattr(options, unit) is not None]
    if not units:
        return None
    if len(units) > 1:
        raise Refusal("A job is counted in --samples or in --tokens. Give one.")
    text = getattr(options, units[0]).strip().lower().replace("_", "")
    digits = re.sub(r"[kmbgt]$", "", text)
    try:
        amount = parse_number(digits) * _MULTIPLES[text[len(digits) :]]
    except ValueError:
        amount = 0
    if not 1 <= amount <= MOST_WORK:
        raise Refusal(f"--{units[0]} takes a count from 1 to 1e18, such as 115M or 3e9.")
    return Job(amount, units[0])
