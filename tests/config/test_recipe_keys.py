"""A key of the recipe takes effect, or is refused."""

from pathlib import Path

import pytest
import yaml

from suite.core.errors import Refusal
from suite.core.paths import CONF_DIR
from suite.trainers.initial import initial_weights
from tests.support.specs import requested_spec

ROOT = Path(__file__).parents[2]
MODELS = [yaml.safe_load(path.read_text()) for path in sorted((CONF_DIR / "model").glob("*.yaml"))]
BY_FILE = {
    model["nets"]["lightning"].partition(":")[0]: model["id"]
    for model in MODELS
    if model["id"] not in ("hf", "xc_mlp")  # one needs a repository, and one has its own check
}


@pytest.mark.parametrize(("module", "model"), BY_FILE.items())
def test_dropout_is_refused_exactly_where_the_network_never_reads_it(module, model):
    words = f"model={model}", "dataset=synthetic", "recipe.dropout=0.3"
    if "recipe.dropout" in (ROOT / f"{module.replace('.', '/')}.py").read_text():
        assert requested_spec(*words).recipe.dropout == 0.3
    else:
        with pytest.raises(Refusal, match="has no dropout layers"):
            requested_spec(*words)


@pytest.mark.parametrize("model", ["resnet18", "densenet121", "vit_b16"])
def test_zero_init_takes_several_patterns_and_any_shape(model):
    spec = requested_spec(f"model={model}", "recipe.zero_init='fc.* bn1.weight'")
    shapes = {"fc.weight": (3, 4), "bn1.weight": (4,), "bn2.weight": (4,), "other.weight": (3, 4)}
    zeroed = {name for name, weight in initial_weights(spec, shapes) if not weight.any()}
    assert zeroed == {"fc.weight", "bn1.weight"}
