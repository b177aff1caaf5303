"""No case stops another, and separate calls add up to one table."""

import os
import time
import zipfile

import pytest
from acceptance import runner
from acceptance.bench import Bench
from acceptance.case import Case
from acceptance.machine import Machine
from acceptance.record import OtherDevice, Record
from acceptance.verdicts import Missed, Skipped

STUBBORN = "import os, signal; signal.signal(15, signal.SIG_IGN); open('pid', 'w').write(str(os.getpid())); os.rename('pid', 'ready'); signal.pause()"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs cases as one call of the script would, and gives the record."""
    monkeypatch.setattr(runner, "_export", lambda *_: "exported")

    def run(cases, every=None, age_s=0):
        record = Record(tmp_path / "out", "CPU", every or {"stage": cases})
        bench = Bench(Machine(), tmp_path / "work", record.experiment)
        runner.run_stage(cases, bench, record, time.monotonic() - age_s)
        return record

    return run


def raising(error):
    def check(_):
        raise error

    return check


def python(program):
    return lambda bench: bench.python("-c", program)


def states(record):
    return {name: row.state for name, row in record.rows.items()}


def test_no_case_stops_the_others(run):
    record = run(
        [
            Case("crashes", 600, python("raise SystemExit('no driver')")),
            Case("hangs", 0.2, python("import signal; signal.pause()")),
            Case("lacks-a-figure", 600, lambda _: {}["throughput"]),
            Case("is-slow", 600, raising(Missed("too slow"))),
            Case("needs-more", 600, raising(Skipped("no TensorFlow"))),
            Case("works", 600, python("print('\"fine\"')")),
        ]
    )
    assert list(states(record).values()) == [*["FAIL"] * 3, "MISSED", "skipped", "pass", "pass"]
    table = (record.folder / "table.txt").read_text()
    for text in ("exit status 1: no driver", "time limit", "KeyError", "no TensorFlow", "fine"):
        assert text in table
    assert "Of 6 cases: 3 FAIL, 1 MISSED, 1 skipped, 1 pass." in table
    with zipfile.ZipFile(record.folder / "logs.zip") as logs:
        assert b"no driver" in logs.read("crashes.log")


def test_a_command_that_ignores_sigterm_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr("acceptance.bench.GRACE_S", 0.1)
    bench = Bench(Machine(), tmp_path, "test")
    bench.begin("case", 600)
    with bench.started("-c", STUBBORN) as command:
        bench.wait(command, until=(tmp_path / "ready").exists)
    assert command.process.wait() == -9


def test_cases_after_the_stages_end_are_not_run_and_start_nothing(run, tmp_path):
    record = run([Case("late", 600, python("open('started', 'w')"))], age_s=runner.STAGE_S)
    assert states(record) == {"late": "not run", "bundle": "pass"}
    assert not (tmp_path / "work/started").exists()
    assert runner.STAGE_S < 9 * 60


def test_a_shared_run_that_failed_is_not_repeated(run, tmp_path):
    program = "open('runs', 'a').write('x'); raise SystemExit('no driver')"

    def check(bench):
        return bench.once("headline", lambda: bench.python("-c", program))

    record = run([Case("first", 600, check), Case("second", 600, check)])
    assert (tmp_path / "work/runs").read_text() == "x"
    assert record.rows["second"].state == "FAIL"
    assert "first" in record.rows["second"].detail


def test_separate_calls_add_up(run, tmp_path):
    one, two = Case("one", 9, raising(Missed("slow"))), Case("two", 9, lambda _: "fine")
    every = {"a": [one], "b": [two]}
    first = run([one], every)
    assert "b: not run" in first.table()
    second = run([two], every)
    assert states(second) == {"one": "MISSED", "two": "pass", "bundle": "pass"}
    assert second.experiment == first.experiment
    assert states(run([Case("one", 9, lambda _: "mended")], every))["one"] == "pass"
    assert sorted(os.listdir(tmp_path / "out")) == ["logs.zip", "results.json", "table.txt"]
    with pytest.raises(OtherDevice, match="CPU, not NVIDIA H200"):
        Record(tmp_path / "out", "NVIDIA H200", every)


def test_the_users_own_store_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///theirs.db")
    bench = Bench(Machine(), tmp_path / "work", "test")
    bench.begin("case", 600)
    seen = bench.python("-c", "import json, os; print(json.dumps(dict(os.environ)))")
    assert "MLFLOW_TRACKING_URI" not in seen
    assert seen["SUITE_CACHE"] == str(tmp_path / "work/cache")
