"""Tells what each file is, and hands it to its parser."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from suite.core.errors import Refusal
from suite.importers import dawnbench, lambda_, mlperf, vendor_table
from suite.importers.published import MAX_RESULTS, PublishedResult
from suite.store.bundle import is_zip, starts_like_bundle
from suite.tables.read import find_tables, overfull_line
from suite.tables.text import MAX_TEXT_MB, decode, first_bytes, read_text

MAX_LINES = 20_000
_TABLE_SUFFIXES = (".csv", ".tsv", ".md", ".markdown", ".json")
_FORMATS = (
    "a bundle from suite export, MLPerf Training logs (result_*.txt), one of Lambda's CSVs, a "
    "DAWNBench entry, or a Markdown or CSV table with columns such as Model and Throughput"
)


@dataclass
class Sources:
    """What an import's paths hold: bundles still to be opened, and published results."""

    bundles: list[Path] = field(default_factory=list)
    findings: list[PublishedResult] = field(default_factory=list)
    _read: set[Path] = field(default_factory=set)

    def is_new(self, path: Path) -> bool:
        """Several arguments may lead to one file or folder, which is read once."""
        before = len(self._read)
        self._read.add(path.resolve())
        return len(self._read) > before


def read_sources(paths: Sequence[Path]) -> Sources:
    """A file that was named must be understood. In a folder, other files are passed over."""
    sources = Sources()
    for path in paths:
        try:
            if not path.exists():
                raise Refusal(f"There is no file or folder {path}.")
            if path.is_dir():
                known = [_read_file(file, sources, named=False) for file in _files_in(path)]
            else:
                known = [path.is_file() and _read_file(path, sources, named=True, others=paths)]
        except OSError as error:
            raise Refusal(f"Cannot read {error.filename or path}: {error.strerror}.") from None
        if not any(known):
            verb = "holds nothing to import" if path.is_dir() else "is in no format that is known"
            raise Refusal(f"{path} {verb}. Give {_FORMATS}.")
    return sources


def _files_in(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        # An MLPerf submitter's other folders hold source code, with tables of their own.
        is_submission = {"results", "systems"} <= set(folders)
        folders[:] = ["results"] if is_submission else sorted(f for f in folders if f[0] != ".")
        paths = (Path(folder, name) for name in sorted(files) if name[0] != ".")
        yield from (path for path in paths if path.is_file() and not is_submission)


def _start(path: Path) -> str:
    return decode(first_bytes(path, 2**20))[0]


def _read_file(path: Path, sources: Sources, *, named: bool, others: Sequence[Path] = ()) -> bool:
    if is_zip(path):
        is_bundle = named or starts_like_bundle(path)
        sources.bundles += [path] * (is_bundle and sources.is_new(path))
        return is_bundle
    findings = _findings(path, sources, named, others)
    # Equal rows of one file are separate results.
    seen: Counter[str] = Counter()
    for finding in findings or []:
        seen[identity := finding.identity] += 1
        finding.facts = (finding.facts, seen[identity]) if seen[identity] > 1 else finding.facts
        sources.findings.append(finding)
    if len(sources.findings) > MAX_RESULTS:
        raise Refusal(f"With {path} there are over {MAX_RESULTS:,} results. Import fewer at once.")
    return findings is not None


def _findings(
    path: Path, sources: Sources, named: bool, others: Sequence[Path]
) -> list[PublishedResult] | None:
    """None for a file of no known format."""
    # A log may open with megabytes of console output, so its place counts as much as its start.
    is_in_results = path.absolute().parent.parent.parent.name == "results"
    if mlperf.is_run_file(path) and (is_in_results or ":::MLL" in _start(path)):
        files = sorted(filter(Path.is_file, path.parent.glob(mlperf.RUN_FILES)))
        return [mlperf.read_set(files)] if sources.is_new(path.parent) else []
    is_small = path.stat().st_size <= MAX_TEXT_MB * 2**20
    if not named and not (path.suffix.lower() in _TABLE_SUFFIXES and is_small):
        return None
    if named and re.search(r":::MLL(OG \{| \d)", _start(path)):
        return [mlperf.read_set([path])] if sources.is_new(path) else []
    if not named and "\0" in _start(path):
        return None
    text = read_text(path)
    if text.lstrip().startswith(("{", "[\n", "[{")):
        if not dawnbench.is_entry(text) or dawnbench.is_inference(text):
            return None
        return _dawnbench(path, path.with_suffix(".tsv"), sources)
    if not named and overfull_line(text):
        return None
    if text.count("\n") > MAX_LINES:
        start = text[: text.find("\n", 2**16)]
        if named or any(find_tables(path, start, p.is_header) for p in (lambda_, vendor_table)):
            raise Refusal(f"{path} has over {MAX_LINES:,} lines, a table's limit. Split it.")
        return None
    if tables := find_tables(path, text, lambda_.is_header):
        throughputs = path.with_name(path.name.replace("bs", "throughput"))
        if lambda_.holds_batch_sizes(path) and (not named or throughputs in others):
            return [] if named else None
        return [f for t in tables for f in lambda_.read_table(t)] if sources.is_new(path) else []
    if tables := find_tables(path, text, vendor_table.is_header):
        findings = vendor_table.read_tables(tables, text)
        if named and findings is None:
            raise Refusal(f"{path}, line {tables[0].line}: no row gives a time or a throughput.")
        return findings if sources.is_new(path) else []
    if named and find_tables(path, text, dawnbench.is_header):
        return _dawnbench(path.with_suffix(".json"), path, sources)
    return None


def _dawnbench(description: Path, curve: Path, sources: Sources) -> list[PublishedResult]:
    return [dawnbench.read_entry(description, curve)] if sources.is_new(description) else []
