import pytest

from suite.report.attach import attach_report
from tests.report import made_up
from tests.support.browser import browser_page, served_ui

pytestmark = pytest.mark.system
HOSTILE = '<img src=x onerror="document.title=1"> [a](http://127.0.0.1:9/) **b** $x^$'


def test_the_report_renders_offline(store, suite, tmp_path):
    results = [*made_up.everything(), *made_up.repeats("a100", system=HOSTILE)]
    made_up.fill(store, results, tmp_path / "artifacts")
    (tmp_path / "quotes.csv").write_text(made_up.QUOTES)
    assert suite("report", "--prices", "quotes.csv")[0] == 0
    address, requests, errors = (tmp_path / "report.html").as_uri(), [], []
    with browser_page(1150) as page:
        page.context.set_offline(True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        assert "choose H100" in page.inner_text("#recommendation")
        heights = [svg.bounding_box()["height"] for svg in page.locator("figure svg").all()]
        assert len(heights) == 6
        assert min(heights) > 150
        assert HOSTILE in page.inner_text("table")
        assert HOSTILE[:20] in page.text_content("#ratios svg")
        assert page.locator("img, a, script").count() == 0
        is_cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).length"
        assert page.eval_on_selector_all(".scroll", is_cut) == 0
    assert (requests, errors) == ([address], [])


def test_the_report_is_one_click_from_the_parent_run(store, tmp_path):
    results = [run for hw in made_up.CARDS for run in made_up.repeats(hw)]
    results += made_up.repeats("a100", system=HOSTILE, speed=0.9)
    sweep_id = made_up.fill(store, results, tmp_path / "artifacts")
    attach_report(store, sweep_id, results)
    with served_ui() as link, browser_page() as page:
        page.goto(link.replace("/runs?", f"/runs/{sweep_id}?"))
        opener = page.get_by_role("link", name="Open the report")
        opener.wait_for()
        assert f"resnet50 on {HOSTILE}" in page.text_content("body")
        assert page.locator("img[src=x], a[href*=':9/']").count() == 0
        with page.expect_popup() as new_tab:
            opener.click()
        report = new_tab.value.frame_locator("iframe")
        report.locator("#recommendation").wait_for(timeout=120_000)
        assert "choose H100" in report.locator("#recommendation").inner_text()
        assert report.locator("#ratios svg").is_visible()
