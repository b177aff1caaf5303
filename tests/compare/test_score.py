import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.analysis.compare import compare
from suite.analysis.score import parse_mix, scoreboard
from suite.core.errors import Refusal
from tests.compare.builders import about, published, stopped


def machine(hw, **rate_by_model):
    return [r for model, rate in rate_by_model.items() for r in about(rate, hw=hw, model=model)]


def scores(results, mix=None, view="equal", baseline="v100"):
    board = scoreboard(compare(results, "hw", baseline), view, mix)
    return {score.contender[0]: score for score in board.scores}


def test_the_score_is_a_weighted_geometric_mean():
    results = machine("v100", a=10, b=10) + machine("a100", a=160, b=10)
    assert scores(results)["a100"].speedup.value == pytest.approx(4)
    score = scores(results, {"a": 3, "b": 1})["a100"]
    assert (score.speedup.value, score.coverage, score.verdict) == (pytest.approx(8), 1, "faster")


def test_no_score_comes_from_the_easy_models():
    results = machine("v100", a=1, b=1, c=1) + machine("a100", a=2, b=2, c=2)
    results += machine("t4", a=9, b=9) + stopped("out_of_memory", hw="t4", model="c")
    found = scores(results)
    assert list(found) == ["a100", "t4"]
    assert (found["t4"].speedup, found["t4"].missing) == (None, {"c": "does not fit"})
    assert found["t4"].coverage == pytest.approx(2 / 3)
    assert scores(results, {"a": 1, "b": 1, "c": 0})["t4"].speedup.value == pytest.approx(9)


def test_other_settings_score_only_in_the_best_view():
    results = about(100, hw="v100") + about(300, precision="bf16")
    assert scores(results)["a100"].missing == {"resnet50": "not like for like: precision differs"}
    assert scores(results, view="best")["a100"].speedup.value == pytest.approx(3)


def test_everyone_is_scored_on_the_same_settings():
    results = about(100, hw="v100") + about(200) + about(200, hw="t4")
    results += about(100, hw="v100", batch_size=512) + about(800, batch_size=512)
    found = scores(results + stopped("out_of_memory", hw="t4", batch_size=512))
    assert [score.speedup.value for score in found.values()] == pytest.approx([2, 2])
    assert found["t4"].failed_elsewhere == {"resnet50": "does not fit"}


def test_published_results_are_scored_only_among_themselves():
    results = about(100, hw="v100") + about(200) + published(5, model="bert")
    results += published(10, model="bert", hw="gaudi2")
    assert {hw: s.coverage for hw, s in scores(results).items()} == {"a100": 1}
    score = scores(results, view="best", baseline="gaudi")["gaudi2"]
    assert (score.speedup.value, score.is_published) == (2, True)


def test_a_mistyped_model_is_refused():
    with pytest.raises(Refusal, match="Did you mean 'resnet50'"):
        scores(about(1, hw="v100") + about(2), {"resnet5": 1})


@pytest.mark.parametrize("text", ["a=3,b=1", "a:3, b", " a = 75% , b=25%", "a=.75,b=.25,c=0"])
def test_spellings_of_a_mix(text):
    assert parse_mix(text) == {"a": 0.75, "b": 0.25}


@pytest.mark.parametrize("text", ["", "a=", "a=x", "a=-1,b=2", "a=0", "a=nan", "a=inf", "a,a"])
def test_a_bad_mix_is_refused(text):
    with pytest.raises(Refusal):
        parse_mix(text)


@given(st.text("ab=:,%1.e- \n", max_size=12))
def test_any_mix_adds_up_to_one_or_is_refused(text):
    try:
        mix = parse_mix(text)
    except Refusal:
        return
    assert sum(mix.values()) == pytest.approx(1)
