import json
import shutil

import pytest

from suite.analysis.cells import cells_of
from suite.core.errors import Refusal
from suite.hardware.catalog import hw_label
from suite.importers.names import device_in


def test_lambda_with_its_batch_sizes(read, published):
    results = read(published / "lambda/pytorch-train-throughput-fp16.csv")
    assert len(results) == 53 * 10 - 40
    by_system = {result.system: result for result in results if result.model == "resnet50"}
    one, two = by_system["LambdaCloud V100 16GB"], by_system["LambdaCloud 2x V100 16GB"]
    assert (one.hw, one.precision, one.metrics) == ("v100", "fp16", {"throughput": 833})
    assert (two.devices, two.batch_size, two.observed["rated_watts"]) == (2, 512, 600)
    assert two.energy_label == "unknown"


def test_lambda_counts_the_gpus_used_not_those_of_the_instance(read, published):
    results = read(published / "lambda/pytorch-train-throughput-v2-fp16.csv")
    sizes = {result.system: (result.hw, result.devices) for result in results}
    assert len(sizes) == 93
    assert sizes["LambdaOD_8x_Texas_2xH100_80GB_SXM5_192-222-52-89_v2"] == ("h100", 2)
    assert sizes["LambdaOD_1x_1xGH200_96GB_192-222-57-0_v2"] == ("gh200", 1)


@pytest.mark.parametrize("name", ["pytorch-train-bs-fp16.csv", "download.csv"])
def test_lambdas_batch_sizes_are_never_read_as_throughputs(read, published, tmp_path, name):
    shutil.copy(published / "lambda/pytorch-train-bs-fp16.csv", tmp_path / name)
    with pytest.raises(Refusal, match="batch sizes"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("label", "driver_name"),
    [
        ("2x RTX 3090", "NVIDIA GeForce RTX 3090"),
        ("4x2080TiNVlink_trt", "NVIDIA GeForce RTX 2080 Ti"),
        ("RTX A6000", "NVIDIA RTX A6000"),
        ("Cloud A10", "NVIDIA A10"),
        ("Cloud_8xV10016G", "Tesla V100-SXM2-16GB"),
        ("1 K80 / 30 GB", "Tesla K80"),
    ],
)
def test_a_published_device_gets_the_label_of_our_own_runs(label, driver_name):
    assert device_in(label) == hw_label(driver_name)


@pytest.mark.parametrize(
    ("entry", "hw", "devices", "hours", "quality", "usd"),
    [
        ("apple_resnet9_8v100_pytorch", "v100", 8, 0.002619, 0.9420, None),
        ("davidcpage_resnet9_1v100-ec2_pytorch", "v100", 1, 0.020567, 0.9408, 0.0629),
        ("dawn_resnet164_b_16vCPUs-gc_pytorch", "cpu", 1, 97.177424, 0.9440, 51.7956),
        ("dawn_resnet164_b_1k80-gc_pytorch", "k80", 1, 9.057994, 0.9418, 8.7591),
        ("dawn_resnet164_nb_1k80-gc_pytorch", "k80", 1, 9.630983, 0.9400, 9.3132),
        ("Intel_Resnet50_ec2_Xeon_8124M_intelcaffe", "cpu", 64, 6.163689, 0.9305, None),
        ("fastai_pytorch", "v100", 8, 2.957533, 0.9300, 72.4004),
        ("google_resnet50_tpu_tensorflow18", "tpu", None, 8.875652, 0.9301, 58.5349),
    ],
)
def test_real_dawnbench_entries(read, published, entry, hw, devices, hours, quality, usd):
    (result,) = read(*published.glob(f"dawnbench/*/train/{entry}.*"))
    assert (result.hw, result.devices) == (hw, devices)
    assert result.metrics == {
        "train_time_to_accuracy_s": pytest.approx(hours * 3600, abs=0.002),
        "quality": pytest.approx(quality, abs=5e-5),
    }
    assert result.observed.get("published_cost_usd") == (usd and pytest.approx(usd, abs=5e-5))


def test_a_dawnbench_entry_that_misses_or_is_damaged(read, write):
    hardware = "3 nodes (8*V100 for each node)"
    entry = {"author": "A", "model": "Net", "framework": "PyTorch", "hardware": hardware}
    description = write("entry.json", json.dumps(entry))
    with pytest.raises(Refusal, match=r"entry\.tsv is missing"):
        read(description)
    (result,) = read(write("entry.tsv", "hours\tepoch\ttop1Accuracy\n1\t1\t93.9\n2\t2\t93.5\n"))
    assert (result.status, result.devices) == ("target_missed", 24)
    assert result.metrics == {"quality": pytest.approx(0.939)}
    write("entry.tsv", "hours\tepoch\ttop1Accuracy\n1\t1\t93.9\nlater\t2\t95\n")
    with pytest.raises(Refusal, match=r"entry\.tsv, line 3: in hours"):
        read(description)


def test_a_lambda_file_with_remarks_and_failed_cells(read, write):
    text = "name_gpu,num_gpu,ssd,resnet50,Remarks\n2x T4,2,-1,301,checked\n"
    (result,) = read(write("throughput-fp32.csv", text))
    assert (result.model, result.hw, result.metrics) == ("resnet50", "t4", {"throughput": 301})


def test_each_of_lambdas_columns_has_its_own_unit_or_an_unknown_one(read, write):
    text = "name_gpu,resnet50,gnmt,ncf,waveglow,newnet\nT4,301,9001,70001,5001,11\n"
    cells = [cells_of([result])[0] for result in read(write("throughput-fp32.csv", text))]
    assert [cell.throughput_unit for cell in cells] == [
        *("samples/s", "tokens/s", "samples/s", "audio samples/s", "unknown units/s")
    ]
