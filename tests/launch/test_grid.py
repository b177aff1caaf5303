"""A sweep's configs reuse parts that Hydra composed, and must equal its whole compositions."""

import pytest

from suite.config import hydra_
from suite.config.axes import axes_of
from suite.config.compose import Grid
from suite.config.request import read_request
from suite.core.errors import Refusal

OWN_FILES = {
    "sweep/slow.yaml": "# @package _global_\nprotocol: {window_s: 1.0}\ngrid: {seed: '1,2'}\n",
    "sweep/named.yaml": "# @package _global_\nsystem: ${hw.id}-${seed}\ngrid: {seed: '1,2'}\n",
    "hw/mine.yaml": "id: mine\ndescription: ${hw.id} again\npatterns: [Mine]\n",
    "protocol/long.yaml": "defaults: [throughput, _self_]\nmin_time_s: 1e2\n",
}


@pytest.mark.parametrize(
    "line",
    [
        "model=resnet50 dataset=cifar10 dataset.path='a,b' hw=a100 precision=fp16,bf16",
        "framework=keras recipe.lr=1e-3 protocol=throughput protocol.min_time_s=5 energy.country=DEU",
        "sweep=frameworks model=toy_mlp framework=keras protocol=smoke device_ids=[0] target=null",
        "launcher=slurm launcher.options.account=lab launcher.setup=[a,b] system=${model.id}",
        "+protocol.max_time_s=3 +energy.country=DEU ++seed=4",
        "~energy.sample_s energy={idle_s:0}",
        "sweep=slow protocol=smoke seed=1",
        "sweep=named hw=cpu",
        "hw=mine protocol=long",
    ],
)
def test_every_cell_is_what_hydra_composes(line, tmp_path, monkeypatch):
    monkeypatch.setenv("SUITE_KERAS_PYTHON", "/opt/python")
    for name, text in OWN_FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    words = [*line.split(), "threads=1,2"]  # a lone cell is always composed whole
    for cell in Grid(axes_of(words, multirun=True, config_dir=tmp_path), tmp_path):
        assert cell.config == hydra_.compose_config(cell.overrides, tmp_path)


def test_a_thousand_cells_need_one_composition_for_each_model(monkeypatch):
    calls, hydra_compose = [], hydra_.compose
    monkeypatch.setattr(hydra_, "compose", lambda *a: calls.append(a) or hydra_compose(*a))
    words = "model=resnet18,resnet50 hw=v100,a100 precision=fp32,fp16 batch_size=range(1,126)"
    trials = read_request([*words.split(), "repeats=1000"], multirun=True).trials
    assert (len(trials), [name for name, *_ in calls].count("config")) == (1_000_000, 2)
    assert len(calls) == 6  # and one for each file of hw and precision
    spec = trials[1999].spec
    assert (spec.model.name, spec.hw, spec.batch_size, spec.seed) == ("resnet50", "a100", 125, 1)


def test_a_fault_in_the_last_cell_refuses_the_sweep():
    with pytest.raises(Refusal, match="batch_size=0"):
        read_request(["batch_size=8,16,0"], multirun=True)


def test_training_a_named_sweep_to_its_targets_leaves_synthetic_data(tmp_path):
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/own.yaml").write_text("# @package _global_\ngrid: {dataset: synthetic}\n")
    for protocol, dataset in {"full": "digits", "smoke": "synthetic"}.items():
        (trial,) = read_request(["sweep=own", f"protocol={protocol}"], config_dir=tmp_path).trials
        assert (trial.spec.protocol.name, trial.spec.dataset.name) == (protocol, dataset)
