import json

import pytest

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
