import math
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.cost.assumptions import ASSUMPTIONS
from suite.cost.price_files import read_price_file
from tests.support.damage import damaged

FILES = {
    "q.csv": "hw,devices,usd_per_hour,card_usd,billing_minimum_s,busy_kw,date\n"
    "a100,8,$2.30,16250,1 min,0.4 kW,2026-11-20\n",
    "q.yaml": "format: 1\nassumptions: {utilisation: 60%}\nquotes:\n"
    "- &a {hw: a100, devices: 8, usd_per_hour: 2.3, date: 20.11.2026}\n- {<<: *a, hw: v100}\n",
}


def read(content, name="q.yaml"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_price_file(Path(name))


@pytest.mark.parametrize("name", FILES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_damaged_file_gives_prices_within_their_limits_or_a_refusal(name, data):
    assert read(FILES[name], name)[0][0].cost_per_hour == 2.3
    try:
        quotes, assumptions = read(data.draw(damaged(FILES[name])), name)
    except Refusal:
        return
    for key, value in [*assumptions.items(), *(item for q in quotes for item in vars(q).items())]:
        if isinstance(value, float):
            assert math.isfinite(value)
            assert ASSUMPTIONS[key].low <= value <= ASSUMPTIONS[key].high
    assert all(quote.devices is None or quote.devices > 0 for quote in quotes)


def test_a_quote_takes_what_it_lacks_from_an_anchor():
    first, second = read(FILES["q.yaml"])[0]
    assert vars(second) == {**vars(first), "hw": "v100"}


def test_pasted_spaces_and_full_width_digits_read_like_plain_ones():
    (quote,), _ = read("- hw:\u00a0a100\n  usd_per_hour: \uff12\uff0e\uff13\n")
    assert (quote.hw, quote.cost_per_hour) == ("a100", 2.3)
    assert read("hw,card_usd\na100,\uff19\uff10\n", "q.csv")[0][0].card_cost == 90


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("${oc.env:PRIVATE}", "${oc.env:PRIVATE}"),
        ("$PRIVATE", "$PRIVATE"),
        ("!include private.txt", "private.txt"),
        ("!!python/object/apply:os.mkdir made", "made"),
    ],
)
def test_tags_and_interpolations_stay_text(monkeypatch, written, kept):
    monkeypatch.setenv("PRIVATE", "the secret")
    Path("private.txt").write_text("the secret")
    (quote,), _ = read(f"- hw: a100\n  usd_per_hour: 2\n  source: {written}\n")
    assert quote.source == kept
    assert not Path("made").exists()


_DOUBLING = "".join(f"- &n{n + 1} [*n{n}, *n{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- {_target_: os.mkdir, path: made}", "no key 'target'"),
        ("defaults: [other]", "no key 'defaults'"),
        ("- {hw: a, usd_per_hour: '${oc.env:PRICE}'}", "not a number"),
        ("- !!python/object/apply:os.mkdir [made]", "expected keys"),
        ("- &n0 {hw: a, usd_per_hour: 1}\n" + _DOUBLING, "line 2: expected keys"),
        ("- &a {<<: *a}", "into itself"),
        ("[&a {hw: a, usd_per_hour: 1}" + ",*a" * 10_000 + "]", "over 10,000 quotes"),
        ("- {hw: a, usd_per_hour: 1, source: " + "x" * 2001 + "}", "over 2,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_code_other_files_and_expansion_are_refused(monkeypatch, content, cause):
    monkeypatch.setenv("PRICE", "2")
    with pytest.raises(Refusal, match=cause):
        read(content)
    assert not Path("made").exists()
