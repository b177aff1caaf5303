"""Shows speed-up and efficiency over devices and nodes, and where more of them stop paying."""

from suite.analysis.scaling import scaling_series
from suite.commands.arguments import Parser
from suite.outbox.reading import stored_results
from suite.report.records import scaling_records
from suite.report.scaling_text import scaling_text
from suite.report.table import print_json
from suite.store.filters import parse_filters
from suite.store.location import Location


def main(arguments: list[str]) -> int:
    parser = Parser("scaling", __doc__)
    parser.add_filters()
    options = parser.read(arguments)
    results = stored_results(parse_filters(options.filters), Location.resolve(options.store))
    series = scaling_series(results)
    if options.json:
        print_json(scaling_records(series))
    else:
        print(scaling_text(series))
    return 0
