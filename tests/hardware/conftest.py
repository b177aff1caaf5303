import threading
from dataclasses import replace

import pytest

from suite.hardware.catalog import entries
from suite.hardware.select import check_request_fits, place
from tests.support.machines import Machine
from tests.support.specs import requested_spec


@pytest.fixture
def machine(monkeypatch, tmp_path):
    yield (machine := Machine(monkeypatch, tmp_path))
    assert machine.wrong_words() == []


@pytest.fixture(autouse=True)
def no_poller_outlives_its_test():
    yield
    assert [thread for thread in threading.enumerate() if thread.name == "poller"] == []


@pytest.fixture
def smi(real_data):
    """The real output of a monitor, by its file's name."""
    return lambda name: (real_data / "published/smi" / name).read_text()


@pytest.fixture
def placed():
    """Changes the spec and not the config, which takes far longer to compose."""

    def make(hw="auto", **changes):
        spec = place(
            replace(requested_spec(), hw=hw, hw_patterns=entries()[hw].patterns, **changes)
        )
        check_request_fits(spec)
        return spec

    return make
