import gzip
import shutil

import pytest

from suite.core.errors import Refusal
from suite.data.originals import read_original
from suite.data.text.store import cached_lines
from tests.translation.corpora import ENGLISH, GERMAN, PLAIN, dataset, staged, write


def read(path, **options):
    entry, data = read_original(dataset(path, **options))
    return {file.stem: list(cached_lines(file)) for file in entry.directory.glob("*.txt")}, data


def renamed(pattern):
    return {pattern.format(*name.split(".")): lines for name, lines in PLAIN.items()}


def saved(encode):
    return {name: encode("\n".join(lines) + "\n") for name, lines in PLAIN.items()}


WHOLE = {
    "train.source": ENGLISH,
    "train.target": GERMAN,
    "eval.source": ENGLISH[:23],
    "eval.target": GERMAN[:23],
}
SAME = {
    "crlf and bom": saved(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
    "utf-16": saved(lambda text: text.encode("utf-16")),
    "no last newline": {**PLAIN, "train.de": "\n".join(GERMAN).encode()},
    "empty lines end one file": {**PLAIN, "train.de": [*GERMAN, "", " "]},
    "empty lines in both": saved(lambda text: text.replace("\n", "\n\n").encode()),
    "spaces around": saved(lambda text: text.replace("\n", " \n\t").encode()),
    "gzip": {f"{n}.gz": gzip.compress(text) for n, text in saved(str.encode).items()},
    "capitals": {name.upper(): lines for name, lines in PLAIN.items()},
    "both languages in the name": renamed("{0}.de-en.{1}.txt"),
    "a folder a language": renamed("train-data/{1}/{0}.txt"),
    "other files": {**PLAIN, "README.en": ["x"], "test.en": ["a"], "test.de": ["b"]},
    "an unnamed training pair": {n.replace("train", "europarl"): x for n, x in PLAIN.items()},
}


@pytest.mark.parametrize("case", SAME)
def test_files_as_people_save_them_read_alike(tmp_path, case):
    text, data = read(write(tmp_path / "saved", SAME[case]))
    assert text == WHOLE
    assert data.fingerprint == read(write(tmp_path / "plain", PLAIN))[1].fingerprint


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_like_its_folder(tmp_path, kind):
    archive = shutil.make_archive("set", kind, write(tmp_path / "plain", PLAIN))
    assert read(tmp_path / archive)[0] == WHOLE


def test_only_a_line_feed_ends_a_sentence(tmp_path):
    odd = ["a\rb", "c\u2028d", "e\x85f\x0cg"]
    text, _ = read(write(tmp_path / "odd", {**PLAIN, "val.en": odd, "val.de": GERMAN[:3]}))
    assert (text["eval.source"], text["eval.target"]) == (odd, GERMAN[:3])


def test_a_lone_pair_of_any_names_gives_its_last_tenth_to_evaluation(tmp_path, capsys):
    folder = write(tmp_path / "lone", {"english.txt": ENGLISH, "deutsch.txt": GERMAN})
    text, _ = read(folder, source="deutsch.txt", target="english.txt")
    assert (text["train.source"], text["eval.target"]) == (GERMAN[:54], ENGLISH[54:])
    assert "scoring their last lines" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"train.de": GERMAN[:-1]}, {}, "train.en has 60 lines, but train.de has 59"),
        ({"val.de": ["German", *GERMAN[:23]]}, {}, "val.en has 23 lines, but val.de has 24"),
        ({"val.de": ["", *GERMAN[:23]]}, {}, "23 lines, but val.de has 24"),
        ({"val.de": None}, {}, "val.en has no counterpart"),
        ({"val.en": [], "val.de": []}, {}, "val.en and val.de are empty"),
        ({"val.de": [""] * 23}, {}, "Every reference translation of parallel is empty"),
        ({"train.de": [""] * 60}, {}, "No pair .* 60 with an empty side"),
        ({"val.de": "Tür\n".encode("cp1252")}, {}, "val.de, line 1, is not UTF-8"),
        ({"val.de.gz": gzip.compress(b"x")}, {}, "val.de twice"),
        ({"train.b.en": ["a"], "train.b.de": ["b"]}, {}, "Several pairs .* dataset.train_split"),
        ({"val.en": ["ö" * 600], "val.de": ["b"]}, {}, "sentence 1 has 1,201 tokens"),
        ({}, {"target": "fr"}, "no two files whose names differ only in .en. and .fr."),
        ({}, {"eval_split": "test"}, "No files fit dataset.eval_split=test"),
        ({}, {"source": None}, "dataset.source=en dataset.target=de"),
        ({}, {"target": "EN"}, "Name the two languages"),
        ({}, {"bleu_tokenizer": "flores200"}, "without a download"),
    ],
)
def test_what_cannot_be_trusted_is_refused_with_its_cause(changes, options, cause):
    files = {name: lines for name, lines in {**PLAIN, **changes}.items() if lines is not None}
    with pytest.raises(Refusal, match=cause):
        staged(files, **options)


def test_a_batch_must_hold_the_longest_sentence():
    with pytest.raises(Refusal, match=r"batch_tokens=8 cannot hold .* recipe.max_length=8"):
        staged(PLAIN, "batch_tokens=8")


def test_another_direction_is_not_the_published_set(tmp_path):
    folder, usual = write(tmp_path / "plain", PLAIN), {"usual_direction": ["en", "de"]}
    assert read(folder, **usual)[1].caveats == {}
    _, data = read(folder, source="de", target="en", **usual)
    assert "from de to en" in data.caveats["unofficial_data"]
