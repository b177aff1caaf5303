"""The analyses of the command line, as pandas frames. See docs/reference/api.md.

Other keywords are filters, as in `compare(by="hw", model="resnet50", precision=["fp16", "bf16"])`.
`exclude` holds filters that leave runs out, as in `exclude={"warning": "throttled"}`.
A request that cannot be served raises `Refusal`, whose message names the way out.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from suite.analysis import compare as comparing
from suite.analysis.axes import text_of
from suite.analysis.crossing import duels, machine_axis
from suite.analysis.regression import DEFAULT_TOLERANCE, parse_tolerance
from suite.analysis.scaling import scaling_series
from suite.analysis.score import scoreboard
from suite.commands.check import check_store
from suite.commands.cost import OF_DECISION, decision_of
from suite.commands.decision import amount_of, read_results
from suite.core.errors import Refusal, suggestion
from suite.core.money import USD, public_name
from suite.core.result import Result
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.costs import costs_of, stated_cost
from suite.cost.pricing import load_terms
from suite.cost.terms import Terms
from suite.cost.work import Question
from suite.hooks.reporting import report_quality, report_step
from suite.outbox.reading import stored_results
from suite.report import records
from suite.report.decision_records import decision_json
from suite.report.names import Names
from suite.store.filters import Filters, parse_filters
from suite.store.location import Location
from suite.tables.currencies import currency_in

__all__ = [
    "Refusal",
    "break_even",
    "check",
    "compare",
    "cost",
    "decide",
    "report_quality",
    "report_step",
    "runs",
    "scaling",
    "scores",
]

_Path = str | Path
_Rates = str | Sequence[str]
_PriceFiles = _Path | Sequence[_Path] | None


def runs(*, store: _Path | None = None, **filters: Any) -> pd.DataFrame:
    """One row a trial, oldest first, with a column for each metric."""
    results = stored_results(_filters(filters), _location(store))
    return _frame([_run_record(result) for result in results])


def compare(
    by: str | None = None,
    baseline: object = None,
    *,
    view: str = "equal",
    prices: _PriceFiles = None,
    spot: bool = False,
    currency: str | None = None,
    exchange: _Rates = (),
    store: _Path | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """One row a cell, with its figures and its ratios to the baseline. `view`: equal or best."""
    quotes = _terms(prices, spot, currency, exchange).prices
    comparison = comparing.compare(_results(store, filters), by, _name(baseline), quotes)
    return _frame(records.comparison_records(comparison, view))


def scores(
    by: str | None = None,
    baseline: object = None,
    *,
    mix: Mapping[str, float] | None = None,
    view: str = "equal",
    store: _Path | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """One row a contender: the geometric mean of its speed-ups, weighted by `mix`."""
    comparison = comparing.compare(_results(store, filters), by, _name(baseline))
    return _frame(records.score_records(scoreboard(comparison, view, mix), comparison.by))


def break_even(
    by: str = "hw",
    baseline: object = None,
    *,
    prices: _PriceFiles = None,
    spot: bool = False,
    currency: str | None = None,
    exchange: _Rates = (),
    store: _Path | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """One row for each pair of machines, direction of growth and measure: time, energy or cost."""
    axis, quotes = machine_axis(by), _terms(prices, spot, currency, exchange).prices
    comparison = comparing.compare(_results(store, filters), axis, _name(baseline), quotes)
    return _frame(records.break_even_records(duels(comparison)))


def scaling(*, store: _Path | None = None, **filters: Any) -> pd.DataFrame:
    """One row for each size of each series, with its speed-up and efficiency."""
    return _frame(records.scaling_records(scaling_series(_results(store, filters))))


def check(
    against: _Path,
    tolerance: str | float = DEFAULT_TOLERANCE,
    *,
    store: _Path | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """One row a cell, against a bundle or an experiment. `attrs["passed"]` is the verdict."""
    share = parse_tolerance(tolerance if isinstance(tolerance, str) else f"{tolerance:.12f}")
    outcome = check_store(str(against), share, _filters(filters), _location(store))
    frame = _frame(records.check_records(outcome))
    frame.attrs["passed"] = outcome.passed
    return frame


def cost(
    *,
    assumptions: Mapping[str, float | str] | None = None,
    samples: float | None = None,
    tokens: float | None = None,
    rent_instead: str | None = None,
    prices: _PriceFiles = None,
    spot: bool = False,
    currency: str | None = None,
    exchange: _Rates = (),
    store: _Path | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """One row a cell: a training's bill, a projected job's, and buying against renting.

    Assumptions that describe a whole machine are judged without any run, unless runs are asked for.
    """
    terms = _terms(prices, spot, currency, exchange, assumptions)
    job = amount_of({"samples": samples, "tokens": tokens}, "")
    if rent_instead and "rented_speed" in terms.flags:
        raise Refusal("rent_instead measures the speed that rented_speed states. Give one.")
    if unused := OF_DECISION & {*terms.flags}:
        raise Refusal(f"{min(unused)} changes none of these figures. Give it to decide() instead.")
    if terms.describe_a_machine and not (filters or store or job or rent_instead):
        costs = [stated_cost(terms)]
    else:
        costs = costs_of(_results(store, filters), terms, job, rent_instead)
    return _frame([records.cost_record(each) for each in costs])


def decide(
    *,
    yearly_tokens: float | None = None,
    yearly_samples: float | None = None,
    yearly_trainings: float | None = None,
    tokens: float | None = None,
    samples: float | None = None,
    own: Mapping[str, int] | None = None,
    mix: Mapping[str, float] | None = None,
    baseline: str | None = None,
    assumptions: Mapping[str, float | str] | None = None,
    prices: _PriceFiles = None,
    spot: bool = False,
    currency: str | None = None,
    exchange: _Rates = (),
    store: _Path | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """One row for each way to get the yearly work done. `attrs` has the answer and its `summary`."""
    if not all(isinstance(count, int) and count > 0 for count in (own or {}).values()):
        raise Refusal('own takes a whole number of each machine, as in own={"old": 2}.')
    yearly = {"tokens": yearly_tokens, "samples": yearly_samples, "trainings": yearly_trainings}
    job = amount_of({"samples": samples, "tokens": tokens}, "")
    question = Question(amount_of(yearly, "yearly_"), job, own or {})
    terms = _terms(prices, spot, currency, exchange, assumptions)
    decision = decision_of(_results(store, filters), terms, question, mix, baseline)
    record = decision_json(decision, Names(decision.field.cells))
    frame = _frame(record.pop("options"))
    frame.attrs |= record
    return frame


def _terms(
    prices: _PriceFiles,
    spot: bool,
    currency: str | None,
    exchange: _Rates,
    assumptions: Mapping[str, float | str] | None = None,
) -> Terms:
    paths = [prices] if isinstance(prices, str | Path) else prices
    rates = [exchange] if isinstance(exchange, str) else exchange
    typed = dict(_assumed(key, str(value)) for key, value in (assumptions or {}).items())
    return load_terms(typed, paths, spot=spot, currency=currency, rates=rates)


def _assumed(key: str, text: str) -> tuple[str, str]:
    """The assumption's own name, and its value as a flag would have it, with the key's currency."""
    if key in ASSUMPTIONS:
        return key, text
    for code in filter(None, map(currency_in, key.upper().split("_"))):
        if name := next((n for n in ASSUMPTIONS if public_name(n, code) == key), None):
            if currency_in(text) not in (None, code):
                raise Refusal(f"{key} is in {code}, and '{text}' is not. Correct one.")
            return name, text if currency_in(text) else f"{text} {code}"
    names = [public_name(name, USD) for name in ASSUMPTIONS]
    raise Refusal(f"There is no assumption '{key}'. {suggestion(key, names)}")


def _frame(rows: list[records.Record]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    # A figure that no row knows would be a column of None, on which arithmetic fails.
    unknown = [name for name in frame if frame[name].isna().all()]
    return frame.astype(dict.fromkeys(unknown, float))


def _run_record(result: Result) -> records.Record:
    values = result.to_json()
    metrics = values.pop("metrics")
    return {
        **values,
        "warnings": [warning.code for warning in result.warnings],
        "why_unranked": result.why_unranked,
        "energy_label": result.energy_label,
        **{name: value for name, value in metrics.items() if name not in values},
    }


def _name(baseline: object) -> str | None:
    return None if baseline is None else text_of(baseline)


def _location(store: _Path | None) -> Location:
    return Location.resolve(None if store is None else str(store))


def _filters(filters: Mapping[str, Any]) -> Filters:
    words, wanted = [], dict(filters)
    if not isinstance(unwanted := wanted.pop("exclude", {}), Mapping):
        raise Refusal('exclude takes filters, as in exclude={"run_id": "1a2b3c4d"}.')
    for key, given in (wanted | {f"{key}!": given for key, given in unwanted.items()}).items():
        is_many = isinstance(given, Iterable) and not isinstance(given, str)
        if not (values := list(given) if is_many else [given]):
            raise Refusal(f"The filter {key} has no value. Give one, or leave it out.")
        # Quoted, since a list is a list here, and a comma is the value's own.
        words += [f"{key}={v}" if key == "status" else f"{key}='{text_of(v)}'" for v in values]
    return parse_filters(words)


def _results(store: _Path | None, filters: Mapping[str, Any]) -> list[Result]:
    return read_results(_filters(filters), _location(store))
