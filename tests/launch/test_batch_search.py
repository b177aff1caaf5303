import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.core.spec import BatchSearch
from suite.launch.batch_search import search
from suite.summary.faults import next_accumulation


def test_the_fastest_batch_need_not_be_the_largest():
    finding = search(
        BatchSearch(), 10**6, lambda size: None if size > 400 else min(size, 64) * 100 + size / 10
    )
    assert (finding.fastest, finding.largest, finding.limited_by) == (64, 384, "memory")


@pytest.mark.parametrize(
    ("samples", "rate", "largest", "limit"),
    [
        (100, 1e4, 100, "the training set"),
        (10**6, 1e4, 4096, "batch_search.largest"),
        (10**6, 4, 64, "batch_search.max_step_s"),
    ],
)
def test_the_search_says_what_ended_it(samples, rate, largest, limit):
    finding = search(BatchSearch(), samples, lambda _: rate)
    assert (finding.largest, finding.limited_by) == (largest, limit)


def test_nothing_fits():
    with pytest.raises(Refusal, match="Not even a batch of 8"):
        search(BatchSearch(), 1000, lambda _: None)


@given(st.integers(8, 4000))
def test_the_largest_found_fits_and_is_near_the_limit(limit):
    finding = search(BatchSearch(), 10**6, lambda size: None if size > limit else 1e5)
    assert limit - max(8, limit / 8) <= finding.largest <= limit


@given(st.integers(1, 5000))
def test_accumulation_keeps_the_global_batch_and_ends(batch_size):
    parts = 1
    while parts := next_accumulation(batch_size, parts):
        assert batch_size % parts == 0
        assert batch_size // parts >= 2
