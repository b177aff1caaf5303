"""Users' PyTorch networks, trained in this process."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import pytorch_lightning as pl
import torch

from suite.config.request import read_request
from suite.core.errors import Unsupported
from suite.core.protocols import Step
from suite.core.spec import PreparedData
from suite.data.prepare import stage
from suite.trainers.lightning.footprint import footprint_of
from suite.trainers.lightning.own import OwnTrainer, build_objective
from suite.trainers.own import check_outputs
from tests.extending.examples import write
from tests.extending.training import departures, trained
from tests.support.specs import CPU

pytestmark = pytest.mark.filterwarnings("ignore")
NETS = """
import numpy as np, pytorch_lightning as pl, torch
from torch import nn

def flat(*last, outputs=10):
    return nn.Sequential(nn.Flatten(), nn.Linear(192, outputs), *last)

def soft(): return flat(nn.Softmax(1))
def narrow(): return flat(outputs=2)
def maps(): return nn.Conv2d(3, 10, 1)
def grey(): return nn.Conv2d(1, 10, 8)
def needy(depth): return flat()
def no_net(): return {}
def broken(): return 1 / 0

class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = flat(nn.BatchNorm1d(10))
        nn.init.constant_(self.layers[1].bias, np.random.rand())
    def forward(self, images): return {"logits": self.layers(images)}

class LateSoft(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = flat()
    def forward(self, images):
        return {"pred": self.layers(images) if self.training else self.layers(images).softmax(1)}

class TwoNames(Named):
    def forward(self, images): return {"out": self.layers(images), "aux": images}

class Listed(Named):
    def __init__(self):
        super().__init__()
        self.blocks, self.aliases = [nn.Linear(10, 10)], [self.layers]

class Noisy(Named):
    def forward(self, images): return nn.functional.dropout(self.layers(images))

class Text(nn.Module):
    def __init__(self, vocab_size, **options):
        super().__init__()
        self.embed, self.gru = nn.Embedding(vocab_size, 8), nn.GRU(8, 8, **options)
        self.out = nn.LazyLinear(vocab_size)
    def forward(self, tokens): return self.out(self.gru(self.embed(tokens))[0])

def causal(vocab_size): return Text(vocab_size, batch_first=True)
def across(vocab_size): return Text(vocab_size)
def peeking(vocab_size): return Text(vocab_size, batch_first=True, bidirectional=True)
def bigram(vocab_size): return nn.Embedding(vocab_size, vocab_size)

class Lit(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers, self.seen = flat(), []
    def forward(self, images): return self.layers(images)
    def training_step(self, batch, index):
        self.seen.append(batch)
        loss = nn.functional.multi_margin_loss(self(batch[0]), batch[1])
        return {"loss": loss * (1 + index + self.current_epoch)}
    def validation_step(self, batch, index): pass
    def configure_optimizers(self):
        optimizer = torch.optim.Adagrad(self.parameters(), 0.1, initial_accumulator_value=0.5)
        each_step = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4], 0.7)
        each_epoch = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        return [optimizer], [{"scheduler": each_step, "interval": "step"}, each_epoch]

class Manual(Lit):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False
    def training_step(self, batch, index):
        for optimizer in self.optimizers():
            loss = super().training_step(batch, index)["loss"]
            optimizer.zero_grad()
            self.manual_backward(loss)
            optimizer.step()
        self.seen.pop()
        self.log("loss", loss)
    def configure_optimizers(self):
        weight, bias = self.parameters()
        return torch.optim.NAdam([weight]), torch.optim.SGD([bias], 0.1, 0.9)

class Mixing(Lit):
    def training_step(self, batch, index):
        return super().training_step((batch[0] * np.random.rand(), batch[1]), index)
"""
THREE_STEPS_AN_EPOCH = ("batch_size=479", "recipe.epochs=2")
TEXT = "task: causal_lm\ndataset: synthetic\nreference: {classes: 20}\nrecipe: {sequence_length: 8}"
ARRAYS = "task: regression\ndataset: synthetic\nreference: {inputs: [6], targets: [3]}\n"


def spec_of(mine, *words, net=None, rest="recipe: {image_size: 8}"):
    if net:
        model = f"nets: {{lightning: '{net if ':' in net else f'own_nets:{net}'}'}}\n{rest}"
        write(mine, {"own_nets.py": NETS, "model/own.yaml": model})
        words = ("model=own", *words)
    return replace(read_request(words, config_dir=mine).trials[0].spec, device=CPU)


def assert_same_weights(one, other):
    for a, b in zip(one.state_dict().values(), other.state_dict().values(), strict=True):
        torch.testing.assert_close(a, b)


@pytest.mark.parametrize("name", ["Lit", "Manual"])
def test_a_lightning_module_ends_as_under_lightnings_own_trainer(mine, tmp_path, name):
    spec = spec_of(mine, *THREE_STEPS_AN_EPOCH, "recipe.lr=0.3", "seed=5", net=name)
    trainer, result, curves = trained(spec, tmp_path)
    ours = trainer.net.net
    batches = ours.seen[-6:]

    class Epochs:
        def __len__(self):
            return 3

        def __iter__(self):
            return iter(batches[3 * theirs.current_epoch :][:3])

    torch.manual_seed(5)
    theirs = getattr(sys.modules["own_nets"], name)()
    pl.Trainer(accelerator="cpu", max_epochs=2, barebones=True).fit(theirs, Epochs())
    assert_same_weights(ours, theirs)
    assert (result.status, result.observed["lr"], "train/lr" in curves) == ("ok", None, False)
    assert curves["train/loss"][-1][2] > 0
    assert "Not called: validation_step." in departures(result)
    assert "recipe.lr had no effect" in departures(result)


def test_a_lightning_module_saves_the_network_that_its_task_scores(mine):
    objective, average = build_objective(stage(spec_of(mine, net="Lit"))), torch.nn.Linear(1, 1)
    objective.of_task.saved_net = lambda: average  # as diffusion's objective does
    assert objective.saved_net() is average


def test_a_lightning_module_goes_on_from_its_state(mine):
    spec = stage(spec_of(mine, *THREE_STEPS_AN_EPOCH, net="Mixing"))

    def run(first, last, state=None):
        trainer, ended = OwnTrainer(spec, 1), {}

        def steps():
            yield Step(trainer.task.throwaway_batch(training=True), 0.0)
            trainer.reset()
            if state:
                trainer.restore(state)
            feed = trainer.task.train_feed(first)
            yield from (Step(next(feed), 0.0) for _ in range(first, last))
            feed.close()
            ended.update({name: array.copy() for name, array in trainer.state().items()})

        trainer.fit(steps())
        return trainer.net, ended

    assert_same_weights(run(0, 6)[0], run(3, 6, run(0, 3)[1])[0])


def test_a_network_starts_from_its_own_seeded_weights(mine, tmp_path):
    spec = stage(spec_of(mine, "seed=3", net="Named"))
    trainer = OwnTrainer(spec, 1)
    trainer.fit([Step(trainer.task.throwaway_batch(training=True), 0.1)])
    trainer.reset()
    torch.manual_seed(3)
    np.random.seed(3)
    assert_same_weights(trainer.net.net, sys.modules["own_nets"].Named())


@pytest.mark.parametrize("with_softmax", ["soft", "LateSoft"])
def test_probabilities_train_as_their_logits_would(mine, tmp_path, with_softmax):
    nets = [
        trained(spec_of(mine, "protocol=smoke", net=name), tmp_path)[0].net
        for name in (with_softmax, "flat")
    ]
    assert_same_weights(*nets)


def test_the_manuals_module_is_measured_like_a_built_in(mine, tmp_path):
    spec = spec_of(mine, "model=small_cnn", "recipe.dropout=0.5")
    _, result, _ = trained(spec, tmp_path)
    assert (result.status, result.observed["layout"]) == ("ok", "channels_first")
    assert result.metrics["quality"] >= 0.9
    assert result.metrics["flops_per_sample"] == 2 * 36 * 16 * (2 * 27 + 3 * 10)
    assert departures(result).startswith("recipe.dropout had no effect")


@pytest.mark.parametrize(
    ("net", "message"),
    [
        ("narrow", "has 2 outputs, but digits has 10"),
        ("maps", r"gives the shape \(2, 10, 8, 8\).* needs \(2, 10\)"),
        ("grey", r"fails on a batch of shape \(2, 3, 8, 8\).*3 channels"),
        ("TwoNames", "returns outputs named out, aux. Return one tensor, or name it 'logits'"),
        ("torch.nn:Linaer", r"no attribute 'Linaer'. Did you mean 'Linear'\?$"),
        ("needy", "missing a required argument: 'depth'"),
        ("no_net", "gives a builtins.dict, not lightning's Module"),
        ("broken", r"ZeroDivisionError.*own_nets.py, line 14"),
    ],
)
def test_an_unfit_network_is_refused_before_its_data_is_read(mine, net, message):
    with pytest.raises(Unsupported, match=message):
        OwnTrainer.claim_device(spec_of(mine, net=net), 1)


def test_too_few_outputs_for_a_folder_are_refused_once_its_classes_are_known(mine):
    spec = spec_of(mine, "dataset=photos", net="narrow")
    outputs = OwnTrainer.claim_device(spec, 1)["outputs"]
    with pytest.raises(Unsupported, match="has 2 outputs, but photos has 3"):
        check_outputs(stage(spec), outputs)


def test_a_plan_takes_two_outputs_for_a_folder_that_it_has_not_read(mine):
    spec = spec_of(mine, "dataset=photos", net="narrow")
    guess = PreparedData(None, "", "", 10, 64, 0, 8)
    assert footprint_of(replace(spec, data=guess)).per_sample.counted_flops == 2 * 2 * 192 * 2


@pytest.mark.parametrize(
    ("net", "rest", "mistakes"),
    [
        ("Named", "recipe: {image_size: 8}", []),
        ("Listed", "recipe: {image_size: 8}", ["The weights in Listed.blocks are neither"]),
        ("Noisy", "recipe: {image_size: 8}", ["dropout that ignores the mode"]),
        ("causal", TEXT, []),
        ("across", TEXT, ["batch_first=True"]),
        ("peeking", TEXT, ["sees the tokens that it must predict"]),
        ("torch.nn:LazyLinear", ARRAYS + "architecture: {out_features: 3}", []),
        ("torch.nn:LazyLinear", ARRAYS + "architecture: {out_features: 1}", ["1 outputs for 3"]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_that_raises_no_error_is_named(mine, net, rest, mistakes):
    found = build_objective(stage(spec_of(mine, net=net, rest=rest))).mistakes
    assert all(words in each for words, each in zip(mistakes, found, strict=True))


def test_outputs_that_the_tasks_loss_cannot_take_are_refused(mine):
    spec = spec_of(mine, net="torch.nn:LazyLinear", rest=ARRAYS + "architecture: {out_features: 2}")
    with pytest.raises(
        Unsupported, match=r"outputs of shape \(2, 2\) and targets of shape \(2, 3\)"
    ):
        build_objective(stage(spec))


def test_a_network_without_products_runs_and_has_no_flops(mine, tmp_path):
    spec = spec_of(mine, "protocol=smoke", net="bigram", rest=TEXT)
    result = trained(spec, tmp_path)[1]
    assert (result.status, result.metrics.get("flops_per_sample")) == ("ok", None)
