"""`save=true`: when the weights are written, and what is left if that fails."""

import errno
import json
import zipfile
from dataclasses import dataclass, replace

import pytest

from suite.core.identity import request_id
from suite.report.trials import summary
from tests.support.fake_trainer import FakeTrainer, record
from tests.support.results import measured
from tests.support.specs import pretend_spec

THROUGHPUT = ("model=toy_mlp", "protocol=throughput")


@dataclass
class Saving(FakeTrainer):
    """Saving takes an hour, and much memory."""

    has_room: bool = True
    memory_gb: float = 1.0

    def save(self, directory):
        self.clock.advance(3600)
        self.memory_gb = 9.0
        (directory / "model.pt").write_bytes(b"12345")
        if not self.has_room:
            raise OSError(errno.ENOSPC, "No space left on device")

    def device_memory_gb(self):
        return self.memory_gb


def run(folder, *words, **behaviour):
    folder.mkdir()
    trainer = Saving(**behaviour)
    return record(pretend_spec(*THROUGHPUT, *words), trainer, folder, trainer.clock)[0]


def test_saving_changes_no_figure(tmp_path):
    plain, saved = run(tmp_path / "plain"), run(tmp_path / "saved", "save=true")
    assert saved.metrics == pytest.approx(plain.metrics)
    assert (tmp_path / "saved/weights/model.pt").read_bytes() == b"12345"
    assert saved.observed["weights_bytes"] == 5
    assert "weights/" in summary(replace(measured(), observed=saved.observed))
    assert not (tmp_path / "plain/weights").exists()


def test_a_run_that_diverged_keeps_no_weights(tmp_path):
    result = run(tmp_path / "run", "save=true", losses=float("nan"))
    assert (result.status, list(tmp_path.glob("run/weights*"))) == ("diverged", [])


def test_a_full_disk_leaves_no_half_of_the_weights(tmp_path):
    with pytest.raises(OSError, match="No space"):
        run(tmp_path / "run", "save=true", has_room=False)
    assert not list(tmp_path.glob("run/weights*"))


def test_resume_takes_no_run_without_weights_for_one_that_asks_for_them():
    assert request_id(pretend_spec(*THROUGHPUT)) != request_id(pretend_spec(*THROUGHPUT, save=True))


def test_a_bundle_leaves_the_weights_out_and_says_so(suite, store, tmp_path):
    (weights := tmp_path / "files/weights").mkdir(parents=True)
    (weights / "config.json").write_text("{}")
    (weights.parent / "spec.json").write_text("{}")
    store.add(measured(), None, weights.parent)
    status, out, err = suite("export", "runs.zip")
    assert status == 0, err
    names = json.dumps(zipfile.ZipFile("runs.zip").namelist())
    assert ("spec.json" in names, "weights" in names) == (True, False)
    assert "Left out the trained weights" in out + err
