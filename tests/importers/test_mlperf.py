import json

import pytest
from mlperf_logging.benchmark_meta import get_result_file_counts

from suite.core.errors import Refusal
from suite.importers.mlperf import RUNS_NEEDED

SET = "training_results_v9.9/acme/results/box_n2/resnet"


def line(seconds, key, value=None, **metadata):
    fields = {"time_ms": 1.7e12 + seconds * 1000, "key": key, "value": value, "metadata": metadata}
    return f" 0: :::MLLOG {json.dumps(fields)}\n"


@pytest.fixture
def result_set(write):
    def make(*times, benchmark="resnet"):
        for number, seconds in enumerate(times):
            log = "noise\n" + line(0, "submission_benchmark", benchmark) + line(0, "run_start")
            if seconds:
                log += line(
                    abs(seconds), "run_stop", status="success" if seconds > 0 else "aborted"
                )
            path = write(f"{SET}/result_{number}.txt", log)
        return path.parent

    return make


@pytest.mark.parametrize(
    ("system", "hw", "devices", "minutes", "joules"),
    [
        ("1xSMC-H100-SXM-80GB", "h100", 8, 13.4251, 5671887),
        ("8xSMC-H100-SXM-80GB", "h100", 64, 2.5544, None),
        ("tinybox_green", "rtx_4090", 6, 122.0755, None),
        ("tinybox_red", "rx_7900_xtx", 6, 167.1473, None),
        ("HLS-Gaudi2-PT", "gaudi2", 8, 78.1087, None),
        ("HLS-Gaudi2-N128-PT", "gaudi2", 1024, 66.9058, None),
        ("eos_ngc24.04_nemo", "h100", 8, 28.1628, None),
        ("cloud-tpu-trillium-512-maxtext", "tpu_v6e", 512, 102.0795, None),
    ],
)
def test_real_sets_score_as_mlcommons_does(read, published, system, hw, devices, minutes, joules):
    (result,) = read(*published.glob(f"mlperf/*/*/results/{system}"))
    assert (result.source, result.system, result.devices) == ("published", system, devices)
    assert result.hw == hw
    assert result.metrics["time_to_accuracy_s"] / 60 == pytest.approx(minutes, abs=5e-5)
    assert result.metrics.get("energy_kwh") == (joules and pytest.approx(joules / 3.6e6))
    assert result.energy_label == ("measured" if joules else "unknown")
    assert result.has_warning("energy_unknown") == system.startswith("8x")
    assert result.metrics.get("quality", 0.76) == pytest.approx(0.76, abs=0.002)  # never a loss


@pytest.mark.parametrize(
    ("times", "score"),
    [
        ((100, 110, 120, 130, 500), 120),
        ((100, 110, 120, 130, None), 120),
        ((100, 110, 120, 130, -5), 120),
        ((100, 110, 120, -5, None), None),
    ],
)
def test_a_run_that_did_not_converge_is_the_slowest(read, result_set, times, score):
    (result,) = read(result_set(*times))
    assert result.metrics.get("time_to_accuracy_s") == score
    assert result.status == ("ok" if score else "target_missed")
    assert not result.warnings


def test_unet3d_drops_four_at_each_end(read, result_set):
    (result,) = read(result_set(*[1] * 4, *[50] * 32, *[None] * 4, benchmark="unet3d"))
    assert result.metrics["time_to_accuracy_s"] == 50


def test_files_of_one_set_are_one_result_and_too_few_say_so(read, result_set):
    (result,) = read(*result_set(100, 110).iterdir())
    assert result.has_warning("incomplete_set")
    assert (result.hw, result.devices) == (None, None)


def test_energy_covers_nodes_and_switches_of_the_runs_kept(read, result_set, write):
    folder = result_set(50, 100, 100, 100, 900)
    node = line(0, "power_measurement_start") + line(0, "conversion_eff", 0.5)
    node += line(10, "power_reading", 100) + line(40, "power_reading", 500)
    node += line(40, "power_measurement_stop") + line(50, "power_reading", 9999)
    for number in (1, 2, 3):
        write(f"{SET}/power/result_{number}/node_0.txt", node)
        write(f"{SET}/power/result_{number}/sw_0.txt", line(0, "interconnect_power_est", 30))
    write(f"{SET}/scaling.json", '{"scaling_factor": 1.1}')
    system = {"number_of_nodes": "2", "accelerators_per_node": 4, "accelerator_model_name": "A100"}
    write("training_results_v9.9/acme/systems/box_n2.json", json.dumps(system))
    (result,) = read(folder)
    assert result.metrics["time_to_accuracy_s"] == pytest.approx(110)
    assert result.metrics["energy_kwh"] * 3.6e6 == pytest.approx(1.1 * 100 * (0.5 * 400 + 30))
    assert result.energy_label == "partly estimated"
    assert (result.model, result.hw, result.devices, result.nodes) == ("resnet50", "a100", 8, 2)
    assert result.origin == "MLPerf Training v9.9: acme/results/box_n2/resnet"


def test_the_form_of_round_0_6(read, write):
    log = (
        """:::MLL 10.5 run_start: {"value": null}\n:::MLL 70.5 run_stop: {"metadata": {'a': 1}}\n"""
    )
    nodes = {"num_nodes": 3, "accelerator": "Tesla V100-SXM2-16GB", "num_accelerators": 8}
    write("acme/systems/box.json", f'entry: {{"value": "{nodes}"}}')
    (result,) = read(write("acme/results/box/gnmt/result_0.txt", log))
    assert (result.metrics["time_to_accuracy_s"], result.hw, result.devices) == (60, "v100", 24)


def test_a_damaged_stop_is_reported_with_its_line(read, result_set):
    log = result_set(1, 2, 3) / "result_1.txt"
    log.write_text(log.read_text()[:-20])
    with pytest.raises(Refusal, match=r"result_1\.txt, line 4: the run_stop entry is damaged"):
        read(log.parent)


@pytest.fixture
def submission(write):
    """Writes three equal runs of 100 s, with a power log for each of `meters`."""

    def make(folder, benchmark="gpt3", device="NVIDIA H100-SXM5-80GB", framework="JAX", **meters):
        submitter, _, system = folder.rpartition("/")
        facts = {"number_of_nodes": 1, "accelerators_per_node": 8, "framework": framework}
        write(
            f"{submitter}/systems/{system}.json",
            json.dumps({**facts, "accelerator_model_name": device}),
        )
        for run in range(3):
            results = f"{submitter}/results/{system}/{benchmark}"
            path = write(
                f"{results}/result_{run}.txt", line(0, "run_start") + line(100, "run_stop")
            )
            for kind, watts in meters.items():
                log = line(0, "power_measurement_start") + line(100, "power_reading", watts)
                write(f"{results}/power/result_{run}/{kind}_0.txt", log)
        return path.parent

    return make


def test_the_numbers_of_runs_are_mlcommons(read, submission):
    assert get_result_file_counts("training") == RUNS_NEEDED
    for benchmark, is_short in (("flux1", True), ("llama31_8b", True), ("llama31_405b", False)):
        (result,) = read(submission("acme/box", benchmark))
        assert result.has_warning("incomplete_set") == is_short


def test_a_metered_switch_counts(read, submission):
    (result,) = read(submission("acme/box", node=3600, sw=360))
    assert (result.metrics["energy_kwh"], result.energy_label) == (pytest.approx(0.11), "measured")


@pytest.mark.parametrize(
    ("round_", "folder", "model"),
    [("v1.0", "ssd", "ssd"), ("v4.1", "ssd", "retinanet"), ("v5.0", "retinanet", "retinanet")],
)
def test_the_round_is_the_repositorys_and_tells_the_benchmark(
    read, submission, round_, folder, model
):
    (result,) = read(submission(f"training_results_{round_}/acme/box_v0.7", folder))
    assert (result.model, result.recipe) == (model, f"mlperf {round_}")


def test_a_tpu_has_its_generation(read, submission):
    assert read(submission("acme/tpu7x-4x4x4", device="TPU7x (Ironwood)"))[0].hw == "tpu_v7"


def test_the_copy_with_power_logs_wins(suite, store, submission):
    copies = submission("acme/box"), submission("acme-ac-power/box", node=3600)
    assert suite("import", *copies)[0] == 0
    (result,) = store.results()
    assert result.metrics["energy_kwh"] == pytest.approx(0.1)


def test_two_systems_with_the_same_logs_are_both_kept_once(suite, store, submission):
    submission("acme/box_a", framework="PyTorch/DGL"), submission("acme/box_b", framework="DGL")
    assert suite("import", "acme")[0] == 0
    first = store.results()
    assert [(r.system, r.framework) for r in first] == [("box_a", None), ("box_b", "dgl")]
    assert "2 already there" in suite("import", "acme")[1]
    assert store.results() == first
    assert suite("export", "both.zip")[0] == 0
    assert "2 already there" in suite("import", "both.zip")[1]
