"""Publishers' names for models, frameworks and devices, as ours where the two correspond."""

import re

from suite.core.device import PRECISION_FACTS
from suite.hardware.catalog import entry_for, hw_label
from suite.tables.table import column_key

_MODELS = (
    (r"resnext_?(\d+)", r"resnext\1"),
    (r"ssd_?resnet_?(\d+)", r"ssd_resnet\1"),
    (r"(?:custom_(?=resnet_?9))?resnet_?(\d+)(?:_?v1_5)?", r"resnet\1"),
    (r"mobilenet_?v(\d)", r"mobilenet_v\1"),
    (r"densenet_?(\d+)", r"densenet\1"),
    (r"mask_?r_?cnn", "mask_rcnn"),
    (r"((?:al)?bert)_?(base|large)_(?:fine_?tuning_)?squad", r"\1_\2_squad"),
    (r"((?:al)?bert)_?(base|large)_pre_?training", r"\1_\2_pretrain"),
)
_FRAMEWORKS = {
    "lightning": "lightning",
    "keras": "keras",
    "pytorch": "pytorch|torch|nemo",
    "tensorflow": "tensorflow|tensorpack|tf",
    "jax": "jax|maxtext|maxdiffusion",
    **{name: name for name in ("mxnet", "caffe", "tinygrad", "hugectr", "dgl", "mindspore")},
}
_PRECISIONS = {
    **{
        k: k if p.allows_tf32 or p.has_fp8_products else f"{k}|{p.dtype}"
        for k, p in PRECISION_FACTS.items()
    },
    "mixed": "mixed|amp",  # 16 bits, in a type that the publisher does not name
}
# Product names inside longer labels, with the plain name that `hw_label` is given.
_DEVICES = (
    (r"gaudi(?:\W|\(r\))*([23])(?!\d)", r"Gaudi\1"),
    (r"gaudi", "Gaudi"),
    (r"tpu\W*(?:trillium|v6e)", "TPU v6e"),
    (r"tpu\W*v(\d[a-z]?)", r"TPU v\1"),
    (r"tpu", "TPU"),
    (r"(?:rtx ?)?pro ?6000(?!d)", "RTX PRO 6000"),
    (r"(?:rtx ?)?(\d000) ?ada", r"RTX \1 Ada"),
    (r"quadro ?rtx ?(\d000)", r"Quadro RTX \1"),
    (r"(?:rtx ?)?(a\d[05]00)(?!\d)", r"RTX \1"),
    (r"titan ?(rtx|v|xp?)", r"Titan \1"),
    (r"(?:gtx\W?)?(10[5-8]0) ?(ti)?(?!\d)", r"GTX \1 \2"),
    (r"(?:rtx\W?)?([2-5]0[5-9]0) ?(ti)? ?(super)? ?(max-?q)?(?!\d)", r"RTX \1 \2 \3 \4"),
    (r"rx ?(\d{4}) ?(xtx?)?", r"RX \1 \2"),
    (r"(mi\d{2,3}[ax]?)(?!\d)", r"\1"),
    (r"(g?[bh][1-3]00|[av]100|p100)(?!\d(?!\dg))", r"\1"),
    (r"(a[1-4]0g?|l40s?|[ltp]4|[km][468]0)(?![a-z\d])", r"\1"),
)


def model_and_variant(name: str) -> tuple[str, list[str]]:
    """'ResNet50 Keras LARS' is resnet50 with the words keras and lars."""
    key = column_key(name)
    for pattern, ours in _MODELS:
        if found := re.match(rf"{pattern}(?:_|$)", key):
            return found.expand(ours), key[found.end() :].replace("_", " ").split()
    outside, _, inside = name.partition("(")
    return column_key(outside) or key, column_key(inside).replace("_", " ").split()


def _named(text: str, patterns: dict[str, str]) -> list[str]:
    words = text.lower()
    return [n for n, p in patterns.items() if re.search(rf"(?<![a-z])({p})(?![a-z])", words)]


def framework_name(text: str) -> str | None:
    """None when the text lists several, as a system that ran many benchmarks may."""
    found = _named(text, _FRAMEWORKS)
    if len(found) > 1 and found[0] not in ("lightning", "keras"):
        return None
    return found[0] if found else column_key(re.split(r"\bv?\d|,", text)[0]) or None


def precisions_in(text: str) -> list[str]:
    """In the order in which the text names them. 'bf16 mixed precision' is one."""
    found = _named(text, _PRECISIONS)
    if {"fp16", "bf16", "fp8"} & set(found):
        found = [name for name in found if name != "mixed"]
    return sorted(found, key=lambda name: len(re.split(_PRECISIONS[name], text.lower())[0]))


def precision_in(text: str) -> str | None:
    """The precision that the text names; None if it names none, or several."""
    found = precisions_in(text)
    return found[0] if len(found) == 1 else None


def sole_device_in(prose: str) -> str | None:
    """The `hw` that a heading or a file's name gives. 'A100 against H100' gives none."""
    return (
        device_in(prose) if len({*map(device_in, re.split(r"[\W_]", prose))} - {None}) < 2 else None
    )


def device_in(label: str) -> str | None:
    """The `hw` of a product that the label names, as in 'Dell 2x H100 80GB SXM5'."""
    words = re.sub(r"(?<=\d)x(?=[a-z\d])|_", " ", label.lower())
    if entry := entry_for(words):
        return entry.id
    for pattern, plain in _DEVICES:
        if found := re.search(rf"(?<![a-z\d.])(?:{pattern})", words):
            return hw_label(found.expand(plain))
    return None


def hw_of(device_name: str) -> str | None:
    """For text that is known to be a device's name."""
    plain = re.sub(r"\((r|tm)\)", "", device_name, flags=re.IGNORECASE)
    return device_in(device_name) or hw_label(plain) or column_key(plain) or None
