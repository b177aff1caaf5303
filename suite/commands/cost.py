"""Cost per finished training, and buying against renting. Money is in US dollars."""

import argparse
import re
import sys

from suite.analysis.assumptions import ASSUMPTIONS
from suite.analysis.costs import Job, costs_of, stated_cost
from suite.analysis.terms import Terms
from suite.commands.arguments import Parser
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.pricing import load_prices
from suite.pricing.values import read_figure
from suite.report.cost_output import cost_text, costs_json
from suite.report.table import print_json, printable
from suite.store import stored_results
from suite.store.filters import parse_filters
from suite.store.location import Location
from suite.tables.numbers import parse_number

_EXAMPLE = "suite cost --buy 26280 --busy-kw 1 --idle-kw 0.2 --rent 2.30"
_METAVARS = {"usd": "USD", "share": "SHARE", "kW": "KW", "s": "TIME"}
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}
_MOST_WORK = 1e18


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
    location = Location.resolve(options.store)
    asks_for_runs = options.filters or options.store or job or rented
    results = []
    if asks_for_runs or not terms.describe_a_machine:
        results = stored_results(parse_filters(options.filters), location)
    if results:
        costs = costs_of(results, terms, job, rented)
        note_unused_quotes(terms, results)
    elif asks_for_runs or not (terms.flags or terms.prices.assumptions):
        raise Refusal(
            f"No {'matching ' if options.filters else ''}runs in {location}. Make one with "
            f"python -m suite, or state a case: {_EXAMPLE}"
        )
    else:
        costs = [stated_cost(terms)]
    if options.json:
        print_json(costs_json(costs, job, rented))
    else:
        print(cost_text(costs, job, rented))
    return 0


def add_terms(parser: Parser) -> None:
    group = parser.add_argument_group("prices and assumptions")
    group.add_argument(
        "--prices",
        action="append",
        metavar="FILE",
        help="your quotes, in YAML or CSV (default: SUITE_PRICES); they win over the default table",
    )
    group.add_argument("--spot", action="store_true", help="use a quote's spot price")
    for name, each in ASSUMPTIONS.items():
        default = "" if each.default is None else f" (default: {each.default:g})"
        metavar = _METAVARS.get(each.unit, "N")
        group.add_argument(each.flag, dest=name, metavar=metavar, help=each.label + default)


def read_terms(options: argparse.Namespace) -> Terms:
    flags = {
        name: read_figure(name, text, each.flag)
        for name, each in ASSUMPTIONS.items()
        if (text := getattr(options, name)) is not None
    }
    if "machine_usd" in flags and flags.keys() & {"card_usd", "host_usd"}:
        raise Refusal("--buy covers the cards and their host. Drop --card-price and --host-price.")
    if {"busy_kw", "host_kw"} <= flags.keys():
        raise Refusal("--busy-kw covers the whole machine, host included. Drop --host-kw.")
    return Terms(load_prices(options.prices, spot=options.spot), flags)


def note_unused_quotes(terms: Terms, results: list[Result]) -> None:
    unused = (quote.system or quote.device or quote.hw for quote in terms.prices.unused(results))
    if names := list(dict.fromkeys(map(printable, unused))):
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        print(f"No run here fits your quotes for {', '.join(names[:5])}{more}.", file=sys.stderr)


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
    if not 1 <= amount <= _MOST_WORK:
        raise Refusal(f"--{units[0]} takes a count from 1 to 1e18, such as 115M or 3e9.")
    return Job(amount, units[0])
