"""What must never change a verdict, and how often noise alone produces one."""

import random
from dataclasses import replace

import pytest

from suite.analysis.compare import VIEWS, compare
from suite.analysis.regression import check
from suite.cost.prices import Prices, Quote
from suite.cost.recommendation import recommend
from suite.cost.study import study_of
from suite.cost.terms import Terms
from tests.compare.builders import BUSY, NEVER, capped, rates, stopped, to_target

MACHINES, MODELS, PRECISIONS = ("v100", "a100", "h100"), ("a", "b", "c"), ("fp16", "bf16")
PRICES = Prices(tuple(Quote(hw=hw, cost_per_hour=1 + n) for n, hw in enumerate((*MACHINES, "t4"))))


def made_up_store(rng):
    """Two machines share every model. Some cells miss or do not fit, and a third may lack models."""
    results = []
    for hw in MACHINES:
        speed = rng.choice((1, 1, 1.5, 3))
        for model in MODELS if hw != "h100" else rng.sample(MODELS, rng.randint(0, 3)):
            for precision in PRECISIONS[: rng.randint(1, 2)]:
                labels = {"hw": hw, "model": model, "precision": precision, "train_s": 2000}
                times = [rng.gauss(900, 20) / speed for _ in range(3)]
                if (fate := rng.random()) < 0.05:
                    results += stopped("out_of_memory", protocol="full", target=0.9, **labels)
                else:
                    results += to_target(*([NEVER] * 3 if fate < 0.1 else times), **labels)
    return results


def verdicts(results, mix):
    study = study_of(results, Terms(PRICES), mix=mix)
    leads = study.recommendation.leads
    winners = (g.winner for view in VIEWS for g in study.comparison.view(view) if g.winner)
    return (
        {
            m: (x.leader.labels["hw"], x.advantage.side_of(1), round(x.advantage.value, 9))
            for m, x in leads.items()
        },
        sorted(tuple(cell.labels[n] for n in ("model", "hw", "precision")) for cell in winners),
    )


def anywhere(rng):
    choices = {"hw": (*MACHINES, "t4"), "model": MODELS, "precision": PRECISIONS, "seed": range(5)}
    return {name: rng.choice(values) for name, values in choices.items()}


def disturbed(rng, results):
    extra = to_target(rng.choice((1, 5000, NEVER)), **anywhere(rng), **BUSY)
    return rng.choice((extra + results, results + extra))


def cut_short(rng, results):
    extra = capped(60, throughput=rng.choice((1, 1e6)), **anywhere(rng))
    return rng.choice((extra + results, results + extra))


def other_models(rng, results):
    return [r for model in "wxyz" for r in to_target(1, 2, 3, hw="t4", model=model)] + results


def reordered(rng, results):
    return rng.sample(results, len(results))


@pytest.mark.parametrize("change", [disturbed, cut_short, other_models, reordered])
def test_it_never_changes_a_verdict(change):
    chosen = 0
    for seed in range(60):
        rng = random.Random(seed)
        results, mix = made_up_store(rng), rng.choice((None, {"a": 1, "b": 9}))
        before = verdicts(results, mix)
        assert verdicts(change(rng, results), mix) == before, seed
        chosen += "time" in before[0] and before[0]["time"][1] == 1
    assert chosen > 20


@pytest.mark.parametrize("change", [disturbed, cut_short, other_models, reordered])
def test_it_never_changes_a_check(change):
    outcomes = set()
    for seed in range(60):
        rng = random.Random(seed)
        where = {"hw": "a100", "model": "a", "throughput": 100}
        reference = to_target(900, 901, 902, **where)
        loss = rng.choice((1, 1.04, 1.2))
        now = to_target(*(rng.gauss(900, 8) * loss for _ in range(3)), **where)
        changed = [
            r
            if r.hw == "t4"
            else replace(r, **{"hw": "a100", "model": "a", "system": now[0].system})
            for r in change(rng, now)
        ]
        outcomes.add(passed := check(now, reference, 0.05).passed)
        assert check(changed, reference, 0.05).passed == passed, seed
    assert outcomes == {True, False}


def noisy(rng, mean, noise, repeats, **labels):
    return rates(*(mean * rng.lognormvariate(0, noise) for _ in range(repeats)), **labels)


@pytest.mark.parametrize("repeats", [3, 5])
def test_equal_machines_have_a_winner_about_5_percent_of_the_time(repeats):
    rng, winners = random.Random(repeats), 0
    for _ in range(1000):
        comparison = compare(
            [r for hw in MACHINES[:2] for r in noisy(rng, 100, 0.03, repeats, hw=hw)], "hw"
        )
        is_chosen = recommend(comparison).leads["time"].advantage.side_of(1) == 1
        assert is_chosen == bool(comparison.equal[0].winner)
        winners += is_chosen
    print(f"{repeats} repeats: {winners} of 1,000 name a winner")
    # With three repeats, Welch's interval is known to be wider than it need be.
    assert {3: 15, 5: 25}[repeats] <= winners <= 70


@pytest.mark.parametrize(("noise", "repeats"), [(0.03, 3), (0.1, 2), (0.1, 5)])
def test_a_machine_10_percent_too_slow_passes_a_5_percent_check_at_most_1_percent(noise, repeats):
    rng = random.Random(repeats)
    passes = sum(
        check(noisy(rng, 90, noise, repeats), noisy(rng, 100, noise, repeats), 0.05).passed
        for _ in range(1000)
    )
    print(f"noise {noise:.0%}, {repeats} repeats: {passes} of 1,000 pass")
    assert passes <= 10


def test_an_equal_machine_with_little_noise_passes():
    rng = random.Random(0)
    pairs = ([noisy(rng, 100, 0.01, 5) for _ in range(2)] for _ in range(100))
    assert sum(check(now, reference, 0.05).passed for now, reference in pairs) >= 99
