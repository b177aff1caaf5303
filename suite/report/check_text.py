"""A regression check in the terminal."""

from suite.analysis.cells import Cell
from suite.analysis.regression import FAILING, CellCheck, Check
from suite.report import cell_text as text


def check_text(check: Check) -> str:
    references = [finding.reference for finding in check.findings]
    names = text.telling_labels(references, ["model", "hw"])
    rows = [text.label_columns(f.reference, names) | _columns(f) for f in check.findings]
    lines = [text.shared_labels(references, names), text.sparse_table(rows), text.INTERVALS, ""]
    return "\n".join([*lines, summary(check)])


def _figure(cell: Cell | None, metric: str | None) -> str | None:
    if cell is None:
        return None
    shown = text.throughput_text(cell) if metric in ("throughput", None) else text.time_text(cell)
    return shown and (f"{shown} samples/s" if metric in ("throughput", None) else shown)


def _columns(finding: CellCheck) -> text.Row:
    candidate, speedup = finding.candidate, finding.speedup
    notes = [finding.cause] if finding.cause else []
    if speedup and not speedup.interval:
        notes.append("spread unknown")
    if candidate:
        ours, theirs = (cell.labels["device_name"] for cell in (candidate, finding.reference))
        if ours and theirs and ours != theirs:
            notes.append(f"device differs: {ours}, not {theirs}")
        notes += text.remarks(candidate)
    notes += [f"reference: {code}" for code in finding.reference.warnings]
    return {
        "checked system": candidate and candidate.labels["system"],
        "runs": candidate and f"{len(candidate.ranked)} against {len(finding.reference.ranked)}",
        "reference": _figure(finding.reference, finding.metric),
        "now": _figure(candidate, finding.metric),
        "speed": text.times(speedup),
        "outcome": finding.outcome,
        "notes": ", ".join(notes) or None,
    }


def summary(check: Check) -> str:
    checked = check.count("ok", "inconclusive", *FAILING)
    tolerance = f"at a tolerance of {check.tolerance:.2%}".replace(".00%", "%")
    if check.passed:
        lines = [f"PASS: {check.count('ok')} of {checked} ok, {tolerance}."]
    else:
        lines = [f"FAIL: {check.count(*FAILING)} of {checked} slower or failed, {tolerance}."]
    if unsure := check.count("inconclusive"):
        lines.append(
            f"Inconclusive: {unsure} slower than the tolerance, but within noise. Add repeats."
        )
    if absent := check.count("not run"):
        lines.append(
            f"Not checked: {absent} of the reference's cells, for want of a like run here."
        )
    return "\n".join(lines)
