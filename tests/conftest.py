import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from suite import cli
from suite.core.privacy import forbid_outside_contact

forbid_outside_contact()
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED_DATA = Path(os.environ.get("SUITE_TEST_DATA", Path(__file__).parents[2] / "shared/data"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder, store, cache and device locks, and sees no GPU."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUITE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name in [
        name for name in os.environ if name.startswith(("MLFLOW_EXPERIMENT", "CODECARBON_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("COLUMNS", "1000")  # as in a pipe, whatever the tester's terminal
    monkeypatch.delenv("SUITE_PRICES", raising=False)
    monkeypatch.delenv("SUITE_PENDING", raising=False)
    # Other tests load the cores, so a real trial is often contended. It must still run only once.
    monkeypatch.setenv("SUITE_RERUNS", "0")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def torch_unclaimed():
    """Claiming a device sets switches for the whole process, which no later test may rely on."""
    yield
    if torch := sys.modules.get("torch"):
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(False)
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = True
        torch.backends.cudnn.benchmark = False
        torch.backends.mkldnn.matmul.fp32_precision = "none"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets and published results. CI must have it."""
    if not SHARED_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"no real data in {SHARED_DATA}; set SUITE_TEST_DATA"
        )
    return SHARED_DATA


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to create its tables, so that is done once."""
    from suite.store.location import Location
    from suite.store.tracking import Store

    location = Location.resolve(str(tmp_path_factory.mktemp("template")))
    Store(location)
    return location.database_file.read_bytes()


@pytest.fixture
def new_store(empty_database, tmp_path):
    """Makes an empty store in a folder; `mlruns` is the one that commands use by default."""
    from suite.store.location import Location
    from suite.store.tracking import Store

    def make(folder="mlruns"):
        location = Location.resolve(str(tmp_path / folder))
        location.database_file.parent.mkdir(parents=True)
        location.database_file.write_bytes(empty_database)
        return Store(location)

    return make


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture
def suite(capsys, monkeypatch):
    """Runs the program in this process, and gives its exit status, output and errors."""
    monkeypatch.setattr("suite.core.stopping.listen", lambda: None)

    def run(*arguments):
        capsys.readouterr()
        status = cli.main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def quiet_machine(monkeypatch):
    """Other tests load the cores. A real trial that this process supervises is then still evidence."""
    monkeypatch.setattr("suite.summary.warnings.OTHER_LOAD_SHARE", float("inf"))


@pytest.fixture
def quick(monkeypatch, quiet_machine, store):
    """The overrides for a real worker process with a fake trainer, which starts in no time."""
    from tests.support.fake_trainer import QUICK

    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    return QUICK


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and xdist stops if its workers name a test differently."""
    return argname if isinstance(val, bytes) else None
