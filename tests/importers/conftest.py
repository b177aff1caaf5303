from pathlib import Path

import pytest

from suite.importers.overrides import complete, parse_overrides
from suite.importers.recognise import read_sources


@pytest.fixture
def read():
    """Reads paths and key=value words as `suite import` does, without a store."""

    def results(*words):
        findings = read_sources([word for word in words if isinstance(word, Path)]).findings
        complete(findings, parse_overrides([w for w in words if isinstance(w, str)]), list)
        return [finding.result for finding in findings]

    return results


@pytest.fixture
def write(tmp_path):
    def file(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return file


@pytest.fixture
def published(real_data):
    return real_data / "published"
