"""Downloads, checks and caches what a run or a sweep would read. It needs no device."""

from dataclasses import asdict, replace

from suite.commands.arguments import Parser
from suite.config.request import add_request_arguments, read_request
from suite.core.text import printable
from suite.report.table import labelled, print_json


def main(arguments: list[str]) -> int:
    """Runs `suite prepare`, and gives its exit status."""
    parser = Parser("prepare", __doc__)
    add_request_arguments(parser)
    options = parser.read(arguments)
    request = read_request(options.overrides, multirun=True, config_dir=options.config_dir)

    from suite.data.originals import check_available
    from suite.data.prepare import stage

    for trial in request.cells:
        check_available(trial.spec.dataset)
    prepared = {}
    for trial in request.cells:
        # A set without evaluation images can be prepared; only a full run refuses it.
        spec = stage(replace(trial.spec, protocol=replace(trial.spec.protocol, name="throughput")))
        if trial.spec.protocol.name == "full" and spec.prepared.eval_samples:
            spec = stage(trial.spec)  # adds what only scoring needs, such as a feature network
        prepared[spec.dataset.name, spec.prepared.directory] = spec.prepared
    if options.json:
        print_json([{"dataset": name, **asdict(data)} for (name, _), data in prepared.items()])
        return 0
    for (name, _), data in prepared.items():
        lines = [
            ("Samples", f"{data.train_samples:,} to train, {data.eval_samples:,} to evaluate"),
            ("Feed", f"{data.feed}, at {data.side} px" if data.side else data.feed),
            ("Fingerprint", data.fingerprint),
            ("Cache", data.directory or "none: it is generated in memory"),
            *(("Warning", f"{code}: {message}") for code, message in data.caveats.items()),
        ]
        print(f"{printable(name)} is ready\n{labelled(lines)}")
    return 0
