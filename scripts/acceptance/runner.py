"""Runs a stage's cases in turn, so that none can stop the others or outlast the stage."""

import time
import traceback
from collections.abc import Callable

from acceptance.bench import GRACE_S, Bench
from acceptance.case import Case
from acceptance.record import Record, Row, line
from acceptance.verdicts import FAILED, NOT_RUN, PASSED, Hung, Skipped, Verdict

STAGE_S = 530
_BUNDLE_S = 30
_CASES_S = STAGE_S - _BUNDLE_S - 2 * (GRACE_S + 1)  # a case and the export may each need stopping


def run_stage(
    cases: list[Case],
    bench: Bench,
    record: Record,
    began: float,
    patience: float = 1,
) -> None:
    """`began` is on the monotonic clock, and `patience` multiplies every time limit."""
    end = began + patience * _CASES_S
    try:
        for case in cases:
            limit_s, left_s = patience * case.limit_s, end - time.monotonic()
            row = _run(case.name, case.check, bench, record, min(limit_s, left_s), left_s < limit_s)
            print(line(case.name, row), flush=True)
    finally:
        bench.forget_failures()
        _run("bundle", lambda _: _export(bench, record), bench, record, patience * _BUNDLE_S)


def _run(
    name: str,
    check: Callable[[Bench], str],
    bench: Bench,
    record: Record,
    limit_s: float,
    is_stage_limit: bool = False,
) -> Row:
    start, start_of_day = time.monotonic(), time.time()
    log = bench.begin(name, limit_s)
    try:
        state, detail = PASSED, check(bench)
    except Verdict as verdict:
        state, detail = verdict.state, str(verdict)
        if isinstance(verdict, Hung) and is_stage_limit and time.monotonic() >= start + limit_s:
            state, detail = NOT_RUN, "the stage ran out of time; --remaining takes it up"
    except Exception as error:  # such as a figure that the result lacks
        bench.note(traceback.format_exc())
        state, detail = FAILED, f"{type(error).__name__}: {error}"
    row = Row(state, detail, round(time.monotonic() - start, 1))
    others = [path for path in log.parent.iterdir() if path.stat().st_mtime >= start_of_day]
    record.add(name, row, [log, *others])
    return row


def _export(bench: Bench, record: Record) -> str:
    """Earlier stages may have run on another machine, so their bundle joins this store first."""
    if record.bundle.exists():
        bench.suite("import", str(record.bundle))
    elif not bench.suite("runs", f"experiment={record.experiment}"):
        raise Skipped("no trial has been stored yet")
    found = bench.suite("export", str(record.bundle), f"experiment={record.experiment}", "--force")
    return f"{record.bundle.name} holds {found['trials']} trial(s)"
