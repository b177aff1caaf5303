"""A user's JSON file, in any of Unicode's encodings."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from suite.core.errors import Refusal


def parse_json(
    name: str, content: bytes, convert: Callable[[dict[str, Any]], Any] | None = None
) -> Any:
    """Parses one JSON document, and refuses invalid JSON or a key that repeats in an object.

    `convert` replaces each object as soon as it has been parsed.
    """

    def as_object(pairs: list[tuple[str, Any]]) -> Any:
        if len(entry := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise Refusal(
                f"{name} has the key {key[:80]!r} twice in one object, so one of its values would "
                "be lost. Merge them, or remove one."
            )
        return convert(entry) if convert else entry

    try:
        return json.loads(content, object_pairs_hook=as_object)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{name} is not valid JSON, or not one JSON document ({error}). Fetch it again, or "
            "have it saved as UTF-8 in strict JSON."
        ) from None
