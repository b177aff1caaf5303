import json
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers

from suite.core.errors import Refusal
from suite.data.text import trained
from suite.data.text.encoder import Encoder
from suite.data.text.store import TokenStore, TokenWriter
from suite.data.text.tokenizer import prepare_tokenizer, tokenizer_digest
from tests.bert.builders import document, question, squad_spec, tokenizer_folder
from tests.support.specs import staged_spec

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
RUSSIAN = "Съешь же ещё этих мягких французских булок"


@pytest.fixture
def text(tmp_path):
    """Random words, so that many merges tie."""
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyzéß", k=5)) for _ in range(300)]
    lines = (" ".join(draw.choices(words, k=8)) + "\n" for _ in range(200))
    (file := tmp_path / "train.txt").write_text("".join(lines), encoding="utf-8")
    return file


def bert_folder(*pieces):
    Path("bert").mkdir()
    Path("bert/vocab.txt").write_text("\n".join([*SPECIAL, *pieces]) + "\n")
    return prepare_tokenizer({"repo": "some/bert", "path": "bert"})


def encoded(entry, *lines):
    encoder = Encoder(entry)
    return [row for rows in encoder.encode(lines) for row in rows], encoder


@pytest.mark.parametrize("method", trained.METHODS)
def test_a_learned_tokenizer_is_the_same_each_time(text, method):
    first, *others = (trained.METHODS[method]([text], 290, SPECIAL, False) for _ in range(4))
    assert all(other.to_str() == first.to_str() for other in others)
    assert first.get_vocab_size() == 290
    assert [first.token_to_id(token) for token in SPECIAL] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("method", ["bpe", "wordpiece"])
def test_a_special_token_in_the_text_stays_text(text, method):
    settings = {"train": method, "vocabulary": 300, "special_tokens": SPECIAL}
    entry = prepare_tokenizer(settings, [text], "digest")
    assert entry.facts["special"] == {token: number for number, token in enumerate(SPECIAL)}
    assert 4 not in encoded(entry, "abc [MASK] def")[0][0]


def test_byte_pairs_lose_nothing_of_any_language(text):
    entry = prepare_tokenizer({"train": "bpe", "vocabulary": 300}, [text], "digest")
    lines = [RUSSIAN, "", " 東京  😀\t"]
    rows, encoder = encoded(entry, *lines)
    assert encoder.tokenizer.decode_batch(rows) == lines
    assert encoder.caveats("the text") == {}


def test_a_word_list_keeps_the_commonest_words(tmp_path):
    (file := tmp_path / "a.txt").write_text("z z z b a <unk> c\nd e f g b\n")
    entry = prepare_tokenizer({"train": "words", "vocabulary": 8}, [file], "digest")
    assert encoded(entry, "z b a e f <unk>")[0] == [[2, 3, 4, 7, 0, 0]]


@pytest.mark.parametrize(
    ("pieces", "ids"),
    [(["the", "cat", "##s"], [5, 6, 7]), (["The", "cat", "##s", "the"], [5, 6, 7])],
)
def test_the_case_of_a_bare_vocab_txt_is_read_from_its_words(pieces, ids):
    assert encoded(bert_folder(*pieces), "The cats")[0] == [ids]


@pytest.mark.parametrize(
    ("method", "shipped"), [("words", False), ("bpe", False), ("wordpiece", True)]
)
def test_only_the_case_setting_that_no_config_ships_changes_the_digest(text, method, shipped):
    usual, other = (
        prepare_tokenizer({"train": method, "vocabulary": 300, "lowercase": case}, [text], "digest")
        for case in (shipped, not shipped)
    )
    assert tokenizer_digest(usual) == usual.facts["digest"]
    assert tokenizer_digest(other) not in (usual.facts["digest"], other.facts["digest"])


@pytest.mark.parametrize("lowercase", [True, False])
def test_a_tokenizer_of_alberts_kind_keeps_its_digest_if_it_lower_cases(lowercase):
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0.0), ("a", -1.0)], 0))
    steps = [normalizers.NFKD(), *[normalizers.Lowercase()] * lowercase]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.save("tokenizer.json")
    entry = prepare_tokenizer({"path": "tokenizer.json"})
    assert (tokenizer_digest(entry) == entry.facts["digest"]) == lowercase


def test_lower_casing_text_changes_its_fingerprint_and_its_cache_entry(tmp_path):
    # The capitals are all held out, so both settings learn one vocabulary.
    (file := tmp_path / "set.txt").write_text("the cat sat on a mat\n" * 99 + "The cat\n")
    words = "model=lstm_lm_small", "dataset=text", f"dataset.path={file}"
    shipped = staged_spec(*words).prepared
    other = staged_spec(*words, "+model.options.tokenizer.lowercase=true").prepared
    assert shipped.fingerprint == "30810c5f6f94-51bf5e"  # as stored runs have it
    assert other.fingerprint != shipped.fingerprint
    assert other.directory != shipped.directory


def test_a_published_tokenizers_case_changes_the_fingerprint_of_questions():
    questions = document(question("w3", 0), context="w3 " * 20 + "W4")
    shipped = squad_spec(questions, questions).prepared
    (tokenizer_folder() / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False}))
    other = squad_spec(questions, questions).prepared
    assert shipped.fingerprint == "subset-bea5097ad628-602485"  # as stored runs have it
    assert other.fingerprint != shipped.fingerprint
    assert other.directory != shipped.directory


def test_a_case_setting_that_a_published_tokenizer_would_ignore_is_refused():
    entry = bert_folder("cat")
    assert prepare_tokenizer({"path": "bert", "lowercase": True}) == entry
    with pytest.raises(Refusal, match="lowercase=false cannot change the tokenizer of"):
        prepare_tokenizer({"path": "bert", "lowercase": False})


def test_text_in_another_language_is_warned_about_and_then_refused():
    entry = bert_folder("cat")
    assert encoded(entry, "cat " * 1000, RUSSIAN)[1].caveats("the text") == {}
    warned = encoded(entry, "cat " * 93, RUSSIAN)[1].caveats("the text")
    assert warned["unknown_tokens"].startswith("7% of the tokens of the text are unknown")
    with pytest.raises(
        Refusal, match=r"100% of the tokens .* in a language that it was not made for"
    ):
        encoded(entry, RUSSIAN)[1].caveats("the text")


def test_published_byte_pairs_warn_of_a_script_that_they_spell_out(text, tmp_path):
    (folder := tmp_path / "gpt2").mkdir()
    trained.bpe([text], 600, [], False).model.save(str(folder))
    entry = prepare_tokenizer({"path": str(folder)})
    assert encoded(entry, text.read_text(encoding="utf-8"))[1].caveats("the text") == {}
    assert "takes 1.9 tokens" in encoded(entry, RUSSIAN)[1].caveats("the text")["unknown_tokens"]


@pytest.mark.slow
def test_alberts_sentencepiece_file_gives_the_ids_of_sentencepiece(text, tmp_path):
    import sentencepiece

    (folder := tmp_path / "albert").mkdir()
    sentencepiece.SentencePieceTrainer.train(
        input=text,
        model_prefix=folder / "spiece",
        vocab_size=120,
        pad_id=0,
        unk_id=1,
        bos_id=-1,
        eos_id=-1,
        control_symbols=["[CLS]", "[SEP]", "[MASK]"],
        num_threads=1,
    )
    line = "some words for albert"
    entry = prepare_tokenizer({"path": str(folder)})
    wanted = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model")).encode(line)
    assert encoded(entry, line.upper())[0] == [wanted]
    assert (entry.facts["vocabulary"], entry.facts["special"]["[MASK]"]) == (120, 4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"path": "absent"}, "does not exist"),
        ({"path": "empty"}, "has no tokenizer.json"),
        ({"path": "cut/tokenizer.json"}, "is damaged"),
        ({"path": "cut/other.json"}, "not a tokenizer's file"),
        ({"train": "bpe", "vocabulary": 100}, "from 264"),
        ({"train": "word", "vocabulary": 100}, "Did you mean 'words'"),
        ({"train": "bpe", "vocabulery": 100}, "Did you mean 'vocabulary'"),
        ({"repo": None}, "needs a repo"),
    ],
)
def test_a_bad_tokenizer_is_refused(settings, cause):
    for name in ("empty", "cut"):
        Path(name).mkdir()
    Path("cut/other.json").touch()
    Path("cut/tokenizer.json").write_text('{"model": {')
    with pytest.raises(Refusal, match=cause):
        prepare_tokenizer(settings)


@given(st.sampled_from([2**16, 2**16 + 1]), st.data())
def test_a_store_gives_back_its_rows(vocabulary, data):
    ids = st.sampled_from([0, 1, vocabulary - 1])
    batches = data.draw(st.lists(st.lists(st.lists(ids, max_size=4), max_size=3), max_size=3))
    rows = [row for batch in batches for row in batch]
    with tempfile.TemporaryDirectory() as folder:
        with TokenWriter(Path(folder), "a", vocabulary) as writer:
            for batch in batches:
                writer.add(batch)
        store = TokenStore(folder, "a")
        assert [row.tolist() for row in store.rows(range(len(store)))] == rows
        assert store.lengths().tolist() == [len(row) for row in rows]
        assert store.take(np.arange(writer.tokens)).tolist() == [n for row in rows for n in row]
