import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from suite.core.errors import Refusal

HEADER = "| Model | GPUs | Time to Train | Accuracy | Throughput | Batch Size |\n|-|-|-|-|-|-|\n"


def figures(result):
    return *map(result.metrics.get, ("time_to_train_s", "quality", "throughput")), result.batch_size


def test_the_gaudi_reference_table(read, published):
    results = read(published / "gaudi/synapse-1.0-reference-table.md", "hw=gaudi")
    rows = {(r.model, r.framework, r.recipe, r.devices): r for r in results}
    assert len(rows) == len(results) == 44
    assert {(r.hw, r.source) for r in results} == {("gaudi", "published")}

    def efficiency(framework, recipe, devices):
        one, many = (rows["resnet50", framework, recipe, n] for n in (1, devices))
        return round(100 * many.metrics["throughput"] / one.metrics["throughput"] / devices)

    assert efficiency("keras", "lars", 8) == 95
    assert (efficiency("pytorch", None, 8), efficiency("pytorch", None, 16)) == (54, 31)
    assert figures(rows["resnet50", "keras", "sgd", 1]) == (69600, 0.7606, 1690, 256)
    assert figures(rows["resnet50", "keras", "lars tfdistribute", 8]) == (None, 0.7599, 10600, 2048)
    assert figures(rows["albert_large_squad", "tensorflow", None, 8]) == (None, 0.909, 358, 256)
    assert figures(rows["densenet", "tensorflow", None, 1]) == (None, 0.712, 836, 128)
    second_phase = rows["bert_large_pretrain", "tensorflow", "phase 2", 32]
    assert figures(second_phase) == (None, None, 980, 256)
    assert second_phase.observed["all_phases_time_to_train_s"] == 39 * 3600
    assert "accumulation" in second_phase.observed["footnote"]
    assert "HL-205" in second_phase.observed["system_configuration"]["HPU"]
    assert not any("time_to_accuracy_s" in result.metrics for result in results)


def test_units_in_the_header_and_ranges(read, published):
    first, *others = read(published / "gaudi/tensorflow-resnet-8-cards.md")
    assert figures(first) == (173 * 60, 0.756, 11801.3, 2048)
    assert (first.precision, first.hw, len(others)) == ("bf16", None, 5)


def test_a_share_of_one_card_is_never_taken_for_the_total(read, published):
    one, eight = (published / f"gaudi/pytorch-resnet50-{n}.md" for n in ("1-card", "8-cards"))
    (alone,) = read(eight)
    assert "throughput" not in alone.metrics
    assert alone.has_warning("throughput_scope_unknown")
    assert read(eight, one)[0].metrics["throughput"] == 601 * 8
    assert read(eight, "throughput=per_device")[0].metrics["throughput"] == 601 * 8


def test_a_total_beside_a_scaling_percentage_stays(read, write):
    table = write("t.csv", "model,GPUs,images/s,Scaling %\nnet,1,100,100\nnet,4,360,90\n")
    assert [result.metrics["throughput"] for result in read(table)] == [100, 360]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.booleans(), st.booleans(), st.integers(1, 10**5))
def test_dropping_empty_cells_changes_nothing(read, write, has_time, has_quality, has_batch, rate):
    cells = ["2h05" * has_time, "71.5" * has_quality, f"{rate} tokens/sec", "96" * has_batch]
    (result,) = read(write("t.md", f"{HEADER}| net | 4 | {' | '.join(filter(None, cells))} |\n"))
    expected = (7500 * has_time, 0.715 * has_quality, rate, 96 * has_batch)
    assert figures(result) == tuple(value or None for value in expected)


def test_cells_under_each_others_columns(read, write):
    (result,) = read(write("t.md", f"{HEADER}| net | 4 | 80 img/s | 71.5 | 3h | 96 |\n"))
    assert figures(result) == (10800, 0.715, 80, 96)


def test_a_table_from_a_european_spreadsheet(read, write):
    text = "Results;;;\nMODEL;GPU;Throughput per GPU;Top-1 (%)\nResNet-50;8x A100;1.250,5;0,9\n"
    (result,) = read(write("t.csv", text), "hw=v100", "precision=fp16", "publisher=Acme")
    assert (result.model, result.hw, result.precision) == ("resnet50", "a100", "fp16")
    assert (result.origin, figures(result)) == ("Acme: t.csv", (None, 0.009, 10004, None))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("net | 4 | soon | 70 | 80 img/s | 96", "'soon' is not a length of time"),
        ("net | 4 | 1h | 170 | 80 img/s | 96", "not an accuracy"),
        ("net | 4 | 1h | 70 | -80 img/s | 96", "not a throughput"),
        ("net | 0 | 1h | 70 | 80 img/s | 96", "not a number above 0"),
        ("net | many | 1h | 70 | 80 img/s | 96", "not a number of devices"),
        ("net | 4 | 70 | 96", "more than one way"),
        ("** | 4 | 1h | 70 | 80 img/s | 96", "names no model"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(read, write, row, cause):
    with pytest.raises(Refusal, match=rf"t\.md, line 4: .*{cause}"):
        read(write("t.md", f"{HEADER}| net | 1 | 1h | 70 | 20 img/s | 96 |\n| {row} |\n"))


def rates(results, *labels):
    return [(*(getattr(r, name) for name in labels), r.metrics["throughput"]) for r in results]


@pytest.mark.parametrize(
    ("title", "cell", "unit"),
    [
        ("Throughput (k images/s)", "9.0", "images/s"),
        ("Throughput (kimg/s)", "9", "images/s"),
        ("Throughput (images/s x1000)", "9", "images/s"),
        ("Throughput (k images/s)", "9000 images/s", "images/s"),
        ("Throughput (M tokens/s)", "0.009", "tokens/s"),
        ("Images per minute", "540000", "images/s"),
        ("Tokens/s/GPU", "1125", "tokens/s"),
        ("Throughput [mol/ms]", "9", "mol/s"),
        ("Throughput", "9k tok/s", "tokens/s"),
        ("Throughput", "0.009M", None),
        ("Throughput", "9000 \u00b1 12", None),
        ("Throughput", "9000 +/- 1.5% img/s", "images/s"),
        ("Throughput", "9000*", None),
    ],
)
def test_units_and_multipliers_count_wherever_they_stand(read, write, title, cell, unit):
    (result,) = read(write("t.csv", f"Model,GPUs,{title}\r\nResNet50,8x A100,{cell}\r\n"))
    assert result.metrics["throughput"] == pytest.approx(9000)
    assert result.observed.get("throughput_unit") == unit


def test_a_point_before_three_digits_needs_evidence(read, tmp_path):
    text = "Model\tGPUs\tThroughput\r\nResNet50\t8x A100\t9.000\r\nResNet50\t1x A100\t1.250\r\n"
    (path := tmp_path / "t.txt").write_bytes(text.encode("utf-16"))
    with pytest.raises(Refusal, match=r"line 2: .*could be 9000"):
        read(path)
    path.write_bytes(f"{text}BERT\t1x A100\t60,5\r\n".encode("utf-16"))
    assert rates(read(path)) == [(9000,), (1250,), (60.5,)]


def test_timms_results_take_their_device_from_the_files_name(read, write):
    text = (
        "model,train_samples_per_sec,train_step_time,train_batch_size,train_img_size,param_count\n"
        "resnet18,4000.50,63.5,256,224,11.69\nresnet50,1200.25,212.8,256,224,25.56\n"
    )
    assert rates(read(write("timm-train.csv", text)), "batch_size") == [
        (256, 4000.5),
        (256, 1200.25),
    ]
    first, _ = read(write("benchmark-train-amp-nhwc-pt112-cu113-rtx3090.csv", text))
    assert (first.hw, first.precision, first.recipe) == ("rtx_3090", "mixed", "nhwc img_size=224")


def test_each_precisions_columns_are_a_result(read, write):
    text = """| GPUs | Throughput - TF32 | Throughput - mixed precision | Throughput speedup |
|---|---|---|---|
| 1 | 900 img/s | 2400 img/s | 2.67 x |
| 8 | 7000 img/s | 16000 img/s | 2.29 x |
"""
    assert rates(
        read(write("t.md", text), "model=resnet50", "hw=a100"), "precision", "devices"
    ) == [*(("tf32", 1, 900), ("mixed", 1, 2400), ("tf32", 8, 7000), ("mixed", 8, 16000))]


PAGE = """# Net
## Training performance: Acme Box (8x A100 80GB)
| GPUs | Batch size / GPU: mixed precision, FP32 | Shards / GPU | Throughput - FP32 | Throughput - mixed precision | Time to train - FP32 |
|---|---|---|---|---|---|
| 4 | 24, 10 | 8 | 40 | 180 | 2.5 |

The same with other data:

| GPUs | Batch size / GPU | Throughput - FP32 |
|---|---|---|
| 4 | 10 | 30 |
<!--
| 8 | 10 | 1 | unfinished |
-->
## Fine-tuning inference
| GPUs | Throughput |
|---|---|
| 1 | 5000 |
"""


def test_a_page_gives_the_machine_and_keeps_its_tables_apart(read, write, capsys):
    results = read(write("README.md", PAGE), "model=net")
    assert rates(results, "precision", "devices", "batch_size", "recipe") == [
        *(("fp32", 4, 40, None, 40), ("mixed", 4, 96, None, 180), ("fp32", 4, 40, "line 9", 30))
    ]
    assert {(r.hw, r.system) for r in results} == {("a100", "Acme Box (8x A100 80GB)")}
    assert "time_to_train_s" not in results[0].metrics  # hours or minutes
    assert "line 16: passed over" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "Nodes,GPUs / node,Throughput\n1,8,10\n4,8,39\n",
        "Nodes,GPUs,Throughput\n1,8,10\n4,8,39\n",
        "Nodes,GPUs,Throughput\n1,8,10\n4,32,39\n",
        "Nodes x GPUs,Throughput\n1 x 8,10\n4 x 8,39\n",
        "DGX System,GPUs,Throughput\n1 x DGX A100,8,10\n4 x DGX A100,8,39\n",
    ],
)
def test_devices_are_counted_over_all_nodes(read, write, text):
    assert rates(read(write("t.csv", text), "model=net"), "nodes", "devices") == [
        (1, 8, 10),
        (4, 32, 39),
    ]


def test_a_batch_may_be_a_product(read, write):
    text = "| Model | Batch Size | Samples/s |\n|---|---|---|\n| ResNet50 | 8x128 | 1500 |\n"
    assert rates(read(write("t.md", text)), "batch_size") == [(1024, 1500)]


def test_merged_cells_footnotes_and_totals(read, write):
    text = (
        "Model,GPUs,Throughput\nResNet50,1x A100,1250\n,8x A100,9000\nBERT,1x A100,60\n,8x A100,450\n"
        ",,\nTotal (all),,10760\nAll rates are means, of three runs, in the steady state, rounded\n"
    )
    assert rates(read(write("t.csv", text)), "model", "devices") == [
        *(("resnet50", 1, 1250), ("resnet50", 8, 9000), ("bert", 1, 60), ("bert", 8, 450))
    ]


@pytest.mark.parametrize("heading", ["## Inference speed", ""])
def test_inference_is_passed_over(read, write, capsys, heading):
    table = (
        "| Model | Throughput (samples/sec) | Latency (ms) |\n|---|---|---|\n| net | 4000 | 4 |\n"
    )
    assert read(write("t.md", f"{heading}\n\n{table}")) == []
    assert "inference and not training" in capsys.readouterr().err
