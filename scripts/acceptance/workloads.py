"""The overrides that several cases share, and the checks that several make of a result."""

from acceptance.bench import Bench, Json, warning
from acceptance.images import write_images
from acceptance.verdicts import Unsure, require

DTYPES = {"fp32": "float32", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}
THREE_STEPS = ("protocol=smoke", "compile=false", "energy.idle_s=0")
LEARNED = 0.3  # three times the accuracy of guessing among the generated classes
_TINY_RESNET = ["model=resnet18", "size=debug", "recipe.epochs=3", "recipe.lr=2e-3"]


def image_counts(bench: Bench) -> dict[str, int]:
    """The number of generated images by split."""
    return bench.sized({"train": 9469, "val": 3925}, {"train": 200, "val": 50})


def resnet(bench: Bench) -> list[str]:
    """ResNet-50 with its Imagenette recipe on generated images; in a rehearsal, a tiny ResNet-18."""
    size = bench.sized((427, 320), (64, 48))
    folder = write_images(bench.work / f"images-{size[1]}", image_counts(bench), size)
    model = bench.sized(["model=resnet50"], _TINY_RESNET)
    return [*model, "dataset=imagenette", f"dataset.path='{folder}'"]


def synthetic(bench: Bench, model: str) -> list[str]:
    """A model on random data of its published shapes; in a rehearsal, its tiny form."""
    return [f"model={model}", "dataset=synthetic", *bench.sized([], ["size=debug"])]


def timed(bench: Bench) -> list[str]:
    """A throughput run of bounded length."""
    length = bench.sized(["max_time=15"], ["max_time=1", "protocol.window_s=0.1"])
    return ["protocol=throughput", "energy.idle_s=0", *length]


def require_dtype(result: Json) -> None:
    """A real step computed in the type of the precision that was asked for."""
    precision, dtype = result["precision"], result["observed"]["compute_dtype"]
    require(dtype == DTYPES[precision], f"{precision} computed in {dtype}")


def require_no_fallback(result: Json) -> None:
    """Compiling, where it was tried, worked."""
    fallback = warning(result, "compile_fallback")
    require(not fallback, f"it was not compiled: {fallback}")


def require_undisturbed(figures: str, *results: Json) -> None:
    """Keeps a rate from being judged when other work competed with its trial."""
    for result in results:
        if message := warning(result, "contended"):
            raise Unsure(f"{figures}. {message}")


def rate(result: Json, unit: str = "images") -> str:
    """The throughput, with the codes of the result's warnings."""
    codes = ", ".join(each["code"] for each in result["warnings"])
    return f"{result['metrics']['throughput']:,.0f} {unit}/s" + (f" ({codes})" if codes else "")
