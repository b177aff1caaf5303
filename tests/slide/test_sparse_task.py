"""Generated data, skip-grams, batches and precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.data.sparse.packing import packed, rooms_for, smallest_room, with_candidates
from suite.data.sparse.store import Rows, SparseSplit
from suite.hardware.select import check_request_fits
from suite.launch.placing import check_placed
from suite.tasks.extreme_classification import ExtremeClassification
from tests.slide.sets import dense, generated, small_spec
from tests.support.specs import requested_spec, staged_spec


def task_of(spec):
    return ExtremeClassification(spec, lambda arrays: arrays, 1)


def samples_of(data, split="train"):
    store = SparseSplit(data.directory, split)
    rows = [store.take(np.array([number])) for number in range(len(store))]
    return [(row.feature_ids.tolist(), row.label_ids.tolist()) for row in rows]


def test_the_generated_set_has_amazons_shape_and_says_that_it_is_generated():
    options = requested_spec("model=xc_mlp").dataset.options
    shape = [options[key] for key in ("labels", "features", "train_samples", "eval_samples")]
    assert shape == [670_091, 135_909, 490_449, 153_025]
    data = staged_spec(
        "model=xc_mlp", "dataset.train_samples=4000", "dataset.eval_samples=9"
    ).prepared
    assert data.details["mean"] == pytest.approx({"feature": 75.7, "label": 5.45}, rel=0.02)
    assert "generated data" in data.caveats["generated_data"]
    assert all(len(set(labels)) == len(labels) for _, labels in samples_of(data))


def test_the_generated_set_depends_on_its_own_seed_alone(monkeypatch, tmp_path):
    first = staged_spec(*generated()).prepared
    monkeypatch.setenv("SUITE_CACHE", str(tmp_path / "other"))
    assert staged_spec(*generated(), "seed=5").prepared.fingerprint == first.fingerprint
    assert staged_spec(*generated(), "dataset.seed=5").prepared.fingerprint != first.fingerprint


def test_the_generated_set_refuses_a_path_that_it_would_not_read(tmp_path):
    (folder := tmp_path / "set").mkdir()
    with pytest.raises(Refusal, match=r"takes no dataset\.path"):
        staged_spec(*generated(), f"+dataset.path={folder}")


def test_a_skipgram_is_a_word_and_its_distinct_neighbours_on_the_line(tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/train.txt").write_text("a b a c\nalone\n\nc a\n")
    (tmp_path / "text/valid.txt").write_text("b c\n")
    words = "model=xc_mlp", "dataset=text", f"dataset.path={tmp_path}/text"
    a, c, b = 2, 3, 5  # by count and then by spelling, after <unk> and <eos>
    assert samples_of(staged_spec(*words).prepared) == [
        *(([a], [b]), ([b], [a]), ([a], [c, b]), ([c], [a])),
        *(([c], [a]), ([a], [c])),
    ]
    assert samples_of(staged_spec(*words, "recipe.window=2").prepared)[0] == ([a], [a, b])


def test_wikitext2_has_its_33278_labels(real_data):
    spec = staged_spec("model=xc_mlp", "dataset=wikitext2", f"dataset.path={real_data}/wikitext-2")
    assert (spec.prepared.classes, spec.net_arguments["features"]) == (33_278, 33_278)
    assert not spec.prepared.caveats
    assert spec.target.value > 1.5 * task_of(spec).chance_quality()


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9)), min_size=1, max_size=9))
def test_packing_loses_nothing_and_touches_no_other_row(lengths):
    feature_counts, label_counts = np.array(lengths).T
    ids = np.arange(feature_counts.sum()) % 7 + 1
    labels = np.concatenate([np.arange(count) for count in label_counts])
    rows = Rows(feature_counts, ids, np.ones(len(ids)), label_counts, labels)
    rooms = rooms_for(len(lengths), {"feature": 2, "label": 0.5}, {"feature": 40, "label": 9})
    batch = packed(rows, smallest_room(rooms, [rows]))
    assert len(rooms) <= 4
    np.testing.assert_array_equal(dense(batch, "feature", 8).sum(1), feature_counts)
    np.testing.assert_allclose(dense(batch, "label", 9).sum(1), label_counts > 0, rtol=1e-6)
    assert set(batch["feature_ids"]) == (set(ids) or {0})


@given(st.lists(st.integers(0, 49), min_size=1, max_size=60), st.integers(2, 60))
def test_candidates_hold_the_true_labels_and_stand_for_all_fifty(labels, negatives):
    part = with_candidates({"label_ids": np.array(labels)}, 50, negatives, np.random.default_rng(0))
    candidates = part["candidates"]
    assert len(set(candidates)) == len(candidates) == min(50, len(labels) + negatives)
    assert candidates.max() < 50
    assert candidates[part["label_ids"]].tolist() == labels
    assert np.exp(part["candidate_offsets"]).sum() == pytest.approx(50, rel=1e-5)


def test_real_batches_take_only_the_shapes_that_were_rehearsed():
    task = task_of(
        small_spec("batch_size=4", "accumulate=2", "softmax=sampled", "sampling.active=9")
    )

    def shapes(batches):
        return {tuple(array.shape for array in batch.values()) for batch in batches}

    real = shapes(map(task.training_batch, range(100)))
    assert len(real) > 1
    assert real <= shapes(task.random_batches(training=True))


def test_precision_is_the_share_of_the_top_labels_that_are_true(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.txt").write_text("3 1 9\n1,2 0:1\n 0:1\n1,5,6,7 0:1\n")
    task = task_of(
        staged_spec("model=xc_mlp", "dataset=xc", f"dataset.path={tmp_path}", "batch_size=2")
    )
    ranked = [
        np.array([[2, 0, 1, 3, 4], [0, 1, 2, 3, 4]]),
        np.array([[0, 5, 2, 6, 7], [2, 1, 0, 0, 0]]),
    ]
    score = task.score(ranked)
    assert (score.quality, score.samples) == (pytest.approx(1 / 3), 3)
    assert score.others == pytest.approx({"precision_at_3": 3 / 9, "precision_at_5": 5 / 15})
    assert task.chance_quality() == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("framework=slide softmax=full", "softmax=full the other frameworks"),
        ("softmax=hashed", "softmax=hashed is framework=slide's"),
        ("framework=slide sampling.active=0", "sampling.active=0 must be"),
        ("framework=slide sampling.hash=dwta sampling.hashes=7", "Type 6 or fewer"),
        ("framework=slide precision=bf16", "computes in fp32"),
        ("framework=slide accumulate=2", "takes a batch whole"),
        ("framework=slide devices=2", "is one process"),
        ("framework=slide recipe.optimizer=sgd", "has only Adam"),
        ("devices=2", "Type optimizer=adam"),
        ("dataset=cifar10", "trains on sparse or text"),
    ],
)
def test_what_cannot_run_is_refused_with_a_way_out(overrides, cause):
    with pytest.raises(Refusal, match=cause):
        check_request_fits(requested_spec("model=xc_mlp", *overrides.split()))


def test_other_models_have_neither_slide_nor_a_sampled_softmax():
    with pytest.raises(Refusal, match="not on slide"):
        requested_spec("framework=slide")
    with pytest.raises(Refusal, match="has only a full softmax"):
        requested_spec("softmax=sampled")


def test_a_faulty_shape_is_refused_before_any_work():
    with pytest.raises(Refusal, match=r"dataset.labels=0 must be"):
        check_placed(requested_spec("model=xc_mlp", "dataset.labels=0"))
