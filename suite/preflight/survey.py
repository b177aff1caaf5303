"""The shapes of a plan's data and the footprints of its networks, each looked up once."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from suite.config.request import Trial
from suite.config.task import is_user_task
from suite.config.workload import on_lightning
from suite.core.child import call_in_child
from suite.core.device import PRECISION_FACTS
from suite.core.footprint import Footprint
from suite.core.guardian import temporary_folder
from suite.core.imports import load
from suite.core.spec import Dataset, PreparedData, TrialSpec
from suite.data.originals import find_original
from suite.data.sparse import prepare as sparse
from suite.hardware.select import cpu_device
from suite.preflight.rate import Hardware

_IN_CHILD = "suite.trainers.lightning.footprint:survey"
_USUAL_RANK = 16
_UNKNOWN_DATA = PreparedData(None, "", "", 0, 0, 0)


@dataclass
class Survey:
    """Collects what is wanted, and traces it all in one child process.

    The PyTorch network stands for both frameworks, since the pair is the same network.
    """

    _data: dict[str, PreparedData] = field(default_factory=dict)
    _wanted: dict[str, TrialSpec] = field(default_factory=dict)
    _found: dict[str, Footprint | str] = field(default_factory=dict)
    _cpu_precisions: set[str] = field(default_factory=set)
    cpu: Hardware | None = None  # this machine's, as timed by `run`

    def shaped(self, trial: Trial) -> Trial:
        """The trial, with the shapes and the counts that its data is expected to have."""
        spec = trial.spec
        sizes = (spec.recipe.image_size, spec.recipe.options, spec.batch_tokens)
        if (key := repr((spec.model, spec.dataset, sizes))) not in self._data:
            self._data[key] = _data_of(trial)
        data = self._data[key]
        batch_size = data.batch_samples or spec.batch_size
        return replace(trial, spec=replace(spec, data=data, batch_size=batch_size))

    def want(self, trial: Trial, spec: TrialSpec) -> None:
        """Asks for the footprint of `spec`, a variation of the shaped trial that has its device."""
        if _obstacle(trial):
            return
        if (key := _key(trial, spec)) not in self._wanted:
            self._wanted[key] = _as_traced(trial, spec)
        device = spec.found_device
        if device.kind == "cpu" and spec.precision in device.native_precisions:
            self._cpu_precisions.add(spec.precision)

    def run(self) -> None:
        """Traces everything that was wanted."""
        if not self._wanted:
            return
        with temporary_folder() as folder:
            files = [Path(folder, f"{number}.json") for number in range(len(self._wanted))]
            for file, spec in zip(files, self._wanted.values(), strict=True):
                spec.write(file)
            found = call_in_child(_IN_CHILD, list(map(str, files)), sorted(self._cpu_precisions))
        for key, answer in zip(self._wanted, found["footprints"], strict=True):
            self._found[key] = answer if isinstance(answer, str) else Footprint.from_json(answer)
        self.cpu = Hardware(
            cpu_device().name, "cpu", found["cpu_tflops"], found["cpu_bandwidth_gb_s"]
        )

    def footprint(self, trial: Trial, spec: TrialSpec) -> Footprint | str:
        """The footprint that `want` asked for, or else why there is none."""
        return _obstacle(trial) or self._found[_key(trial, spec)]


def _obstacle(trial: Trial) -> str | None:
    if trial.spec.sampling:
        return "FLOPs say little of a sampled or hashed softmax"
    if trial.spec.prepared is _UNKNOWN_DATA:
        return "its size follows from its data, which suite prepare has not yet read"
    if not trial.config["model"]["nets"].get("lightning"):
        return "only PyTorch networks can be traced, and it has none under nets.lightning"
    return None


def _traced_precision(spec: TrialSpec) -> str:
    """Precisions of one width have the same footprint."""
    return "bf16" if PRECISION_FACTS[spec.precision].is_mixed else "fp32"


def _traced_method(spec: TrialSpec) -> str | None:
    """The footprint of `lora` says what quantising would save, and fresh weights change no shape."""
    return {"qlora": "lora", "pretrain": "full"}.get(spec.model.method or "", spec.model.method)


def _key(trial: Trial, spec: TrialSpec) -> str:
    model, recipe = spec.model, spec.recipe
    # A CPU has another kernel for attention with dropout.
    may_differ_on_cpu = recipe.dropout or model.code
    return repr(
        (
            (trial.config["model"]["nets"]["lightning"], model.task, model.options),
            (recipe.image_size, recipe.options, recipe.dropout),
            (_traced_method(spec), bool(spec.activation_checkpointing)),
            (spec.prepared.classes, spec.prepared.details, model.architecture),
            (_traced_precision(spec), may_differ_on_cpu and spec.found_device.kind == "cpu"),
        )
    )


def _as_traced(trial: Trial, spec: TrialSpec) -> TrialSpec:
    model, task = on_lightning(trial.config, spec.protocol)
    if spec.model.method:
        model = replace(spec.model, net=model.net, method=_traced_method(spec))
        # An own run may have had adapters where the request has none.
        options = {"lora_rank": _USUAL_RANK} | spec.recipe.options
        spec = replace(spec, recipe=replace(spec.recipe, options=options))
    samples = max(spec.batch_size, spec.prepared.train_samples)
    return replace(
        spec,
        framework="lightning",
        model=model,
        task=task,
        dataset=_synthetic(trial) if _is_sized_on_synthetic(spec) else spec.dataset,
        data=replace(spec.prepared, train_samples=samples),
        precision=_traced_precision(spec),
        devices=1,
        nodes=1,
    )


def _is_sized_on_synthetic(spec: TrialSpec) -> bool:
    task = spec.model.task
    return task not in ("image_classification", "extreme_classification") and not is_user_task(task)


def _synthetic(trial: Trial) -> Dataset:
    shapes = Dataset("synthetic", None, options=trial.config["model"]["reference"])
    return trial.spec.dataset if trial.spec.dataset.synthetic else shapes


def _data_of(trial: Trial) -> PreparedData:
    spec = trial.spec
    if spec.model.task == "image_classification":
        return _expected_data(spec)
    if spec.model.task == "extreme_classification":
        return sparse.expected(spec) or _UNKNOWN_DATA
    if is_user_task(spec.model.task):  # only its data tells its shapes
        own_data: PreparedData = load(spec.task.prepare)(spec)
        return own_data
    # Under protocol=full, a language model's weights would be fetched.
    protocol = replace(spec.protocol, name="throughput") if spec.model.method else spec.protocol
    generated = replace(spec, dataset=_synthetic(trial), protocol=protocol)
    data: PreparedData = load(spec.task.prepare)(generated)
    if not spec.dataset.synthetic:
        # How many samples a text makes is not known until it is tokenised.
        is_text = not spec.recipe.image_size
        counts = _UNKNOWN_DATA if is_text else _expected_data(spec)
        data = replace(data, train_samples=counts.train_samples, eval_samples=counts.eval_samples)
    return data


def _expected_data(spec: TrialSpec) -> PreparedData:
    """The prepared copy's counts if there is one, else the published set's, else none."""
    options = spec.dataset.options
    counts = {split: options.get(f"{split}_samples", 0) for split in ("train", "eval")}
    classes = options.get("classes")
    is_readable = not spec.dataset.path or Path(spec.dataset.path).exists()
    if not spec.dataset.synthetic and is_readable and (entry := find_original(spec.dataset)):
        counts, classes = entry.facts["samples"], classes or entry.facts.get("classes")
    return PreparedData(
        None, "", "", classes or 10, counts["train"], counts["eval"], spec.recipe.image_size
    )
