"""An archive gives all of its files unchanged, or is refused; and it expands only so far."""

import gzip
import io
import os
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.data.files import expansion, tree
from tests.data.mutations import fuzzed, spoiled_bytes

FILES = {"set/a.txt": b"first file\n" * 3, "set/b.txt": bytes(range(40))}


def tar_bytes(files, packing="", links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{packing.replace('gz', '')}") as tar:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(info, io.BytesIO(data))
        for name, target in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, target
            tar.addfile(info)
    return gzip.compress(content.getvalue(), mtime=0) if packing == "gz" else content.getvalue()


def zip_bytes(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name) if isinstance(name, str) else name, data, method)
    return content.getvalue()


PACKED = {f"set.tar.{kind}": tar_bytes(FILES, kind) for kind in ("gz", "bz2", "xz")}
PACKED["set.zip"] = zip_bytes(FILES)


def unpacked(name, content):
    Path(name).write_bytes(content)
    return dict(tree.read_files(Path(name), lambda name: name.endswith(".txt")))


def unpacked_or(fallback, name, content):
    try:
        return unpacked(name, content)
    except Refusal:
        return fallback


@pytest.mark.parametrize("name", PACKED)
def test_no_changed_byte_and_no_cut_loses_or_alters_a_file(name):
    sound = PACKED[name]
    assert unpacked(name, sound) == FILES
    for at, byte in enumerate(sound):
        assert unpacked_or(FILES, name, sound[:at] + bytes([byte ^ 64]) + sound[at + 1 :]) == FILES
        assert unpacked_or(FILES, name, sound[:at]) == FILES


@fuzzed
@given(st.sampled_from(sorted(PACKED)), st.data())
def test_any_bytes_give_every_file_or_a_refusal(name, data):
    assert unpacked_or(FILES, name, data.draw(spoiled_bytes(PACKED[name]))) == FILES


@fuzzed
@given(spoiled_bytes(tar_bytes(FILES)[:3072]))
def test_a_plain_tar_has_sums_for_its_names_alone(content):
    """It may also become an archive without files, which every reader refuses."""
    assert unpacked_or({}, "set.tar", content).keys() in (FILES.keys(), set())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tar_bytes(FILES) + tar_bytes({"more.txt": b"x"}), "does not end at"),
        (tar_bytes(FILES)[:1024] + bytes(2**22), "does not end at"),
        (tar_bytes({**FILES, "./set/a.txt": b"newer"}), "holds set/a.txt twice"),
        (tar_bytes({"x" * 2**20: b""}), "a header claims"),
        (tar_bytes({}, links=[("a.txt", "b.txt"), ("b.txt", "a.txt")]), "is a link"),
    ],
    ids=["two joined", "half downloaded", "appended to", "endless name", "circle"],
)
def test_a_tar_that_would_read_wrongly_is_refused(content, cause):
    with pytest.raises(Refusal, match=cause):
        unpacked("set.tar", content)


def test_a_link_in_an_archive_never_reaches_a_file_outside(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("not of the set")
    link = zipfile.ZipInfo("a.txt")
    link.external_attr = stat.S_IFLNK << 16
    for name, content in (
        ("set.tar", tar_bytes({}, links=[("a.txt", str(outside))])),
        ("set.zip", zip_bytes({link: str(outside)})),
    ):
        with pytest.raises(Refusal, match="is a link"):
            unpacked(name, content)
    assert unpacked("set.tar", tar_bytes({"../x.txt": b"x"})) == {"../x.txt": b"x"}
    assert not (tmp_path.parent / "x.txt").exists()


def test_joined_gzip_files_are_read_to_their_end():
    joined = gzip.compress(b"one ") + gzip.compress(b"two")
    assert unpacked("set.zip", zip_bytes({"a.txt.gz": joined})) == {"a.txt": b"one two"}


@pytest.mark.parametrize("path", [".", "a.txt"])
def test_a_pipe_is_refused_and_not_waited_for(path):
    os.mkfifo("a.txt")
    with pytest.raises(Refusal, match="is a pipe"):
        list(tree.open_files(Path(path), "a.txt".__eq__))


BLANK = b"\n" * 2**21
BOMBS = {
    "set.zip": lambda: zip_bytes({"a.txt": BLANK}),
    "set.tar.xz": lambda: tar_bytes({"unwanted": BLANK, "a.txt": b"x"}, "xz"),
    "a.txt.gz": lambda: gzip.compress(BLANK),
    "nested.zip": lambda: zip_bytes({"a.txt.gz": gzip.compress(BLANK)}),
}


@pytest.mark.parametrize("name", BOMBS)
def test_expansion_past_the_limit_is_refused_before_any_of_it_is_parsed(name, monkeypatch):
    Path(name).write_bytes(BOMBS[name]())

    def first_bytes(count):
        return next(file.read(count) for _, file in tree.open_files(Path(name), "a.txt".__eq__))

    assert first_bytes(-1) in (BLANK, b"x")
    monkeypatch.setattr(expansion, "FREE_BYTES", 2**20)
    with pytest.raises(Refusal, match="200 times its size, the limit"):
        first_bytes(2**20)


def test_many_files_share_one_limit(monkeypatch):
    monkeypatch.setattr(expansion, "FREE_BYTES", 2 * len(BLANK))
    with pytest.raises(Refusal, match="the limit for packed data"):
        unpacked("set.zip", zip_bytes({f"{n}.txt.gz": gzip.compress(BLANK) for n in range(4)}))


@pytest.mark.parametrize(
    "name", ["wikitext-2", "multi30k", "squad", "coco", "cifar10/cifar-10-binary-subset.tar.gz"]
)
def test_real_sets_pass_at_any_size_with_a_tenth_of_the_ratio(real_data, monkeypatch, name):
    monkeypatch.setattr(expansion, "FREE_BYTES", 0)
    monkeypatch.setattr(expansion, "MAX_RATIO", expansion.MAX_RATIO // 10)
    files = tree.read_files(real_data / name, lambda name: not name.endswith(".tar"))
    assert sum(len(content) for _, content in files) > 2**20
