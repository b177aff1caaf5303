"""Two families of locality-sensitive hashes. Each gives a vector one bucket in every table."""

import math

import numpy as np
from numba import prange

from suite.core.sampling import DWTA_BIN_BITS, Sampling
from suite.data.splits import Array
from suite.trainers.slide.compiling import kernel, threaded

_BLOCK_ROWS = 64
_BIN_SIZE = 2**DWTA_BIN_BITS
_PROBES = 64


class SimHash:
    """Hashes a vector by its side of random planes. Vectors at a small angle share most bits."""

    def __init__(self, sampling: Sampling, width: int, generator: np.random.Generator) -> None:
        count = sampling.hashes * sampling.tables
        self._planes = generator.standard_normal((count, width), np.float32)
        self.flops = 2 * self._planes.size

    def __call__(self, vectors: Array, rows: Array, buckets: Array) -> None:
        """Fills buckets[table, row] for these rows."""
        _simhash(vectors, rows, self._planes, buckets)


class Dwta:
    """Densified winner-take-all: a digit is the place of the largest among eight coordinates.

    A ReLU leaves many bins all zero. Such a bin borrows the digit of another, always in one order.
    """

    flops = 0

    def __init__(self, sampling: Sampling, width: int, generator: np.random.Generator) -> None:
        count = sampling.hashes * sampling.tables
        orders = [generator.permutation(width) for _ in range(math.ceil(count * _BIN_SIZE / width))]
        self._bins = np.concatenate(orders)[: count * _BIN_SIZE].reshape(count, _BIN_SIZE)
        self._lenders = generator.integers(count, size=(count, _PROBES))

    def __call__(self, vectors: Array, rows: Array, buckets: Array) -> None:
        """Fills buckets[table, row] for these rows."""
        _dwta(vectors, rows, self._bins, self._lenders, buckets)


FAMILIES: dict[str, type[SimHash] | type[Dwta]] = {"simhash": SimHash, "dwta": Dwta}


@threaded
def _simhash(vectors: Array, rows: Array, planes: Array, buckets: Array) -> None:
    for block in prange(-(-len(rows) // _BLOCK_ROWS)):
        _simhash_block(
            vectors, rows[block * _BLOCK_ROWS : (block + 1) * _BLOCK_ROWS], planes, buckets
        )


@kernel
def _simhash_block(vectors: Array, rows: Array, planes: Array, buckets: Array) -> None:
    block = np.empty((len(rows), vectors.shape[1]), np.float32)
    for i, row in enumerate(rows):
        for k in range(vectors.shape[1]):
            block[i, k] = vectors[row, k]
    sides, codes = planes @ block.T, np.empty(len(rows), np.int32)
    hashes = len(planes) // len(buckets)
    for table in range(len(buckets)):
        codes[:] = 0
        for plane in range(table * hashes, (table + 1) * hashes):
            for i in range(len(rows)):
                codes[i] = 2 * codes[i] + (sides[plane, i] > 0)
        for i, row in enumerate(rows):
            buckets[table, row] = codes[i]


@threaded
def _dwta(vectors: Array, rows: Array, bins: Array, lenders: Array, buckets: Array) -> None:
    for block in prange(-(-len(rows) // _BLOCK_ROWS)):
        block_rows = rows[block * _BLOCK_ROWS : (block + 1) * _BLOCK_ROWS]
        _dwta_block(vectors, block_rows, bins, lenders, buckets)


@kernel
def _dwta_block(vectors: Array, rows: Array, bins: Array, lenders: Array, buckets: Array) -> None:
    """The block is transposed, so that one instruction compares many vectors."""
    block = np.empty((vectors.shape[1], len(rows)), np.float32)
    for i, row in enumerate(rows):
        for k in range(vectors.shape[1]):
            block[k, i] = vectors[row, k] if vectors[row, k] else -np.inf
    digits, largest = np.full((len(bins), len(rows)), -1, np.int32), np.empty(len(rows), np.float32)
    for number in range(len(bins)):
        largest[:] = -np.inf
        for place in range(_BIN_SIZE):
            k = bins[number, place]
            for i in range(len(rows)):
                wins = block[k, i] > largest[i]
                digits[number, i] = place if wins else digits[number, i]
                largest[i] = block[k, i] if wins else largest[i]
    hashes = len(bins) // len(buckets)
    for table in range(len(buckets)):
        for i, row in enumerate(rows):
            code = 0
            for number in range(table * hashes, (table + 1) * hashes):
                digit, probe = digits[number, i], 0
                while digit < 0 and probe < _PROBES:
                    digit, probe = digits[lenders[number, probe], i], probe + 1
                code = code * _BIN_SIZE + max(digit, 0)
            buckets[table, row] = code
