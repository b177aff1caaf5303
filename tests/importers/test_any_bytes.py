"""Whatever is in a file, it gives sound results or a refusal; and it is only ever data."""

import json
import math
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.importers.overrides import KEYS, complete, parse_overrides
from suite.importers.recognise import read_sources
from suite.store.portable import PortableRun
from tests.support.damage import damaged


def log(*entries):
    lines = ({"time_ms": 1.7e12 + s * 1000, "key": key, "value": v} for s, key, v in entries)
    return "".join(f":::MLLOG {json.dumps(line)}\n" for line in lines)


SET = "mlperf/acme/results/box/resnet"
SYSTEM = {"number_of_nodes": "2", "accelerators_per_node": 8, "accelerator_model_name": "H100"}
ENTRY = {"author": "A", "hardware": "2 * 8 * V100", "model": "ResNet-9", "framework": "PyTorch"}
FILES = {
    "csv/t.csv": "Model,GPUs,Nodes,Time to Train,Accuracy,Throughput,Batch Size,Scaling %\n"
    "ResNet50,1x A100,1,1h50,76.1,1000 images/sec,256,100\nResNet50,8x A100,1,20m,0.76,950.5,256,95\n",
    "md/t.md": "| Model | Cards, batch size, precision | TTT | Throughput per card |\n|---|---|---|---|\n"
    "| BERT* | 8-cards, BS=64, bf16 | 1:02:03 | Phase 1 166 sentences/sec Phase 2 30 sentences/sec |\n"
    "* A note\n\nSystem Configuration\nHPU: Gaudi2\n",
    "lambda/throughput-fp16.csv": "name_gpu,num_gpu,watt,price,ssd,ncf\n2x RTX 3090,2,700,5000,471.0,-1\n",
    "lambda/bs-fp16.csv": "name_gpu,num_gpu,watt,price,ssd,ncf\n2x RTX 3090,2,700,5000,64,32\n",
    "dawn/e.json": json.dumps({**ENTRY, "costPerHour": 3.06, "misc": {"batchSize": 512}}),
    "dawn/e.tsv": "epoch\thours\ttop1Accuracy\n1\t0.01\t80.5\n2\t0.02\t94.1\n",
    "mlperf/acme/systems/box.json": json.dumps({**SYSTEM, "framework": "PyTorch"}),
    f"{SET}/scaling.json": '{"scaling_factor": 1.01}',
    f"{SET}/result_0.txt": log(
        *((0, "submission_benchmark", "resnet"), (0, "global_batch_size", 256)),
        *((0, "run_start", None), (9, "eval_accuracy", 0.76), (10, "run_stop", None)),
    ),
    f"{SET}/power/result_0/node_0.txt": log(
        *((0, "power_measurement_start", None), (0, "conversion_eff", 0.9)),
        *((5, "power_reading", 100), (10, "power_reading", 300)),
        (10, "power_measurement_stop", None),
    ),
    f"{SET}/power/result_0/sw_0.txt": log((0, "interconnect_power_est", 50)),
}
sharing_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def files(write):
    for name, text in FILES.items():
        write(name, text)


def assert_sound_or_refused(path):
    try:
        findings = read_sources([path]).findings
        complete(findings, {}, list)
    except Refusal:
        return
    for finding in findings:
        result = finding.result
        result.run_id = finding.identity
        assert all(0 <= value < math.inf for value in result.metrics.values())
        assert all(value for name, value in result.metrics.items() if name != "quality")
        assert result.metrics.get("quality", 0) <= 1
        run = PortableRun(result.run_id, result.name, "e", "FINISHED", 1, 1, result)
        stored = json.dumps(run.to_json(), ensure_ascii=False, allow_nan=False).encode()
        assert PortableRun.from_json(json.loads(stored)).result == result


@pytest.mark.parametrize("name", FILES)
@sharing_a_folder
@given(data=st.data())
def test_a_damaged_file_gives_sound_results_or_a_refusal(files, read, name, data):
    folder, path = Path(name.partition("/")[0]), Path(name)
    path.write_bytes(data.draw(damaged(FILES[name])))
    assert_sound_or_refused(folder)
    assert_sound_or_refused(path)


def test_the_files_that_get_damaged_are_sound(files, read):
    counts = {name: len(read(Path(name))) for name in ("csv", "md", "lambda", "dawn", "mlperf")}
    assert counts == {"csv": 2, "md": 2, "lambda": 1, "dawn": 1, "mlperf": 1}
    assert read(Path("mlperf"))[0].metrics["avg_power_w"] == pytest.approx(0.9 * 200 + 50)


@sharing_a_folder
@given(
    rates=st.lists(st.integers(1, 10**9), min_size=1, max_size=4),
    marks=st.sampled_from([".", ",", ".,", ",.", ", ", ".'"]),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    form=st.sampled_from([",.2f", ",.3f", ".3E", ".10E"]),
    title=st.sampled_from([[], ["Results, spring 2025"], ["Results", ""]]),
)
def test_a_number_is_read_as_meant_or_refused(
    read, rates, marks, separator, encoding, ending, form, title
):
    written = [format(rate / 100, form) for rate in rates]
    local = str.maketrans({".": marks[0], ",": marks[1:]})
    rows = [("B\u00fcro", f'"{text.translate(local)}"', f'"0{marks[0]}5"') for text in written]
    lines = [*title, *map(separator.join, [("Model", "Throughput", "Accuracy"), *rows])]
    Path("t.csv").write_bytes(ending.join(lines).encode(encoding))
    found = [(result.name, result.metrics["throughput"]) for result in read(Path("t.csv"))]
    assert found == [("B\u00fcro (published)", float(text.replace(",", ""))) for text in written]


@given(st.sampled_from(KEYS), st.text() | st.from_regex(r"\A\d{1,12}\Z"))
def test_any_override_is_a_label_or_refused(key, text):
    try:
        value = parse_overrides([f"{key}={text}"])[key]
    except Refusal:
        return
    assert value > 0 if isinstance(value, int) else value.isprintable()


def test_a_log_that_was_cut_off_is_named(files):
    Path(SET, "result_1.txt").write_text(FILES[f"{SET}/result_0.txt"][:-40])
    (finding,) = read_sources([Path("mlperf")]).findings
    assert any("result_1.txt lacks run_start or run_stop" in note for note in finding.notes)


@pytest.mark.parametrize("batch", [512, 512.0, "512"])
def test_a_description_may_give_numbers_as_text(files, read, batch):
    entry = {**ENTRY, "costPerHour": "3.06", "misc": {"batchSize": batch}}
    Path("dawn/e.json").write_text(json.dumps(entry))
    observed = read(Path("dawn"))[0].observed
    assert (observed["published_batch_size"], observed["published_usd_per_hour"]) == (512, 3.06)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,throughput\n" + "net,1\n" * 20_001, "over 20,000 lines"),
        ("model,throughput\n" + "1," * 2**20, "line 2: over 20,000 cells"),
        ("model,throughput\n" + "n" * 501 + ",1\n", "over 500 characters"),
        ("name_gpu,ssd\n" + "8x" * 1001 + ",1\n", "over 2,000 characters"),
        ("\r" * 2**20, "over 20,000 lines"),
    ],
    ids=lambda value: repr(value[-12:]),
)
def test_a_file_past_a_limit_is_refused(read, write, text, cause):
    with pytest.raises(Refusal, match=cause):
        read(write("t.csv", text))


def test_long_cells_that_are_not_read_and_other_files_do_no_harm(read, write):
    write("f/wide.csv", "1," * 2**16)
    write("f/t.md", f"| Model | Throughput | Note |\n| net | 5 | {'*' * 2**20}. |\n")
    write("f/t.csv", "".join(f"{row}{',' * 16_382}\n" for row in ("model,throughput", "net,7")))
    assert [result.metrics["throughput"] for result in read(Path("f"))] == [7, 5]


def test_a_name_in_another_encoding_is_stored_and_travels(suite, store):
    Path(name := os.fsdecode(b"B\xfcro.csv")).write_text("model,throughput\nnet,5\n")
    assert suite("import", name, "--json")[0] == suite("export", "x.zip")[0] == 0
    assert store.results()[0].origin == "Published table: B?ro.csv"


@pytest.mark.parametrize("path", ["x" * 300, "~no_such_user/t.csv"])
def test_an_impossible_path_is_refused(suite, path):
    assert suite("import", path)[0] == suite("cost", "--prices", path)[0] == 2
    assert suite("runs", "--store", path)[0] == 2


def test_what_a_file_names_stays_text(files, read, monkeypatch, tmp_path):
    monkeypatch.setenv("PRIVATE", "the secret")
    (private := tmp_path / "private.txt").write_text("the secret")
    words = {"author": "${oc.env:PRIVATE}", "hardware": str(private), "codeURL": private.as_uri()}
    code = {"_target_": "os.mkdir", "path": "made"}
    Path("dawn/e.json").write_text(json.dumps({**ENTRY, **words, **code, "misc": code}))
    Path("csv/t.csv").write_text("model,system,throughput\nnet,${oc.env:PRIVATE},5\n")
    entry, row = read(Path("dawn"), Path("csv"))
    assert (entry.observed["author"], row.system) == (words["author"],) * 2
    assert entry.system == str(private)
    assert "the secret" not in repr(entry)
    assert not Path("made").exists()
