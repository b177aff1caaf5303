import tarfile
import tracemalloc
from pathlib import Path

import pytest

from suite.core.errors import Refusal
from suite.data.originals import read_original
from suite.data.text import readers
from suite.data.text.store import cached_lines
from tests.support.specs import requested_spec, staged_spec

LINES = [f"line {number:03} of some text" for number in range(100)]


def folder_of(files, name="set"):
    for file, lines in files.items():
        (path := Path(name, file)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return Path(name).resolve()


def read(source, reader=readers.plain):
    (directory := Path(f"read-{source.name}")).mkdir()
    facts = reader(source, {}, directory)
    assert sorted(path.name for path in directory.iterdir()) == ["eval.txt", "train.txt"]
    return facts, *(list(cached_lines(directory / f"{s}.txt")) for s in ("train", "eval"))


def test_wikitext_2_has_its_published_tokens_and_vocabulary(real_data):
    data = staged_spec("model=lstm_lm", f"dataset.path={real_data / 'wikitext-2'}").data
    assert data.details["tokens"] == {"train": 2_088_628, "eval": 217_646}
    assert (data.classes, data.caveats) == (33_278, {})


def test_a_part_of_wikitext_says_so():
    source = folder_of({"wiki.train.tokens": LINES, "Wiki.Valid.Tokens": LINES[:9]})
    _, data = read_original(requested_spec("model=lstm_lm", f"dataset.path={source}").dataset)
    assert "600 training and 54 evaluation samples, against 2,088,628" in data.caveats["subset"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["wiki.train.tokens", "wiki.test.tokens"], "has no wiki.valid.tokens"),
        (["a/wiki.train.tokens", "b/wiki.train.raw", "a/wiki.valid.tokens"], "holds both"),
    ],
)
def test_wikitext_needs_one_file_of_each_split(names, cause):
    with pytest.raises(Refusal, match=cause):
        read(folder_of(dict.fromkeys(names, LINES)), readers.wikitext)


def test_without_a_validation_file_the_last_twentieth_is_held_out():
    facts, train, held_out = read(folder_of({"test": LINES}) / "test")
    assert (train, held_out) == (LINES[:95], LINES[95:])
    assert facts["samples"] == {"train": 95 * 6, "eval": 5 * 6}


@pytest.mark.parametrize(
    "name", ["valid.txt", "VAL/a.txt", "ptb.valid.txt", "news_dev.txt", "test.txt"]
)
def test_a_file_named_for_evaluation_is_held_out(name):
    files = {"the test of time.txt": LINES[50:], "dev-notes.txt": LINES[:50], name: ["held out"]}
    assert read(folder_of(files))[1:] == (LINES, ["held out"])


def test_files_that_are_not_used_are_named(capsys):
    files = dict.fromkeys(["train.txt", "valid.txt", "test.txt", "README.md", "b.pdf"], LINES)
    assert read(folder_of(files))[1:] == (LINES, LINES)
    assert "Not used: README.md, b.pdf, test.txt" in capsys.readouterr().err


def test_an_archive_in_any_order_is_the_same_set_as_its_folder(tmp_path):
    folder = folder_of({"a.txt": LINES[:40], "b.txt": LINES[40:]})
    with tarfile.open(tmp_path / "set.tar", "w") as tar:
        for name in ("b.txt", "a.txt"):
            tar.add(folder / name, f"set/{name}")
    assert read(tmp_path / "set.tar") == read(folder)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.pdf": LINES}, "no training text"),
        ({"a.txt": []}, "no words to train on"),
        ({"a.txt": ["all on one line"]}, "no words to train on"),
        ({"a.txt": LINES, "valid.txt": ["", " "]}, "no words to evaluate on"),
    ],
)
def test_a_set_without_text_is_refused(files, cause):
    with pytest.raises(Refusal, match=cause):
        read(folder_of(files))


def test_memory_does_not_grow_with_the_text(tmp_path):
    (file := tmp_path / "large.txt").write_text(("x" * 9999 + "\n") * 3000)
    tracemalloc.start()
    facts = readers.plain(file, {}, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert facts["lines"] == {"train": 2895, "eval": 105}  # the hold-out stops at 1 MB
    assert peak < file.stat().st_size / 3
