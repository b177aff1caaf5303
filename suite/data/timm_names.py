"""timm's checkpoints under torchvision's parameter names, which both trainers use."""

from suite.data.splits import Array

_BLOCKS_PER_STAGE = (1, 2, 3, 4, 3, 3, 1)
_FIRST_BLOCK = {"conv_dw": "0.0", "bn1": "0.1", "conv_pw": "1", "bn2": "2"}
_LATER_BLOCK = {
    "conv_pw": "0.0",
    "bn1": "0.1",
    "conv_dw": "1.0",
    "bn2": "1.1",
    "conv_pwl": "2",
    "bn3": "3",
}
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def mobilenet_v2_backbone(checkpoint: dict[str, Array]) -> dict[str, Array]:
    """MobileNetV2's feature layers under torchvision's names, without the classifier."""
    layers = {"conv_stem": "0.0", "bn1": "0.1", "conv_head": "18.0", "bn2": "18.1"}
    blocks = [(stage, i) for stage, count in enumerate(_BLOCKS_PER_STAGE) for i in range(count)]
    for number, (stage, i) in enumerate(blocks, start=1):
        for theirs, ours in (_LATER_BLOCK if stage else _FIRST_BLOCK).items():
            layers[f"blocks.{stage}.{i}.{theirs}"] = f"{number}.conv.{ours}"
    return {
        f"features.{ours}.{part}": checkpoint[f"{theirs}.{part}"]
        for theirs, ours in layers.items()
        for part in (("weight",) if "conv_" in theirs else _NORM_PARTS)
    }


def ssd_backbone(checkpoint: dict[str, Array]) -> dict[str, Array]:
    """A ResNet's stem and first three stages, under the names of SSD's backbone."""
    return _resnet_stages(checkpoint, "backbone.", stages=3)


def mask_rcnn_backbone(checkpoint: dict[str, Array]) -> dict[str, Array]:
    """A ResNet's stem and all four stages, under the names of Mask R-CNN's backbone."""
    return _resnet_stages(checkpoint, "backbone.body.", stages=4)


def _resnet_stages(checkpoint: dict[str, Array], prefix: str, stages: int) -> dict[str, Array]:
    """A ResNet's stem and first stages under `prefix`. timm names them as torchvision does."""
    if (sign := f"layer{stages}.0.conv1.weight") not in checkpoint:
        raise KeyError(sign)
    layers = ("conv1.", "bn1.", *(f"layer{stage + 1}." for stage in range(stages)))
    return {
        prefix + name: weight
        for name, weight in checkpoint.items()
        if name.startswith(layers) and name.endswith(_NORM_PARTS)
    }
