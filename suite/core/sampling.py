"""Which output neurons take part in a training sample's softmax, where not all do."""

from dataclasses import dataclass

DWTA_BIN_BITS = 3
MAX_TABLE_BITS = 20


@dataclass(frozen=True)
class Sampling:
    """docs/workloads/slide.md describes each field."""

    softmax: str  # sampled, or hashed
    active: int  # neurons for each sample, beside its true labels
    shared: bool = False  # a batch's samples have the same neurons, and all their true labels
    hash: str = "simhash"
    hashes: int = 8
    tables: int = 32
    bucket_size: int = 128
    retrieved_share: float = 0.75
    rebuild_steps: int = 10
    rebuild_growth: float = 1.1

    @property
    def table_bits(self) -> int:
        """The bits of a bucket's number in one hash table."""
        return self.hashes * (DWTA_BIN_BITS if self.hash == "dwta" else 1)

    @property
    def most_retrieved(self) -> int:
        """How many of a sample's active neurons may come from the hash tables."""
        return round(self.active * self.retrieved_share) if self.softmax == "hashed" else 0

    @property
    def label(self) -> str:
        """Names the algorithm in comparison keys. It holds no comma, so that it can be a filter."""
        if self.softmax == "sampled":
            return f"{'sampled' if self.shared else 'uniform'}/{self.active}"
        return (
            f"{self.hash}/{self.active}/K{self.hashes}-L{self.tables}-B{self.bucket_size}"
            f"-S{self.retrieved_share:g}-R{self.rebuild_steps}x{self.rebuild_growth:g}"
        )
