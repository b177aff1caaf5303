"""The options that the commands for a decision share: the runs, the axis, prices and assumptions."""

import argparse
import re
from collections.abc import Mapping, Sequence

from suite.analysis.axes import check_axis
from suite.analysis.score import parse_mix
from suite.commands.arguments import Parser
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.core.text import note, some
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.costs import MOST_WORK, Job
from suite.cost.prices import Prices
from suite.cost.pricing import load_prices, load_terms
from suite.cost.terms import Terms
from suite.cost.work import UNITS, Question
from suite.outbox.reading import stored_results
from suite.store.filters import Filters, matches, parse_filters
from suite.store.location import Location
from suite.store.machines import with_machines
from suite.store.reader import Reader
from suite.tables.numbers import parse_number

_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}
_METAVARS = {"money": "AMOUNT", "share": "SHARE", "kW": "KW", "s": "TIME"}


def read_results(filters: Filters, location: Location) -> list[Result]:
    """The matching trials, oldest first, each with the description of its machine."""
    unwanted = filters.get("run_id!", [])
    results = stored_results({k: v for k, v in filters.items() if k != "run_id!"}, location)
    for start in (each for each in unwanted if "," not in each):
        if not any(r.run_id.startswith(start) for r in results) and not stored_results(
            {"run_id": [start]}, location
        ):
            raise Refusal(f"There is no run {start} to leave out. List them with: suite runs")
    if not results:
        return []

    return with_machines(Reader(location), [r for r in results if matches(r, filters)])


def read_filters(options: argparse.Namespace) -> tuple[Filters, Location]:
    """Which runs are asked for, and in which store."""
    return parse_filters(options.filters), Location.resolve(options.store)


def add_axis(parser: Parser) -> None:
    """--by, --baseline and --mix."""
    add = parser.add_argument
    add("--by", metavar="AXIS", help="hw, system, precision, ... (default: the one that varies)")
    add("--baseline", metavar="VALUE", help="of the axis (default: the one that ran most models)")
    add("--mix", help="the models' weights, such as resnet50=3,resnet18=1")


def read_axis(options: argparse.Namespace) -> tuple[str | None, dict[str, float] | None]:
    """The axis and the mix."""
    return (
        None if options.by is None else check_axis(options.by),
        None if options.mix is None else parse_mix(options.mix),
    )


def add_prices(parser: Parser) -> None:
    """--prices, --spot, --currency and --exchange."""
    parser.add_argument(
        "--prices",
        action="append",
        metavar="FILE",
        help="your quotes, in YAML, CSV or Excel (default: SUITE_PRICES); they win over the default table",
    )
    parser.add_argument("--spot", action="store_true", help="use spot prices where there are any")
    parser.add_argument("--currency", metavar="CODE", help="of the results (default: your quotes')")
    parser.add_argument(
        "--exchange",
        action="append",
        default=[],
        metavar="RATE",
        help="such as EUR=1.08USD; needed where currencies are mixed",
    )


def read_prices(options: argparse.Namespace) -> Prices:
    """The quotes that the options of `add_prices` name, in one currency."""
    return load_prices(
        options.prices, spot=options.spot, currency=options.currency, rates=options.exchange
    )


def add_terms(parser: Parser) -> None:
    """The prices, and a flag for each assumption."""
    add_prices(parser)
    group = parser.add_argument_group("assumptions")
    for name, each in ASSUMPTIONS.items():
        default = "" if each.default is None else f" (default: {each.default:g})"
        metavar = _METAVARS.get(each.unit, "N")
        group.add_argument(each.flag, dest=name, metavar=metavar, help=each.label + default)


def read_terms(options: argparse.Namespace) -> Terms:
    """The prices and assumptions of `add_terms`. Refuses flags that contradict each other."""
    typed = {name: text for name in ASSUMPTIONS if (text := getattr(options, name)) is not None}
    return load_terms(
        typed, options.prices, spot=options.spot, currency=options.currency, rates=options.exchange
    )


def add_question(parser: Parser) -> None:
    """The yearly work, one job, and the machines that the user has."""
    add = parser.add_argument_group("the work").add_argument
    add("--yearly-tokens", metavar="N", help="such as 20B (default: what the baseline does)")
    add("--yearly-samples", metavar="N", help="or in samples")
    add("--yearly-trainings", metavar="N", help="or in trainings to the target")
    add("--tokens", metavar="N", help="the size of one job, such as 3e9 (default: one training)")
    add("--samples", metavar="N", help="or in samples, such as 115M")
    add("--own", action="append", default=[], metavar="NAME[=N]", help="a machine that you have")


def read_question(options: argparse.Namespace) -> Question:
    """The question that the options of `add_question` ask."""
    owned = {}
    for text in options.own:
        found = re.fullmatch(r"(.+?)(?:=(\d{1,6}))?", text, re.DOTALL | re.ASCII)
        if not found or found[1] in owned or int(found[2] or 1) < 1:
            raise Refusal(f"Cannot read --own '{text}'. Name each machine once, as in --own old=2.")
        owned[found[1]] = int(found[2] or 1)
    yearly = {unit: getattr(options, f"yearly_{unit}") for unit in UNITS}
    job = {unit: getattr(options, unit) for unit in ("tokens", "samples")}
    rented = getattr(options, "rent_instead", None)
    return Question(amount_of(yearly, "--yearly-"), amount_of(job, "--"), owned, rented)


def amount_of(given: Mapping[str, object], prefix: str) -> Job | None:
    """The one amount that is given, by its unit. `prefix` and the unit make the option's name."""
    units = [unit for unit, amount in given.items() if amount is not None]
    if not units:
        return None
    if len(units) > 1:
        raise Refusal(f"Work is counted in {prefix}{units[0]} or in {prefix}{units[1]}. Give one.")
    text = str(given[units[0]]).strip().lower().replace("_", "")
    digits = re.sub(r"[kmbgt]$", "", text)
    try:
        amount = parse_number(digits) * _MULTIPLES[text[len(digits) :]]
    except ValueError:
        amount = 0
    if not 1 <= amount <= MOST_WORK:
        raise Refusal(f"{prefix}{units[0]} takes a count from 1 to 1e18, such as 115M or 3e9.")
    return Job(amount, units[0])


def note_unused_quotes(prices: Prices, results: Sequence[Result]) -> None:
    """Names the quotes that fit no run, since they are most likely misspelt."""
    unused = (quote.system or quote.device or quote.hw for quote in prices.unused(results))
    if names := dict.fromkeys(map(str, unused)):
        note(f"No run here fits your quotes for {some(names)}.")


def no_runs(filters: Filters, location: Location) -> str:
    """What to say when nothing matches."""
    return f"No {'matching ' if filters else ''}runs in {location}. Make one with: python -m suite"
