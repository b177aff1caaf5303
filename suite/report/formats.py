"""One study as HTML, Markdown, CSV or JSON."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from suite.analysis.compare import VIEWS
from suite.cost.study import Study
from suite.report import records
from suite.report.cost_output import cost_json
from suite.report.document import Document
from suite.report.evidence import Evidence
from suite.report.markdown import markdown_text
from suite.report.reference import reference_records
from suite.report.sections import document_of
from suite.tables.write import csv_text

if TYPE_CHECKING:
    from suite.report.plots import Painter

REPORT_FORMAT = 1
FORMATS = ("html", "md", "csv", "json")
_INTERVAL = re.compile(r"([$\d][^()]{0,20}) (\([$\d][^()]{0,20} to [^()]{1,20}\).{0,22})")


@dataclass(frozen=True)
class Report:
    study: Study
    evidence: Evidence
    command: str  # makes this report again

    @cached_property
    def document(self) -> Document:
        return document_of(self.study, self.evidence, self.command)

    @cached_property
    def painter(self) -> "Painter":
        from suite.report.plots import Painter  # Matplotlib is slow to import

        return Painter()

    def text(self, kind: str) -> str:
        if kind == "html":
            return self._html()
        if kind == "md":
            return markdown_text(self.document, None)
        if kind == "json":
            return json.dumps(self._json(), indent=1, allow_nan=False) + "\n"
        rows = reference_records(self.study, self.evidence)
        return csv_text(list(rows[0]), [list(row.values()) for row in rows])

    def write(self, path: Path, kind: str) -> None:
        """Markdown's pictures go into a folder beside it."""
        if kind == "md" and self.document.figures:
            folder = path.with_name(f"{path.stem}_figures")
            self.write_pictures(folder)
            text = markdown_text(self.document, quote(folder.name))
        else:
            text = self.text(kind)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "replace")

    def write_pictures(self, folder: Path) -> None:
        for figure in self.document.figures:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{figure.name}.png").write_bytes(self.painter.png(figure))

    def _html(self) -> str:
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("suite.report"),
            autoescape=True,
            trim_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        return environment.get_template("report.html").render(
            document=self.document,
            svg=lambda figure: self.painter.svg(figure),
            split_interval=_split_interval,
        )

    def _json(self) -> dict[str, Any]:
        study, document, comparison = self.study, self.document, self.study.comparison
        return {
            "format": REPORT_FORMAT,
            "command": self.command,
            "recommendation": document.recommendation,
            "findings": document.findings,
            "caveats": document.caveats,
            "by": comparison.by,
            "baseline": comparison.baseline,
            **{view: records.comparison_records(comparison, view) for view in VIEWS},
            "scores": {
                view: records.score_records(study.scoreboards.get(view), comparison.by)
                for view in VIEWS
            },
            "break_even": records.break_even_records(study.duels),
            "scaling": records.scaling_records(study.scaling),
            "costs": [cost_json(cost) for cost in study.costs],
            "excluded": records.excluded_records(comparison),
            "reference_table": reference_records(study, self.evidence),
            "figures": [
                {key: getattr(figure, key) for key in ("name", "run_ids", "trial_commands")}
                for figure in document.figures
            ],
        }


def _split_interval(cell: str) -> tuple[str, str]:
    """So that the interval can go under its figure."""
    found = _INTERVAL.fullmatch(cell)
    return (found[1], found[2]) if found else (cell, "")
