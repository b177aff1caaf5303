"""One training step of SLIDE, and all the state that steps share."""

from itertools import dropwhile

import numpy as np

from suite.core.spec import TrialSpec
from suite.data.splits import Array
from suite.tasks.arrays import Arrays
from suite.trainers.slide import passes
from suite.trainers.slide.adam import RowAdam, rates_at
from suite.trainers.slide.compiling import aligned_zeros
from suite.trainers.slide.net import XcMlp
from suite.trainers.slide.tables import Tables, rebuild_steps

_HASHES, _DRAWS = 2, 3  # streams of the seed; the order and the batches have 0 and 1
# This many samples share one uniform draw, so its rows are fetched and updated once for all of them.
_SAMPLES_PER_DRAW = 16


class Learner:
    """Trains the network in place. Results depend on the seed and batches, not on the threads."""

    def __init__(self, spec: TrialSpec, net: XcMlp, threads: int) -> None:
        assert spec.sampling
        self._spec, self._sampling, self._net = spec, spec.sampling, net
        labels, width = net.output_weight.shape
        retrieved = min(labels, spec.sampling.most_retrieved)
        self._draws = labels if spec.sampling.active >= labels else spec.sampling.active - retrieved
        self._retrieved = np.empty((spec.batch_size, retrieved), np.int32)
        self._marks = np.zeros((threads, labels), np.bool_)
        self._hidden, self._slopes = (aligned_zeros((spec.batch_size, width)) for _ in range(2))
        self.tables = None
        if retrieved:
            generator = np.random.default_rng([spec.seed, _HASHES])
            self.tables = Tables(spec.sampling, labels, width, threads, generator)
        all_rows = spec.recipe.optimizer == "adam"
        self.optimizers = {
            "input": RowAdam(net.input_weight, None, threads, all_rows),
            "hidden": RowAdam(net.hidden_bias[None], None, threads, all_rows),
            "output": RowAdam(net.output_weight, net.output_bias, threads, all_rows),
        }
        self._steps = np.zeros(1, np.int64)

    def arrays(self) -> dict[str, Array]:
        """The live arrays that a step changes, other than the weights. All start as zeros."""
        owners: dict[str, RowAdam | Tables] = {**self.optimizers}
        if self.tables:
            owners["tables"] = self.tables
        named = {f"{o}/{n}": a for o, owner in owners.items() for n, a in owner.arrays().items()}
        return {"steps": self._steps, **named}

    def flops_per_sample(self) -> float:
        """Training FLOPs in the output layer and a sample's hashing. Rebuilds are left out."""
        labels, width = self._net.output_weight.shape
        true = self._spec.prepared.details["mean"]["label"]
        neurons = min(labels, self._sampling.active + true)
        return float(6 * width * neurons + (self.tables.flops_per_vector if self.tables else 0))

    def hidden_layer(self, batch: Arrays) -> Array:
        """The (sample, width) activations, in a buffer that the next call overwrites."""
        starts, ids, values = (batch[f"feature_{name}"] for name in ("starts", "ids", "values"))
        net = self._net
        passes.hidden_layer(starts, ids, values, net.input_weight, net.hidden_bias, self._hidden)
        return self._hidden

    def step(self, batch: Arrays, lr: float) -> float:
        """One update. Returns the batch's mean loss, with the softmax over the active neurons."""
        step, hidden = int(self._steps[0]), self.hidden_layer(batch)
        if self.tables:
            self._rebuild_if_due(self.tables, step)
            self.tables.retrieve(hidden, self._retrieved)
        active, loss = self._output_layer(batch, step)

        self._steps += 1
        rates = rates_at(self._spec.recipe, lr, step + 1)
        samples = np.arange(len(hidden), dtype=np.int32)
        self.optimizers["output"].step(active.ids, active.gradients, active.rows, hidden, rates)
        ids, rows = (batch[f"feature_{name}"].astype(np.int32) for name in ("ids", "rows"))
        self.optimizers["input"].step(ids, batch["feature_values"], rows, self._slopes, rates)
        ones = np.ones(len(samples), np.float32)
        self.optimizers["hidden"].step(np.zeros_like(samples), ones, samples, self._slopes, rates)
        return loss

    def _rebuild_if_due(self, tables: Tables, step: int) -> None:
        if step == next(dropwhile(lambda due: due < step, rebuild_steps(self._sampling))):
            changed = self.optimizers["output"].changed
            rows = np.flatnonzero(changed) if step else np.arange(len(changed))
            tables.rebuild(self._net.output_weight, rows)
            changed[:] = False

    def _output_layer(self, batch: Arrays, step: int) -> tuple[passes.Active, float]:
        samples, net = len(self._hidden), self._net
        label_starts = np.append(batch["label_starts"], np.count_nonzero(batch["label_values"]))
        starts = label_starts + np.arange(samples + 1) * (self._retrieved.shape[1] + self._draws)
        active = passes.Active(
            starts, *(np.empty(starts[-1], t) for t in (np.int32, np.int32, np.float32))
        )
        generator = np.random.default_rng([self._spec.seed, _DRAWS, step])
        shifts = generator.random(samples)[np.arange(samples) // _SAMPLES_PER_DRAW]
        losses = np.empty(samples)
        passes.output_layer(
            self._hidden, label_starts, batch["label_ids"], self._retrieved, self._draws, shifts,
            net.output_weight, net.output_bias, self._marks, active, self._slopes, losses,
        )  # fmt: skip
        return active, float(losses.mean())
