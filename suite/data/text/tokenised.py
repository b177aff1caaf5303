"""Points a data set's PreparedData at its tokenised copy in the cache."""

from dataclasses import replace
from typing import Any

from suite.core.recipe import short_digest
from suite.core.spec import PreparedData
from suite.data.cache import CacheEntry


def tokenised(data: PreparedData, entry: CacheEntry, variant: Any) -> PreparedData:
    """`data` as `entry` holds it. `variant`, such as the tokenizer's digest, enters the fingerprint."""
    return replace(
        data,
        directory=str(entry.directory),
        fingerprint=f"{data.fingerprint}-{short_digest(variant)[:6]}",
        feed="tokens",
        caveats={**data.caveats, **entry.facts["caveats"]},
    )
