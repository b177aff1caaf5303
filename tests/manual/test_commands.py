"""Every command in the manual is checked as far as it can be without training."""

import argparse
import ast
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from suite import cli
from suite.store.filters import matches, parse_filters
from tests.manual import pages
from tests.manual.pages import COMMANDS, PAGES, ROOT, is_placeholder
from tests.manual.reading import Parsed, name_of, options_of, request_of, stated
from tests.report import made_up

pytestmark = pytest.mark.system

OTHER_PROGRAMS = (
    *(".", "source", "cd", "echo", "eval", "export", "for", "read", "mkdir", "cp", "cat", "ssh"),
    *("(umask", "docker", "docker/serve", "docker/install", "pip", "git", ".ci/run", "done)"),
)
PUBLISHED = {
    "training_results_v4.0": "mlperf/v4.0",
    "pytorch-train-throughput-fp16.csv": "lambda/pytorch-train-throughput-fp16.csv",
    "reference-table.md": "gaudi/synapse-1.0-reference-table.md",
}
OURS = [command for command in COMMANDS if command.program == "suite"]


def published_files(command):
    return PUBLISHED.keys() & {word.partition("/")[0] for word in command.arguments}


def each(commands):
    return pytest.mark.parametrize("command", commands, ids=str)


def test_commands_are_found_however_they_are_written():
    text = "A=1 .venv/bin/python -m suite a='b c' \\\n d=2 > log && suite runs | head  # note"
    found = list(pages.split_commands(text))
    assert found == [["suite", "a=b c", "d=2"], ["suite", "runs"], ["head"]]
    assert {name_of(command) for command in OURS} >= {"train", *cli.COMMANDS}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_are_in_their_language(page):
    for block in pages.shell_blocks(page):
        subprocess.run(["bash", "-n"], input=block, text=True, check=True)
    for block in pages.blocks(page, "python"):
        ast.parse(block)


@each([command for command in COMMANDS if command.program != "suite"])
def test_another_program_is_given_what_exists(command, monkeypatch):
    program, arguments = command.program, list(command.arguments)
    for word in (program, *arguments):
        if re.match(r"(scripts|tests|docker|conf|examples|\.ci)/", word):
            assert (ROOT / word.partition("::")[0]).exists()
    if program == "pytest":
        settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["pytest"]
        markers = [line.partition(":")[0] for line in settings["ini_options"]["markers"]]
        assert "-m" not in arguments or arguments[arguments.index("-m") + 1] in markers
    elif program.startswith("scripts/") and not program.endswith(".py"):
        assert os.access(ROOT / program, os.X_OK)
        if arguments and arguments != ["--help"]:  # argparse answers that itself, and exits
            _parse_as_script(ROOT / program, arguments, monkeypatch)
    else:
        assert command.is_inline or program in OTHER_PROGRAMS, "is this block text?"


def _parse_as_script(script, arguments, monkeypatch):
    parse = argparse.ArgumentParser.parse_args

    def stop(parser, *_):
        raise Parsed(parse(parser, [word for word in arguments if word != "..."]))

    assert "parse_args" in script.read_text(), "it would start work"
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", stop)
    monkeypatch.setattr(sys, "path", [str(script.parent), *sys.path])
    with pytest.raises(Parsed):
        runpy.run_path(str(script), run_name="__main__")


@pytest.fixture(scope="module")
def example_results():
    """Repeats of every label that the manual's examples tell apart."""
    return [
        run
        for hw, labels in (
            ("v100", {}),
            ("a100", {"system": "old", "experiment": "before"}),
            ("a100", {"system": "old", "experiment": "after", "speed": 1.02}),
            ("h100", {"system": "new"}),
            ("h100", {"system": "delivered", "speed": 1.02}),
        )
        for model in ("resnet50", "resnet18", "llama31_8b")
        for run in made_up.repeats(hw, model, 5, **labels)
    ]


@pytest.fixture(scope="module")
def example_folder(example_results, empty_database, tmp_path_factory):
    """A store with those results, their bundles, and the manual's own quotes."""
    from suite.store.exporting import export_bundle
    from suite.store.location import Location
    from suite.store.tracking import Store

    folder = tmp_path_factory.mktemp("examples")
    location = Location.resolve(str(folder / "mlruns"))
    location.database_file.parent.mkdir()
    location.database_file.write_bytes(empty_database)
    store = Store(location)
    for result in example_results:
        store.add(result, {}, None)
    for name, chosen in (
        ("a100", "experiment=before"),
        ("old", "system=old"),
        ("new", "system=new"),
    ):
        export_bundle(store, folder / f"{name}.zip", parse_filters([chosen]))
    (folder / "quotes.csv").write_text(pages.blocks(pages.WALK, "csv")[0])
    return folder


@pytest.fixture
def examples(example_folder, tmp_path):
    shutil.copytree(example_folder, tmp_path, dirs_exist_ok=True)


@each(OURS)
def test_the_program_accepts(command, example_results, request, suite):
    name, arguments = name_of(command), list(command.arguments)
    if command.is_inline and arguments == [name]:  # a mention, without its arguments
        return
    options = options_of(arguments)
    if options is None or name in ("ui", "explain"):  # one never ends; one needs a real run
        return
    if hasattr(options, "overrides"):
        request_of(name, options, arguments)
        return
    filters = parse_filters(stated(getattr(options, "filters", [])))
    if any(map(is_placeholder, arguments)):
        return
    request.getfixturevalue("examples")
    for link in published_files(command):
        Path(link).symlink_to(request.getfixturevalue("real_data") / "published" / PUBLISHED[link])
    inputs = [*(getattr(options, "prices", None) or ()), getattr(options, "config_dir", None)]
    inputs += [word for word in getattr(options, "words", ()) if "=" not in word]
    has_runs = any(matches(result, filters) for result in example_results)
    if has_runs and all(Path(path).exists() for path in inputs if path):
        status, output, errors = suite(*arguments)
        assert status == 0, output + errors


@pytest.mark.parametrize("block", pages.blocks(ROOT / "docs/reference/api.md", "python"))
def test_the_api_examples_run(block, examples):
    from suite import api

    exec(block, {"api": api})
