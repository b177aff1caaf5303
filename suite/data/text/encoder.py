"""From lines to ids, with a verdict on how well the tokenizer suits them."""

from collections.abc import Iterable, Iterator, Sequence

from suite.core.errors import Refusal
from suite.data import cache
from suite.data.text.store import load_tokenizer
from suite.data.text.tokenizer import KEY

_BATCH_CHARS = 2**18
# Shares of unknown tokens from which to warn and to refuse. A short word list leaves many by design.
_SUBWORD_LIMITS, _WORD_LIMITS = (0.02, 0.2), (0.35, 0.6)
# English takes about 0.25 of GPT-2's tokens a character, and a script that it lacks more than 1.
_MOST_TOKENS_PER_CHARACTER = 0.9


class Encoder:
    """Turns lines into ids, and keeps count of how well the tokenizer suits them."""

    def __init__(self, entry: cache.CacheEntry) -> None:
        self.tokenizer, self._facts = load_tokenizer(entry.directory), entry.facts
        self.tokens = self.unknown = self.characters = 0

    def encode(self, lines: Iterable[str]) -> Iterator[list[list[int]]]:
        """Batches of rows for `TokenWriter.add`: one row a line, without special tokens."""
        for batch in _batches(lines):
            encoded = self.tokenizer.encode_batch_fast(batch, add_special_tokens=False)
            rows = [encoding.ids for encoding in encoded]
            self.tally(batch, rows)
            yield rows

    def tally(self, texts: Sequence[str], rows: Sequence[list[int]]) -> None:
        """Counts the characters, tokens and unknown tokens of encoded texts, for `caveats`.

        `encode` does this itself; callers that use `tokenizer` directly must call it.
        """
        self.characters += sum(map(len, texts))
        self.tokens += sum(map(len, rows))
        if (unknown := self._facts["unknown"]) is not None:
            self.unknown += sum(row.count(unknown) for row in rows)

    def caveats(self, what: str) -> dict[str, str]:
        """Warnings for `PreparedData.caveats` if the tokenizer suits the text so far badly.

        Refuses text with too many unknown tokens. `what` names the text in the messages.
        """
        name, words = self._facts["name"], self._facts["word_level"]
        warn_from, refuse_from = _WORD_LIMITS if words else _SUBWORD_LIMITS
        share = self.unknown / max(1, self.tokens)
        if not self._facts["published"]:
            spaces = "has no spaces between its words, " if words else ""
            cause = f"The text {spaces}differs from the training text or needs a larger {KEY}.vocabulary."
        else:
            cause = (
                "The text is probably in a language that it was not made for: choose another with "
                f"{KEY}.repo or {KEY}.path."
            )
        unknown = f"{share:.0%} of the tokens of {what} are unknown to {name}"
        if share >= refuse_from:
            raise Refusal(f"{unknown}, so a score would mean nothing. {cause}")
        if share >= warn_from:
            return {"unknown_tokens": f"{unknown}, which distorts the quality. {cause}"}
        density = self.tokens / max(1, self.characters)
        if (
            self._facts["published"]
            and self._facts["unknown"] is None
            and density > _MOST_TOKENS_PER_CHARACTER
        ):
            return {
                "unknown_tokens": f"Each character of {what} takes {density:.1f} tokens with "
                f"{name}, so a token stands for little text. {cause}"
            }
        return {}


def _batches(lines: Iterable[str]) -> Iterator[list[str]]:
    batch, characters = [], 0
    for line in lines:
        batch.append(line)
        characters += len(line) + 16  # so that empty lines fill a batch too
        if characters >= _BATCH_CHARS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
