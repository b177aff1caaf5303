"""The report as records, for programs."""

import json
from pathlib import Path

from suite.report import records
from suite.report.decision_records import decision_json
from suite.report.formats import Report
from suite.report.names import Names
from suite.report.tables.reference import reference_records

ENDINGS = ("json",)
REPORT_FORMAT = 1


def render(report: Report, _path: Path | None) -> str:
    """Unknown values are null."""
    study, document = report.study, report.document
    values = {
        "format": REPORT_FORMAT,
        "command": report.command,
        "recommendation": document.recommendation,
        "explanation": document.explanation,
        "decision": decision_json(study.decision, Names(study.comparison.cells)),
        "findings": document.findings,
        "caveats": document.caveats,
        **records.comparison_json(study.comparison, study.scoreboards),
        "break_even": records.break_even_records(study.duels),
        "scaling": records.scaling_records(study.scaling),
        "costs": [records.cost_json(cost) for cost in study.costs],
        "reference_table": reference_records(study),
        "figures": [
            {key: getattr(figure, key) for key in ("name", "run_ids", "trial_commands")}
            for figure in document.figures
        ],
    }
    return json.dumps(values, indent=1, allow_nan=False) + "\n"
