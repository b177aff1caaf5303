"""Hash tables of the output neurons, when they are rebuilt, and what a sample finds in them."""

from collections.abc import Iterator

import numpy as np
from numba import prange

from suite.core.sampling import Sampling
from suite.data.splits import Array
from suite.trainers.slide.compiling import kernel, threaded
from suite.trainers.slide.hashing import FAMILIES


def rebuild_steps(sampling: Sampling) -> Iterator[int]:
    """Yields the steps at which the tables are rebuilt, from 0 and without end.

    The gaps grow, since the weights change less as training goes on.
    """
    step, gap = 0, float(sampling.rebuild_steps)
    while True:
        yield step
        step, gap = step + round(gap), gap * sampling.rebuild_growth


class Tables:
    """Hash tables that find the output neurons likely to score highly for a hidden vector.

    Bucket b of table t is members[t, starts[t, b] : starts[t, b + 1]].

    A full bucket keeps its longest weight vectors. The hashes see only directions, and of two
    neurons in one direction the longer has the larger logit.
    """

    def __init__(
        self,
        sampling: Sampling,
        labels: int,
        width: int,
        threads: int,
        generator: np.random.Generator,
    ) -> None:
        self._hash = FAMILIES[sampling.hash](sampling, width, generator)
        self.flops_per_vector = self._hash.flops
        self._bucket_size = sampling.bucket_size
        tables, count = sampling.tables, 2**sampling.table_bits
        self.buckets = np.zeros((tables, labels), np.int32)  # of each neuron, as last hashed
        self.lengths = np.zeros(labels, np.float32)
        self.starts = np.zeros((tables, count + 1), np.int32)
        self.members = np.zeros((tables, min(labels, count * sampling.bucket_size)), np.int32)
        self._votes = np.zeros((threads, labels), np.uint16)

    def arrays(self) -> dict[str, Array]:
        """The live arrays that hold the tables, by name, for checkpoints and resets."""
        return {name: getattr(self, name) for name in ("buckets", "lengths", "starts", "members")}

    def rebuild(self, weights: Array, changed: Array) -> None:
        """Hashes again the neurons whose ids are in `changed`, and refills every table."""
        self._hash(weights, changed, self.buckets)
        _measure(weights, changed, self.lengths)
        _fill(
            self.buckets, _longest_first(self.lengths), self._bucket_size, self.starts, self.members
        )

    def retrieve(self, vectors: Array, found: Array) -> None:
        """Fills each row of `found` with the neurons that most tables offer, and the rest with -1."""
        buckets = np.empty((len(self.buckets), len(vectors)), np.int32)
        self._hash(vectors, np.arange(len(vectors)), buckets)
        _retrieve(buckets, self.starts, self.members, self._bucket_size, self._votes, found)


def _longest_first(lengths: Array) -> Array:
    """The neurons' ids by descending length.

    Positive floats sort as their bits do. With the id below those, no two keys tie.
    """
    keys = lengths.view(np.int32).astype(np.int64) << 32 | np.arange(len(lengths))
    return np.sort(keys)[::-1].astype(np.int32)


@threaded
def _measure(weights: Array, rows: Array, squared_lengths: Array) -> None:
    for i in prange(len(rows)):
        row, total = rows[i], np.float32(0)
        for k in range(weights.shape[1]):
            total += weights[row, k] * weights[row, k]
        squared_lengths[row] = total


@threaded
def _fill(buckets: Array, order: Array, bucket_size: int, starts: Array, members: Array) -> None:
    for table in prange(len(buckets)):
        _fill_table(buckets[table], order, bucket_size, starts[table], members[table])


@kernel
def _fill_table(
    buckets: Array, order: Array, bucket_size: int, starts: Array, members: Array
) -> None:
    counts = np.zeros(len(starts) - 1, np.int32)
    for bucket in buckets:
        counts[bucket] += 1
    for bucket, count in enumerate(counts):
        starts[bucket + 1] = starts[bucket] + min(count, bucket_size)
    ends, free = starts[:-1].copy(), starts[-1]
    for neuron in order:
        bucket = buckets[neuron]
        if ends[bucket] < starts[bucket + 1]:
            members[ends[bucket]] = neuron
            ends[bucket] += 1
            if not (free := free - 1):
                break


@threaded
def _retrieve(
    buckets: Array, starts: Array, members: Array, bucket_size: int, votes: Array, found: Array
) -> None:
    threads = len(votes)
    for thread in prange(threads):
        offered = np.empty(len(buckets) * bucket_size + 1, np.int32)
        for sample in range(thread * len(found) // threads, (thread + 1) * len(found) // threads):
            count = _vote(buckets[:, sample], starts, members, votes[thread], offered)
            _keep_best(offered[:count], votes[thread], len(buckets), found[sample])


@kernel
def _vote(buckets: Array, starts: Array, members: Array, votes: Array, offered: Array) -> int:
    count = 0
    for table, bucket in enumerate(buckets):
        for place in range(starts[table, bucket], starts[table, bucket + 1]):
            neuron = np.uint32(members[table, np.uint32(place)])
            offered[np.uint32(count)] = neuron
            count += votes[neuron] == 0  # a branch here would be guessed wrong half the time
            votes[neuron] += 1
    return count


@kernel
def _keep_best(offered: Array, votes: Array, tables: int, found: Array) -> None:
    """A counting sort by votes, cut off where `found` is full. Clears the votes."""
    places = np.zeros(tables + 1, np.int32)
    for neuron in offered:
        places[votes[np.uint32(neuron)]] += 1
    total = 0
    for count in range(tables, 0, -1):
        places[count], total = total, total + places[count]
    found[min(total, len(found)) :] = -1
    for neuron in offered:
        count = votes[np.uint32(neuron)]
        votes[np.uint32(neuron)] = 0
        if places[count] < len(found):
            found[places[count]] = neuron
            places[count] += 1
