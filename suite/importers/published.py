"""What a parser hands back."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.result import Curves, Result
from suite.store.schema import storable
from suite.tables.text import read_text

MAX_RESULTS = 20_000  # in one import
# Raise it when a parser is corrected, so that importing a file again corrects its stored results.
READER_VERSION = 2


@dataclass
class PublishedResult:
    """One published result."""

    result: Result
    # The figures as published, without the file's name or layout: a copy has the same facts.
    facts: object
    curves: Curves = field(default_factory=dict)
    guessed: tuple[str, ...] = ()  # labels that were inferred, which an override replaces
    notes: list[str] = field(default_factory=list)  # for whoever imports it
    # Which of batch_size and throughput are one device's, and still have to be made totals.
    per_device: set[str] = field(default_factory=set)

    @property
    def identity(self) -> str:
        """A digest of its facts, by which a second import finds it in the store."""
        return hashlib.sha256(json.dumps(self.facts, sort_keys=True).encode()).hexdigest()[:32]


def published(publisher: str, file: str, **fields: Any) -> Result:
    """Whatever is None among `metrics` and `observed` is unknown, and is left out."""
    publisher = publisher.replace(":", " ")  # the origin's first colon ends the publisher
    # A file's or folder's name need not be UTF-8.
    fields = {name: storable(v) if isinstance(v, str) else v for name, v in fields.items()}
    fields["observed"] = {**fields.get("observed", {}), "publisher": publisher}
    fields["observed"]["reader_version"] = READER_VERSION
    for name in ("metrics", "observed"):
        fields[name] = {k: v for k, v in fields.get(name, {}).items() if v not in (None, "", {})}
    defaults = {"status": "ok", "devices": None, "nodes": None, "experiment": "published"}
    return Result(
        source="published", origin=storable(f"{publisher}: {file}"), **{**defaults, **fields}
    )


def read_json(path: Path) -> dict[str, Any]:
    """The object in a small JSON file. Anything else is refused."""
    try:
        values = json.loads(read_text(path, max_mb=1), strict=False)
    except json.JSONDecodeError as error:
        raise Refusal(f"{path}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise Refusal(f"{path}, line 1: expected a JSON object.")
    return values


def text_of(value: object) -> str:
    """A description's value on one line, as text that a store can hold."""
    try:
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    except RecursionError:
        return ""
    return " ".join(storable(text).split())[:500]
