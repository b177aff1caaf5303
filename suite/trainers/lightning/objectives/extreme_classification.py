"""Cross-entropy against a target that is spread evenly over a sample's labels."""

from collections.abc import Callable

import torch
from torch.nn import functional

from suite.tasks.extreme_classification import RANKED_LABELS
from suite.trainers.lightning.nets.xc_mlp import XcMlp
from suite.trainers.lightning.objectives.base import BaseObjective, Compiler, Tensors
from suite.trainers.lightning.wide_softmax import blocked_cross_entropy, cross_entropy

_EVAL_LABELS = 2**14  # at a time, so that their logits stay in a CPU's cache


class Objective(BaseObjective):
    """Trains a softmax over all labels, or over a part's sampled `candidates` if it has any."""

    net: XcMlp
    _cross_entropy: Callable[..., torch.Tensor] = staticmethod(cross_entropy)
    _eval_labels: int | None = None

    def _hidden(self, part: Tensors) -> torch.Tensor:
        features = (part[f"feature_{name}"] for name in ("starts", "ids", "values"))
        hidden: torch.Tensor = self.net(*features)
        return hidden

    def loss(self, part: Tensors) -> torch.Tensor:
        weight, bias = self.net.output.weight, self.net.output.bias
        if "candidates" in part:
            weight, bias = self.net.neurons(part["candidates"])
            bias = bias + part["candidate_offsets"]
        labels = (part[f"label_{name}"] for name in ("rows", "ids", "values"))
        return self._cross_entropy(self._hidden(part), weight, bias, *labels)

    def predict(self, batch: Tensors) -> torch.Tensor:
        """Each sample's five best label ids, best first, shaped (sample, rank)."""
        hidden, output = self._hidden(batch), self.net.output
        size = self._eval_labels or len(output.bias)
        scores, labels = [], []
        for start in range(0, len(output.bias), size):
            block = slice(start, start + size)
            logits = functional.linear(hidden, output.weight[block], output.bias[block])
            best = logits.topk(min(RANKED_LABELS, logits.shape[1]))
            scores.append(best.values)
            labels.append(best.indices + start)
        best = torch.cat(scores, 1).topk(min(RANKED_LABELS, len(output.bias)))
        return torch.cat(labels, 1).gather(1, best.indices)

    def use_compiler(self, compiler: Compiler) -> None:
        """Compiles only the output layer and its loss: compilers do not take sparse gradients."""
        self._cross_entropy = compiler(cross_entropy)

    def tune_for_cpu(self) -> None:
        self._cross_entropy, self._eval_labels = blocked_cross_entropy, _EVAL_LABELS
