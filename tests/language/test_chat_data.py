import json
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from suite.core.errors import Refusal
from suite.data.chat import reader
from suite.data.chat.packing import as_arrays, best_fit
from suite.data.chat.templating import chat_examples
from tests.language.builders import jsonl, repository, sums, tokenizer, words
from tests.support.specs import staged_spec

FORMS = {
    "messages": lambda q, a: {
        "messages": [{"role": "user", "content": q}, {"role": "assistant", "content": a}]
    },
    "sharegpt": lambda q, a: {
        "conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]
    },
    "completion": lambda q, a: {"Prompt": q, "Completion": a},
    "alpaca": lambda q, a: {"instruction": q, "input": "", "output": a},
}
FILES = {
    "a.jsonl": jsonl,
    "a.json": lambda path, rows: path.write_text(json.dumps(rows, indent=2), "utf-8-sig"),
    "windows.jsonl": lambda path, rows: path.write_text(
        "\r\n\r\n".join(map(json.dumps, rows)), "utf-16"
    ),
    "a.parquet": lambda path, rows: parquet.write_table(pyarrow.Table.from_pylist(rows), path),
}


def read(source):
    (folder := source.parent / f"read-{source.name}").mkdir()
    facts = reader.read(source, {}, folder)
    return facts, {s: [c for _, c in reader.conversations(folder, s)] for s in ("train", "eval")}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_every_file_gives_the_same_conversations(tmp_path, form, name):
    FILES[name](tmp_path / name, [FORMS[form](*pair) for pair in sums()])
    facts, splits = read(tmp_path / name)
    assert facts["samples"] == {"train": 38, "eval": 2}
    found = sorted(splits["train"] + splits["eval"], key=str)
    assert found == sorted((FORMS["messages"](*pair) for pair in sums()), key=str)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"prompt": "a", "completion": ', "not valid JSON"),
        ('{"prompt": "a", "completion": ""}', "no answer"),
        ('{"text": "prose"}', "dataset=text"),
        ('{"messages": [{"role": "robot", "content": "a"}]}', "the role 'robot'"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(tmp_path, line, cause):
    good = json.dumps({"prompt": "a", "completion": "b"})
    (tmp_path / "a.jsonl").write_text("\n".join([good, "", good, line, good]))
    with pytest.raises(Refusal, match=f"a.jsonl, line 4, .*{cause}"):
        read(tmp_path / "a.jsonl")


@pytest.mark.parametrize("name", FILES)
def test_dataset_text_points_chat_data_to_dataset_chat(tmp_path, name):
    FILES[name](tmp_path / name, [FORMS["sharegpt"](*pair) for pair in sums()])
    with pytest.raises(Refusal, match="Type dataset=chat"):
        staged_spec("model=gpt2_tiny", "dataset=text", f"dataset.path={name}")


def test_the_loss_is_on_each_answer_and_the_end_of_its_turn_alone():
    turns = [("system", "Be brief"), ("user", "Hi"), ("assistant", "Yo"), ("user", "Yo?"), ("assistant", "Hi!")]  # fmt: skip
    conversation = {"messages": [{"role": role, "content": text} for role, text in turns]}
    letters = tokenizer()
    ((ids, marks),) = chat_examples(letters, [("here", conversation)])
    assert letters.decode(ids) == letters.apply_chat_template(
        conversation["messages"], tokenize=False
    )
    assert letters.decode(np.compress(marks, ids)) == "Yo</s>Hi!</s>"


@given(st.lists(st.integers(1, 50), max_size=60))
def test_packing_places_each_example_once_and_leaves_no_two_rows_that_could_be_one(lengths):
    rows = best_fit(np.array(lengths, int), 50)
    assert sorted(n for row in rows for n in row) == list(range(len(lengths)))
    filled = sorted(sum(lengths[n] for n in row) for row in rows)
    assert all(each <= 50 for each in filled)
    assert len(filled) < 2 or filled[0] + filled[1] > 50


def test_no_token_predicts_the_next_example():
    first, second = (np.array([5, 6, 7]), np.array([0, 1, 1])), (np.array([8, 9]), np.array([1, 1]))
    arrays = {name: a[0].tolist() for name, a in as_arrays([[first, second]], 7).items()}
    assert arrays == {
        "inputs": [5, 6, 7, 8, 9, 0, 0],
        "targets": [6, 7, 0, 9, 0, 0, 0],
        "positions": [0, 1, 2, 0, 1, 0, 1],
        "weights": [1, 1, 0, 1, 0, 0, 0],
    }


def test_long_examples_are_counted(tmp_path):
    request = words(repository(tmp_path / "repo"))
    pairs = [*sums(), ("1+1", "2" * 200), ("1" * 200, "2")]
    jsonl(tmp_path / "sums.jsonl", [FORMS["completion"](*pair) for pair in pairs])
    data = staged_spec(*request).prepared
    counts = [data.details["observed"][f"examples{end}"] for end in ("", "_truncated", "_left_out")]
    assert counts == [42, 1, 1]
    assert "1 were cut to 96 tokens, and 1 were left out" in data.caveats["long_examples"]


def test_gsm8k_is_read_whole_with_its_own_test_set(real_data, tmp_path):
    facts = reader.read(Path(real_data, "gsm8k"), {}, tmp_path)
    assert facts["samples"] == {"train": 7473, "eval": 1319}
