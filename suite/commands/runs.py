"""Lists stored results, oldest first."""

from suite.commands.arguments import Parser
from suite.commands.decision import no_runs, read_filters
from suite.outbox.reading import stored_results
from suite.outbox.recovery import exit_status
from suite.report.table import print_json
from suite.report.trials import trial_table


def main(arguments: list[str]) -> int:
    """Runs `suite runs`, and gives its exit status."""
    parser = Parser("runs", __doc__)
    parser.add_filters()
    options = parser.read(arguments)
    filters, location = read_filters(options)
    results = stored_results(filters, location)
    if options.json:
        print_json([result.to_json() for result in results])
    elif results:
        print(trial_table(results))
    else:
        print(no_runs(filters, location))
    return exit_status(location)
