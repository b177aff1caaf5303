"""A check against a reference."""

from suite.analysis.cells import Cell
from suite.analysis.regression import FAILING, CellCheck, Check
from suite.core.text import some
from suite.report import wording
from suite.report.document import Block, Quantity, Row, Table, listing, remarks_of
from suite.report.tables.footnotes import run_notes


def check_blocks(check: Check) -> list[Block]:
    """One row a cell, what each failure or doubt needs, and last the verdict."""
    references = [finding.reference for finding in check.findings]
    cells = [cell for f in check.findings for cell in (f.candidate, f.reference) if cell]
    labels = wording.telling_labels(references, ["model", "hw"])
    rows, causes = [], []
    for finding in check.findings:
        named = wording.label_columns(finding.reference, labels)
        rows.append(named | _columns(finding))
        if finding.cause:
            name = " ".join(str(value) for value in named.values() if value)
            causes.append((name, wording.plain(finding.cause)))
    lead = [wording.shared_labels(references, labels)]
    if systems := sorted({str(cell.labels["system"] or "") for cell in references} - {""}):
        lead.append(f"The reference ran on {some(systems)}.")
    return [
        Table("", rows, [wording.INTERVALS], lead),
        *run_notes(cells),
        listing("What stands in the way of a pass", ("cell", "cause"), causes),
        wording.with_warnings(_verdict(check), cells),
    ]


def _figure(cell: Cell | None, metric: str | None) -> Quantity | None:
    if cell and metric in (None, "throughput") and "tokens_per_s" in cell.figures:
        metric = "tokens_per_s"
    return wording.figure(cell, metric or "throughput", is_labelled=False) if cell else None


def _columns(finding: CellCheck) -> Row:
    candidate, notes = finding.candidate, []
    if candidate:
        ours, theirs = (cell.labels["device_name"] for cell in (candidate, finding.reference))
        if ours and theirs and ours != theirs:
            notes.append(f"device differs: {ours}, not {theirs}")
        notes += wording.remarks(candidate).lines
    flagged = wording.sentences(finding.reference.warnings)
    return {
        "checked system": candidate.labels["system"] if candidate else None,
        "runs": f"{len(candidate.ranked) if candidate else 0} against {len(finding.reference.ranked)}",
        "reference": _figure(finding.reference, finding.metric),
        "now": _figure(candidate, finding.metric),
        "speed": wording.times(finding.speedup),
        "outcome": finding.outcome,
        "notes": remarks_of(*notes, *(f"In the reference: {line}" for line in flagged)),
    }


def _verdict(check: Check) -> str:
    total = len(check.findings)
    tolerance = f"at a tolerance of {check.tolerance:.2%}".replace(".00%", "%")
    if check.passed:
        return f"PASS: {total} of {total} ok, {tolerance}."
    counts = {
        "slower or failed": check.count(*FAILING),
        "inconclusive": check.count("inconclusive"),
        "not run": check.count("not run"),
    }
    parts = ", ".join(f"{count} of {total} {word}" for word, count in counts.items() if count)
    return f"FAIL: {parts}, {tolerance}."
