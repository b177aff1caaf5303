import hashlib
import http.server
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from suite.core.errors import Refusal
from suite.data import cache, originals
from suite.data.image import feeds
from tests.support.images import class_folders, picture
from tests.support.specs import requested_spec, staged_spec

WHOLE = (
    "dataset=imagenette",
    "dataset.train_samples=6",
    "dataset.eval_samples=6",
    "recipe.image_size=14",
)


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[:-1] + bytes([b[-1] ^ 1])])
def test_a_damaged_entry_is_built_again(damage):
    file = Path(staged_spec().data.directory, "train.bin")
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    os.utime(file, ns=(0, 0))
    assert Path(staged_spec().data.directory, "train.bin").read_bytes() == whole


def test_a_copied_cache_is_used_as_it_is(tmp_path, monkeypatch, capsys):
    staged_spec()
    shutil.copytree(tmp_path / "cache", tmp_path / "copy", copy_function=shutil.copy)
    monkeypatch.setenv("SUITE_CACHE", str(tmp_path / "copy"))
    capsys.readouterr()
    assert staged_spec().data.directory.startswith(str(tmp_path / "copy"))
    assert "Preparing" not in capsys.readouterr().err


def test_a_build_that_fails_leaves_nothing_and_two_at_once_build_once():
    def build(directory, fail=False):
        builds.append(directory)
        (directory / "file").write_text("content")
        if fail:
            raise KeyboardInterrupt
        return {}

    builds = []
    with pytest.raises(KeyboardInterrupt):
        cache.find_or_build("entry", partial(build, fail=True))
    assert cache.find("entry") is None
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: cache.find_or_build("entry", build), range(4)))
    assert len(builds) == 2


def test_a_changed_source_is_a_different_set(tmp_path):
    words = (*WHOLE, f"dataset.path={class_folders(tmp_path / 'set')}")
    before = staged_spec(*words).data.fingerprint
    (tmp_path / "set/train/cat/0.jpg").write_bytes(picture(99, (50, 50)))
    originals._signature.cache_clear()  # as a new command would
    assert staged_spec(*words).data.fingerprint != before


def test_only_a_whole_copy_is_used_again_without_its_path(tmp_path):
    dataset = requested_spec(*WHOLE).dataset
    staged_spec(*WHOLE, f"dataset.path={class_folders(tmp_path / 'part', per_class=2)}")
    assert originals.needs_download(dataset)
    whole = staged_spec(*WHOLE, f"dataset.path={class_folders(tmp_path / 'whole')}")
    assert staged_spec(*WHOLE).data == whole.data


def test_a_set_too_large_to_decode_gets_the_jpeg_feed(tmp_path, monkeypatch):
    monkeypatch.setattr(feeds, "MAX_DECODED_BYTES", 1000)
    assert (
        staged_spec(*WHOLE, f"dataset.path={class_folders(tmp_path / 'set')}").data.feed == "jpeg"
    )


@pytest.fixture
def published(tmp_path):
    """A set whose archive is on a server of our own, and the requests that the server got."""
    archive = Path(
        shutil.make_archive(tmp_path / "site/set", "gztar", class_folders(tmp_path / "set"))
    )
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.command)

    with http.server.HTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=archive.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        dataset = requested_spec(*WHOLE).dataset
        downloads = [{"url": url, "md5": hashlib.md5(archive.read_bytes()).hexdigest()}]
        yield (
            replace(dataset, options={**dataset.options, "downloads": downloads}),
            archive,
            requests,
        )
        server.shutdown()


def test_a_download_is_checked_shows_progress_and_happens_once(published, capfd):
    dataset, archive, requests = published
    whole = archive.read_bytes()
    archive.write_bytes(whole[:-9])
    with pytest.raises(Refusal, match=r"checksum is wrong.*dataset\.path"):
        feeds.prepare(dataset, 14)
    archive.write_bytes(whole)
    assert feeds.prepare(dataset, 14).train_samples == 6
    assert requests
    requests.clear()
    shutil.rmtree(next(cache.entries_dir().glob("imagenette-*/")))
    assert feeds.prepare(dataset, 28).side == 32
    assert requests == []
    assert "100%" in capfd.readouterr().err


def test_our_addresses_and_checksums_are_torchvisions():
    from torchvision import datasets

    def downloads(name):
        return {
            (d["url"], d["md5"])
            for d in requested_spec(f"dataset={name}").dataset.options["downloads"]
        }

    for name, theirs in (("mnist", datasets.MNIST), ("fashion_mnist", datasets.FashionMNIST)):
        assert downloads(name) == {
            (theirs.mirrors[0] + file, md5) for file, md5 in theirs.resources
        }
    for name, theirs in (("cifar10", datasets.CIFAR10), ("cifar100", datasets.CIFAR100)):
        assert downloads(name) == {(theirs.url, theirs.tgz_md5)}
    assert downloads("imagenette") == {datasets.Imagenette._ARCHIVES["320px"]}


def test_prepare_also_fetches_what_only_a_full_runs_scoring_needs(suite):
    words = ("prepare", "model=dcgan", "dataset=digits", "++model.options.features_path=absent")
    status, _, errors = suite(*words)
    assert (status, "model.options.features_path needs" in errors) == (2, True)
    assert suite(*words, "protocol=throughput")[0] == 0
