"""Tokenizers learned from a corpus. The same text gives the same ids on every machine."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from suite.data.text.store import cached_lines

UNKNOWN_WORD, LINE_END_WORD = "<unk>", "<eos>"
UNKNOWN_PIECE = "[UNK]"
# The trainers hold every distinct word in memory, so they see evenly spaced lines of a larger text.
# WikiText-103 is read whole at word level, as its published vocabulary needs.
MAX_SUBWORD_SAMPLE_BYTES, MAX_WORD_SAMPLE_BYTES = 2**27, 2**30


def _sample(texts: Sequence[Path], most_bytes: int) -> Iterator[str]:
    every = max(1, math.ceil(sum(text.stat().st_size for text in texts) / most_bytes))
    for text in texts:
        yield from islice(cached_lines(text), 0, None, every)


def words(texts: Sequence[Path], size: int, special: list[str], lowercase: bool) -> Tokenizer:
    """Learns a tokenizer of the most frequent words between white space. Ties go by spelling."""
    counts: Counter[str] = Counter()
    for line in _sample(texts, MAX_WORD_SAMPLE_BYTES):
        counts.update((line.lower() if lowercase else line).split())
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    kept = list(dict.fromkeys([*special, UNKNOWN_WORD, LINE_END_WORD, *ranked]))[:size]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(kept)}, UNKNOWN_WORD))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if lowercase:
        tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_special_tokens(special)
    return tokenizer


def bpe(texts: Sequence[Path], size: int, special: list[str], lowercase: bool) -> Tokenizer:
    """Learns byte-level BPE, as GPT-2's: no text is unknown, and decoding restores it exactly.

    With `lowercase`, it restores the lower-case text.
    """
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    if lowercase:
        tokenizer.normalizer = normalizers.Lowercase()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=special,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_sample(texts, MAX_SUBWORD_SAMPLE_BYTES), trainer)
    return tokenizer


def wordpiece(texts: Sequence[Path], size: int, special: list[str], lowercase: bool) -> Tokenizer:
    """Learns WordPiece, as BERT's.

    The trainer numbers letters in hash order, which then breaks its ties between merges differently
    in each run. So the letters are chosen and numbered here.
    """
    special = list(dict.fromkeys([*special, UNKNOWN_PIECE]))
    tokenizer = Tokenizer(models.WordPiece(unk_token=UNKNOWN_PIECE))
    normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizers.BertPreTokenizer()
    letters = _commonest_letters(texts, normalizer, size // 8)
    trainer = trainers.WordPieceTrainer(
        vocab_size=size,
        special_tokens=[*special, *letters, *(f"##{letter}" for letter in letters)],
        initial_alphabet=letters,
        limit_alphabet=len(letters),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_sample(texts, MAX_SUBWORD_SAMPLE_BYTES), trainer)

    clean = Tokenizer(tokenizer.model)  # in which the letters are no longer special
    clean.normalizer, clean.pre_tokenizer = normalizer, pre_tokenizers.BertPreTokenizer()
    clean.decoder = decoders.WordPiece()
    clean.add_special_tokens(special)
    return clean


def _commonest_letters(
    texts: Sequence[Path], normalizer: normalizers.Normalizer, most: int
) -> list[str]:
    raw: Counter[str] = Counter()
    for line in _sample(texts, MAX_SUBWORD_SAMPLE_BYTES):
        raw.update(line)
    counts: Counter[str] = Counter()
    for character, count in raw.items():
        for letter in "".join(normalizer.normalize_str(character).split()):
            counts[letter] += count
    return sorted(counts, key=lambda letter: (-counts[letter], letter))[:most]


METHODS = {"words": words, "bpe": bpe, "wordpiece": wordpiece}
