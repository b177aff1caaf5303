import os

import pytest

from tests.support.browser import browser_page, served_ui

pytestmark = pytest.mark.slow


def test_a_sweep_and_its_metrics_appear_in_the_mlflow_ui(suite, store, tmp_path, monkeypatch):
    words = ("model=resnet18,mobilenet_v2", "framework=lightning,keras", "precision=fp32,bf16")
    suite("-m", *words, "protocol=throughput", "max_time=2", "batch_size=32", "energy.idle_s=0.1")
    results = store.results()
    has_bf16 = "bf16" in results[0].observed["native_precisions"]
    assert [result.status for result in results] == ["ok", "ok" if has_bf16 else "unsupported"] * 4

    monkeypatch.chdir(tmp_path / "tmp")
    with served_ui("--store", str(store.location)) as link, browser_page(2200) as page:
        page.goto(link)
        for result in results:
            page.get_by_text(result.name).first.wait_for()
        for result in results[::2]:
            cells = page.locator(".ag-cell[col-id*=throughput]")
            cells.get_by_text(str(result.metrics["throughput"])[:6]).first.wait_for()
        page.screenshot(path=os.environ.get("SUITE_SCREENSHOT", tmp_path / "runs.png"))

        page.get_by_text(results[2].name).first.click()
        for metric in ("throughput", "energy_kwh"):
            row = page.get_by_role("row").filter(
                has=page.get_by_role("link", name=metric, exact=True)
            )
            shown = float(row.inner_text().split()[-1])
            assert shown == pytest.approx(results[2].metrics[metric])
