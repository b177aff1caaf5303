"""The report and MLflow in a real browser, on GPU runs with measured energy and times to accuracy."""

import os
import re
from pathlib import Path

import pytest

from suite.core.result import Caveat
from suite.core.warnings import WARNINGS
from suite.report.attach import attach_report
from tests.report import made_up
from tests.support.browser import browser_page, served_ui

pytestmark = pytest.mark.system
HOSTILE = '<img src=x onerror="document.title=1"> [a](http://127.0.0.1:9/) **b** $x^$'
A4_PX = 688  # between the margins
OVERFLOWING = """() => [...document.querySelectorAll("table, td, svg")].filter(
    each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1
        || (each.tagName == "TD" && each.scrollWidth > each.clientWidth + 1)).length"""
SMALLEST_LABEL_PX = """() => Math.min(...[...document.querySelectorAll("svg text")]
    .filter(each => each.getBoundingClientRect().width)
    .map(each => parseFloat(getComputedStyle(each).fontSize) * Math.hypot(
        each.getScreenCTM().a, each.getScreenCTM().b)))"""


def keep_picture(page, name, **options):
    """For a person to look at, where SUITE_SCREENSHOTS names a folder."""
    if folder := os.environ.get("SUITE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), **options)


def test_the_report_renders_offline(store, suite, tmp_path):
    results = [*made_up.everything(), *made_up.repeats("a100", system=HOSTILE)]
    made_up.fill(store, results, tmp_path / "artifacts")
    (tmp_path / "quotes.csv").write_text(made_up.QUOTES)
    assert suite("report", "--prices", "quotes.csv")[0] == 0
    address, requests, errors = (tmp_path / "report.html").as_uri(), [], []
    with browser_page(1366) as page:
        page.context.set_offline(True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        heights = [svg.bounding_box()["height"] for svg in page.locator(".wide svg").all()]
        assert len(heights) == 6
        assert min(heights) > 150
        assert HOSTILE in page.inner_text("main")
        without_breaks = "".join(page.text_content("#ratios svg").split())
        assert "".join(HOSTILE[:20].split()) in without_breaks
        assert page.locator("img, a:not([href^='#']), script").count() == 0
        assert page.evaluate(OVERFLOWING) == 0
    assert (requests, errors) == ([address], [])


def test_the_report_is_a_short_paper_that_fits_a_screen_a_phone_and_a4(
    store, suite, tmp_path, real_data
):
    made_up.fill(store, made_up.everything(), tmp_path / "artifacts")
    assert suite("import", next(real_data.rglob("pytorch-train-throughput-fp16.csv")))[0] == 0
    (tmp_path / "quotes.csv").write_text(made_up.QUOTES)
    assert suite("report", "--prices", "quotes.csv")[0] == 0
    with browser_page(1366) as page:
        page.goto((tmp_path / "report.html").as_uri())
        keep_picture(page, "report", full_page=True)
        choice = page.inner_text("#recommendation")
        assert re.match(r"(Buy|Rent) [^:]*server: ", choice)
        assert len(choice.split()) < 35
        assert [page.locator(f"#front {part}").count() for part in ("table", "figure")] == [1, 1]
        assert page.locator("#to-know li").count() <= 3
        assert page.locator("nav a").count() == page.locator("section").count()
        text = page.inner_text("main")
        assert [code for code in WARNINGS if "_" in code and code in text] == []
        assert ("no score" in text, "Appendix A" in text) == (False, True)
        assert page.evaluate(OVERFLOWING) == 0

        page.set_viewport_size({"width": 390, "height": 800})
        keep_picture(
            page, "phone", clip={"x": 0, "y": 0, "width": 390, "height": 1900}, full_page=True
        )
        assert page.evaluate(OVERFLOWING) == 0
        assert page.evaluate(SMALLEST_LABEL_PX) >= 10

        page.set_viewport_size({"width": A4_PX, "height": 1000})
        page.emulate_media(media="print")
        assert page.evaluate(OVERFLOWING) == 0
        printed = page.pdf(prefer_css_page_size=True)
        if folder := os.environ.get("SUITE_SCREENSHOTS"):
            Path(folder, "report.pdf").write_bytes(printed)
        assert len(re.findall(rb"/Type\s*/Page\b", printed)) < 10


def test_mlflow_opens_on_results_explains_a_run_and_leads_to_the_report(store, tmp_path):
    results = [run for hw in made_up.CARDS for run in made_up.repeats(hw)]
    results += made_up.repeats("a100", system=HOSTILE, speed=0.9)
    results[0].warnings.append(Caveat("throttled", "It was hot."))
    for result in results:
        result.name = f"resnet50 imagenette s{result.seed}"
    sweep_id = made_up.fill(store, results, tmp_path / "artifacts")
    attach_report(store, sweep_id, results)
    with served_ui() as link, browser_page() as page:

        def sees_results():
            for column, text in (
                ("system", "v100 server"),
                ("throughput", "."),
                ("model", "resnet50"),
            ):
                page.locator(f".ag-cell[col-id*={column}]").get_by_text(text).first.wait_for()

        page.goto(link)
        sees_results()
        keep_picture(page, "mlflow-runs")
        page.get_by_role("link", name="v100 server: resnet50 imagenette s0").click()
        page.get_by_text("Heat or the power supply slowed the device.").wait_for()
        assert "For the device it is measured" in page.inner_text("body")
        keep_picture(page, "mlflow-run")
        for leave in (page.go_back, page.reload):
            leave()
            sees_results()

        page.goto(link.replace("/runs?", f"/runs/{sweep_id}?"))
        opener = page.get_by_role("link", name="Open the report")
        opener.wait_for()
        assert HOSTILE in page.locator("table", has_text="speed-up").first.text_content()
        assert page.locator("img[src=x], a[href*=':9/']").count() == 0
        keep_picture(page, "mlflow-sweep")
        with page.expect_popup() as new_tab:
            opener.click()
        report = new_tab.value.frame_locator("iframe")
        report.locator("#recommendation").wait_for(timeout=120_000)
        assert "Choose h100 server" in report.locator("#recommendation").inner_text()
        assert report.locator("#ratios .wide svg").is_visible()
