"""The manual's training commands, run in a shortened form."""

import shlex
from pathlib import Path

import pytest

from suite.config.request import read_request
from suite.core.errors import Refusal
from suite.data.originals import check_available, needs_download
from tests.manual import pages
from tests.manual.reading import name_of, options_of, request_of

pytestmark = pytest.mark.slow
THREE_STEPS = "protocol=smoke size=debug batch_size=4 threads=1 energy.idle_s=0.1"
ON_A_CPU = (
    "model=smollm2_135m recipe.sequence_length=64 precision=fp32 repeats=2 energy.idle_s=0.1 "
    "protocol=throughput protocol.min_time_s=0.5 max_time=10"
)


def replaced(words, overrides):
    keys = {word.partition("=")[0] for word in overrides.split()}
    return [word for word in words if word.partition("=")[0] not in keys] + overrides.split()


def runs_anywhere(request):
    spec = request.cells[0].spec
    try:
        check_available(spec.dataset)
    except Refusal:
        return False
    is_here = request.launcher.name == "local" and spec.ranks == 1 and spec.hw in ("auto", "cpu")
    has_data = not (spec.dataset.path or needs_download(spec.dataset))
    return is_here and has_data and spec.precision == "fp32"


def first_cells():
    """Commands that are the same trial once shortened are run once."""
    found = {}
    for command in pages.COMMANDS:
        if command.program != "suite" or name_of(command) != "train" or command.page == pages.WALK:
            continue
        options = options_of(list(command.arguments))
        request = options and not options.config_dir and request_of("train", options)
        if request and runs_anywhere(request):
            words = shlex.split(request.cells[0].command)[3:]
            words = replaced([w for w in words if not w.startswith("protocol.")], THREE_STEPS)
            found.setdefault(repr(read_request(words).cells[0].spec), words)
    return list(found.values())


def test_what_needs_no_device_or_download_trains(suite, store):
    cells = first_cells()
    assert len(cells) >= 3
    for words in cells:
        status, _, errors = suite(*words)
        assert status == 0, f"{shlex.join(words)}\n{errors}"


def test_the_whole_decision_can_be_followed(suite, store, quiet_machine):
    Path("quotes.csv").write_text(pages.blocks(pages.WALK, "csv")[0])
    outputs = {}
    for command in (each for each in pages.commands(pages.WALK) if not each.is_inline):
        name, words = name_of(command), list(command.arguments)
        if name in ("train", "doctor"):
            words = replaced(words, ON_A_CPU)
        elif name == "check":  # it needs a third machine; test_commands.py runs it
            continue
        status, outputs[name], errors = suite(*words)
        assert status == 0, f"{command}\n{outputs[name]}\n{errors}"
    assert "Worth renting" in outputs["plan"]
    assert all(word in outputs["compare"] for word in ("old", "new", "tokens/s"))
    assert all(word in outputs["cost"] for word in ("old", "new"))
    assert "Example quote" in Path("report.html").read_text()
