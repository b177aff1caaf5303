"""Ranks the ways to get a year's work done: buy each machine, rent it, or keep what you own."""

from collections.abc import Mapping, Sequence

from suite.analysis.cells import cells_of
from suite.analysis.score import parse_mix
from suite.commands.arguments import Parser
from suite.commands.decision import (
    add_question,
    add_terms,
    no_runs,
    note_unused_quotes,
    read_filters,
    read_question,
    read_results,
    read_terms,
)
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.cost.costs import costs_of, stated_cost
from suite.cost.decision import Decision, decide
from suite.cost.terms import Terms
from suite.cost.work import Question, check_named
from suite.report.decision_records import decision_json
from suite.report.records import costs_json
from suite.report.render.terminal import terminal_text
from suite.report.table import print_json
from suite.report.tables.costs import cost_blocks, cost_names

_EXAMPLE = "suite cost --buy 26280 --busy-kw 1 --idle-kw 0.2 --rent 2.30"
OF_DECISION = {"deadline_s", "max_utilisation", "grid_g_per_kwh"}  # no other figure uses them


def main(arguments: list[str]) -> int:
    """Runs `suite cost`, and gives its exit status."""
    parser = Parser("cost", f"{__doc__} Without any run: {_EXAMPLE}")
    parser.add_filters()
    add = parser.add_argument
    add("--mix", help="the models' shares of the work, such as resnet50=3,resnet18=1")
    add("--baseline", metavar="NAME", help="the hw or system whose work is the default")
    add("--rent-instead", metavar="NAME", help="rent only this hw or system, and buy only others")
    add_question(parser)
    add_terms(parser)
    options = parser.read(arguments)
    terms, question = read_terms(options), read_question(options)
    job, rented = question.job, question.rented
    mix = None if options.mix is None else parse_mix(options.mix)
    if rented and "rented_speed" in terms.flags:
        raise Refusal("--rent-instead measures the speed that --rented-speed states. Give one.")
    filters, location = read_filters(options)
    names_runs = filters or options.store or mix or options.baseline
    asks_for_runs = names_runs or question != Question() or OF_DECISION & {*terms.flags}
    results, decision = [], None
    if asks_for_runs or not terms.describe_a_machine:
        results = read_results(filters, location)
    if results:
        costs = costs_of(results, terms, job, rented)
        decision = decision_of(results, terms, question, mix, options.baseline)
        note_unused_quotes(terms.prices, results)
    elif asks_for_runs or not (terms.flags or terms.prices.assumptions):
        raise Refusal(f"{no_runs(filters, location)}\nOr state a case: {_EXAMPLE}")
    else:
        costs = [stated_cost(terms)]
    if options.json:
        record = decision_json(decision, cost_names(costs, decision)) if decision else None
        print_json(costs_json(costs, job, rented, record))
    else:
        print(terminal_text(cost_blocks(costs, job, rented, decision)))
    return 0


def decision_of(
    results: Sequence[Result],
    terms: Terms,
    question: Question,
    mix: Mapping[str, float] | None,
    baseline: str | None,
) -> Decision:
    """Decides what to buy, rent or keep, from these results. `baseline` must name a machine."""
    cells = cells_of(results, terms)
    if baseline is not None:
        check_named(cells, baseline, "--baseline")
    if not question.rented:
        terms.check_fit(cells)
    return decide(cells, terms, question, mix, baseline)
