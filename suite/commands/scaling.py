"""Shows speed-up and efficiency over devices and nodes, and where more of them stop paying."""

from suite.analysis.cells import cells_of
from suite.analysis.scaling import scaling_series
from suite.commands.arguments import Parser
from suite.commands.decision import read_filters, read_results
from suite.report.records import scaling_records
from suite.report.render.terminal import terminal_text
from suite.report.table import print_json
from suite.report.tables.footnotes import run_notes
from suite.report.tables.scaling import NO_SERIES, scaling_tables


def main(arguments: list[str]) -> int:
    """Runs `suite scaling`, and gives its exit status."""
    parser = Parser("scaling", __doc__)
    parser.add_filters()
    options = parser.read(arguments)
    results = read_results(*read_filters(options))
    series = scaling_series(results)
    if options.json:
        print_json(scaling_records(series))
    else:
        cells = [cell for each in series for cell in each.cells] or cells_of(results)
        print(terminal_text([*(scaling_tables(series) or [NO_SERIES]), *run_notes(cells)]))
    return 0
