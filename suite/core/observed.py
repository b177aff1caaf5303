"""The keys of `Result.observed`: what really ran, as against what was asked for.

Any key may be absent. A stored result may also hold keys that another release wrote.
"""

from typing import Any, TypedDict


class Found(TypedDict, total=False):
    """What a worker finds, first when it claims its device and then in its throw-away steps."""

    device_name: str
    libraries: dict[str, str]  # releases, by name
    threads: int
    memory_scope: str  # what peak_memory_gb covers
    cpu_capability: str
    cpu_products: str
    onednn: str
    onednn_max_isa: str | None
    kernels: dict[str, str]
    threading_layer: str
    tpu_cores: int
    hpu_mode: str
    architecture: str

    compute_dtype: str
    tf32: dict[str, bool]
    loss_scaling: bool
    compiled: bool
    compile_fallback: str | None  # why compilation failed
    layout: str | None
    params: int
    trainable_params: int
    optimizer_step: str | None
    transport: str  # between ranks
    copy_stream: bool
    cuda_graphs: int
    jpeg_route: str
    jpeg_fallback: str  # why the device could not decode
    resident_data_gb: float
    attention: str  # how a language model keeps its packed examples apart
    fp8_share: float  # of a step's FLOPs

    # Of a user's own model.
    departures: list[str]  # where it does not follow the recipe
    own_optimizer: list[str] | None
    own_training_step: bool
    outputs: int  # the network's, where their number does not follow the data

    # Of a measured script. The first five become the result's labels.
    framework: str | None
    precision: str | None
    devices: int
    batch_size: int
    accumulate: int
    quality_metric: dict[str, Any]
    no_rate: str  # why its steps could not be counted


class Link(TypedDict, total=False):
    """The network between a trial's nodes."""

    link_mbit_s: float | None
    node_machines: list[int]  # nodes on one machine have the same number


class Observed(Found, Link, total=False):
    """All of the above, with what the supervisor and the importers add."""

    native_precisions: list[str]
    device_memory_gb: float | None
    power_limit_w: float | None
    peak_tflops: float | None
    peak_source: str
    host_cpus: int | None
    numa_nodes: list[int]
    sm_clock_mhz: float
    memory_clock_mhz: float
    power_capped_share: float
    other_load_cores: float
    system_description: dict[str, Any]  # never stored: it is read from the trial's system.json

    lr: float | None
    lr_rule: str | None
    scaling: str | None
    strategy: str
    batch_tokens: int
    batch_search: dict[str, Any]
    phases: list[dict[str, Any]]
    train_samples: int
    samples_trained: int
    eval_every_samples: int
    stopped_by: str | None
    other_qualities: list[str]
    labels: int
    bleu_signature: str
    decoding: str
    chat_template: str  # tokenizer, plain or none
    examples: int  # for training and evaluation, before any were left out
    examples_truncated: int
    examples_left_out: int
    padding_share: float  # of the training rows

    energy_method: dict[str, str]  # measured, estimated or unknown, by component
    energy_detail: dict[str, str]
    energy_scope: str
    energy_settings: list[str]  # the user's, which changed the energy or the CO2

    weights_bytes: int  # of the artifacts that save=true has kept
    request_id: str
    resumed_at_steps: list[int]
    recovered: bool
    launcher: str
    attempts: int

    # Of a published result.
    publisher: str
    reader_version: int  # absent from what the first release imported
    author: str | None
    published_on: str | None
    footnote: str | None
    framework_version: str | None
    system_configuration: dict[str, str] | None
    throughput_unit: str | None
    rated_watts: float | None
    epoch_at_target: float | None
    runs: int
    runs_converged: int
    run_times_s: list[float]
    scaling_factor: float
    all_phases_time_to_train_s: float | None
    published_batch_size: int | None
    published_quality: str | None
    published_throughput: float
    published_throughput_per_device: float
    published_scaling_percent: float
    published_price_usd: float | None
    published_usd_per_hour: float | None
    published_cost_usd: float
