"""Nothing that is cut off, by whatever cause, passes for whole."""

import errno
import hashlib
import http.server
import json
import os
import resource
import shutil
import stat
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from suite.core.errors import Refusal
from suite.core.files import write_whole
from suite.data import cache
from suite.data.files import download
from suite.data.files.hub import hub_file
from suite.data.originals import find_original
from suite.data.prepare import stage
from suite.data.splits import save_array
from tests.support.images import class_folders
from tests.support.specs import requested_spec, staged_spec

ROOT = Path(__file__).parents[2]
CONTENT = bytes(range(256)) * 20
IMAGES = ("dataset=imagenette", "dataset.train_samples=40", "dataset.eval_samples=40")
IMAGES += ("recipe.image_size=14",)


@pytest.fixture
def server(monkeypatch):
    """On loopback. It answers every request with its `body` and `headers`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in site.headers.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(site.body)
            site.may_close.wait()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url, site.body, site.headers = f"http://127.0.0.1:{site.server_port}", CONTENT, {}
        site.handle_error = lambda *_: None  # a client that was killed
        site.may_close = threading.Event()
        site.may_close.set()
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.may_close.set()
        site.shutdown()


def listed(server, name="set.bin"):
    return [{"url": f"{server.url}/{name}", "md5": hashlib.md5(server.body).hexdigest()}]


@pytest.fixture
def mishaps(server, tmp_path):
    """A download, image files, decoded images, a staged copy, weights, text and a tokenizer."""
    folder = class_folders(tmp_path / "set", per_class=20, size=(8, 8))
    server.body = Path(shutil.make_archive("set", "gztar", folder)).read_bytes()
    save_file({"weight": np.ones(3000, np.float32)}, "model.safetensors")
    Path("text.txt").write_text("".join(f"word{n % 7} and word{n % 5}\n" for n in range(900)))

    images = requested_spec(*IMAGES)
    options = {**images.dataset.options, "downloads": listed(server, "set.tar.gz")}
    weights = {"repo": "ours", "path": str(tmp_path), "convert": "builtins:dict"}
    specs = [
        replace(images, dataset=replace(images.dataset, options=options)),
        replace(
            images,
            dataset=replace(images.dataset, path=str(folder)),
            model=replace(images.model, pretrained=weights),
        ),
        requested_spec(
            "model=lstm_lm_small", "dataset=text", f"dataset.path={tmp_path / 'text.txt'}"
        ),
    ]
    for number, spec in enumerate(specs):
        spec.write(tmp_path / f"spec{number}.json")

    def run(kind, count, wrapper=()):
        command = [*wrapper, sys.executable, "-m", "tests.data.mishaps", kind, str(count), tmp_path]
        outcome = json.loads(subprocess.check_output(command, cwd=ROOT))
        assert outcome["entries"] == 9
        return {int(status): times for status, times in outcome["statuses"].items()}

    return run


@pytest.mark.parametrize("count", [10, pytest.param(300, marks=pytest.mark.slow)])
def test_sigkill_at_any_moment(mishaps, count):
    statuses = mishaps("kills", count)
    assert statuses.keys() <= {-9, 0}  # a download in fewer pieces has fewer moments
    assert statuses[-9] >= 0.9 * count


@pytest.mark.system
def test_a_file_that_cannot_be_written_to_its_end(mishaps):
    assert mishaps("short_files", 100).keys() == {2}


@pytest.mark.system
def test_a_disk_that_fills_up(mishaps):
    assert mishaps("full_disks", 15, ["unshare", "--mount", "--map-root-user"]) == {2: 15}


def test_an_array_whose_last_bytes_do_not_fit_is_an_error():
    """np.save would say nothing, and space that is freed meanwhile would let the entry be sealed."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_array(Path("index.npy"), np.zeros(2000, np.uint8))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_four_at_once(mishaps):
    assert mishaps("crowds", 1) == {0: 4}


@pytest.mark.system
def test_four_at_once_on_a_disk_that_ignores_locks(mishaps):
    assert mishaps("crowds_without_locks", 5).keys() <= {0, 2}


def test_a_child_that_outlives_its_command_cannot_write_into_the_next_attempt():
    """TFDS sets, converted checkpoints and reference features are written by such children."""
    late_writer = "open(input() + '/part', 'w').write('half')"
    killed = (
        "import os; from suite.data import cache;"
        "cache.find_or_build('entry', lambda d: (print(d, flush=True), os.kill(os.getpid(), 9)))"
    )
    its_folder = subprocess.run([sys.executable, "-c", killed], cwd=ROOT, stdout=subprocess.PIPE)
    assert its_folder.returncode == -9

    def build(directory):
        (directory / "part").write_text("whole")
        subprocess.run([sys.executable, "-c", late_writer], input=its_folder.stdout)
        return {}

    assert (cache.find_or_build("entry", build).directory / "part").read_text() == "whole"


def test_a_power_cut_finds_everything_on_the_disk_before_it_has_its_name(monkeypatch, tmp_path):
    def sync(descriptor):
        path = Path(os.readlink(f"/proc/self/fd/{descriptor}"))
        if ".partial" in str(path):
            synced.add((path.stat().st_ino, path.stat().st_mtime_ns))

    synced = set()
    monkeypatch.setattr(os, "fsync", sync)
    staged_spec(*IMAGES, f"dataset.path={class_folders(tmp_path / 'set', per_class=20)}")
    named = [path for path in cache.entries_dir().rglob("*") if path.suffix != ".lock"]
    assert {".staged", ".json", ".bin", ""} <= {path.suffix for path in named}
    assert [p for p in named if (p.stat().st_ino, p.stat().st_mtime_ns) not in synced] == []


@pytest.mark.parametrize("damage", [b"", b"\0" * 9, b"\xff", b"[]", b'{"files": 1}'])
@pytest.mark.parametrize("file", ["*.staged", "imagenette-*/manifest.json"])
def test_a_damaged_pointer_or_manifest_is_no_entry_and_is_mended(tmp_path, file, damage):
    words = (*IMAGES, "dataset.train_samples=6", "dataset.eval_samples=6")
    folder = class_folders(tmp_path / "set")
    spec = requested_spec(*words)
    with_path = replace(spec, dataset=replace(spec.dataset, path=str(folder)))
    stage(with_path)
    next(cache.entries_dir().glob(file)).write_bytes(damage)
    assert find_original(spec.dataset) is None
    stage(with_path)
    assert find_original(spec.dataset)


def test_files_in_an_entrys_subfolders_are_checked_too():
    def build(directory):
        (directory / "shards").mkdir()
        (directory / "shards/0").write_text("whole")
        return {}

    (cache.find_or_build("entry", build).directory / "shards/0").write_text("cut")
    assert cache.find("entry") is None


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (CONTENT[:99], {"Content-Length": "5120"}, "stopped after 99 of 5,120 bytes"),
        (CONTENT[:99], {}, "checksum is wrong"),
        (CONTENT, {"Content-Length": "99"}, "checksum is wrong"),
        (CONTENT, {"Content-Length": str(2**50)}, "over 256 GB"),
        (b"fff\r\n" + CONTENT[:99], {"Transfer-Encoding": "chunked"}, "IncompleteRead"),
        (b"<html>Sign in to this network</html>", {}, "checksum is wrong"),
    ],
    ids=["closes early", "no length", "too short a length", "vast", "cut chunk", "another page"],
)
def test_a_server_that_fails_or_lies_leaves_nothing(server, body, headers, cause):
    files = listed(server)
    server.body, server.headers = body, headers
    with pytest.raises(Refusal, match=cause):
        download.download("set", files)
    assert [path.suffix for path in cache.entries_dir().iterdir()] == [".lock"]
    server.body, server.headers = CONTENT, {}
    assert (download.download("set", files) / "set.bin").read_bytes() == CONTENT


def test_a_server_that_stalls_or_never_ends_is_left(server, monkeypatch):
    server.may_close.clear()
    with monkeypatch.context() as impatient:
        impatient.setattr(download, "_TIMEOUT_S", 0.1)
        with pytest.raises(Refusal, match="timed out"):
            download.download("set", listed(server))
    monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 1000)
    with pytest.raises(Refusal, match="the limit for one download"):
        download.download("set", listed(server))


def test_a_download_needs_a_sum(server):
    with pytest.raises(Refusal, match="could pass for whole"):
        download.download("set", [{"url": f"{server.url}/set.bin", "md5": None}])


@pytest.mark.parametrize(
    "digest",
    [hashlib.sha256(CONTENT), hashlib.sha1(b"blob 5120\0" + CONTENT)],
    ids=["weights", "tokenizer"],
)
def test_the_hubs_own_cache_is_not_trusted(server, monkeypatch, tmp_path, digest):
    from huggingface_hub import constants, hf_hub_download

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    ours = partial(hf_hub_download, endpoint=server.url, token=False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", ours)
    server.headers = {
        "ETag": f'"{digest.hexdigest()}"',
        "X-Repo-Commit": "1" * 40,
        "Content-Length": "5120",
    }
    hub_file("our/model", "file", "").write_bytes(bytes(5120))  # as a power cut leaves it
    assert hub_file("our/model", "file", "").read_bytes() == CONTENT
    shutil.rmtree(tmp_path / "hub")
    server.body = CONTENT[::-1]
    with pytest.raises(Refusal, match="checksum is wrong"):
        hub_file("our/model", "file", "")


def test_a_disk_that_cannot_sync_a_folder_still_takes_files(monkeypatch, tmp_path):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    write_whole(tmp_path / "result.json", "whole")
    assert (tmp_path / "result.json").read_text() == "whole"
    assert cache.find_or_build("entry", lambda _: {"made": True}).facts == {"made": True}
