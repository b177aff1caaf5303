import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.data.files import tree
from suite.data.text import lines
from suite.data.text.lines import lines_of, read_lines

LINES = ["Größe € 😀", "", "  two  spaces ", "last"]
TEXT = "".join(f"{line}\n" for line in LINES)
_LINE = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\n\r\x1a\ufeff"))


def split(content):
    return list(lines_of("a.txt", io.BytesIO(content)))


def read_all(path):
    return {
        name: list(found) for name, found in read_lines(path, lambda name: name.endswith(".txt"))
    }


@given(
    st.lists(_LINE, max_size=6),
    st.sampled_from(["\n", "\r\n", "\r\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.integers(4, 20),
)
def test_lines_come_back_however_they_were_saved_and_wherever_a_chunk_ends(
    wanted, end, encoding, chunk
):
    with patch.object(lines, "_CHUNK_BYTES", chunk):
        assert split("".join(line + end for line in wanted).encode(encoding)) == wanted


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (b"a\nb", ["a", "b"]),
        (b"a\r\nb\r\n\x1a", ["a", "b"]),
        ("\ufeffa\n\ufeffb\n".encode(), ["a", "b"]),
        ("\ufeffa\r\nb".encode("utf-16-be"), ["a", "b"]),
        ("a\rb\u2028c\x85d\x0ce\nf\n".encode(), ["a\rb\u2028c\x85d\x0ce", "f"]),
    ],
)
def test_only_real_line_ends_split(content, wanted):
    assert split(content) == wanted


def test_a_long_file_with_carriage_returns_alone_is_not_one_long_line(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_CHARS", 10)
    monkeypatch.setattr(lines, "_CHUNK_BYTES", 7)
    assert split(b"word\r" * 20) == ["word"] * 20


@pytest.mark.parametrize("chunk", [4, 1024])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("one\ntwo\nGröße\n".encode("cp1252"), "a.txt, line 3, is not UTF-8"),
        ("one\nö".encode()[:-1], "a.txt, line 2, is not UTF-8"),
        ("one\ntwo".encode("utf-16")[:-1], "a.txt, line 2, is not UTF-16"),
        ("one\n".encode("utf-16-le"), "line 1, holds a zero byte"),
    ],
)
def test_other_encodings_are_refused_with_file_and_line(monkeypatch, content, cause, chunk):
    monkeypatch.setattr(lines, "_CHUNK_BYTES", chunk)
    with pytest.raises(Refusal, match=cause):
        split(content)


@pytest.mark.parametrize(("packer", "kind"), [(bz2, "a bzip2"), (lzma, "an xz")])
def test_another_format_is_not_taken_for_another_encoding(packer, kind):
    with pytest.raises(Refusal, match=f"a.txt is {kind} file"):
        split(packer.compress(TEXT.encode()))


def test_a_zip_that_python_cannot_unpack_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("a.txt", TEXT)
        archive.getinfo("a.txt").compress_type = 9  # Deflate64
    with pytest.raises(Refusal, match=r"Unpack .*set\.zip first"):
        read_all(tmp_path / "set.zip")


def test_an_endless_line_is_refused_without_reading_on():
    stream = io.BytesIO(b"short\n" + b"x" * 5 * lines.MAX_LINE_CHARS)
    with pytest.raises(Refusal, match="line 2, is longer than 1,000,000 characters"):
        list(lines_of("a.txt", stream))
    assert stream.tell() < 3 * lines.MAX_LINE_CHARS


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("holder", ["file", "folder", "set.tar.gz", "set.zip"])
def test_every_container_streams_past_the_limit_of_whole_files(
    tmp_path, monkeypatch, holder, zipped
):
    monkeypatch.setattr(tree, "MAX_FILE_BYTES", 4)
    (folder := tmp_path / "set").mkdir()
    file = folder / ("a.txt.gz" if zipped else "a.txt")
    # Two gzip members, as `cat a.gz b.gz` makes.
    halves = TEXT.encode()[:9], TEXT.encode()[9:]
    file.write_bytes(b"".join(map(gzip.compress, halves) if zipped else halves))
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as tar:
        tar.add(file, file.name)
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(file, file.name)
    path = {"file": file, "folder": folder}.get(holder, tmp_path / holder)
    assert read_all(path) == {"a.txt": LINES}


@pytest.mark.parametrize("kept", [20, -12])
def test_a_cut_off_file_is_refused(tmp_path, kept):
    text = "".join(f"line {number}\n" for number in range(5000))
    (file := tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode())[:kept])
    with pytest.raises(Refusal, match="damaged or cut off"):
        read_all(file)
