"""How many different tokens synthetic text has."""

from dataclasses import replace

from suite.core.spec import Dataset, TrialSpec
from suite.data.text.tokenizer import prepare_tokenizer


def with_vocabulary(spec: TrialSpec) -> Dataset:
    """The synthetic set, with the size of the model's tokenizer unless `reference` states one."""
    dataset = spec.dataset
    if "classes" in dataset.options:
        return dataset
    size = prepare_tokenizer(spec.model.options["tokenizer"]).facts["vocabulary"]
    return replace(dataset, options={**dataset.options, "classes": size})
