import csv
import html
import io
import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.markdown import escaped
from suite.core.result import Caveat
from suite.cost.pricing import load_prices
from suite.cost.study import study_of
from suite.cost.terms import Terms
from suite.report.attach import attach_report, trials_filter
from suite.report.formats import Report
from suite.report.tables.reference import clock_time
from suite.store.filters import parse_filters
from suite.store.schema import DESCRIPTION_TAG, MAX_VALUE_CHARS
from suite.tables.durations import parse_duration
from tests.report.made_up import QUOTES, fill, published, repeats, trial

VENDOR = ["Framework", "Model", "Devices", "Time to Train", "Accuracy", "Throughput", "Batch Size"]


@pytest.fixture
def results(store, tmp_path):
    runs = [trial("a100", time_to_accuracy_s=6600), trial("h100"), trial("v100", "bert_large")]
    runs += [published(1, 1500, 9), published(8, 11400, 1.25)]
    fill(store, runs, tmp_path / "artifacts")
    Path("quotes.csv").write_text(QUOTES)
    return runs


def test_html_has_every_figure_with_its_runs_and_command(results, suite, tmp_path):
    status, out, _ = suite("report", "--prices", tmp_path / "quotes.csv", "--baseline", "a100")
    assert (status, out.splitlines()[-1]) == (0, "Wrote report.html")
    page = html.unescape(Path("report.html").read_text())
    figures = dict(part.split('"', 1) for part in page.split('<figure id="')[1:])
    assert list(figures) == [
        *("spending", "ratios", "accuracy", "cost-frontier", "energy-frontier", "scaling")
    ]
    for name, text in figures.items():
        figure = text.partition("</figure>")[0]
        assert results[3 if name == "scaling" else 0].run_id in figure
        assert "suite report --baseline a100 --prices quotes.csv" in figure
    assert results[0].command in figures["ratios"]
    for words in (results[2].reason, "AMD EPYC 7763", "Ubuntu 20.04", "Example reseller", "95%"):
        assert words in page
    assert str(tmp_path) not in page


def test_csv_is_the_vendor_table_then_the_system(results, suite):
    rows = list(csv.DictReader(io.StringIO(suite("report", "--format", "csv")[1])))
    assert list(rows[0])[:8] == [*VENDOR, "System"]
    assert (rows[0]["Time to Train"], rows[0]["time_s"]) == ("1h 50min", "6600.0")
    assert (rows[0]["Driver"], rows[0]["energy_label"]) == ("580.65", "measured")
    assert (rows[2]["Throughput"], rows[2]["notes"]) == ("", "does not fit")
    assert (rows[4]["source"], rows[4]["origin"]) == ("published", "Example vendor: table.md")


def test_json_is_repeated_by_its_own_command(results, suite):
    report = json.loads(suite("report", "model=resnet50", "--pue", "1.5", "--json")[1])
    assert report["format"] == 1
    assert report["scaling"][1]["efficiency"] == pytest.approx(0.95)
    assert json.loads(suite(*shlex.split(report["command"])[1:], "--json")[1]) == report


def test_markdown_links_to_pictures_beside_it(results, suite):
    assert suite("report", "hw=gaudi", "-o", "out/my report.md")[0] == 0
    text = Path("out/my report.md").read_text()
    assert f"| {' | '.join(VENDOR)} |" in text
    assert "(my%20report_figures/scaling.png)" in text
    assert Path("out/my report_figures/scaling.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=absent", "No matching runs"),
        ("-o report.pdf", "or add --format"),
        ("-o .", "is a folder"),
        ("-o quotes.csv/report.csv", "Cannot write"),
        ("-o quotes.csv --prices quotes.csv", "is your price file"),
        ("--json --format csv", "only JSON"),
        ("--baseline a10", "Did you mean"),
    ],
)
def test_bad_requests_are_refused(results, suite, arguments, message):
    status, out, err = suite("report", *arguments.split())
    assert (status, out, Path("quotes.csv").read_text()) == (2, "", QUOTES)
    assert message in err


def test_names_stay_text_in_every_format():
    name = "=1+1 </svg><script>alert(1)</script> | [a](b) $\\oops$ \x00\u65e5"
    runs = [trial("a100"), trial("a100", system=name, command=name, warnings=[Caveat(name, name)])]
    report = Report(study_of(runs, Terms(load_prices())), {}, name)
    assert "<script" not in report.text("html")
    assert "<script" not in "".join(
        line for line in report.text("md").splitlines() if not line.startswith("    ")
    )
    assert list(csv.DictReader(io.StringIO(report.text("csv"))))[1]["System"].startswith("'=1+1")
    assert json.loads(report.text("json"))["reference_table"][1]["System"] == name


@given(st.text("ab_ *`[]()<>&|#\\:/@~!w.;"))
def test_markdown_escapes_read_back(text):
    assert html.unescape(escaped(text)) == text
    assert not set(escaped(text)) & set("*`[]<>|\\~")


@given(st.integers(60, 10**7))
def test_times_read_back(seconds):
    assert parse_duration(clock_time(seconds)) == seconds


def attached(store, results, tmp_path):
    sweep_id = fill(store, results, tmp_path / "artifacts")
    attach_report(store, sweep_id, results)
    description = store.client.get_run(sweep_id).data.tags[DESCRIPTION_TAG]
    assert f"/runs/{sweep_id}/artifacts/report.html?" in description.splitlines()[0]
    assert 'id="recommendation"' in store.artifact_text(sweep_id, "report.html")
    return description, [file.path for file in store.client.list_artifacts(sweep_id, "plots")]


@pytest.mark.parametrize(
    ("runs", "words", "has_plots"),
    [
        (repeats("a100", count=2) + repeats("v100", count=2), "| a100 server |", True),
        ([trial("a100", observed={})], "only one configuration", True),
        ([trial("a100", protocol="smoke"), trial("h100", protocol="smoke")], "smoke run", False),
        ([trial("v100", "bert_large", status="unsupported", system=None)], "unsupported", False),
    ],
)
def test_every_sweep_gets_its_report(store, tmp_path, runs, words, has_plots):
    description, plots = attached(store, runs, tmp_path)
    assert words in description
    assert ("plots/accuracy.png" in plots) == has_plots


def test_a_bad_price_file_and_a_long_table_spoil_nothing(store, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SUITE_PRICES", "absent.csv")
    runs = [trial("a100", protocol="smoke", system=f"{n}" * 240) for n in range(30)]
    description, _ = attached(store, runs, tmp_path)
    assert len(description) <= MAX_VALUE_CHARS
    assert description.endswith(" |\n\nThe report has the rest.")
    assert "absent.csv" in capsys.readouterr().err


def test_a_resumed_sweeps_report_names_a_command_that_finds_all_its_trials(store, tmp_path):
    earlier, later = ([trial(hw, protocol="smoke")] for hw in ("a100", "h100"))
    fill(store, [*earlier, trial("a100", status="killed")], tmp_path / "earlier")
    sweep_id = fill(store, later, tmp_path / "later")
    attach_report(store, sweep_id, results := earlier + later)
    assert "2 trials" in store.artifact_text(sweep_id, "report.html")
    found = store.results(parse_filters([trials_filter(sweep_id, results)]))
    assert {result.run_id for result in found} == {result.run_id for result in results}
