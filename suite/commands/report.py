"""Writes the comparison as one file that a committee can read offline."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from suite.commands.arguments import Parser
from suite.commands.decision import (
    add_axis,
    add_question,
    add_terms,
    no_runs,
    note_unused_quotes,
    read_axis,
    read_filters,
    read_question,
    read_results,
    read_terms,
)
from suite.core.errors import Refusal
from suite.core.text import printable
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.pricing import price_files
from suite.cost.study import study_of
from suite.report.curves import quality_curves
from suite.report.formats import Report, renderers
from suite.report.table import wrapped

_PLAIN_OPTIONS = (
    *("by", "baseline", "mix", "currency", "tokens", "samples"),
    *("yearly_tokens", "yearly_samples", "yearly_trainings"),
)


def main(arguments: list[str]) -> int:
    """Runs `suite report`, and gives its exit status."""
    parser = Parser("report", __doc__)
    parser.add_filters()
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="its ending sets the format (default: report.html)")
    add(
        "--format",
        type=str.lower,
        choices=sorted(renderers()),
        help="without --output, every format but html and xlsx is printed",
    )
    add_axis(parser)
    add_question(parser)
    add_terms(parser)
    options = parser.read(arguments)
    path, kind = _destination(options)
    (by, mix), question = read_axis(options), read_question(options)
    terms, (filters, location) = read_terms(options), read_filters(options)
    if not (results := read_results(filters, location)):
        raise Refusal(no_runs(filters, location))

    from suite.store.reader import Reader

    study = study_of(results, terms, by, options.baseline, mix, question)
    note_unused_quotes(terms.prices, results)
    report = Report(
        study, quality_curves(Reader(location), study.comparison.cells), _command(options)
    )
    if path:
        try:
            report.write(path, kind)
        except OSError as error:
            raise Refusal(
                f"Cannot write {path}: {error.strerror}. Choose another --output."
            ) from None
    if options.json or not path:
        sys.stdout.write(report.text("json" if options.json else kind))
    else:
        print(f"{wrapped(report.document.recommendation)}\nWrote {printable(path)}")
    return 0


def _destination(options: argparse.Namespace) -> tuple[Path | None, str]:
    """The report's file and its format. Without a file, the report is printed."""
    if options.output in (None, "-"):
        if options.json and options.format not in (None, "json"):
            raise Refusal(
                f"--json prints only JSON. Write the {options.format} with --output FILE."
            )
        kind = options.format or ("json" if options.json else "html")
        module = renderers()[kind]
        is_file = getattr(module, "IS_FILE", False) and not options.output
        return Path(f"report.{module.ENDINGS[0]}") if is_file else None, kind
    path = Path(os.path.expanduser(options.output))
    if path.is_dir():
        raise Refusal(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if any(path.resolve() == file.resolve() for file in price_files(options.prices)):
        raise Refusal(f"{path} is your price file. Choose another --output.")
    if (kind := options.format or path.suffix.lower()[1:]) not in renderers():
        raise Refusal(f"End {path} in one of .{', .'.join(sorted(renderers()))}, or add --format.")
    return path, kind


def _command(options: argparse.Namespace) -> str:
    """The command to print in the report. It hides the store's address and every folder."""
    words = ["suite", "report", *options.filters]
    flags = {name: "--" + name.replace("_", "-") for name in _PLAIN_OPTIONS}
    for name, flag in (flags | {name: each.flag for name, each in ASSUMPTIONS.items()}).items():
        if (value := getattr(options, name)) is not None:
            words += [flag, value]
    for file in price_files(options.prices):
        words += ["--prices", file.name]
    for name in ("exchange", "own"):
        words += [word for value in getattr(options, name) for word in (f"--{name}", value)]
    return shlex.join(words + ["--spot"] * options.spot)
