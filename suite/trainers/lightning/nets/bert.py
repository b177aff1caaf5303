"""BERT and ALBERT from transformers, with a head for spans or for masked tokens."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import AlbertConfig, AlbertModel, BertConfig, BertModel

from suite.core.spec import Recipe


def _backbone(
    recipe: Recipe, classes: int, layers: int, width: int, heads: int, embedding_width: int = 0
) -> Any:
    """Builds BERT, or ALBERT if given an `embedding_width`. Neither task needs the pooler."""
    settings: dict[str, Any] = {
        "vocab_size": classes,
        "num_hidden_layers": layers,
        "hidden_size": width,
        "num_attention_heads": heads,
        "intermediate_size": 4 * width,
        "hidden_act": "gelu_pytorch_tanh",  # as in the authors' code and in KerasHub
        "hidden_dropout_prob": recipe.dropout,
        "attention_probs_dropout_prob": recipe.dropout,
        "pad_token_id": None,
        "attn_implementation": "sdpa",
    }
    if embedding_width:
        config = AlbertConfig(embedding_size=embedding_width, **settings)
        return AlbertModel(config, add_pooling_layer=False)
    return BertModel(BertConfig(**settings), add_pooling_layer=False)


class SpanFinder(nn.Module):
    """An encoder with a linear head that scores each token as an answer's start and end."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone, self.span = backbone, nn.Linear(backbone.config.hidden_size, 2)

    def forward(
        self, token_ids: torch.Tensor, segment_ids: torch.Tensor, is_real: torch.Tensor
    ) -> torch.Tensor:
        """Maps (sample, position) inputs to logits shaped (sample, position, start or end)."""
        # Given a flat mask, transformers would wait for the device to see whether it is all true.
        encoded = self.backbone(
            token_ids, attention_mask=is_real[:, None, None], token_type_ids=segment_ids
        )
        logits: torch.Tensor = self.span(encoded.last_hidden_state)
        return logits


class TokenGuesser(nn.Module):
    """An encoder with a masked-token head that scores only the given positions.

    transformers' own head scores every position against the whole vocabulary.
    """

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        classes, embedding_width = backbone.get_input_embeddings().weight.shape
        self.backbone = backbone
        self.transform = nn.Linear(backbone.config.hidden_size, embedding_width)
        self.norm = nn.LayerNorm(embedding_width, backbone.config.layer_norm_eps)
        self.output_bias = nn.Parameter(torch.zeros(classes))

    def forward(self, token_ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        """Returns logits shaped (sample, one of `positions`, vocabulary)."""
        hidden = self.backbone(token_ids).last_hidden_state
        hidden = hidden.gather(1, positions[..., None].expand(-1, -1, hidden.shape[-1]))
        hidden = self.norm(functional.gelu(self.transform(hidden), approximate="tanh"))
        return functional.linear(
            hidden, self.backbone.get_input_embeddings().weight, self.output_bias
        )


def span_finder(recipe: Recipe, classes: int, **architecture: int) -> nn.Module:
    """Builds BERT or ALBERT for question answering. `classes` is the vocabulary's size."""
    return SpanFinder(_backbone(recipe, classes, **architecture))


def token_guesser(recipe: Recipe, classes: int, **architecture: int) -> nn.Module:
    """Builds BERT or ALBERT for masked tokens. `classes` is the vocabulary's size."""
    return TokenGuesser(_backbone(recipe, classes, **architecture))
