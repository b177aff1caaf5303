"""A worker's place among the processes of its trial, from the variables that torchrun would set."""

import os

PEER_TIMEOUT_S = 900  # a rank waits this long for the others, which may still be compiling


def process_number() -> int:
    """Among the processes of all nodes, from 0."""
    return int(os.environ.get("RANK", 0))


def local_process_number() -> int:
    """Among the processes of this node, from 0."""
    return int(os.environ.get("LOCAL_RANK", 0))


def rank_seed(seed: int) -> int:
    """For dropout, which should differ between processes."""
    return (seed + 1_000_003 * process_number()) % 2**31


def peers() -> list[str]:
    """Every process's host:port, in order."""
    return os.environ["SUITE_PEERS"].split(",")
