import json

import pytest

from suite import api
from tests.compare.builders import about, fill, published, rates, stopped, to_target


@pytest.fixture
def prices(tmp_path):
    path = tmp_path / "quotes.csv"
    path.write_text("hw,usd_per_hour\nv100,1\na100,4\n")
    return path


def test_compare_prints_both_views_a_score_and_json(suite, store, prices):
    fill(store, about(100, hw="v100") + about(200) + stopped("unsupported", hw="h100"))
    fill(store, rates(10, hw="v100", model="bert") + rates(80, model="bert"))
    status, output, _ = suite("compare")
    assert status == 0
    for words in ("by hardware, against v100", "2.00x (", "unsupported", "Overall score", "4.00x"):
        assert words in output

    arguments = ("model=resnet50", "--by", "hw", "--baseline", "v100", "--prices", prices)
    found = json.loads(suite("compare", *arguments, "--json")[1])
    assert [row["verdict"] for row in found["equal"]] == ["baseline", "faster", "unsupported"]
    assert found["best"][1]["samples_per_usd_ratio"] == pytest.approx(0.5)
    assert [each["why"] for each in found["excluded"]] == ["unsupported: the cause"]

    frame = api.compare("hw", "v100", model="resnet50", prices=prices)
    assert frame["run_ids"].tolist() == [row["run_ids"] for row in found["equal"]]
    assert frame["speedup"][1] == found["equal"][1]["speedup"]
    assert frame["time_to_accuracy_s"].dtype == float

    weighted = json.loads(suite("compare", "--mix", "bert=1", "--view", "best", "--json")[1])
    assert weighted["scores"]["best"][0]["score"] == 8
    assert api.scores(mix={"bert": 1})["score"][0] == 8


def test_a_large_import_does_not_bury_the_users_runs(suite, monkeypatch):
    results = about(100) + published(5, hw="tpu") + published(7, model="bert") * 101
    monkeypatch.setattr("suite.commands.compare.read_results", lambda *_: results)
    output = suite("compare")[1]
    assert ("tpu" in output, "bert" in output) == (True, False)
    assert "Not shown: 101 published results" in output
    assert len(json.loads(suite("compare", "--json")[1])["equal"]) == 103


def test_break_even(suite, store):
    fill(store, rates(90, hw="t4", batch_size=8) + rates(60, batch_size=8))
    fill(store, rates(100, hw="t4") + rates(400))
    sentence = "t4 server stops beating a100 server between batch 8 and batch 128"
    assert sentence in suite("compare", "--break-even")[1]
    time = json.loads(suite("compare", "--break-even", "--json")[1])["break_even"][0]
    assert [(c["after_size"], c["by_size"]) for c in time["crossings"]] == [(8, 128)]
    assert sentence in api.break_even().set_index("measure")["conclusion"]["time"]


def test_scaling(suite, store):
    fill(store, published(100, devices=1) + published(760, devices=8))
    assert "95%" in suite("scaling")[1]
    assert json.loads(suite("scaling", "--json")[1])[1]["efficiency"] == pytest.approx(0.95)
    assert api.scaling(hw="gaudi")["speedup"].tolist() == [1, 7.6]


def test_the_gaudi_table_scales_as_its_figures_say(suite, store, real_data):
    table = real_data / "published/gaudi/synapse-1.0-reference-table.md"
    assert suite("import", table, "hw=gaudi")[0] == 0
    frame = api.scaling(model="resnet50")
    found = set(zip(frame.framework, frame.devices, frame.efficiency.round(2), strict=True))
    assert {("keras", 8, 0.95), ("pytorch", 8, 0.54), ("pytorch", 16, 0.31)} < found
    assert set(frame["mode"]) == {"weak"}


def test_check_against_an_experiment(suite, store):
    fill(store, about(100, experiment="before") + about(92.5, experiment="after"))
    status, output, _ = suite("check", "--against", "before", "--tolerance", "5%")
    assert (status, "FAIL: 1 of 1" in output) == (1, True)
    status, output, _ = suite("check", "--against", "before", "--tolerance", "10%", "--json")
    assert (status, json.loads(output)["cells"][0]["speedup"]) == (0, pytest.approx(0.925))
    assert [api.check("before", share).attrs["passed"] for share in (0.05, "10%")] == [False, True]
    status, _, errors = suite("check", "--against", "befor")
    assert (status, "Did you mean 'before'" in errors) == (2, True)


def test_check_against_a_bundle_imports_nothing_and_skips_its_own_runs(suite, store, new_store):
    fill(store, about(100, command="python -m suite 'system=rented one' seed=0"))
    assert suite("export", "reference.zip")[0] == 0
    status, _, errors = suite("check", "--against", "reference.zip")
    assert (status, "Nothing was checked" in errors) == (2, True)
    assert errors.endswith("Run: python -m suite seed=0\n")

    delivered = new_store("delivered")
    fill(delivered, about(80, system="delivered"))
    assert suite("check", "--against", "reference.zip", "--store", "delivered")[0] == 1
    assert len(delivered.results()) == 3
    assert suite("import", "reference.zip", "--store", "delivered")[0] == 0
    assert api.check("reference.zip", store="delivered")["outcome"].tolist() == ["slower"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("compare", "--by", "precison"), "Did you mean 'precision'"),
        (("compare", "--mix", "a=x"), "resnet50=3"),
        (("compare", "--break-even", "--by", "precision"), "between machines"),
        (("compare", "--prices", "absent.csv"), "absent.csv"),
        (("scaling", "modle=x"), "Did you mean 'model'"),
        (("check",), "--against"),
        (("check", "--against", "absent.zip"), "no file absent.zip"),
        (("check", "--against", "x" * 5000), "neither a file nor an experiment"),
        (("check", "--against", "x", "--tolerance", "5"), "5%"),
    ],
)
def test_bad_requests_are_refused(suite, arguments, words):
    status, output, errors = suite(*arguments)
    assert (status, output) == (2, "")
    assert words in errors


def test_no_store_is_no_error_and_makes_none(suite, tmp_path):
    assert "No runs" in suite("compare")[1]
    assert json.loads(suite("compare", "--json")[1])["equal"] == []
    assert json.loads(suite("scaling", "--json")[1]) == []
    for analysis in (api.runs, api.compare, api.scores, api.break_even, api.scaling, api.cost):
        assert analysis().empty
    assert not (tmp_path / "mlruns").exists()


def test_api_filters_take_values_and_lists(store):
    fill(store, rates(1, system="a, b") + rates(2, system="a", batch_size=8, compile=False))
    assert api.runs(system="a, b")["throughput"].tolist() == [1]
    assert api.runs(batch_size=[8, 16], compile=False, status="ok")["throughput"].tolist() == [2]
    with pytest.raises(api.Refusal, match="Did you mean 'model'"):
        api.runs(modle="x")


def test_api_cost(store, prices):
    case = {"machine_usd": 26280, "busy_kw": 1, "idle_kw": 0.2, "usd_per_hour": 2.3}
    assert api.cost(assumptions=case)["break_even_utilisation"][0] == pytest.approx(0.5)
    fill(store, to_target(1800, throughput=100))
    row = api.cost(prices=prices, samples=360_000).iloc[0]
    assert (row["training_rent_usd"], row["projection_rent_usd"]) == pytest.approx((2, 4))
    with pytest.raises(api.Refusal, match="Did you mean 'years'"):
        api.cost(assumptions={"year": 3})
