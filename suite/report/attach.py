"""Puts a sweep's report on its parent run, one click from the run's page."""

import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from suite.core.errors import Refusal
from suite.core.markdown import bullets, escaped
from suite.core.result import Result
from suite.core.text import note
from suite.cost.pricing import load_prices, price_files
from suite.cost.study import study_of
from suite.cost.terms import Terms
from suite.report.curves import quality_curves
from suite.report.formats import Report
from suite.report.render.markdown import table_paragraphs
from suite.report.tables.comparison import comparison_tables
from suite.store.machines import with_machines
from suite.store.schema import MAX_VALUE_CHARS

if TYPE_CHECKING:
    from suite.store.tracking import Store

_MORE = "\n\nThe report has the rest."


def attach_report(store: "Store", sweep_id: str, results: Sequence[Result]) -> None:
    """Raises Refusal only when the store cannot be reached."""
    if not results:
        return
    results = with_machines(store, results)
    try:
        study = study_of(results, Terms(load_prices()))
    except Refusal as refusal:  # a bad price file must not cost a sweep its report
        note(f"The report leaves out money. SUITE_PRICES: {refusal}")
        study = study_of(results, Terms())
    curves = quality_curves(store, study.comparison.cells)
    quotes = [word for file in price_files() for word in ("--prices", file.name)]
    command = shlex.join(["suite", "report", trials_filter(sweep_id, results), *quotes])
    report = Report(study, curves, command)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report.write(folder / "report.html", "html")
        report.write(folder / "table.csv", "csv")
        report.write_pictures(folder / "plots")
        store.attach(sweep_id, folder)
    experiment_id = store.experiment_id(results[0].experiment)
    page = f"#/experiments/{experiment_id}/runs/{sweep_id}/artifacts/report.html"
    store.describe(sweep_id, _description(report, f"{page}?workflowType=machine_learning"))


def trials_filter(sweep_id: str, results: Sequence[Result]) -> str:
    """A resumed sweep also reports trials that earlier commands ran."""
    if all(result.sweep_id == sweep_id for result in results):
        return f"sweep_id={sweep_id}"
    return f"run_id={','.join(result.run_id[:8] for result in results)}"


def _description(report: Report, link: str) -> str:
    """The link comes first, and lines are dropped whole, since MLflow limits the length."""
    document = report.document
    lines = [
        f"**[Open the report]({link})** \u00b7 {escaped(document.subtitle)}",
        "",
        f"**{escaped(document.recommendation)}**",
        "",
        *bullets(document.to_know).splitlines(),
    ]
    speeds = next(comparison_tables(report.study.comparison, {"equal": None}))
    lines += "\n\n".join(["", *table_paragraphs(speeds)]).splitlines()[1:] if speeds.rows else []
    text = "\n".join(lines)
    if len(text) <= MAX_VALUE_CHARS:
        return text
    return text[: MAX_VALUE_CHARS - len(_MORE)].rpartition("\n")[0] + _MORE
