"""A killed and resumed trial ends on the very bits of an unbroken one."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from suite.config.request import read_request
from suite.core.events import of_kind
from suite.data.prepare import stage
from suite.launch.environment import worker_environment
from tests.slide.sets import generated
from tests.support.probing import FRAMEWORKS
from tests.support.specs import CPU
from tests.trainers.test_ranks import _free_ports

STEPS = 6


def debug(model, *more, dropout=0.2):
    words = (f"model={model}", "size=debug", "dataset=synthetic", "protocol=smoke")
    return (*words, f"recipe.dropout={dropout}", *more)


def narrow(precision):
    return f"precision={precision}", "precision.allow_emulated=true"


QUICK = {
    "recurrent_lm": debug("lstm_lm", "recipe.momentum=0.9", "recipe.lr=1"),
    "loss_scale": ("model=toy_mlp", *narrow("fp16")),
}
OTHER_TASKS = {
    "batch_norm": ("model=resnet9", "size=debug", "dataset=digits", "recipe.optimizer=lars"),
    "image_classification": debug("resnet18", dropout=0),
    "bf16": debug("vit_b16", *narrow("bf16")),
    "causal_lm": debug("gpt2"),
    "packed_lm": debug("smollm2_135m"),
    "masked_lm": debug("bert_base_pretrain"),  # two phases, and LAMB
    "question_answering": debug("bert_base_squad"),
    "translation": debug("transformer_base"),
    "segmentation": debug("unet2d"),
    "image_gan": debug("dcgan", dropout=0),
    "image_diffusion": debug("ddpm"),
    "object_detection": debug("ssd_resnet34", dropout=0),
    "instance_segmentation": debug("mask_rcnn", dropout=0),
}
SPARSE = (*generated(), "batch_size=32", "model.architecture.width=24")
SAMPLED = (*SPARSE, "softmax=sampled", "sampling.active=24")
WIDE_SOFTMAXES = {"full": SPARSE, "sampled": SAMPLED, "adam": (*SAMPLED, "optimizer=adam")}
HASHED = (*SPARSE, "sampling.active=24", "sampling.hashes=3", "sampling.rebuild_growth=1")
SLIDE = {
    "saved_tables": (*HASHED, "sampling.rebuild_steps=3"),
    # A rebuild after the checkpoint must know which neurons changed before it.
    "rebuilt_tables": (*HASHED, "sampling.rebuild_steps=5"),
    "dwta": (*HASHED, "sampling.rebuild_steps=5", "sampling.hash=dwta"),
    "sampled": SAMPLED,
}
SEVERAL = {"recurrent_lm": QUICK["recurrent_lm"], "toy": ("model=toy_mlp",)}
STRATEGIES = {
    "ddp": ("lightning", 2),
    "fsdp": ("lightning", 2, "strategy=fsdp"),
    "mirrored": ("keras", 1),
    "multi_worker": ("keras", 2),
}
OWN_CODE = {
    "lightning": """
import numpy as np
import pytorch_lightning as pl
import torch
from torch import nn

class Net(pl.LightningModule):
    def __init__(self):
        super().__init__()
        norm = nn.BatchNorm2d(4, momentum=None)  # which counts its batches
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 3), norm, nn.Dropout(), nn.Flatten())
        self.head = nn.LazyLinear(10)

    def forward(self, images):
        return self.head(self.layers(images))

    def training_step(self, batch, index):
        return nn.functional.cross_entropy(self(batch[0] * np.random.rand()), batch[1])

    def configure_optimizers(self):
        optimizer = torch.optim.NAdam(self.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, 6)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]
""",
    "keras": """
from keras import Sequential, layers

def Net():
    noisy = [layers.GaussianNoise(0.5), layers.Conv2D(4, 3), layers.BatchNormalization()]
    return Sequential([*noisy, layers.Dropout(0.5), layers.Flatten(), layers.Dense(10)])
""",
}


def short_and_full(spec):
    """Of `STEPS` steps, with an evaluation after every third."""

    def recipe_of(phase):
        epochs_per_step = phase.batch_size / phase.prepared.train_samples
        epochs = (STEPS / len(spec.phases) - 0.5) * epochs_per_step
        return replace(phase.recipe, epochs=epochs, eval_every_epochs=3 * epochs_per_step)

    first, *later = map(recipe_of, spec.phases)
    phases = [replace(p, recipe=r) for p, r in zip(spec.later_phases, later, strict=True)]
    protocol = replace(spec.protocol, name="full", steps=None, max_time_s=None)
    return replace(spec, recipe=first, later_phases=phases, protocol=protocol, target=None)


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))

    def run(name, cases, *more, processes=1, config_dir=None):
        """What each process saw of each case."""
        (folder := tmp_path / name).mkdir()
        for case, words in cases.items():
            request = read_request([*words, *more, "threads=1"], config_dir=config_dir)
            spec = short_and_full(stage(replace(request.trials[0].spec, device=CPU)))
            spec.write(folder / f"{case}.json")
        master, *ports = _free_ports(1 + processes)
        shared = worker_environment(spec, tmp_path) | {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(master),
            "GLOO_SOCKET_IFNAME": "lo",
            "SUITE_PEERS": ",".join(f"127.0.0.1:{port}" for port in ports),
            "WORLD_SIZE": str(processes),
        }
        command = [sys.executable, "-m", "tests.resume.interruption", folder]
        started = [
            subprocess.Popen(command, env=shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)})
            for rank in range(processes)
        ]
        try:
            assert [process.wait(timeout=3000) for process in started] == [0] * processes
        finally:
            for process in started:
                process.kill()
        seen = {file.stem: json.loads(file.read_text()) for file in folder.glob("*.seen")}
        assert len(seen) == len(cases) * processes
        return seen

    return run


def ending(run):
    events = run["events"]
    last_steps = [(w["step"], w["loss"], w["lr"]) for w in of_kind(events, "window")[-2:]]
    quality = of_kind(events, "evaluation")[-1]["quality"]
    return run["weights"], run["state"], run["artifacts"], last_steps, quality


def assert_all_end_alike(seen):
    assert {case: each["error"] for case, each in seen.items() if "error" in each} == {}
    for case, each in seen.items():
        trained = [window["step"] for window in of_kind(each["resumed"]["events"], "window")]
        assert trained == [STEPS - 1, STEPS], (case, each["resumed"]["events"])
    endings = [
        {c: ending(each[run]) for c, each in seen.items()} for run in ("resumed", "unbroken")
    ]
    assert endings[0] == endings[1]


@pytest.mark.system
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_with_dropout_a_carried_state_and_a_loss_scale(interrupted, framework):
    assert_all_end_alike(interrupted(framework, QUICK, f"framework={framework}"))


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_in_every_other_task(interrupted, framework):
    assert_all_end_alike(interrupted(framework, OTHER_TASKS, f"framework={framework}"))


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_with_a_full_or_a_sampled_wide_softmax(interrupted, framework):
    assert_all_end_alike(interrupted(framework, WIDE_SOFTMAXES, f"framework={framework}"))


@pytest.mark.system
def test_with_slides_hash_tables(interrupted):
    assert_all_end_alike(interrupted("slide", SLIDE, "framework=slide"))


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_in_a_users_own_network(interrupted, tmp_path, framework):
    (mine := tmp_path / "mine").mkdir()
    (mine / "my_net.py").write_text(OWN_CODE[framework])
    (mine / "model").mkdir()
    model = {"nets": {framework: "my_net:Net"}, "recipe": {"image_size": 8}}
    (mine / "model/my_net.yaml").write_text(json.dumps(model))
    case = {"own": ("model=my_net", f"framework={framework}")}
    assert_all_end_alike(interrupted(framework, case, config_dir=mine))


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_on_every_rank(interrupted, strategy):
    framework, processes, *more = STRATEGIES[strategy]
    words = (f"framework={framework}", "devices=2", *more)
    assert_all_end_alike(interrupted(strategy, SEVERAL, *words, processes=processes))
