"""Brings in bundles from suite export, and published results: MLPerf Training logs, Lambda's
CSVs, DAWNBench entries, and vendors' tables in Markdown or CSV."""

import os
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from suite.commands.arguments import Parser
from suite.core.errors import Refusal
from suite.core.text import note, printable
from suite.importers.overrides import KEYS, Overrides, complete, parse_overrides
from suite.importers.published import PublishedResult
from suite.importers.recognise import read_sources
from suite.outbox.reading import stored_results
from suite.report.table import print_json, table
from suite.store import schema
from suite.store.bundle import open_bundle
from suite.store.location import Location
from suite.store.portable import PortableRun

if TYPE_CHECKING:
    from suite.store.importing import Imported

_PROGRESS_EVERY = 250


def main(arguments: list[str]) -> int:
    """Runs `suite import`, and gives its exit status."""
    parser = Parser("import", __doc__)
    parser.add_argument(
        "words",
        nargs="+",
        metavar="PATH",
        help=f"files or folders; then what they lack, as key=value. Keys: {', '.join(KEYS)}",
    )
    parser.add_store()
    options = parser.read(arguments)
    paths = [Path(os.path.expanduser(word)) for word in options.words if _is_path(word)]
    overrides = parse_overrides([word for word in options.words if not _is_path(word)])
    if not paths:
        raise Refusal("Name a file or folder to import, as in: suite import a100.zip")
    location = Location.resolve(options.store)

    sources = read_sources(paths)
    if sources.bundles and not sources.findings and (labels := set(overrides) - {"experiment"}):
        raise Refusal(f"A bundle's runs keep their labels, so leave out {min(labels)}=.")
    notes = complete(
        sources.findings, overrides, lambda: stored_results({"source": ["published"]}, location)
    )
    with ExitStack() as bundles:
        runs = [run for path in sources.bundles for run in bundles.enter_context(open_bundle(path))]
        for run in runs:
            run.experiment = overrides.get("experiment", run.experiment)
        # A millisecond apart, so that they are listed in the order of their files.
        first_ms = int(time.time() * 1000) - len(sources.findings)
        runs += [_run(f, first_ms + n, overrides) for n, f in enumerate(sources.findings)]

        from suite.store.importing import import_runs
        from suite.store.tracking import Store

        imported = import_runs(Store(location, upgrade=True), runs, _progress)
    _print(imported, notes if imported.added or imported.updated else [], location, options.json)
    return 0


def _is_path(word: str) -> bool:
    key, equals, _ = word.partition("=")
    return bool(word) and (not equals or "/" in key or os.path.exists(word))


def _run(finding: PublishedResult, started_ms: int, overrides: Overrides) -> PortableRun:
    result = finding.result
    return PortableRun(
        identity=finding.identity,
        name=result.name,
        experiment=result.experiment,
        status=schema.mlflow_status(result.status),
        started_ms=started_ms,
        ended_ms=started_ms,
        result=result,
        curves={
            name: [(step, started_ms / 1000 + after_s, value) for step, after_s, value in points]
            for name, points in finding.curves.items()
        },
        stated=tuple(key for key in overrides if key != "experiment"),
        guessed=finding.guessed,
    )


def _progress(done: int, total: int) -> None:
    if done and done % _PROGRESS_EVERY == 0:
        note(f"Written {done:,} of {total:,}")


def _print(imported: "Imported", notes: list[str], location: Location, as_json: bool) -> None:
    written = [*imported.added, *imported.updated]
    if as_json:
        print_json(
            {
                "added": len(imported.added),
                "updated": len(imported.updated),
                "already_there": imported.already_there,
                "sweeps": imported.sweeps,
                "notes": notes,
                "results": [result.to_json() for result in written],
            }
        )
        return
    if written:
        counts = Counter((result.source, result.experiment, result.origin) for result in written)
        rows = [(count, *labels) for labels, count in counts.items()]
        print(table(("results", "source", "experiment", "origin"), rows), end="\n\n")
    outcome = f"Added {len(imported.added):,} to {location}"
    outcome += f"; updated {len(imported.updated):,}" if imported.updated else ""
    outcome += f"; {imported.already_there:,} already there" if imported.already_there else ""
    print("\n".join(map(printable, [*(f"Note: {each}" for each in notes), f"{outcome}."])))
