"""What a trial computes on, and the one table of precisions."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Precision:
    """A value of `precision=`: what the frameworks are told, and which hardware has it natively."""

    dtype: str  # of the arithmetic, by the name that both frameworks use
    cuda_capability: tuple[int, int]  # the lowest with native arithmetic
    amd_targets: str  # a pattern for the architectures with it, such as gfx942
    cpu_flags: tuple[str, ...] = ()  # any of these gives a CPU native arithmetic
    allows_tf32: bool = False  # a switch of the matrix units, which nothing can emulate
    scales_loss: bool = False  # its range is too narrow for small gradients
    has_fp8_products: bool = False  # linear layers multiply in 8 bits, and the rest in `dtype`

    @property
    def is_mixed(self) -> bool:
        """Whether the arithmetic is narrower than the float32 weights."""
        return self.dtype != "float32"

    @property
    def keras_policy(self) -> str:
        """The name of Keras's dtype policy."""
        return f"mixed_{self.dtype}" if self.is_mixed else self.dtype


PRECISION_FACTS = {
    "fp32": Precision("float32", (0, 0), ".*"),
    "tf32": Precision("float32", (8, 0), "gfx94", allows_tf32=True),  # of AMD's, only CDNA 3
    "fp16": Precision("float16", (7, 0), ".*", ("amx_fp16",), scales_loss=True),
    # On AMD it needs the matrix units of CDNA, or of RDNA 3 and later.
    "bf16": Precision(
        "bfloat16", (8, 0), r"gfx(90[8a]|9[4-9]|1[1-9]\w\w)", ("avx512_bf16", "amx_bf16", "bf16")
    ),
    "fp8": Precision("bfloat16", (8, 9), r"gfx(942|95\w|12\w\w)", has_fp8_products=True),
}
PRECISIONS = tuple(PRECISION_FACTS)
COMPUTE_DTYPES = {name: facts.dtype for name, facts in PRECISION_FACTS.items()}


def native_cuda_precisions(capability: tuple[int, int]) -> list[str]:
    """Those in which an NVIDIA card of this compute capability computes without emulation."""
    return [name for name, facts in PRECISION_FACTS.items() if capability >= facts.cuda_capability]


@dataclass(frozen=True)
class Device:
    """The device that was found for the trial."""

    kind: str  # cpu, or the name of a module in hardware/vendors
    name: str
    hw: str
    native_precisions: list[str]
    memory_gb: float | None = None
    uuid: str | None = None
    card_uuid: str | None = None  # differs from uuid for a MIG slice
    power_limit_w: float | None = None
    peak_tflops: dict[str, float] = field(default_factory=dict)
    ids: list[str] = field(default_factory=list)  # of every device that the trial uses on its node
    numa_nodes: list[int] = field(default_factory=list)  # of each of those, if it is bound to them
