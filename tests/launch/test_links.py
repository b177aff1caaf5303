"""What `suite scaling` makes of networks, and of CPU ranks that divide their cores."""

from dataclasses import replace

from suite.analysis.scaling import scaling_series
from tests.compare.builders import about
from tests.support.shown import scaling_text


def seen(results, **observed):
    return [replace(result, observed={**result.observed, **observed}) for result in results]


def two_nodes(rate, link_mbit_s):
    return seen(about(rate, devices=2, nodes=2), link_mbit_s=link_mbit_s)


def test_each_network_has_its_own_series_from_the_same_single_node():
    found = scaling_series(about(100) + two_nodes(180, 9400) + two_nodes(60, 94))
    steps = [(s.steps[1].link_mbit_s, round(s.steps[1].efficiency.value, 2)) for s in found]
    assert steps == [(9400, 0.9), (94, 0.3)]
    assert all(link in scaling_text(found) for link in ("9.4 Gbit/s", "94 Mbit/s"))


def test_noise_in_the_links_rate_does_not_part_repeats():
    for rates in ((940, 610), (3100, 21_000)):
        (series,) = scaling_series(about(100) + two_nodes(180, rates[0]) + two_nodes(180, rates[1]))
        assert len(series.steps) == 2


def test_ranks_that_divide_one_ranks_cores_are_not_like_for_like():
    results = seen(about(100, hw="cpu"), threads=8) + seen(
        about(105, hw="cpu", devices=2), threads=4
    )
    assert "not like for like: cores per rank differs" in scaling_text(scaling_series(results))
