"""The tuning options and the fallbacks, on the real trainer. test_cuda_paths.py has the CUDA calls."""

from dataclasses import replace

import pytest
import torch
import torchvision.io

from suite.core.errors import Unsupported
from suite.core.protocols import Step
from suite.core.spec import Device, Recipe
from suite.tasks.image_classification import ImageClassification
from suite.trainers.lightning.backends.mps import MpsBackend, fused_steps_follow_the_scaler
from suite.trainers.lightning.feed import DeviceLoader, HostLoader
from suite.trainers.lightning.optim import build_optimizer
from suite.trainers.lightning.trainer import LightningTrainer
from suite.trainers.tuning import check_tuning
from tests.support.fake_trainer import FakeTrainer, record
from tests.support.images import class_folders
from tests.support.specs import pretend_spec, staged_spec

CPU = torch.device("cpu")
GRAPHS, COMPILED = "tuning.cuda_graphs=true", "tuning.compiled_optimizer=true"
ON_DEVICE = "tuning.jpeg_route=device"
RULES = {
    "sgd": {},
    "plain": {"momentum": 0.0, "weight_decay": 0.0},
    "nesterov": {"nesterov": True, "decay_norm_and_bias": True},
    "lars": {"optimizer": "lars", "trust_coefficient": 0.5},
    **{name: {"optimizer": name, "eps": 1e-3} for name in ("adam", "adamw", "lamb")},
}


@pytest.mark.parametrize(
    ("kind", "words", "cause"),
    [
        ("cpu", "tuning.copy_stream=true", "needs an NVIDIA or AMD GPU"),
        ("cpu", GRAPHS, "needs an NVIDIA or AMD GPU"),
        ("rocm", ON_DEVICE, "needs an NVIDIA GPU"),
        ("mps", COMPILED, "needs a CPU, or"),
        ("cuda", f"{COMPILED} framework=keras", "needs framework=lightning"),
        ("cuda", f"{GRAPHS} compile=false", "needs the compiler"),
        ("cuda", f"{GRAPHS} devices=2 strategy=fsdp", "fsdp shards"),
        ("cuda", f"{COMPILED} model=xc_mlp recipe.optimizer=lazy_adam", "dense gradients"),
        ("cuda", ON_DEVICE, "dataset.feed=jpeg"),
        ("cpu", "model=xc_mlp framework=slide kernels=stock", "no stock ones"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(kind, words, cause):
    with pytest.raises(Unsupported, match=cause):
        check_tuning(pretend_spec(*words.split(), device=Device(kind, "a card", "card", ["fp32"])))


def test_a_gpu_takes_every_option_at_once():
    words = ("tuning.copy_stream=true", GRAPHS, COMPILED, ON_DEVICE)
    spec = pretend_spec(*words, device=Device("cuda", "a card", "card", ["fp32"]))
    assert check_tuning(replace(spec, data=replace(spec.data, feed="jpeg"))) is None


@pytest.fixture
def graphs(monkeypatch):
    """The graphs that PyTorch's real tracer captures. They run without generating code."""
    captured, real = [], torch.compile
    torch.compiler.reset()

    def backend(graph, _inputs):
        captured.append(graph)
        return graph.forward

    monkeypatch.setattr(
        torch, "compile", lambda f, options=None, **how: real(f, backend=backend, **how)
    )
    yield captured
    torch.compiler.reset()


def weights_after_steps(rule, *, compiled, scaled):
    """At four rates. With a loss scale, the third step overflows."""
    recipe = Recipe(0, 1, 1, 0.1, **{"weight_decay": 0.1, **RULES[rule]})
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    optimizer = build_optimizer(net, recipe, compiled=compiled)
    scaler = torch.amp.GradScaler("cpu", 8.0, enabled=scaled)
    for number, lr in enumerate((0.0, 0.1, 0.2, 0.05)):
        for group in optimizer.param_groups:
            group["lr"] = lr
        scaler.scale(net(torch.randn(5, 3)).square().mean()).backward()
        if scaled and number == 2:
            net[0].weight.grad[0, 0] = torch.inf
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    return torch.cat([weight.detach().flatten() for weight in net.parameters()])


def assert_same_updates(rule, scaled):
    ours, plain = (weights_after_steps(rule, compiled=c, scaled=scaled) for c in (True, False))
    torch.testing.assert_close(ours, plain, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("rule", RULES)
def test_the_compiled_optimizer_makes_the_same_updates_in_one_graph_a_group(graphs, rule):
    assert_same_updates(rule, scaled=rule != "sgd")
    assert len(graphs) <= 2
    assert graphs
    assert not any(node.target == "item" for graph in graphs for node in graph.graph.nodes)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["nesterov", "lamb"])
def test_the_compiled_optimizers_generated_code_makes_the_same_updates(rule):
    assert_same_updates(rule, scaled=True)


def test_the_compiled_optimizer_is_reset_and_resumed_like_the_fused_one(graphs):
    def run(*words):
        trainer, seen = LightningTrainer(staged_spec("model=toy_mlp", *words), 1), []
        batch = trainer.task.throwaway_batch(training=True)

        def steps():
            yield Step(batch, 0.1)
            seen.append(trainer.observe()["optimizer_step"])
            trainer.reset()
            yield Step(batch, 0.01)
            state = {name: array.copy() for name, array in trainer.state().items()}
            yield Step(batch, 0.5)
            trainer.restore(state)
            yield Step(batch, 0.01)

        trainer.fit(steps())
        return seen[0], torch.cat([weight.flatten() for weight in trainer.net.parameters()])

    (kind, weights), (plain_kind, plain) = run(COMPILED), run()
    assert (kind, plain_kind, len(graphs)) == ("compiled", "fused", 2)
    torch.testing.assert_close(weights, plain, rtol=1e-3, atol=1e-4)


def compiler_that_fails(monkeypatch, when):
    def compiled(function, **_):
        def run(*arguments):
            if when():
                raise RuntimeError("no kernel")
            return function(*arguments)

        return run

    monkeypatch.setattr(torch, "compile", compiled)


def test_an_optimizer_that_cannot_be_compiled_is_refused(monkeypatch):
    compiler_that_fails(monkeypatch, lambda: True)
    trainer = LightningTrainer(staged_spec("model=toy_mlp", COMPILED), 1)
    with pytest.raises(Unsupported, match=r"compiled_optimizer=true could not compile.*no kernel"):
        trainer.fit([Step(trainer.task.throwaway_batch(training=True), 0.0)])


@pytest.mark.parametrize("failing", ["later step", "evaluation"])
def test_compiling_may_fail_anywhere_before_the_clock_and_nowhere_on_it(monkeypatch, failing):
    def run(*, on_the_clock):
        is_broken = []
        compiler_that_fails(monkeypatch, lambda: is_broken)
        trainer = LightningTrainer(staged_spec("model=toy_mlp", "compile=true"), 1)

        def steps():
            yield (step := Step(trainer.task.throwaway_batch(training=True), 0.0))
            if on_the_clock:
                trainer.reset()
            is_broken.append(True)
            if failing == "evaluation":
                assert len(trainer.predict(trainer.task.throwaway_batches(training=False))) == 1
            else:
                yield step

        trainer.fit(steps())
        return trainer.observe()

    observed = run(on_the_clock=False)
    assert (observed["compiled"], observed["compile_fallback"]) == (
        False,
        "RuntimeError: no kernel",
    )
    with pytest.raises(RuntimeError, match="no kernel"):
        run(on_the_clock=True)


@pytest.mark.parametrize(("fallback", "steps"), [(None, 3), ("no kernel", 6)])
def test_after_a_fallback_every_shape_is_rehearsed_again(tmp_path, fallback, steps):
    trainer = FakeTrainer(compile_s=100.0, observed={"compile_fallback": fallback})
    _, events = record(pretend_spec("compile=true", "protocol=smoke"), trainer, tmp_path)
    times = {event["event"]: event["t"] for event in events}
    assert (times["clock_started"] - times["building"]) // 100 == steps


def test_translation_compiles_one_graph_for_all_its_shapes(graphs):
    words = ("model=transformer_big", "size=debug", "dataset=synthetic", "protocol=smoke")
    more = ("recipe.shapes=4", "batch_tokens=1024", "accumulate=1", "compile=true")
    trainer = LightningTrainer(staged_spec(*words, *more), 1)
    batches = list(trainer.task.throwaway_batches(training=True))
    trainer.fit(Step(batch, 0.0) for batch in batches)
    assert len({batch()["source"].shape for batch in batches}) == 4
    assert (trainer.module.compiled, len(graphs)) == (True, 1)


def image_task(tmp_path, *words):
    folder = class_folders(tmp_path / "set")
    common = (
        "dataset=imagenette",
        f"dataset.path={folder}",
        "recipe.image_size=16",
        "batch_size=4",
    )
    spec, loader = staged_spec(*common, *words), DeviceLoader(CPU, 16, 1e9)
    loader.prepare(spec, [task := ImageClassification(spec, loader, 1)])
    return task, loader


@pytest.mark.parametrize(("protocol", "splits"), [("full", 2), ("throughput", 1)])
def test_resident_data_is_uploaded_before_the_first_batch(tmp_path, monkeypatch, protocol, splits):
    task, loader = image_task(tmp_path, f"protocol={protocol}")
    in_use = task.splits_in_use()
    assert (len(in_use), loader.resident_bytes) == (splits, sum(split.bytes for split in in_use))
    selection = task.training_selection(0)
    expected = selection.split.take(selection.rows)
    monkeypatch.setattr(type(selection.split), "take", lambda *_: pytest.fail("it is resident"))
    assert (loader(selection)().images.numpy() == expected).all()


@pytest.mark.parametrize("route", ["host", "device"])
def test_throwaway_batches_take_the_trials_jpeg_route(tmp_path, monkeypatch, route):
    task, loader = image_task(tmp_path, "dataset.feed=jpeg", f"tuning.jpeg_route={route}")
    real, decoded = torchvision.io.decode_jpeg, []
    monkeypatch.setattr(
        torchvision.io, "decode_jpeg", lambda f, *how: decoded.extend(f) or real(f, *how)
    )
    batch = task.throwaway_batch(training=True)()
    assert (batch.images.shape, batch.boxes) == ((4, 16, 16, 3), None)
    assert (len(decoded), loader.observe().get("jpeg_route", "host")) == (
        4 * (route == "device"),
        route,
    )


def no_decoder(*_):
    raise RuntimeError("not compiled with nvJPEG support")


def test_without_a_decoder_the_host_decodes_and_the_result_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(torchvision.io, "decode_jpeg", no_decoder)
    task, loader = image_task(tmp_path, "dataset.feed=jpeg", ON_DEVICE)
    selection = task.training_selection(0)
    assert torch.equal(loader(selection)().images, HostLoader(CPU, 16)(selection)().images)
    spec = pretend_spec("protocol=smoke", ON_DEVICE, "tuning.copy_stream=true")
    result, _ = record(spec, FakeTrainer(observed=loader.observe()), tmp_path)
    assert (result.tuning, result.has_warning("jpeg_fallback")) == ("copy_stream", True)
    assert "nvJPEG" in result.observed["jpeg_fallback"]


def test_a_file_that_the_device_rejects_does_not_end_the_run(tmp_path, monkeypatch):
    task, loader = image_task(tmp_path, "dataset.feed=jpeg", ON_DEVICE)
    expected = loader(selection := task.training_selection(0))().images
    monkeypatch.setattr(torchvision.io, "decode_jpeg", no_decoder)
    assert (loader(selection)().images.int() - expected).abs().max() <= 2


@pytest.mark.parametrize("ignored", [None, "grad_scale", "found_inf"])
@pytest.mark.parametrize("kernel", ["_fused_sgd_", "_fused_adam_", "_fused_adamw_"])
def test_a_fused_step_that_ignores_the_loss_scaler_is_found_out(monkeypatch, kernel, ignored):
    real, dropped = getattr(torch, kernel), {ignored: None} if ignored else {}
    monkeypatch.setattr(torch, kernel, lambda *tensors, **how: real(*tensors, **how | dropped))
    assert fused_steps_follow_the_scaler(CPU) == (ignored is None)
    monkeypatch.setattr(MpsBackend, "find_device", lambda _: CPU)
    fuses = [MpsBackend(pretend_spec(precision=each)).fuses_optimizer for each in ("fp16", "bf16")]
    assert fuses == [ignored is None, True]
