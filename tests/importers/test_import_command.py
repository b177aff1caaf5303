import json

import pytest

from suite.core.result import Result
from suite.store.importing import import_runs
from suite.store.portable import PortableRun

TABLE = "model,GPUs,throughput\n<b>net</b>,1,100\nResNet-50,2,190\nResNet-50,2,190\n"


def counts(outcome):
    status, out, err = outcome
    assert status == 0, err
    return [json.loads(out)[key] for key in ("added", "updated", "already_there")]


def test_importing_twice_adds_nothing_even_from_a_resaved_copy(suite, store, write):
    assert counts(suite("import", write("t.csv", TABLE), "hw=gaudi", "--json")) == [3, 0, 0]
    before = store.results()
    copy = write("copy.tsv", TABLE.replace(",", "\t").replace("190", "190.0"))
    assert counts(suite("import", "t.csv", copy, "hw=gaudi", "--json")) == [0, 0, 6]
    assert counts(suite("import", "t.csv", "--json")) == [0, 0, 3]
    assert store.results() == before
    assert [result.devices for result in before] == [1, 2, 2]
    assert {(r.source, r.origin, r.hw) for r in before} == {
        ("published", "Published table: t.csv", "gaudi")
    }


def test_a_forgotten_fact_is_added_to_the_results_that_are_there(suite, store, write):
    assert "hw is unknown" in suite("import", write("t.csv", TABLE))[1]
    assert counts(suite("import", "t.csv", "hw=gaudi", "--json")) == [0, 3, 0]
    assert counts(suite("import", "t.csv", "precision=bf16", "--json")) == [0, 3, 0]
    assert [(r.hw, r.precision) for r in store.results()] == [("gaudi", "bf16")] * 3


def test_an_earlier_import_settles_a_per_card_figure(suite, store, write):
    suite("import", write("one.csv", "model,cards,throughput\nnet,1,100\n"))
    suite("import", write("four.csv", "model,cards,throughput,scaling\nnet,4,90,90%\n"))
    assert [result.metrics["throughput"] for result in store.results()] == [100, 360]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["bad.csv"], "bad.csv, line 5: in throughput"),
        (["long.csv"], "over 20,000 lines"),
        (["notes.txt"], "no format that is known"),
        (["empty"], "holds nothing to import"),
        (["absent.csv"], "no file or folder absent.csv"),
        (["hww=gaudi"], "Did you mean 'hw'"),
        (["devices=many"], "whole number"),
    ],
)
def test_a_refused_import_writes_nothing(suite, write, tmp_path, words, cause):
    write("bad.csv", f"{TABLE}net,1,fast\n"), write("notes.txt", "x"), write("empty/a.md", "x")
    write("long.csv", TABLE + "net,1,1\n" * 20_000)
    status, _, err = suite("import", write("t.csv", TABLE), *words)
    assert (status, cause in err) == (2, True), err
    assert not (tmp_path / "mlruns").exists()


def test_a_folder_of_every_format_passes_over_other_files(read, published):
    publishers = [result.origin.split()[0].strip(":") for result in read(published)]
    found = {name: publishers.count(name) for name in set(publishers)}
    assert found == {"MLPerf": 8, "DAWNBench": 8, "Lambda": 1630, "Published": 53}


def test_the_columns_that_were_not_used_are_named(suite, store, write):
    out = suite("import", write("t.csv", "model,throughput,Remark\nnet,5,new\n"))[1]
    assert "columns used: 'model', 'throughput'; not used: 'Remark'" in out


@pytest.mark.parametrize(
    ("text", "identity", "earlier", "now"),
    [
        (
            "Model,GPUs,Throughput (k images/s)\nResNet50,8x A100,9.0\n",
            "8397c4bb44ca5d77e538257d6fa11125",
            {"throughput": 9.0},
            {"throughput": 9000.0},
        ),
        (
            "Model,GPUs,Throughput,Accuracy (perplexity)\nResNet50,8x A100,9.0,23\n",
            "307f2e82be2244c2712b54b1ad9c78a6",
            {"throughput": 9.0, "quality": 0.23},
            {"throughput": 9.0},
        ),
    ],
)
def test_what_the_first_release_misread_is_corrected_and_not_doubled(
    suite, store, write, text, identity, earlier, now
):
    """`identity` and `earlier` are what that release made of the file."""
    labels = {"source": "published", "origin": "Published table: t.csv", "hw": "a100", "devices": 8}
    observed = {"publisher": "Published table"}
    old = Result("resnet50", "ok", name="net", **labels, metrics=earlier, observed=observed)
    import_runs(store, [PortableRun(identity, "net", "published", "FINISHED", 1, 1, old)])
    assert counts(suite("import", write("t.csv", text), "--json")) == [0, 1, 0]
    assert counts(suite("import", "t.csv", "--json")) == [0, 0, 1]
    assert [result.metrics for result in store.results()] == [now]
