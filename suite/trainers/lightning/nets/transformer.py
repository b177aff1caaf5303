"""The encoder-decoder of "Attention Is All You Need" (Vaswani et al., 2017).

PyTorch's own layers keep no keys and values between decoding steps. The model libraries' layers
are not used either, so that both frameworks have the same weights and decode in the same way.
"""

import math
from itertools import count

import torch
from torch import Tensor, nn
from torch.nn import functional

from suite.core.spec import Recipe
from suite.data.parallel.pairs import END, MAX_SENTENCE_TOKENS, output_limit
from suite.trainers.transformer import NORM_EPS, position_signals

KeysAndValues = tuple[Tensor, Tensor]  # each shaped (sentence, head, position, feature)
_STEPS_BETWEEN_SYNCS = 4


class Branch(nn.Module):
    """Base of the post-norm sublayers, whose output is added to their input and normalised."""

    def __init__(self, inner: int, width: int, dropout: float) -> None:
        super().__init__()
        self.out, self.dropout = nn.Linear(inner, width), nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width, NORM_EPS)

    def merged(self, x: Tensor, inner: Tensor) -> Tensor:
        """Projects `inner` to the model's width, adds it to `x` after dropout, and normalises."""
        merged: Tensor = self.norm(x + self.dropout(self.out(inner)))
        return merged


class FeedForward(Branch):
    """The position-wise sublayer: two linear layers with a ReLU between them."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(hidden, width, dropout)
        self.hidden = nn.Linear(width, hidden)

    def forward(self, x: Tensor) -> Tensor:
        return self.merged(x, self.hidden(x).relu())


class Attention(Branch):
    """What self-attention and source attention share, given their projected inputs."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, width, dropout)
        self._heads, self._head_width = heads, width // heads

    def by_head(self, projected: Tensor) -> list[Tensor]:
        """Splits (sentence, position, n * width) into n of (sentence, head, position, feature)."""
        pieces = projected.unflatten(-1, (-1, self._heads, self._head_width)).unbind(2)
        return [piece.transpose(1, 2) for piece in pieces]

    def attended(
        self, x: Tensor, query: Tensor, seen: KeysAndValues, mask: Tensor | None, causal: bool
    ) -> Tensor:
        """Attends from `query` to the keys and values in `seen`, and merges the result into `x`."""
        mixed = functional.scaled_dot_product_attention(query, *seen, mask, is_causal=causal)
        return self.merged(x, mixed.transpose(1, 2).flatten(2))


class SelfAttention(Attention):
    """The sublayer in which a sentence attends to its own positions."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads, dropout)
        self.query_key_value = nn.Linear(width, 3 * width)

    def forward(
        self, x: Tensor, mask: Tensor | None = None, past: KeysAndValues | None = None
    ) -> tuple[Tensor, KeysAndValues]:
        """Returns the output, and the keys and values so far for the next decoding step.

        It is causal unless it is given a mask. With `past`, `x` is the one position that follows.
        """
        query, key, value = self.by_head(self.query_key_value(x))
        if past:
            key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
        return self.attended(x, query, (key, value), mask, mask is None and not past), (key, value)


class SourceAttention(Attention):
    """The decoder's sublayer that attends to the encoded source."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads, dropout)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)

    def forward(
        self, x: Tensor, encoded: Tensor, mask: Tensor, known: KeysAndValues | None
    ) -> tuple[Tensor, KeysAndValues]:
        """Returns the output, and the source's keys and values to pass again as `known`."""
        key, value = known or self.by_head(self.key_value(encoded))
        (query,) = self.by_head(self.query(x))
        return self.attended(x, query, (key, value), mask, False), (key, value)


class EncoderLayer(nn.Module):
    """Self-attention over the source's real tokens, then the feed-forward sublayer."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention = SelfAttention(width, heads, dropout)
        self.feed_forward = FeedForward(width, hidden, dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        output: Tensor = self.feed_forward(self.attention(x, mask)[0])
        return output


Cache = tuple[KeysAndValues | None, KeysAndValues | None]  # of the output so far, and of the source


class DecoderLayer(nn.Module):
    """Causal self-attention, attention to the source, then the feed-forward sublayer."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention = SelfAttention(width, heads, dropout)
        self.source_attention = SourceAttention(width, heads, dropout)
        self.feed_forward = FeedForward(width, hidden, dropout)

    def forward(
        self, x: Tensor, encoded: Tensor, mask: Tensor, cache: Cache = (None, None)
    ) -> tuple[Tensor, Cache]:
        """Returns the output, shaped like `x`, and the cache for the next decoding step."""
        x, present = self.attention(x, past=cache[0])
        x, source = self.source_attention(x, encoded, mask, cache[1])
        return self.feed_forward(x), (present, source)


class Transformer(nn.Module):
    """The translation model. One matrix embeds both languages and gives the logits."""

    positions: Tensor

    def __init__(
        self, recipe: Recipe, classes: int, *, layers: int, width: int, heads: int, hidden: int
    ) -> None:
        super().__init__()
        sizes = (width, heads, hidden, recipe.dropout)
        self.embedding, self.dropout = nn.Embedding(classes, width), nn.Dropout(recipe.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(*sizes) for _ in range(layers))
        self.decoder = nn.ModuleList(DecoderLayer(*sizes) for _ in range(layers))
        signals = position_signals(output_limit(MAX_SENTENCE_TOKENS) + _STEPS_BETWEEN_SYNCS, width)
        self.register_buffer("positions", torch.from_numpy(signals), persistent=False)

    def forward(self, source: Tensor, visible: Tensor, target: Tensor | None = None) -> Tensor:
        """Returns (sentence, token, vocabulary) logits for `target`, or without one greedy ids.

        The inputs and the ids are (sentence, token). `visible` marks the source's real tokens.
        """
        encoded, mask = self._embedded(source), visible[:, None, None]
        for layer in self.encoder:
            encoded = layer(encoded, mask)
        if target is None:
            return self._translation(encoded, mask, output_limit(visible.sum(1)))
        x = self._embedded(functional.pad(target[:, :-1], (1, 0), value=END))
        for layer in self.decoder:
            x, _ = layer(x, encoded, mask)
        return functional.linear(x, self.embedding.weight)

    def _embedded(self, tokens: Tensor, start: int = 0) -> Tensor:
        scaled = self.embedding(tokens) * math.sqrt(self.embedding.embedding_dim)
        embedded: Tensor = self.dropout(scaled + self.positions[start : start + tokens.shape[1]])
        return embedded

    def _translation(self, encoded: Tensor, mask: Tensor, limits: Tensor) -> Tensor:
        caches: list[Cache] = [(None, None)] * len(self.decoder)
        tokens = [torch.full_like(limits, END)]
        ended = torch.zeros_like(limits, dtype=torch.bool)
        for step in count(1):
            x = self._embedded(tokens[-1][:, None], step - 1)
            for number, layer in enumerate(self.decoder):
                x, caches[number] = layer(x, encoded, mask, caches[number])
            best = functional.linear(x[:, 0], self.embedding.weight).argmax(1)
            tokens.append(best.masked_fill(ended, END))
            ended = (tokens[-1] == END) | (limits <= step)
            if step % _STEPS_BETWEEN_SYNCS == 0 and ended.all():
                break
        # A negative pad cuts the steps that were taken past the limit.
        spare = output_limit(encoded.shape[1]) - step
        return functional.pad(torch.stack(tokens[1:], 1), (0, spare), value=END)
