"""Sets results side by side along one axis, with ratios against a baseline and 95% intervals."""

from suite.analysis.compare import VIEWS, compare
from suite.analysis.crossing import duels, machine_axis
from suite.analysis.score import scoreboard
from suite.commands.arguments import Parser
from suite.commands.decision import (
    add_axis,
    add_prices,
    no_runs,
    note_unused_quotes,
    read_axis,
    read_filters,
    read_prices,
    read_results,
)
from suite.core.errors import Refusal
from suite.core.result import Result
from suite.report.records import break_even_records, comparison_json
from suite.report.render.terminal import terminal_text
from suite.report.table import print_json
from suite.report.tables.comparison import comparison_tables
from suite.report.tables.crossing import break_even_blocks
from suite.report.tables.footnotes import price_notes, run_notes

_MOST_UNRELATED = 100


def _parser() -> Parser:
    parser = Parser("compare", __doc__)
    parser.add_filters()
    add_axis(parser)
    add = parser.add_argument
    add("--view", choices=VIEWS, help="only equal settings, or only each machine's best")
    add("--break-even", action="store_true", help="where one machine stops beating another")
    add_prices(parser)
    return parser


def _unrelated(results: list[Result]) -> list[Result]:
    """Published results of other models, when there are enough to bury the user's own."""
    own = {result.model for result in results if result.source == "measured"}
    others = [result for result in results if result.model not in own]
    return others if own and len(others) > _MOST_UNRELATED else []


def main(arguments: list[str]) -> int:
    """Runs `suite compare`, and gives its exit status."""
    options = _parser().read(arguments)
    by, mix = read_axis(options)
    if options.break_even:
        if options.view or options.mix:
            raise Refusal(
                "--break-even takes equal settings, model by model. Drop --view and --mix."
            )
        by = machine_axis(by)
    filters, location = read_filters(options)
    prices = read_prices(options)
    results = read_results(filters, location)
    if not results and not options.json:
        print(no_runs(filters, location))
        return 0
    note_unused_quotes(prices, results)

    aside = [] if filters or options.json or options.baseline or mix else _unrelated(results)
    if aside:
        models = {result.model for result in aside}
        results = [result for result in results if result.model not in models]

    comparison = compare(results, by, options.baseline, prices)
    if options.break_even:
        found = duels(comparison)
        if options.json:
            heading = {"by": comparison.by, "baseline": comparison.baseline or None}
            print_json({**heading, "break_even": break_even_records(found)})
        else:
            print(terminal_text(break_even_blocks(comparison, found)))
        return 0

    views = [options.view] if options.view else VIEWS
    boards = {view: scoreboard(comparison, view, mix) for view in views}
    if options.json:
        print_json(comparison_json(comparison, boards))
        return 0
    hidden = (
        f"Not shown: {len(aside):,} published results of models that you have not run. "
        "See them with source=published, or model=NAME."
    )
    notes = [*price_notes(comparison.cells), *run_notes(comparison.cells), hidden * bool(aside)]
    print(terminal_text([*comparison_tables(comparison, boards), *notes]))
    return 0
