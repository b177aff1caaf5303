"""One table of metrics, one of warnings, and one set of tables behind every format."""

import csv
import html
import io
import re
import threading
from pathlib import Path

import pytest

from suite import api
from suite.analysis.statistics import Estimate
from suite.core.paths import PACKAGE_DIR
from suite.core.text import doing
from suite.core.warnings import WARNINGS
from suite.report import wording
from suite.report.trials import summary, trial_table
from tests.compare.builders import about, fill, published, to_target
from tests.report.made_up import QUOTES, everything, trial


def test_mfu_is_shown_everywhere(suite, store):
    fill(store, about(100, mfu=0.25) + about(300, hw="h100", mfu=0.5))
    for words in (["compare"], *(["report", "--format", kind] for kind in ("md", "txt"))):
        assert re.search(r"MFU ratio.*50\.0%.*2\.00x", suite(*words)[1], re.DOTALL), words
    rows = csv.DictReader(io.StringIO(suite("report", "--format", "csv")[1]))
    assert [row["mfu"] for row in rows] == ["0.25", "0.5"]
    assert api.compare()["mfu_ratio"][1] == 2
    run = trial("a100", mfu=0.25, protocol="throughput", eval_samples=1, train_time_to_accuracy_s=1)
    run.observed |= {
        "threads": 1,
        "compute_dtype": "float16",
        "energy_detail": {"gpu": "", "cpu": ""},
    }
    assert re.search(r"MFU +25\.0%", summary(run))


def test_the_terminal_and_the_page_show_the_same_cells(suite, store):
    fill(store, to_target(100, 101, 102, mfu=0.2) + to_target(50, 51, 52, hw="h100", mfu=0.3))
    Path("quotes.csv").write_text("hw,usd_per_hour\na100,2\nh100,3")
    assert suite("report", "--prices", "quotes.csv")[0] == 0
    page = Path("report.html").read_text()
    rows = [
        [
            html.unescape(re.sub("<.*?>", "", cell)) or "-"
            for cell in re.findall("<t[dh].*?</t[dh]>", row)
        ]
        for row in re.findall(
            "<tr>(.*?)</tr>", page[page.index("<h2>Speed") : page.index("<h2>Cost")], re.DOTALL
        )
    ]
    lines = [
        line.replace(",", "").split()
        for line in suite("compare", "--prices", "quotes.csv")[1].splitlines()
    ]
    assert len(rows) == 6  # speed, and use of the device
    assert all(" ".join(row).replace(",", "").split() in lines for row in rows)
    assert "1.98x</span> <small>(" in page


def test_the_manual_lists_every_warning():
    page = (PACKAGE_DIR.parent / "docs/reference/results.md").read_text()
    assert [code for code in WARNINGS if f"`{code}`" not in page] == []


def test_every_warning_that_the_code_raises_is_in_the_table():
    source = "".join(path.read_text() for path in PACKAGE_DIR.rglob("*.py"))
    raised = set(re.findall(r'(?:Caveat\(\s*|caveats\[)"(\w+)"', source))
    summary_source = (PACKAGE_DIR / "summary/warnings.py").read_text()
    raised |= set(re.findall(r'yield \(?\s*"(\w+)"', summary_source))
    assert len(raised) > 20
    assert raised <= WARNINGS.keys()


@pytest.mark.parametrize("command", ["runs", "compare", "cost", "scaling"])
def test_every_table_fits_a_terminal_of_100_columns(suite, store, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "100")
    fill(store, everything())
    Path("quotes.csv").write_text(QUOTES)
    lines = suite(command, *["--prices", "quotes.csv"] * (command in ("compare", "cost")))[1]
    assert max(map(len, lines.splitlines())) <= 100
    assert re.search(r"(?m)^-{4,}  -{4,}", lines)  # still a table, and not a list of labels


def test_a_long_silence_at_a_terminal_is_broken_once(monkeypatch):
    said = threading.Event()
    monkeypatch.setattr("suite.core.text._PATIENCE_S", 0)
    monkeypatch.setattr("suite.core.text.note", lambda text: text == "Reading ..." and said.set())
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with doing("Reading"):
        assert said.wait(60)


def test_a_narrow_interval_keeps_its_digits_after_a_currency_code():
    rent = Estimate(1.15, ends=(1.149, 1.151))
    assert str(wording.quantity(rent, wording.money("CHF"))) == "CHF 1.15 (CHF 1.15 to CHF 1.15)"


def test_a_rate_in_an_unknown_unit_is_not_listed_as_samples():
    assert "unknown units/s" in trial_table(published(100, recipe="lambda"))
