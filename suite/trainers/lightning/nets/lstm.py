"""A word-level LSTM whose output layer shares the embedding's weights."""

from typing import Any

import torch
from torch import nn

from suite.core.spec import Recipe


class LstmLanguageModel(nn.Module):
    """An embedding, `layers` of LSTM and a tied output layer. The caller keeps the state."""

    def __init__(self, recipe: Recipe, classes: int, layers: int, width: int) -> None:
        super().__init__()
        self.state_shape = (2, layers, width)  # the outputs, then the cells
        self.embedding = nn.Embedding(classes, width)
        self.dropout = nn.Dropout(recipe.dropout)
        self.lstm = nn.LSTM(width, width, layers, dropout=recipe.dropout if layers > 1 else 0)
        self.output_bias = nn.Parameter(torch.zeros(classes))

    def forward(self, ids: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Maps (sample, token) ids to (sample, token, vocabulary) logits and the next state.

        The state is shaped (sample, *state_shape).
        """
        # The fused kernels want time first, and the state by layer.
        words = self.dropout(self.embedding(ids.T))
        outputs, last = self._recur(words, state.permute(1, 2, 0, 3).contiguous())
        outputs = self.dropout(outputs).transpose(0, 1).contiguous()
        logits = nn.functional.linear(outputs, self.embedding.weight, self.output_bias)
        return logits, torch.stack(last).permute(2, 0, 1, 3)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _recur(self, words: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, Any]:
        """Runs the LSTM uncompiled, since the compiler would replace the fused kernel.

        It casts to bf16 itself, since cuDNN's autocast knows only fp16.
        """
        device, narrow, lstm = words.device.type, torch.bfloat16, self.lstm
        if not torch.is_autocast_enabled(device) or torch.get_autocast_dtype(device) != narrow:
            outputs, last = lstm(words, state.unbind())
            return outputs, last
        weights = [weight.to(narrow) for weight in lstm.parameters()]
        settings = (True, lstm.num_layers, lstm.dropout, self.training, False, False)
        with torch.autocast(device, enabled=False):
            outputs, *last = torch.lstm(
                words.to(narrow), state.to(narrow).unbind(), weights, *settings
            )
        return outputs, last
