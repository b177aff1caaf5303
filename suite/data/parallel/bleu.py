"""BLEU from sacreBLEU, with a tokenizer that suits the references' script and downloads nothing."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from suite.core.errors import Refusal, suggestion

# sacreBLEU's others fetch a SentencePiece model.
TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")
_KANA = ("HIRAGANA", "KATAKANA")
_UNSPACED = ("HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_MAIN_SHARE, _KANA_SHARE = 0.25, 0.05  # of the letters; Japanese may be mostly kanji


def suitable_tokenizer(references: Sequence[str]) -> str:
    """Chooses `char`, `zh` or `13a` by the script of the references.

    The text decides, since files need not be named after their language.

    sacreBLEU's own choice for Japanese and Korean needs MeCab, and a score must not depend on what
    happens to be installed.
    """
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(references)).items():
        if character.isalpha():
            scripts[unicodedata.name(character, "?").split()[0]] += count

    def share(*names: str) -> float:
        return sum(scripts[name] for name in names) / max(1, scripts.total())

    if share(*_KANA) >= _KANA_SHARE or share(*_UNSPACED) >= _MAIN_SHARE:
        return "char"
    return "zh" if share("CJK") >= _MAIN_SHARE else "13a"


def scorer(references: Sequence[str], tokenizer: str) -> Any:
    """A sacreBLEU scorer that holds the references, so its `corpus_score` takes None for them."""
    from sacrebleu.metrics.bleu import BLEU

    if tokenizer not in TOKENIZERS:
        raise Refusal(
            f"dataset.bleu_tokenizer={tokenizer} is none of the sacreBLEU tokenizers that work "
            f"without a download. {suggestion(tokenizer, ('auto', *TOKENIZERS))}"
        )
    try:
        return BLEU(tokenize=tokenizer, references=[references])
    except RuntimeError:
        raise Refusal(
            f"dataset.bleu_tokenizer={tokenizer} needs MeCab. Leave it out to score by characters, "
            f"or run: pip install 'sacrebleu[{tokenizer[:2]}]'"
        ) from None
