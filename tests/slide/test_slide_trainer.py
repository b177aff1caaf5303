"""SLIDE's passes against a dense oracle, and its hash tables against uniform sampling."""

from itertools import islice

import numba
import numpy as np
import pytest

from suite.core.protocols import Step
from suite.core.sampling import Sampling
from suite.trainers.slide.hashing import FAMILIES
from suite.trainers.slide.tables import Tables, rebuild_steps
from suite.trainers.slide.trainer import SlideTrainer
from tests.slide.sets import oracle, small_spec
from tests.support.specs import staged_spec

HASHED = ("sampling.active=24", "sampling.hashes=3", "sampling.rebuild_steps=3")
SETTINGS = {"simhash": {"hashes": 6}, "dwta": {"hashes": 2}}


def trainer_for(*overrides, threads=1):
    spec = small_spec("framework=slide", *overrides)
    SlideTrainer.claim_device(spec, min(threads, numba.config.NUMBA_NUM_THREADS))
    return SlideTrainer(spec, threads)


def train(trainer, steps, first=0):
    feed = trainer.task.train_feed(first)
    trainer.fit(Step(next(feed), 0.01) for _ in range(steps))
    feed.close()
    return {name: array.copy() for name, array in trainer.state().items()}


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], name)


def gradients_of(state):
    """After one step, Adam's mean is a tenth of the gradient."""
    return {
        "input.weight": 10 * state["input/moments"][:, 0],
        "hidden_bias": 10 * state["hidden/moments"][0, 0],
        "output.weight": 10 * state["output/moments"][:, 0],
        "output.bias": 10 * state["output/bias_moments"][:, 0],
    }


def with_large_weights(trainer):
    """So that the softmax is far from flat, and the biases matter."""
    generator = np.random.default_rng(0)
    for weight in trainer.net.arrays().values():
        weight[...] = generator.normal(0, 0.4, weight.shape)
    return {name: weight.astype(float) for name, weight in trainer.net.arrays().items()}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "choice", ["softmax=sampled", "sampling.hash=simhash", "sampling.hash=dwta"]
)
def test_with_every_neuron_active_the_gradients_are_the_dense_ones(choice, threads):
    trainer = trainer_for("sampling.active=200", "sampling.hashes=3", choice, threads=threads)
    _, loss, expected = oracle(with_large_weights(trainer), trainer.task.training_batch(0))
    found = gradients_of(train(trainer, 1))
    assert trainer.take_loss_sum() == pytest.approx(loss, rel=1e-5)
    for name, gradient in expected.items():
        np.testing.assert_allclose(found[name], gradient, rtol=1e-3, atol=1e-6, err_msg=name)


def test_samples_without_labels_or_features_train_as_in_the_oracle(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.txt").write_text("4 3 9\n1,2 0:1 0:2\n 1:1\n7\n 2:1\n")
    words = "model=xc_mlp", "framework=slide", "dataset=xc", f"dataset.path={tmp_path}"
    trainer = SlideTrainer(staged_spec(*words, "batch_size=4"), 1)
    _, loss, expected = oracle(with_large_weights(trainer), trainer.task.training_batch(0))
    found = gradients_of(train(trainer, 1))
    assert trainer.take_loss_sum() == pytest.approx(loss, rel=1e-5)
    for name, gradient in expected.items():
        np.testing.assert_allclose(found[name], gradient, rtol=1e-3, atol=1e-6, err_msg=name)


def test_a_few_neurons_estimate_the_dense_loss():
    trainer = trainer_for("sampling.active=50", "sampling.hashes=3", "batch_size=512")
    _, loss, _ = oracle(with_large_weights(trainer), trainer.task.training_batch(0))
    train(trainer, 1)
    assert trainer.take_loss_sum() == pytest.approx(loss, abs=0.1)  # uncorrected: 0.5 lower


@pytest.mark.parametrize("optimizer", ["lazy_adam", "adam"])
def test_the_update_is_adams_on_the_touched_rows_or_on_all(optimizer):
    trainer = trainer_for("sampling.active=200", "batch_size=2", f"optimizer={optimizer}")
    weights = with_large_weights(trainer)
    mean, square = ({name: np.zeros_like(w) for name, w in weights.items()} for _ in range(2))
    for step in range(1, 4):
        batch = trainer.task.training_batch(step - 1)
        for name, gradient in oracle(weights, batch)[2].items():
            is_lazy = optimizer == "lazy_adam" and name == "input.weight"
            rows = np.unique(batch["feature_ids"]) if is_lazy else ...
            mean[name][rows] += 0.1 * (gradient - mean[name])[rows]
            square[name][rows] += 0.001 * (gradient**2 - square[name])[rows]
            root = np.sqrt(square[name] / (1 - 0.999**step))
            weights[name][rows] -= (0.01 * mean[name] / (1 - 0.9**step) / (root + 1e-8))[rows]
    trained = train(trainer, 3)
    for name, weight in weights.items():
        np.testing.assert_allclose(trained[name], weight, atol=2e-4, err_msg=name)


def test_a_step_changes_only_the_active_neurons():
    trainer = trainer_for("sampling.active=8", "sampling.hashes=3", "batch_size=2")
    before = trainer.net.output_weight.copy()
    changed = set(np.flatnonzero((train(trainer, 1)["output.weight"] != before).any(1)))
    true = set(trainer.task.training_batch(0)["label_ids"])
    assert true < changed
    assert len(changed - true) <= 2 * 8


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_repeats_exactly_on_any_number_of_threads(family):
    words = *HASHED, f"sampling.hash={family}"
    first = train(trainer_for(*words), 12)
    assert_same(train(trainer_for(*words), 12), first)
    assert_same(train(trainer_for(*words, threads=3), 12), first)
    other = train(trainer_for(*words, "seed=1"), 12)
    assert not np.array_equal(other["tables/members"], first["tables/members"])


def test_a_restored_or_reset_trainer_ends_like_an_unbroken_one():
    trainer, restored = trainer_for(*HASHED), trainer_for(*HASHED)
    restored.restore(train(trainer, 5))
    trainer.reset()
    assert_same(train(restored, 7, first=5), train(trainer, 12))


def test_evaluation_ranks_all_labels_as_the_oracle_does():
    trainer = trainer_for(*HASHED, "dataset.labels=1500", threads=2)
    weights, batch = with_large_weights(trainer), trainer.task.eval_batch(0)
    expected = np.argsort(-oracle(weights, batch)[0])[:, :5]
    np.testing.assert_array_equal(trainer.predict([batch])[0], expected)


def test_a_weight_that_is_not_a_number_shows_in_the_loss():
    trainer = trainer_for(*HASHED)
    trainer.net.output_weight[:100] = np.nan
    train(trainer, 4)
    assert np.isnan(trainer.take_loss_sum())


def built(weights, **settings):
    sampling = Sampling("hashed", 0, **settings)
    tables = Tables(sampling, *weights.shape, 1, np.random.default_rng(1))
    tables.rebuild(weights, np.arange(len(weights)))
    return tables


def recall(tables, queries, weights, size):
    """The share of each query's ten largest logits that is retrieved."""
    found = np.empty((len(queries), size), np.int32)
    tables.retrieve(queries, found)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in found)
    best = np.argsort(-queries @ weights.T)[:, :10]
    return np.mean([np.isin(*pair) for pair in zip(best, found, strict=True)])


@pytest.mark.parametrize("family", FAMILIES)
def test_retrieval_recalls_far_more_than_uniform_sampling_of_that_size(family):
    """On random weights, which have no structure to help."""
    generator = np.random.default_rng(0)
    weights = generator.standard_normal((10_000, 64), np.float32)
    queries = np.maximum(0, generator.standard_normal((100, 64), np.float32))
    tables = built(weights, hash=family, tables=64, **SETTINGS[family])
    uniform = 200 / len(weights)
    assert recall(tables, queries, weights, 200) > 10 * uniform
    assert recall(tables, queries, generator.permutation(weights), 200) < 2 * uniform


def test_the_tables_follow_the_weights_through_training():
    trainer = trainer_for(
        *("dataset.labels=5000", "dataset.train_samples=8192", "batch_size=128"),
        *("model.architecture.width=64", "sampling.active=200", "sampling.hashes=6"),
    )
    train(trainer, 60)
    queries = trainer.learner.hidden_layer(trainer.task.eval_batch(0))
    assert recall(trainer.learner.tables, queries, trainer.net.output_weight, 100) > 20 * 100 / 5000


def test_a_full_bucket_keeps_its_longest_vectors():
    weights = np.random.default_rng(0).standard_normal((500, 16), np.float32)
    tables, lengths = built(weights, hashes=4, tables=3, bucket_size=30), (weights**2).sum(1)
    assert set(np.diff(tables.starts).ravel()) > {30}
    for table, bucket in np.ndindex(3, 16):
        start, end = tables.starts[table, bucket : bucket + 2]
        hashed_here = np.flatnonzero(tables.buckets[table] == bucket)
        longest = hashed_here[np.argsort(-lengths[hashed_here])][:30]
        assert tables.members[table, start:end].tolist() == longest.tolist()


def buckets_of(family, vectors, hashes):
    hashing = FAMILIES[family](
        Sampling("hashed", 0, hashes=hashes, tables=1000), 128, np.random.default_rng(0)
    )
    buckets = np.empty((1000, len(vectors)), np.int32)
    hashing(np.array(vectors, np.float32), np.arange(len(vectors)), buckets)
    return buckets.T


def test_simhash_collides_as_the_angle_predicts():
    one, other = buckets_of("simhash", [np.eye(128)[0], np.eye(128)[:2].sum(0)], hashes=2)
    assert np.mean(one == other) == pytest.approx((1 - 45 / 180) ** 2, abs=0.05)


def test_dwta_sees_only_ranks_and_reaches_every_bucket():
    vector = np.random.default_rng(1).random(128)
    one, warped = buckets_of("dwta", [vector, vector**3], hashes=2)
    np.testing.assert_array_equal(one, warped)
    assert set(one) == set(range(64))


def test_densifying_keeps_unrelated_sparse_vectors_apart():
    """Most of their bins are empty, and would otherwise agree."""
    one, other = buckets_of("dwta", [np.eye(128)[:4].sum(0), np.eye(128)[4:8].sum(0)], hashes=1)
    assert np.mean(one == other) == pytest.approx(1 / 8, abs=0.05)


def test_rebuilds_come_at_growing_gaps(monkeypatch):
    growing = Sampling("hashed", 0, rebuild_steps=50, rebuild_growth=1.2)
    assert list(islice(rebuild_steps(growing), 4)) == [0, 50, 110, 182]
    trainer, steps = trainer_for(*HASHED, "sampling.rebuild_growth=2"), []
    rebuild = trainer.learner.tables.rebuild

    def noted(weights, changed):
        rebuild(weights, changed)
        steps.append(int(trainer.state()["steps"][0]))
        lengths = trainer.learner.tables.lengths
        np.testing.assert_allclose(lengths, (weights**2).sum(1), rtol=1e-5)

    monkeypatch.setattr(trainer.learner.tables, "rebuild", noted)
    train(trainer, 12)
    assert steps == [0, 3, 9]


def test_the_pytorch_network_loads_the_weights_that_it_saves(tmp_path):
    from safetensors.torch import load_model

    from suite.trainers.lightning.trainer import build_net

    trainer, net = trainer_for(*HASHED), build_net(small_spec("framework=lightning"))
    trainer.save(tmp_path)
    load_model(net, tmp_path / "model.safetensors")
    assert_same({name: w.numpy() for name, w in net.state_dict().items()}, trainer.net.arrays())
