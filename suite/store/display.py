"""What a run holds only for people who browse MLflow, and how earlier runs come to have it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from suite.core.errors import Refusal
from suite.core.result import COMPLETED, Result
from suite.store import schema
from suite.store.description import description_of

# The digest of the description that we wrote. One that differs from it is the user's, and stays.
_DESCRIBED_TAG = "suite.described"


def description_tags(result: Result) -> dict[str, str]:
    """The tags that give an ended trial its description."""
    if result.status == "running":
        return {}
    text = schema.storable(description_of(result))
    if len(text) > schema.MAX_VALUE_CHARS:
        text = text[: schema.MAX_VALUE_CHARS].rpartition("\n")[0]
    return {schema.DESCRIPTION_TAG: text, _DESCRIBED_TAG: _digest(text)}


def has_users_description(tags: Mapping[str, str]) -> bool:
    """Whether somebody has written or edited the description of the run with these tags."""
    text = tags.get(schema.DESCRIPTION_TAG)
    return bool(text and _digest(text) != tags.get(_DESCRIBED_TAG))


def without_description(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags, less a description of ours, which any store can write again from the result."""
    ours = (_DESCRIBED_TAG, *(() if has_users_description(tags) else [schema.DESCRIPTION_TAG]))
    return {key: value for key, value in tags.items() if key not in ours}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def dataset_input(result: Result) -> dict[str, str] | None:
    """The fields of MLflow's `Dataset` for the data that a measured trial trained on."""
    if not (result.source == "measured" and result.dataset and result.data_fingerprint):
        return None
    source = json.dumps({"tags": {"dataset": result.dataset}})
    name, digest = schema.storable(result.dataset), result.data_fingerprint[:36]
    return {"name": name, "digest": digest, "source_type": "code", "source": source}


def missing_from(run: Any) -> tuple[dict[str, str], dict[str, str]]:
    """The tags and the parameters that a trial stored by an earlier release lacks.

    Nothing that the user wrote is replaced, and the run reads back as the same result.
    """
    tags, parameters = run.data.tags, run.data.params
    if tags.get(schema.KIND_TAG) != "trial" or _DESCRIBED_TAG in tags:
        return {}, {}
    with suppress(Refusal):  # an edited or newer run stays as it is
        result = schema.result_of(run, "")
        added = {} if schema.NAME_TAG in tags else schema.name_tags(result)
        added |= {} if has_users_description(tags) else description_tags(result)
        return (
            {key: value for key, value in added.items() if tags.get(key) != value},
            {k: v for k, v in schema.parameters_of(result).items() if k not in parameters},
        )
    return {}, {}


def has_only_unsupported_failures(statuses: Sequence[str]) -> bool:
    """Whether a sweep measured something, and nothing but unsupported cells went wrong in it."""
    found = set(statuses)
    return bool(found & set(COMPLETED)) and found - set(COMPLETED) == {"unsupported"}
