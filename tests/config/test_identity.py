"""A trial keeps the name that the first release gave it, so resume=true finds its results."""

from dataclasses import replace

import pytest

from suite.config.request import read_request
from suite.core.identity import request_id
from suite.summary.summarize import requested

# Printed by commit db156c4.
RELEASED = {
    "": "82fbe3406033020df5be",
    "model=toy_mlp protocol=smoke seed=3": "169a8ed6f16ed7e2c1e1",
    "model=resnet18 dataset=synthetic batch_size=auto framework=keras": "5f5620aca75f295edba5",
    "model=bert_base_pretrain precision=bf16 devices=2": "02adf1b247d78cd5f7b5",
    "model=xc_mlp framework=slide": "8727376b61b7e7b17fb5",
    "model=transformer_small max_time=5m": "b04f086ed7f1eb30db01",
}


def spec_of(line):
    return read_request(line.split()).trials[0].spec


@pytest.mark.parametrize(("line", "digest"), RELEASED.items())
def test_a_trial_has_the_digest_that_the_first_release_gave_it(line, digest):
    assert request_id(spec_of(line)) == digest


def test_a_later_field_counts_once_it_leaves_its_default():
    lines = ("", "kernels=stock", "tuning.numa=true", "tuning.jpeg_route=device")
    assert len({request_id(spec_of(line)) for line in lines}) == len(lines)
    assert request_id(replace(spec_of("kernels=stock"), kernels="tuned")) == RELEASED[""]
    assert request_id(spec_of("reruns=5")) == RELEASED[""]


def test_a_result_names_only_the_kernels_and_tuning_that_were_changed():
    plain = requested(spec_of(""))
    changed = requested(spec_of("kernels=stock tuning.numa=true tuning.jpeg_route=device"))
    assert (plain.kernels, plain.tuning) == (None, None)
    assert (changed.kernels, changed.tuning) == ("stock", "numa+jpeg_route:device")
