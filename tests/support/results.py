from suite.core.result import Result

_LABELS = {
    "model": "resnet50",
    "status": "ok",
    "workload_version": 1,
    "dataset": "imagenette",
    "data_fingerprint": "0123456789ab",
    "feed": "decoded",
    "recipe": "abcdef0123",
    "batch_size": 128,
    "accumulate": 1,
    "precision": "fp16",
    "protocol": "throughput",
    "framework": "lightning",
    "compile": True,
    "hw": "a100",
    "seed": 0,
}


def measured(**values):
    """A made-up trial. A keyword that is no field of Result is a metric."""
    fields = {k: v for k, v in values.items() if k in Result.__dataclass_fields__}
    metrics = {k: float(v) for k, v in values.items() if k not in fields}
    labels = {**_LABELS, **fields}
    labels.setdefault("system", f"{labels['hw']} server")
    labels.setdefault("name", f"{labels['model']} {labels['hw']} s{labels['seed']}")
    labels.setdefault("observed", {"energy_method": {"gpu": "measured"}})
    return Result(**{"metrics": metrics, **labels})
