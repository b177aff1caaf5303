"""GPT-2, from transformers."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from suite.core.spec import Recipe


class Gpt2(torch.nn.Module):
    """GPT-2 whose blocks run without a mask, which selects the causal flash kernel.

    The library's own forward pass waits for the device to rule out packed sequences, or builds a
    mask if compiled.
    """

    def __init__(
        self, recipe: Recipe, classes: int, layers: int, width: int, heads: int, positions: int
    ) -> None:
        super().__init__()
        config = GPT2Config(
            vocab_size=classes,
            n_positions=positions,
            n_embd=width,
            n_layer=layers,
            n_head=heads,
            activation_function="gelu_pytorch_tanh",  # the published formula, as one kernel
            resid_pdrop=recipe.dropout,
            embd_pdrop=recipe.dropout,
            attn_pdrop=recipe.dropout,
            bos_token_id=None,
            eos_token_id=None,
        )
        config._attn_implementation = "sdpa"
        whole = GPT2LMHeadModel(config)
        self.transformer, self.lm_head = whole.transformer, whole.lm_head

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        """Maps (sample, token) ids to next-token logits shaped (sample, token, vocabulary)."""
        body = self.transformer
        hidden = body.drop(body.wte(ids) + body.wpe.weight[: ids.shape[1]])
        for block in body.h:
            hidden = block(hidden)
        logits: torch.Tensor = self.lm_head(body.ln_f(hidden))
        return logits
