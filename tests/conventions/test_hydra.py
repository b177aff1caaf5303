import json
from pathlib import Path

import pytest

from suite.config.request import read_request
from suite.core.errors import Refusal
from suite.launch.environment import worker_environment
from tests.support.specs import requested_spec

SMOKE = ("model=toy_mlp", "dataset=synthetic", "protocol=smoke")


def experiment(text):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text(f"# @package _global_\n{text}")
    return Path("conf").absolute()


def test_the_sweepers_params_in_an_experiment_file_are_a_grid():
    folder = experiment("hydra:\n  sweeper:\n    params:\n      batch_size: 16,32,64\n")
    request = read_request(["+experiment=mine"], config_dir=folder)
    assert ([t.spec.batch_size for t in request.trials], request.is_sweep) == ([16, 32, 64], True)
    typed = read_request(["+experiment=mine", "batch_size=8"], config_dir=folder)
    assert [trial.spec.batch_size for trial in typed.trials] == [8]


def test_the_output_folders_get_each_trials_files(suite, quick):
    assert suite(*quick, *SMOKE, "hydra.run.dir=one")[0] == 0
    assert "model=toy_mlp" in Path("one/.hydra/overrides.yaml").read_text()
    assert suite("-m", *quick, *SMOKE, "seed=3,4", "hydra.sweep.dir=many")[0] == 0
    results = [json.loads(Path(f"many/{n}/result.json").read_text()) for n in (0, 1)]
    assert [(result["seed"], len(result["run_id"])) for result in results] == [(3, 32), (4, 32)]


def test_env_set_reaches_the_worker_labels_the_result_and_keeps_secrets_out(suite, quick, tmp_path):
    words = ("+hydra.job.env_set.NCCL_ALGO=Ring", "hydra.job.env_set.HF_TOKEN=hunter2hunter2")
    environment = worker_environment(requested_spec(*words), tmp_path)
    assert (environment["NCCL_ALGO"], environment["HF_TOKEN"]) == ("Ring", "hunter2hunter2")
    results = json.loads(suite(*quick, *SMOKE, *words, "repeats=2", "--json")[1])
    assert results[0]["variables"] == "NCCL_ALGO=Ring"
    files = (path for path in (tmp_path / "mlruns").rglob("*") if path.is_file())
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_hydras_launchers_lead_to_ours():
    words = ["hydra/launcher=submitit_slurm", "hydra.launcher.partition=gpu"]
    launcher = read_request(words, multirun=True).launcher
    assert (launcher.name, launcher.partition) == ("slurm", "gpu")
    folder = experiment("defaults:\n  - override /hydra/launcher: ray\n")
    assert read_request(["+experiment=mine"], config_dir=folder).launcher.name == "ray"


@pytest.mark.parametrize(
    ("words", "way_out"),
    [
        (["hydra.job.chdir=true"], "hydra.run.dir gets a copy"),
        (["hydra.job.env_set.OMP_NUM_THREADS=1"], "Use threads=N"),
        (["hydra/launcher=joblib"], "submitit_slurm and ray"),
        (["hydra/launcher=submitit_slurm", "hydra.launcher.gpus_per_node=2"], "devices="),
        (["optimized_metric=throughput"], "hydra/sweeper=optuna"),
        (["protocol.min_time_s=60"], "Add protocol=throughput"),
    ],
)
def test_what_cannot_take_effect_is_refused_with_the_way_that_works(words, way_out):
    with pytest.raises(Refusal, match=way_out):
        read_request(words)


def test_synthetic_data_takes_the_keys_of_the_protocol_that_it_runs():
    protocol = requested_spec("dataset=synthetic", "protocol.min_time_s=60").protocol
    assert (protocol.name, protocol.min_time_s, protocol.max_time_s) == ("throughput", 60, 120)


def test_a_sweeps_config_is_shown_without_asking_for_m(suite):
    status, out, errors = suite("-m", "batch_size=16,32", "--cfg", "job")
    assert (status, "batch_size: 16" in out, "first cell" in errors) == (0, True, True)


def test_optuna_searches_for_the_best_throughput(suite, quick, store):
    search = ("hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweeper.n_jobs=2")
    timed = ("model=toy_mlp", "dataset=synthetic", "max_time=0.2", "protocol.window_s=0.05")
    space = ("batch_size=range(8,512,8)", "hydra.sweeper.sampler.seed=0")
    status, out, errors = suite("-m", *quick, *timed, *search, *space)
    assert status == 0, errors
    results = store.results()
    assert (len(results), len({result.sweep_id for result in results})) == (3, 1)
    best = max(results, key=lambda result: result.metrics["throughput"])
    assert f"The best of 3 points by samples/s is batch_size={best.batch_size} " in out
