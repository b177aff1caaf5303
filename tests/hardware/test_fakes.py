"""The fakes accept only what the real libraries and monitors do."""

import inspect
import re

import pynvml

from suite.hardware import cards
from suite.hardware.vendors import cuda
from tests.support.fake_nvml import pynvml as fake
from tests.support.machines import Machine


def test_nvml_and_its_fake_have_every_function_that_we_call_with_the_same_arguments():
    faked = {name for name in vars(fake) if name.startswith("nvml")}
    assert set(re.findall(r"\bnvml[A-Z]\w+", inspect.getsource(cuda))) == faked
    for name in faked:
        arguments = inspect.signature(getattr(fake, name)).parameters
        inspect.signature(getattr(pynvml, name)).bind(*arguments)


def test_a_fake_monitor_does_not_answer_a_misspelt_option(monkeypatch, tmp_path):
    machine = Machine(monkeypatch, tmp_path)
    machine.program("rocm-smi", {"*": "cards"})
    assert cards.output_of("rocm-smi", "--showbus") == "cards"
    assert (cards.output_of("rocm-smi", "--showbuss"), machine.wrong_words()) == (
        "",
        ["--showbuss"],
    )
