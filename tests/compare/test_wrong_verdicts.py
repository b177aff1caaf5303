"""Cases that once gave a wrong verdict, through the commands as a user types them."""

import json
import zipfile
from pathlib import Path

import pytest

from suite import api
from suite.core.result import Caveat
from suite.store.filters import parse_filters
from tests.compare.builders import BUSY, about, capped, fill, rates, stopped, to_target
from tests.report.made_up import CARDS

RESNET = "python -m suite model=resnet50"


def printed(suite, *words):
    status, output, errors = suite(*words, "--json")
    assert status == 0, errors
    return json.loads(output)


def advice(suite, *words):
    return printed(suite, "report", *words)["recommendation"]


def quotes(text):
    Path("quotes.csv").write_text(text)
    return "--prices", "quotes.csv"


def on_machine(store, results, **description):
    """As every release has stored a trial's machine: in an artifact, and nowhere else."""
    (folder := Path("files")).mkdir(exist_ok=True)
    (folder / "system.json").write_text(json.dumps(description))
    for result in results:
        store.add(result, None, folder)


def metered(results, method, watts):
    for run in results:
        run.observed |= {"energy_method": {"cpu": method}, "energy_scope": "cpu only"}
        per_joule = run.metrics["throughput"] / watts
        run.metrics |= {"energy_kwh": 1, "avg_power_w": watts, "samples_per_joule": per_joule}
    return results


@pytest.mark.parametrize(
    ("reference", "now", "words"),
    [
        (about(1000), rates(470, 530), "FAIL: 1 of 1 inconclusive"),
        (about(1000), rates(960, 1000, 1040), "repeats=5: 2 more here and 2 more of the reference"),
        (about(1000), rates(1000), "The spread is unknown. It needs about repeats=3: 2 more here."),
        (
            about(1) + about(2, model="b") + about(3, model="c", command=f"{RESNET} system=x"),
            about(1),
            f"Run: {RESNET} FAIL: 2 of 3 not run",
        ),
        (about(1) + about(2, compile=False), about(1), "1 of 2 not run"),
        (
            about(1000),
            [r for seed in range(1, 5) for r in stopped("failed", seed=seed)] + rates(1000),
            "4 of 5 runs gave no figure",
        ),
        (
            about(500, **BUSY),
            about(500),
            "No run of the reference counts (disturbed by other work)",
        ),
        (about(500), about(500, **BUSY), "No run here counts (disturbed by other work)"),
        (to_target(100, 101, 102), capped(60), "not at the target within 60.0 s"),
    ],
)
def test_a_pass_must_be_shown(suite, store, reference, now, words):
    for result in reference:
        result.experiment, result.started_at = "before", result.started_at - 1e6
    fill(store, reference + now)
    status, output, _ = suite("check", "--against", "before")
    assert (status, "PASS" in output) == (1, False)
    assert words in " ".join(output.split())
    assert not api.check("before").attrs["passed"]


def test_a_crash_or_a_disturbed_run_that_was_repeated_does_not_fail_a_check(suite, store):
    fill(
        store, about(100, experiment="before") + stopped("killed") + rates(50, **BUSY) + about(100)
    )
    status, output, _ = suite("check", "--against", "before")
    assert (status, output.splitlines()[-1]) == (0, "PASS: 1 of 1 ok, at a tolerance of 5%.")


def test_a_check_names_the_system_of_its_reference(suite, store):
    fill(store, about(100, experiment="before", system="rented") + about(100, system="delivered"))
    output = suite("check", "--against", "before", "system=delivered")[1]
    assert "The reference ran on rented." in output


def test_disturbed_runs_are_shown_and_do_not_count(suite, store):
    fill(store, about(1000) + about(700, hw="h100", command=RESNET, **BUSY))
    report = printed(suite, "report")
    assert report["recommendation"].startswith("No recommendation")
    assert (
        "Not in the contest: h100 server (resnet50: disturbed by other work)." in report["findings"]
    )
    for command in (["compare"], ["cost"], ["scaling"], ["report", "--format", "md"]):
        assert f"To replace it: {RESNET}" in " ".join(suite(*command)[1].split()), command

    fill(store, about(1680, hw="h100"))
    assert "Choose h100 server for speed: it is 1.68 times" in advice(suite)
    row = api.compare().set_index("hw").loc["h100"]
    assert (row["runs"], row["speedup"]) == (3, pytest.approx(1.68))
    assert [(e["cause"], e["command"]) for e in row["excluded"]] == [("contended", None)] * 3


def test_a_longer_trial_replaces_one_that_max_time_stopped(suite, store):
    fill(store, to_target(900) + capped(60, hw="h100"))
    report = printed(suite, "report")
    assert report["equal"][1]["verdict"] == "not at the target within 60.0 s"
    assert "Ruled out" not in str(report["findings"])

    fill(store, to_target(500, hw="h100"))
    assert "1 of 1 reached" in suite("compare", "hw=h100")[1]
    report = printed(suite, "report")
    assert (report["equal"][1]["time_to_accuracy_s"], report["findings"]) == (500, [])
    assert [each["cause"] for each in report["excluded"]] == ["cut short"]


def test_a_capped_trial_that_outlasted_the_others_stays_a_miss(store):
    fill(store, to_target(100, 110) + capped(120, seed=2) + capped(120, seed=3))
    row = api.compare().iloc[0]
    assert (row["reached"], row["attempts"]) == (2, 4)
    assert row["verdict"] == "not at the target within 120 s"


def test_a_machine_that_lacks_a_model_leaves_the_contest(suite, store):
    fill(store, about(200) + about(100, model="bert"))
    fill(store, about(100, hw="h100") + about(200, hw="h100", model="bert") + about(150, hw="t4"))
    report = printed(suite, "report", "--mix", "resnet50=1,bert=9")
    assert "Choose h100 server for speed" in report["recommendation"]
    assert report["findings"] == ["Not in the contest: t4 server (bert: not run)."]
    sentence = advice(suite, "hw=a100,t4", "--mix", "resnet50=1,bert=9")
    assert (
        sentence
        == "No recommendation: no two contenders ran all of resnet50 and bert like for like."
    )


def test_two_machines_with_one_label_get_two_rows_in_a_store_and_from_a_bundle(suite, store):
    same = {"hw": "cpu", "system": "Xeon, 2 cores"}
    on_machine(store, about(100, **same), instruction_sets=["avx2"], memory_gb=15.6)
    on_machine(store, rates(100, **same), instruction_sets=["avx2"], memory_gb=15.4)
    on_machine(store, about(200, **same), instruction_sets=["avx2", "avx512"], memory_gb=64)
    rows = [(r["system"], r["runs"], r["throughput"]) for r in printed(suite, "compare")["equal"]]
    assert rows == [
        ("Xeon, 2 cores (avx2, 15 GB)", 4, 100),
        ("Xeon, 2 cores (avx512, 64 GB)", 3, 200),
    ]
    assert api.cost()["system"].tolist() == [name for name, *_ in rows]
    assert "Choose Xeon, 2 cores (avx512, 64 GB)" in advice(suite)

    assert suite("export", "both.zip")[0] == 0
    fill(store, about(150, hw="cpu", system="new"))
    assert api.check("both.zip")["outcome"].tolist() == ["ok", "slower"]


@pytest.mark.parametrize(
    ("old", "new", "column", "expected"),
    [
        ({"driver": "550"}, {"driver": "580"}, "software", "driver 580"),
        ({"libraries": {"torch": "2.1"}}, {"libraries": {"torch": "2.2"}}, "software", "torch 2.2"),
        ({"cpu": "Xeon"}, {"cpu": "EPYC"}, "system", "a100 server (with EPYC)"),
    ],
)
def test_a_driver_a_release_or_a_host_keeps_trials_apart(store, old, new, column, expected):
    on_machine(store, about(100, experiment="before"), **old)
    on_machine(store, about(80, experiment="after"), **new)
    for frame in (api.compare(), api.compare("experiment")):
        assert (frame["speedup"][1], frame["like_for_like"][1]) == (pytest.approx(0.8), True)
    assert api.compare()[column][1] == expected
    assert api.check("before")["outcome"].tolist() == ["slower"]


def test_a_power_limit_keeps_trials_apart(store):
    fill(store, [r for w in (400, 250) for r in about(w, observed={"power_limit_w": w})])
    assert api.compare()["system"].tolist() == ["a100 server (at 400 W)", "a100 server (at 250 W)"]


def test_debug_runs_decide_nothing(suite, store):
    small = {"model": "resnet50_debug", "command": f"{RESNET} size=debug"}
    fill(store, about(100, **small) + about(900, hw="h100", **small))
    report = printed(suite, "report")
    assert report["recommendation"] == "No recommendation: no run can be ranked (debug size)."
    assert {each["command"] for each in report["excluded"]} == {RESNET}


def test_a_failed_compilation_counts_and_is_named_in_the_verdict(suite, store):
    fallback = {"compile": False, "warnings": [Caveat("compile_fallback", "No compiler.")]}
    fill(store, about(100) + about(80, hw="h100", **fallback))
    sentence = advice(suite)
    assert "Choose a100" in sentence
    assert "but on h100 server compiling failed" in sentence
    assert "clear winner, but on h100 server compiling failed" in suite("compare")[1]


def test_a_warning_on_every_machine_is_not_laid_on_one(suite, store):
    drift, unsettled = Caveat("drift", "It fell."), Caveat("unsettled", "Uncertain.")
    flagged = about(80, hw="h100", warnings=[drift, unsettled])
    fill(store, about(100, warnings=[unsettled]) + flagged)
    assert advice(suite).endswith(
        "but the run ended before its speed settled, "
        "and on h100 server the speed changed during the run."
    )


def test_default_prices_are_indicative_and_name_no_cheapest(suite, store):
    for batch in (8, 128):
        for hw, rate, watts in (("a100", 100, 400), ("h100", 150, 600)):
            card = {"hw": hw, "observed": {"device_name": CARDS[hw][0]}}
            fill(store, metered(about(rate, batch_size=batch, **card), "measured", watts))
    report = printed(suite, "report", "--host-price", "5000")
    assert report["recommendation"].startswith("Choose h100 server for speed")
    row = report["equal"][1]
    assert row["price_is_indicative"]
    assert (row["samples_per_usd"] > 0, row["samples_per_usd_ratio_low"]) == (True, None)
    assert {cost["buy_or_rent"]["cheaper"] for cost in report["costs"]} == {None}
    assert "needs your own hourly rents" in report["break_even"][2]["conclusion"]
    assert all(", indicative" in suite(command)[1] for command in ("compare", "cost"))
    assert "Rent a100 server: at" in advice(suite, *quotes("hw,usd_per_hour\na100,1\nh100,3"))


def test_an_assumed_power_decides_nothing(suite, store):
    fill(store, metered(about(100, hw="cpu") + about(200, hw="cpu", system="b"), "estimated", 28))
    row = printed(suite, "compare")["equal"][1]
    assert (row["samples_per_joule"], row["energy_label"]) == (pytest.approx(200 / 28), "estimated")
    assert (row["samples_per_joule_low"], row["samples_per_joule_ratio"]) == (None, None)

    def choice(*words):
        case = ("system=b", "--buy", "2000", "--rent", "0.3", *words)
        found = printed(suite, "cost", *case)["costs"][0]["buy_or_rent"]
        return found["cheaper"], found["missing"]

    assert choice() == (None, ["busy_kw"])
    assert choice("--busy-kw", "0.2") == ("buy", [])
    assert choice("--busy-kw", "0.65") == (None, ["idle_kw"])  # here the idle power decides
    assert choice("--busy-kw", "0.65", "--idle-kw", "0.1") == ("buy", [])


def test_one_figure_has_one_value_and_one_interval(suite, store):
    fill(store, metered(rates(90, 100, 110), "estimated", 28) + rates(100, 300, hw="h100"))
    prices = quotes("hw,usd_per_hour,machine_usd,busy_kw\na100,2,20000,0.7\nh100,3,,")
    rows = printed(suite, "compare", *prices)["equal"]
    costs = printed(suite, "cost", *prices)["costs"]
    for row, cost in zip(rows, costs, strict=True):
        assert row["throughput_low"] > 0
        for ours, theirs in (("time_s", "throughput"), ("rent_usd", "samples_per_usd")):
            figure = cost["million_samples"][ours]
            ends = [1e6 / row[theirs + end] for end in ("", "_high", "_low")]
            assert [figure[key] for key in ("value", "low", "high")] == pytest.approx(ends)
    energy = costs[0]["million_samples"]["energy_kwh"]["value"]
    assert (energy, costs[0]["energy_label"]) == (pytest.approx(0.7 * 1e4 / 3600), "stated")
    (instead,) = printed(suite, "cost", *prices, "--rent-instead", "h100")["costs"]
    assert instead["million_samples"]["rent_usd"] == costs[1]["million_samples"]["rent_usd"]


def test_users_filter_by_warning_and_leave_a_run_out(suite, store):
    hot = rates(10, warnings=[Caveat("throttled", "Hot.")])
    fill(store, (odd := rates(900)) + hot + about(100))
    assert [run["run_id"] for run in printed(suite, "runs", "warning=throttled")] == [hot[0].run_id]
    words = ("warning!=throttled", f"run_id!={odd[0].run_id[:8]}")
    assert printed(suite, "compare", *words)["equal"][0]["throughput"] == 100
    frame = api.compare(exclude={"warning": "throttled", "run_id": [odd[0].run_id]})
    assert frame["throughput"].tolist() == [100]
    assert printed(suite, "export", *words, "some.zip")["trials"] == 3
    assert "Did you mean 'throttled'" in suite("compare", "warning!=throtled")[2]
    assert "no run 0000x to leave out" in suite("compare", "run_id!=0000x")[2]
    assert parse_filters(["hw!=a,b"]) == {"hw!": ["a", "b", "a,b"]}


def test_a_deleted_run_counts_nowhere(suite, store):
    runs = to_target(100, 110, 900, quality=0.9)
    for run in runs:
        store.add(run, {"eval/elapsed_s": [(1, 0, 5.0)], "eval/quality": [(1, 0, 0.9)]})
    store.client.delete_run(gone := runs[2].run_id)
    report = printed(suite, "report")
    assert report["equal"][0]["time_to_accuracy_s"] == 105
    assert report["figures"][0]["run_ids"] == [run.run_id for run in runs[:2]]
    assert gone not in str(report) + suite("runs", "--json")[1] + suite("cost", "--json")[1]
    assert printed(suite, "export", "kept.zip")["trials"] == 2
    with zipfile.ZipFile("kept.zip") as bundle:
        assert not any(gone.encode() in bundle.read(name) for name in bundle.namelist())


def test_resume_runs_a_deleted_trial_again(suite, store, quick):
    words = (*quick, "protocol=smoke", "resume=true")
    (first,) = printed(suite, *words)
    store.client.delete_run(first["run_id"])
    (second,) = printed(suite, *words)
    assert [result.run_id for result in store.results()] == [second["run_id"]] != [first["run_id"]]
