"""Packs runs, with their curves and artifacts, into a bundle that another store can import."""

import os
from dataclasses import asdict
from pathlib import Path
from shlex import quote

from suite.commands.arguments import Parser
from suite.core.errors import Refusal
from suite.core.text import printable
from suite.outbox.recovery import recover
from suite.report.table import print_json
from suite.store.filters import FILTER_KEYS, parse_filters
from suite.store.location import Location


def main(arguments: list[str]) -> int:
    """Runs `suite export`, and gives its exit status."""
    parser = Parser("export", __doc__)
    parser.add_argument("file", metavar="FILE", help="the bundle to write, such as a100.zip")
    parser.add_filters()
    parser.add_argument("--force", action="store_true", help="replace FILE, whatever it holds")
    options = parser.read(arguments)
    words = [options.file, *options.filters]
    files = [word for word in words if not _is_filter(word)]
    if not files:
        raise Refusal("Name the bundle to write, as in: suite export a100.zip")
    words.remove(files[0])
    path, filters = Path(os.path.expanduser(files[0])), parse_filters(words)
    location = Location.resolve(options.store)
    recover(location)
    if not location.exists:
        raise Refusal(f"There are no runs in {location}. Make one with: python -m suite")
    if os.path.isdir(path) or path.resolve() == location.database_file:
        raise Refusal(f"{path} is a folder or the store itself. Name a new file, such as a100.zip.")

    from suite.store.exporting import export_bundle
    from suite.store.reader import Reader

    exported = export_bundle(Reader(location), path, filters, force=options.force)
    size = path.stat().st_size
    if options.json:
        print_json({"file": str(path), "bytes": size, **asdict(exported)})
        return 0
    counts = f"trials: {exported.trials:,}, sweeps: {exported.sweeps:,}"
    lines = [
        f"Wrote {path} ({counts}; {size / 1000:,.0f} kB).",
        *exported.notes,
        f"On the other machine: suite import {quote(path.name)}",
    ]
    print("\n".join(map(printable, lines)))
    return 0


def _is_filter(word: str) -> bool:
    key, equals, _ = word.partition("=")
    return bool(equals) and (key.removesuffix("!") in FILTER_KEYS or key.startswith("tags."))
